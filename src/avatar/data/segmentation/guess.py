"""Where EM starts from: clusters of frames and, without labels, bouts of movement sorted into kinds."""

import warnings
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.cluster.vq import kmeans2
from scipy.ndimage import binary_opening
from scipy.spatial.distance import cdist

from avatar.core.errors import AvatarError
from avatar.core.types import SMALLEST, Array
from avatar.data.segmentation.motion import Motion

_MOST_ROWS = 20_000  # That are clustered. More would not move the centres.
_SHORTEST_REST = 5  # Frames. Anything shorter is a hand passing through.
_OUTLINE = 8  # Moments by which two bouts are compared.
_MOST_KINDS = 10  # That are considered when the number is not given.
_CLEAR = 0.25  # The mean silhouette below which bouts are not sorted into kinds at all.


def clusters(rows: Array, count: int, seed: int) -> Array:
    """Up to `count` centres `(K, D)` of `rows` `(N, D)`, by k-means. Rows that repeat count once."""
    rows = np.unique(rows[:: len(rows) // _MOST_ROWS + 1].round(1), axis=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        return kmeans2(rows, min(count, len(rows)), minit="++", seed=seed)[0]


def bouts(motion: Motion, shortest: int) -> list[Motion]:
    """`motion`, cut in each rest between two movements. No part has fewer than `shortest` frames."""
    still = motion.speeds < 1
    resting = still.all(axis=1)
    for places, rows in zip(motion.places.swapaxes(0, 1), still.T, strict=True):
        if rows.any():
            resting &= np.linalg.norm(places - np.median(places[rows], axis=0), axis=1) < 1
    resting = binary_opening(resting, np.ones(_SHORTEST_REST))
    edges = [0]
    for start, end in np.flatnonzero(np.diff(resting, prepend=False, append=False)).reshape(-1, 2):
        jumps = motion.jumps[start:end]
        cut = start + (jumps.argmax() if jumps.max() > 1 else len(jumps) // 2)
        if start - edges[-1] >= shortest and len(motion) - end >= shortest:
            edges.append(cut)
    return [motion[start:end] for start, end in pairwise([*edges, len(motion)]) if end - start >= shortest]


def kinds(parts: Sequence[Motion], count: int | None) -> np.ndarray:
    """`(len(parts),)` the kind of each, from 0, by Ward's clustering of the ways that their limbs take."""
    if count and count > len(parts):
        raise AvatarError(f"{count} activities cannot be told apart in {len(parts)} bouts of movement")
    if count == 1 or len(parts) == 1:
        return np.zeros(len(parts), int)
    outlines = np.array([_outline(part) for part in parts])
    options = [count] if count else list(range(2, min(_MOST_KINDS, len(parts) // 2) + 1))
    if not options:
        return np.zeros(len(parts), int)
    sortings = cut_tree(linkage(outlines, "ward"), options).T
    distances = cdist(outlines, outlines)
    scores = [_silhouette(distances, sorting) for sorting in sortings]
    return sortings[np.argmax(scores)] * bool(count or max(scores) > _CLEAR)


def _outline(part: Motion) -> Array:
    """The places at equal distances along the way, from the first, with the leading limb first."""
    way = np.cumsum(np.maximum(part.speeds - 1, 0).sum(axis=1))
    rows = np.searchsorted(way, np.linspace(0, 1, _OUTLINE + 1)[1:] * way[-1])
    return np.roll(part.places[rows] - part.places[0], -part.leading, axis=1).ravel()


def _silhouette(distances: Array, sorting: np.ndarray) -> float:
    """How much nearer each is to its own kind than to the next, from -1 to 1, on average."""
    members = sorting[:, None] == np.arange(sorting.max() + 1)
    means = distances @ members / np.maximum(members.sum(axis=0) - members, 1)
    own, next_best = means[members], np.where(members, np.inf, means).min(axis=1)
    return float(np.mean((next_best - own) / (np.maximum(own, next_best) + SMALLEST) * (own > 0)))
