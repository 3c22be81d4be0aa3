"""The distance between two convex solids, by the method of Gilbert, Johnson and Keerthi (GJK).

A solid is the convex hull of some vertices `(N, 3)` in its own frame. Solid `a` is at `T_b_a` in the frame of
solid `b`, in which all points and directions are given.
"""

import math

from numpy.typing import NDArray

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

_PRECISION = 1e-6  # m: the search ends when its bounds on the distance are this close
_MOST_STEPS = 40  # It takes about five; rounding could otherwise make it cycle.
_COLLINEAR = 1e-12  # the squared sine under which a triangle counts as a line

Placement = tuple[Vec, Quat]
_Corner = tuple[Vec, Vec, tuple[int, int]]
"""A point of `a` less a point of `b`; that point of `a`; and, if they are vertices, their indices."""


@kernel
def placed(T_b_a: Placement, point_a: Vec) -> Vec:
    """The point in the frame of `b`."""
    return vec.add(T_b_a[0], quat.rotate(T_b_a[1], point_a))


@kernel
def support(vertices: Array, direction: Vec) -> int:
    """The index of the furthest vertex along `direction`, which is in their frame."""
    (x, y, z), best, furthest = direction, 0, -math.inf
    for index in range(len(vertices)):
        along = x * vertices[index, 0] + y * vertices[index, 1] + z * vertices[index, 2]
        if along > furthest:
            best, furthest = index, along
    return best


@kernel
def _corner(a: Array, b: Array, T_b_a: Placement, of_a: int, of_b: int) -> _Corner:
    on_a = placed(T_b_a, vec.load(a[of_a]))
    return vec.sub(on_a, vec.load(b[of_b])), on_a, (of_a, of_b)


@kernel
def separation(a: Array, b: Array, T_b_a: Placement, axis: Vec) -> tuple[float, _Corner]:
    """The metres by which `a` lies wholly beyond `b` along the unit `axis`. The distance is no less."""
    corner = _corner(
        a, b, T_b_a, support(a, quat.unrotate(T_b_a[1], vec.scale(axis, -1.0))), support(b, axis)
    )
    return vec.dot(corner[0], axis), corner


@kernel
def distance(a: Array, b: Array, T_b_a: Placement, simplex: NDArray, enough: float) -> tuple[float, Vec, Vec]:
    """The distance in metres, the nearest point of `a`, and the unit normal from `b` towards `a`.

    Solids that overlap give a distance and a normal of zero.

    Args:
        simplex: `(3, 2)` indices of vertices of `a` and `b`. The search starts from these and leaves its
            last there, so that for solids that have hardly moved it takes one step. Zeros will do.
        enough: Once the distance is known to be more than this, a lower bound on it is given.
    """
    first = _corner(a, b, T_b_a, simplex[0, 0], simplex[0, 1])
    second = _corner(a, b, T_b_a, simplex[1, 0], simplex[1, 1])
    third = _corner(a, b, T_b_a, simplex[2, 0], simplex[2, 1])
    nearest = _nearest(first, second, third)
    for found in (_nearest(second, third, first), _nearest(third, first, second)):
        if vec.dot(found[0], found[0]) < vec.dot(nearest[0], nearest[0]):
            nearest = found
    least, normal = 0.0, vec.ZERO
    for _ in range(_MOST_STEPS):
        most = vec.norm(nearest[0])
        normal = vec.scale(nearest[0], 1.0 / most)
        least, new = separation(a, b, T_b_a, normal)
        if most < _PRECISION or least > enough or most - least < _PRECISION:
            break
        if least < 0.0 and _encloses_origin(new[0], first[0], second[0], third[0]):
            break
        # The three sides of the tetrahedron that meet at the new corner hold its nearest point.
        sides = ((first, second), (second, third), (third, first))
        for index in range(3):
            found = _nearest(new, sides[index][0], sides[index][1])
            if index == 0 or vec.dot(found[0], found[0]) < vec.dot(nearest[0], nearest[0]):
                nearest, (first, second) = found, sides[index]
        third = new
    for index, corner in enumerate((first, second, third)):
        simplex[index, 0], simplex[index, 1] = corner[2]
    return (least, nearest[1], normal) if least > 0.0 else (0.0, nearest[1], vec.ZERO)


@kernel
def _encloses_origin(p: Vec, q: Vec, r: Vec, s: Vec) -> bool:
    """Whether the origin's four barycentric coordinates have one sign."""
    pq, rs = vec.cross(p, q), vec.cross(r, s)
    volumes = (vec.dot(q, rs), -vec.dot(p, rs), vec.dot(s, pq), -vec.dot(r, pq))
    return min(volumes) > _PRECISION**3 or max(volumes) < -(_PRECISION**3)


@kernel
def _nearest(apex: _Corner, left: _Corner, right: _Corner) -> _Corner:
    """The point nearest the origin within this triangle, or else on its edge from `apex` to `left`."""
    u, v = vec.sub(left[0], apex[0]), vec.sub(right[0], apex[0])
    uu, uv, vv = vec.dot(u, u), vec.dot(u, v), vec.dot(v, v)
    pull_u, pull_v, determinant = -vec.dot(apex[0], u), -vec.dot(apex[0], v), uu * vv - uv * uv
    s, t = (pull_u * vv - pull_v * uv) / determinant, (pull_v * uu - pull_u * uv) / determinant
    if not (determinant > _COLLINEAR * uu * vv and s >= 0.0 and t >= 0.0 and s + t <= 1.0):
        s, t = min(max(pull_u / uu, 0.0), 1.0) if uu > 0.0 else 0.0, 0.0
    on_a = vec.along(vec.lerp(apex[1], left[1], s), vec.sub(right[1], apex[1]), t)
    return vec.along(vec.along(apex[0], u, s), v, t), on_a, apex[2]
