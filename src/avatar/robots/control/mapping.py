"""From the operator's intents to the limbs' aims.

Both mappings add meant motion to the aim. With `tool` that is all: the aim begins wherever the tool is.
With `body` the hand's pose on the chest also says where the aim belongs. Any gap to that place closes only
while the hand is moving, since otherwise it is the body that made it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import State, kernel
from avatar.core.roles import CHEST, HAND
from avatar.core.user import User
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, invert, transform
from avatar.robots.control.intent.fields import TRACKED, Intents
from avatar.robots.control.state import (
    FOLLOWING,
    HOLDING,
    RAMPING,
    Control,
    arm_triangle,
    tool_pose,
    trunk_pose,
)
from avatar.robots.model.robot import Robot

MAPPING = np.dtype(
    [
        ("scale", "f8"),  # robot metres for each of the operator's
        ("anchored", "?"),  # whether the hand's pose says where the aim belongs, by the next three
        ("origin", "f8", 3),
        ("grip", "f8", 4),  # R_hand_tool
        ("lever", "f8", 3),  # from the point that follows the wrist to the tool's, in the tool's axes
        ("shift", "f8", 7),  # what the clutch has added
        ("clutched", "?"),
        ("detached", "?"),  # by the clutch, so that `shift` must be found anew
        ("placed", "?"),  # whether it has had an aim since it was engaged
        ("motion", "f8", 7),  # the intent's, at the last step
        ("leaps", "i8"),
        ("gap", "f8", 2),  # m and rad from where the aim belongs
        ("elbow_sign", "f8"),  # 1 to follow, -1 to mirror, 0 to leave alone
        ("swivel", "f8"),  # the robot's, about its first axis
        ("swivel_zero", "f8", 3),  # the robot's, the operator's and the usual one, which go together
        ("zeroed", "?"),  # whether those are set for this posture
        ("swivel_gap", "f8"),
    ]
)
"""One row for each limb."""

Mappings = NDArray[np.void]

STRETCH = 0.96  # A straight human arm is this share of the robot's reach, clear of its singularity.
_BRISK = 0.1  # m/s at which a hand closes a gap as fast as it moves. Slow, careful work closes almost none.
_GENTLE = 0.4  # m/s at most by which a gap shrinks
_RADIUS = 0.25  # m: makes those speeds into rad/s
_WAIST_RADIUS = 0.1  # m: likewise for the waist, which may turn freely once the hands go with it
_ELBOW_SLACK = 0.25  # rad of swivel that is half followed. Less is mostly the prediction's error.
_ELBOW_LAG = 0.25  # s
_ELBOW_TRAVEL = 0.2  # m that the hand moves while the elbow makes up for what it missed while held
_SMOOTHING = (
    0.006,
    0.06,
)  # s for the aim's velocity in motion, and more at rest, where it would be all noise
_AT_REST = 0.05  # m/s between those
_ELBOW_SPEED = (1.5, 20.0)  # rad/s, and more for each m/s of the hand: a pop of the elbow would jog the tool


def new_mappings(robot: Robot, user: User) -> Mappings:
    """The robot's own mapping of each arm, then the waist's and the neck's."""
    mappings = np.zeros(len(robot.arms) + bool(robot.waist) + bool(robot.neck), MAPPING)
    mappings["grip"], mappings["shift"], body = IDENTITY[3:], IDENTITY, robot.mapping == "body"
    mappings["elbow_sign"] = {"follow": 1, "mirror": -1, "free": 0}[robot.profile.swivel]
    for mapping, arm in zip(mappings, robot.arms, strict=False):
        profile = robot.profile.arms[arm.side]
        mapping["scale"] = profile.scale or (
            STRETCH * arm.reach / (user.upper_arm + user.forearm) if body else 1
        )
        mapping["anchored"], mapping["origin"] = body, arm.shoulder + profile.offset
        if body and not profile.wrist:
            mapping["lever"] = -transform(invert(arm.tool), arm.wrist)
    return mappings


