"""A leader arm made of trackers, for programs that ask for an action at each step, as LeRobot does."""

import math
from collections.abc import Mapping

from avatar.core.errors import AvatarError
from avatar.pipeline import Avatar
from avatar.robots.model.robot import Robot
from avatar.robots.recorded import warm_up
from avatar.robots.teleop import Teleop
from avatar.trackers.mounting import Mounting
from avatar.trackers.rig import Rig

_POSITION = ".pos"


class Leader:
    """Turns the follower's observation into its next action. Both have a key `MOTOR.pos` for each motor.

    Until the operator engages, and after they disengage, the action holds the follower where it is.

    Args:
        rig: Connected trackers.
        motors: The motor of each joint whose name differs, and the gripper's of the `left` and `right` arm.
            One arm's gripper is `gripper` by default, and two arms' are `left_gripper` and `right_gripper`.
        degrees: Whether the follower's revolute joints are in degrees, rather than radians.
        gripper: A gripper's position when it is open, and when it is closed.
    """

    def __init__(
        self,
        robot: Robot,
        rig: Rig,
        avatar: Avatar,
        motors: Mapping[str, str],
        degrees: bool = True,
        gripper: tuple[float, float] = (100.0, 0.0),
    ) -> None:
        self._rig, self._avatar, self._user, self._gripper = rig, avatar, avatar.user, gripper
        self.teleop, self._mounting = Teleop(robot, avatar.user), Mounting()
        sides = [arm.side for arm in robot.arms]
        if unknown := motors.keys() - {*robot.joints, *sides}:
            raise AvatarError(f"{min(unknown)} is not one of {', '.join([*robot.joints, *sides])}")
        self._keys = [motors.get(joint, joint) + _POSITION for joint in robot.joints]
        self._grippers = [
            motors.get(side, f"{side}_" * (len(sides) > 1) + "gripper") + _POSITION for side in sides
        ]
        turning = {joint.name for joint in robot.chain.moving if joint.kind != "prismatic"}
        self._units = [math.degrees(1) if degrees and joint in turning else 1.0 for joint in robot.joints]
        self._action: dict[str, float] = {}
        self._refusal = ""
        warm_up(robot)  # or the first episode would wait for the compiler

    @property
    def status(self) -> str:
        """What the robot is doing, or why it is not."""
        return self._refusal or self.teleop.status

    def action(self, now: float, observation: Mapping[str, object]) -> dict[str, float]:
        """The position for every motor, at `now` seconds on `time.monotonic`."""
        seen = {key: float(value) for key, value in observation.items() if key.endswith(_POSITION)}  # type: ignore[arg-type]
        if missing := [key for key in self._keys if key not in seen]:
            raise AvatarError(f"the follower has no {missing[0]}, only {', '.join(seen)}; name the motors")
        teleop = self.teleop
        teleop.measure(now, [seen[key] / unit for key, unit in zip(self._keys, self._units, strict=True)])
        self._listen(now)
        # The last action is repeated, since an arm that was sent its own sagging pose would sink.
        self._action = seen | self._action
        if (command := teleop.step(now)) is not None:
            self._action |= {
                k: float(q * unit) for k, q, unit in zip(self._keys, command, self._units, strict=True)
            }
            opened, shut = self._gripper
            for key, closed in zip(self._grippers, teleop.closed.tolist(), strict=True):
                if key in seen and not math.isnan(closed):
                    self._action[key] = opened + closed * (shut - opened)
        return dict(self._action)

    def _listen(self, now: float) -> None:
        samples = self._rig.read(0)
        if samples and (mounting := self._rig.mounting) != self._mounting:
            self._mounting = mounting
            self._avatar = self._avatar.fresh(mounting.applied_to(self._user))
            self.teleop.set_user(self._avatar.user)
        for sample in samples:
            self._avatar.learning = not self.teleop.engaged
            body = self._avatar.step(sample.time, sample.frame)
            self.teleop.observe(min(sample.time, now), body.frame, body.tracked)
            try:
                self.teleop.press(now, sample.buttons)
            except AvatarError as error:
                self._refusal = f"refused: {error}"
        if self.teleop.engaged:
            self._refusal = ""
        if samples:
            self._rig.prompt(self.status)
