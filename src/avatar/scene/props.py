"""The scene's objects in motion: grasped, carried, dropped and coming to rest."""

import numpy as np

from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, transform
from avatar.scene.layout import Layout

PALM = (0.08, 0.0, -0.02)
"""Where a hand grasps, in its own frame."""
REACH = 0.1
"""Metres from the palm to the surface of an object that it can grasp."""

_GRAVITY = 9.81  # m/s²


class Props:
    """The objects of a layout. Sides are 0 for the left hand and 1 for the right.

    Attributes:
        poses: `(N, 7)` `T_scene_object`.
        grips: For each side that holds something, the object's index and `T_hand_object`.
    """

    def __init__(self, layout: Layout) -> None:
        self.items = layout.items
        self.poses = np.array([item.start for item in self.items]).reshape(-1, 7)
        self.grips: dict[int, tuple[int, Array]] = {}
        self._gravity = self._unsettled = layout.gravity and bool(self.items)
        self._half = 0.5 * np.array([item.extents for item in self.items]).reshape(-1, 3)
        self._kinds = np.array([item.shape.kind for item in self.items], dtype=str)
        self._fixed = np.array([item.fixed for item in self.items], dtype=bool)
        self._speeds = np.zeros(len(self.items))

    def toggle(self, side: int, T_scene_hand: Array) -> None:
        """Let go of what the hand holds, or else grasp the nearest object in reach, even a held one."""
        self._unsettled = self._gravity
        if side in self.grips:
            index, _ = self.grips.pop(side)
            if self._gravity:  # it lands upright
                _, heading = quat.swing_twist(quat.load(self.poses[index], 3), vec.Z)
                self.poses[index, 3:] = quat.about(vec.Z, heading)
            return
        if (near := self.within_reach(T_scene_hand)) is not None:
            self.grips = {other: grip for other, grip in self.grips.items() if grip[0] != near}
            self.grips[side] = (near, compose(invert(T_scene_hand), self.poses[near]))

    def within_reach(self, T_scene_hand: Array) -> int | None:
        """The index of the object that a hand at this pose `(7,)` would grasp."""
        gaps = self._gaps(transform(invert(self.poses), transform(T_scene_hand, PALM)))
        gaps[self._fixed] = np.inf
        return int(gaps.argmin()) if (gaps <= REACH).any() else None

    def carry(self, side: int, T_scene_hand: Array) -> None:
        """Move what the hand holds along with it."""
        if side in self.grips:
            index, T_hand_object = self.grips[side]
            self.poses[index] = compose(T_scene_hand, T_hand_object)

    def fall(self, seconds: float) -> None:
        """Let each loose object drop towards the highest top under its centre, or the floor."""
        if not self._unsettled:
            return
        free = np.ones(len(self.items), dtype=bool)
        free[[index for index, _ in self.grips.values()]] = False
        loose = np.flatnonzero(free & ~self._fixed)
        heights, half = self.poses[:, 2].copy(), self._half[:, 2]
        over = self._gaps(transform(invert(self.poses), self.poses[loose, None, :3]) * (1, 1, 0)) == 0
        # An object let go inside a fixed one comes out on top of it.
        above = heights[loose, None] > heights - half * self._fixed
        rest = np.where(over & above & free, heights + half, 0.0).max(axis=1, initial=0.0) + half[loose]
        speeds = self._speeds[loose] + _GRAVITY * seconds
        self.poses[loose, 2] = np.maximum(heights[loose] - speeds * seconds, rest)
        self._speeds[loose] = np.where(self.poses[loose, 2] > rest, speeds, 0.0)
        self._unsettled = bool((heights[loose] != rest).any())

    def _gaps(self, points: Array) -> Array:
        """How far points `(..., N, 3)`, each in its object's own frame, are outside those objects."""
        beyond = np.maximum(np.abs(points) - self._half, 0.0)
        radial = np.maximum(np.linalg.norm(points[..., :2], axis=-1) - self._half[:, 0], 0.0)
        return np.select(
            [self._kinds == "box", self._kinds == "cylinder"],
            [np.linalg.norm(beyond, axis=-1), np.hypot(radial, beyond[..., 2])],
            np.maximum(np.linalg.norm(points, axis=-1) - self._half[:, 0], 0.0),
        )
