"""Where a robot can work with its gripper pointing down, and so where the table and the objects go."""

from dataclasses import dataclass

import numpy as np

from avatar.core.types import Array
from avatar.geometry.poses import invert
from avatar.robots import Robot
from avatar.simulation.gripper import Gripper

# The wrist's place from the shoulder, in reaches, that leaves room all round.
_AHEAD_ON_TABLE = 0.65
_AHEAD_HANGING, _BELOW_HANGING = 0.42, 0.73
_FLUSH = 0.001  # m within which two heights are the same


@dataclass(frozen=True, eq=False)
class Workspace:
    """Points are `(3,)` on the table top, in the robot's room frame.

    Attributes:
        spots: The best place for each arm, by side, and the `middle` between them.
        reach: The arms' length in metres, which sets the size of everything else.
        standing: Whether the robot stands on the table, rather than behind it.
    """

    spots: dict[str, Array]
    reach: float
    standing: bool

    @property
    def centre(self) -> Array:
        """The middle of the work."""
        return self.spots["middle"]

    @property
    def height(self) -> float:
        """Of the table top."""
        return float(self.centre[2])

    def told_to(self, robot: Robot) -> Robot:
        """`robot`, with a controller that keeps above this table."""
        return robot if robot.table > self.height - _FLUSH else robot.with_table(self.height)


def find_workspace(robot: Robot, gripper: Gripper) -> Workspace:
    """An arm that can reach what it stands on works there. Any other gets a table in front of it.

    `gripper` is the first arm's.
    """
    reach, first = min(arm.reach for arm in robot.arms), robot.arms[0]
    hand_length = np.linalg.norm(gripper.fingertips - first.wrist)
    hanging = first.shoulder[2] - _BELOW_HANGING * reach - hand_length
    standing, spots = hanging + _FLUSH < robot.table < invert(robot.T_base_room)[2] + _FLUSH, {}
    for arm, home in zip(robot.arms, robot.hands(robot.home), strict=True):
        heading = home[:2] - arm.shoulder[:2]
        ahead = _AHEAD_ON_TABLE * heading / np.linalg.norm(heading) if standing else (_AHEAD_HANGING, 0)
        spots[arm.side] = np.r_[arm.shoulder[:2] + reach * np.array(ahead), max(robot.table, hanging)]
    return Workspace(spots | {"middle": np.mean(list(spots.values()), axis=0)}, reach, bool(standing))
