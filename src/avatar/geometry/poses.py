"""Poses as arrays `(..., 7)` of `x y z qx qy qz qw`. Leading axes broadcast, and NaN passes through."""

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

IDENTITY = (*vec.ZERO, *quat.IDENTITY)

_FARTHEST = 1e7  # metres: room for map coordinates, but not for a value that would overflow a sum
_SHORTEST, _LONGEST = (
    0.5,
    2.0,
)  # A quaternion's length. Rounding stays within these; zeros and degrees do not.


def pose(position: ArrayLike = vec.ZERO, orientation: ArrayLike = quat.IDENTITY) -> Array:
    """Join positions `(..., 3)` and quaternions `(..., 4)`."""
    out = np.empty((*np.broadcast_shapes(np.shape(position)[:-1], np.shape(orientation)[:-1]), 7))
    out[..., :3], out[..., 3:] = position, orientation
    return out


def compose(T_a_b: ArrayLike, T_b_c: ArrayLike) -> Array:
    """`T_a_c`."""
    first, second = (np.array(T, dtype=float, order="C") for T in np.broadcast_arrays(T_a_b, T_b_c))
    _compose_rows(first.reshape(-1, 7), second.reshape(-1, 7))
    return second


def invert(T_a_b: ArrayLike) -> Array:
    """`T_b_a`."""
    negated = np.asarray(T_a_b, dtype=float) * (-1, -1, -1, -1, -1, -1, 1)
    return compose(pose(orientation=negated[..., 3:]), pose(negated[..., :3]))


def transform(T_a_b: ArrayLike, points_b: ArrayLike) -> Array:
    """Points `(..., 3)` of frame b, in frame a."""
    return compose(T_a_b, pose(points_b))[..., :3]


@kernel
def has_position(pose: Array) -> bool:
    """Whether a tracker could have measured this pose's position."""
    return vec.norm(vec.load(pose)) < _FARTHEST


@kernel
def has_orientation(pose: Array) -> bool:
    """Whether this pose's quaternion is near enough to unit length to mean a rotation."""
    return _SHORTEST**2 < quat.dot(quat.load(pose), quat.load(pose)) < _LONGEST**2


@kernel
def compose_into(T_a_b: Array, T_b_c: Array, T_a_c: Array) -> None:
    """`compose` for single poses inside a kernel. The output may be either input."""
    R_a_b = quat.load(T_a_b)
    vec.store(T_a_c, vec.add(vec.load(T_a_b), quat.rotate(R_a_b, vec.load(T_b_c))))
    quat.store(T_a_c, quat.multiply(R_a_b, quat.load(T_b_c)))


@kernel
def _compose_rows(first: Array, second: Array) -> None:
    for row in range(len(first)):
        compose_into(first[row], second[row], second[row])
