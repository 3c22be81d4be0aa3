"""A whole robot's shapes, and which of them must keep how far apart."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from avatar.core.jit import State, kernel
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, compose, compose_into, invert
from avatar.kinematics.description import Link, Shape
from avatar.kinematics.motion import FIXED, Table, forward
from avatar.kinematics.tree import Tree
from avatar.robots.collision.contacts import TABLE, Obstacles
from avatar.robots.collision.hulls import Hull, all_vertices, link_hulls, shape_hulls
from avatar.robots.collision.pairs import BODY, GROUP, PAIR, SOLID, pair_gap, place, relative

_TOUCH = 0.001  # m: the clearance of parts that are meant to come close, such as a hand and the table
_HAND_LINKS = 3  # An arm's last links are its wrist and hand.
_NEIGHBOURS = 3  # joints: links this near in the chain may be built to nest in each other
_USUAL_SHARE = 0.25  # of their usual distance: the most clearance that is asked of neighbours
_PARTED = 0.1  # of the arm's length: neighbours that never part by this much stay close
_OFTEN = 0.3  # of all poses
_SAMPLES = 200  # random poses in which neighbours are measured
_AT_LIMITS = 0.1  # about the share of them that has a joint at each limit, where neighbours come nearest
_UNSEEN = 0.25  # of the range of distances in those poses: how much nearer other poses might come
_GUESSED_RADIUS = 0.08  # of the arm's length, for links whose shape is unknown
_GUESSED_FITTING = 0.02  # the same, for what is fitted to an arm, such as a finger or a camera
_SHORTEST_ARM = 0.1  # m
_ANCHOR = np.dtype([("link", "i8"), ("anchor", "i8"), ("T_carrier_anchor", "f8", 7)])
"""A body's first link in the whole tree, and a link there that is fixed to the body's carrier."""


class RobotShapes:
    """The solids of `tree`, the whole robot in the room frame, of which `chain` is the driven part.

    Args:
        arms: The names of each arm's joints, from the shoulder outwards.
        clearance: Metres to keep between surfaces.

    Attributes:
        outlines: For each link of `tree`, the vertices `(N, 3)` of its solids, in its own frame.
        guessed: The links whose meshes are missing, or all if the description has no shapes.
        lowest: The height of the lowest point that no driven joint moves, in metres.
    """

    def __init__(self, tree: Tree, chain: Tree, arms: Sequence[Sequence[str]], clearance: float) -> None:
        self._tree, self._chain = tree, chain
        self._undriven = [(name, at) for at, name in enumerate(tree.joints) if name not in chain.joints]
        by_link, self.guessed = _all_hulls(tree, chain)
        self.outlines = [all_vertices(hulls) for hulls in by_link]
        self._bodies, self._anchors, body_of = _bodies(tree, chain)
        _mount(tree.table, tree.neutral, self._anchors, self._bodies)
        rest = tree.poses(tree.neutral)
        T_body_link = compose(invert(rest[self._anchors["link"][body_of]]), rest)
        owners = sorted((link for link, own in enumerate(by_link) for _ in own), key=body_of.__getitem__)
        hulls = [hull.moved(T_body_link[link]) for link in dict.fromkeys(owners) for hull in by_link[link]]
        self._names = [tree.links[link] for link in owners]
        self._vertices = all_vertices(hulls)
        self._solids = _solids(hulls, np.array(owners, int), body_of[owners], self._bodies)
        carriers = self._bodies["carrier"][self._solids["body"]]
        self._solids["lift"] = _table_clearances(chain, arms, clearance)[carriers]
        self._pairs = self._watched_pairs(carriers, clearance)
        self._groups = _groups(self._pairs, self._solids)
        placed = (self._bodies["origin"][body] for body in self._solids["body"])
        fixed = [
            hull.moved(T) for hull, T, carrier in zip(hulls, placed, carriers, strict=True) if not carrier
        ]
        self.lowest = min((hull.vertices[:, 2].min() - hull.padding for hull in fixed), default=math.inf)

    def obstacles(self, table: float) -> Obstacles:
        """A fresh copy, with a table at this height in metres, and the undriven joints at neutral."""
        bodies, groups, pairs = self._bodies.copy(), self._groups.copy(), self._pairs.copy()
        return Obstacles(
            bodies, self._solids, self._vertices, groups, pairs, float(table), self._tree.neutral
        )

    def set_undriven(self, obstacles: Obstacles, joints: Mapping[str, float]) -> None:
        """Move the parts that undriven joints carry. Other names, and values not finite, are ignored."""
        measured, changed = obstacles.measured, False
        for name, column in self._undriven:
            value = joints.get(name, math.nan)
            if math.isfinite(value) and value != measured[column]:
                measured[column], changed = value, True
        if changed:
            _mount(self._tree.table, measured, self._anchors, obstacles.bodies)

    def describe_pair(self, pair: int) -> str:
        """What is in the way in the contact with this id: the table, or the name of a link."""
        return "the table" if pair == TABLE else self._names[self._pairs["b"][pair]]

    def _watched_pairs(self, carriers: np.ndarray, clearance: float) -> Table:
        """All but those that one joint joins, which its limits guard, and neighbours that need no watch."""
        paths = [set(self._chain.path(link)) for link in self._chain.links]
        joints_between = np.array([[len(one ^ other) for other in paths] for one in paths])
        between = joints_between[carriers[:, None], carriers]
        a, b = np.nonzero((carriers[:, None] > carriers) & (between > 1))
        pairs, near = np.zeros(len(a), PAIR), between[a, b] <= _NEIGHBOURS
        pairs["a"], pairs["b"], pairs["normal"], pairs["floor"] = a, b, vec.Z, -np.inf
        clearances = np.full(len(pairs), clearance)
        # More than a touch across two joints would cost a compact wrist much of its range.
        clearances[near] = self._neighbours(
            pairs[near], np.where(between[a, b][near] == 2, _TOUCH, clearance)
        )
        pairs["clearance"] = clearances
        pairs = pairs[~np.isnan(clearances)]
        return pairs[np.lexsort(self._solids["body"][[pairs["b"], pairs["a"]]])]

    def _neighbours(self, pairs: Table, most: Array) -> Array:
        """The clearance for each pair of neighbours, up to `most`, from their distances in random poses.

        It is NaN for those that usually overlap, and for those that stay close and either overlap often or
        never come near touching. They are parts of one joint.
        """
        chain, parted = self._chain, _PARTED * _arm_length(self._chain)
        drawn = np.random.default_rng(0).uniform(-_AT_LIMITS, 1 + _AT_LIMITS, (_SAMPLES, len(chain.joints)))
        poses = chain.poses(chain.span[0] + drawn.clip(0, 1) * np.ptp(chain.span, axis=0))
        far = max(parted, most.max(initial=0.0) / _USUAL_SHARE)
        distances = _distances(self._bodies, self._solids, self._vertices, pairs, poses, far)
        least, often, usual, greatest = np.quantile(distances, (0, _OFTEN, 1 / 2, 1), axis=0)
        clearances = np.minimum(_USUAL_SHARE * usual, most)
        apart = least - _UNSEEN * (greatest - least) > clearances
        return np.where((usual <= 0.0) | ((greatest < parted) & ((often <= 0.0) | apart)), np.nan, clearances)


def _arm_length(chain: Tree) -> float:
    offsets = np.linalg.norm(chain.table["origin"][:, :3], axis=1)
    return max(_SHORTEST_ARM, *(offsets[chain.path(link)[2:]].sum() for link in chain.links))


def _all_hulls(tree: Tree, chain: Tree) -> tuple[list[list[Hull]], list[str]]:
    bare = not any(part.visuals or part.collisions for part in tree.parts)
    driven = {tree.index(joint.child) for joint in chain.moving}
    hulls, guessed, length = [link_hulls(part) for part in tree.parts], [], _arm_length(chain)
    for index, part in enumerate(tree.parts):
        if not hulls[index] and (part.visuals or part.collisions or (bare and index > 1)):
            carried = not driven.isdisjoint(tree.path(part.name))
            fitting = carried and index not in driven
            hulls[index] = _rods(tree, part, length * (_GUESSED_FITTING if fitting else _GUESSED_RADIUS))
            hulls[index] += [] if carried else _bulk(part, length)
            guessed.append(part.name)
    return hulls, guessed


def _rods(tree: Tree, link: Link, radius: float) -> list[Hull]:
    """One to each child of `link`."""
    ends = [joint.origin[:3] for joint in tree.edges if joint.parent == link.name] or [vec.ZERO]
    return [Hull(np.array([vec.ZERO, end]), radius) for end in ends]


def _bulk(link: Link, longest: float) -> list[Hull]:
    """The solid box that would have the link's inertia, unless that is made up, as it often is."""
    moments = np.diag(link.inertia)
    sides = np.sqrt(6 * (moments.sum() - 2 * moments).clip(0) / (link.mass if link.mass > 0.0 else np.inf))
    return (
        shape_hulls(Shape("box", tuple(sides), link.centre))
        if 0 < sides.min() <= sides.max() < longest
        else []
    )


