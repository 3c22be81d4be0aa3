"""`avatar train`: adapt the elbow model to a person, or train a new one."""

import hashlib
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import typer
from rich.console import Console

from avatar.cli.support.options import Output, UserFile, new_app
from avatar.cli.support.progress import bars, progress
from avatar.core.errors import FileError, require
from avatar.core.files.output import writing
from avatar.core.recording import Recording
from avatar.data.elbow_trackers import mend_elbows
from avatar.data.files import blaming, check_data_output, read_example
from avatar.data.split import apply_split, find_recordings
from avatar.elbow.model import Model, load_model
from avatar.learning.plan import Plan, make_plan

if TYPE_CHECKING:
    from avatar.learning.descent import Point
    from avatar.learning.training import Trainer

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
    trust_elbows: Annotated[
        bool,
        typer.Option("--trust-elbows", help="Accept elbows that are held further out or in than anyone's."),
    ] = False,
) -> None:
    """Write a model, with its learning curves beside it. Run an interrupted command again to resume it."""
    plan = make_plan(scratch, preset == "2002", torso, tuple(hidden or ()), epochs, seed)
    require("torch", "Training")
    table, plot = (output.with_name(f"{output.name}.curves.{suffix}") for suffix in ("csv", "png"))
    for path, suffixes in ((output, _MODEL_SUFFIXES), (table, [".csv"]), (plot, [".png"])):
        check_data_output(path, suffixes, [*inputs, *(validate or ())], user, model, split)
    base, paths = load_model(model), find_recordings(inputs)
    paths, held = apply_split(split, paths) if split else (paths, [])
    judge_habits = not (trust_elbows or plan.scratch)  # a new model need not be like the shipped one
    people, validation = (
        [_read(path, user, judge_habits) for path in progress(group, "Reading")]
        for group in (paths, held + find_recordings(validate or ()))
    )

    checkpoints = output.with_name(
        f"{output.name}.{_fingerprint(plan, base, people + validation)}.checkpoint"
    )
    trained, verdict, points = _run(plan, base, people, validation, checkpoints)
    with writing(output) as temporary:
        temporary.write_bytes(trained.to_bytes())
    shutil.rmtree(checkpoints)

    from avatar.reports.curves import write_curves

    write_curves(points, "degrees" if trained.is_classic else "cm", table, plot, verdict)
    console.print(f"{verdict}\nWrote {output}. Its learning curves are in {plot}")


def _read(path: Path, user: Path | None, judge_habits: bool) -> Recording:
    recording = read_example(path, user)
    with blaming(path):
        mended = mend_elbows(recording, judge_habits)
    if mended.faults:
        raise FileError(path, mended.faults[0])
    for repair in mended.repairs:
        console.print(f"{path}: {repair}")
    return mended.recording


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
) -> tuple[Model, str, list["Point"]]:
    from avatar.learning.adaptation import NoBetter, adapt
    from avatar.learning.training import Trainer

    points: list[Point] = []
    if checkpoints.exists():
        console.print(f"Resuming from {checkpoints}")
    with bars() as bar:
        task = bar.add_task("Training", total=plan.epochs)

        def report(point: "Point") -> None:
            points.append(point)
            bar.update(task, description=f"Training: {point.network}", completed=point.epoch)
            errors = f"training {point.training:.2f}, validation {point.validation:.2f}"
            bar.console.print(f"{point.network} epoch {point.epoch}/{plan.epochs}: {errors}")

        trainer = Trainer(plan, base, report, checkpoints)
        if plan.scratch or base.is_classic:
            return *_afresh(trainer, people, validation), points
        try:
            adapted = adapt(trainer, people, validation)
        except NoBetter:
            shutil.rmtree(checkpoints)
            raise
        return adapted.model, str(adapted), points


def _afresh(trainer: "Trainer", people: list[Recording], validation: list[Recording]) -> tuple[Model, str]:
    """A new model, or a 2002 one, may be wanted even though it is worse. That is said, and not refused."""
    from avatar.learning.adaptation import Comparison, elbow_error
    from avatar.learning.motion import completed
    from avatar.learning.training import hold_out, require_elbows

    people, validation = ([completed(recording) for recording in group] for group in (people, validation))
    require_elbows(people, validation)
    if not validation:
        people, validation = hold_out(people, np.random.default_rng(trainer.plan.seed))
    model = trainer.train(people, validation)
    errors = Comparison(elbow_error(trainer.base, validation), elbow_error(model, validation))
    worse = " The new model is WORSE than the starting one." * (errors.after > errors.before)
    return model, f"Elbow error on held-out motion: {errors}.{worse}"
