"""How near a robot is to the table and to itself, and which way its joints would part them.

A *body* is a set of links that are fixed to each other, and its shape is a few convex *solids*. A *gap* is
the distance between two surfaces less the clearance that they should keep, in metres, so it is negative
inside that clearance. `poses` is `T_room_link` `(links, 7)` for `Robot.chain`, and `table` is that chain's.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import lean_kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose_into
from avatar.kinematics.motion import FIXED, Table, point_on, screw
from avatar.robots.collision.convex import distance, separation, support

_BOUNDS = [("centre", "f8", 3), ("half", "f8", 3), ("radius", "f8"), ("at", "f8", 3)]
BODY = np.dtype([("carrier", "i8"), ("origin", "f8", 7), ("pose", "f8", 7), *_BOUNDS])
"""It rides on the chain's link `carrier`, at `origin`. Body 0 is the room itself, and holds the table.

A box of `half` sides and a sphere of `radius` enclose it, both about its `centre`. `pose` and `at` are where
the body and that centre last were in the room.
"""
_RANGES = [("start", "i8"), ("stop", "i8"), ("link_start", "i8"), ("link_stop", "i8")]
SOLID = np.dtype([("body", "i8"), ("padding", "f8"), ("lift", "f8"), *_RANGES, *_BOUNDS])
"""The hull of `vertices[start:stop]`, padded, and a piece of the link that `link_start:link_stop` outline.

`lift` is its clearance from the table, or minus infinity.
"""
PAIR = np.dtype([("a", "i8"), ("b", "i8"), ("clearance", "f8"), ("normal", "f8", 3)])
"""Two solids to keep apart. `normal` is the direction that last parted them, where the next search starts."""
GROUP = np.dtype([("a", "i8"), ("b", "i8"), ("clearance", "f8"), ("start", "i8"), ("stop", "i8")])
"""Two bodies, whose solids make up `pairs[start:stop]`, and the most clearance among those."""
TABLE = -1
"""The id of any contact with the table. Other ids are indices of `pairs`."""

_TILTS = ((0.0, 0.0), (0.18, 0.08), (-0.08, 0.18), (-0.18, -0.08), (0.08, -0.18))
"""Slopes by which a solid might rock on the table. The vertex that each would lower most is a contact."""


class Obstacles(NamedTuple):
    """What one controller keeps its robot clear of, from `Robot.obstacles`. The kernels write to it.

    Attributes:
        vertices: `(N, 3)`, each in its body's frame.
        table_height: Metres, in the frame of body 0; minus infinity if there is no table.
        measured: The latest known value of each joint of the whole robot that is not driven.
    """

    bodies: Table
    solids: Table
    vertices: Array
    groups: Table
    pairs: Table
    table_height: float
    measured: Array


@lean_kernel
def least_gap(obstacles: Obstacles, poses: Array, within: float) -> float:
    """The least gap at `poses`, or `within` if none is less."""
    bodies, solids, vertices, groups, pairs, table_height, _ = obstacles
    place(bodies, solids, poses)
    up, level = _table_plane(bodies, table_height)
    for index in range(len(solids)):
        solid = solids[index]
        if _above_table(solid, up, level) < within:
            within = min(within, _table_gap(bodies, solid, vertices, up, level, up)[0])
    for index in range(len(groups)):
        group = groups[index]
        if _spheres_near(bodies[group["a"]], bodies[group["b"]], within + group["clearance"]):
            for pair in range(group["start"], group["stop"]):
                within = min(within, pair_gap(bodies, solids, vertices, pairs[pair], within)[0])
    return within


@lean_kernel
def near_contacts(
    table: Table, obstacles: Obstacles, poses: Array, within: float, gaps: Array, rows: Array, ids: NDArray
) -> int:
    """Find the contacts whose gap is under `within` metres, and give their number.

    If there are more than `len(gaps)`, the nearest are kept. They are in no order.

    Args:
        gaps: `(N,)`, filled with each one's gap.
        rows: `(N, joints)`, filled with the gap's gradient, in metres for each radian of a driven joint.
        ids: `(N,)` integers, filled with what `Robot.describe_pair` takes.
    """
    bodies, solids, vertices, groups, pairs, table_height, _ = obstacles
    place(bodies, solids, poses)
    up, level = _table_plane(bodies, table_height)
    count = 0
    for index in range(len(solids)):
        solid = solids[index]
        if _above_table(solid, up, level) >= within:
            continue
        lowest = last = (math.nan, math.nan, math.nan)
        for tilt in range(len(_TILTS)):
            slope = quat.rotate(quat.load(bodies[0]["pose"]), (_TILTS[tilt][0], _TILTS[tilt][1], 1.0))
            gap, point = _table_gap(bodies, solid, vertices, up, level, slope)
            if gap < within and point != lowest and point != last:
                slot, count, within = _admit(gaps, count, gap, within)
                ids[slot] = TABLE
                _gradient(table, poses, bodies[solid["body"]]["carrier"], 0, point, up, rows[slot])
            elif tilt == 0:
                break
            lowest, last = point if tilt == 0 else lowest, point
    for index in range(len(groups)):
        group = groups[index]
        a, b = bodies[group["a"]], bodies[group["b"]]
        if _spheres_near(a, b, within + group["clearance"]):
            for pair in range(group["start"], group["stop"]):
                gap, point = pair_gap(bodies, solids, vertices, pairs[pair], within)
                if gap < within:
                    slot, count, within = _admit(gaps, count, gap, within)
                    ids[slot], normal = pair, vec.load(pairs[pair]["normal"])
                    _gradient(table, poses, a["carrier"], b["carrier"], point, normal, rows[slot])
    return count


@lean_kernel
def _admit(gaps: Array, count: int, gap: float, within: float) -> tuple[int, int, float]:
    """Put `gap` in a free slot or the widest's. Gives the slot, the count and what later gaps must beat."""
    slot = count if count < len(gaps) else _widest(gaps)
    gaps[slot], count = gap, min(count + 1, len(gaps))
    return slot, count, within if count < len(gaps) else gaps[_widest(gaps)]


