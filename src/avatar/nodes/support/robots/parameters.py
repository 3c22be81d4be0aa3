"""What the robot nodes share: how a robot is named, and where the simulator talks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String

from avatar.core.errors import AvatarError
from avatar.kinematics.source import xacro_arguments
from avatar.nodes.support.node import AvatarNode, parameter
from avatar.nodes.support.streams import LATCHED
from avatar.robots import Robot
from avatar.robots.model.loading import load_robot
from avatar.robots.model.profile import MAPPINGS, presets, read_profile
from avatar.simulation.gripper import study_gripper
from avatar.simulation.workspace import find_workspace

SIMULATED_STATE, CAMERAS, TASK_STATE = "robot/joint_states", "robot/cameras", "robot/task"
COMMAND = "robot/joint_command"
"""Every command as a `JointState`, whatever the controller takes: for the simulator and the recorder."""

_WAKE = 0.25  # s that a waiting node may take to notice Ctrl-C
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
    state_topic: str = parameter("", "The robot's JointState. Empty for /joint_states, or the simulator's.")
    description_topic: str = parameter("/robot_description", "A real robot's URDF, unless a file gives it.")

    @property
    def simulated(self) -> bool:
        """Whether the robot is that of `robot_simulator`."""
        return bool(self.task) or self.state_topic == SIMULATED_STATE

    @property
    def states(self) -> str:
        """The topic of the robot's state."""
        return self.state_topic or (SIMULATED_STATE if self.simulated else "/joint_states")

    def load(self, node: AvatarNode) -> Robot:
        """The robot that these name, which may mean waiting for it. With a task, it knows of the table."""
        if self.simulated or self._described():
            return self._load(
                Path(self.robot).expanduser(), Path(self.urdf).expanduser() if self.urdf else None
            )
        with TemporaryDirectory(prefix="avatar-") as folder:
            file = Path(folder, "robot_description.urdf")
            file.write_text(_wait_for_text(node, self.description_topic), "utf-8")
            return self._load(file if self.robot == "demo" else Path(self.robot).expanduser(), file)

    def _described(self) -> bool:
        """A preset's description is only like the real robot's, and may not have its limits."""
        path = Path(self.robot).expanduser()
        if self.urdf:
            return True
        if self.robot in presets():
            return self.robot.startswith("demo") and not (
                self.robot == "demo" and (self.tip or self.left_tip)
            )
        if path.suffix.lower() not in (".yaml", ".yml") or not path.is_file():
            return True
        profile = read_profile(path)
        return bool(profile.urdf) or any(arm.position for arm in profile.arms.values())

    def _load(self, name: Path, urdf: Path | None) -> Robot:
        robot = load_robot(
            name,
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


def _wait_for_text(node: AvatarNode, topic: str) -> str:
    node.get_logger().info(f"Waiting for the robot's description on {topic}. To use a file, give urdf.")
    # A node of its own, since spinning one that is half built would run its callbacks.
    listener = Node(f"_{node.get_name()}", context=node.context, use_global_arguments=False)
    executor, heard = SingleThreadedExecutor(context=node.context), Future()
    listener.create_subscription(String, node.resolve_topic_name(topic), heard.set_result, LATCHED)
    executor.add_node(listener)
    while not heard.done():
        executor.spin_once(_WAKE)
    executor.shutdown()
    listener.destroy_node()
    return heard.result().data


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
