"""A log's orientations, as quaternions in either order or as Euler angles, made `x y z w`."""

from collections.abc import Mapping

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.parameter import FULL_TURN
from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.formats.logs.columns import PoseColumns
from avatar.formats.logs.conventions import AXES
from avatar.formats.logs.names import ANGLE


def quaternion_columns(pose: PoseColumns, order: str) -> list[int]:
    """Those of x, y, z and w. A stated `order`, such as `wxyz`, is that in the file, whatever their names."""
    if not (order and pose.quaternion):
        return pose.quaternion
    columns = pose.quaternion if pose.is_numbered else sorted(pose.quaternion)
    return [columns[order.index(component)] for component in "xyzw"]


def angle_unit(frames: Array, poses: Mapping[str, PoseColumns]) -> str:
    """`degrees` or `radians`, for `frames` `(N, 8, 7)` with the angles of `poses` after x y z."""
    if len(named := {pose.units.get(ANGLE, "") for pose in poses.values()} - {""}) == 1:
        return named.pop()
    angles = frames[:, [ROLES.index(role) for role in poses], 3:6]
    if (np.abs(angles) > FULL_TURN[1]).any():
        return "degrees"
    raise AvatarError("its angles are small enough for radians, but could be degrees; state `angle_unit`")


def from_angles(angles: Array, pose: PoseColumns, axes: str, order: str) -> Array:
    """Quaternions `(N, 4)` in the file's `axes`, for the radians `(N, 3)` in the columns `pose.angles`.

    Unless `order` names the axes, outermost first, it is yaw, pitch and roll: Unity's, Unreal's and ROS's.
    """
    from avatar.formats.skeleton.clip import euler

    roll, pitch, yaw = (max(map(axes.find, letters)) for letters in ("FB", "LR", "UD"))
    if axes == AXES["unreal"]:  # Its pitch and roll turn the other way from its yaw.
        angles = angles * (-1, -1, 1)
    by_axis = dict(zip((roll, pitch, yaw) if pose.turns else range(3), angles.T, strict=True))
    turns = ["xyz".index(axis) for axis in order] or (yaw, pitch, roll)
    return euler([(axis, by_axis[axis]) for axis in turns], len(angles))[:, 3:]
