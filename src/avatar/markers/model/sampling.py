"""Choosing a few frames that stand for a whole take."""

import numpy as np

from avatar.core.types import Array

_WELL_SEEN = 0.75  # The share of a full frame's markers that a chosen frame has,
_FULL = 0.9  # where a full frame is this quantile of them all, since ghosts swell a few.
_RARE = 20  # Each marker is seen in at least one in this many chosen frames.


def sample_frames(points: Array, count: int) -> np.ndarray:
    """About `count` rows of `points` `(N, M, 3)`: well-seen ones spread evenly, and some per marker."""
    seen = np.isfinite(points[..., 0])
    totals, least = seen.sum(axis=1), count // _RARE + 1
    chosen = _evenly(np.flatnonzero(totals >= _WELL_SEEN * np.quantile(totals[totals > 0], _FULL)), count)
    for column in seen.T:
        if column[chosen].sum() < least and column.any():
            rows = np.flatnonzero(column)
            chosen = np.union1d(chosen, _evenly(rows[totals[rows] >= np.median(totals[rows])], least))
    return chosen


def _evenly(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]
