"""How far the arms are from the robot's body, each other and the table."""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, transform
from avatar.kinematics.description import Link, Shape
from avatar.kinematics.motion import Table, point_on
from avatar.kinematics.tree import Tree
from avatar.robots.collision.capsules import link_capsules

CAPSULE = np.dtype([("link", "i8"), ("ends", "f8", 6), ("radius", "f8")])
PAIR = np.dtype([("a", "i8"), ("b", "i8"), ("apart", "f8")])
"""The axes of capsules `a` and `b` touch at the distance `apart`. If `b` is `TABLE`, that is a height."""
TABLE = -1

_SLIGHT = 0.03  # m
_STRIP = 0.18  # of the arm's length: the width of the body's capsules
_BARE_RADIUS = 0.08  # of the arm's length, for links whose shape is unknown


def robot_capsules(tree: Tree, chain: Tree) -> Table:
    """Capsules around all of `tree`, each on the link of `chain` that carries it.

    A link's shape is guessed if its meshes cannot be found, or if the robot has no shapes at all.
    """
    rest, rows = tree.poses(tree.neutral), []
    moving = {0: 0} | {tree.index(joint.child): chain.index(joint.child) for joint in chain.moving}
    carriers: list[int] = []
    length = max(0.1, *(_length(chain, link) for link in chain.links))
    bare = not any(part.visuals or part.collisions for part in tree.parts)
    for index, part in enumerate(tree.parts):
        carrier = index if index in moving else carriers[tree.table["parent"][index]]
        carriers.append(carrier)
        width = _STRIP * length if carrier == 0 else math.inf
        capsules = link_capsules(part, width)
        if not len(capsules) and (part.visuals or part.collisions or (bare and index > 1)):
            capsules = link_capsules(_guessed(tree, part, length, bulky=carrier == 0), width)
        ends = transform(compose(invert(rest[carrier]), rest[index]), capsules[:, :6].reshape(-1, 3))
        rows += [(moving[carrier], *row) for row in zip(ends.reshape(-1, 6), capsules[:, 6], strict=True)]
    return np.array(rows, CAPSULE)


def _guessed(tree: Tree, link: Link, length: float, bulky: bool) -> Link:
    """`link` as a rod to each child and, if `bulky`, the solid box that would have its inertia."""
    shapes = []
    for end in [vec.load(np.array(joint.origin)) for joint in tree.edges if joint.parent == link.name] or [
        vec.ZERO
    ]:
        origin = (*vec.scale(end, 0.5), *quat.between(vec.Z, vec.unit(end)))
        shapes.append(Shape("capsule", (_BARE_RADIUS * length, vec.norm(end)), origin))
    moments = np.diag(link.inertia)
    sides = np.sqrt(6 * (moments.sum() - 2 * moments).clip(0) / max(link.mass, 1e-9))
    if bulky and 0 < sides.min() <= sides.max() < length:  # Many descriptions have made-up inertias.
        shapes.append(Shape("box", tuple(sides), link.centre))
    return Link(link.name, collisions=tuple(shapes))


def _length(chain: Tree, link: str) -> float:
    return float(np.linalg.norm(chain.table["origin"][chain.path(link)[2:], :3], axis=1).sum())


def watched_pairs(chain: Tree, capsules: Table, table: float, home: Array, clearance: float) -> Table:
    """The pairs to keep apart: all but neighbours, and those that never come near or hardly ever part.

    Capsules are fatter than the links. Where two are too close at `home`, that much is allowed, and
    so is a slight overlap of an arm and the body in the description's own zero pose. The table makes
    such allowances only for an arm's first two links, which stand on it.
    """
    pairs, parents = _all_pairs(chain, capsules, table), chain.table["parent"].clip(0)
    drawn = np.random.default_rng(0).uniform(*chain.span, (300, len(home)))
    gaps, ends = np.empty((len(drawn) + 2, len(pairs))), np.empty((len(capsules), 6))
    for poses, row in zip(chain.poses([home, chain.neutral, *drawn]), gaps, strict=True):
        measure_gaps(capsules, pairs, poses, ends, row)
    on_table = pairs["b"] == TABLE
    a, b = capsules["link"][pairs["a"]], np.where(on_table, 0, capsules["link"][pairs["b"]])
    close_kin = parents[parents[a]] == b
    strict = on_table & ~close_kin
    usual = np.where((b == 0) & ~on_table & (gaps[1] > -_SLIGHT), gaps[:2].min(axis=0), gaps[0])
    pairs["apart"] += np.where(strict, 0.0, np.minimum(usual - 1.5 * clearance, 0.0))
    often = (gaps < clearance).mean(axis=0)
    touching = (often > 0.8) | (close_kin & ~on_table & ((usual < clearance) | (often > 0.1)))
    return pairs[(strict | ~touching) & (gaps.min(axis=0) < clearance + 0.3 * np.ptp(gaps, axis=0))]


def _all_pairs(chain: Tree, capsules: Table, table: float) -> Table:
    links, radii = capsules["link"], capsules["radius"]
    a, b = np.nonzero((links[:, None] > links) & (chain.table["parent"][links][:, None] != links))
    moving = np.flatnonzero((links > 0) & math.isfinite(table))
    pairs = np.zeros(len(a) + len(moving), PAIR)
    pairs["a"], pairs["b"] = np.r_[a, moving], np.r_[b, np.full(len(moving), TABLE)]
    pairs["apart"] = np.r_[radii[a] + radii[b], radii[moving] + table]
    return pairs


@kernel
def place(capsules: Table, poses: Array, ends: Array) -> None:
    """Fill `ends` `(capsules, 6)` with the capsules' ends in the room."""
    for index in range(len(capsules)):
        capsule = capsules[index]
        for at in (0, 3):
            vec.store(ends[index], point_on(poses[capsule["link"]], vec.load(capsule["ends"], at)), at)


@kernel
def measure_gaps(capsules: Table, pairs: Table, poses: Array, ends: Array, gaps: Array) -> None:
    """`place` the capsules, and fill `gaps` with each pair's distance, surface to surface."""
    place(capsules, poses, ends)
    for index in range(len(pairs)):
        gaps[index] = gap(pairs[index], ends)[0]


@kernel
def gap(pair: np.void, ends: Array) -> tuple[float, Vec, Vec]:
    """The distance between a pair's surfaces, the nearest point of a's axis, and the way that parts them."""
    a0, a1 = vec.load(ends[pair["a"]]), vec.load(ends[pair["a"]], 3)
    if pair["b"] == TABLE:
        lowest = a0 if a0[2] < a1[2] else a1
        return lowest[2] - pair["apart"], lowest, vec.Z
    b0 = vec.load(ends[pair["b"]])
    u, v, w = vec.sub(a1, a0), vec.sub(vec.load(ends[pair["b"]], 3), b0), vec.sub(a0, b0)
    uu, uv, vv, uw, vw = (
        vec.dot(u, u) + 1e-12,
        vec.dot(u, v),
        vec.dot(v, v) + 1e-12,
        vec.dot(u, w),
        vec.dot(v, w),
    )
    s = min(max((uv * vw - vv * uw) / (uu * vv - uv * uv + 1e-30), 0.0), 1.0)
    t = min(max((uv * s + vw) / vv, 0.0), 1.0)
    s = min(max((uv * t - uw) / uu, 0.0), 1.0)
    nearest = vec.along(a0, u, s)
    between = vec.sub(nearest, vec.along(b0, v, t))
    return vec.norm(between) - pair["apart"], nearest, vec.unit(between)
