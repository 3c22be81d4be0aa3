"""How near a robot is to the table and to itself, and which way its joints would part them.

`pairs` explains bodies, solids and gaps. `poses` is `T_room_link` `(links, 7)` for `Robot.chain`, and `table`
is that chain's. A gap shrinks no faster than its bodies move, so `near_contacts` notes how wide each was, and
later calls skip those that cannot have closed yet.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.motion import FIXED, Table, point_on, screw
from avatar.robots.collision.convex import Placement, placed, support
from avatar.robots.collision.pairs import pair_gap, place, relative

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


@kernel
def least_gap(obstacles: Obstacles, poses: Array, within: float) -> float:
    """The least gap at `poses`, or `within` if none is less."""
    bodies, solids, vertices, groups, pairs, table_height, _ = obstacles
    place(bodies, poses)
    up, level = _table_plane(bodies, table_height)
    for index in range(len(solids)):
        solid = solids[index]
        if _above_table(bodies, solid, up, level) < within:
            within = min(within, _table_gap(bodies, solid, vertices, up, level, up)[0])
    for index in range(len(groups)):
        group = groups[index]
        a, b = bodies[group["a"]], bodies[group["b"]]
        if _spheres_apart(a, b, within + group["clearance"]):
            continue
        T_b_a = relative(a["pose"], b["pose"])
        moved = _moved(a, T_b_a, group["seen"])
        if group["floor"] - moved >= within:
            continue
        for pair in range(group["start"], group["stop"]):
            if not pairs[pair]["floor"] - moved >= within:
                within = min(within, pair_gap(solids, vertices, pairs[pair], T_b_a, within)[0])
    return within


@kernel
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
    place(bodies, poses)
    up, level = _table_plane(bodies, table_height)
    count = 0
    for index in range(len(solids)):
        solid = solids[index]
        if _above_table(bodies, solid, up, level) >= within:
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
        if _spheres_apart(a, b, within + group["clearance"]):
            continue
        T_b_a = relative(a["pose"], b["pose"])
        moved = _moved(a, T_b_a, group["seen"])
        if group["floor"] - moved >= within:
            continue
        vec.store(group["seen"], T_b_a[0])
        quat.store(group["seen"], T_b_a[1])
        group["floor"] = math.inf
        for at in range(group["start"], group["stop"]):
            pair, point = pairs[at], vec.ZERO
            pair["floor"] -= moved
            if not pair["floor"] >= within:  # It is NaN after poses that were.
                pair["floor"], point = pair_gap(solids, vertices, pair, T_b_a, within)
            group["floor"] = min(group["floor"], pair["floor"])
            if pair["floor"] < within:
                slot, count, within = _admit(gaps, count, pair["floor"], within)
                ids[slot], normal = at, quat.rotate(quat.load(b["pose"]), vec.load(pair["normal"]))
                _gradient(
                    table, poses, a["carrier"], b["carrier"], point_on(b["pose"], point), normal, rows[slot]
                )
    return count


@kernel
def _admit(gaps: Array, count: int, gap: float, within: float) -> tuple[int, int, float]:
    """Put `gap` in a free slot or the widest's. Gives the slot, the count and what later gaps must beat."""
    slot = count if count < len(gaps) else _widest(gaps)
    gaps[slot], count = gap, min(count + 1, len(gaps))
    return slot, count, within if count < len(gaps) else gaps[_widest(gaps)]


@kernel
def _widest(gaps: Array) -> int:
    widest = 0
    for index in range(len(gaps)):
        if gaps[index] > gaps[widest]:
            widest = index
    return widest


@kernel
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


@kernel
def _table_plane(bodies: Table, height: float) -> tuple[Vec, float]:
    """The table's normal, and its level along that. It tilts if an undriven waist does."""
    up = quat.rotate(quat.load(bodies[0]["pose"]), vec.Z)
    return up, height + vec.dot(up, vec.load(bodies[0]["pose"]))


@kernel
def _above_table(bodies: Table, solid: np.void, up: Vec, level: float) -> float:
    """A lower bound on the solid's gap to the table."""
    body = bodies[solid["body"]]
    return vec.dot(up, vec.load(body["at"])) - body["radius"] - level - solid["lift"]


@kernel
def _table_gap(
    bodies: Table, solid: np.void, vertices: Array, up: Vec, level: float, slope: Vec
) -> tuple[float, Vec]:
    """The gap and the place of the vertex that is lowest along `slope`."""
    own, pose = vertices[solid["start"] : solid["stop"]], bodies[solid["body"]]["pose"]
    point = point_on(
        pose, vec.load(own[support(own, quat.unrotate(quat.load(pose), vec.scale(slope, -1.0)))])
    )
    return vec.dot(up, point) - solid["padding"] - level - solid["lift"], point


@kernel
def _spheres_apart(a: np.void, b: np.void, by: float) -> bool:
    between, reach = vec.sub(vec.load(a["at"]), vec.load(b["at"])), a["radius"] + b["radius"] + max(by, 0.0)
    return vec.dot(between, between) >= reach * reach


@kernel
def _moved(a: np.void, T_b_a: Placement, seen: Array) -> float:
    """The furthest that any point of body `a` can have gone since it was at `seen`."""
    centre, cosine = vec.load(a["centre"]), quat.dot(T_b_a[1], quat.load(seen))
    chord = 2.0 * a["radius"] * math.sqrt(abs(1.0 - cosine * cosine))
    return vec.norm(vec.sub(placed(T_b_a, centre), point_on(seen, centre))) + chord
