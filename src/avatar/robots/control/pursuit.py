"""The joints pursue the goal within their limits of speed and acceleration, and can always stop clear.

Each limb moves as a whole: straight at its goal, and straight on when it brakes. A step is taken only if
braking from its end stays within the limits and clear of obstacles. Otherwise the limb brakes, along a way
that the step before has checked.
"""

import math

import numpy as np

from avatar.core.jit import State, kernel
from avatar.core.types import Array
from avatar.kinematics.motion import forward
from avatar.robots.collision.contacts import least_gap
from avatar.robots.control.state import HOLDING, RAMPING, REPOSING, Control
from avatar.robots.model.limits import ACCELERATION, LOWER, SPEED, UPPER

LAG = 0.03
"""Seconds by which the joints trail a moving goal, less one step. It must be about two steps or more."""

_HEADROOM = 0.99  # Keeps a command within the limits even after it is rounded for a file.
_EASING = 0.8  # of the acceleration: how a limb slows for its goal, which leaves some for steering
_CHECK_STRIDE = 0.05  # rad between the poses that are checked along a way
_ROUNDING = 1e-6  # m by which a gap that is already too small may seem to shrink


@kernel
def pursue(control: Control, dt: float) -> None:
    """Advance `q` and `v` by `dt`, at a steady acceleration."""
    limbs, q, v = control.limbs, control.q, control.v
    velocity, poses = np.empty(len(q)), control.poses.copy()
    # First every limb goes on; then each in turn brakes; then all do.
    for braking in range(-1, len(limbs) + 1):
        for index in range(len(limbs)):
            goes = limbs[index].state != HOLDING and braking != index and braking < len(limbs)
            _steer(
                control, limbs[index], _closing_rate(control, limbs[index], dt) if goes else 0.0, dt, velocity
            )
        if braking == len(limbs) or _can_stop(control, velocity, dt, poses):
            break
    for i in range(len(q)):
        lower, upper = min(control.limits[LOWER, i], q[i]), max(control.limits[UPPER, i], q[i])
        q[i], v[i] = min(max(q[i] + 0.5 * (v[i] + velocity[i]) * dt, lower), upper), velocity[i]

    for index in range(len(limbs)):
        limb = limbs[index]
        # A goal that cannot be pursued comes back, so that it finds its way from where the limb is.
        share = 1.0 if limb.state == HOLDING else 0.5 if braking in (index, len(limbs)) else 0.0
        coast = 0.5 * _braking_time(control, limb, v, dt)
        if limb.state == REPOSING and share > 0.0:  # Its way is not clear after all.
            limb.state, limb.ramped = RAMPING, 0.0
        for i in range(limb.first, limb.end):
            control.goal[i] += share * (q[i] + coast * v[i] - control.goal[i])
    forward(control.table, control.goal, control.poses)


@kernel
def _closing_rate(control: Control, limb: State, dt: float) -> float:
    """The share of the way to the goal to cover in a second, such that every joint can stop there."""
    rate = 1.0 / LAG
    for i in range(limb.first, limb.end):
        way, slowing = abs(control.goal[i] - control.q[i]), _EASING * control.limits[ACCELERATION, i]
        stoppable = math.sqrt((slowing * dt) ** 2 + 2.0 * slowing * way) - slowing * dt
        if way > 0.0:
            rate = min(rate, min(stoppable, _HEADROOM * control.limits[SPEED, i], limb.pace) / way)
    return rate


@kernel
def _steer(control: Control, limb: State, rate: float, dt: float, velocity: Array) -> None:
    """Fill in the limb's `velocity`: as far from `v` towards that `rate` as its acceleration allows."""
    v, share = control.v, 1.0
    for i in range(limb.first, limb.end):
        velocity[i] = rate * (control.goal[i] - control.q[i])
        most = _HEADROOM * control.limits[ACCELERATION, i] * dt
        share = min(share, most / max(abs(velocity[i] - v[i]), most))
    for i in range(limb.first, limb.end):
        velocity[i] += (1.0 - share) * (v[i] - velocity[i])


@kernel
def _braking_time(control: Control, limb: State, velocity: Array, dt: float) -> float:
    """Seconds to rest, with a step to spare since braking ends on one."""
    time = 0.0
    for i in range(limb.first, limb.end):
        time = max(time, abs(velocity[i]) / (_HEADROOM * control.limits[ACCELERATION, i]))
    return time + dt


@kernel
def _can_stop(control: Control, velocity: Array, dt: float, poses: Array) -> bool:
    """Whether all stays within limits and clear, if this step ends at `velocity`. `poses` is scratch."""
    limbs, q = control.limbs, control.q
    after, stop = q + 0.5 * dt * (control.v + velocity), np.empty(len(q))
    for index in range(len(limbs)):
        coast = 0.5 * _braking_time(control, limbs[index], velocity, dt)
        for i in range(limbs[index].first, limbs[index].end):
            stop[i] = after[i] + coast * velocity[i]
            if not min(control.limits[LOWER, i], q[i]) <= stop[i] <= max(control.limits[UPPER, i], q[i]):
                return False
    return is_clear(control, q, after, stop, poses)


@kernel
def is_clear(control: Control, now: Array, start: Array, end: Array, poses: Array) -> bool:
    """Whether the straight way from `start` to `end` is clear, or at least no worse than `now` is."""
    there, longest, floor = np.empty(len(now)), 0.0, 0.0
    for i in range(len(now)):
        longest = max(longest, abs(end[i] - start[i]))
    samples = 1 + int(longest / _CHECK_STRIDE)
    for sample in range(samples, -1, -1):
        for i in range(len(now)):
            there[i] = start[i] + (end[i] - start[i]) * sample / samples
        forward(control.table, there, poses)
        gap = least_gap(control.obstacles, poses, 0.0)
        if gap < floor:
            forward(control.table, now, poses)
            floor = least_gap(control.obstacles, poses, 0.0) - _ROUNDING
            if gap < floor:
                return False
    return True
