"""`avatar data`: import, inspect and prepare recordings and 2002 text files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from avatar.cli.segment import segment
from avatar.cli.support.options import UserFile, new_app
from avatar.cli.support.progress import bars, progress, working
from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import writing_all
from avatar.core.files.text import is_rows
from avatar.core.recording import Recording
from avatar.core.roles import ROLES
from avatar.data.checks import check as find_faults
from avatar.data.dataset import Dataset
from avatar.data.files import blaming, is_text_output, protect_inputs
from avatar.data.split import apply_split, copy_recordings, find_recordings, split_people
from avatar.data.text2002.arm_rows import testing_errors, units_of
from avatar.data.text2002.rows import KINDS, read_rows, write_rows

_ANY = "Bags, folders of bags, tracker CSV, BVH, AMC or 2002 text files."
Inputs = Annotated[list[Path], typer.Argument(metavar="INPUT...", help=_ANY)]
Input = Annotated[Path, typer.Argument(metavar="INPUT", help="A recording or a 2002 text file.")]
Output = Annotated[
    Path, typer.Option("--output", "-o", help="A bag's folder, or a .mcap, .csv or (2002) .txt file.")
]
Person = Annotated[Path, typer.Option("--user", help="The user file of the person.")]
Resize = Annotated[Path | None, typer.Option("--user", help="Resize recordings to this person.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]

app = new_app()


@app.callback(no_args_is_help=True)
def data() -> None:
    """Import, inspect and prepare recordings and 2002 text files."""


@app.command("import")
def import_(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Files, folders or tar archives.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The bag, or the folder of bags, to make.")],
    rate: Annotated[float | None, typer.Option(min=2, help="Thin faster motion to about this rate.")] = None,
    keep_all: Annotated[bool, typer.Option("--keep-all", help="Keep broken motion capture too.")] = False,
    user: UserFile = None,
) -> None:
    """Turn BVH, AMC and other recordings into bags: one for each person, with a take for each clip."""
    from avatar.data.importing import import_recordings

    with bars() as bar:
        task = bar.add_task("Importing", total=None)
        done = import_recordings(
            inputs, output, rate, keep_all, user, lambda share: bar.update(task, completed=share, total=1)
        )
    for note in done.notes:
        typer.echo(note, err=True)
    typer.echo(f"{_frames_in(done.frames, done.takes)} to {_counted(done.bags, 'bag')} at {output}", err=True)


@app.command()
def export(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Episodes' bags, or folders of them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The data set's folder, new or to add to.")],
) -> None:
    """Turn a robot's episodes into a LeRobot data set. Those that are in it already are skipped."""
    from avatar.episodes.export import export as export_episodes

    done = export_episodes(inputs, output, partial(progress, description="Exporting"))
    for bag in done.unfinished:
        typer.echo(f"Left out {bag}, which was never kept.", err=True)
    typer.echo(f"Added {_counted(len(done.added), 'episode')} to {output}, which has {done.total}.", err=True)
    if done.faults:
        raise AvatarError("\n".join(done.faults))


@app.command()
def view(
    inputs: Inputs,
    rows: Annotated[int, typer.Option(min=0, help="Rows or takes to list.")] = 10,
    user: UserFile = None,
) -> None:
    """Say what each input holds. `avatar view` plays it."""
    for path in find_recordings(inputs):
        with working("Reading"), blaming(path):
            dataset = Dataset.read(path, user)
        if isinstance(dataset.data, Recording):
            typer.echo(f"{path}: {_summary(dataset.data, rows)}")
        else:
            typer.echo(f"{path}: {len(dataset)} rows of {dataset.describe()}")
            typer.echo("".join(f"{name:>17}" for name in KINDS[dataset.data.shape[1]][1]))
            for row in dataset.data[:rows]:
                typer.echo("".join(f"{value:17.6g}" for value in row))