@kernel
def aim_limbs(control: Control, mappings: Mappings, intents: Intents, dt: float) -> None:
    """Set each limb's aim and state. A limb holds while its role is not tracked, or it is clutched."""
    limbs, arms, following = control.limbs, 0, 0
    for index in range(len(limbs)):
        limb, mapping = limbs[index], mappings[index]
        intent, is_arm = intents[limb.role], limb.role >= HAND
        # A waist would carry off an arm that is meant to hold.
        free = not mapping.clutched if is_arm else following == arms if limb.role == CHEST else following > 0
        arms += is_arm
        if not (free and intent.tracking == TRACKED):
            limb.state, mapping.detached = HOLDING, mapping.detached or mapping.clutched
            _set_aim(limb, (math.nan, math.nan, math.nan), (math.nan, math.nan, math.nan, math.nan))
            continue
        following += is_arm
        origin, turn = trunk_pose(limbs, control.trunk, index, control.poses)
        resumes = limb.state == HOLDING
        if resumes:
            position, R_room_tool = tool_pose(limb, control.poses)
            _set_aim(limb, quat.unrotate(turn, vec.sub(position, origin)), quat.relative(turn, R_room_tool))
            vec.store(limb.twist, vec.ZERO)
            vec.store(limb.twist, vec.ZERO, 3)
        if is_arm:
            _aim_tool(limb, mapping, intent, resumes, dt)
            if limb.elbow_link >= 0:
                wrist, elbow = arm_triangle(limb, control.poses, origin, turn)
                line, elbow = quat.unrotate(turn, vec.unit(wrist)), quat.unrotate(turn, elbow)
                if control.firm:
                    _follow_swivel(limb, mapping, intent, line, elbow, resumes, dt)
                else:
                    _follow_bend(limb, mapping, intent, dt)
        else:
            _aim_trunk(limb, mapping, intent, resumes, dt)
        mapping.placed = True


@kernel
def _set_aim(limb: State, position: Vec, turn: Quat) -> None:
    vec.store(limb.aim, position)
    quat.store(limb.aim, quat.normalise(turn))


@kernel
def _ramp(limb: State) -> None:
    limb.state, limb.kept_up = RAMPING, 0.0


@kernel
def _aim_tool(limb: State, mapping: State, intent: State, resumes: bool, dt: float) -> None:
    was, was_turn, lever = vec.load(limb.aim), quat.load(limb.aim), vec.load(mapping.lever)
    point, turn = vec.sub(was, quat.rotate(was_turn, lever)), was_turn
    if resumes:
        # A ramp that was cut short is left as a gap.
        limb.state, mapping.gap[0], mapping.gap[1] = FOLLOWING, math.inf, math.inf
    else:
        point = vec.along(point, vec.sub(vec.load(intent.motion), vec.load(mapping.motion)), mapping.scale)
        turn = quat.multiply(
            quat.multiply(quat.load(intent.motion), quat.inverse(quat.load(mapping.motion))), turn
        )
    leapt = (
        mapping.anchored and (not mapping.placed or intent.leaps != mapping.leaps) and not mapping.detached
    )
    if mapping.anchored:
        point, turn = _close_gap(mapping, intent, point, turn, leapt, dt)
    vec.store(mapping.motion, vec.load(intent.motion))
    quat.store(mapping.motion, quat.load(intent.motion))
    mapping.leaps, mapping.detached = intent.leaps, False
    _set_aim(limb, vec.add(point, quat.rotate(turn, lever)), turn)
    if leapt:
        _ramp(limb)
        return
    steps = vec.sub(vec.load(limb.aim), was), quat.log(quat.multiply(turn, quat.inverse(was_turn)))
    for part, slow in enumerate((_AT_REST, _AT_REST / _RADIUS)):
        velocity = vec.load(limb.twist, 3 * part)
        kept = math.exp(-dt / (_SMOOTHING[0] + _SMOOTHING[1] / (1.0 + (vec.norm(velocity) / slow) ** 2)))
        vec.store(limb.twist, vec.lerp(vec.scale(steps[part], 1.0 / dt), velocity, kept), 3 * part)


