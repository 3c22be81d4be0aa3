"""The options that name a robot."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from avatar.robots import Robot

_option = partial(typer.Option, rich_help_panel="Robot")


@dataclass(frozen=True)
class RobotOptions:
    """As `load_robot` takes them."""

    robot: Annotated[
        str | None,
        _option(help="A preset (demo, panda, iiwa, ur5, g1), a robot file, or a URDF or xacro file."),
    ] = None
    urdf: Annotated[Path | None, _option(help="Your own description of the preset's robot.")] = None
    base: Annotated[str | None, _option(help="The link that the arms are mounted on.")] = None
    tip: Annotated[str | None, _option(help="The link that follows the right hand.")] = None
    left_tip: Annotated[str | None, _option(help="The link that follows the left hand.")] = None
    lift: Annotated[float, _option(help="Metres to raise the robot's hands by, to work above a table.")] = 0.0

    @property
    def given(self) -> bool:
        """Whether any of them was."""
        return self != RobotOptions()

    def load(self) -> "Robot":
        """The robot, which is our demo arm unless another is named."""
        from avatar.robots import load_robot

        name = self.robot or self.urdf or "demo"
        return load_robot(
            name, self.urdf, base=self.base, tip=self.tip, left_tip=self.left_tip, lift=self.lift
        )
