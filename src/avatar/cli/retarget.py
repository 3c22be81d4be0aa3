"""`avatar retarget`: human motion to a robot's joints."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import numpy as np
import typer

from avatar.cli.support.groups import with_groups
from avatar.cli.support.options import Input, MethodName, ModelFile, Output, UserFile, new_app
from avatar.cli.support.progress import progress, working
from avatar.cli.support.robot_options import RobotOptions
from avatar.core.errors import FileError
from avatar.core.files.output import check_output
from avatar.formats.read import read_recording
from avatar.formats.table.sheet import write_table
from avatar.formats.user import read_user
from avatar.pipeline import Avatar
from avatar.robots import RobotMotion
from avatar.robots import retarget as drive
from avatar.robots.model.profile import presets

_NOTABLE = 0.005  # the share of frames that does not round to 0%

app = new_app()


@app.command()
@with_groups
def retarget(
    source: Input,
    output: Output,
    choice: RobotOptions,
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    buttons: Annotated[bool, typer.Option("--buttons", help="Replay a bag's clutch and gripper.")] = False,
    targets: Annotated[
        bool, typer.Option("--targets", help="Also write each tip's target and error.")
    ] = False,
) -> None:
    """Write the robot's joints for each frame of INPUT, within its limits and clear of its body."""
    with working("Reading"):
        robot = choice.load()
        check_output(output, [".csv"], source, choice.robot, *presets().values(), robot.urdf, user, model)
        recording = read_recording(source, user=read_user(user) if user else None)
        if buttons and recording.buttons is None:
            raise FileError(source, "has no buttons to replay")
        avatar = Avatar.for_recording(recording, user, model, method)
        avatar.learning = False  # The robot is engaged throughout.
        solved = avatar.solve(recording)
    pressed, show = recording.buttons if buttons else None, partial(progress, description="Retargeting")
    motion = drive(robot, avatar.user, recording.time, solved, pressed, show)
    with working("Writing"):
        write_table(output, motion.columns(targets))
    typer.echo(f"{len(recording)} frames to {output}, for {robot.urdf}. {robot.caveat}".strip(), err=True)
    for line in _verdicts(motion):
        typer.echo(line, err=True)


def _verdicts(motion: RobotMotion) -> Iterator[str]:
    """How far each tool was from its target, over all the frames in which it had one."""
    distances, angles = motion.errors
    for arm, millimetres, degrees in zip(
        motion.robot.arms, 1000 * distances.T, np.degrees(angles.T), strict=True
    ):
        held = np.isnan(millimetres)
        if held.all():
            yield f"{arm.tip} never moves, since the {arm.side} hand is never tracked."
            continue
        worst = np.nanargmax(millimetres)
        yield (
            f"{arm.tip} is {np.nanmean(millimetres):.1f} mm and {np.nanmean(degrees):.1f}° from its target on"
            f" average, and {millimetres[worst]:.0f} mm at worst, at {motion.time[worst]:g} s."
        )
        if held.mean() >= _NOTABLE:
            yield f"It is held in {held.mean():.0%} of frames, for want of tracking or by the clutch."
