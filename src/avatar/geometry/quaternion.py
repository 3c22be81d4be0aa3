"""Unit quaternions (`x y z w`) as tuples, for use inside kernels. q and -q are one rotation."""

import math

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import vector as vec

IDENTITY: Quat = (0.0, 0.0, 0.0, 1.0)


@kernel
def load(row: Array, at: int = 3) -> Quat:
    """The four numbers of `row` from index `at`: by default, a pose's orientation."""
    return (row[at], row[at + 1], row[at + 2], row[at + 3])


@kernel
def store(row: Array, q: Quat, at: int = 3) -> None:
    """Write `q` into `row` from index `at`."""
    row[at], row[at + 1], row[at + 2], row[at + 3] = q


@kernel
def dot(a: Quat, b: Quat) -> float:
    """The scalar product: plus or minus the cosine of half the angle between two rotations."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@kernel
def normalise(q: Quat) -> Quat:
    """`q` at unit length; NaN if it has none."""
    k = 1.0 / math.sqrt(dot(q, q))
    return (k * q[0], k * q[1], k * q[2], k * q[3])


@kernel
def multiply(a: Quat, b: Quat) -> Quat:
    """`R_a_c = multiply(R_a_b, R_b_c)`."""
    return (
        a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1],
        a[3] * b[1] - a[0] * b[2] + a[1] * b[3] + a[2] * b[0],
        a[3] * b[2] + a[0] * b[1] - a[1] * b[0] + a[2] * b[3],
        a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2],
    )


@kernel
def inverse(q: Quat) -> Quat:
    """The opposite rotation."""
    return (-q[0], -q[1], -q[2], q[3])


@kernel
def relative(R_world_a: Quat, R_world_b: Quat) -> Quat:
    """`R_a_b`."""
    return multiply(inverse(R_world_a), R_world_b)


@kernel
def rotate(R_a_b: Quat, v_b: Vec) -> Vec:
    """`v_b` in frame a."""
    axis = (R_a_b[0], R_a_b[1], R_a_b[2])
    twice = vec.scale(vec.cross(axis, v_b), 2.0)
    return vec.add(vec.along(v_b, twice, R_a_b[3]), vec.cross(axis, twice))


@kernel
def unrotate(R_a_b: Quat, v_a: Vec) -> Vec:
    """`v_a` in frame b."""
    return rotate(inverse(R_a_b), v_a)


@kernel
def about(axis: Vec, angle: float) -> Quat:
    """The rotation by `angle` about the unit vector `axis`."""
    s = math.sin(0.5 * angle)
    return (s * axis[0], s * axis[1], s * axis[2], math.cos(0.5 * angle))


@kernel
def exp(v: Vec) -> Quat:
    """The rotation about `v` by its length."""
    return about(vec.unit(v), vec.norm(v))


@kernel
def log(q: Quat) -> Vec:
    """The rotation vector of `q`, at most pi long."""
    axis = (q[0], q[1], q[2])
    half = math.atan2(vec.norm(axis), abs(q[3]))
    return vec.scale(vec.unit(axis), math.copysign(2.0 * half, q[3]))


@kernel
def slerp(a: Quat, b: Quat, share: float) -> Quat:
    """The rotation `share` of the short way from `a` to `b`."""
    return multiply(a, exp(vec.scale(log(relative(a, b)), share)))


@kernel
def between(a: Vec, b: Vec) -> Quat:
    """The smallest rotation that takes the unit vector `a` to the unit vector `b`."""
    w = 1.0 + vec.dot(a, b)
    if w < vec.TINY:
        return about(vec.perpendicular(a, vec.Z), math.pi)
    x, y, z = vec.cross(a, b)
    return normalise((x, y, z, w))


@kernel
def swing_twist(q: Quat, axis: Vec) -> tuple[Quat, float]:
    """The swing and the angle in [-pi, pi] for which `q = multiply(swing, about(axis, angle))`."""
    sign = math.copysign(1.0, q[3])
    angle = 2.0 * math.atan2(sign * vec.dot((q[0], q[1], q[2]), axis), sign * q[3])
    return multiply(q, about(axis, -angle)), angle


@kernel
def from_axes(x: Vec, y: Vec) -> Quat:
    """The orientation of the frame with these x and y axes, which are unit and at right angles."""
    swing = between(vec.X, x) if x[0] > 0.0 else multiply(between((-1.0, 0.0, 0.0), x), (0.0, 0.0, 1.0, 0.0))
    _, cosine, sine = unrotate(swing, y)
    return multiply(swing, about(vec.X, math.atan2(sine, cosine)))


@kernel
def mirror(q: Quat, sign: float) -> Quat:
    """`q` with left and right swapped if `sign` is -1, and unchanged if it is 1."""
    return (sign * q[0], q[1], sign * q[2], q[3])
