"""The distance between two convex solids, by the method of Gilbert, Johnson and Keerthi (GJK).

A solid is the convex hull of some `vertices` `(N, 3)` in its own frame, with a `pose` `(7,)`, `T_room_solid`.
"""

import math

from avatar.core.jit import lean_kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.motion import point_on

_PRECISION = 1e-6  # m: the search ends when its bounds on the distance are this close
_MOST_STEPS = 40  # It takes about five; rounding could otherwise make it cycle.
_COLLINEAR = 1e-12  # the squared sine under which a triangle counts as a line

_Corner = tuple[Vec, Vec]
"""A point of solid a less a point of solid b, then that point of a."""


@lean_kernel
def support(vertices: Array, pose: Array, direction: Vec) -> Vec:
    """The solid's furthest vertex along `direction`. Both are in the room frame."""
    x, y, z = quat.unrotate(quat.load(pose), direction)
    best, furthest = 0, -math.inf
    for index in range(len(vertices)):
        along = x * vertices[index, 0] + y * vertices[index, 1] + z * vertices[index, 2]
        if along > furthest:
            best, furthest = index, along
    return point_on(pose, vec.load(vertices[best]))


@lean_kernel
def separation(a: Array, pose_a: Array, b: Array, pose_b: Array, axis: Vec) -> tuple[float, _Corner]:
    """The metres by which `a` lies wholly beyond `b` along the unit `axis`. The distance is no less."""
    on_a = support(a, pose_a, vec.scale(axis, -1.0))
    between = vec.sub(on_a, support(b, pose_b, axis))
    return vec.dot(between, axis), (between, on_a)


@lean_kernel
def distance(
    a: Array, pose_a: Array, b: Array, pose_b: Array, guess: Vec, enough: float
) -> tuple[float, Vec, Vec]:
    """The distance in metres, the nearest point of `a`, and the unit normal from `b` towards `a`.

    Args:
        guess: A unit vector. The nearer it is to the normal, the sooner the search ends.
        enough: Once the distance is known to be more than this, a lower bound on it is given.

    Solids that overlap give zero, with `guess` as the normal.
    """
    least, first = separation(a, pose_a, b, pose_b, guess)
    if least > enough:
        return least, first[1], guess
    nearest, second, third = first, first, first
    for _ in range(_MOST_STEPS):
        most = vec.norm(nearest[0])
        if most < _PRECISION:
            break
        normal = vec.scale(nearest[0], 1.0 / most)
        least, new = separation(a, pose_a, b, pose_b, normal)
        if least > enough or most - least < _PRECISION:
            return least, nearest[1], normal
        if least < 0.0 and _encloses_origin(new[0], first[0], second[0], third[0]):
            break
        # The three sides of the tetrahedron that meet at the new corner hold its nearest point.
        sides = ((first, second), (second, third), (third, first))
        for index in range(3):
            found = _nearest(new, sides[index][0], sides[index][1])
            if index == 0 or vec.dot(found[0], found[0]) < vec.dot(nearest[0], nearest[0]):
                nearest, (first, second) = found, sides[index]
        third = new
    else:
        return max(least, 0.0), nearest[1], vec.unit(nearest[0])
    return 0.0, nearest[1], guess


@lean_kernel
def _encloses_origin(p: Vec, q: Vec, r: Vec, s: Vec) -> bool:
    """Whether the origin's four barycentric coordinates have one sign."""
    pq, rs = vec.cross(p, q), vec.cross(r, s)
    volumes = (vec.dot(q, rs), -vec.dot(p, rs), vec.dot(s, pq), -vec.dot(r, pq))
    return min(volumes) > _PRECISION**3 or max(volumes) < -(_PRECISION**3)


@lean_kernel
def _nearest(apex: _Corner, left: _Corner, right: _Corner) -> _Corner:
    """The point nearest the origin within this triangle, or else on its edge from `apex` to `left`."""
    u, v = vec.sub(left[0], apex[0]), vec.sub(right[0], apex[0])
    uu, uv, vv = vec.dot(u, u), vec.dot(u, v), vec.dot(v, v)
    pull_u, pull_v, determinant = -vec.dot(apex[0], u), -vec.dot(apex[0], v), uu * vv - uv * uv
    s, t = (pull_u * vv - pull_v * uv) / determinant, (pull_v * uu - pull_u * uv) / determinant
    if not (determinant > _COLLINEAR * uu * vv and s >= 0.0 and t >= 0.0 and s + t <= 1.0):
        s, t = min(max(pull_u / uu, 0.0), 1.0) if uu > 0.0 else 0.0, 0.0
    on_a = vec.along(vec.lerp(apex[1], left[1], s), vec.sub(right[1], apex[1]), t)
    return vec.along(vec.along(apex[0], u, s), v, t), on_a
