"""Which samples are bad frames, and which of the rest lie on the outside of the cloud."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.limits.sphere import angle_between, cells, flatten, heading, one_per_cell, travel

_MOST_SAMPLES = 50_000
_FINEST_CELL = np.radians(0.7)
_FRIENDS = 12  # neighbours through which a sample can be joined to the rest
_LONGEST_STEP = np.radians(12.0)  # between frames of a real movement
_SMALLEST_GROUP = 0.05  # share of the samples that a separate group needs to be believed
_CROWD = 20  # a void is real if a ball of its size beside it holds this many samples
_VOID_RADII = np.radians([3.0, 50.0])
_ROUNDING = 2.5  # a margin says that detail is not to be trusted, so voids are this many times as large
_GAP = 0.045  # from the outermost samples to the true boundary, as a share of the void's radius
FLAT = np.radians(0.4)
"""Samples that stray no further than this from a plane, such as swings with no twist, lie in it."""


class Cloud:
    """Orientations `(N, 4)`, indexed for neighbour searches."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self._tree = KDTree(np.vstack([points, -points]), balanced_tree=False)

    def nearest(self, queries: Array, count: int = 1) -> tuple[Array, np.ndarray]:
        """The angles to the `count` nearest points, and their rows. One neighbour adds no axis."""
        chords, rows = self._tree.query(queries, min(count, 2 * len(self.points)))
        return 4 * np.arcsin(np.minimum(chords / 2, 1.0)), rows % len(self.points)

    def sum_of(self, values: Array, neighbours: np.ndarray) -> Array:
        """For each point, the sum of its neighbours' four-vectors, allowing for their signs."""
        signs = np.sign(np.einsum("ni,nki->nk", self.points, self.points[neighbours]))
        return np.einsum("nk,nki->ni", signs, values[neighbours])


@dataclass(frozen=True)
class Rim:
    """What the boundary is fitted to.

    Attributes:
        good: The samples without the bad frames, thinned where they are dense.
        rim: `(R, 4)` those that an empty ball touches, moved out by the margin.
        voids: `(R, 4)` those balls' centres, moved likewise.
        radii: `(R,)` their radii, which are larger where samples are sparse.
        flat: `(0 to 2, 4)` directions in which the samples have no thickness.
        margin: Radians.
        recorded: Whether the samples are frames of a movement, rather than independent.
        kept: `(N,)` False for each sample that was dropped.
    """

    good: Cloud
    rim: Array
    voids: Array
    radii: Array
    flat: Array
    margin: float
    recorded: bool
    kept: np.ndarray


def find_rim(samples: Array, margin: float, trim: float) -> Rim:
    """Drop the bad frames and the rarest share `trim` of `samples`, and feel round the rest with balls."""
    rows, cell_of = _thin(samples)
    cloud = Cloud(samples[rows])
    angles, neighbours = cloud.nearest(cloud.points, _CROWD + 1)
    radii = np.median(angles[neighbours, -1], axis=1)
    links = _mutual(neighbours[:, 1 : _FRIENDS + 1])

    steps = angle_between(samples[:-1], samples[1:])
    if (passes := _passes(samples, steps)) is not None:
        smooth = np.flatnonzero(steps < _LONGEST_STEP)
        links = links + coo_array((np.ones(len(smooth)), (cell_of[smooth], cell_of[smooth + 1])), links.shape)
        radii = np.maximum(radii, Cloud(passes).nearest(cloud.points, _CROWD)[0][:, -1])

    good = _in_a_large_group(links, cell_of)
    if passes is None:
        good &= ~_haze(angles[:, -1], good, cell_of)
    good &= ~_likely_strays(angles, neighbours, good)
    good &= radii <= np.quantile(radii[cell_of[good[cell_of]]], 1 - trim)

    flat = _flat_directions(cloud.points[good])
    inwards = cloud.sum_of(cloud.points, neighbours)[good]
    cloud = Cloud(flatten(cloud.points[good], flat))
    # Balls any smaller would find a boundary round each dense knot.
    spacing = np.maximum(radii[good], _typical(radii[good])).clip(*_VOID_RADII)
    radii = np.maximum(spacing, min(_ROUNDING * margin, _VOID_RADII[1]))
    touched, normals = _touch(cloud, radii + margin, inwards, flat)
    points, radii = cloud.points[touched], radii[touched]
    out = margin + np.maximum(_GAP * spacing[touched], 0.5 * FLAT)
    rim, voids = travel(points, normals, out), travel(points, normals, out + radii)
    return Rim(cloud, rim, voids, radii, flat, margin, passes is not None, good[cell_of])


