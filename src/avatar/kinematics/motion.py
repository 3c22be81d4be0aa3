"""Kernels on a tree's `table`: link poses, Jacobians, and their products.

`poses` is `(links, 7)`, each `T_world_link`. A twist is the velocity of the body's point that is
passing the world's origin, then its angular velocity. A wrench is a force, then its moment about
that origin. Both are in world axes.
"""

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

Table = NDArray[np.void]
FIXED, REVOLUTE, PRISMATIC = range(3)
ROW = np.dtype(
    [
        ("parent", "i8"),
        ("kind", "i8"),
        ("column", "i8"),
        ("multiplier", "f8"),
        ("offset", "f8"),
        ("origin", "f8", 7),
        ("axis", "f8", 3),
    ],
    align=True,
)
"""A link and the joint that carries it, whose value is `multiplier * q[column] + offset`."""


@kernel
def forward(table: Table, q: Array, poses: Array) -> None:
    """Fill `poses[1:]` for the joint values `q`. The caller puts the root's pose in `poses[0]`."""
    for link in range(1, len(table)):
        row = table[link]
        position, turn = vec.load(row["origin"]), quat.load(row["origin"])
        if row["kind"] != FIXED:
            value = row["multiplier"] * q[row["column"]] + row["offset"]
            if row["kind"] == REVOLUTE:
                turn = quat.multiply(turn, quat.about(vec.load(row["axis"]), value))
            else:
                position = vec.along(position, quat.rotate(turn, vec.load(row["axis"])), value)
        parent = poses[row["parent"]]
        R_world_parent = quat.load(parent)
        vec.store(poses[link], vec.add(vec.load(parent), quat.rotate(R_world_parent, position)))
        quat.store(poses[link], quat.multiply(R_world_parent, turn))


@kernel
def forward_rows(table: Table, q: Array, poses: Array) -> None:
    """`forward` for `q` `(N, joints)` and `poses` `(N, links, 7)`."""
    for row in range(len(q)):
        forward(table, q[row], poses[row])


@kernel
def point_on(pose: Array, point_link: Vec) -> Vec:
    """A point of the link at `pose`, in the world."""
    return vec.add(vec.load(pose), quat.rotate(quat.load(pose), point_link))


@kernel
def screw(row: np.void, pose: Array) -> tuple[Vec, Vec]:
    """The twist that a moving joint gives its link, at `pose`, for a unit rate of its column."""
    axis = vec.scale(quat.rotate(quat.load(pose), vec.load(row["axis"])), row["multiplier"])
    if row["kind"] == PRISMATIC:
        return axis, vec.ZERO
    return vec.cross(vec.load(pose), axis), axis


@kernel
def jacobian(table: Table, poses: Array, link: int, point: Vec, out: Array) -> None:
    """Fill `out` `(6, joints)`: the velocity of the world `point` of `link`, then the angular velocity."""
    out.fill(0.0)
    while link > 0:
        row = table[link]
        if row["kind"] != FIXED:
            linear, angular = screw(row, poses[link])
            linear = vec.add(linear, vec.cross(angular, point))
            for axis in range(3):
                out[axis, row["column"]] += linear[axis]
                out[axis + 3, row["column"]] += angular[axis]
        link = row["parent"]


@kernel
def jacobian_rows(table: Table, link: int, point_link: Array, q: Array, out: Array) -> None:
    """`jacobian` in the root's axes, for `q` `(N, joints)` and `out` `(N, 6, joints)`."""
    poses = np.zeros((len(table), 7))
    quat.store(poses[0], quat.IDENTITY)
    for row in range(len(q)):
        forward(table, q[row], poses)
        jacobian(table, poses, link, point_on(poses[link], vec.load(point_link)), out[row])


@kernel
def jacobian_times(table: Table, poses: Array, rates: Array, twists: Array) -> None:
    """J v for all links at once: fill `twists[1:]` `(links, 6)`. The caller puts the root's in row 0."""
    for link in range(1, len(table)):
        row = table[link]
        linear, angular = vec.load(twists[row["parent"]]), vec.load(twists[row["parent"]], 3)
        if row["kind"] != FIXED:
            slide, spin = screw(row, poses[link])
            rate = rates[row["column"]]
            linear, angular = vec.along(linear, slide, rate), vec.along(angular, spin, rate)
        vec.store(twists[link], linear)
        vec.store(twists[link], angular, 3)


@kernel
def transpose_times(table: Table, poses: Array, wrenches: Array, out: Array) -> None:
    """Jᵀ v for all links at once: fill `out` `(joints,)` with the efforts due to `wrenches` `(links, 6)`.

    Each row of `wrenches` ends up as the sum over its link's subtree, and so do any further columns.
    """
    out.fill(0.0)
    for link in range(len(table) - 1, 0, -1):
        row = table[link]
        if row["kind"] != FIXED:
            linear, angular = screw(row, poses[link])
            force, moment = vec.load(wrenches[link]), vec.load(wrenches[link], 3)
            out[row["column"]] += vec.dot(linear, force) + vec.dot(angular, moment)
        for part in range(wrenches.shape[1]):
            wrenches[row["parent"], part] += wrenches[link, part]
