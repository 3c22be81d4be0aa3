"""The boundary model, and the nearest point on it.

The valid orientations are those with `F(q) = log sum_k exp(q^T A_k q) <= 0`. Each face `A_k` is a
symmetric 4 by 4 matrix, so q and -q are one. A single face can be a cone or a range of twist. Faces of
large norm meet in a sharp edge, and faces of small norm blend into a curve.

Steps here are taken on the unit sphere of quaternions, where a length is half the angle turned.
"""

import math

import numpy as np

from avatar.core.jit import kernel, simd_kernel
from avatar.core.types import SMALLEST, Array
from avatar.geometry import Quat
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.limits.som import Nodes, along, next_nearest, node_at

NEGLIGIBLE = -15.0
"""A face this far below the highest adds nothing to F."""
_ZERO: Quat = (0.0, 0.0, 0.0, 0.0)
_INSIDE = 1e-6  # corrections land this far in, so that they are still valid after rounding
_LAST_STEP = 2e-5  # onto the boundary; what a step this short misses by is far less than `_INSIDE`
_LONGEST_RISE = 0.1  # towards the boundary in one step; F is nearly linear over that
_LONGEST_SLIDE = 0.06  # along it: about the spacing of the seeds
_SETTLING_STEPS, _NEWTON_STEPS = 40, 60  # enough of those steps to cross the whole sphere
_CONVERGED = 2e-7  # a squared step: a twentieth of a degree
_NO_WORSE = 1e-5  # a cosine; a result farther than its seed by more than this went astray
_BENDS_NOTHING = -7.0  # a face this far below F has under a thousandth of a share in its curvature
_LEAST_CURVATURE = 0.02  # of the distance along the boundary, where a flat wall gives about 1
_PAST_EDGE = 1.5  # in units of F: the least that a step may raise a face, so that it can cross an edge


@simd_kernel
def times(faces: Array, k: int, q: Quat) -> Quat:
    """`A_k q`."""
    return (
        faces[k, 0, 0] * q[0] + faces[k, 0, 1] * q[1] + faces[k, 0, 2] * q[2] + faces[k, 0, 3] * q[3],
        faces[k, 1, 0] * q[0] + faces[k, 1, 1] * q[1] + faces[k, 1, 2] * q[2] + faces[k, 1, 3] * q[3],
        faces[k, 2, 0] * q[0] + faces[k, 2, 1] * q[1] + faces[k, 2, 2] * q[2] + faces[k, 2, 3] * q[3],
        faces[k, 3, 0] * q[0] + faces[k, 3, 1] * q[1] + faces[k, 3, 2] * q[2] + faces[k, 3, 3] * q[3],
    )


@kernel
def field(faces: Array, q: Quat) -> tuple[float, Quat, float]:
    """F at `q`, the unit direction along the sphere in which it rises fastest, and that slope."""
    top, total, pull = -1 / SMALLEST, 0.0, _ZERO
    for k in range(len(faces)):
        Aq = times(faces, k, q)
        above = quat.dot(q, Aq) - top
        if above > 0.0:
            fade = math.exp(-above) if -above > NEGLIGIBLE else 0.0
            top, total, pull = quat.dot(q, Aq), total * fade + 1.0, along(Aq, pull, fade)
        elif above > NEGLIGIBLE:
            share = math.exp(above)
            total, pull = total + share, along(pull, Aq, share)
    pull = along(pull, q, -quat.dot(pull, q))
    length = math.sqrt(quat.dot(pull, pull)) + vec.TINY
    return top + math.log(total), along(_ZERO, pull, 1.0 / length), 2.0 * length / total


@kernel
def levels(faces: Array, points: Array) -> Array:
    """F `(N,)` at each row of `points` `(N, 4)`, for `faces` `(K, 4, 4)`."""
    out = np.empty(len(points))
    for row in range(len(points)):
        out[row] = field(faces, quat.load(points[row], 0))[0] if math.isfinite(points[row, 0]) else np.nan
    return out


@kernel
def settle(faces: Array, q: Quat) -> Quat:
    """A point of the boundary reached from `q` along the gradient; NaN if there is none that way."""
    for _ in range(_SETTLING_STEPS):
        level, normal, slope = field(faces, q)
        step = -level / slope - _INSIDE
        q = quat.normalise(along(q, normal, min(max(step, -_LONGEST_RISE), _LONGEST_RISE)))
        if abs(step) < _LAST_STEP:
            return q
    return (np.nan, np.nan, np.nan, np.nan)


