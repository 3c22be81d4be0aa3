"""Which parts of an arm's reach a recording has visited, to guide the person who is making it."""

import numpy as np
from numpy.typing import NDArray

from avatar.body.arm_space import Size, handedness, point_to_arm, relaxed_shoulder
from avatar.core.roles import CHEST, HAND
from avatar.core.types import Array
from avatar.geometry import vector as vec

PITCH = 0.3
"""The side of a cell, in arm lengths."""
ENOUGH = 0.2
"""Seconds for which a wrist must have been in a cell to cover it."""

# Where a wrist goes in comfort, from the shoulder and in arm lengths.
_NEAREST, _FARTHEST = 0.4, 0.97
_IN_FRONT, _BEHIND, _BESIDE = 0.25, -0.35, 0.05


def _cells() -> Array:
    steps = PITCH * np.arange(-3, 4)
    cells = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    forward, inward, _ = cells.T
    distance = np.linalg.norm(cells, axis=1)
    clear_of_the_body = (forward > _IN_FRONT) | ((forward > _BEHIND) & (inward < _BESIDE))
    return cells[(distance > _NEAREST) & (distance < _FARTHEST) & clear_of_the_body]


_CELLS = _cells()  # from the shoulder, in arm space and arm lengths


class Coverage:
    """The time that a wrist has spent in each cell. One network serves both arms, so they share the cells."""

    def __init__(self) -> None:
        self.seconds = np.zeros(len(_CELLS))

    def visit(self, frame: Array, side: int, size: Size, seconds: float) -> None:
        """Count `seconds` for where that side's wrist is in the calibrated `frame` `(8, 7)`."""
        wrist = point_to_arm(frame[CHEST], side, vec.load(frame[HAND + side]))
        offset = np.subtract(wrist, relaxed_shoulder(size)) / (size[1] + size[2])
        distances = np.linalg.norm(_CELLS - offset, axis=1)
        if distances.min() < PITCH:
            self.seconds[distances.argmin()] += seconds

    @property
    def covered(self) -> NDArray[np.bool_]:
        """A flag for each cell."""
        return self.seconds >= ENOUGH

    @staticmethod
    def centres(side: int, size: Size) -> Array:
        """`(cells, 3)` in the chest's frame, around that side's shoulder."""
        return (_CELLS * (size[1] + size[2]) + relaxed_shoulder(size)) * (1.0, handedness(side), 1.0)
