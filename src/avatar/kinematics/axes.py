"""Joint axes as lines in space, and angles about them."""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry.poses import transform
from avatar.kinematics.motion import FIXED
from avatar.kinematics.tree import Tree

_PARALLEL = 1e-6  # A squared sine: lines within about a milliradian, as a URDF's rounding leaves them.


def axis_lines(tree: Tree, q: Array) -> tuple[Array, Array]:
    """A point on each axis of `tree.moving`, and its direction: two `(moving, 3)`, in the root's frame."""
    moving = tree.table["kind"] != FIXED
    poses = tree.poses(q)[moving]
    return poses[:, :3], transform(poses, tree.table["axis"][moving]) - poses[:, :3]


def meeting_point(points: Array, directions: Array) -> tuple[Array, float]:
    """The point nearest to all the lines, and its distance from the farthest.

    If many are equally near, as for parallel lines, it is the one nearest the last of `points`.
    """
    across = np.eye(3) - directions[:, :, None] * directions[:, None, :]
    offsets = np.einsum("kij,kj->ki", across, points - points[-1])
    shift = np.linalg.lstsq(across.sum(axis=0), offsets.sum(axis=0), rcond=_PARALLEL)[0]
    return points[-1] + shift, float(np.linalg.norm(across @ shift - offsets, axis=1).max())


@kernel
def wrap(angle: float, centre: float) -> float:
    """`angle`, plus the whole turns that bring it within half a turn of `centre`."""
    return angle - 2.0 * math.pi * math.floor((angle - centre) / (2.0 * math.pi) + 0.5)
