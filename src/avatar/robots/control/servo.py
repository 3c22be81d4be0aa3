"""One control step: the joint velocities that serve the `wishes` best, and hit nothing.

It is one bounded least-squares problem, linearised where the joints would be if they coasted, and then
again at its own solution. The bounds are the joints' limits, so if one joint cannot keep up the others
make up for it.
"""

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.kinematics.bounded import bounded_step
from avatar.kinematics.least_squares import LOAD_SIZE, measure, minimise, normal_equations
from avatar.kinematics.motion import forward
from avatar.robots.collision.avoidance import avoid, can_stop, survey
from avatar.robots.control.envelope import ACCELERATION, LOWER, UPPER, enforce, feasible, stopping_speed
from avatar.robots.control.objectives import FOLLOW, HOLD, Servo, add_joint_wishes, add_swivel, set_goal

NO_CAP = 1e3  # rad/s
_QUICKENING = 2.0  # 1/s: how fast a cap on speed lifts after a ramp
_PASSES = 12  # Each heeds one more obstacle.
_GENTLE = 0.7  # of a joint's acceleration: how it nears a limit, so that the other joints can keep up


@kernel
def advance(servo: Servo, aims: Array, dt: float, measured: Array, leash: float) -> None:
    """Move `servo.q` and `servo.v` on by `dt`, to no further than `leash` from the `measured` joints."""
    table, arms, goals, q, v, size = servo.table, servo.arms, servo.goals, servo.q, servo.v, len(servo.q)
    poses, normal = np.zeros((len(table), 7)), np.zeros((size, size))
    pull, step, damping = np.zeros(size), np.zeros(size), np.zeros(size)
    poses[0, 6] = 1.0
    _excuse_lag(servo, aims, dt, poses)
    forward(table, q, poses)
    for index in range(len(arms)):
        set_goal(servo, index, aims[index], poses, dt, damping)
    ahead = poses.copy()
    _measure_ahead(servo, dt, step, ahead)
    for index in range(len(arms)):
        arm = arms[index]
        add_joint_wishes(servo, index, dt, damping, normal, pull)
        if arm["mode"] == FOLLOW and arm["urge"] == 0.0:
            add_swivel(servo, index, vec.load(aims[index], 7), ahead, dt, damping[arm["first"]], normal, pull)
    _solve(servo, dt, _step_bounds(servo, dt, measured, leash), poses, ahead, normal, pull, step)
    for index in range(len(arms)):
        for part in range(2):
            arms[index]["strain"][part] = vec.norm(vec.load(goals[index]["error"], 3 * part)) / dt
    enforce(servo.limits, q, v, dt, _safe_velocity(servo, dt, step, ahead))


@kernel
def _safe_velocity(servo: Servo, dt: float, step: Array, scratch: Array) -> Array:
    """The velocity that `step` gives, or one nearer to braking, from which the arms can stop clear."""
    q, v, velocity = servo.q, servo.v, np.empty(len(step))
    for share in (1.0, 0.5, 0.1):
        for i in range(len(q)):
            braking = feasible(servo.limits, i, q[i], v[i], dt, 0.0)
            velocity[i] = braking + share * (v[i] + step[i] / dt - braking)
        if can_stop(servo.table, servo.obstacles, servo.limits, q, velocity, dt, scratch):
            return velocity
    return np.zeros(len(q))


@kernel
def _excuse_lag(servo: Servo, aims: Array, dt: float, poses: Array) -> None:
    """A hand that is merely late for a place within reach is not straining, and damping would delay it."""
    if servo.obstacles.heeded.any():
        return
    places = servo.goals.copy()
    for index in range(len(places)):
        places[index]["turn_weight"] = 0.0
        vec.store(places[index]["target"], vec.load(aims[index]))
    minimise(servo.table, places, servo.room, servo.q.copy(), poses, 1e-8, 0.05, 6)
    for index in range(len(places)):
        strain = servo.arms[index]["strain"]
        strain[0] = min(strain[0], vec.norm(vec.load(places[index]["error"])) / dt)


@kernel
def _measure_ahead(servo: Servo, dt: float, step: Array, ahead: Array) -> None:
    """Measure the goals where the joints will be if they coast for `dt`, plus `step`."""
    there = step.copy()
    for i in range(len(there)):
        there[i] += servo.q[i] + servo.v[i] * dt
    measure(servo.table, servo.goals, servo.room, there, ahead)


@kernel
def _solve(
    servo: Servo,
    dt: float,
    bounds: Array,
    poses: Array,
    ahead: Array,
    normal: Array,
    pull: Array,
    step: Array,
) -> None:
    """Fill `step` for the hands' goals, the obstacles, and the other wishes in `normal` and `pull`."""
    size, loads = len(step), np.empty((len(poses), LOAD_SIZE))
    all_normal, all_pull, work = np.empty((size, size)), np.empty(size), np.empty((size + 1, size))
    survey(servo.obstacles, poses)
    for attempt in range(_PASSES):
        normal_equations(servo.table, servo.goals, ahead, loads, all_normal, all_pull)
        for i in range(size):
            all_pull[i] += pull[i]
            for j in range(size):
                all_pull[i] += all_normal[i, j] * step[j]
                all_normal[i, j] += normal[i, j]
        bounded_step(all_normal, all_pull, 0.0, bounds[LOWER], bounds[UPPER], step, work)
        _measure_ahead(servo, dt, step, ahead)
        if not avoid(servo.table, servo.obstacles, ahead, step, dt, normal, pull) and attempt:
            break


@kernel
def _step_bounds(servo: Servo, dt: float, measured: Array, leash: float) -> Array:
    """`(2, joints)`: how far from coasting each joint may end up. It also lifts the arms' caps a little."""
    limits, room, q, v = servo.limits, servo.room, servo.q, servo.v
    bounds = np.empty((2, len(q)))
    for index in range(len(servo.arms)):
        arm = servo.arms[index]
        if arm["mode"] == FOLLOW:
            arm["pace"] = min(arm["pace"] * (1.0 + _QUICKENING * dt), NO_CAP)
            arm["turn_pace"] = min(arm["turn_pace"] * (1.0 + _QUICKENING * dt), NO_CAP)
        pace = 0.0 if arm["mode"] == HOLD else arm["pace"]
        for i in range(arm["first"], arm["end"]):
            gentle = _GENTLE * limits[ACCELERATION, i]
            down = stopping_speed(q[i] - max(room[LOWER, i], measured[i] - leash), gentle, dt)
            up = stopping_speed(min(room[UPPER, i], measured[i] + leash) - q[i], gentle, dt)
            bounds[LOWER, i] = (feasible(limits, i, q[i], v[i], dt, -min(pace, down)) - v[i]) * dt
            bounds[UPPER, i] = (feasible(limits, i, q[i], v[i], dt, min(pace, up)) - v[i]) * dt
    return bounds
