"""`avatar demo`: the moving avatar in a browser."""

from contextlib import ExitStack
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
from avatar.cli.tracking import DRIVER_HELP, Params, Settings
from avatar.elbow.model import load_model
from avatar.pipeline.inputs import as_user
from avatar.scene.layout import read_layout
from avatar.viewer.page import AvatarPage
from avatar.viewer.server import LOOPBACK
from avatar.viewer.session import Session
from avatar.viewer.sources import Generated, Live, Source
from avatar.viewer.stage import Stage

app = new_app()


@app.command(cls=PageCommand)
def demo(
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    scene: Annotated[Path | None, typer.Option(help="A scene file, in place of the default.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the generated motion.")] = 0,
    tracker: Annotated[str | None, typer.Option(help=f"Follow a device: {DRIVER_HELP}")] = None,
    tracker_port: Annotated[str | None, typer.Option(help="The device's serial or network port.")] = None,
    settings: Settings = None,
    params: Params = None,
    limits: ShowLimits = False,
    robot: RobotName = None,
    urdf: RobotUrdf = None,
    tip: RobotTip = None,
    solvers: Annotated[
        bool, typer.Option("--solvers", help="Compare the IK solvers on the robot, in place of the avatar.")
    ] = False,
    host: Host = LOOPBACK,
    port: WebPort = None,
    browser: OpenBrowser = True,
) -> None:
    """Show an avatar that reaches and gestures, or follows trackers. On the page, h lists the controls."""
    if solvers:
        from avatar.robots import load_robot
        from avatar.viewer.solvers import show_solvers

        machine = load_robot(robot or urdf or "demo", urdf, tip=tip)
        with Stage("IK solvers", host, port) as stage:
            show_solvers(stage, machine)
            stage.run(browser)
        return
    person, weights, layout = as_user(user), load_model(model), read_layout(scene)
    extras = extra_displays(limits, robot, urdf, tip)
    with ExitStack() as stack:
        stage = stack.enter_context(Stage("avatar demo", host, port))
        source: Source
        if tracker is None:
            source = Generated(stage, seed)
        else:
            from avatar.trackers.rig import open_rig

            rig = stack.enter_context(open_rig(tracker, tracker_port, settings or (), params))
            typer.echo(rig.notice, err=True)
            source = Live(stage, rig)
        session = Session(source, layout, person, weights, method)
        AvatarPage(stage, session, model.name if model else "default", extras)
        stage.run(browser)
