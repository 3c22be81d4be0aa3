"""Retargeting a whole recording, through the same steps as live."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import BUTTONS
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import compose, invert
from avatar.pipeline import Poses, Targets
from avatar.robots.control.placement import placed_mappings
from avatar.robots.control.postures import Postures
from avatar.robots.control.state import new_control
from avatar.robots.model.limits import SPEED
from avatar.robots.model.robot import Robot
from avatar.robots.teleop import LONGEST_STEP, SAFE_HURRY, Teleop
from avatar.trackers.simulated import rest_frame

_SETTLING = 5.0  # s: the longest that the robot is given to reach a take's first pose
_STILL, _SETTLED = 1e-4, 0.3  # rad a step, and the seconds of that which show that it is there
_BLOCK = 8192  # frames whose every link is posed at once
_STEP = 0.9 * LONGEST_STEP
_NO_THUMBS = np.array([not name.endswith("thumb") for name in BUTTONS])


@dataclass(frozen=True, eq=False)
class RobotMotion:
    """A robot's commands over time.

    Attributes:
        q: `(N, joints)` in the order of `robot.joints`.
        aims: `(N, arms, 7)` where each tool was meant to be, in the room frame; NaN while it was held.
        closed: `(N, arms)` each gripper, from 0 to 1.
    """

    robot: Robot
    time: Array
    q: Array
    aims: Array
    closed: Array

    @cached_property
    def errors(self) -> tuple[Array, Array]:
        """Each tool's distance and angle from its aim, in metres and radians, both `(N, arms)`."""
        hands = [self.robot.hands(q) for q in np.array_split(self.q, 1 + len(self.q) // _BLOCK)]
        miss = compose(invert(np.concatenate(hands)), self.aims)
        angle = 2 * np.arctan2(np.linalg.norm(miss[..., 3:6], axis=-1), np.abs(miss[..., 6]))
        return np.linalg.norm(miss[..., :3], axis=-1), angle

    def columns(self, targets: bool = False) -> dict[str, Array]:
        """`time` and each joint; with `targets`, also each tip's target in the base frame and its errors."""
        robot = self.robot
        columns = {"time": self.time, **dict(zip(robot.joints, self.q.T, strict=True))}
        for gripper, closed in zip(robot.grippers, self.closed.T, strict=True):
            if not np.isnan(closed).all():
                columns |= {
                    joint: np.interp(np.nan_to_num(closed), (0, 1), ends) for joint, ends in gripper.items()
                }
        for index, arm in enumerate(robot.arms if targets else ()):
            target = compose(compose(robot.T_base_room, self.aims[:, index]), invert(arm.tool))
            values = (*target.T, *(error[:, index] for error in self.errors))
            names = ("x", "y", "z", "qx", "qy", "qz", "qw", "position_error", "angle_error")
            columns |= {f"{arm.side}_target_{name}": value for name, value in zip(names, values, strict=True)}
        return columns


def retarget(
    robot: Robot,
    user: User,
    time: Array,
    targets: Poses | Targets,
    buttons: Array | None = None,
    progress: Callable[[range], Iterable[int]] = iter,
    hurry: float = 8.0,
) -> RobotMotion:
    """Drive `robot` from the pipeline's results at each `time` `(N,)`, as if engaged throughout.

    The robot has already ramped in at the first row, and uses each pause to get to the next take.
    In the `tool` mapping, the motion is fitted into the workspace. `buttons` `(N, 6)`, if given, work the
    clutch and the grippers. Nobody stands beside this robot, so it changes posture whenever that is advised,
    and that and its ramps are `hurry` times as fast as its ramp speed.
    """
    player, frames, tracked = Player(robot, user, hurry=1.0), targets.frame, targets.tracked
    teleop = player.teleop
    teleop.ramp_speed *= hurry
    if robot.mapping == "tool":
        teleop.set_mappings(placed_mappings(robot, user, frames, tracked))
    q, aims = np.empty((len(time), len(robot.joints))), np.empty((len(time), len(robot.arms), 7))
    closed, gaps = np.empty(aims.shape[:2]), np.diff(time, prepend=-math.inf).tolist()
    for row in progress(range(len(time))):
        if buttons is not None:
            teleop.press(player.now, buttons[row] * _NO_THUMBS)
        if gaps[row] > TAKE_GAP:
            player.settle(min(gaps[row], _SETTLING), frames[row], tracked[row])
        else:
            player.play(gaps[row], frames[row], tracked[row])
        for side in teleop.advised:
            teleop.repose(side)
        q[row], aims[row], closed[row] = player.q, teleop.aims, teleop.closed
    if np.isnan(aims).all():
        hands = " or ".join(f"{arm.side} hand" for arm in robot.arms)
        raise AvatarError(f"the {hands} is never tracked together with the head or the chest")
    return RobotMotion(robot, time, q, aims, closed)


class Player:
    """Drives a perfect robot, on a clock of its own. It engages as soon as it can, while `willing`."""

    def __init__(self, robot: Robot, user: User, hurry: float = SAFE_HURRY) -> None:
        never = math.inf
        self.teleop = Teleop(
            robot, user, timeout=1.5 * TAKE_GAP, state_timeout=never, patience=never, leash=never, hurry=hurry
        )
        self.now, self.q, self.willing = 0.0, robot.home, True
        self.teleop.measure(self.now, self.q)

    def play(self, duration: float, frame: Array, tracked: np.ndarray) -> None:
        """Go on by `duration` seconds, to this frame of targets."""
        teleop = self.teleop
        teleop.observe(self.now + duration, frame, tracked)
        if not self.willing:
            teleop.disengage()
        elif not teleop.engaged:
            with suppress(AvatarError):  # No hand has been tracked yet.
                teleop.engage(self.now)
        start, steps = self.now, math.ceil(duration / _STEP)
        for step in range(1, steps + 1):
            self.now = start + duration * (step / steps)
            command = teleop.step(self.now)
            self.q = self.q if command is None else command
        teleop.measure(self.now, self.q)

    def settle(self, duration: float, frame: Array, tracked: np.ndarray) -> None:
        """Use a pause to get to this frame, at full speed, since nothing is recorded meanwhile."""
        teleop, steps = self.teleop, math.ceil(duration / _STEP)
        teleop.disengage()
        usual, teleop.ramp_speed = teleop.ramp_speed, teleop.robot.limits[SPEED].min()
        still = 0.0
        for _ in range(steps):
            before = self.q
            self.play(duration / steps, frame, tracked)
            still = still + duration / steps if np.abs(self.q - before).max() < _STILL else 0.0
            if still > _SETTLED:
                break
        teleop.ramp_speed = usual


def warm_up(robot: Robot) -> None:
    """Compile or load every kernel now, so that no control step has to wait for one."""
    user = User.from_height()
    player, frame = Player(robot, user), rest_frame(user)
    player.settle(TAKE_GAP, frame, np.ones(len(frame), bool))
    player.teleop.repose()
    player.play(_STEP, frame, np.ones(len(frame), bool))
    str(player.teleop.status)
    Postures(new_control(robot, robot.home, robot.obstacles()), robot.home).way_to(0, robot.home.copy())
