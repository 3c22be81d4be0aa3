"""What one control step asks of an arm, as terms of a least-squares problem in the change of its motion.

Weights that are orders of magnitude apart set the priorities: the hand's position, its orientation, room
for the shoulder's joints, the elbow's swivel, and rest. Each is relative to the first, for unit reach.
"""

import math
from typing import NamedTuple

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.least_squares import Goals
from avatar.kinematics.motion import Table, jacobian, point_on
from avatar.robots.collision.avoidance import Obstacles, add_row, add_speeds
from avatar.robots.control.envelope import LOWER, UPPER, stopping_speed

HOLD, APPROACH, FOLLOW = range(3)
"""An arm brakes to a stop, travels slowly to a posture, or follows its aim."""

ARM = np.dtype(
    [
        ("first", "i8"),
        ("end", "i8"),
        ("hinge", "i8"),
        ("elbow_link", "i8"),  # -1 if the elbow cannot swivel
        ("elbow", "f8", 3),
        ("shoulder", "f8", 3),
        ("side_of_home", "f8", 2),
        ("reach", "f8"),
        ("R_hand_tip", "f8", 4),
        ("agility", "f8"),  # rad/s² that the arm as a whole can count on
        ("mode", "i8"),
        ("pace", "f8"),  # rad/s, the present cap on its joints
        ("turn_pace", "f8"),  # rad/s, the present cap on the hand's turning
        ("urge", "f8"),  # the weight of travelling to the posture, or 0
        ("haste", "f8"),  # rad/s on the way there
        ("last", "f8", 7),  # the last step's target
        ("miss", "f8", 3),  # the distance and angle from that target, and the swivel's error
        ("strain", "f8", 2),  # the speed and spin that were asked of the hand in vain
    ]
)

TURN_WEIGHT, _EASE_WEIGHT, SWIVEL_WEIGHT, _REST_WEIGHT = 5e-4, 5e-5, 5e-7, 1.5e-9

_SWIVEL_GAIN, _SWIVEL_SPEED = 25.0, 10.0
_EASE, _EASE_GAIN, _EASE_ONSET = 0.25, 10.0, 2.0  # rad from a limit; 1/s; rad/s
_SETTLING = 15.0  # 1/s, against an obstacle or a singularity
_ON_TARGET = 5e-4  # of the reach: a miss that calls for no damping


class Servo(NamedTuple):
    """What a step works on. `room` is as `springs`: the bounds that the joints should stay within."""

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
def _closing(distance: float, deceleration: float, dt: float) -> float:
    """The speed at which to close a gap, so as to arrive at rest."""
    return min(math.sqrt(2.0 * deceleration * distance), distance / dt)


@kernel
def set_goal(servo: Servo, index: int, aim: Array, poses: Array, dt: float, damping: Array) -> None:
    """Aim for where the hand should be after this step: moving with its target, and closing on it."""
    arm, goal = servo.arms[index], servo.goals[index]
    goal["target"][0] = math.nan
    if arm["mode"] == HOLD:
        return
    position, turn = vec.load(aim), quat.multiply(quat.load(aim), quat.load(arm["R_hand_tip"], 0))
    pose = poses[goal["link"]]
    at, back = point_on(pose, vec.load(goal["point"])), quat.inverse(quat.load(pose))
    miss = vec.sub(vec.load(arm["last"]), at)
    twist = quat.log(quat.multiply(quat.load(arm["last"]), back))
    distance, angle = vec.norm(miss), vec.norm(twist)
    arm["miss"][0], arm["miss"][1] = distance, angle
    vec.store(arm["last"], position)
    quat.store(arm["last"], turn)
    if arm["mode"] != FOLLOW:
        return
    speed = _closing(distance, 0.8 * arm["agility"] * arm["reach"], dt)
    spin = _closing(angle, 2.0 * arm["agility"], dt)
    vec.store(goal["target"], vec.along(position, vec.unit(miss), speed * dt - distance))
    swing = quat.log(quat.multiply(quat.multiply(quat.about(vec.unit(twist), spin * dt - angle), turn), back))
    allowed = quat.about(vec.unit(swing), min(vec.norm(swing), arm["turn_pace"] * dt))
    quat.store(goal["target"], quat.multiply(allowed, quat.load(pose)))
    # Pulling on a blocked or singular arm does nothing but shake it. Damping in step with that settles it.
    speed = min(speed, arm["strain"][0]) * max(0.0, 1.0 - _ON_TARGET * arm["reach"] / (distance + 1e-12))
    spin = min(spin, arm["strain"][1]) * max(0.0, 1.0 - 4.0 * _ON_TARGET / (angle + 1e-12))
    columns = np.empty((6, len(damping)))
    jacobian(servo.table, poses, goal["link"], at, columns)
    for i in range(arm["first"], arm["end"]):
        lever = vec.norm((columns[0, i], columns[1, i], columns[2, i]))
        damping[i] = (goal["weight"] * speed * lever + 0.5 * goal["turn_weight"] * spin) / _SETTLING


@kernel
def add_joint_wishes(servo: Servo, index: int, dt: float, damping: Array, normal: Array, pull: Array) -> None:
    """Ask each joint to rest, and either to travel straight to the posture or to keep off its limits."""
    arm, q, v = servo.arms[index], servo.q, servo.v
    furthest = 1e-12
    for i in range(arm["first"], arm["end"]):
        furthest = max(furthest, abs(servo.posture[i] - q[i]))
    haste = min(arm["haste"], _closing(furthest, arm["agility"], dt))
    for i in range(arm["first"], arm["end"]):
        weight, change = 0.0, 0.0
        if arm["urge"] > 0.0:
            weight, change = arm["urge"] + damping[i], haste * (servo.posture[i] - q[i]) / furthest - v[i]
        elif arm["mode"] == FOLLOW and arm["elbow_link"] >= 0 and i < arm["hinge"]:
            # At a limit the shoulder could not answer the hand's next move, so the elbow gives way first.
            lower, upper = servo.room[LOWER, i], servo.room[UPPER, i]
            if i == arm["first"] + 1:
                lower, upper = arm["side_of_home"]
            down = _unhurried(q[i] - lower, arm["agility"], dt)
            up = _unhurried(upper - q[i], arm["agility"], dt)
            change = min(max(v[i], -down), up) - v[i]
            weight = (_EASE_WEIGHT + 3.0 * damping[i]) * min(1.0, abs(change) / _EASE_ONSET) ** 2
        normal[i, i] += _REST_WEIGHT + damping[i] + weight
        pull[i] += (weight * change - (_REST_WEIGHT + damping[i]) * v[i]) * dt


@kernel
def _unhurried(distance: float, deceleration: float, dt: float) -> float:
    """How fast to near a limit so as to stop `_EASE` short of it. Negative if it is nearer than that."""
    spare = distance - _EASE
    return stopping_speed(spare, deceleration, dt) if spare > 0.0 else _EASE_GAIN * spare


@kernel
def add_swivel(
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
    error, most = vec.angle_about(line, bend, way), 2.5 * arm["agility"]
    arm["miss"][2] = sure * abs(error)
    speed = sure * min(_SWIVEL_GAIN * abs(error), stopping_speed(abs(error), 0.5 * most, dt), _SWIVEL_SPEED)
    change = min(max(math.copysign(speed, error) - rate, -most * dt), most * dt)
    add_row(row, change * dt, SWIVEL_WEIGHT + damping, normal, pull)
