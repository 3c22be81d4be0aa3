"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Input = Annotated[Path, typer.Argument(metavar="INPUT", help="A tracker log, bag, BVH, AMC or MVNX.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
UserFile = Annotated[Path | None, typer.Option("--user", help="A user file: size and calibration.")]
ModelFile = Annotated[
    Path | None, typer.Option("--model", help="An elbow model, in place of the shipped one.")
]
MethodName = Annotated[
    Literal["network", "rule", "correction"], typer.Option("--method", help="How elbows are found.")
]


def new_app() -> typer.Typer:
    """The Typer app of one command."""
    return typer.Typer(add_completion=False, no_args_is_help=False, pretty_exceptions_enable=False)
