"""Arm space: the chest's frame, mirrored for the left arm, so that every arm is a right arm."""

import math

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

Size = tuple[float, float, float]
"""Shoulder, upper arm and forearm, in metres."""

R_CHEST_SIDEWAYS: Quat = (0.0, 0.0, -math.sqrt(0.5), math.sqrt(0.5))
"""The collar bone and the arm in a T-pose: x runs out along them, and z is up."""
RELAXED_EYES: Vec = (0.16, 0.0, 0.41)
"""From the chest, in arm lengths."""


@kernel
def handedness(side: int) -> float:
    """-1 for the left side (0) and 1 for the right (1)."""
    return 2.0 * side - 1.0


@kernel
def relaxed_shoulder(size: Size) -> Vec:
    """Where the shoulder rests, in metres in arm space."""
    return (0.0, -size[0], 0.0)


@kernel
def point_to_arm(chest: Array, side: int, point: Vec) -> Vec:
    """A world point in arm space, given the chest's world pose `(7,)`."""
    return vec.mirror(quat.unrotate(quat.load(chest), vec.sub(point, vec.load(chest))), handedness(side))


@kernel
def point_to_world(chest: Array, side: int, point: Vec) -> Vec:
    """An arm-space point in the world, given the chest's world pose `(7,)`."""
    return vec.add(vec.load(chest), quat.rotate(quat.load(chest), vec.mirror(point, handedness(side))))


@kernel
def pose_to_arm(chest: Array, side: int, pose: Array) -> tuple[Vec, Quat]:
    """A world pose `(7,)` in arm space, given the chest's."""
    orientation = quat.mirror(quat.relative(quat.load(chest), quat.load(pose)), handedness(side))
    return point_to_arm(chest, side, vec.load(pose)), orientation
