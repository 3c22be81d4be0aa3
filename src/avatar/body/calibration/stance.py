"""Where the person stood, which way they faced, and how their trunk swayed meanwhile."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.body.calibration.pivots import Rows
from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry.poses import compose, invert, pose

_STEEPEST = np.radians(20)  # that hanging arms may lean forwards or back
_STEEP = 1.7  # tan 60°: arms count as hanging, or as level, within 30°
_WIDE = 0.8  # share of a hanging arm's drop that it must reach out in the T-pose


class Stance(NamedTuple):
    """The two held poses.

    Attributes:
        stand: The frames in which the arms hang.
        t_pose: The frames in which they are held out.
        T_source_body: An upright frame at the top of the neck that faces the way the person did.
    """

    stand: Rows
    t_pose: Rows
    T_source_body: Array


def find_stance(still: list[Rows], neck: Array, wrists: dict[int, Array]) -> Stance:
    """The lowest and the widest of the `still` windows, given the neck's and each side's wrist's `(N, 3)`.

    The source's own vertical is better than any that a pose gives, so up is whichever of its axes fits.
    """
    if not still:
        raise AvatarError("found no held pose. Keep still in the first two steps")
    reaches = np.array(
        [[np.nanmean(wrist[rows] - neck[rows], axis=0) for wrist in wrists.values()] for rows in still]
    )
    downwards = np.nanmean([wrist - neck for wrist in wrists.values()], axis=(0, 1))
    axis = np.abs(downwards).argmax()
    up = -np.sign(downwards[axis]) * np.eye(3)[axis]

    drops = -reaches @ up
    levels = reaches + drops[..., None] * up
    lowest, widest = drops.sum(axis=1).argmax(), np.linalg.norm(levels, axis=2).sum(axis=1).argmax()
    if np.any(drops[lowest] < _STEEP * np.linalg.norm(levels[lowest], axis=1)):
        raise AvatarError("found no still pose with the arms hanging, or else the source's axes are tilted")
    if np.any(
        np.linalg.norm(levels[widest], axis=1) < np.maximum(_STEEP * drops[widest], _WIDE * drops[lowest])
    ):
        raise AvatarError("found no still T-pose, with the arms straight out to the sides")

    left = sum((1 - 2 * side) * level for side, level in zip(wrists, levels[widest], strict=True))
    left = left / np.linalg.norm(left)
    axes = np.column_stack((np.cross(left, up), left, up))
    ahead, _, down = reaches[lowest].mean(axis=0) @ axes
    if abs(np.arctan2(ahead, -down)) > _STEEPEST:
        raise AvatarError(
            "hanging arms are not below the head: level the source with its `transform` setting"
        )
    origin = np.nanmean(neck[still[lowest]], axis=0)
    return Stance(still[lowest], still[widest], pose(origin, Rotation.from_matrix(axes).as_quat()))


def trunk_poses(stance: Stance, neck: Array, chest: Array | None) -> Array:
    """`T_source_body` `(N, 7)` as it moves with the chest's tracker, or else as it shifts with the neck."""
    if chest is None:
        return pose(neck, stance.T_source_body[3:])
    return compose(chest, compose(invert(mean_pose(chest[stance.stand])), stance.T_source_body))


def mean_pose(poses: Array) -> Array:
    """The mean of those `(N, 7)` that are not lost."""
    seen = poses[~np.isnan(poses[:, 0])]
    if not len(seen):
        raise AvatarError("a tracker was lost during a held pose")
    return pose(seen[:, :3].mean(axis=0), Rotation.from_quat(seen[:, 3:]).mean().as_quat())
