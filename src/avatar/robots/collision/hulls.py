"""A few small convex hulls that enclose a link's shapes tightly."""

import hashlib
import math
import os
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.files.output import writing
from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, transform
from avatar.kinematics.description import Link, Shape
from avatar.kinematics.meshes import shape_meshes
from avatar.robots.collision.convex import distance

_CACHE_VERSION = 2
_TOLERANCE = 0.001  # m: a hull drops the vertices that it passes this near, and is padded by as much
_MOST_VERTICES = 64  # in a hull, since a distance takes time in proportion
_SLABS = 8  # the most pieces that a mesh is cut into
_WORTH_A_CUT = 0.001  # m: a cut must save a layer this thick, spread over the whole mesh's hull
_PROBES = 80  # directions whose extreme points stand for a slab while the cuts are chosen
_RIM = 24  # corners of the polygon around a cylinder
_OVERHANG = (
    0.01  # m: a visual that stands out further than this shows that the collision shapes are too small
)


class Hull(NamedTuple):
    """All that is within `padding` metres of the convex hull of `vertices` `(N, 3)`."""

    vertices: Array
    padding: float = 0.0

    def moved(self, T_new_old: Array) -> "Hull":
        """The same solid in another frame."""
        return Hull(transform(T_new_old, self.vertices), self.padding)


def all_vertices(hulls: list[Hull]) -> Array:
    """`(N, 3)`, even of no hulls."""
    return np.concatenate([np.empty((0, 3)), *(hull.vertices for hull in hulls)])


def link_hulls(link: Link) -> list[Hull]:
    """In the link's frame: around its collision shapes, and any visual that these leave uncovered."""
    hulls = [hull for shape in link.collisions for hull in shape_hulls(shape)]
    covered = all_vertices(hulls)
    padding = max((hull.padding for hull in hulls), default=0.0)
    for visual in map(shape_hulls, link.visuals):
        if not len(covered) or any(_overhang(hull, covered) > padding + _OVERHANG for hull in visual):
            hulls += visual
    return hulls


def _overhang(hull: Hull, others: Array) -> float:
    """How far `hull` stands out of the convex hull of the points `others`."""
    return hull.padding + _furthest(hull.vertices, others, np.full(len(hull.vertices), np.inf))[1]


def shape_hulls(shape: Shape) -> list[Hull]:
    """In the frame of the shape's link. A mesh that cannot be found or read has none."""
    own = replace(shape, origin=IDENTITY, rgba=None)
    hulls = _mesh_hulls(own) if shape.kind == "mesh" else [_primitive_hull(own)]
    return [hull.moved(np.array(shape.origin)) for hull in hulls]


def _primitive_hull(shape: Shape) -> Hull:
    if shape.kind == "box":
        return Hull(shape_meshes(shape)[0].vertices)
    if shape.kind == "sphere":
        return Hull(np.zeros((1, 3)), shape.size[0])
    radius, length = shape.size
    ends = (-length / 2, length / 2)
    if shape.kind == "capsule":
        return Hull(np.outer(ends, vec.Z), radius)
    rim = radius / math.cos(math.pi / _RIM) * np.exp(2j * np.pi * np.arange(_RIM) / _RIM)
    return Hull(np.array([(corner.real, corner.imag, z) for z in ends for corner in rim]))


def _mesh_hulls(shape: Shape) -> list[Hull]:
    """Kept in the user's cache, if there can be one, since a robot's meshes take seconds to read and cut."""
    if shape.mesh is None:
        return []
    cached = None
    with suppress(OSError, RuntimeError, ValueError, EOFError):  # RuntimeError: the user has no home.
        cached = _cache_file(shape.mesh, shape.size)
        rows = np.load(cached)
        return [Hull(rows[rows[:, 0] == n, 2:], rows[rows[:, 0] == n, 1][0]) for n in np.unique(rows[:, 0])]
    triangles = [mesh.vertices[mesh.faces] for mesh in shape_meshes(shape)]
    hulls = enclose(np.concatenate(triangles)) if triangles else []
    if cached and hulls:
        with suppress(OSError, AvatarError), writing(cached) as temporary:
            np.save(
                temporary, [(n, pad, *vertex) for n, (points, pad) in enumerate(hulls) for vertex in points]
            )
    return hulls