@app.command()
def check(inputs: Inputs, user: UserFile = None) -> None:
    """Look for bad values, and for hands that give the elbow away. Any error gives exit status 1."""
    failed = False
    for path in find_recordings(inputs):
        try:
            with working("Checking"), blaming(path):
                dataset = Dataset.read(path, user)
                findings = find_faults(dataset.data, dataset.user)
        except FileError as error:
            typer.echo(error)
            failed = True
            continue
        typer.echo("\n".join(f"{path}: {finding}" for finding in findings) or f"{path}: no problems")
        failed |= any(finding.fault for finding in findings)
    raise typer.Exit(int(failed))


@app.command()
def prepare(inputs: Inputs, output: Output, user: Resize = None, seed: Seed = 0) -> None:
    """Join, clean, normalise, shuffle and check. A 2002 file's angles also become back-relative."""
    dataset = _joined(inputs, output, user).clean()
    findings = find_faults(dataset.data, dataset.user)
    for finding in findings:
        typer.echo(finding, err=True)
    if any(finding.fault for finding in findings):
        raise AvatarError("nothing was written")
    if is_text_output(output, dataset.data):
        with blaming(inputs[0]):
            dataset = _sized(dataset, inputs[0]).measured_from("back").normalise()
    _write(dataset.shuffle(seed), output)


@app.command()
def join(inputs: Inputs, output: Output, user: Resize = None) -> None:
    """Put the inputs one after the other, each as its own takes."""
    _write(_joined(inputs, output, user), output)


@app.command()
def split(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the training part goes.")],
    validation: Annotated[Path, typer.Option(help="Where the validation part goes.")],
    by: Annotated[Literal["take", "person"], typer.Option(help="A person is an input's name.")] = "take",
    share: Annotated[float, typer.Option(min=0, max=1, help="How much is for validation.")] = 0.2,
    people: Annotated[Path | None, typer.Option(help="A split file, which names the people.")] = None,
    seed: Seed = 0,
) -> None:
    """Set whole takes or whole people aside for validation. People go to two folders, unchanged."""
    places = (output.resolve(), validation.resolve())
    if places[0].is_relative_to(places[1]) or places[1].is_relative_to(places[0]):
        raise AvatarError("the training and validation parts need separate paths")
    protect_inputs(validation, inputs, people)
    protect_inputs(output, inputs, people)
    paths = find_recordings(inputs)
    with writing_all([output, validation]) as temporaries:
        if people or by == "person":
            sides = apply_split(people, paths) if people else split_people(paths, share, seed)
            if not all(sides):
                raise AvatarError(f"{people} must name some of the inputs, but not all, for validation")
            for side, place in zip(sides, temporaries, strict=True):
                copy_recordings(side, paths, place)
            sizes = [_counted(len(side), "recording") for side in sides]
        else:
            parts = _joined(inputs, output, None).split(share, seed)
            for part, place in zip(parts, temporaries, strict=True):
                with working("Writing"):
                    part.write(place)
            sizes = list(map(_size, parts))
    typer.echo(f"{sizes[0]} to {output}; {sizes[1]} to {validation}", err=True)


@app.command()
def shuffle(source: Input, output: Output, seed: Seed = 0) -> None:
    """Put a recording's takes, or a 2002 file's rows, in a random order."""
    _write(_joined([source], output, None).shuffle(seed), output)


@app.command()
def clean(source: Input, output: Output) -> None:
    """Remove frames or rows that repeat earlier ones."""
    _write(_joined([source], output, None).clean(), output)


@app.command()
def normalise(source: Input, output: Output, user: Person) -> None:
    """Resize a recording to a person, or scale a 2002 file's columns to 0 to 1 by that person's reach."""
    dataset = _joined([source], output, user)
    with blaming(source):
        _write(dataset.normalise() if is_text_output(output, dataset.data) else dataset, output)


@app.command()
def drop_hand_angles(source: Input, output: Output, user: UserFile = None) -> None:
    """Write a 2002 training file without the hand's roll, pitch and yaw."""
    _as_text(source, output, user, Dataset.drop_hand_angles)


