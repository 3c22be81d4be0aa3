"""`avatar view`: a recording in a browser."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from avatar.cli.support.groups import with_groups
from avatar.cli.support.options import new_app
from avatar.cli.support.progress import working
from avatar.cli.support.robot_options import RobotOptions
from avatar.cli.support.serving import AvatarOptions, PageCommand, ServerOptions
from avatar.core.errors import AvatarError
from avatar.formats.capture.read import is_capture, read_capture
from avatar.formats.read import read_recording
from avatar.formats.user import read_user
from avatar.pipeline import user_for
from avatar.scene.layout import Layout
from avatar.viewer.sources import Recorded

app = new_app()


@app.command(cls=PageCommand)
@with_groups
def view(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="Tracker CSV, bag, BVH, AMC, C3D, TRC or .cme.")
    ],
    avatar: AvatarOptions,
    choice: RobotOptions,
    server: ServerOptions,
    subject: Annotated[str | None, typer.Option(help="Whom to show, if a marker file has several.")] = None,
    up: Annotated[str | None, typer.Option(help="A marker file's up axis, such as y or -z.")] = None,
) -> None:
    """Play INPUT. If it has true elbows, they are drawn in orange and withheld from the solver.

    For a marker file, --mapping names the file that says where markers are, as in `avatar fit`.
    """
    if is_capture(source):
        if avatar != AvatarOptions() or replace(choice, mapping=None).given:
            raise AvatarError("--user, --model, --method, --limits and --robot do not apply to marker files")
        _view_markers(source, subject, choice.mapping, up, server)
        return
    if subject or up:
        raise AvatarError("--subject and --up apply only to marker files")
    with working("Reading"):
        recording = read_recording(source, user=read_user(avatar.user) if avatar.user else None)
        user = user_for(recording, avatar.user)
    with server.stage(source.name) as stage:
        avatar.show(stage, Recorded(stage, recording), Layout(), user, choice)
        stage.run(server.browser)


def _view_markers(
    source: Path, subject: str | None, mapping: str | None, up: str | None, server: ServerOptions
) -> None:
    from avatar.markers.fit import fit_capture
    from avatar.markers.labelling.selection import read_mapping
    from avatar.viewer.displays.markers import FitDisplay

    with working("Fitting the body"):
        places = read_mapping(Path(mapping)) if mapping else None
        fit = fit_capture(read_capture(source), subject=subject, mapping=places, up=up)
    with server.stage(source.name) as stage:
        FitDisplay(stage, fit)
        stage.run(server.browser)