@lean_kernel
def _widest(gaps: Array) -> int:
    widest = 0
    for index in range(len(gaps)):
        if gaps[index] > gaps[widest]:
            widest = index
    return widest


@lean_kernel
def _gradient(table: Table, poses: Array, a: int, b: int, point: Vec, normal: Vec, row: Array) -> None:
    """Fill `row` with how fast each joint moves link `a` from link `b`, at `point` and along `normal`."""
    for column in range(len(row)):
        row[column] = 0.0
    moment = vec.cross(point, normal)
    while a != b:  # Parents come first, so the later link is not the other's ancestor.
        link, sign = (a, 1.0) if a > b else (b, -1.0)
        joint = table[link]
        if joint["kind"] != FIXED:
            linear, angular = screw(joint, poses[link])
            row[joint["column"]] += sign * (vec.dot(linear, normal) + vec.dot(angular, moment))
        a, b = (joint["parent"], b) if a > b else (a, joint["parent"])


@lean_kernel
def place(bodies: Table, solids: Table, poses: Array) -> None:
    """Note where each body and solid is."""
    for index in range(len(bodies)):
        body = bodies[index]
        compose_into(poses[body["carrier"]], body["origin"], body["pose"])
        vec.store(body["at"], point_on(body["pose"], vec.load(body["centre"])))
    for index in range(len(solids)):
        solid = solids[index]
        vec.store(solid["at"], point_on(bodies[solid["body"]]["pose"], vec.load(solid["centre"])))


@lean_kernel
def _table_plane(bodies: Table, height: float) -> tuple[Vec, float]:
    """The table's normal, and its level along that. It tilts if an undriven waist does."""
    up = quat.rotate(quat.load(bodies[0]["pose"]), vec.Z)
    return up, height + vec.dot(up, vec.load(bodies[0]["pose"]))


