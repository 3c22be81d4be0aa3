"""`avatar retarget`: human motion to a robot's joints."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from avatar.cli.options import Input, MethodName, ModelFile, Output, UserFile, new_app
from avatar.cli.progress import progress
from avatar.errors import FileError
from avatar.formats.output import refuse_overwrite
from avatar.formats.read import read_recording
from avatar.formats.table import write_table
from avatar.pipeline import Avatar
from avatar.robots import load_robot
from avatar.robots import retarget as drive
from avatar.robots.profile import presets

app = new_app()


@app.command()
def retarget(
    source: Input,
    output: Output,
    robot: Annotated[
        str, typer.Option(help=f"A preset ({', '.join(presets())}), a robot file, or a URDF.")
    ] = "demo",
    urdf: Annotated[Path | None, typer.Option(help="Your own description of the preset's robot.")] = None,
    base: Annotated[str | None, typer.Option(help="The link that the arms are mounted on.")] = None,
    tip: Annotated[str | None, typer.Option(help="The link that follows the right hand.")] = None,
    left_tip: Annotated[str | None, typer.Option(help="The link that follows the left hand.")] = None,
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    buttons: Annotated[bool, typer.Option("--buttons", help="Replay a bag's clutch and gripper.")] = False,
    targets: Annotated[
        bool, typer.Option("--targets", help="Also write each tip's target and error.")
    ] = False,
) -> None:
    """Write the robot's joints for each frame of INPUT, within its limits and clear of its body."""
    machine = load_robot(robot, urdf, base=base, tip=tip, left_tip=left_tip)
    refuse_overwrite(output, source, presets().get(robot, robot), machine.urdf, user, model)
    recording = read_recording(source)
    if buttons and recording.buttons is None:
        raise FileError(source, "has no buttons to replay")
    avatar = Avatar.for_recording(recording, user, model, method)
    pressed, show = recording.buttons if buttons else None, partial(progress, description="Retargeting")
    motion = drive(machine, avatar.user, recording.time, avatar.solve(recording).targets, pressed, show)
    write_table(output, motion.columns(targets))
    typer.echo(f"{len(recording)} frames to {output}, for {machine.urdf}. {machine.caveat}", err=True)
    for arm, distance in zip(machine.arms, motion.errors()[0].T, strict=True):
        near, held = np.mean(distance < 1e-3), np.mean(np.isnan(distance))
        shares = f"within 1 mm in {near:.0%} of frames, held in {held:.0%}, else too far or too fast"
        typer.echo(f"{arm.tip} follows the {arm.side} hand: {shares}", err=True)
