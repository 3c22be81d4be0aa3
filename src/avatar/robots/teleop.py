"""Teleoperation: when a robot may move, and what it is told. It knows nothing of ROS or of files."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError, check_time
from avatar.core.roles import BUTTONS, ELBOW, ROLES, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.robots.control.controller import Controller
from avatar.robots.control.intent.fields import INTENT, LOST, OUT_OF_REACH, TRACKED
from avatar.robots.control.intent.operator import Operator
from avatar.robots.control.intent.stream import IntentStream
from avatar.robots.control.mapping import Mappings, new_mappings
from avatar.robots.control.smoothing import SHORTEST_STEP
from avatar.robots.control.state import aims_in_room
from avatar.robots.grips import Grips
from avatar.robots.model.loading import check_lift
from avatar.robots.model.robot import Robot
from avatar.robots.status import ArmStatus, arm_statuses
from avatar.robots.watchdog import Watchdog

LONGEST_STEP = 0.04
"""Seconds. After a longer stall the robot moves on by only this much."""

SAFE_HURRY = 2.0
"""A change of posture takes the tool off its aim, so on a real robot it must not startle."""

SCALES = (0.02, 20.0)
"""The least and the greatest `Teleop.scale`."""

ORDINARY_REASONS = _NOT_YET, _ASKED = "not engaged yet", "on request"
"""Those of `Teleop.reason` that tell of no fault."""

_OFF_LIMITS = 0.1  # rad by which a measured joint may be past its limit
_TRIGGER, _GRIP, _THUMB = (
    [BUTTONS.index(f"{side}_{name}") for side in SIDES] for name in ("trigger", "grip", "thumb")
)
_THUMBS_DOWN = np.isin(range(len(BUTTONS)), _THUMB).astype(float)


class Teleop:
    """Feed it the operator's frames with `observe` and the robot's state with `measure`, and `step` steadily.

    All times are seconds on one clock.

    Args:
        timeout: The age at which tracking is stale: the arms brake, and go on when it returns.
        state_timeout: The age at which the robot's state is stale: the arms brake, and it disengages.
        patience: How long all tracking may be lost before it disengages.
        leash: How far a command may run ahead of the measured joint, in radians.
        hurry: The speed of a change of posture, as a multiple of `ramp_speed`.

    Attributes:
        ramp_speed: How fast joints may turn on the way to the operator's pose, in rad/s.
        longest_step: The seconds that one `step` may move by, however late it comes.
        refusal: Set it to why the robot cannot be driven just now: it disengages, and `engage` refuses.
        closed: `(arms,)` each gripper's command, from 0 to 1, or NaN until the operator has asked for one.
        start: `(joints,)` where the commands of the latest engagement began, in rad.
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
        self.robot, self._state_timeout, self._patience = robot, state_timeout, patience
        self._leash, self._hurry, self.ramp_speed = float(leash), hurry, robot.profile.ramp_speed
        self._scale, self._speed, self._lift, self._obstacles = 1.0, math.inf, 0.0, robot.obstacles()
        self._stream, self._intents = IntentStream(timeout), np.zeros(ELBOW, INTENT)
        self._meet(user)
        self._controller = Controller(robot, robot.home, self._obstacles, self._mappings.copy())
        self._roles = self._controller.control.limbs["role"][: len(robot.arms)].tolist()
        self.engaged, self.reason = False, _NOT_YET
        self.refusal, self._watchdog = "", Watchdog(0.0, robot.home, leash)
        self._grips, self.start = Grips(robot), robot.home
        self.closed, self.longest_step = self._grips.closed, LONGEST_STEP
        self._measured, self._measured_at = np.full((2, len(robot.joints)), [[np.nan], [-math.inf]])
        self._oldest_state = self._now = self._tracked_at = -math.inf
        self._undriven = set(robot.tree.joints) - set(robot.joints)
        self._buttons: dict[str, Array] = {}

    def _meet(self, user: User) -> None:
        self._user, self._mappings = user, new_mappings(self.robot, user)
        self._operator = Operator(user, fixed_axes=self.robot.mapping == "tool")
        self._tracking = [LOST] * ELBOW
        self._stream.clear()

    @property
    def arms(self) -> list[ArmStatus]:
        """Each arm's state, and how far its tool is from its aim."""
        return arm_statuses(self.robot, self._controller, self._measured)

    @property
    def status(self) -> str:
        """What each arm is doing, or why none is."""
        if self.engaged:
            return ", ".join(map(str, self.arms))
        return f"disengaged: {'; '.join(dict.fromkeys(filter(None, (self.reason, self.refusal))))}"

    @property
    def advised(self) -> list[str]:
        """The sides whose tools `repose` would bring much nearer to their aims."""
        arms = zip(self.robot.arms, self._controller.advised, strict=True)
        return [arm.side for arm, advised in arms if advised and self.engaged]

    @property
    def aims(self) -> Array:
        """`(arms, 7)` where the last step meant each tool to be, in the room frame; NaN while it holds."""
        return aims_in_room(self._controller.control)[: len(self.robot.arms)]

    @property
    def heading(self) -> float:
        """The turn about z, in radians, from the operator's world to the robot's room. NaN until tracked."""
        return self._operator.facing

    @property
    def scale(self) -> float:
        """Multiplies the mapping's own scale. Changing it moves nothing."""
        return self._scale

    @scale.setter
    def scale(self, scale: float) -> None:
        if not SCALES[0] <= scale <= SCALES[1]:
            raise AvatarError(f"scale is {scale:g}, but must be from {SCALES[0]:g} to {SCALES[1]:g}")
        if scale != self._scale:
            mappings, self._scale = self._controller.mappings, scale
            mappings["scale"], mappings["detached"] = scale * self._mappings["scale"], mappings["placed"]

    @property
    def speed(self) -> float:
        """The most rad/s for any joint, where that is less than its limit."""
        return self._speed

    @speed.setter
    def speed(self, speed: float) -> None:
        if not speed > 0:
            raise AvatarError(f"speed is {speed:g}, but must be above zero, in rad/s")
        self._speed = float(speed)

    @property
    def lift(self) -> float:
        """Metres by which the body mapping raises the hands, beyond the robot's own. The arms ramp there."""
        return self._lift

    @lift.setter
    def lift(self, lift: float) -> None:
        if lift != self._lift:
            check_lift(lift)
            if self.robot.mapping != "body":
                raise AvatarError("lift is for the body mapping. In the tool mapping, use the clutch")
            mappings = self._controller.mappings
            mappings["origin"][:, 2] += lift - self._lift
            mappings["leaps"], self._lift = -1, lift  # as if the hands had leapt there

    def set_user(self, user: User) -> None:
        """Change the operator, which changes the scale and so disengages."""
        if user != self._user:
            self._meet(user)
            self.disengage("the calibration changed")

    def set_mappings(self, mappings: Mappings) -> None:
        """Replace the robot's own mappings from the next `engage` on, as `retarget` does for a table arm."""
        self._mappings = mappings

    def observe(self, stamp: float, frame: ArrayLike, tracked: ArrayLike) -> None:
        """Take a frame `(8, 7)` of the operator's body. Only roles that are `tracked` `(8,)` are followed."""
        check_time(stamp)
        frame, tracked = np.ascontiguousarray(frame, float), np.ascontiguousarray(tracked, bool)
        if frame.shape != (len(ROLES), 7) or tracked.shape != (len(ROLES),):
            raise AvatarError("expected a frame of shape (8, 7) and 8 flags")
        dt = stamp - self._stream.newest if self._stream.fresh(stamp) else math.inf
        if dt <= 0:
            return  # A repeat, or out of order.
        intents = self._operator.read(dt, frame, tracked)
        self._stream.add(stamp, intents)
        before, self._tracking = self._tracking, intents["tracking"].tolist()
        for arm, role in zip(self.robot.arms, self._roles, strict=True):
            if (before[role], self._tracking[role]) == (TRACKED, OUT_OF_REACH):
                self.disengage(f"the {arm.side} controller is out of the operator's reach")

    def measure(self, stamp: float, joints: Mapping[str, float] | ArrayLike) -> None:
        """Take the robot's state: any of its joints by name, or all of `robot.joints` in that order."""
        check_time(stamp)
        if isinstance(joints, Mapping):
            if undriven := {name: joints[name] for name in self._undriven.intersection(joints)}:
                self.robot.set_undriven(self._obstacles, undriven)
                self._grips.measure(undriven)
            joints = [joints.get(name, math.nan) for name in self.robot.joints]
        known = np.isfinite(joints)
        if known.shape != self._measured.shape:
            raise AvatarError(f"expected a value for each of {', '.join(self.robot.joints)}")
        np.copyto(self._measured, joints, where=known)
        if self.engaged and (wraps := self.robot.continuous).any():
            turns = np.round((self._controller.command - self._measured) / math.tau)
            self._measured[wraps] += math.tau * turns[wraps]
        self._measured_at[known] = stamp
        self._oldest_state = self._measured_at.min()

    def engage(self, now: float) -> None:
        """Begin from the measured pose, with forward where the operator faces. Raises if not ready."""
        check_time(now)
        if self.engaged:
            return
        if self.refusal:
            raise AvatarError(self.refusal)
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
        if not self._stream.fresh(now) or all(self._tracking[role] != TRACKED for role in self._roles):
            raise AvatarError("the operator's hand is not being tracked")
        if self._controller.moving:
            raise AvatarError("the robot is still braking")
        mappings = self._mappings.copy()
        mappings["scale"] *= self._scale
        mappings["origin"][:, 2] += self._lift
        mappings["clutched"] = self._controller.mappings["clutched"]
        self._controller = Controller(robot, self._measured, self._obstacles, mappings)
        for arm in np.flatnonzero(mappings["anchored"] & ~mappings["clutched"]).tolist():
            self._controller.repose(arm, afresh=True)
        self._grips.resume()
        self._operator.face_forward()
        self._stream.skip()
        self.engaged, self._tracked_at, self.start = True, now, self._controller.command.copy()
        self._watchdog = Watchdog(now, self._measured, self._leash)

    def disengage(self, reason: str = _ASKED) -> None:
        """Brake, then send nothing more."""
        if self.engaged:
            self.engaged, self.reason = False, reason

    def clutch(self, held: bool, side: str | None = None) -> None:
        """While held, the arm stays put. On release it goes on from there, wherever the operator now is."""
        for arm in self._arms_on(side):
            self._controller.mappings["clutched"][arm] = held

    def repose(self, side: str | None = None) -> None:
        """Send an arm to a better posture for its aim, if there is one. Its tool strays on the way."""
        if not self.engaged:
            raise AvatarError("the robot is not engaged")
        for arm in self._arms_on(side):
            if not math.isnan(self.aims[arm, 0]):
                self._controller.repose(arm)

    def grip(self, closed: float, side: str | None = None) -> None:
        """Ask for a gripper to be `closed`, from 0 to 1. It moves only while its arm is being followed."""
        for arm in self._arms_on(side):
            self._grips.ask(arm, closed)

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
        dt = now - self._now
        if dt < 0:
            self.disengage("the clock went backwards")
        elif self.refusal or abs(now - self._oldest_state) > self._state_timeout:
            self.disengage(self.refusal or "the robot's state is stale")
        elif now - self._tracked_at > self._patience:
            self.disengage(f"tracking was lost for over {self._patience:g} s")
        elif (joint := self._watchdog.stuck_joint(now, self._controller.command, self._measured)) is not None:
            self.disengage(f"{self.robot.joints[joint]} does not follow; is its controller active?")
        sending = self.engaged or self._controller.moving
        if not 0 <= dt < SHORTEST_STEP:
            self._now = now
            if sending and dt > 0:
                self._move(min(dt, self.longest_step))
        return self._controller.command.copy() if sending else None

    def _move(self, dt: float) -> None:
        if self.engaged and self._stream.fresh(self._now):
            self._stream.advance(dt, self._intents)
            for arm, role in enumerate(self._roles):
                if self._tracking[role] == TRACKED:
                    self._tracked_at = self._now
                    self._grips.advance(arm, dt)
        else:
            self._intents["tracking"] = LOST
        paces = float(self.ramp_speed), float(self._hurry * self.ramp_speed), self._speed
        self._controller.step(dt, self._intents, paces, self._measured, self._leash)

    def grippers(self) -> dict[str, float]:
        """The command for each gripper joint that has been asked to move."""
        return self._grips.joints()
