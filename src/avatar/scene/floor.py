"""The chequered floor, for every display that draws it."""

import numpy as np

from avatar.core.types import Array

TILE = 0.5
"""A tile's side, in metres."""
COLOURS = ((226, 222, 212), (134, 146, 160))


def tile_centres(width: float) -> tuple[Array, Array]:
    """The centres `(N, 3)` of the light tiles and of the dark ones, on a square floor about the origin."""
    half = int(np.ceil(0.5 * width / TILE))
    column, row = np.mgrid[-half:half, -half:half].reshape(2, -1)
    centres = TILE * np.stack([column + 0.5, row + 0.5, np.zeros(len(row))], axis=1)
    dark = (column + row) % 2 == 1
    return centres[~dark], centres[dark]
