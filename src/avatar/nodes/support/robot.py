"""What the robot nodes share: how a robot is named, and where the simulator talks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from avatar.core.errors import AvatarError
from avatar.nodes.support.node import parameter
from avatar.robots import Robot
from avatar.robots.model.loading import load_robot, xacro_arguments
from avatar.robots.model.profile import MAPPINGS
from avatar.simulation.gripper import study_gripper
from avatar.simulation.workspace import find_workspace

SIMULATED_STATE, CAMERAS, TASK_STATE = "robot/joint_states", "robot/cameras", "robot/task"
COMMAND = "robot/joint_command"
"""Every command as a `JointState`, whatever the controller takes: for the simulator and the recorder."""

_NEXT_ARGUMENT = re.compile(r"\s+(?=\w+:?=)")  # A value may have spaces, as in xyz:=0 0 0.1


@dataclass(frozen=True)
class RobotParameters:
    """Which robot."""

    robot: str = parameter("demo", "A preset, such as panda or g1, a robot file, or a URDF, xacro or MJCF.")
    urdf: str = parameter("", "Your own description of the preset's robot.")
    base: str = parameter("", "The link that the arms are mounted on.")
    tip: str = parameter("", "The link that follows the right hand.")
    left_tip: str = parameter("", "The link that follows the left hand.")
    xacro: str = parameter("", "Arguments for a xacro file, as name:=value with spaces between.")
    mapping: str = parameter("", "Blank for what suits the robot's build.", choices=("", *MAPPINGS))
    lift: float = parameter(0.0, "Metres to raise the hands by. It implies the body mapping.", bounds=(-5, 5))
    waist: bool = parameter(False, "Whether a humanoid's waist follows the chest.")
    neck: bool = parameter(False, "Whether a humanoid's neck follows the head.")
    task: str = parameter("", "For the simulator: pick, stack, handover, a task file or an MJCF scene.")

    def load(self) -> Robot:
        """The robot that these name. With a task, it knows of the task's table."""
        urdf = Path(self.urdf).expanduser() if self.urdf else None
        robot = load_robot(
            Path(self.robot).expanduser(),
            urdf,
            base=self.base,
            tip=self.tip,
            left_tip=self.left_tip,
            lift=self.lift,
            mapping=self.mapping,
            arguments=xacro_arguments(_NEXT_ARGUMENT.split(self.xacro.strip()) if self.xacro.strip() else ()),
            waist=self.waist,
            neck=self.neck,
        )
        return find_workspace(robot, study_gripper(robot, 0)).told_to(robot) if self.task else robot


def camera_topics(given: Sequence[str], simulated: Robot | None) -> dict[str, str]:
    """By name, from those `given` as NAME=TOPIC or, with none, those of a robot `simulated` at a task."""
    if given or not simulated:
        return dict(map(_camera, given))
    names = ("scene", *(f"{arm.side}_wrist" for arm in simulated.arms))
    return {name: f"{CAMERAS}/{name}/image_raw/compressed" for name in names}


def _camera(given: str) -> tuple[str, str]:
    name, _, topic = (part.strip() for part in given.partition("="))
    if not topic:
        raise AvatarError(f"a camera is NAME=TOPIC, such as top=/camera/image_raw/compressed, not {given!r}")
    return name, topic
