"""`avatar evaluate`: the elbow error on recordings that have measured elbows."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from avatar.cli.support.options import ModelFile, UserFile, new_app
from avatar.cli.support.progress import progress, working
from avatar.core.errors import AvatarError
from avatar.core.files.output import writing_all
from avatar.data.checks import gives_elbow_away
from avatar.data.files import TEXT_SUFFIXES, blaming, check_data_output, read_example
from avatar.data.split import apply_split, find_recordings
from avatar.elbow.model import load_model
from avatar.formats.user import read_user
from avatar.learning import evaluation

app = new_app()

_OUTPUTS = "An HTML report, each frame's errors (.csv) or a 2002 testing file (.txt). May be repeated."
_NAMED = 10  # Files that a warning names. `avatar data check` gives them all.
_SUFFIXES = (".html", ".htm", ".csv", *TEXT_SUFFIXES)


@app.command()
def evaluate(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Recordings with elbows, or folders of bags.")
    ],
    outputs: Annotated[list[Path] | None, typer.Option("--output", "-o", help=_OUTPUTS)] = None,
    user: UserFile = None,
    model: ModelFile = None,
    chest: Annotated[bool, typer.Option(help="Whether the solver may use a recorded chest.")] = True,
    split: Annotated[
        Path | None, typer.Option(help="Score only this split file's validation people.")
    ] = None,
) -> None:
    """Compare the network's elbows with measured ones, beside the rules and the 2002 network."""
    for output in outputs or ():
        check_data_output(output, _SUFFIXES, inputs, user, model, split)
    paths = apply_split(split, find_recordings(inputs))[1] if split else find_recordings(inputs)
    if not paths:
        raise AvatarError(f"none of the inputs is a validation person of {split}")
    results, stiff = [], []
    notes = [f"The model is {model}."] if model else []
    if not chest:
        notes.append("The chest was withheld.")
    names = Counter(path.name for path in paths)
    person, network = read_user(user) if user else None, load_model(model) if model else None
    for path in progress(paths, "Evaluating"):
        with blaming(path):
            recording = read_example(path, person)
            name = path.name if names[path.name] == 1 else str(path)
            results.append(evaluation.evaluate(name, recording, network, chest))
        if gives_elbow_away(recording):
            stiff.append(str(path))
        if len(paths) > 1:
            print(
                f"{path}: {100 * np.nanmean(results[-1].distances(evaluation.MODEL)):.2f} cm", file=sys.stderr
            )
    if stiff:
        files = ", ".join(stiff[:_NAMED]) + f" and {len(stiff) - _NAMED} more" * (len(stiff) > _NAMED)
        notes.append(f"Warning: a wrist in {files} never bends, which gives the elbow away.")
    with working("Writing"), writing_all(outputs or ()) as temporaries:
        for temporary in temporaries:
            _write(temporary, results, notes)
    typer.echo(f"{'method':18}" + "".join(f"{name:>11}" for name in evaluation.MEASURES))
    for method, values in evaluation.summary(results).items():
        typer.echo(f"{method:18}" + "".join(f"{value:11.2f}" for value in values))
    inside = evaluation.pooled([result.inside for result in results])
    typer.echo(f"The network's 90% region holds {inside.mean():.0%} of {len(inside)} elbows.")
    for note in notes:
        typer.echo(note)


def _write(output: Path, results: Sequence[evaluation.Evaluation], notes: Sequence[str]) -> None:
    if output.suffix.lower() == ".csv":
        from avatar.formats.table.sheet import write_table

        write_table(output, evaluation.frame_columns(results))
    elif output.suffix.lower() in TEXT_SUFFIXES:
        from avatar.data.text2002.rows import write_rows

        write_rows(output, evaluation.testing_rows(results))
    else:
        from avatar.reports.elbows import write_elbow_report

        write_elbow_report(output, results, notes)
