"""What the commands that serve a page share."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from avatar.viewer.page import DisplayMaker

Host = Annotated[
    str, typer.Option("--host", help="The address to listen on. Whoever can reach it can watch and steer.")
]
WebPort = Annotated[
    int | None,
    typer.Option(
        "--port", min=0, max=65535, help="The page's port. By default 8080, or any if that is taken."
    ),
]
OpenBrowser = Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page, on a desktop.")]
ShowLimits = Annotated[bool, typer.Option("--limits", help="Draw the range of each limited joint.")]
RobotName = Annotated[
    str | None,
    typer.Option(
        "--robot", help="Drive a robot too: a preset, a robot file or a URDF. Alone, our demo robot."
    ),
]
RobotUrdf = Annotated[Path | None, typer.Option("--urdf", help="Your own description of the preset's robot.")]
RobotTip = Annotated[str | None, typer.Option("--tip", help="The robot's link that follows the right hand.")]


class PageCommand(TyperCommand):
    """Lets `--robot` go without a value, which Typer cannot."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        """Parse them, with the demo robot named after a bare `--robot`."""
        pairs = zip(arguments, [*arguments[1:], "-"], strict=False)
        named = [
            "--robot=demo" if word == "--robot" and after.startswith("-") else word for word, after in pairs
        ]
        return super().parse_args(context, named)


def extra_displays(limits: bool, robot: str | None, urdf: Path | None, tip: str | None) -> list[DisplayMaker]:
    """The displays that these options ask for. Each is imported only then."""
    displays: list[DisplayMaker] = []
    if limits:
        from avatar.viewer.limits import LimitsDisplay

        displays.append(LimitsDisplay)
    if robot or urdf or tip:
        from avatar.robots import load_robot
        from avatar.viewer.robot import RobotDisplay

        displays.append(partial(RobotDisplay, robot=load_robot(robot or urdf or "demo", urdf, tip=tip)))
    return displays
