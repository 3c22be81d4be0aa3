"""The joints' limits of position, speed and acceleration, and the last check on every command."""

import math

from avatar.core.jit import kernel
from avatar.core.types import Array

LOWER, UPPER, SPEED, ACCELERATION = range(4)
"""The rows of `limits`, an array `(4, joints)`."""

_HEADROOM = 0.99  # Keeps a command within the limits even after it is rounded for a file.


@kernel
def stopping_speed(distance: float, deceleration: float, dt: float) -> float:
    """The speed that can be held for `dt`, and still stop within `distance`."""
    lost = deceleration * dt
    return math.sqrt(lost * lost + 2.0 * deceleration * max(distance, 0.0)) - lost


@kernel
def feasible(limits: Array, joint: int, q: float, v: float, dt: float, wanted: float) -> float:
    """The velocity nearest to `wanted` that a joint at `q`, moving at `v`, can take for the next `dt`.

    From any such velocity the joint can stop before its limit, so there is always a next one.
    """
    acceleration, speed = _HEADROOM * limits[ACCELERATION, joint], _HEADROOM * limits[SPEED, joint]
    wanted = min(wanted, speed, stopping_speed(limits[UPPER, joint] - q, acceleration, dt))
    wanted = max(wanted, -speed, -stopping_speed(q - limits[LOWER, joint], acceleration, dt))
    return min(max(wanted, v - acceleration * dt), v + acceleration * dt)


@kernel
def braking_travel(limits: Array, joint: int, v: float, dt: float, time: float) -> float:
    """How far a joint has gone after `time`, if it holds `v` for one step of `dt` and brakes in the next."""
    lost = _HEADROOM * limits[ACCELERATION, joint] * dt
    steps = min(time // dt, abs(v) // lost + 1.0)
    whole = steps * dt * (abs(v) - 0.5 * lost * (steps - 1.0))
    return math.copysign(whole + (time - steps * dt) * max(abs(v) - steps * lost, 0.0), v)


@kernel
def enforce(limits: Array, q: Array, v: Array, dt: float, wanted: Array) -> None:
    """Advance `q` and `v` by `dt`, as near to the `wanted` velocities as is allowed.

    If any of them is not finite, all joints brake.
    """
    sound = math.isfinite(wanted.sum())
    for joint in range(len(q)):
        v[joint] = feasible(limits, joint, q[joint], v[joint], dt, wanted[joint] if sound else 0.0)
        q[joint] = min(max(q[joint] + v[joint] * dt, limits[LOWER, joint]), limits[UPPER, joint])
