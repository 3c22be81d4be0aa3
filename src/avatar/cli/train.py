"""`avatar train`: adapt the elbow model to a person, or train a new one."""

import hashlib
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console

from avatar.cli.support.options import Output, UserFile, new_app
from avatar.cli.support.progress import bars, progress
from avatar.core.errors import require
from avatar.core.files.output import writing
from avatar.core.recording import Recording
from avatar.data.files import check_data_output, read_example
from avatar.data.split import apply_split, find_recordings
from avatar.elbow.model import Model, load_model
from avatar.learning.motion import completed
from avatar.learning.plan import Plan, make_plan

if TYPE_CHECKING:
    from avatar.learning.descent import Point

app = new_app()
console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
_MODEL_SUFFIXES = (".model", ".safetensors")


@app.command()
def train(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Recordings with elbows, or folders of bags.")
    ],
    output: Output,
    user: UserFile = None,
    model: Annotated[
        Path | None, typer.Option(help="The model to adapt, in place of the shipped one.")
    ] = None,
    scratch: Annotated[bool, typer.Option("--scratch", help="Train a new model.")] = False,
    preset: Annotated[
        Literal["2002"] | None, typer.Option(help="Train a new network like that of 2002.")
    ] = None,
    hidden: Annotated[
        list[int] | None, typer.Option(help="A new hidden layer's width; once for each layer.")
    ] = None,
    torso: Annotated[
        bool, typer.Option("--torso", help="Also train the network that estimates the chest.")
    ] = False,
    validate: Annotated[list[Path] | None, typer.Option(help="A recording to validate on.")] = None,
    split: Annotated[
        Path | None, typer.Option(help="A file that says which people are for validation.")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, help="By default 20 to adapt, and 80 from scratch.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Write a model, with its learning curves beside it. Run an interrupted command again to resume it."""
    plan = make_plan(scratch, preset == "2002", torso, tuple(hidden or ()), epochs, seed)
    require("torch", "Training")
    table, plot = (output.with_name(f"{output.name}.curves.{suffix}") for suffix in ("csv", "png"))
    for path, suffixes in ((output, _MODEL_SUFFIXES), (table, [".csv"]), (plot, [".png"])):
        check_data_output(path, suffixes, [*inputs, *(validate or ())], user, model, split)
    base, paths = load_model(model), find_recordings(inputs)
    paths, held = apply_split(split, paths) if split else (paths, [])
    people, validation = (_read(group, user) for group in (paths, held + find_recordings(validate or ())))

    checkpoints = output.with_name(
        f"{output.name}.{_fingerprint(plan, base, people + validation)}.checkpoint"
    )
    trained, points = _run(plan, base, people, validation, checkpoints)
    with writing(output) as temporary:
        temporary.write_bytes(trained.to_bytes())
    shutil.rmtree(checkpoints)

    from avatar.reports.curves import write_curves

    unit = "degrees" if trained.is_classic else "cm"
    write_curves(points, unit, table, plot)
    best = min((point for point in points if point.network == "arm"), key=lambda point: point.validation)
    console.print(
        f"Wrote {output}: validation error {best.validation:.2f} {unit} at epoch {best.epoch}. See {plot}"
    )


def _read(paths: list[Path], user: Path | None) -> list[Recording]:
    return [completed(read_example(path, user)) for path in progress(paths, "Reading")]


def _fingerprint(plan: Plan, base: Model, recordings: list[Recording]) -> str:
    """Names the checkpoint, so that only the very same run resumes from it."""
    digest = hashlib.sha256(
        repr((plan, [recording.user for recording in recordings])).encode() + base.to_bytes()
    )
    for recording in recordings:
        digest.update(recording.time.tobytes() + recording.frames.tobytes())
    return digest.hexdigest()[:8]


def _run(
    plan: Plan, base: Model, people: list[Recording], validation: list[Recording], checkpoints: Path
) -> tuple[Model, list["Point"]]:
    from avatar.learning.training import Trainer

    points: list[Point] = []
    if checkpoints.exists():
        console.print(f"Resuming from {checkpoints}")
    with bars() as bar:
        task = bar.add_task("Training", total=plan.epochs * (1 + plan.torso))

        def report(point: "Point") -> None:
            points.append(point)
            bar.advance(task)
            errors = f"training {point.training:.2f}, validation {point.validation:.2f}"
            bar.console.print(f"{point.network} epoch {point.epoch}/{plan.epochs}: {errors}")

        return Trainer(plan, base, report, checkpoints).train(people, validation), points
