"""The body that a hand may ride on: where it is, how it moves, and which way is forward."""

import math
from typing import NamedTuple

import numpy as np

from avatar.core.jit import State, kernel
from avatar.core.roles import HEAD
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import has_orientation, has_position
from avatar.kinematics.axes import wrap

_RECENTRE = (0.02, 100.0)  # and for the head's heading
_NECK: Vec = (-0.09, 0.0, -0.08)  # m from the eyes to the point that the head turns about

BODY_STATE = np.dtype(
    [
        ("width", "f8"),
        ("reach", "f8"),
        ("fixed_axes", "?"),  # whether `motion` is in the axes of `facing`, and `pose` in upright ones
        ("facing", "f8"),
        ("heading", "f8"),  # the head's, when last seen
        ("heading_step", "f8"),  # NaN after a loss
        ("source", "i8"),  # the role that `pivot` is from, or -1
        ("pivot", "f8", 7),  # the chest if it is tracked, and otherwise the neck with the head's heading
        ("period", "f8"),  # the usual seconds between frames
    ]
)


class Sway(NamedTuple):
    """One frame's motion of the pivot, which was at `centre`."""

    centre: Vec
    shift: Vec
    turn: Quat


@kernel
def is_sound(pose: Array) -> bool:
    """False for NaN, and for the zeros that some devices send before they track."""
    return has_position(pose) and has_orientation(pose) and vec.norm(vec.load(pose)) > 0.0


@kernel
def turn_of(pose: Array) -> Quat:
    """The orientation of `pose`, at unit length."""
    return quat.normalise(quat.load(pose))


@kernel
def heading_of(turn: Quat) -> float:
    """Radians about the vertical."""
    return quat.swing_twist(turn, vec.Z)[1]


@kernel
def move_pivot(body: State, frame: Array, source: int) -> Sway:
    """Take the pivot from the role `source`, or -1 for none. A change of source is no motion."""
    before, was, steady = vec.load(body.pivot), quat.load(body.pivot), source == body.source
    body.source = source
    if source < 0:
        return Sway(before, vec.ZERO, quat.IDENTITY)
    position, turn = vec.load(frame[source]), turn_of(frame[source])
    if source == HEAD:
        position, turn = vec.add(position, quat.rotate(turn, _NECK)), quat.about(vec.Z, heading_of(turn))
    vec.store(body.pivot, position)
    quat.store(body.pivot, turn)
    if not steady:
        return Sway(position, vec.ZERO, quat.IDENTITY)
    return Sway(before, vec.sub(position, before), quat.multiply(turn, quat.inverse(was)))


@kernel
def keep_facing(body: State, head: Array, tracked: bool, hands_lost: bool, dt: float) -> None:
    """When the head turns as no head can, or while all is lost, it is the tracking's axes that turned."""
    if body.source >= 0 and math.isnan(body.facing):
        body.facing = heading_of(quat.load(body.pivot))
    if not (tracked and is_sound(head)):
        body.heading_step = math.nan
        return
    heading = heading_of(turn_of(head))
    step = 0.0 if math.isnan(body.heading) else wrap(heading - body.heading, 0.0)
    if math.isnan(body.heading_step):
        body.facing += step if hands_lost else 0.0
        body.heading_step = math.inf
    elif abs(step) > body.heading_step * max(dt / body.period, 1.0) + _RECENTRE[0] + _RECENTRE[1] * dt * dt:
        body.facing += step
    else:
        body.heading_step = abs(step)
    body.heading = heading


@kernel
def swept(sway: Sway, point: Vec) -> Vec:
    """How far the pivot's turn takes `point`."""
    lever = vec.sub(point, sway.centre)
    return vec.sub(quat.rotate(sway.turn, lever), lever)
