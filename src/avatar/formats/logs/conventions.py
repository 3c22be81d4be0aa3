"""The units and axes that a log may be in, and what its owner can state about them."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations, product
from typing import TypeVar

import numpy as np

from avatar.core.parameter import parameter
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.roles_file import Roles

LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
"""Metres in each unit."""
TIMES = {"s": 1, "ms": 10**3, "us": 10**6, "ticks": 10**7, "ns": 10**9}
"""How many of each unit make a second. Ticks are .NET's."""
AXES = {"ros": "FLU", "y_up": "RUB", "unity": "RUF", "unreal": "FRU", "z_down": "FRD"}
"""Where x, y and z point: forward or back, left or right, up or down."""

_DIRECTIONS = dict(zip("FLUBRD", np.vstack([np.eye(3), -np.eye(3)]), strict=True))
_ALL_AXES = ["".join(axes) for pairs in permutations(("FB", "LR", "UD")) for axes in product(*pairs)]
_AXES_WORDS = {
    **{letters.lower(): letters for letters in _ALL_AXES},
    **dict.fromkeys(("openxr", "openvr", "webxr", "y-up"), AXES["y_up"]),
    **AXES,
}

_LEVEL = 1e-3  # The most that the x and y of a quaternion may be if it only sets a heading.
_Stated = TypeVar("_Stated", bound="Conventions")


@dataclass(frozen=True)
class Conventions(Roles):
    """The keys of a roles file for other software's poses. What is left empty is worked out."""

    axes: str = parameter("", "A name, or letters such as RUF.", choices=tuple(AXES), words=_AXES_WORDS)
    length_unit: str = parameter("", "Of positions.", choices=tuple(LENGTHS))
    mounting: str = parameter("", "What the hands' poses are of.", choices=("none", "grips", "vive", "aim"))

    def worn_by(self: _Stated, user: User | None) -> _Stated:
        """Nothing is worked out that the calibration of `user` already corrects."""
        tilted = user and np.linalg.norm(user.world[3:5]) > _LEVEL
        mounted = user and any(role.endswith("hand") for role in user.offsets)
        return replace(
            self, axes=self.axes or "ros" * bool(tilted), mounting=self.mounting or "none" * bool(mounted)
        )


def from_axes(poses: Array, axes: str) -> Array:
    """Poses `(..., 7)` in our axes. Both the world's axes and each device's own are relabelled."""
    columns, signs = _relabelling(axes)
    return np.take(poses, columns, axis=-1) * signs


@cache
def _relabelling(axes: str) -> tuple[np.ndarray, Array]:
    R_ours_theirs = np.column_stack([_DIRECTIONS[letter] for letter in axes])
    order = np.abs(R_ours_theirs).argmax(axis=1)
    signs, handedness = R_ours_theirs.sum(axis=1), np.sign(np.linalg.det(R_ours_theirs))
    return np.array([*order, *(order + 3), 6]), np.array([*signs, *(handedness * signs), 1])


def to_axes(poses: Array, axes: str) -> Array:
    """The inverse of `from_axes`."""
    sources = from_axes(np.arange(1.0, 8.0), axes)
    order = np.abs(sources).argsort()
    return np.take(poses, order, axis=-1) * np.sign(sources[order])


def describe_axes(axes: str) -> str:
    """Such as `unity (x right, y up, z forward)`."""
    words = dict(zip("FLUBRD", ("forward", "left", "up", "back", "right", "down"), strict=True))
    spelt = ", ".join(f"{axis} {words[letter]}" for axis, letter in zip("xyz", axes, strict=True))
    return f"{next((name for name, letters in AXES.items() if letters == axes), axes)} ({spelt})"
