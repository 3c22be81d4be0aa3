"""Each gripper's command, on its way to what the operator has asked for."""

import math
from collections.abc import Mapping

import numpy as np

from avatar.robots.model.robot import Robot

_GRIP_TIME = 0.4  # s from open to closed, unless a joint's speed limit makes it longer


class Grips:
    """Values run from 0 for open to 1 for closed.

    Attributes:
        closed: `(arms,)` each gripper's command, or NaN until the operator has asked for one.
    """

    def __init__(self, robot: Robot) -> None:
        self._grippers, speeds = robot.grippers, dict(zip(robot.tree.joints, robot.tree.speed, strict=True))
        self._times = [
            max([_GRIP_TIME, *(np.ptp(ends) / speeds[joint] for joint, ends in gripper.items())])
            for gripper in robot.grippers
        ]
        self.closed, self._asked = np.full(len(robot.arms), np.nan), [math.nan] * len(robot.arms)
        self._fingers: dict[str, float] = {}

    def measure(self, joints: Mapping[str, float]) -> None:
        """Take the state of any joints, in rad or m."""
        self._fingers |= joints

    def ask(self, arm: int, closed: float) -> None:
        """Set where `advance` leads."""
        if math.isfinite(closed):
            self._asked[arm] = min(max(closed, 0.0), 1.0)

    def resume(self) -> None:
        """On engaging. A gripper that has been opened meanwhile must not close on its way to opening."""
        for arm, asked in enumerate(self._asked):
            if not math.isnan(measured := self._measured(arm)):
                self.closed[arm] = min(self.closed[arm], max(asked, measured))

    def advance(self, arm: int, dt: float) -> None:
        """Move a command on by `dt` seconds. The first begins where the gripper is, if that is known."""
        asked, closed, most = self._asked[arm], self.closed[arm], dt / self._times[arm]
        if math.isnan(closed) and not math.isnan(asked):
            closed = self._measured(arm)
        self.closed[arm] = (
            closed + math.copysign(most, asked - closed) if abs(asked - closed) > most else asked
        )

    def joints(self) -> dict[str, float]:
        """The command for each joint of the grippers that have been asked to move."""
        return {
            joint: float(ends[0] + closed * (ends[1] - ends[0]))
            for gripper, closed in zip(self._grippers, self.closed, strict=True)
            for joint, ends in gripper.items()
            if not math.isnan(closed)
        }

    def _measured(self, arm: int) -> float:
        """By its most open joint, or NaN."""
        shares = [
            min(max((self._fingers[joint] - opened) / (shut - opened or 1.0), 0.0), 1.0)
            for joint, (opened, shut) in self._grippers[arm].items()
            if math.isfinite(self._fingers.get(joint, math.nan))
        ]
        return min(shares, default=math.nan)
