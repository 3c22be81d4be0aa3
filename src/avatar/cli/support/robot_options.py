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
        _option(help="A preset, such as panda or g1, a robot file, or a URDF, xacro or MJCF file."),
    ] = None
    urdf: Annotated[Path | None, _option(help="Your own description of the preset's robot.")] = None
    base: Annotated[str | None, _option(help="The link that the arms are mounted on.")] = None
    tip: Annotated[str | None, _option(help="The link that follows the right hand.")] = None
    left_tip: Annotated[str | None, _option(help="The link that follows the left hand.")] = None
    xacro: Annotated[
        list[str] | None,
        _option(metavar="NAME:=VALUE", help="An argument for a xacro file. Repeat for more."),
    ] = None
    mapping: Annotated[
        str | None,
        _option(
            help="tool follows the hand's changes, and body goes shoulder to shoulder. By default, by build."
        ),
    ] = None
    lift: Annotated[float, _option(help="Metres to raise the hands by. It implies the body mapping.")] = 0.0
    waist: Annotated[bool, _option("--waist", help="A humanoid's waist follows the chest.")] = False
    neck: Annotated[bool, _option("--neck", help="A humanoid's neck follows the head.")] = False

    @property
    def given(self) -> bool:
        """Whether any of them was."""
        return self != RobotOptions()

    def load(self) -> "Robot":
        """The robot, which is our demo arm unless another is named."""
        from avatar.kinematics.source import xacro_arguments
        from avatar.robots.model.loading import load_robot

        name = self.robot or self.urdf or "demo"
        return load_robot(
            name,
            self.urdf,
            base=self.base,
            tip=self.tip,
            left_tip=self.left_tip,
            lift=self.lift,
            mapping=self.mapping,
            arguments=xacro_arguments(self.xacro or ()),
            waist=self.waist,
            neck=self.neck,
        )
