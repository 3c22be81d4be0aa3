"""Keeping an arm within its limit maps by its swivel alone, which moves neither shoulder nor wrist."""

import math

from avatar.body.arm import Arm
from avatar.body.arm_space import R_CHEST_SIDEWAYS, Size
from avatar.body.joint_rotations import arm_rotations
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

Joint = tuple[Array, Quat, Vec]
"""A map's faces, the joint's rotation, and the axis in its parent's frame about which the swivel turns it."""


@kernel
def valid_turn(
    shoulder_faces: Array, wrist_faces: Array, arm: Arm, size: Size, R_chest_hand: Quat, turn: float
) -> float:
    """The least radians of swivel that makes both joints valid, or else the shoulder, or else zero.

    `turn` is the change now in force. Of two ways out that are about as long, the one on its side wins.
    """
    at_shoulder, at_wrist, _ = arm_rotations(arm, size, R_chest_hand)
    shoulder = (shoulder_faces, at_shoulder, quat.unrotate(R_CHEST_SIDEWAYS, arm.line))
    line_in_forearm = quat.rotate(at_wrist, quat.unrotate(R_chest_hand, arm.line))
    wrist = (wrist_faces, at_wrist, vec.scale(line_in_forearm, -1.0))
    for with_wrist, reach in ((True, _FOR_WRIST), (False, math.pi)):
        if _allows(shoulder, wrist, with_wrist, 0.0):
            return 0.0
        up, down = _way_out(shoulder, wrist, with_wrist, reach), _way_out(shoulder, wrist, with_wrist, -reach)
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
def _way_out(shoulder: Joint, wrist: Joint, with_wrist: bool, reach: float) -> float:
    """The first valid turn from zero towards `reach`; infinite if there is none."""
    step = math.copysign(_STEP, reach)
    for count in range(1, round(reach / step) + 1):
        turn = count * step
        if _allows(shoulder, wrist, with_wrist, turn):
            for _ in range(_HALVINGS):
                step *= 0.5
                if _allows(shoulder, wrist, with_wrist, turn - step):
                    turn -= step
            return turn
    return math.copysign(math.inf, reach)


@kernel
def _allows(shoulder: Joint, wrist: Joint, with_wrist: bool, turn: float) -> bool:
    return (not with_wrist or _level(wrist, turn) <= 0.0) and _level(shoulder, turn) <= 0.0


@kernel
def _level(joint: Joint, turn: float) -> float:
    faces, rotation, axis = joint
    return field(faces, quat.multiply(quat.about(axis, turn), rotation))[0]
