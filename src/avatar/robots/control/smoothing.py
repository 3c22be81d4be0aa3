"""Limits jerk, by sending each joint's mean over the last few hundredths of a second.

A mean keeps every limit of position, speed and acceleration that the motion has. Its jerk is the change of
acceleration across the window, over the window's length.
"""

import math
from typing import NamedTuple

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.robots.model.limits import ACCELERATION, JERK

SHORTEST_STEP = 0.0005
"""Seconds. It bounds how many steps a window holds."""


class Window(NamedTuple):
    """A ring of the last steps: each one's length, and `q` and `v` at its end."""

    length: float
    newest: np.ndarray
    dt: Array
    q: Array
    v: Array


def new_window(limits: Array, q: Array) -> Window:
    """For joints that have long been at rest at `q`."""
    length = float((2 * limits[ACCELERATION] / limits[JERK]).max())
    steps = math.ceil(length / SHORTEST_STEP) + 2
    return Window(
        length, np.zeros(1, int), np.full(steps, length), np.tile(q, (steps, 1)), np.zeros((steps, len(q)))
    )


@kernel
def smooth(window: Window, dt: float, q: Array, v: Array, mean: Array) -> bool:
    """Add a step that ends at `q` and `v`, and fill `mean`. Returns whether that is still moving."""
    row = window.newest[0] = (window.newest[0] + 1) % len(window.dt)
    window.dt[row], left, moving = dt, window.length, False
    for i in range(len(q)):
        window.q[row, i], window.v[row, i], mean[i] = q[i], v[i], q[i]
    while left > 0.0:
        span, before = min(window.dt[row], left), (row - 1) % len(window.dt)
        for i in range(len(q)):
            speed, acceleration = window.v[row, i], (window.v[row, i] - window.v[before, i]) / window.dt[row]
            behind = window.q[row, i] - q[i] - span * (speed / 2 - span * acceleration / 6)
            mean[i] += behind * span / window.length
            moving |= speed != 0.0 or acceleration != 0.0
        left, row = left - span, before
    return moving
