"""Head, chest and hands from a VMC sender's skeleton, whose bones are each given in their parent's frame."""

from collections.abc import Mapping

import numpy as np

from avatar.core.jit import kernel
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, HAND, HEAD
from avatar.core.types import Array
from avatar.geometry.poses import IDENTITY, compose_into
from avatar.trackers.axes import Pose
from avatar.trackers.mounting import Mounting, both, offset

_SPINE = ("root", "Hips", "Spine", "Chest", "UpperChest", "Neck", "Head")
_ARMS = tuple(
    side + bone for side in ("Left", "Right") for bone in ("Shoulder", "UpperArm", "LowerArm", "Hand")
)
_OPTIONAL = ("root", "Spine", "Chest", "UpperChest", "Neck", "LeftShoulder", "RightShoulder")
_PARENTS = (-1, 0, 1, 2, 3, 4, 5, 4, 7, 8, 9, 4, 11, 12, 13)
_CHEST, _HEAD, _UPPER_ARMS, _HANDS = 4, 6, (8, 12), (10, 14)

NAMES = _SPINE + _ARMS
"""The bones that matter."""

MOUNTING = Mounting(
    {"head": offset(0.09, 0.0, 0.06), "chest": IDENTITY, **both("hand", offset(0.0, 0.0, 0.0, yaw=-90.0))}
)
"""The bones are unrotated in a T-pose, and the head's begins at the top of the neck."""

_UNSENT = [IDENTITY if bone in _OPTIONAL else (np.nan,) * 7 for bone in NAMES]


def frame_from(bones: Mapping[str, Pose]) -> Array:
    """The frame `(8, 7)` for these bones, in ROS axes. A part with a gap in its chain is lost."""
    frame = empty_frames()
    _chain(np.array(list(map(bones.get, NAMES, _UNSENT)), float), frame)
    return frame


@kernel
def _chain(poses: Array, frame: Array) -> None:
    for bone in range(1, len(poses)):
        compose_into(poses[_PARENTS[bone]], poses[bone], poses[bone])
    for k in range(7):
        frame[HEAD, k] = poses[_HEAD, k]
        frame[HAND, k], frame[HAND + 1, k] = poses[_HANDS[0], k], poses[_HANDS[1], k]
        between_shoulders = 0.5 * (poses[_UPPER_ARMS[0], k] + poses[_UPPER_ARMS[1], k])
        frame[CHEST, k] = between_shoulders if k < 3 else poses[_CHEST, k]