@lean_kernel
def _above_table(solid: np.void, up: Vec, level: float) -> float:
    """A lower bound on the solid's gap to the table."""
    return vec.dot(up, vec.load(solid["at"])) - solid["radius"] - level - solid["lift"]


@lean_kernel
def _table_gap(
    bodies: Table, solid: np.void, vertices: Array, up: Vec, level: float, slope: Vec
) -> tuple[float, Vec]:
    """The gap and the place of the vertex that is lowest along `slope`."""
    own = vertices[solid["start"] : solid["stop"]]
    point = support(own, bodies[solid["body"]]["pose"], vec.scale(slope, -1.0))
    return vec.dot(up, point) - solid["padding"] - level - solid["lift"], point


@lean_kernel
def _spheres_near(a: np.void, b: np.void, within: float) -> bool:
    between, reach = (
        vec.sub(vec.load(a["at"]), vec.load(b["at"])),
        a["radius"] + b["radius"] + max(within, 0.0),
    )
    return vec.dot(between, between) < reach * reach


@lean_kernel
def _extent(solid: np.void, pose: Array, axis: Vec) -> float:
    """How far the solid's box reaches from its centre along the unit `axis`."""
    x, y, z = quat.unrotate(quat.load(pose), axis)
    return vec.dot((abs(x), abs(y), abs(z)), vec.load(solid["half"]))


@lean_kernel
def pair_gap(
    bodies: Table, solids: Table, vertices: Array, pair: np.void, within: float
) -> tuple[float, Vec]:
    """A placed pair's gap and where it is; or, if the gap is not under `within`, anything that is not."""
    a, b = solids[pair["a"]], solids[pair["b"]]
    if not _spheres_near(a, b, within + pair["clearance"]):
        return within, vec.ZERO
    pose_a, pose_b, normal = bodies[a["body"]]["pose"], bodies[b["body"]]["pose"], vec.load(pair["normal"])
    between = vec.sub(vec.load(a["at"]), vec.load(b["at"]))
    boxes = vec.dot(between, normal) - _extent(a, pose_a, normal) - _extent(b, pose_b, normal)
    if boxes - pair["clearance"] >= within:
        return within, vec.ZERO
    own, other = vertices[a["start"] : a["stop"]], vertices[b["start"] : b["stop"]]
    spare = a["padding"] + b["padding"] + pair["clearance"]
    apart, point, normal = distance(own, pose_a, other, pose_b, normal, max(within + spare, 0.0))
    if apart <= 0.0:
        # The whole links choose the way out, since that of one piece may lead into the next.
        link_a, link_b = (
            vertices[a["link_start"] : a["link_stop"]],
            vertices[b["link_start"] : b["link_stop"]],
        )
        normal = _way_out(link_a, pose_a, link_b, pose_b, normal)
        apart, (between, point) = separation(own, pose_a, other, pose_b, normal)
        if b["radius"] < a["radius"]:  # The larger solid's deepest vertex may be far to one side.
            point = vec.sub(point, between)
    vec.store(pair["normal"], normal)
    return apart - spare, point


@lean_kernel
def _way_out(a: Array, pose_a: Array, b: Array, pose_b: Array, normal: Vec) -> Vec:
    """The direction in which `a` leaves `b` soonest, among `normal` and the axes of both."""
    best = separation(a, pose_a, b, pose_b, normal)[0]
    for turn in (quat.load(pose_a), quat.load(pose_b)):
        for own in (vec.X, vec.Y, vec.Z):
            for sign in (-1.0, 1.0):
                axis = vec.scale(quat.rotate(turn, own), sign)
                apart = separation(a, pose_a, b, pose_b, axis)[0]
                if apart > best:
                    best, normal = apart, axis
    return normal
