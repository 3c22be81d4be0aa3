"""What the commands that serve a page share."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from avatar.cli.support.options import MethodName, ModelFile, UserFile
from avatar.cli.support.robot_options import RobotOptions
from avatar.core.user import User
from avatar.elbow.model import load_model
from avatar.scene.layout import Layout
from avatar.viewer.page import AvatarPage, DisplayMaker
from avatar.viewer.sources import Source
from avatar.viewer.stage import Stage
from avatar.viewer.state import AvatarState
from avatar.web.gate import LOOPBACK

_option = partial(typer.Option, rich_help_panel="Server")


@dataclass(frozen=True)
class ServerOptions:
    """Where the page is served."""

    host: Annotated[
        str, _option(help="Where to listen. Any but loopback turns on TLS and a pairing code.")
    ] = LOOPBACK
    port: Annotated[
        int | None,
        _option(min=0, max=65535, help="The page's port. By default 8080, or any if that is taken."),
    ] = None
    browser: Annotated[bool, _option(help="Open the page, on a desktop.")] = True

    def stage(self, title: str) -> Stage:
        """Start to serve an empty page."""
        return Stage(title, self.host, self.port)


@dataclass(frozen=True)
class AvatarOptions:
    """How the avatar is solved and drawn."""

    user: UserFile = None
    model: ModelFile = None
    method: MethodName = "network"
    limits: Annotated[bool, typer.Option("--limits", help="Draw the range of each limited joint.")] = False

    def show(self, stage: Stage, source: Source, layout: Layout, user: User, robot: RobotOptions) -> None:
        """Put the avatar on the stage, with the displays that were asked for. Each is imported only then."""
        extras: list[DisplayMaker] = []
        if self.limits:
            from avatar.viewer.displays.limits import LimitsDisplay

            extras.append(LimitsDisplay)
        model = self.model or user.model
        state = AvatarState(source, layout, user, load_model(model), self.method)
        AvatarPage(stage, state, model.name if model else "default", extras)
        if robot.given:
            from avatar.viewer.displays.robot import RobotDisplay

            RobotDisplay(stage, state, robot.load())


class PageCommand(TyperCommand):
    """Lets `--robot` go without a value, which Typer cannot."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        """Parse them, with the demo robot named after a bare `--robot`."""
        pairs = zip(arguments, [*arguments[1:], "-"], strict=False)
        named = [
            "--robot=demo" if word == "--robot" and after.startswith("-") else word for word, after in pairs
        ]
        return super().parse_args(context, named)
