"""`avatar send`: the avatar to a VTuber or game tool over VMC, without ROS."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from avatar.cli.support.options import MethodName, ModelFile, UserFile, new_app
from avatar.cli.support.tracking import DRIVER_HELP, Params, Port, Settings
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.user import User
from avatar.exports.vmc import HOST, PORT, VmcSender, parse_address
from avatar.formats.read import read_recording
from avatar.formats.user import read_user
from avatar.pipeline import Avatar
from avatar.pipeline.elbows import Method
from avatar.pipeline.inputs import as_user
from avatar.trackers.drivers.vmc.driver import Vmc
from avatar.trackers.rig import Rig, open_rig

app = new_app()


@app.command()
def send(
    source: Annotated[Path | None, typer.Argument(metavar="[INPUT]", help="A recording to play.")] = None,
    tracker: Annotated[str | None, typer.Option(help=DRIVER_HELP)] = None,
    to: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="The receiver.")] = f"{HOST}:{PORT}",
    loop: Annotated[bool, typer.Option("--loop", help="Play INPUT again and again.")] = False,
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    port: Port = None,
    settings: Settings = None,
    params: Params = None,
) -> None:
    """Send the avatar over VMC, live from --tracker or played from INPUT, until it ends or Ctrl-C."""
    if (source is None) == (tracker is None):
        raise AvatarError("give either a recording or --tracker")
    address, person = parse_address(to), read_user(user) if user else None
    with suppress(KeyboardInterrupt):
        if source:
            recording = read_recording(source, user=person)
            avatar = Avatar.for_recording(recording, None, model, method).settled(recording)
            with VmcSender(avatar.user, *address) as sender:
                typer.echo(f"Sending VMC to {to}.", err=True)
                _play(recording, avatar, sender)
                while loop:
                    _play(recording, avatar, sender)
        elif tracker:
            person = as_user(person)
            with (
                VmcSender(person, *address) as sender,
                open_rig(tracker, port, settings or (), params) as rig,
            ):
                _refuse_echo(rig, sender)
                typer.echo(f"{rig.notice}\nSending VMC to {to}.", err=True)
                _follow(rig, person, model, method, sender)


def _play(recording: Recording, avatar: Avatar, sender: VmcSender) -> None:
    """At the recording's own pace, without its pauses."""
    for take in recording.takes():
        start = None
        for stamp, frame in zip(take.time, take.frames, strict=True):
            poses = avatar.step(stamp, frame)
            if start is not None:
                time.sleep(max(start + stamp - time.monotonic(), 0))
            sender.send(poses)
            start = time.monotonic() - stamp if start is None else start  # The first may wait for a compiler.


def _follow(rig: Rig, person: User, model: Path | None, method: Method, sender: VmcSender) -> None:
    mounting, status = rig.mounting, ""
    avatar = Avatar(mounting.applied_to(person), model, method)
    while True:
        samples = rig.read()
        if status != (status := rig.status) and status:
            typer.echo(status, err=True)
        if not samples:
            continue
        if mounting != (mounting := rig.mounting):  # As when controllers are put down.
            avatar = avatar.fresh(mounting.applied_to(person))
        poses = avatar.step(
            [sample.time for sample in samples], np.array([sample.frame for sample in samples])
        )
        sender.send(poses)
        rig.show(poses.shoulders[-1], poses.elbows[-1], poses.wrists[-1], avatar.user)


def _refuse_echo(rig: Rig, sender: VmcSender) -> None:
    for driver in (device.driver for device in rig.devices.values()):
        if isinstance(driver, Vmc) and sender.reaches(driver.settings.host, driver.port):
            raise AvatarError(
                f"the tracker listens on port {driver.port} itself; give another with --to or --port"
            )
