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
from avatar.core.files.output import refuse_overwrite
from avatar.formats.read import read_recording
from avatar.formats.table.sheet import write_table
from avatar.pipeline import Avatar
from avatar.robots import RobotMotion
from avatar.robots import retarget as drive
from avatar.robots.model.profile import presets

_HEADROOM = 0.2  # of the reach: the height that a hand needs above the table, however it is turned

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
        refuse_overwrite(output, source, choice.robot, *presets().values(), robot.urdf, user, model)
        recording = read_recording(source)
        if buttons and recording.buttons is None:
            raise FileError(source, "has no buttons to replay")
        avatar = Avatar.for_recording(recording, user, model, method)
        solved = avatar.solve(recording).targets
    pressed, show = recording.buttons if buttons else None, partial(progress, description="Retargeting")
    motion = drive(robot, avatar.user, recording.time, solved, pressed, show)
    with working("Writing"):
        write_table(output, motion.columns(targets))
    typer.echo(f"{len(recording)} frames to {output}, for {robot.urdf}. {robot.caveat}".strip(), err=True)
    for line in _verdicts(motion, choice.lift):
        typer.echo(line, err=True)


def _verdicts(motion: RobotMotion, lift: float) -> Iterator[str]:
    """How well each arm followed, and what would help."""
    robot = motion.robot
    for arm, distance, height in zip(robot.arms, motion.errors[0].T, motion.aims[..., 2].T, strict=True):
        held, low = np.mean(np.isnan(distance)), np.mean(height < robot.table)
        line = f"{arm.tip} is within 1 mm of the {arm.side} hand's target in {np.mean(distance < 1e-3):.0%}"
        yield f"{line} of frames" + (
            f", and is held for want of tracking in {held:.0%}." if held >= 0.005 else "."
        )
        if low > 0.05:
            more = robot.table + _HEADROOM * arm.reach - np.nanmedian(height[height < robot.table])
            yield f"The target is under the table in {low:.0%} of frames: try --lift {lift + more:.2f}."