def _passes(samples: Array, steps: Array) -> Array | None:
    """If the rows are a recording's frames, one for each pass: the frames between say nothing new."""
    extent = angle_between(samples, np.roll(samples, len(samples) // 2, axis=0)).mean()
    rows = np.unique(np.cumsum(steps) // (0.25 * extent + 1e-9), return_index=True)[1]
    return samples[rows] if _CROWD <= len(rows) < len(samples) / 2 else None


def _in_a_large_group(links: coo_array, cell_of: np.ndarray) -> np.ndarray:
    groups = connected_components(links, directed=False)[1]
    sizes = np.bincount(groups[cell_of])
    return sizes[groups] >= min(_SMALLEST_GROUP * len(cell_of), sizes.max())


def _haze(radii: Array, good: np.ndarray, cell_of: np.ndarray) -> np.ndarray:
    """Bad frames so many that they join up with a sparse edge: a few samples that fill most orientations."""
    thin = radii > _typical(radii[good]) / 1.6
    filled = np.sum((radii - np.sin(radii))[good & thin]) / (np.pi * _CROWD)
    return thin & (filled > 0.3) & (thin[cell_of].mean() < 2 * _SMALLEST_GROUP)


def _likely_strays(angles: Array, neighbours: np.ndarray, good: np.ndarray) -> np.ndarray:
    """For each bad frame just off the cloud, two of the loneliest samples: more will lie nearer still."""
    loneliness = angles[:, 1:9].mean(axis=1)
    loneliness = loneliness / np.median(loneliness[neighbours], axis=1)
    count = 2 * np.sum(~good & (good[neighbours].mean(axis=1) > 0.5))
    ranks = np.argsort(np.argsort(-loneliness * good))
    return ranks < min(count, 0.05 * len(good))


def _flat_directions(points: Array) -> Array:
    """A handful of poses is flat by chance, and is given none."""
    if len(points) < _CROWD:
        return np.empty((0, 4))
    axes = np.linalg.eigh(points.T @ points)[1].T[:3]
    return axes[np.quantile(np.abs(points @ axes.T), 0.998, axis=0) < np.sin(0.4 * FLAT)][:2]


def _thin(samples: Array) -> tuple[np.ndarray, np.ndarray]:
    """At most `_MOST_SAMPLES` rows, and which of them stands for each sample. Sparse parts keep all."""
    size = _FINEST_CELL
    while True:
        _, rows, cell_of = np.unique(cells(samples, size), return_index=True, return_inverse=True)
        if len(rows) <= _MOST_SAMPLES:
            return rows, cell_of
        size *= 1.1 * (len(rows) / _MOST_SAMPLES) ** (1 / 3)


def _mutual(neighbours: np.ndarray) -> coo_array:
    """Links between samples that are each other's neighbours. A bad frame's neighbours have nearer ones."""
    size, count = neighbours.shape
    ends = (np.repeat(np.arange(size), count), neighbours.ravel())
    links = coo_array((np.ones(neighbours.size), ends), (size, size)).tocsr()
    return links.multiply(links.T)


def _typical(radii: Array) -> float:
    """The median by volume, which a dense knot of samples does not sway."""
    ordered = np.sort(radii)
    volume = np.cumsum(ordered**3)
    return ordered[np.searchsorted(volume, 0.5 * volume[-1])]


def _touch(cloud: Cloud, radii: Array, inwards: Array, flat: Array) -> tuple[np.ndarray, Array]:
    """Push a ball out from each sample. Gives the rows where empty ones rest, and the way to each."""
    # Some set out at random, to find both sides of a thin cloud, or all sides of a handful of poses.
    random = np.random.default_rng(0)
    extra = random.integers(len(radii), size=max(len(radii) // 3, 3000))
    rows = np.concatenate([np.arange(len(radii)), extra])
    inwards = np.vstack([inwards, np.zeros((len(extra), 4))]) + 1e-6 * random.normal(size=(len(rows), 4))
    outwards = -heading(cloud.points[rows], flatten(inwards, flat))
    for needed in (0.55, 0.75, 0.9):
        centres = travel(cloud.points[rows], outwards, radii[rows])
        room, rows = cloud.nearest(centres)
        empty = room > needed * radii[rows]
        rows, outwards = rows[empty], heading(cloud.points[rows[empty]], centres[empty])
    if len(rows) < 20:
        raise AvatarError("the samples reach every orientation, so there is no limit to learn")
    apart = one_per_cell(travel(cloud.points[rows], outwards, radii[rows]), 0.6 * np.median(radii[rows]))
    return rows[apart], outwards[apart]