@app.command()
def convert(
    source: Input,
    output: Output,
    to: Annotated[
        Literal["back", "shoulder"] | None, typer.Option(help="Where a 2002 file's upper-arm angles start.")
    ] = None,
    user: UserFile = None,
) -> None:
    """Change the format, or make upper-arm angles back-relative or shoulder-relative."""
    if to:
        _as_text(source, output, user, lambda dataset: _sized(dataset, source).measured_from(to))
    else:
        protect_inputs(output, [source], user)
        with blaming(source):
            with working("Reading"):
                dataset = Dataset.read(source, user)
            _write(dataset.as_text() if is_text_output(output, dataset.data) else dataset, output)


app.command()(segment)


@app.command()
def errors(
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A 2002 testing file.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A log of each row's SSE.")] = None,
    unit: Annotated[
        Literal["degrees", "radians"] | None, typer.Option(help="If the angles are all small.")
    ] = None,
) -> None:
    """Give the real error and the SSE between a testing file's tracked and predicted angles."""
    protect_inputs(output, [source])
    if source.exists() and not is_rows(source):
        raise FileError(
            source, "is not a 2002 testing file; `avatar evaluate` measures the error on a recording"
        )
    rows = read_rows(source)
    units = (unit,) if unit else units_of(rows)
    with blaming(source):
        angles, squares = testing_errors(rows, units[0])
    if len(units) > 1:
        raise FileError(source, "its angles are small enough for radians, but could be degrees; give --unit")
    if output:
        patterns = rows[:, 0] if rows.shape[1] == 5 else np.arange(1, len(rows) + 1)
        write_rows(output, np.column_stack([patterns, squares]))
    degrees = np.degrees(angles)
    spread = f"mean {degrees.mean():.3f}, RMS {np.sqrt((degrees**2).mean()):.3f}, largest {degrees.max():.3f}"
    typer.echo(f"{len(rows)} rows\nreal error in degrees: {spread}")
    typer.echo(f"SSE ({units[0]}, squared): {squares.sum():.6g}")


def _joined(inputs: list[Path], output: Path, user: Path | None) -> Dataset:
    protect_inputs(output, inputs, user)
    with working("Reading"):
        return Dataset.join(find_recordings(inputs), output, user)


def _as_text(source: Path, output: Path, user: Path | None, step: Callable[[Dataset], Dataset]) -> None:
    protect_inputs(output, [source], user)
    with working("Converting"), blaming(source):
        dataset = step(Dataset.read(source, user))
    if not is_text_output(output, dataset.data):
        raise FileError(output, "this writes a 2002 text file; give it a name such as data.txt")
    _write(dataset, output)


def _sized(dataset: Dataset, source: Path) -> Dataset:
    if dataset.user is None and not isinstance(dataset.data, Recording):
        raise FileError(source, "does not hold the person's size, which this needs; give --user")
    return dataset


def _write(dataset: Dataset, output: Path) -> None:
    with working("Writing"):
        dataset.write(output)
    typer.echo(f"{_size(dataset)} to {output}", err=True)


def _size(dataset: Dataset) -> str:
    if isinstance(dataset.data, Recording):
        return _frames_in(len(dataset), len(dataset.data.takes()))
    return _counted(len(dataset), "row")


def _frames_in(frames: int, takes: int) -> str:
    return f"{_counted(frames, 'frame')} in {_counted(takes, 'take')}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _summary(recording: Recording, limit: int) -> str:
    takes = recording.takes()
    spans = [take.time[-1] - take.time[0] for take in takes]
    rate = f" at {(len(recording) - len(takes)) / sum(spans):.4g} Hz" if sum(spans) else ""
    seen = np.isfinite(recording.frames[..., 0]).mean(axis=0)
    tracked = ", ".join(f"{role} {share:.0%}" for role, share in zip(ROLES, seen, strict=True) if share)
    lines = [f"{_frames_in(len(recording), len(takes))}, {sum(spans):.1f} s{rate}", f"tracked: {tracked}"]
    if user := recording.user:
        lines.append(f"size: {user.describe()}")
    for number, (take, span) in enumerate(zip(takes[:limit], spans, strict=False), 1):
        start = take.time[0] - recording.time[0]
        lines.append(f"take {number}: {span:.1f} s from {start:.1f} s, {_counted(len(take), 'frame')}")
    return "\n  ".join(lines + ["..."] * (0 < limit < len(takes)))
