"""The gap between two of a robot's solids.

A *body* is a set of links that are fixed to each other, and its shape is a few convex *solids*. A *gap* is
the distance between two surfaces less the clearance that they should keep, in metres, so it is negative
inside that clearance. Points and directions are in the frame of the second solid's body.
"""

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose_into
from avatar.kinematics.motion import Table, point_on
from avatar.robots.collision.convex import Placement, distance, placed, separation

_BOUNDS = [("centre", "f8", 3), ("half", "f8", 3), ("radius", "f8")]
BODY = np.dtype([("carrier", "i8"), ("origin", "f8", 7), ("pose", "f8", 7), ("at", "f8", 3), *_BOUNDS])
"""It rides on the chain's link `carrier`, at `origin`. Body 0 is the room itself, and holds the table.

A box of `half` sides and a sphere of `radius` enclose it, both about its `centre`. `pose` and `at` are where
the body and that centre last were in the room.
"""
_RANGES = [("start", "i8"), ("stop", "i8"), ("link_start", "i8"), ("link_stop", "i8")]
SOLID = np.dtype([("body", "i8"), ("padding", "f8"), ("lift", "f8"), *_RANGES, *_BOUNDS])
"""The hull of `vertices[start:stop]`, padded, and a piece of the link that `link_start:link_stop` outline.

`lift` is its clearance from the table, or minus infinity.
"""
_WATCHED = [("a", "i8"), ("b", "i8"), ("clearance", "f8"), ("floor", "f8")]
PAIR = np.dtype([*_WATCHED, ("normal", "f8", 3), ("simplex", "i8", (3, 2))])
"""Two solids to keep apart. `normal` and `simplex` are what the last search found, and start the next."""
GROUP = np.dtype([*_WATCHED, ("start", "i8"), ("stop", "i8"), ("seen", "f8", 7)])
"""Two bodies, whose solids make up `pairs[start:stop]`, and the most clearance among those.

With the bodies at `seen`, a `T_b_a`, the gap of the group and of each pair was at least its `floor`.
"""


@kernel
def place(bodies: Table, poses: Array) -> None:
    """Note where each body is, for the chain's `poses` `(links, 7)`."""
    for index in range(len(bodies)):
        body = bodies[index]
        compose_into(poses[body["carrier"]], body["origin"], body["pose"])
        vec.store(body["at"], point_on(body["pose"], vec.load(body["centre"])))


@kernel
def relative(T_room_a: Array, T_room_b: Array) -> Placement:
    """`T_b_a`."""
    turn = quat.load(T_room_b)
    between = vec.sub(vec.load(T_room_a), vec.load(T_room_b))
    return quat.unrotate(turn, between), quat.relative(turn, quat.load(T_room_a))


@kernel
def pair_gap(
    solids: Table, vertices: Array, pair: np.void, T_b_a: Placement, within: float
) -> tuple[float, Vec]:
    """The gap and where it is; or, if it is not under `within`, a lower bound on it that is not."""
    a, b, normal = solids[pair["a"]], solids[pair["b"]], vec.load(pair["normal"])
    between = vec.sub(placed(T_b_a, vec.load(a["centre"])), vec.load(b["centre"]))
    spheres = vec.norm(between) - a["radius"] - b["radius"]
    boxes = vec.dot(between, normal) - _extent(a, quat.unrotate(T_b_a[1], normal)) - _extent(b, normal)
    least = max(spheres, boxes) - pair["clearance"]
    if least >= within:
        return least, vec.ZERO
    own, other = vertices[a["start"] : a["stop"]], vertices[b["start"] : b["stop"]]
    spare = a["padding"] + b["padding"] + pair["clearance"]
    apart, point, found = distance(own, other, T_b_a, pair["simplex"], max(within + spare, 0.0))
    if apart <= 0.0:
        # The whole links choose the way out, since that of one piece may lead into the next.
        link_a = vertices[a["link_start"] : a["link_stop"]]
        found = _way_out(link_a, vertices[b["link_start"] : b["link_stop"]], T_b_a, normal)
        apart, (between, point, _) = separation(own, other, T_b_a, found)
        if b["radius"] < a["radius"]:  # The larger solid's deepest vertex may be far to one side.
            point = vec.sub(point, between)
    vec.store(pair["normal"], found)
    return apart - spare, point


@kernel
def _extent(solid: np.void, axis: Vec) -> float:
    """How far the solid's box reaches from its centre along the unit `axis`, which is in its own frame."""
    return vec.dot((abs(axis[0]), abs(axis[1]), abs(axis[2])), vec.load(solid["half"]))


@kernel
def _way_out(a: Array, b: Array, T_b_a: Placement, normal: Vec) -> Vec:
    """The direction in which `a` leaves `b` soonest, among `normal` and the axes of both."""
    best = separation(a, b, T_b_a, normal)[0]
    for turn in (T_b_a[1], quat.IDENTITY):
        for own in (vec.X, vec.Y, vec.Z):
            for sign in (-1.0, 1.0):
                axis = vec.scale(quat.rotate(turn, own), sign)
                apart = separation(a, b, T_b_a, axis)[0]
                if apart > best:
                    best, normal = apart, axis
    return normal
