"""`avatar calibrate`: measure a person and how their trackers sit."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from avatar.body.calibration.alignment import align
from avatar.body.calibration.fit import calibrate
from avatar.body.calibration.guide import ALIGN, Step, steps_for
from avatar.cli.support.options import new_app
from avatar.cli.support.tracking import DRIVER_HELP, Params, Port, Settings
from avatar.cli.support.wearer import Wearer
from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import check_writable, refuse_overwrite
from avatar.core.recording import Recording
from avatar.core.user import User
from avatar.formats.read import read_recording
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.formats.user import read_user, write_user
from avatar.geometry.poses import compose
from avatar.pipeline.guard import without_jumps
from avatar.trackers.driver import WORN
from avatar.trackers.mounting import Mounting
from avatar.trackers.rig import Rig, open_rig

app = new_app()


@app.command()
def main(
    source: Annotated[
        Path | None, typer.Argument(metavar="[RECORDING]", help="A tracker CSV or bag of the steps.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The user file to write.")] = None,
    tracker: Annotated[str | None, typer.Option(help=DRIVER_HELP)] = None,
    height: Annotated[float | None, typer.Option(help="Use only this standing height, in metres.")] = None,
    user: Annotated[
        Path | None, typer.Option(help="An earlier user file, whose limits and model are kept.")
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Also write the raw poses, as a tracker CSV.")] = None,
    together: Annotated[
        str | None,
        typer.Option(
            "--align", metavar="ROLE,ROLE", help="Instead, find the second role's driver's transform."
        ),
    ] = None,
    port: Port = None,
    settings: Settings = None,
    params: Params = None,
) -> None:
    """Guide a person through six short steps with --tracker, or find the steps in a recording."""
    if (height is None) == (source is None and tracker is None):
        raise AvatarError("give --tracker, a recording, or else --height")
    if (output is None) == (together is None):
        raise AvatarError("give either -o, the user file to write, or --align")
    if save and output and save.resolve() == output.resolve():
        raise AvatarError("--save and -o must be different files")
    if height is not None and (together or save):
        raise AvatarError("--height measures nothing, so it takes neither --align nor --save")
    start = read_user(user) if user else User.from_height()
    for path in filter(None, (output, save)):
        refuse_overwrite(
            path, source, user, params, *(f for f in start.limits.values() if isinstance(f, Path))
        )
        check_writable(path)
    rig = open_rig(tracker, port, settings or (), params) if tracker else None
    if output is None:
        _align(together or "", source, rig, save)
        return
    if height is None:
        measured = _measure(source, rig, save, start)
    else:
        shoulder, upper_arm, forearm = User.from_height(height).size
        measured = replace(start, shoulder=shoulder, upper_arm=upper_arm, forearm=forearm)
    write_user(output, measured)
    print(f"Wrote {output}")


def _measure(source: Path | None, rig: Rig | None, save: Path | None, start: User) -> User:
    recording = _obtain(source, rig, save, None)
    mounting = rig.mounting if rig else Mounting()
    stored = Mounting(recording.user.offsets if recording.user else {})
    try:
        result = calibrate(recording, mounting.applied_to(stored.applied_to(start)), mounting.exact)
    except AvatarError as error:
        raise (FileError(source, str(error)) if source else error) from None
    print(result.summary())
    return result.user


def _align(together: str, source: Path | None, rig: Rig | None, save: Path | None) -> None:
    roles = together.split(",")
    if len({*roles} & {*WORN}) != 2 or len(roles) != 2:
        raise AvatarError(f"--align takes two of {', '.join(WORN)}, with a comma between them")
    T_shared_device, residual = align(_obtain(source, rig, save, [ALIGN]), *roles)
    for device in rig.devices.values() if rig else ():
        if roles[1] in device.mounting.offsets:
            T_shared_device = compose(T_shared_device, device.driver.settings.transform)
    print(f"Residual: {100 * residual:.1f} cm. Give the driver of {roles[1]} these settings:")
    if rig and rig.origins:
        print(f"origins={rig.origins}")
    print("transform=" + ",".join(f"{number:.4f}" for number in T_shared_device))


def _obtain(
    source: Path | None, rig: Rig | None, save: Path | None, steps: Sequence[Step] | None
) -> Recording:
    if source:
        recording = read_recording(source, mounting="none")
    elif rig:
        with Wearer(rig) as wearer:
            wearer.wait()
            recording = wearer.follow(steps or steps_for(rig.mounting.exact))
    else:
        raise AvatarError("give --tracker or a recording")
    if save:
        write_tracker_csv(save, recording)
    return without_jumps(recording)