@kernel
def _close_gap(
    mapping: State, intent: State, point: Vec, turn: Quat, at_once: bool, dt: float
) -> tuple[Vec, Quat]:
    """The aim's `point` and `turn`, moved towards where they belong."""
    place = vec.along(vec.load(mapping.origin), vec.load(intent.pose), mapping.scale)
    facing = quat.multiply(quat.load(intent.pose), quat.load(mapping.grip, 0))
    if mapping.detached:
        vec.store(mapping.shift, vec.sub(point, place))
        quat.store(mapping.shift, quat.multiply(turn, quat.inverse(facing)))
    place, facing = vec.add(place, vec.load(mapping.shift)), quat.multiply(quat.load(mapping.shift), facing)
    gaps = vec.sub(point, place), quat.log(quat.multiply(turn, quat.inverse(facing)))
    earned, most = intent.speed**2 / _BRISK * dt, _GENTLE * dt
    for part, unit in enumerate((mapping.scale, 1.0 / _RADIUS)):
        gap = vec.norm(gaps[part])
        mapping.gap[part] = (
            0.0 if at_once else min(max(gap - unit * earned, mapping.gap[part] - unit * most, 0.0), gap)
        )
    spin = quat.about(vec.unit(gaps[1]), mapping.gap[1])
    return vec.along(place, vec.unit(gaps[0]), mapping.gap[0]), quat.multiply(spin, facing)


@kernel
def _follow_bend(limb: State, mapping: State, intent: State, dt: float) -> None:
    """The robot's elbow points as the operator's does."""
    bend = vec.scale(vec.load(intent.bend), abs(mapping.elbow_sign))
    if mapping.elbow_sign < 0.0:
        up = vec.perpendicular(vec.unit(vec.load(intent.pose)), vec.Z)
        bend = vec.along(bend, up, -2.0 * vec.dot(bend, up))
    change, speed = vec.sub(bend, vec.load(limb.bend)), _ELBOW_SPEED[0] + _ELBOW_SPEED[1] * intent.speed
    most = math.inf if not mapping.placed else 0.0 if intent.left_behind else speed * dt
    vec.store(limb.bend, vec.along(vec.load(limb.bend), vec.unit(change), min(vec.norm(change), most)))


@kernel
def _follow_swivel(
    limb: State, mapping: State, intent: State, line: Vec, elbow: Vec, resumes: bool, dt: float
) -> None:
    """The robot's elbow swivels from where it was engaged, by a share of what the operator's has since."""
    upright = vec.reject(vec.load(limb.axis), line)  # which shrinks where the swivel is undefined
    if resumes or not mapping.zeroed:
        mapping.swivel = vec.angle_about(line, upright, elbow)
    if not mapping.zeroed:
        mapping.zeroed, mapping.swivel_gap = True, 0.0
        vec.store(mapping.swivel_zero, (mapping.swivel, intent.swivel, intent.usual_swivel))
        # Out is out, whether the robot's elbow is raised or hangs.
        mapping.elbow_sign = math.copysign(mapping.elbow_sign, -vec.reject(elbow, line)[2])
    robots, operators, usual = vec.load(mapping.swivel_zero)
    change, side_effect = intent.swivel - operators, intent.usual_swivel - usual
    change -= min(max(change, min(side_effect, 0.0)), max(side_effect, 0.0))  # as far as reaching explains it
    wanted = robots + mapping.elbow_sign * change**3 / (change**2 + _ELBOW_SLACK**2)
    if resumes or intent.left_behind:
        mapping.swivel_gap = mapping.swivel - wanted
    mapping.swivel_gap *= math.exp(-intent.speed * dt / _ELBOW_TRAVEL)
    mapping.swivel += (wanted + mapping.swivel_gap - mapping.swivel) * min(dt / _ELBOW_LAG, 1.0)
    vec.store(limb.bend, quat.rotate(quat.about(line, mapping.swivel), upright))


@kernel
def _aim_trunk(limb: State, mapping: State, intent: State, resumes: bool, dt: float) -> None:
    """The waist moves the tools, so once it is placed it turns only while the hands move in the room."""
    turn, share = quat.load(limb.aim), 1.0
    if limb.role == CHEST and mapping.placed:
        angle = vec.norm(quat.log(quat.relative(turn, quat.load(intent.pose))))
        share = 1.0 if angle == 0.0 else min(intent.speed * dt / _WAIST_RADIUS / angle, 1.0)
    _set_aim(limb, vec.ZERO, quat.slerp(turn, quat.load(intent.pose), share))
    if resumes:
        _ramp(limb)
