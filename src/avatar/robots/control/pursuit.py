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
from avatar.robots.control.state import HOLDING, RAMPING, REPOSING, TRUST, Control
from avatar.robots.model.limits import ACCELERATION, LOWER, SPEED, UPPER

LAG = 0.03
"""Seconds by which the joints trail a moving goal, less one step. It must be about two steps or more."""

_HEADROOM = 0.99  # Keeps a command within the limits even after it is rounded for a file.
_EASING = 0.8  # of the acceleration: how a limb slows for its goal, which leaves some for steering
_CHECK_STRIDE = 0.05  # rad between the poses that are checked along a way
_DOUBT, _FAITH = 0.4, 1.5  # how the goal's steps shorten when they cannot be pursued, and lengthen again
_ROUNDING = 1e-6  # m by which a gap that is already too small may seem to shrink


@kernel
def pursue(control: Control, dt: float) -> None:
    """Advance `q` and `v` by `dt`, at a steady acceleration."""
    limbs, q, v = control.limbs, control.q, control.v
    (velocity, after, stop, there), poses = np.empty((4, len(q))), control.poses.copy()
    # First every limb goes on; then each in turn brakes; then all do.
    for braking in range(-1, len(limbs) + 1):
        for index in range(len(limbs)):
            goes = limbs[index].state != HOLDING and braking != index and braking < len(limbs)
            _steer(
                control, limbs[index], _closing_rate(control, limbs[index], dt) if goes else 0.0, dt, velocity
            )
        within_limits = _braking_way(control, velocity, dt, after, stop)
        if braking == len(limbs) or (within_limits and is_clear(control, after, stop, there, poses)):
            break
    for i in range(len(q)):
        lower, upper = min(control.limits[LOWER, i], q[i]), max(control.limits[UPPER, i], q[i])
        q[i], v[i] = min(max(q[i] + 0.5 * (v[i] + velocity[i]) * dt, lower), upper), velocity[i]

    for index in range(len(limbs)):
        limb = limbs[index]
        refused = limb.state != HOLDING and braking in (index, len(limbs))
        limb.trust = max(limb.trust * _DOUBT, TRUST[0]) if refused else min(limb.trust * _FAITH, TRUST[1])
        if refused and limb.state == REPOSING:  # Its way is not clear after all.
            limb.state, limb.kept_up = RAMPING, 0.0
        if refused or limb.state == HOLDING:  # The goal comes back, to find its way from where the limb is.
            coast = 0.5 * _braking_time(control, limb, v, dt)
            for i in range(limb.first, limb.end):
                control.goal[i] = q[i] + coast * v[i]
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
def _braking_way(control: Control, velocity: Array, dt: float, after: Array, stop: Array) -> bool:
    """Fill in where a step to `velocity` ends, and where braking would. Returns whether that is in range."""
    limbs, q = control.limbs, control.q
    for index in range(len(limbs)):
        coast = 0.5 * _braking_time(control, limbs[index], velocity, dt)
        for i in range(limbs[index].first, limbs[index].end):
            after[i] = q[i] + 0.5 * dt * (control.v[i] + velocity[i])
            stop[i] = after[i] + coast * velocity[i]
            if not min(control.limits[LOWER, i], q[i]) <= stop[i] <= max(control.limits[UPPER, i], q[i]):
                return False
    return True


@kernel
def is_clear(control: Control, start: Array, end: Array, there: Array, poses: Array) -> bool:
    """Whether the straight way from `start` to `end` is clear, or no worse than `q`. The rest is scratch."""
    now, longest, floor = control.q, 0.0, 0.0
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