def _bodies(tree: Tree, chain: Tree) -> tuple[Table, Table, np.ndarray]:
    """The bodies, their anchors, and the body of each link.

    What no driven joint carries is anchored to the link that the chain starts from. So the room frame keeps
    to the arms, and an undriven waist turns the legs and the table beneath them.
    """
    driven = {tree.index(joint.child): chain.index(joint.child) for joint in chain.moving}
    base = tree.index(next(joint.parent for joint in tree.edges if joint.name == chain.joints[0]))
    carriers, anchors, body_of = [0], [(0, base, tree.poses(tree.neutral)[base])], [0]
    for link, row in enumerate(tree.table[1:], 1):
        parent = body_of[row["parent"]]
        body_of.append(parent if row["kind"] == FIXED else len(anchors))
        if row["kind"] != FIXED:
            carriers.append(driven.get(link, carriers[parent]))
            _, anchor, T_carrier_anchor = (
                (link, link, np.array(IDENTITY)) if link in driven else anchors[parent]
            )
            anchors.append((link, anchor, T_carrier_anchor))
    bodies = np.zeros(len(carriers), BODY)
    bodies["carrier"] = carriers
    return bodies, np.array(anchors, _ANCHOR), np.array(body_of)


@kernel
def _mount(table: Table, q: Array, anchors: Table, bodies: Table) -> None:
    """Set each body's `origin` on its carrier, for the whole tree's joints at `q`."""
    poses = np.zeros((len(table), 7))
    quat.store(poses[0], quat.IDENTITY)
    forward(table, q, poses)
    for index in range(len(bodies)):
        link, anchor = poses[anchors[index]["link"]], poses[anchors[index]["anchor"]]
        origin = bodies[index]["origin"]
        position, turn = relative(link, anchor)
        vec.store(origin, position)
        quat.store(origin, turn)
        compose_into(anchors[index]["T_carrier_anchor"], origin, origin)


