"""`avatar demo`: the moving avatar in a browser."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from avatar.cli.support.groups import with_groups
from avatar.cli.support.options import new_app
from avatar.cli.support.robot_options import RobotOptions
from avatar.cli.support.serving import AvatarOptions, PageCommand, ServerOptions
from avatar.cli.support.tracking import DRIVER_HELP, Params, Settings
from avatar.core.errors import AvatarError
from avatar.pipeline.inputs import as_user
from avatar.scene.layout import read_layout
from avatar.viewer.sources import Generated, Live, Source

app = new_app()


@app.command(cls=PageCommand)
@with_groups
def demo(
    avatar: AvatarOptions,
    choice: RobotOptions,
    server: ServerOptions,
    scene: Annotated[Path | None, typer.Option(help="A scene file, in place of the default.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the generated motion.")] = 0,
    tracker: Annotated[str | None, typer.Option(help=f"Follow a device: {DRIVER_HELP}")] = None,
    tracker_port: Annotated[str | None, typer.Option(help="The device's serial or network port.")] = None,
    settings: Settings = None,
    params: Params = None,
    solvers: Annotated[
        bool, typer.Option("--solvers", help="Compare the IK solvers on the robot, in place of the avatar.")
    ] = False,
) -> None:
    """Show an avatar that reaches and gestures, or follows trackers. On the page, h lists the controls.

    With --robot alone, it drives our demo arm.
    """
    if tracker is None and (tracker_port or settings or params):
        raise AvatarError("--tracker-port, --set and --params need --tracker")
    if solvers and (avatar != AvatarOptions() or scene or seed or tracker):
        raise AvatarError("--solvers shows no avatar, so it takes only the robot's and the server's options")
    if solvers and (choice.mapping or choice.lift or choice.waist or choice.neck):
        raise AvatarError("--solvers follows no person, so it takes no --mapping, --lift, --waist or --neck")
    if tracker and seed:
        raise AvatarError("--seed chooses generated motion, so it does not go with --tracker")
    if solvers:
        from avatar.viewer.displays.solvers import show_solvers

        with server.stage("IK solvers") as stage:
            show_solvers(stage, choice.load())
            stage.run(server.browser)
        return
    user, layout = as_user(avatar.user), read_layout(scene)
    with server.stage("avatar demo") as stage, ExitStack() as devices:
        source: Source
        if tracker is None:
            source = Generated(stage, seed)
        else:
            from avatar.trackers.rig import open_rig

            rig = devices.enter_context(open_rig(tracker, tracker_port, settings or (), params))
            typer.echo(rig.notice, err=True)
            source = Live(stage, rig)
        avatar.show(stage, source, layout, user, choice)
        stage.run(server.browser)
