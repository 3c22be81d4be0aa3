"""`avatar solve`: tracked motion to body poses."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from avatar.cli.support.options import Input, MethodName, ModelFile, UserFile, new_app
from avatar.cli.support.progress import progress, working
from avatar.core.files.output import check_output
from avatar.formats.read import read_recording
from avatar.formats.table.sheet import write_blocks
from avatar.formats.user import read_user, user_beside, write_user
from avatar.pipeline import Avatar, Poses

_BLOCK = 8192  # frames whose results are held at once
_SUFFIXES = (".csv", ".bvh", ".glb", ".gltf")

app = new_app()


def _stated(description: str) -> typer.models.OptionInfo:
    return typer.Option(
        help=description, rich_help_panel="For a log from other software, in place of a guess"
    )


@app.command()
def solve(
    source: Input,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv, .bvh, .glb or .gltf file.")],
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    smooth: Annotated[bool, typer.Option("--smooth", help="Use the future as well as the past.")] = False,
    limits: Annotated[bool, typer.Option(help="Swivel elbows to keep joints within their limits.")] = True,
    save_user: Annotated[
        Path | None, typer.Option(help="Write a user file with the size, neck and grip that were learnt.")
    ] = None,
    axes: Annotated[str | None, _stated("ros, y_up, unity, unreal, z_down, or letters such as RUF.")] = None,
    length_unit: Annotated[str | None, _stated("m, cm, mm or in.")] = None,
    time_unit: Annotated[str | None, _stated("s, ms, us, ns or ticks.")] = None,
    rate: Annotated[float | None, _stated("Rows a second, in place of a time column.")] = None,
    quaternion: Annotated[str | None, _stated("The columns' order: xyzw or wxyz.")] = None,
    angle_unit: Annotated[str | None, _stated("Of Euler angles: degrees or radians.")] = None,
    mounting: Annotated[str | None, _stated("none for wrists; grips, vive or aim for controllers.")] = None,
) -> None:
    """Pose the body for each frame of INPUT: as a table of positions and joint angles, or as an animation."""
    suffix = check_output(output, _SUFFIXES, source, user_beside(source), user, model)
    if save_user:
        check_output(save_user, (".yaml", ".yml", ".user"), source, output, user_beside(source), user, model)
    stated = {"axes": axes, "length_unit": length_unit, "time_unit": time_unit, "rate": rate}
    stated |= {"quaternion": quaternion, "angle_unit": angle_unit, "mounting": mounting}
    with working("Reading"):
        given = {key: value for key, value in stated.items() if value is not None}
        recording = read_recording(source, True, read_user(user) if user else None, **given)
        avatar = Avatar.for_recording(recording, None, model, method, limits)
        if smooth:
            avatar = avatar.settled(recording)
    if smooth:
        with working("Smoothing"):
            solved: Iterable[Poses] = [avatar.solve(recording, smooth=True)]
    else:
        starts = progress(range(0, len(recording), _BLOCK), "Solving")
        blocks = (recording[start : start + _BLOCK] for start in starts)
        solved = (avatar.step(block.time, block.frames) for block in blocks)
    if suffix == ".csv":
        write_blocks(output, (poses.columns() for poses in solved))
    else:
        from avatar.exports.animation import write_animation

        solved = list(solved)  # First, so that the skeleton has the size that was learnt.
        write_animation(output, avatar.user, solved)
    if save_user:
        write_user(save_user, avatar.user)
    guessed = (
        "" if recording.user and not avatar.user.estimated else " (estimated; give --user for the real size)"
    )
    typer.echo(f"{len(recording)} frames to {output}, for {avatar.user.describe()}{guessed}", err=True)
