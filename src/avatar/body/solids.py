"""The trunk and the head as solids that an arm cannot pass through, shaped as the URDF draws them."""

import math

from avatar.body.arm_space import Size
from avatar.core.jit import kernel
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

Head = tuple[Vec, Vec]
"""The centre of the head, in metres, and its upward axis, both in arm space."""

# In arm lengths. The trunk is an upright plate, padded all round by one radius.
_TRUNK_RADIUS, _TOP, _WAIST, _HIPS = 0.159, -0.081, -0.46, -0.866
_NARROWER = 0.244  # the plate's half width is the shoulder's distance less this,
_CHEST, _BELLY = 1.35, 0.8  # times these
_HEAD_RADIUS, _HEAD_HALF = 0.148, 0.052  # an upright capsule
_HEAD_CENTRE: Vec = (-0.15, 0.0, -0.007)  # from the eyes
_FLESH = 0.04  # from an arm's bone to where its skin is pressed flat
_UPPER_ARM = (0.5, 0.75, 1.0)  # the points that are tested, as shares of the way from shoulder to elbow
_FOREARM = (0.2, 0.4, 0.6, 0.8)  # and from wrist to elbow


@kernel
def head_solid(eyes: Vec, R_chest_head: Quat, size: Size) -> Head:
    """The head that has this pose in arm space."""
    centre = vec.along(eyes, quat.rotate(R_chest_head, _HEAD_CENTRE), size[1] + size[2])
    return centre, quat.rotate(R_chest_head, vec.Z)


@kernel
def arm_depth(shoulder: Vec, elbow: Vec, wrist: Vec, head: Head, size: Size) -> float:
    """How many metres an arm is inside the trunk or the head; negative if it is clear. All is in arm space.

    No swivel moves the shoulder or the wrist, so the part of a bone near one that is inside is excused.
    """
    most = -math.inf
    at_shoulder, at_wrist = max(depth(shoulder, head, size), 0.0), max(depth(wrist, head, size), 0.0)
    for share in _UPPER_ARM:
        most = max(most, depth(vec.lerp(shoulder, elbow, share), head, size) - (1.0 - share) * at_shoulder)
    for share in _FOREARM:
        most = max(most, depth(vec.lerp(wrist, elbow, share), head, size) - (1.0 - share * share) * at_wrist)
    return most


@kernel
def depth(point: Vec, head: Head, size: Size) -> float:
    """The same for one point of an arm."""
    length, offset = size[1] + size[2], vec.sub(point, head[0])
    height = min(max(vec.dot(offset, head[1]), -_HEAD_HALF * length), _HEAD_HALF * length)
    in_head = _HEAD_RADIUS * length - vec.norm(vec.along(offset, head[1], -height))
    return max(trunk_depth(point, size), in_head) + _FLESH * length


@kernel
def trunk_depth(point: Vec, size: Size) -> float:
    """How many metres a point in arm space is under the trunk's skin; negative if it is outside."""
    length, (x, y, z) = size[1] + size[2], point
    height = min(max(z, _HIPS * length), _TOP * length)
    lower = min((height / length - _TOP) / (_WAIST - _TOP), 1.0)
    half_width = max(size[0] - _NARROWER * length, 0.0) * (_CHEST + lower * (_BELLY - _CHEST))
    return _TRUNK_RADIUS * length - vec.norm((x, max(abs(y) - half_width, 0.0), z - height))
