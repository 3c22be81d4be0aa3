"""`avatar view`: a recording in a browser."""

from pathlib import Path
from typing import Annotated

import typer

from avatar.cli.options import MethodName, ModelFile, UserFile, new_app
from avatar.cli.serving import (
    Host,
    OpenBrowser,
    PageCommand,
    RobotName,
    RobotTip,
    RobotUrdf,
    ShowLimits,
    WebPort,
    extra_displays,
)
from avatar.elbow.model import load_model
from avatar.errors import AvatarError
from avatar.formats.read import read_recording
from avatar.formats.read_capture import CAPTURE_SUFFIXES, read_capture
from avatar.pipeline import user_for
from avatar.scene.layout import Layout
from avatar.viewer.page import AvatarPage
from avatar.viewer.server import LOOPBACK
from avatar.viewer.session import Session
from avatar.viewer.sources import Playback
from avatar.viewer.stage import Stage

app = new_app()


@app.command(cls=PageCommand)
def view(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="Tracker CSV, bag, BVH, AMC, C3D, TRC or .cme.")
    ],
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    subject: Annotated[str | None, typer.Option(help="Whom to show, if a marker file has several.")] = None,
    limits: ShowLimits = False,
    robot: RobotName = None,
    urdf: RobotUrdf = None,
    tip: RobotTip = None,
    host: Host = LOOPBACK,
    port: WebPort = None,
    browser: OpenBrowser = True,
) -> None:
    """Play INPUT. If it has true elbows, they are drawn in orange and withheld from the solver."""
    if source.suffix.lower() in CAPTURE_SUFFIXES:
        if user or model or limits or robot:
            raise AvatarError("--user, --model, --limits and --robot do not apply to marker files")
        from avatar.markers.fit import fit_capture
        from avatar.viewer.markers import FitDisplay

        fit = fit_capture(read_capture(source), subject=subject)
        with Stage(source.name, host, port) as stage:
            FitDisplay(stage, fit)
            stage.run(browser)
        return
    recording = read_recording(source)
    person, weights = user_for(recording, user), load_model(model)
    extras = extra_displays(limits, robot, urdf, tip)
    with Stage(source.name, host, port) as stage:
        session = Session(Playback(stage, recording), Layout(), person, weights, method)
        AvatarPage(stage, session, model.name if model else "default", extras)
        stage.run(browser)
