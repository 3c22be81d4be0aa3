"""`avatar teleop`: drive a simulated robot through a task, and record the episodes."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from avatar.cli.support.groups import with_groups
from avatar.cli.support.options import MethodName, ModelFile, UserFile, new_app
from avatar.cli.support.robot_options import RobotOptions
from avatar.cli.support.serving import ServerOptions
from avatar.cli.support.tracking import DRIVER_HELP, Params, Settings
from avatar.core.errors import AvatarError
from avatar.pipeline import Avatar
from avatar.simulation.operator import ScriptedOperator
from avatar.simulation.session import Session
from avatar.simulation.task import load_task
from avatar.viewer.teleop.page import TeleopPage

_SCRIPTED, _KEYBOARD = "scripted", "keyboard"

app = new_app()


@app.command()
@with_groups
def teleop(
    choice: RobotOptions,
    server: ServerOptions,
    task: Annotated[str, typer.Option(help="pick, stack, handover, a task file or an MJCF scene.")] = "pick",
    tracker: Annotated[
        str, typer.Option(help=f"scripted, for a modelled operator; keyboard, for the page; or {DRIVER_HELP}")
    ] = _SCRIPTED,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep episodes here, as bags and a LeRobot data set.")
    ] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="Stop when this many have been kept.")] = None,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**62, help="Places the first episode's objects. By default, random."),
    ] = None,
    user: UserFile = None,
    model: ModelFile = None,
    method: MethodName = "network",
    tracker_port: Annotated[str | None, typer.Option(help="The device's serial or network port.")] = None,
    settings: Settings = None,
    params: Params = None,
) -> None:
    """Drive a simulated robot from a headset or the page, or watch a scripted operator do it.

    Engaging starts an episode, and success keeps it.
    With --no-browser, the scripted operator works as fast as the machine allows, and there is no page.
    """
    scripted, keyboard = (tracker.strip().lower() == name for name in (_SCRIPTED, _KEYBOARD))
    if (scripted or keyboard) and (tracker_port or settings or params):
        raise AvatarError("--tracker-port, --set and --params need a device as --tracker")
    unwatched = scripted and not server.browser
    if unwatched and server != ServerOptions(browser=False):
        raise AvatarError("with --no-browser the scripted operator has no page, so no --host or --port")
    chosen, avatar = load_task(task), Avatar(user, model, method)
    cameras = record is not None or not unwatched
    with ExitStack() as closing:
        session = Session(choice.load(), chosen, avatar, seed, record, cameras, episodes)
        closing.callback(_report, session, record)
        closing.enter_context(session)
        rig = None
        if scripted:
            session.source = ScriptedOperator(session, session.seed)
        elif not keyboard:
            from avatar.trackers.rig import open_rig

            session.source = rig = closing.enter_context(
                open_rig(tracker, tracker_port, settings or (), params)
            )
            typer.echo(rig.notice, err=True)
        if unwatched:
            _hurry(session)
        else:
            with server.stage("avatar teleop") as stage:
                TeleopPage(stage, session, avatar.user, rig)
                with session.running():
                    stage.run(server.browser, until=session.finished)


def _hurry(session: Session) -> None:
    said = 0
    while not session.finished.is_set():
        session.step()
        for outcome in session.outcomes[said:]:
            said += 1
            typer.echo(f"Episode {said}: {outcome}", err=True)


def _report(session: Session, record: Path | None) -> None:
    outcomes = session.outcomes
    where = f" Kept {session.kept} in {record}." if record else ""
    typer.echo(f"{outcomes.count('success')} of {len(outcomes)} episodes succeeded.{where}", err=True)
    if session.recorder and (fault := session.recorder.collection.lost or session.recorder.collection.behind):
        raise AvatarError(fault)
