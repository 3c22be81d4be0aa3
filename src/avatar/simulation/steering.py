"""A mouse and keyboard as the operator: they move a target, and modelled hands bring the gripper to it."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import compose, invert, pose
from avatar.simulation.script import Intent
from avatar.simulation.session import Session, Snapshot

_EAGERNESS = 3.0  # times the scripted operator's: these hands see their aim at once, so do not overshoot
_SETTLING = 30  # samples, or half a second, for the hands to count as tracked
_DOWN = (0.0, 0.0, -1.0)


class Steering:
    """A script for `ScriptedOperator`, so that episodes hold a body and buttons as any other operator's do.

    One other thread may call its methods.

    Attributes:
        targets: `(arms, 7)` where each gripper's fingertips should meet, in the room frame, turned as the
            arm's tip. While the robot is disengaged they stay with it.
        closed: The sides whose grippers are.
    """

    def __init__(self, session: Session) -> None:
        self._session, robot = session, session.robot
        self._sides, self._grippers = [arm.side for arm in robot.arms], session.simulation.grippers
        tips = robot.chain.poses(robot.home)[[robot.chain.index(arm.tip) for arm in robot.arms]]
        fingertips = compose(tips, pose([gripper.fingertips for gripper in self._grippers]))
        self._T_tool_target = compose(invert(robot.hands(robot.home)), fingertips)
        self.targets = compose(session.snapshot.tools, self._T_tool_target)
        self.closed: set[str] = set()
        self._samples, self._engaging, self._seed = 0, False, session.seed

    def engage(self) -> None:
        """As soon as the hands are tracked."""
        self._engaging = True

    def place(self, arm: int, T_room_target: Array) -> None:
        """Send a target to a pose `(7,)`, though not into the table."""
        if np.isfinite(T_room_target).all() and T_room_target[3:].any():
            x, y, z = T_room_target[:3]
            floor = self._session.simulation.workspace.height
            self.targets[arm] = (x, y, max(z, floor), *quat.normalise(quat.load(T_room_target)))

    def nudge(self, arm: int, shift: Array, turn: Array) -> None:
        """Move a target by metres `(3,)` and turn it by a rotation vector `(3,)`, both in the room's axes."""
        target = self.targets[arm]
        turned = Rotation.from_rotvec(turn) * Rotation.from_quat(target[3:])
        self.place(arm, pose(target[:3] + shift, turned.as_quat()))

    def point_down(self, arm: int) -> None:
        """Turn a target by the least that has its gripper point straight down."""
        approach = Rotation.from_quat(self.targets[arm, 3:]).apply(self._grippers[arm].approach)
        self.nudge(arm, np.zeros(3), Rotation.align_vectors([_DOWN], [approach])[0].as_rotvec())

    def decide(self, _seen: Snapshot) -> Intent:
        """Go on by one sample. The hands steer the robot's aim, so they do not push on when it is blocked."""
        session, teleop = self._session, self._session.teleop
        self._samples += 1
        if session.seed != self._seed:  # a new scene
            self._seed, self.closed = session.seed, set()
        if not teleop.engaged:
            self.targets = compose(session.snapshot.tools, self._T_tool_target)
            if self._engaging and self._samples > _SETTLING:
                self._engaging = False
                session.request("engage")
            return Intent(closed=set(self.closed), resting=True)
        errors, aims = {}, compose(teleop.aims, self._T_tool_target)
        for side, target, aim in zip(self._sides, self.targets.copy(), aims, strict=True):
            if not math.isnan(aim[0]):
                twist = quat.log(quat.multiply(quat.load(target), quat.inverse(quat.load(aim))))
                errors[side] = _EAGERNESS * np.r_[target[:3] - aim[:3], twist]
        return Intent(errors, set(self.closed))
