"""From a posed arm or head to the angles of the URDF's joints."""

import math
from functools import cache
from typing import Any

import numpy as np
import yaml

from avatar.body.arm import Arm, elbow_of, wrist_of
from avatar.body.arm_space import R_CHEST_SIDEWAYS, Size
from avatar.core.jit import kernel
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.resources import resource

_NECK = ("neck_roll", "neck_pitch", "neck_slide", "head_yaw", "head_roll", "head_pitch")
_ARM = (
    *("collar_forward", "collar_raise", "collar_slide"),
    *("shoulder_swing", "shoulder_raise", "shoulder_swing_mimic", "shoulder_twist"),
    *("elbow", "forearm_twist", "wrist_deviation", "wrist_flexion"),
)
NECK_JOINTS, ARM_JOINTS = len(_NECK), len(_ARM)
JOINTS = (*_NECK, *(f"{side}_{joint}" for side in SIDES for joint in _ARM))
"""The URDF's moving joints, in the order of every array of angles."""

_TURN = 2.0 * math.pi


@cache
def _numbers() -> dict[str, Any]:
    return yaml.safe_load(resource("config/body.yaml").read_text())


def joint_bounds() -> Array:
    """`(len(JOINTS), 2)`: each joint's lower and upper limit."""
    return np.array([_numbers()["limits"][name.removesuffix("_mimic")] for name in (*_NECK, *_ARM, *_ARM)])


def neck_shape(size: Size) -> Array:
    """`(7,)`: the neck's base on the chest, the eyes from the top of the neck, and the neck's length."""
    body = _numbers()
    return np.array([*body["neck_base"], *body["eyes"], body["neck"]]) * (size[1] + size[2]) / body["arm"]


@kernel
def neck_angles(eyes: Vec, R_chest_head: Quat, shape: Array, bounds: Array, angles: Array) -> None:
    """Update `angles` so that the head has this orientation, and is as near `eyes` as the neck allows."""
    top = vec.sub(eyes, quat.rotate(R_chest_head, vec.load(shape, 3)))
    x, y, z = neck = vec.sub(top, vec.load(shape))
    angles[0] = _clip(math.atan2(-y, max(z, 0.25 * shape[6])), bounds[0])
    angles[1] = _clip(math.atan2(x, math.hypot(y, max(z, 0.25 * shape[6]))), bounds[1])
    R_chest_neck = quat.multiply(quat.about(vec.X, angles[0]), quat.about(vec.Y, angles[1]))
    angles[2] = _clip(quat.unrotate(R_chest_neck, neck)[2] - shape[6], bounds[2])

    R_neck_head = quat.relative(R_chest_neck, R_chest_head)
    left, up = quat.rotate(R_neck_head, vec.Y), quat.unrotate(R_neck_head, vec.Z)
    angles[3] = _unwrap(math.atan2(-left[0], left[1]), angles[3], bounds[3])
    angles[4] = math.atan2(left[2], math.hypot(left[0], left[1]))
    angles[5] = _unwrap(math.atan2(-up[0], up[2]), angles[5], bounds[5])


@kernel
def bone_frames(arm: Arm, size: Size) -> tuple[Quat, float]:
    """The upper arm's orientation in arm space (x down the bone, z the hinge), and the elbow's angle."""
    elbow, hinge = elbow_of(arm, size), vec.cross(arm.bend, arm.line)
    bone = vec.unit(vec.sub(elbow, arm.shoulder))
    inside, forearm = vec.cross(hinge, bone), vec.sub(wrist_of(arm), elbow)
    return quat.from_axes(bone, inside), math.atan2(abs(vec.dot(forearm, inside)), vec.dot(forearm, bone))


@kernel
def arm_angles(arm: Arm, R_chest_hand: Quat, size: Size, bounds: Array, angles: Array) -> None:
    """Update one arm's `angles`. Those that can pass half a turn go on from the values they had."""
    x, y, z = quat.unrotate(R_CHEST_SIDEWAYS, arm.shoulder)
    angles[0], angles[1] = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
    angles[2] = vec.norm(arm.shoulder) - size[0]
    lift = quat.multiply(quat.about(vec.Z, angles[0]), quat.about(vec.Y, -angles[1]))

    R_chest_upper, angles[7] = bone_frames(arm, size)
    R_collar_upper = quat.relative(quat.multiply(R_CHEST_SIDEWAYS, lift), R_chest_upper)
    swing, twist = quat.swing_twist(R_collar_upper, vec.X)
    sign = math.copysign(1.0, swing[3])
    angles[3] = angles[5] = math.atan2(sign * swing[2], sign * swing[3])
    angles[4] = -2.0 * math.atan2(sign * swing[1], math.hypot(swing[2], swing[3]))
    angles[6] = _unwrap(twist, angles[6], bounds[6])

    R_elbow_hand = quat.relative(quat.multiply(R_chest_upper, quat.about(vec.Z, angles[7])), R_chest_hand)
    thumb, forearm = quat.rotate(R_elbow_hand, vec.Y), quat.unrotate(R_elbow_hand, vec.X)
    angles[8] = _unwrap(math.atan2(thumb[2], thumb[1]), angles[8], bounds[8])
    angles[9] = math.atan2(-thumb[0], math.hypot(thumb[1], thumb[2]))
    angles[10] = _unwrap(math.atan2(forearm[2], forearm[0]), angles[10], bounds[10])


@kernel
def _clip(angle: float, bounds: Array) -> float:
    return min(max(angle, bounds[0]), bounds[1])


@kernel
def _unwrap(angle: float, last: float, bounds: Array) -> float:
    """`angle`, give or take a turn: nearest `last`, within bounds that span more than a turn."""
    angle += _TURN * round((last - angle) / _TURN)
    return angle + _TURN * (int(angle < bounds[0]) - int(angle > bounds[1]))
