"""Teleoperation: when a robot may move, and what it is told. It knows nothing of ROS or of files."""

import math
from collections.abc import Mapping as Named

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError, check_time
from avatar.core.roles import BUTTONS, ROLES, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.robots.control.controller import SAFE_HURRY, Controller
from avatar.robots.control.mapping import AIM_SIZE, Mapping
from avatar.robots.control.objectives import APPROACH, FOLLOW, HOLD
from avatar.robots.control.stream import MOVED, TURNED, AimStream
from avatar.robots.model.robot import Robot

LONGEST_STEP = 0.04
"""Seconds. After a longer stall the robot moves on by only this much."""

_OFF_LIMITS = 0.1  # rad by which a measured joint may be past its limit
_GRIP_TIME = 0.4  # s from open to closed
_TRIGGER, _GRIP, _THUMB = (
    [BUTTONS.index(f"{side}_{name}") for side in SIDES] for name in ("trigger", "grip", "thumb")
)
_THUMBS_DOWN = np.isin(range(len(BUTTONS)), _THUMB).astype(float)
_DOING = {HOLD: "holding", APPROACH: "ramping", FOLLOW: "following"}


class Teleop:
    """Feed it targets with `observe` and the robot's state with `measure`, and call `step` at a steady rate.

    All times are seconds on one clock.

    Args:
        timeout: The age at which tracking is stale: the arms brake, and ramp back when it returns.
        state_timeout: The age at which the robot's state is stale: the arms brake, and it disengages.
        patience: How long all tracking may be lost before it disengages.
        leash: How far a command may run ahead of the measured joint, in radians.
        hurry: The speed of a change of posture, as a multiple of `ramp_speed`.

    Attributes:
        ramp_speed: How fast joints may turn on the way to the operator's pose, in rad/s.
        aims: `(arms, AIM_SIZE)` what the last step aimed for.
        closed: `(arms,)` each gripper's command, from 0 to 1, or NaN until the operator has asked for one.
    """

    def __init__(
        self,
        robot: Robot,
        user: User,
        *,
        timeout: float = 0.15,
        state_timeout: float = 0.25,
        patience: float = 10.0,
        leash: float = 0.5,
        hurry: float = SAFE_HURRY,
    ) -> None:
        if not all(value > 0 for value in (timeout, state_timeout, patience, leash, hurry)):
            raise AvatarError("timeout, state_timeout, patience, leash and hurry must be above zero")
        self.robot, self._state_timeout, self._patience, self._leash = robot, state_timeout, patience, leash
        self._mapping, self._stream = Mapping(robot, user), AimStream(timeout)
        self._controller, self._user = Controller(robot, robot.home, hurry), user
        self.ramp_speed, count = robot.profile.ramp_speed, len(robot.arms)
        self._nothing = np.full((count, AIM_SIZE), np.nan)
        self.engaged, self.reason = False, "not engaged yet"
        self.aims, self._latest, self.closed = self._nothing, self._nothing, np.full(count, np.nan)
        self._clutched, self._detached, self._closing = [False] * count, [False] * count, [math.nan] * count
        self._measured, self._measured_at = (
            np.full(len(robot.joints), np.nan),
            np.full(len(robot.joints), -math.inf),
        )
        self._oldest_state = self._now = self._tracked_at = -math.inf
        self._buttons: dict[str, Array] = {}

    @property
    def status(self) -> str:
        """What each arm is doing, or why none is."""
        if not self.engaged:
            return f"disengaged: {self.reason}"
        arms = zip(self.robot.arms, self._clutched, self._controller.modes, strict=True)
        return ", ".join(
            f"{arm.side} {'clutched' if clutched else _DOING[mode]}" for arm, clutched, mode in arms
        )

    def set_user(self, user: User) -> None:
        """Change the operator, which changes the scale and so disengages."""
        if user != self._user:
            self._user, self._mapping = user, Mapping(self.robot, user)
            self._stream.clear()
            self.disengage("the calibration changed")

    def observe(self, stamp: float, frame: ArrayLike, tracked: ArrayLike) -> None:
        """Take a frame of targets `(8, 7)`. Only roles that are `tracked` `(8,)` are followed."""
        check_time(stamp)
        frame, tracked = np.ascontiguousarray(frame, float), np.ascontiguousarray(tracked, bool)
        if frame.shape != (len(ROLES), 7) or tracked.shape != (len(ROLES),):
            raise AvatarError("expected a frame of shape (8, 7) and 8 flags")
        dt = stamp - self._stream.newest
        if dt <= 0 and self._stream.fresh(stamp):
            return  # A repeat, or out of order.
        if dt < 0:
            self._stream.clear()
        self._latest = aims = self._mapping.aims(min(abs(dt), 1.0), frame, tracked)
        for arm, detached in enumerate(self._detached):
            if detached and not self._clutched[arm] and not math.isnan(aims[arm, 0]) and self._at_rest(arm):
                self._detached[arm] = False
                self._mapping.attach(arm, self.robot.hands(self._controller.q)[arm])
                aims[arm] = self._mapping.aims(0.0, frame, tracked)[arm]
                self._stream.overwrite(arm, aims[arm])
        for arm, jump in enumerate(self._stream.add(stamp, aims)):
            if jump == MOVED:
                self._controller.interrupt(arm)
            elif jump == TURNED:
                self._controller.interrupt_turn(arm)

    def _at_rest(self, arm: int) -> bool:
        return not self._controller.v[self.robot.columns[arm]].any()

    def measure(self, stamp: float, joints: Named[str, float] | ArrayLike) -> None:
        """Take the robot's state: some joints by name, or all in the order of `robot.joints`."""
        check_time(stamp)
        if isinstance(joints, Named):
            joints = [joints.get(name, math.nan) for name in self.robot.joints]
        known = np.isfinite(joints)
        if known.shape != self._measured.shape:
            raise AvatarError(f"expected a value for each of {', '.join(self.robot.joints)}")
        np.copyto(self._measured, joints, where=known)
        self._measured_at[known] = stamp
        self._oldest_state = self._measured_at.min()

    def engage(self, now: float) -> None:
        """Begin to ramp in from the measured pose. Raises if anything is not ready."""
        check_time(now)
        if self.engaged:
            return
        robot, old = self.robot, np.abs(now - self._measured_at) > self._state_timeout
        if old.any():
            raise AvatarError(f"no fresh state for {', '.join(np.compress(old, robot.joints))}")
        past = (
            np.abs(self._measured - np.clip(self._measured, robot.chain.lower, robot.chain.upper))
            > _OFF_LIMITS
        )
        if past.any():
            raise AvatarError(
                f"{', '.join(np.compress(past, robot.joints))} is outside the description's limits"
            )
        if not self._stream.fresh(now) or np.isnan(self._latest[:, 0]).all():
            raise AvatarError("the operator's hand is not being tracked")
        if self._controller.v.any():
            raise AvatarError("the robot is still braking")
        self._controller = Controller(robot, self._measured, self._controller.hurry)
        self.engaged, self._tracked_at = True, now
        self.recentre()

    def recentre(self) -> None:
        """Undo the clutch's shifts: ramp to the operator's own pose, from where they now stand."""
        self._mapping.reset()
        self._detached = list(self._clutched)
        for arm, nothing in enumerate(self._nothing):
            self._stream.overwrite(arm, nothing)

    def disengage(self, reason: str = "on request") -> None:
        """Brake, then send nothing more."""
        if self.engaged:
            self.engaged, self.reason = False, reason

    def clutch(self, held: bool, side: str | None = None) -> None:
        """While held, the arm stays put. On release it goes on from there, wherever the operator now is."""
        for arm in self._arms_on(side):
            self._clutched[arm] = held
            self._detached[arm] |= held

    def grip(self, closed: float, side: str | None = None) -> None:
        """Ask for a gripper to be `closed`, from 0 to 1. It moves only while its arm is being followed."""
        for arm in self._arms_on(side):
            self._closing[arm] = min(max(closed, 0.0), 1.0) if math.isfinite(closed) else self._closing[arm]

    def _arms_on(self, side: str | None) -> list[int]:
        if side not in (None, *SIDES):
            raise AvatarError(f"the side is {side!r}, but must be left, right, or None for both")
        return [index for index, arm in enumerate(self.robot.arms) if side in (None, arm.side)]

    def press(self, now: float, buttons: ArrayLike, device: str = "") -> None:
        """Take a device's buttons: a thumb engages or disengages, a grip clutches, a trigger grips."""
        new = np.nan_to_num(np.asarray(buttons, float))
        if new.shape != (len(BUTTONS),):
            raise AvatarError(f"expected a value for each of {', '.join(BUTTONS)}")
        # A thumb that is already down when the buttons first arrive is no request.
        old, self._buttons[device] = self._buttons.get(device, _THUMBS_DOWN), new
        for side, trigger, grip in zip(SIDES, _TRIGGER, _GRIP, strict=True):
            if new[trigger] != old[trigger]:
                self.grip(new[trigger], side)
            if (new[grip] > 0.5) != (old[grip] > 0.5):
                self.clutch(bool(new[grip] > 0.5), side)
        if any(new[thumb] > 0.5 >= old[thumb] for thumb in _THUMB):
            if self.engaged:
                self.disengage()
            else:
                self.engage(now)

    def step(self, now: float) -> Array | None:
        """The command for `robot.joints`, or None if nothing should be sent."""
        check_time(now)
        dt, self._now = now - self._now, now
        if dt < 0:
            self.disengage("the clock went backwards")
        elif abs(now - self._oldest_state) > self._state_timeout:
            self.disengage("the robot's state is stale")
        elif now - self._tracked_at > self._patience:
            self.disengage(f"tracking was lost for over {self._patience:g} s")
        if not (self.engaged or self._controller.v.any()):
            self.aims = self._nothing
            return None
        if dt > 0:
            self._move(min(dt, LONGEST_STEP))
        return self._controller.q.copy()

    def _move(self, dt: float) -> None:
        following = self.engaged and self._stream.fresh(self._now)
        self.aims = aims = self._stream.advance(dt) if following else self._nothing.copy()
        for arm, detached in enumerate(self._detached):
            if not math.isnan(aims[arm, 0]):
                self._tracked_at = self._now
                change, most = self._closing[arm] - self.closed[arm], dt / _GRIP_TIME
                self.closed[arm] = (
                    self.closed[arm] + math.copysign(most, change)
                    if abs(change) > most
                    else self._closing[arm]
                )
            if detached or math.isnan(aims[arm, 0]):
                aims[arm] = math.nan
        self._controller.ramp_speed = self.ramp_speed
        self._controller.step(dt, aims, self._measured, self._leash)

    def grippers(self) -> dict[str, float]:
        """The command for each gripper joint that has been asked to move."""
        return {
            joint: float(ends[0] + closed * (ends[1] - ends[0]))
            for gripper, closed in zip(self.robot.grippers, self.closed, strict=True)
            for joint, ends in gripper.items()
            if not math.isnan(closed)
        }
