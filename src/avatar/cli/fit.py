"""`avatar fit`: marker motion capture to joint angles."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

from avatar.cli.support.options import new_app
from avatar.cli.support.progress import bars, working
from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import check_output, check_output_folder, writing_all
from avatar.formats.capture.read import is_capture, read_capture
from avatar.formats.capture.trc import write_trc
from avatar.markers.calibration.calibrate import calibrate_trials
from avatar.markers.calibration.subject import Calibration, read_calibration, write_calibration
from avatar.markers.fit import Fit, fit_capture
from avatar.markers.labelling.selection import mapping_for, read_mapping
from avatar.markers.labelling.sides import Mirrored, unmirrored
from avatar.markers.results import export
from avatar.markers.results.filtering import check_cutoff, low_pass
from avatar.markers.results.opensim import write_fit_mot
from avatar.markers.results.summary import summary

app = new_app()
_Writer = Callable[[Path, Fit], None]
_BAG = ""  # In place of a suffix.


class _Output(NamedTuple):
    trial: Path
    path: Path
    write: _Writer


def _output(description: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=description, rich_help_panel="Outputs")


@app.command()
def fit(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="TRIAL...",
            help="One person's marker files, or folders of them: C3D, TRC, .cme, or text from Vicon, "
            "Motive or Qualisys.",
        ),
    ],
    output: Annotated[
        Path | None, _output("Joint angles as .csv, OpenSim's .mot or .bvh.", "--output", "-o")
    ] = None,
    ranges: Annotated[Path | None, _output("Each joint's least and greatest angle, as .csv.")] = None,
    fitted: Annotated[Path | None, _output("The model's markers in every frame, as .trc.")] = None,
    bvh: Annotated[Path | None, _output("The motion as .bvh.")] = None,
    bag: Annotated[Path | None, _output("A bag to replay, or to train on.")] = None,
    report: Annotated[Path | None, _output("A report, as .html.")] = None,
    save_calibration: Annotated[Path | None, _output("The person's lengths and marker positions.")] = None,
    urdf: Annotated[Path | None, _output("The body at the person's size.")] = None,
    degrees: Annotated[bool, _output("Degrees in CSV, in place of radians.", "--degrees")] = False,
    cutoff: Annotated[float | None, _output("Smooth with no lag, at this many Hz.", "--filter")] = None,
    static: Annotated[Path | None, typer.Option(help="A standing trial, for anatomical zeros.")] = None,
    lookahead: Annotated[
        str, typer.Option(metavar="N|all", help="How many later frames a frame may use; 0 is live.")
    ] = "all",
    subject: Annotated[str | None, typer.Option(help="Whom to fit, if there are several people.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="A saved calibration to use.")] = None,
    mapping: Annotated[Path | None, typer.Option(help="Lines of `marker: label or segment`.")] = None,
    up: Annotated[str | None, typer.Option(help="The file's up axis, such as y or -z.")] = None,
    mirrored: Annotated[Mirrored | None, typer.Option(help="What makes the file a mirror image.")] = None,
    check: Annotated[bool, typer.Option(help="Refuse a result that does not look like a person.")] = True,
    solver: Annotated[Literal["direct", "matrix-free"], typer.Option(help="Of the linear steps.")] = "direct",
) -> None:
    """Calibrate a whole body to the person in the trials, fit it to every frame, and print the results."""
    if lookahead != "all" and not lookahead.isdecimal():
        raise AvatarError(f"--lookahead is {lookahead}, but must be a number of frames or `all`")
    if cutoff is not None and lookahead != "all":
        raise AvatarError("--filter looks at the whole take, so it cannot be used with --lookahead")
    if static and calibration:
        raise AvatarError("--static makes a calibration, so it cannot be used with --calibration")
    trials, up = _trials(sources, static), up and up.lower().lstrip("+")
    batch = len(sources) > 1 or sources[0].is_dir()
    trial: Path  # The writers see these two as they are when they run.
    person: Calibration
    angles: dict[str, _Writer] = {
        ".csv": partial(export.write_joints_csv, degrees=degrees),
        ".mot": write_fit_mot,
    }
    for_each: list[tuple[Path | None, Mapping[str, _Writer]]] = [
        (output, {**angles, ".bvh": export.write_fit_bvh}),
        (ranges, {".csv": partial(export.write_ranges_csv, degrees=degrees)}),
        (fitted, {".trc": lambda path, result: write_trc(path, result.model_capture())}),
        (bvh, {".bvh": export.write_fit_bvh}),
        (bag, {_BAG: export.write_fit_bag}),
        (report, dict.fromkeys((".html", ".htm"), lambda path, result: _write_report(path, result, trial))),
    ]
    for_all: list[tuple[Path | None, Mapping[str, _Writer]]] = [
        (save_calibration, dict.fromkeys((".yaml", ".yml"), lambda path, _: write_calibration(path, person))),
        (urdf, {".urdf": export.write_fit_urdf}),
    ]
    wanted = [
        (trial, _named_for(trial, path, writers) if batch else path, writers)
        for trial in trials
        for path, writers in for_each
        if path
    ]
    wanted += [(trials[0], path, writers) for path, writers in for_all if path]
    outputs = _checked(wanted, [*trials, static, calibration, mapping])
    saved = read_calibration(calibration) if calibration else None
    places = read_mapping(mapping) if mapping else None
    with working("Reading"):
        captures = [unmirrored(read_capture(trial), mirrored, up) for trial in trials]
        standing = unmirrored(read_capture(static), mirrored, up) if static else None
    if cutoff is not None:
        check_cutoff(cutoff, min(capture.rate for capture in captures))
    printed = []
    with (
        writing_all([out.path for out in outputs]) as temporaries,
        _fitting(sum(map(len, captures))) as advance,
    ):
        person, aside = (
            (saved, dict[str, str]()) if saved else calibrate_trials(captures, standing, subject, places, up)
        )
        for trial, capture in zip(trials, captures, strict=True):
            with _blaming(trial if batch else None):
                result = fit_capture(
                    capture,
                    person,
                    subject=subject,
                    mapping=places if saved else mapping_for(capture, places or {}),
                    lookahead=None if lookahead == "all" else int(lookahead),
                    up=up,
                    matrix_free=solver == "matrix-free",
                    check=check,
                    progress=advance,
                )
            result = replace(result, set_aside={n: aside.get(n, why) for n, why in result.set_aside.items()})
            result = result if cutoff is None else low_pass(result, cutoff)
            for temporary, out in zip(temporaries, outputs, strict=True):
                if out.trial == trial:
                    out.write(temporary, result)
            lines = {"Trial": str(trial)} if batch else {}
            printed.append("\n".join(f"{name}: {text}" for name, text in (lines | summary(result)).items()))
    typer.echo("\n\n".join(printed))


def _trials(sources: Sequence[Path], static: Path | None) -> list[Path]:
    """The files among `sources`, and the marker files in the folders, but for the `static` trial."""
    trials = []
    for source in sources:
        if not source.is_dir():
            trials.append(source)
            continue
        files = (file for file in sorted(source.iterdir()) if file.is_file() and file.name[0] != ".")
        found = [
            file for file in files if is_capture(file) and file.resolve() != (static and static.resolve())
        ]
        if not found:
            raise FileError(source, "has no marker files to fit")
        trials += found
    return list(dict.fromkeys(trials))


def _named_for(trial: Path, path: Path, writers: Mapping[str, _Writer]) -> Path:
    """Among several trials: `out` becomes `out/TRIAL.csv`, and `out/ik.mot` becomes `out/TRIAL_ik.mot`."""
    if path.suffix and not path.is_dir():
        return path.with_name(f"{trial.stem}_{path.name}")
    return path / f"{trial.stem}{next(iter(writers))}"


def _checked(
    wanted: Sequence[tuple[Path, Path, Mapping[str, _Writer]]], inputs: Sequence[Path | None]
) -> list[_Output]:
    """Each trial's outputs with the writers for their suffixes, unless one cannot be written."""
    outputs: dict[Path, _Output] = {}
    for trial, path, writers in wanted:
        if path.resolve() in outputs:
            raise AvatarError(f"two outputs have the same path, {path}")
        if _BAG in writers:
            check_output_folder(path, *inputs)
        suffix = _BAG if _BAG in writers else check_output(path, list(writers), *inputs)
        outputs[path.resolve()] = _Output(trial, path, writers[suffix])
    return list(outputs.values())


@contextmanager
def _blaming(trial: Path | None) -> Iterator[None]:
    try:
        yield
    except AvatarError as error:
        raise (FileError(trial, str(error)) if trial else error) from None


@contextmanager
def _fitting(frames: int) -> Iterator[Callable[[int], None]]:
    """On a terminal, a bar that pulses during the calibration and then counts the frames."""
    with bars() as bar:
        task = bar.add_task("Calibrating", total=None)
        yield lambda done: bar.update(task, description="Fitting", total=frames, advance=done)


def _write_report(path: Path, result: Fit, trial: Path) -> None:
    from avatar.reports.markers import write_fit_report  # Matplotlib is slow to import.

    write_fit_report(path, result, trial.name)
