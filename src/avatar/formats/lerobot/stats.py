"""The statistics by which LeRobot normalises each feature."""

from collections.abc import Sequence

import numpy as np

from avatar.core.types import Array

Stats = dict[str, Array]

_PERCENTILES = (1, 10, 50, 90, 99)


def describe(values: Array, frames: int) -> Stats:
    """The statistics, along their first axis, of `values` taken from this many frames."""
    values = np.asarray(values, float)
    percentiles = zip(_PERCENTILES, np.percentile(values, _PERCENTILES, axis=0), strict=True)
    stats = {"min": values.min(0), "max": values.max(0), "mean": values.mean(0), "std": values.std(0)}
    return stats | {"count": np.array([frames])} | {f"q{rank:02}": value for rank, value in percentiles}


def pool(episodes: Sequence[Stats]) -> Stats:
    """The statistics of several episodes together. An outer percentile is the outermost, as in LeRobot."""
    stacked = {name: np.array([stats[name] for stats in episodes]) for name in episodes[0]}
    counts = stacked["count"].ravel()
    pooled = {name: np.average(values, axis=0, weights=counts) for name, values in stacked.items()}
    squares = stacked["std"] ** 2 + (stacked["mean"] - pooled["mean"]) ** 2
    return pooled | {
        **{name: stacked[name].min(axis=0) for name in ("min", "q01", "q10")},
        **{name: stacked[name].max(axis=0) for name in ("max", "q99", "q90")},
        "std": np.sqrt(np.average(squares, axis=0, weights=counts)),
        "count": counts.sum(keepdims=True),
    }
