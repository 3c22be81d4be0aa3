"""From the operator's calibrated poses to where each of the robot's hands and elbows should go."""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose
from avatar.kinematics.motion import Table
from avatar.robots.model.robot import Robot

AIM_SIZE = 10
"""An aim is `T_room_hand`, then the way the elbow should point, at a length from 0 to 1 that is how sure
that is. An arm that is not being tracked has an aim of NaN."""

STRETCH = 0.96  # A straight human arm is this share of the robot's reach, clear of its singularity.
_FURTHEST = 0.99
_SURE_BEND = 0.04  # m between the elbow and the line to the wrist; less says little about the swivel.
_STILL = 0.04  # m/s
_CATCH_UP, _TURN_RADIUS = 1.5, 0.4

_ARM = np.dtype(
    [
        ("side", "i8"),
        ("shoulder", "f8", 3),
        ("reach", "f8"),
        ("scale", "f8"),
        ("shift", "f8", 7),
        ("plain", "f8", 7),
        ("last", "f8", 3),
    ]
)


class Mapping:
    """Scales each hand about its shoulder, in the frame of the operator's chest."""

    def __init__(self, robot: Robot, user: User) -> None:
        self._arms = np.zeros(len(robot.arms), _ARM)
        for row, arm in zip(self._arms, robot.arms, strict=True):
            row["side"], row["shoulder"], row["reach"] = SIDES.index(arm.side), arm.shoulder, arm.reach
            row["scale"] = robot.profile.arms[arm.side].scale or STRETCH * arm.reach / (
                user.upper_arm + user.forearm
            )
        self._width, self._swivel = (
            float(user.shoulder),
            {"follow": 1, "mirror": -1, "free": 0}[robot.profile.swivel],
        )
        self._chest, self._offsets = (
            np.empty(7),
            pose([robot.profile.arms[arm.side].offset for arm in robot.arms]),
        )
        self.reset()

    def reset(self) -> None:
        """Forget the clutch's shifts and where the operator stood."""
        self._arms["shift"], self._arms["last"] = self._offsets, np.nan
        self._chest.fill(np.nan)

    def aims(self, dt: float, frame: Array, tracked: np.ndarray) -> Array:
        """`(arms, AIM_SIZE)` for a frame of targets that comes `dt` after the last."""
        out = np.empty((len(self._arms), AIM_SIZE))
        _aim(self._arms, self._chest, self._width, self._swivel, dt, frame, tracked, out)
        return out

    def attach(self, arm: int, T_room_hand: Array) -> None:
        """Shift the mapping so that the operator's latest pose means `T_room_hand`."""
        plain, shift = self._arms["plain"][arm], self._arms["shift"][arm]
        shift[:3], shift[3:] = T_room_hand[:3] - plain[:3], compose(T_room_hand, invert(plain))[3:]


@kernel
def _sound(row: Array) -> bool:
    """False for NaN, and for the zeros that some devices send before they track."""
    return 0.8 < quat.dot(quat.load(row), quat.load(row)) < 1.2 and vec.norm(vec.load(row)) < 1e6


@kernel
def _follow_chest(arms: Table, chest: Array, dt: float, frame: Array, tracked: np.ndarray) -> None:
    """An estimated chest moves when the head does. Follow it only as fast as the slower hand moves.

    So looking around leaves the robot still, and walking about does too.
    """
    travel = math.inf
    for index in range(len(arms)):
        arm = arms[index]
        hand = frame[HAND + arm["side"]]
        if tracked[HAND + arm["side"]] and _sound(hand):
            moved = vec.norm(vec.sub(vec.load(hand), vec.load(arm["last"]))) - _STILL * dt
            travel = min(travel, _CATCH_UP * moved if moved > 0.0 else 0.0)
            vec.store(arm["last"], vec.load(hand))
    position, turn = vec.load(frame[CHEST]), quat.normalise(quat.load(frame[CHEST]))
    if not tracked[CHEST] and not math.isnan(chest[0]):
        distance = vec.norm(vec.sub(position, vec.load(chest)))
        distance += _TURN_RADIUS * vec.norm(quat.log(quat.relative(quat.load(chest), turn)))
        share = min(1.0, travel / (distance + 1e-12))
        position, turn = vec.lerp(vec.load(chest), position, share), quat.slerp(quat.load(chest), turn, share)
    vec.store(chest, position)
    quat.store(chest, quat.normalise(turn))


@kernel
def _within_reach(way: Vec, reach: float) -> Vec:
    """`way`, eased to a stop between `STRETCH` and `_FURTHEST` of the reach."""
    length, knee, room = vec.norm(way), STRETCH * reach, (_FURTHEST - STRETCH) * reach
    return (
        way if length <= knee else vec.scale(way, (knee + room * math.tanh((length - knee) / room)) / length)
    )


@kernel
def _aim(
    arms: Table,
    chest: Array,
    width: float,
    swivel: int,
    dt: float,
    frame: Array,
    tracked: np.ndarray,
    out: Array,
) -> None:
    out.fill(math.nan)
    if not ((tracked[CHEST] or tracked[HEAD]) and _sound(frame[CHEST])):
        return
    _follow_chest(arms, chest, dt, frame, tracked)
    R_world_chest = quat.load(chest)
    for index in range(len(arms)):
        arm = arms[index]
        side, origin = arm["side"], vec.load(arm["shoulder"])
        hand = frame[HAND + side]
        if not (tracked[HAND + side] and _sound(hand) and vec.norm(vec.load(hand)) > 0.0):
            continue
        relaxed = vec.add(vec.load(chest), quat.rotate(R_world_chest, (0.0, width * (1 - 2 * side), 0.0)))
        way = vec.scale(quat.unrotate(R_world_chest, vec.sub(vec.load(hand), relaxed)), arm["scale"])
        turn = quat.relative(R_world_chest, quat.normalise(quat.load(hand)))
        vec.store(arm["plain"], vec.add(origin, way))
        quat.store(arm["plain"], turn)
        vec.store(
            out[index], vec.add(origin, _within_reach(vec.add(way, vec.load(arm["shift"])), arm["reach"]))
        )
        quat.store(out[index], quat.multiply(quat.load(arm["shift"]), turn))
        shoulder = relaxed if math.isnan(frame[SHOULDER + side, 0]) else vec.load(frame[SHOULDER + side])
        line = quat.unrotate(R_world_chest, vec.unit(vec.sub(vec.load(hand), shoulder)))
        bend = vec.reject(
            quat.unrotate(R_world_chest, vec.sub(vec.load(frame[ELBOW + side]), shoulder)), line
        )
        if swivel < 0:
            up = vec.perpendicular(line, vec.Z)
            bend = vec.along(bend, up, -2.0 * vec.dot(bend, up))
        known = swivel != 0 and math.isfinite(vec.norm(bend))
        vec.store(
            out[index], vec.scale(bend, 1.0 / max(vec.norm(bend), _SURE_BEND)) if known else vec.ZERO, 7
        )
