"""One control step: the joint velocities that serve the hands best, then the elbows, and hit nothing.

It is one bounded least-squares problem, linearised where the joints would be if they coasted. The
bounds are the joints' limits, so if one joint cannot keep up the others make up for it. Weights that
are orders of magnitude apart set the priorities: clearance, position, orientation, swivel, rest.
"""

import math
from typing import NamedTuple

import numpy as np

from avatar.geometry import Array, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.jit import kernel
from avatar.kinematics.axes import angle_about
from avatar.kinematics.bounded import bounded_step
from avatar.kinematics.least_squares import LOAD_SIZE, Goals, measure, normal_equations
from avatar.kinematics.motion import Table, forward, jacobian, point_on
from avatar.robots.avoidance import Obstacles, add_row, add_speeds, avoid, can_stop, survey
from avatar.robots.envelope import ACCELERATION, LOWER, UPPER, enforce, feasible, stopping_speed

HOLD, APPROACH, FOLLOW = range(3)
"""An arm brakes to a stop, travels slowly to a posture, or follows its aim."""

ARM = np.dtype(
    [
        ("first", "i8"),
        ("end", "i8"),
        ("elbow_link", "i8"),
        ("elbow", "f8", 3),
        ("shoulder", "f8", 3),
        ("reach", "f8"),
        ("R_hand_tip", "f8", 4),
        ("agility", "f8"),  # rad/s² that the arm as a whole can count on
        ("mode", "i8"),
        ("pace", "f8"),  # rad/s, the present cap on its joints
        ("last", "f8", 7),  # the last step's target
        ("miss", "f8", 2),  # the distance and angle from that target
    ]
)

TURN_WEIGHT = 4e-3  # Each weight is relative to the position's, for an arm of unit reach.
_SWIVEL_WEIGHT = 1e-5
_REST_WEIGHT = 3e-8
_SWIVEL_GAIN, _SWIVEL_SPEED = 25.0, 6.0
_SETTLING = 15.0  # 1/s, against an obstacle or a singularity
_ON_TARGET = 5e-4  # of the reach: a miss that calls for no damping, which would hold back the elbow
_QUICKENING = 2.0  # 1/s: how fast the cap on speed lifts after a ramp
_AVOIDING_PASSES = 6
_GENTLE = 0.3  # of a joint's acceleration: how it nears a limit, so that the other joints can keep up


class Servo(NamedTuple):
    """What a step works on. `room` is as `springs`: the bounds that this step should stay within."""

    table: Table
    arms: Table
    goals: Goals
    limits: Array
    room: Array
    obstacles: Obstacles
    q: Array
    v: Array
    posture: Array


@kernel
def advance(servo: Servo, aims: Array, dt: float, measured: Array, leash: float) -> None:
    """Move `servo.q` and `servo.v` on by `dt`, to no further than `leash` from the `measured` joints."""
    table, arms, goals, q, v, size = servo.table, servo.arms, servo.goals, servo.q, servo.v, len(servo.q)
    poses, loads, normal = (
        np.zeros((len(table), 7)),
        np.empty((len(table), LOAD_SIZE)),
        np.empty((size, size)),
    )
    work = np.zeros((size + 7, size))
    pull, step, low, high, coast, damping = work[-1], work[-2], work[-3], work[-4], work[-5], work[-6]
    poses[0, 6] = 1.0
    forward(table, q, poses)
    for index in range(len(arms)):
        _set_goal(table, arms[index], goals[index], aims[index], poses, dt, damping)
    _velocity_bounds(servo, dt, measured, leash, low, high)
    ahead = poses.copy()
    for i in range(size):
        coast[i] = q[i] + v[i] * dt
        low[i], high[i] = (low[i] - v[i]) * dt, (high[i] - v[i]) * dt
    measure(table, goals, servo.room, coast, ahead)
    normal_equations(table, goals, ahead, loads, normal, pull)
    for index in range(len(arms)):
        arm = arms[index]
        for i in range(arm["first"], arm["end"]):
            weight, rate = _REST_WEIGHT + damping[i], 0.0
            if arm["mode"] == APPROACH:
                weight, rate = 1.0, _approach_rate(servo, arm, i, dt)
            normal[i, i] += weight
            pull[i] += weight * (rate - v[i]) * dt
        if arm["mode"] == FOLLOW:
            _add_swivel(
                servo, index, vec.load(aims[index], 7), ahead, dt, damping[arm["first"]], normal, pull
            )
    bounded_step(normal, pull, 0.0, low, high, step, work)
    survey(servo.obstacles, poses)
    for _ in range(_AVOIDING_PASSES):
        if not avoid(table, servo.obstacles, poses, v, step, dt, normal, pull):
            break
        bounded_step(normal, pull, 0.0, low, high, step, work)
    for i in range(size):
        step[i] = v[i] + step[i] / dt
    if not can_stop(table, servo.obstacles, servo.limits, q, step, dt, ahead):
        step.fill(0.0)
    enforce(servo.limits, q, v, dt, step)


@kernel
def _closing(distance: float, deceleration: float, dt: float) -> float:
    """The speed at which to close a gap, so as to arrive at rest."""
    return min(math.sqrt(2.0 * deceleration * distance), distance / dt)


