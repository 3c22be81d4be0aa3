"""What the robot nodes share: how a robot is named, and where the simulator talks."""

from dataclasses import dataclass
from pathlib import Path

from avatar.nodes.support.node import parameter
from avatar.robots import Robot, load_robot

SIMULATED_STATE, SIMULATED_COMMAND = "robot/joint_states", "robot/joint_command"


@dataclass(frozen=True)
class RobotParameters:
    """Which robot."""

    robot: str = parameter("demo", "A preset (demo, panda, iiwa, ur5, g1), a robot file, or a URDF.")
    urdf: str = parameter("", "Your own description of the preset's robot.")
    base: str = parameter("", "The link that the arms are mounted on.")
    tip: str = parameter("", "The link that follows the right hand.")
    left_tip: str = parameter("", "The link that follows the left hand.")
    lift: float = parameter(0.0, "Metres to raise the hands by, to work above a table.", bounds=(-5, 5))

    def load(self) -> Robot:
        """The robot that these name."""
        urdf = Path(self.urdf).expanduser() if self.urdf else None
        return load_robot(
            Path(self.robot).expanduser(),
            urdf,
            base=self.base,
            tip=self.tip,
            left_tip=self.left_tip,
            lift=self.lift,
        )