@kernel
def nearest_on_boundary(faces: Array, seeds: Nodes, target: Quat, near: Array) -> Quat:
    """The point of the boundary nearest `target`, by Newton's method from the nearest seed.

    `near` is scratch, shaped as `faces`.
    """
    q = seed = node_at(seeds, next_nearest(seeds, target, np.int64(-1)), target)
    reach, last, local = _LONGEST_SLIDE, _ZERO, near[: _gather(faces, q, near)]
    for _ in range(_NEWTON_STEPS):
        step = _newton_step(local, q, target, reach)
        q = quat.normalise(along(q, step, 1.0))
        if quat.dot(step, step) < _CONVERGED:
            break
        if quat.dot(step, last) < -0.5 * quat.dot(last, last):  # bouncing across an edge
            reach = 0.5 * min(reach, math.sqrt(quat.dot(step, step)))
        last, local = step, near[: _gather(faces, q, near)]
    q = settle(local, q)
    return q if quat.dot(q, target) >= quat.dot(seed, target) - _NO_WORSE else settle(faces, seed)


@simd_kernel
def _gather(faces: Array, q: Quat, near: Array) -> int:
    """Copy to `near` the few faces that matter around `q`, which is close to the boundary. Gives how many."""
    count = 0
    for k in range(len(faces)):
        if quat.dot(q, times(faces, k, q)) > NEGLIGIBLE:
            for i in range(4):
                for j in range(4):
                    near[count, i, j] = faces[k, i, j]
            count += 1
    return count


@kernel
def _newton_step(faces: Array, q: Quat, target: Quat, reach: float) -> Quat:
    """Onto the boundary, and along it by at most `reach` towards the greatest `dot(q, target)`."""
    level, normal, slope = field(faces, q)
    x, y, z, _ = quat.relative(q, normal)
    side = vec.perpendicular((x, y, z), vec.X)
    u = quat.multiply(q, (side[0], side[1], side[2], 0.0))
    side = vec.cross((x, y, z), side)
    v = quat.multiply(q, (side[0], side[1], side[2], 0.0))
    rise = min(max(-level / slope, -_LONGEST_RISE), _LONGEST_RISE)

    uu = uv = vv = un = vn = 0.0  # second derivatives of F
    for k in range(len(faces)):
        Aq = times(faces, k, q)
        height = quat.dot(q, Aq)
        if height - level > _BENDS_NOTHING:
            share = 2.0 * math.exp(height - level)
            Au, Av = times(faces, k, u), times(faces, k, v)
            du, dv, dn = quat.dot(Aq, u), quat.dot(Aq, v), quat.dot(Aq, normal)
            uu += share * (quat.dot(Au, u) - height + 2.0 * du * du)
            vv += share * (quat.dot(Av, v) - height + 2.0 * dv * dv)
            uv += share * (quat.dot(Au, v) + 2.0 * du * dv)
            un += share * (quat.dot(Au, normal) + 2.0 * du * dn)
            vn += share * (quat.dot(Av, normal) + 2.0 * dv * dn)

    force, closeness = quat.dot(target, normal) / slope, quat.dot(target, q)
    uu, uv, vv = closeness + force * uu, force * uv, closeness + force * vv
    # Past a hollow's centre of curvature the distance has a ridge, and the step must still go down.
    spread = math.sqrt((0.5 * (uu - vv)) ** 2 + uv * uv)  # of the two curvatures about their mean
    lift = max(_LEAST_CURVATURE - 0.5 * (uu + vv) + spread, 0.0)
    uu, vv = uu + lift, vv + lift
    gu, gv = quat.dot(target, u) - force * un * rise, quat.dot(target, v) - force * vn * rise
    slide = along(along(_ZERO, u, vv * gu - uv * gv), v, uu * gv - uv * gu)
    scale = min(1.0 / (uu * vv - uv * uv), reach / (math.sqrt(quat.dot(slide, slide)) + SMALLEST))
    for k in range(len(faces)):  # stop at the next edge, which the curvature here knows nothing of
        Aq = times(faces, k, q)
        climb = 2.0 * scale * quat.dot(Aq, slide)
        room = max(level - quat.dot(q, Aq), _PAST_EDGE)
        if climb > room:
            scale *= room / climb
    return along(along(_ZERO, normal, rise), slide, scale)


@kernel
def project(faces: Array, seeds: Nodes, queries: Array, only_invalid: bool) -> Array:
    """The boundary point nearest each of `queries` `(N, 4)`. With `only_invalid`, valid rows stay."""
    out, near = np.empty_like(queries), np.empty_like(faces)
    for row in range(len(queries)):
        q = quat.load(queries[row], 0)
        if math.isfinite(q[0]) and (not only_invalid or field(faces, q)[0] > 0.0):
            q = nearest_on_boundary(faces, seeds, q, near)
        quat.store(out[row], q, 0)
    return out


@kernel
def settle_all(faces: Array, points: Array) -> Array:
    """`settle` of each row."""
    out = np.empty_like(points)
    for row in range(len(points)):
        q = settle(faces, quat.load(points[row], 0))
        quat.store(out[row], q, 0)
    return out