def _cache_file(mesh: Path, scale: tuple[float, ...]) -> Path:
    status = mesh.stat()
    key = repr((_CACHE_VERSION, mesh.resolve(), status.st_size, status.st_mtime_ns, scale))
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "avatar", "hulls")
    return folder / f"{hashlib.sha256(key.encode()).hexdigest()}.npy"


def enclose(triangles: Array) -> list[Hull]:
    """Hulls that hold all of `triangles` `(N, 3, 3)`: slabs across whichever axis leaves the least volume."""
    triangles = triangles[np.isfinite(triangles).all(axis=(1, 2))]
    if not len(triangles):
        return []
    probes = np.random.default_rng(0).normal(size=(_PROBES, 3))
    _, pieces = min((_cut(triangles, axis, probes) for axis in range(3)), key=lambda cut: cut[0])
    return [Hull(*_simplify(np.concatenate(piece))) for piece in pieces if sum(map(len, piece))]


def _cut(triangles: Array, axis: int, probes: Array) -> tuple[float, list[list[Array]]]:
    """The cost of the best cuts across `axis`, and the points of the thin slabs that make up each piece."""
    from scipy.spatial import ConvexHull

    planes = np.linspace(triangles[..., axis].min(), triangles[..., axis].max(), _SLABS + 1)
    slabs = [_between(triangles, axis, low, high) for low, high in pairwise(planes)]
    outlines = [slab[(probes @ slab.T).argmax(axis=1)] if len(slab) else slab for slab in slabs]

    def measure(start: int, stop: int) -> tuple[float, float]:
        points = np.concatenate(outlines[start:stop])
        hull = ConvexHull(points, qhull_options="QJ") if len(points) else None  # QJ: flat ones too
        return (hull.volume, hull.area) if hull else (0.0, 0.0)

    price = _WORTH_A_CUT * measure(0, _SLABS)[1]
    best: list[tuple[float, list[int]]] = [(0.0, [0])]  # for the first n slabs: the cost, and where to cut
    for stop in range(1, _SLABS + 1):
        best.append(min((cost + price + measure(cuts[-1], stop)[0], [*cuts, stop]) for cost, cuts in best))
    cost, cuts = best[-1]
    return cost, [slabs[start:stop] for start, stop in pairwise(cuts)]


@kernel
def _between(triangles: Array, axis: int, low: float, high: float) -> Array:
    """The corners `(N, 3)` of what lies of `triangles` between two planes across `axis`."""
    out, count = np.empty((6 * len(triangles), 3)), 0
    for triangle in triangles:
        for corner in range(3):
            start, end = vec.load(triangle[corner]), vec.load(triangle[corner - 1])
            first, last = triangle[corner, axis], triangle[corner - 1, axis]
            if low <= first <= high:
                vec.store(out[count], start)
                count += 1
            for plane in (low, high):
                if (first - plane) * (last - plane) < 0.0:
                    vec.store(out[count], vec.lerp(start, end, (plane - first) / (last - first)))
                    count += 1
    return out[:count]


@kernel
def _simplify(points: Array) -> tuple[Array, float]:
    """Few of `points`, and how far the others lie outside their hull. The furthest is added each time."""
    kept, bounds = np.empty((_MOST_VERTICES, 3)), np.full(len(points), np.inf)
    vec.store(kept[0], vec.load(points[0]))
    for count in range(1, _MOST_VERTICES + 1):
        index, outside = _furthest(points, kept[:count], bounds)
        if outside <= _TOLERANCE or count == _MOST_VERTICES:
            break
        vec.store(kept[count], vec.load(points[index]))
    return kept[:count], outside


@kernel
def _furthest(points: Array, hull: Array, bounds: Array) -> tuple[int, float]:
    """Which of `points` is furthest from the hull, and how far. Tightens `bounds` on their distances."""
    best, furthest, simplex = 0, 0.0, np.zeros((3, 2), np.int64)
    for index in range(len(points)):
        if bounds[index] > furthest:
            bounds[index] = distance(
                points[index : index + 1], hull, (vec.ZERO, quat.IDENTITY), simplex, np.inf
            )[0]
            if bounds[index] > furthest:
                best, furthest = index, bounds[index]
    return best, furthest
