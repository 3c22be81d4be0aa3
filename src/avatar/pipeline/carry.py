"""Bridges a tracker's dropouts: the part is carried along with another, then blended back."""

import math

import numpy as np

from avatar.core.jit import State, kernel
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

BLEND = 0.24
"""The most seconds that a part takes to rejoin its tracker. After a shorter loss, it takes that long."""

CARRIED = np.dtype(
    [("pose", float, 7), ("velocity", float, 3), ("gap", float, 6), ("lost", float), ("blend", float)]
)
"""A part's pose and velocity on its carrier, its gap to the tracker, and seconds lost and left to blend."""

_COAST = 0.07  # seconds in which a lost part slows down
_SMOOTHING = 0.007  # seconds, for the velocity
_ROUNDING = 1e-9  # seconds, so that a blend of whole frames ends on its last
_FASTEST = 4.0  # metres a second


@kernel
def start(state: State, position: Vec, orientation: Quat) -> None:
    """Begin a take with the part here on its carrier, where it stays until it is seen."""
    vec.store(state.pose, position)
    quat.store(state.pose, orientation)
    vec.store(state.velocity, vec.ZERO)
    state.lost = state.blend = 0.0


@kernel
def carry(state: State, carrier: Array, part: Array, dt: float) -> bool:
    """Fill in or blend the world pose `part` `(7,)`, NaN when lost. True if it is the tracker's own."""
    R_world_carrier, origin = quat.load(carrier), vec.load(carrier)
    position, orientation = vec.load(state.pose), quat.load(state.pose)
    slowed = math.exp(-dt / _COAST)
    coasted = vec.along(position, vec.load(state.velocity), _COAST * (1.0 - slowed))
    tracked = False
    if math.isnan(part[0]):
        vec.store(state.pose, coasted)
        vec.store(state.velocity, vec.scale(vec.load(state.velocity), slowed))
        state.lost += min(dt, BLEND)
    else:
        seen = quat.unrotate(R_world_carrier, vec.sub(vec.load(part), origin))
        turned = quat.relative(R_world_carrier, quat.load(part))
        if state.lost > 0.0:
            state.blend, state.lost = min(state.lost + state.blend, BLEND), 0.0
            vec.store(state.gap, vec.sub(coasted, seen))
            vec.store(state.gap, quat.log(quat.relative(turned, orientation)), 3)
        tracked = _close_gap(state, seen, turned, dt)
        _measure_velocity(state, position, dt)
    if not tracked:
        vec.store(part, vec.add(origin, quat.rotate(R_world_carrier, vec.load(state.pose))))
        quat.store(part, quat.multiply(R_world_carrier, quat.load(state.pose)))
    return tracked


@kernel
def _close_gap(state: State, seen: Vec, turned: Quat, dt: float) -> bool:
    left = max(state.blend - dt - _ROUNDING, 0.0)
    for i in range(6):
        state.gap[i] = state.gap[i] * left / state.blend if left > 0.0 else 0.0
    state.blend = left
    vec.store(state.pose, vec.add(seen, vec.load(state.gap)))
    quat.store(state.pose, quat.multiply(turned, quat.exp(vec.load(state.gap, 3))))
    return left == 0.0


@kernel
def _measure_velocity(state: State, before: Vec, dt: float) -> None:
    step = vec.sub(vec.load(state.pose), before)
    velocity = vec.scale(vec.unit(step), min(vec.norm(step) / dt, _FASTEST))
    vec.store(state.velocity, vec.lerp(velocity, vec.load(state.velocity), math.exp(-dt / _SMOOTHING)))
