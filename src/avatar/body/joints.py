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

_NECK_ROLL, _NECK_PITCH, _NECK_SLIDE, _HEAD_YAW, _HEAD_ROLL, _HEAD_PITCH = range(NECK_JOINTS)
_FORWARD, _RISE, _SLIDE, _SWING, _RAISE, _MIMIC, _TWIST, _ELBOW, _SUPINATION, _DEVIATION, _FLEXION = range(
    ARM_JOINTS
)
_BASE, _EYES, _LENGTH = 0, 3, 6  # in a `neck_shape`
_LEAST_RISE = 0.25  # of the neck's length: a head that is lower still does not flip the neck over
_TURN = 2.0 * math.pi


@cache
def _numbers() -> dict[str, Any]:
    return yaml.safe_load(resource("config/body.yaml").read_text())


def joint_bounds() -> Array:
    """`(len(JOINTS), 2)`: each joint's lower and upper limit, in radians or metres."""
    return np.array([_numbers()["limits"][name.removesuffix("_mimic")] for name in (*_NECK, *_ARM, *_ARM)])


def neck_shape(size: Size) -> Array:
    """`(7,)` metres: the neck's base on the chest, the eyes from the neck's top, and the neck's length."""
    body = _numbers()
    return np.array([*body["neck_base"], *body["eyes"], body["neck"]]) * (size[1] + size[2]) / body["arm"]


@kernel
def neck_angles(eyes: Vec, R_chest_head: Quat, shape: Array, bounds: Array, angles: Array) -> None:
    """Update the neck's `angles`, so that the head has this orientation and is as near `eyes` as it can be.

    `eyes` is in metres in the chest's frame. `angles` and `bounds` are in the order of `JOINTS`.
    """
    top = vec.sub(eyes, quat.rotate(R_chest_head, vec.load(shape, _EYES)))
    x, y, z = neck = vec.sub(top, vec.load(shape, _BASE))
    z = max(z, _LEAST_RISE * shape[_LENGTH])
    angles[_NECK_ROLL] = roll = _clip(math.atan2(-y, z), bounds[_NECK_ROLL])
    angles[_NECK_PITCH] = pitch = _clip(math.atan2(x, math.hypot(y, z)), bounds[_NECK_PITCH])
    R_chest_neck = quat.multiply(quat.about(vec.X, roll), quat.about(vec.Y, pitch))
    angles[_NECK_SLIDE] = _clip(quat.unrotate(R_chest_neck, neck)[2] - shape[_LENGTH], bounds[_NECK_SLIDE])

    R_neck_head = quat.relative(R_chest_neck, R_chest_head)
    left, up = quat.rotate(R_neck_head, vec.Y), quat.unrotate(R_neck_head, vec.Z)
    _unwrap(angles, bounds, _HEAD_YAW, math.atan2(-left[0], left[1]))
    angles[_HEAD_ROLL] = math.atan2(left[2], math.hypot(left[0], left[1]))
    _unwrap(angles, bounds, _HEAD_PITCH, math.atan2(-up[0], up[2]))


@kernel
def bone_frames(arm: Arm, size: Size) -> tuple[Quat, float]:
    """The upper arm's orientation in arm space (x down the bone, z the hinge), and the elbow's angle."""
    elbow, hinge = elbow_of(arm, size), vec.cross(arm.bend, arm.line)
    bone = vec.unit(vec.sub(elbow, arm.shoulder))
    inside, forearm = vec.cross(hinge, bone), vec.sub(wrist_of(arm), elbow)
    return quat.from_axes(bone, inside), math.atan2(abs(vec.dot(forearm, inside)), vec.dot(forearm, bone))


@kernel
def arm_angles(arm: Arm, R_chest_hand: Quat, size: Size, bounds: Array, angles: Array) -> None:
    """Update one arm's `angles`, which like `bounds` start at that arm's first joint.

    `arm` and the hand are in arm space. Angles that can pass half a turn go on from the values they had.
    """
    x, y, z = quat.unrotate(R_CHEST_SIDEWAYS, arm.shoulder)
    angles[_FORWARD], angles[_RISE] = math.atan2(y, x), math.atan2(z, math.hypot(x, y))
    angles[_SLIDE] = vec.norm(arm.shoulder) - size[0]
    lift = quat.multiply(quat.about(vec.Z, angles[_FORWARD]), quat.about(vec.Y, -angles[_RISE]))

    R_chest_upper, angles[_ELBOW] = bone_frames(arm, size)
    R_collar_upper = quat.relative(quat.multiply(R_CHEST_SIDEWAYS, lift), R_chest_upper)
    (_, y, z, w), twist = quat.swing_twist(R_collar_upper, vec.X)
    sign = math.copysign(1.0, w)
    angles[_SWING] = angles[_MIMIC] = math.atan2(sign * z, sign * w)
    angles[_RAISE] = -2.0 * math.atan2(sign * y, math.hypot(z, w))
    _unwrap(angles, bounds, _TWIST, twist)

    R_chest_elbow = quat.multiply(R_chest_upper, quat.about(vec.Z, angles[_ELBOW]))
    R_elbow_hand = quat.relative(R_chest_elbow, R_chest_hand)
    thumb, forearm = quat.rotate(R_elbow_hand, vec.Y), quat.unrotate(R_elbow_hand, vec.X)
    _unwrap(angles, bounds, _SUPINATION, math.atan2(thumb[2], thumb[1]))
    angles[_DEVIATION] = math.atan2(-thumb[0], math.hypot(thumb[1], thumb[2]))
    _unwrap(angles, bounds, _FLEXION, math.atan2(forearm[2], forearm[0]))


@kernel
def _clip(angle: float, bounds: Array) -> float:
    return min(max(angle, bounds[0]), bounds[1])


@kernel
def _unwrap(angles: Array, bounds: Array, joint: int, angle: float) -> None:
    """Set `joint` to `angle`, give or take a turn: nearest its last, in bounds that span over a turn."""
    angle += _TURN * round((angles[joint] - angle) / _TURN)
    angles[joint] = angle + _TURN * (int(angle < bounds[joint, 0]) - int(angle > bounds[joint, 1]))
