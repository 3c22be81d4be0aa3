"""Which samples are bad frames, and which of the rest lie on the cloud's surface."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry.vector import TINY
from avatar.limits.sphere import angle_between, cells, flatten, heading, one_per_cell, travel

_MOST_SAMPLES = 50_000  # more would hardly move the boundary, and take longer
_FINEST_CELL = np.radians(0.7)  # samples nearer than a tracker's noise count as one
_CELL_OVERSHOOT = 1.1  # cells grow a little more than should be needed, which saves a round
_LINKS = 12  # neighbours through which a sample can be joined to the rest
_LONGEST_STEP = np.radians(12.0)  # between frames of a real movement
_SMALLEST_GROUP = 0.05  # share of the samples that a separate group needs to be believed
_DENSITY_COUNT = 20  # a void is real if a ball of its size beside it holds this many samples
_VOID_RADII = np.radians([3.0, 50.0])  # from the finest hollow worth following to one that fits anywhere
_ROUNDING = 2.5  # a margin says that detail is not to be trusted, so voids are this many times as large
_GAP = 0.045  # from the outermost samples to the true boundary, as a share of the void's radius
_PASS_LENGTH = 0.25  # of the range's extent: the way after which a recording's frame says something new
_THIN = 1.6  # a sample is in a thin part if its radius is over the typical one divided by this
_EVERYWHERE = 0.3  # thin parts that fill this share of all orientations are no joint's range
_CLOSE_NEIGHBOURS = 8  # whose mean distance says how isolated a sample is
_MOST_ISOLATED = 0.05  # share of the samples that may be dropped for that alone
_FLAT_SHARE, _FLAT_DEPTH = 0.998, 0.4  # a direction is flat if nearly all samples are within this of `FLAT`
_RANDOM_BALLS = 3000  # at least, besides one from each sample
_JITTER = 1e-6  # gives a direction to a ball that has none
_EMPTY = (0.55, 0.75, 0.9)  # of its radius that a ball must have free, after each of three moves
_FEWEST_BALLS = 20  # with fewer, the voids are chance gaps among the samples
_BALL_SPACING = 0.6  # of their radius; balls any closer say the same
FLAT = np.radians(0.4)
"""Samples that are no further than this from a plane, such as swings with no twist, lie in it."""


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
class Surface:
    """What the boundary is fitted to.

    Attributes:
        good: The samples without the bad frames, thinned where they are dense.
        points: `(R, 4)` those that an empty ball touches, moved out by the margin.
        voids: `(R, 4)` those balls' centres, moved likewise.
        radii: `(R,)` their radii, which are larger where samples are sparse.
        flat: `(0 to 2, 4)` directions in which the samples have no thickness.
        margin: Radians.
        recorded: Whether the samples are frames of a movement, rather than independent.
        kept: `(N,)` False for each sample that was dropped.
    """

    good: Cloud
    points: Array
    voids: Array
    radii: Array
    flat: Array
    margin: float
    recorded: bool
    kept: np.ndarray


def find_surface(samples: Array, margin: float, trim: float) -> Surface:
    """Drop the bad frames and the rarest share `trim` of `samples` `(N, 4)`, and probe the rest with balls.

    `margin` is in radians.
    """
    rows, cell_of = _thin(samples)
    cloud = Cloud(samples[rows])
    angles, neighbours = cloud.nearest(cloud.points, _DENSITY_COUNT + 1)
    radii = np.median(angles[neighbours, -1], axis=1)
    links = _mutual(neighbours[:, 1 : _LINKS + 1])

    steps = angle_between(samples[:-1], samples[1:])
    if (passes := _passes(samples, steps)) is not None:
        smooth = np.flatnonzero(steps < _LONGEST_STEP)
        links = links + coo_array((np.ones(len(smooth)), (cell_of[smooth], cell_of[smooth + 1])), links.shape)
        radii = np.maximum(radii, Cloud(passes).nearest(cloud.points, _DENSITY_COUNT)[0][:, -1])

    good = _in_a_large_group(links, cell_of)
    if passes is None:
        good &= ~_uniform_outliers(angles[:, -1], good, cell_of)
    good &= ~_near_outliers(angles, neighbours, good)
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
    outer, voids = travel(points, normals, out), travel(points, normals, out + radii)
    return Surface(cloud, outer, voids, radii, flat, margin, passes is not None, good[cell_of])


def _passes(samples: Array, steps: Array) -> Array | None:
    """If the rows are a recording's frames, one for each pass: the frames between say nothing new."""
    extent = angle_between(samples, np.roll(samples, len(samples) // 2, axis=0)).mean()
    rows = np.unique(np.cumsum(steps) // (_PASS_LENGTH * extent + TINY), return_index=True)[1]
    return samples[rows] if _DENSITY_COUNT <= len(rows) < len(samples) / 2 else None


def _in_a_large_group(links: coo_array, cell_of: np.ndarray) -> np.ndarray:
    groups = connected_components(links, directed=False)[1]
    sizes = np.bincount(groups[cell_of])
    return sizes[groups] >= min(_SMALLEST_GROUP * len(cell_of), sizes.max())


def _uniform_outliers(radii: Array, good: np.ndarray, cell_of: np.ndarray) -> np.ndarray:
    """Bad frames so many that they join up with a sparse edge: a few samples that fill most orientations."""
    thin = radii > _typical(radii[good]) / _THIN
    filled = np.sum((radii - np.sin(radii))[good & thin]) / (np.pi * _DENSITY_COUNT)
    return thin & (filled > _EVERYWHERE) & (thin[cell_of].mean() < 2 * _SMALLEST_GROUP)


def _near_outliers(angles: Array, neighbours: np.ndarray, good: np.ndarray) -> np.ndarray:
    """For each bad frame just off the cloud, two of the most isolated samples: more will lie nearer still."""
    isolation = angles[:, 1 : _CLOSE_NEIGHBOURS + 1].mean(axis=1)
    isolation = isolation / np.median(isolation[neighbours], axis=1)
    count = 2 * np.sum(~good & (good[neighbours].mean(axis=1) > 0.5))
    ranks = np.argsort(np.argsort(-isolation * good))
    return ranks < min(count, _MOST_ISOLATED * len(good))


def _flat_directions(points: Array) -> Array:
    """A handful of poses is flat by chance, and is given none."""
    if len(points) < _DENSITY_COUNT:
        return np.empty((0, 4))
    axes = np.linalg.eigh(points.T @ points)[1].T[:3]
    return axes[np.quantile(np.abs(points @ axes.T), _FLAT_SHARE, axis=0) < np.sin(_FLAT_DEPTH * FLAT)][:2]


def _thin(samples: Array) -> tuple[np.ndarray, np.ndarray]:
    """At most `_MOST_SAMPLES` rows, and which of them stands for each sample. Sparse parts keep all."""
    size = _FINEST_CELL
    while True:
        _, rows, cell_of = np.unique(cells(samples, size), return_index=True, return_inverse=True)
        if len(rows) <= _MOST_SAMPLES:
            return rows, cell_of
        size *= _CELL_OVERSHOOT * (len(rows) / _MOST_SAMPLES) ** (1 / 3)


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
    extra = random.integers(len(radii), size=max(len(radii) // 3, _RANDOM_BALLS))
    rows = np.concatenate([np.arange(len(radii)), extra])
    inwards = np.vstack([inwards, np.zeros((len(extra), 4))]) + _JITTER * random.normal(size=(len(rows), 4))
    outwards = -heading(cloud.points[rows], flatten(inwards, flat))
    for needed in _EMPTY:
        centres = travel(cloud.points[rows], outwards, radii[rows])
        room, rows = cloud.nearest(centres)
        empty = room > needed * radii[rows]
        rows, outwards = rows[empty], heading(cloud.points[rows[empty]], centres[empty])
    if len(rows) < _FEWEST_BALLS:
        raise AvatarError("the samples reach every orientation, so there is no limit to learn")
    apart = one_per_cell(
        travel(cloud.points[rows], outwards, radii[rows]), _BALL_SPACING * np.median(radii[rows])
    )
    return rows[apart], outwards[apart]
