"""Keeping an arm out of the body and within its limits by its swivel, which moves no shoulder or wrist."""

import math
from typing import NamedTuple

from avatar.body.arm import Arm, elbow_of, wrist_of
from avatar.body.arm_space import R_CHEST_SIDEWAYS, Size
from avatar.body.joint_rotations import arm_rotations
from avatar.body.solids import Head, arm_depth
from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.limits.boundary import field

_STEP = math.radians(6.0)  # of the search; a valid stretch narrower than this may be missed
_HALVINGS = 10  # of that step, which find the edge to a hundredth of a degree
_FOR_WRIST = math.radians(60.0)  # a hand that needs more is held oddly, and says nothing of the elbow
_SPEED = math.radians(240.0)  # a second: at 60 Hz the elbow gains under 2 cm a frame
_HYSTERESIS = 0.5  # weight of the distance from the present turn, which stops dithering between two ways out
_DETOUR = 0.03  # metres of depth that are as bad as a radian of swivel; the flesh alone is worth 40°

_Joint = tuple[Array, Quat, Vec]
"""A map's faces, the joint's rotation, and the axis in its parent's frame about which the swivel turns it."""


class _Rules(NamedTuple):
    """What a swivel must satisfy. `maps` is how many count: none, the shoulder's, or the wrist's too."""

    arm: Arm
    size: Size
    head: Head
    depth: float
    shoulder: _Joint
    wrist: _Joint
    maps: int


@kernel
def valid_turn(
    faces: tuple[Array, Array],
    limits: bool,
    arm: Arm,
    size: Size,
    R_chest_hand: Quat,
    head: Head,
    turn: float,
) -> float:
    """The least radians of swivel that clear the body and, with `limits`, make the shoulder and wrist valid.

    If no swivel does all that, the wrist is given up, and then the shoulder. Everything is in arm space.

    Args:
        faces: Of the shoulder's map and the wrist's.
        turn: The change now in force. Of two ways out that are about as long, the one on its side wins.
    """
    at_shoulder, at_wrist, _ = arm_rotations(arm, size, R_chest_hand)
    shoulder = (faces[0], at_shoulder, quat.unrotate(R_CHEST_SIDEWAYS, arm.line))
    line_in_forearm = quat.rotate(at_wrist, quat.unrotate(R_chest_hand, arm.line))
    wrist = (faces[1], at_wrist, vec.scale(line_in_forearm, -1.0))
    present = _depth(arm, size, head, 0.0)
    depth = 0.0 if present <= 0.0 else _allowed_depth(arm, size, head, present)
    for maps in range(2 if limits else 0, -1, -1):
        rules, reach = (
            _Rules(arm, size, head, depth, shoulder, wrist, maps),
            _FOR_WRIST if maps == 2 else math.pi,
        )
        if present <= depth and _within_maps(rules, 0.0):
            return 0.0
        up, down = _way_out(rules, reach), _way_out(rules, -reach)
        best = up if up + _HYSTERESIS * abs(up - turn) < -down + _HYSTERESIS * abs(down - turn) else down
        if math.isfinite(best):
            return best
    return 0.0


@kernel
def eased(turn: float, wanted: float, dt: float) -> float:
    """`turn` moved towards `wanted`, no faster than an arm swivels. So a change of mind is never a pop."""
    return wanted if abs(wanted - turn) <= _SPEED * dt else turn + math.copysign(_SPEED * dt, wanted - turn)


@kernel
def swivelled(arm: Arm, turn: float) -> Arm:
    """The arm with its elbow turned about its line."""
    return Arm(arm.shoulder, arm.line, arm.chord, quat.rotate(quat.about(arm.line, turn), arm.bend))


@kernel
def _allowed_depth(arm: Arm, size: Size, head: Head, present: float) -> float:
    """How deep the arm may stay: not at all, unless it only grazes the body and the way out is a long one.

    A hand on the other shoulder presses its arm to the chest. Swinging that over the head would be far worse.
    """
    depth = cost = present
    turn = _STEP
    while turn <= math.pi and _DETOUR * (turn - _STEP) < present:
        there = min(_depth(arm, size, head, turn), _depth(arm, size, head, -turn))
        if there <= 0.0:
            return 0.0
        if there + _DETOUR * turn < cost:
            depth, cost = there, there + _DETOUR * turn
        turn += _STEP
    return depth


@kernel
def _depth(arm: Arm, size: Size, head: Head, turn: float) -> float:
    elbow = elbow_of(arm if turn == 0.0 else swivelled(arm, turn), size)
    return arm_depth(arm.shoulder, elbow, wrist_of(arm), head, size)


@kernel
def _way_out(rules: _Rules, reach: float) -> float:
    """The first valid turn from zero towards `reach`; infinite if there is none."""
    step = math.copysign(_STEP, reach)
    for count in range(1, round(reach / step) + 1):
        turn = count * step
        if _allows(rules, turn):
            for _ in range(_HALVINGS):
                step *= 0.5
                if _allows(rules, turn - step):
                    turn -= step
            return turn
    return math.copysign(math.inf, reach)


@kernel
def _allows(rules: _Rules, turn: float) -> bool:
    return _within_maps(rules, turn) and _depth(rules.arm, rules.size, rules.head, turn) <= rules.depth


@kernel
def _within_maps(rules: _Rules, turn: float) -> bool:
    if rules.maps > 1 and _level(rules.wrist, turn) > 0.0:
        return False
    return rules.maps == 0 or _level(rules.shoulder, turn) <= 0.0


@kernel
def _level(joint: _Joint, turn: float) -> float:
    faces, rotation, axis = joint
    return field(faces, quat.multiply(quat.about(axis, turn), rotation))[0]
