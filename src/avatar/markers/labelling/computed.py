"""Points that software worked out and stored beside the markers."""

import re
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from avatar.core.types import Array

# What Plug-in Gait, Visual3D, Cortex and OpenSim call them.
COMPUTED_LABEL = re.compile(
    r".*(angles?|forces?|moments?|powers?|grf|jc|_proj|ground|joint)|.*([hka]jc|(joint|hip)_?cent(er|re)).*"
    r"|cent(er|re)_?of_?mass.*|com|cop\d?|(pel|hed|trx|[lr](fe|ti|fo|to|cl|hu|ra|hn))[oalp]|v_.*|proj.*"
    r"|mid[_. ]?(hip|asis?|pelvis|knee|ankle|elbow|wrist|acrom).*"
)

_EXACT = 1e-5  # Metres of spread. Arithmetic in single precision has less, and any camera more.
_STILLNESS = 0.02  # Against the spread of a pair's direction, so that a pair that merely rests is not rigid.
_ROUNDING = 2e-4  # Metres by which a mean may be off in a file with one decimal of a millimetre.
_NEIGHBOURS = 8  # Of a point, among which those that it is the mean of are looked for.
_FEWEST_FRAMES = 5


def find_computed(frames: Array, meanings: Mapping[str, tuple[int, ...]]) -> list[str]:
    """The points of `frames` `(K, M, 3)`, in metres, that are more exact than any measurement.

    They are a copy or a mean of others, or are fixed in a frame that was built on others, or keep one
    coordinate. `meanings` has each one's sites. The first to claim a site is always taken for a marker.
    """
    if len(frames) < _FEWEST_FRAMES:
        return []
    claims = list(meanings.values())
    named = np.array(
        [len(found) > 2 or (bool(found) and claims.index(found) == i) for i, found in enumerate(claims)]
    )
    exact = np.zeros(len(named), bool)
    if named.any() and _is_exact(frames[:, named]).mean() < 0.5:  # Generated motion is exact all over.
        exact = _is_exact(frames)
    distances = np.ma.median(
        np.ma.masked_invalid(np.linalg.norm(frames[:, :, None] - frames[:, None], axis=3)), 0
    )
    computed = exact & ~named
    for point in np.flatnonzero(~named & ~computed)[::-1]:  # Of two copies, the first stays.
        others = [i for i in distances[point].argsort() if i != point and not computed[i]]
        computed[point] = _is_mean(frames[:, point], frames[:, others[:_NEIGHBOURS]])
    return [name for name, is_computed in zip(meanings, computed, strict=True) if is_computed]


def _spread(values: Array) -> Array:
    """The standard deviation over the frames, which is infinite for what is hardly seen."""
    seen = np.ma.masked_invalid(values)
    return np.where(seen.count(axis=0) < _FEWEST_FRAMES, np.inf, seen.std(axis=0).filled(np.inf))


def _is_exact(frames: Array) -> np.ndarray:
    """`(M,)`: whether a point keeps a coordinate, or its distances to two others while they turn."""
    between = frames[:, :, None] - frames[:, None]
    stretch, turn = _spread(np.linalg.norm(between, axis=3)), _spread(between).max(axis=2)
    rigid = stretch < np.minimum(_EXACT, _STILLNESS * turn)
    return (rigid.sum(axis=1) >= 2) | (_spread(frames).min(axis=1) < _STILLNESS * _EXACT)


def _is_mean(point: Array, others: Array) -> bool:
    """Whether `point` `(K, 3)` is the mean of up to four of `others` `(K, n, 3)`."""
    for size in range(1, min(others.shape[1], 4) + 1):
        groups = list(combinations(range(others.shape[1]), size))
        misses = np.abs(others[:, groups].mean(axis=2) - point[:, None]).max(axis=2)
        if (~(misses > _ROUNDING).any(axis=0) & (np.isfinite(misses).sum(axis=0) >= _FEWEST_FRAMES)).any():
            return True
    return False