def _solids(hulls: list[Hull], links: np.ndarray, owners: np.ndarray, bodies: Table) -> Table:
    """The solids of `hulls`, which are in their bodies' frames. The bounds of `bodies` are filled in too."""
    solids, sizes = np.zeros(len(hulls), SOLID), np.array([len(hull.vertices) for hull in hulls], int)
    solids["body"], solids["start"], solids["stop"] = owners, sizes.cumsum() - sizes, sizes.cumsum()
    solids["padding"] = [hull.padding for hull in hulls]
    for solid, hull, link in zip(solids, hulls, links, strict=True):
        pieces = solids[links == link]
        solid["link_start"], solid["link_stop"] = pieces["start"].min(), pieces["stop"].max()
        _bound(solid, [hull])
    for body in set(owners.tolist()):
        _bound(bodies[body], [hulls[index] for index in np.flatnonzero(owners == body)])
    return solids


def _bound(row: State, hulls: list[Hull]) -> None:
    low = np.min([hull.vertices.min(axis=0) - hull.padding for hull in hulls], axis=0)
    high = np.max([hull.vertices.max(axis=0) + hull.padding for hull in hulls], axis=0)
    row["centre"], row["half"] = (low + high) / 2, (high - low) / 2
    row["radius"] = max(np.linalg.norm(own - row["centre"], axis=1).max() + padding for own, padding in hulls)


def _table_clearances(chain: Tree, arms: Sequence[Sequence[str]], clearance: float) -> Array:
    """For each link of `chain`. The table may pass through a torso, and through an arm's first link."""
    links = {joint.name: chain.index(joint.child) for joint in chain.moving}
    clearances = np.full(len(chain.links), -np.inf)
    for _, second, *others in arms:
        clearances[[links[joint] for joint in others]] = clearance
        clearances[[links[joint] for joint in (second, *others[-_HAND_LINKS:])]] = _TOUCH
    return clearances


@kernel
def _distances(
    bodies: Table, solids: Table, vertices: Array, pairs: Table, poses: Array, most: float
) -> Array:
    """`(N, pairs)` gaps for `poses` `(N, links, 7)`, cut off at `most` metres."""
    out = np.empty((len(poses), len(pairs)))
    for sample in range(len(poses)):
        place(bodies, poses[sample])
        for pair in range(len(pairs)):
            a, b = bodies[solids[pairs[pair]["a"]]["body"]], bodies[solids[pairs[pair]["b"]]["body"]]
            gap = pair_gap(solids, vertices, pairs[pair], relative(a["pose"], b["pose"]), most)[0]
            out[sample, pair] = min(gap, most)
    return out


def _groups(pairs: Table, solids: Table) -> Table:
    """The runs of `pairs` that have the same two bodies."""
    bodies = solids["body"][np.column_stack([pairs["a"], pairs["b"]])]
    bodies, starts, counts = np.unique(bodies, axis=0, return_index=True, return_counts=True)
    groups = np.zeros(len(starts), GROUP)
    groups["a"], groups["b"], groups["start"], groups["stop"] = *bodies.T, starts, starts + counts
    groups["clearance"], groups["floor"] = np.maximum.reduceat(pairs["clearance"], starts), -np.inf
    return groups