@kernel
def _set_goal(
    table: Table, arm: np.void, goal: np.void, aim: Array, poses: Array, dt: float, damping: Array
) -> None:
    """Aim for where the hand should be after this step: moving with its target, and closing on it."""
    goal["target"][0] = math.nan
    if arm["mode"] == HOLD:
        return
    position, turn = vec.load(aim), quat.multiply(quat.load(aim), quat.load(arm["R_hand_tip"], 0))
    pose = poses[goal["link"]]
    at = point_on(pose, vec.load(goal["point"]))
    miss = vec.sub(vec.load(arm["last"]), at)
    twist = quat.log(quat.multiply(quat.load(arm["last"]), quat.inverse(quat.load(pose))))
    distance, angle = vec.norm(miss), vec.norm(twist)
    arm["miss"][0], arm["miss"][1] = distance, angle
    vec.store(arm["last"], position)
    quat.store(arm["last"], turn)
    if arm["mode"] != FOLLOW:
        return
    speed, spin = (
        _closing(distance, 0.5 * arm["agility"] * arm["reach"], dt),
        _closing(angle, arm["agility"], dt),
    )
    vec.store(goal["target"], vec.along(position, vec.unit(miss), speed * dt - distance))
    quat.store(goal["target"], quat.multiply(quat.about(vec.unit(twist), spin * dt - angle), turn))
    # Pulling on a singular arm does nothing but shake it. Damping in step with the pull lets it settle.
    speed *= max(0.0, 1.0 - _ON_TARGET * arm["reach"] / (distance + 1e-12))
    spin *= max(0.0, 1.0 - 4.0 * _ON_TARGET / (angle + 1e-12))
    columns = np.empty((6, len(damping)))
    jacobian(table, poses, goal["link"], at, columns)
    for i in range(arm["first"], arm["end"]):
        lever = vec.norm((columns[0, i], columns[1, i], columns[2, i]))
        damping[i] = (goal["weight"] * speed * lever + 0.5 * goal["turn_weight"] * spin) / _SETTLING


@kernel
def _velocity_bounds(servo: Servo, dt: float, measured: Array, leash: float, low: Array, high: Array) -> None:
    limits, room, q, v = servo.limits, servo.room, servo.q, servo.v
    for index in range(len(servo.arms)):
        arm = servo.arms[index]
        if arm["mode"] == FOLLOW:
            arm["pace"] *= 1.0 + _QUICKENING * dt if arm["pace"] < 1e3 else 1.0
        pace = 0.0 if arm["mode"] == HOLD else arm["pace"]
        for i in range(arm["first"], arm["end"]):
            gentle = _GENTLE * limits[ACCELERATION, i]
            down = stopping_speed(q[i] - max(room[LOWER, i], measured[i] - leash), gentle, dt)
            up = stopping_speed(min(room[UPPER, i], measured[i] + leash) - q[i], gentle, dt)
            low[i] = feasible(limits, i, q[i], v[i], dt, -min(pace, down))
            high[i] = feasible(limits, i, q[i], v[i], dt, min(pace, up))


@kernel
def _approach_rate(servo: Servo, arm: np.void, joint: int, dt: float) -> float:
    """The joint's share of a straight line to the posture."""
    furthest = 1e-12
    for i in range(arm["first"], arm["end"]):
        furthest = max(furthest, abs(servo.posture[i] - servo.q[i]))
    speed = min(arm["pace"], _closing(furthest, arm["agility"], dt))
    return speed * (servo.posture[joint] - servo.q[joint]) / furthest


@kernel
def _add_swivel(
    servo: Servo, index: int, way: Vec, poses: Array, dt: float, damping: float, normal: Array, pull: Array
) -> None:
    """Ask for a rate of swivel that turns the elbow towards `way`, and that the arm can take up."""
    arm, goal, size = servo.arms[index], servo.goals[index], len(pull)
    sure = vec.norm(way)
    if sure == 0.0 or arm["elbow_link"] < 0:
        return
    shoulder, wrist = vec.load(arm["shoulder"]), vec.load(goal["at"])
    elbow = point_on(poses[arm["elbow_link"]], vec.load(arm["elbow"]))
    line, upper = vec.unit(vec.sub(wrist, shoulder)), vec.sub(elbow, shoulder)
    bend = vec.reject(upper, line)
    tangent = vec.scale(vec.cross(line, vec.unit(bend)), 1.0 / max(vec.norm(bend), 0.02 * arm["reach"]))
    share = vec.dot(upper, line) / max(vec.norm(vec.sub(wrist, shoulder)), 1e-3)
    row, columns = np.zeros(size), np.empty((6, size))
    add_speeds(servo.table, poses, arm["elbow_link"], elbow, tangent, columns, row)
    add_speeds(servo.table, poses, goal["link"], wrist, vec.scale(tangent, -share), columns, row)
    rate = 0.0
    for i in range(size):
        rate += row[i] * servo.v[i]
    error = angle_about(line, bend, way)
    speed = sure * min(
        _SWIVEL_GAIN * abs(error), stopping_speed(abs(error), 0.5 * arm["agility"], dt), _SWIVEL_SPEED
    )
    change = min(max(math.copysign(speed, error) - rate, -arm["agility"] * dt), arm["agility"] * dt)
    add_row(row, change * dt, _SWIVEL_WEIGHT + damping, normal, pull)
