"""Three-vectors as tuples, for use inside kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec

ZERO: Vec = (0.0, 0.0, 0.0)
X: Vec = (1.0, 0.0, 0.0)
Y: Vec = (0.0, 1.0, 0.0)
Z: Vec = (0.0, 0.0, 1.0)
TINY = 1e-12
"""A length or a divisor below this is only rounding error."""
_IN_LINE = 1e-9  # What is left of a hint that lies along the axis; its direction would be noise.
_NEAR_Z = 0.9  # The cosine beyond which z is too nearly along an axis to be a hint.


@kernel
def load(row: Array, at: int = 0) -> Vec:
    """The three numbers of `row` from index `at`: by default, a pose's position."""
    return (row[at], row[at + 1], row[at + 2])


@kernel
def store(row: NDArray[np.floating], v: Vec, at: int = 0) -> None:
    """Write `v` into `row` from index `at`."""
    row[at], row[at + 1], row[at + 2] = v


@kernel
def add(a: Vec, b: Vec) -> Vec:
    """a + b."""
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


@kernel
def sub(a: Vec, b: Vec) -> Vec:
    """a - b."""
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@kernel
def scale(v: Vec, k: float) -> Vec:
    """k v."""
    return (k * v[0], k * v[1], k * v[2])


@kernel
def along(start: Vec, direction: Vec, k: float) -> Vec:
    """start + k direction."""
    return add(start, scale(direction, k))


@kernel
def lerp(a: Vec, b: Vec, share: float) -> Vec:
    """The point `share` of the way from `a` to `b`."""
    return along(a, sub(b, a), share)


@kernel
def dot(a: Vec, b: Vec) -> float:
    """The scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vec, b: Vec) -> Vec:
    """The vector product."""
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@kernel
def norm(v: Vec) -> float:
    """The length of `v`."""
    return math.sqrt(dot(v, v))


@kernel
def unit(v: Vec) -> Vec:
    """The direction of `v`; x for a vector that has none."""
    length = norm(v)
    return X if length < TINY else scale(v, 1.0 / length)


@kernel
def reject(v: Vec, axis: Vec) -> Vec:
    """The part of `v` at right angles to the unit vector `axis`."""
    return along(v, axis, -dot(v, axis))


@kernel
def perpendicular(axis: Vec, hint: Vec) -> Vec:
    """The unit vector at right angles to the unit `axis` that is nearest `hint`; any, if they line up."""
    rest = reject(hint, axis)
    if norm(rest) < _IN_LINE:
        rest = reject(Z if abs(axis[2]) < _NEAR_Z else X, axis)
    return unit(rest)


@kernel
def angle_about(axis: Vec, a: Vec, b: Vec) -> float:
    """The turn about the unit `axis` that takes `a` nearest to `b`."""
    return math.atan2(dot(axis, cross(a, b)), dot(a, b) - dot(a, axis) * dot(b, axis))


@kernel
def mirror(v: Vec, sign: float) -> Vec:
    """`v` with left and right swapped if `sign` is -1, and unchanged if it is 1."""
    return (v[0], sign * v[1], v[2])
