"""What both halves of the pipeline do with their input first."""

import math
from collections.abc import Mapping
from itertools import combinations
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError
from avatar.core.jit import kernel
from avatar.core.recording import TAKE_GAP, WIDEST, empty_frames, wrong_unit
from avatar.core.roles import ELBOW, HAND, HEAD, ROLES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.user import read_user

UserLike = User | str | PathLike[str] | None
FrameLike = ArrayLike | Mapping[str, ArrayLike | None]

BOTH = 2
"""The row of `as_sizes` for the body as a whole."""
NO_SIZES = np.empty((0, 3))
"""For a kernel, in place of a size for each frame, if the size never changes."""

SHORTEST_STEP = 1e-4
"""Seconds that two frames with one time are taken to be apart."""

_FRAME = (len(ROLES), 7)


def as_user(user: UserLike) -> User:
    """A user, the one in a user file, or someone unknown."""
    if user is None:
        return User.unknown()
    return user if isinstance(user, User) else read_user(user)


def as_sizes(user: User) -> Array:
    """`(3, 3)` metres: the `size` of the left side, of the right side, and of `BOTH`."""
    return np.array([*user.sizes, user.size], dtype=float)


def as_frames(time: ArrayLike, frames: FrameLike) -> tuple[Array, Array, bool]:
    """Times `(N,)`, frames `(N, 8, 7)`, and whether there were many; from an array or a mapping by role."""
    times = np.asarray(time, dtype=float)
    if not isinstance(frames, np.ndarray) and isinstance(frames, Mapping):
        frames = _by_role(frames, times.shape)
    frames, many = np.ascontiguousarray(frames, dtype=float), times.ndim > 0
    if times.ndim > 1 or frames.shape != times.shape + _FRAME:
        raise AvatarError(
            f"Expected a frame of shape (8, 7) for each of {times.size} times, not {frames.shape}"
        )
    if not (np.isfinite(times).all() if many else math.isfinite(times)):
        raise AvatarError("Every time must be a finite number of seconds")
    return times.ravel(), frames if many else frames[None], many


def is_in_metres(frames: Array) -> bool:
    """Whether frames `(N, 8, 7)` show that they are. If they show that they are not, raise.

    One tracker that is far off is a glitch, so in a single frame all of the head and hands must be apart.
    """
    if len(frames) != 1:
        fault, shown = wrong_unit(frames), len(frames) > 1
    else:
        places = [frames[0, role, :3].tolist() for role in (HEAD, HAND, HAND + 1)]
        spans = [span for pair in combinations(places, 2) if (span := math.dist(*pair)) < math.inf]
        shown = bool(spans) and min(spans) <= WIDEST
        fault = wrong_unit(frames) if spans and not shown else None
    if fault:
        raise AvatarError(fault[1])
    return shown


def _by_role(poses: Mapping[str, ArrayLike | None], shape: tuple[int, ...]) -> Array:
    frames = empty_frames(*shape)
    for role, given in poses.items():
        if role not in ROLES:
            raise AvatarError(f"There is no role {role!r}. The roles are {', '.join(ROLES)}")
        if given is None:
            continue
        pose, row = np.asarray(given, dtype=float), ROLES.index(role)
        if pose.shape in ((7,), (*shape, 7)):
            frames[..., row, :] = pose
        elif pose.shape in ((3,), (*shape, 3)) and row >= ELBOW:
            frames[..., row, :3] = pose
        else:
            raise AvatarError(f"{role} has shape {pose.shape}, but needs {(*shape, 7)}: x y z qx qy qz qw")
    return frames


@kernel
def time_step(clock: Array, time: float) -> float:
    """Seconds since the time in `clock[0]`, which becomes `time`; infinity if a new take starts."""
    dt, clock[0] = time - clock[0], time
    return max(dt, SHORTEST_STEP) if 0.0 <= dt <= TAKE_GAP else math.inf
