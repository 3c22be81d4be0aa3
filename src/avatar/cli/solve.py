"""`avatar solve`: tracked motion to body poses."""

from typing import Annotated

import typer

from avatar.cli.support.options import Input, MethodName, ModelFile, Output, UserFile, new_app
from avatar.cli.support.progress import progress, working
from avatar.core.files.output import check_writable, refuse_overwrite
from avatar.formats.read import read_recording
from avatar.formats.table.sheet import write_blocks, write_table
from avatar.formats.user import user_beside
from avatar.pipeline import Avatar

_BLOCK = 8192  # frames whose results are held at once

app = new_app()


@app.command()
def solve(
    source: Input,
    output: Output,
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    smooth: Annotated[bool, typer.Option("--smooth", help="Use the future as well as the past.")] = False,
    limits: Annotated[bool, typer.Option(help="Swivel elbows to keep joints within their limits.")] = True,
) -> None:
    """Write one row of shoulders, elbows, wrists and joint angles for each frame of INPUT."""
    refuse_overwrite(output, source, user_beside(source), user, model)
    check_writable(output)
    with working("Reading"):
        recording = read_recording(source)
        avatar = Avatar.for_recording(recording, user, model, method, limits)
    if smooth:
        with working("Smoothing"):
            write_table(output, avatar.solve(recording, smooth=True).columns())
    else:
        starts = progress(range(0, len(recording), _BLOCK), "Solving")
        blocks = (recording[start : start + _BLOCK] for start in starts)
        write_blocks(output, (avatar.step(block.time, block.frames).columns() for block in blocks))
    guessed = "" if user or recording.user else " (estimated; give --user for the real size)"
    typer.echo(f"{len(recording)} frames to {output}, for {avatar.user.describe()}{guessed}", err=True)
