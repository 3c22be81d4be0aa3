"""A limit in the terms that people use: where the limb can point, how far it twists, and named movements."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from contourpy import contour_generator
from scipy.spatial.transform import Rotation

from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.limits.boundary import levels
from avatar.limits.limit import Limit

_TWISTS = np.radians(np.arange(-180.0, 180.0, 6.0))
_ARC = np.radians(np.arange(-180.0, 180.0, 0.5))
_AXES = {"x": (0, 0, 0), "y": (0, 0, 90), "z": (0, -90, 0)}  # what takes x there, as a rotation vector
_CHART_SCALE, _CHART_BORDER = 1.15, 0.02  # Times the widest swing, plus radians: room round the range.
_ALL_THE_WAY = (180.0, 180.0)  # Degrees forth and back.


class Movement(NamedTuple):
    """A turn about `axis` from the pose `start`, a rotation vector. The angle there is `zero` degrees."""

    forth: str
    back: str
    axis: tuple[float, float, float]
    start: tuple[float, float, float] = vec.ZERO
    zero: float = 0.0


_UP = (0.0, -1.0, 0.0)
MOVEMENTS = {
    "shoulder": (
        Movement("flexion", "extension", _UP, start=(0, 0, 90), zero=90),
        Movement("abduction", "adduction", _UP, zero=90),
        Movement("horizontal flexion", "horizontal extension", vec.Z),
        Movement("external rotation, arm level", "internal rotation", vec.X),
        Movement("external rotation, arm down", "internal rotation", vec.X, start=(0, 70, 0)),
    ),
    "wrist": (
        Movement("flexion", "extension", vec.Y),
        Movement("radial deviation", "ulnar deviation", vec.Z),
        Movement("supination", "pronation", vec.X),
    ),
    "neck": (
        Movement("flexion", "extension", vec.Y),
        Movement("turn left", "turn right", vec.Z),
        Movement("tilt right", "tilt left", vec.X),
    ),
    "": (
        Movement("swing left", "swing right", vec.Z),
        Movement("swing up", "swing down", _UP),
        Movement("twist right", "twist left", vec.X),
    ),
}


@dataclass(frozen=True)
class RangeOfMotion:
    """Views of a limit, in which an orientation is a swing of the limb and a twist about it.

    A swing `(left, up)` is the way that the limb's tip moves, in radians. The avatar's joints are measured
    from their neutral pose, and any other map from its middle.

    Attributes:
        limit: The map.
        axis: The limb's axis in the joint's frame: `x`, `y` or `z`.
    """

    limit: Limit
    axis: str = "x"

    @property
    def neutral(self) -> Rotation:
        """The orientation with no swing and no twist."""
        return Rotation.identity() if self.limit.kind else Rotation.from_quat(self.limit.nodes.T).mean()

    def movements(self) -> list[tuple[Movement, tuple[float, float] | None]]:
        """For each of the joint's movements, the degrees reached forth and back; None if never valid."""
        return [(movement, self._reach(movement)) for movement in MOVEMENTS[self.limit.kind]]

    def table(self) -> list[tuple[str, ...]]:
        """`movements` as rows of text, under a header. A dash is a movement that is nowhere valid."""
        rows: list[tuple[str, ...]] = [("Movement", "Degrees", "Opposite", "Degrees", "Range")]
        for movement, reach in self.movements():
            forth, back, total = (
                ("-",) * 3 if reach is None else (str(round(a)) for a in (*reach, sum(reach)))
            )
            rows.append((movement.forth, forth, movement.back, back, total))
        return rows

    def swing_chart(self, count: int = 91) -> tuple[Array, Array, Array]:
        """Angles `(count,)`, and over their grid `[up, left]` the least F and the radians of valid twist."""
        tips = Rotation.from_quat(self.limit.seeds.T).apply(self._to_limb.apply(vec.X))
        cosines = self._to_limb.inv().apply(self.neutral.inv().apply(tips))[:, 0]
        widest = _CHART_SCALE * np.arccos(cosines.clip(-1, 1)).max() + _CHART_BORDER
        angles = np.linspace(-1, 1, count) * min(widest, np.pi)
        left, up = (grid.ravel() for grid in np.meshgrid(angles, angles))
        least, width = self._over_twists(_swings(left, up))
        least[np.hypot(left, up) > np.pi] = 1.0
        return angles, least.reshape(count, count), width.reshape(count, count)

    def outlines(self) -> list[Array]:
        """Closed curves `(N, 3)` of unit vectors in the joint's frame, round where the limb can point."""
        angles, least, _ = self.swing_chart(61)
        curves = contour_generator(angles, angles, least, line_type="Separate").lines(0.0)
        frame = self.neutral * self._to_limb
        return [(frame * _swings(*np.asarray(curve).T)).apply(vec.X) for curve in curves]

    def net(self) -> Array:
        """Segments `(N, 2, 3)`: meridians and parallels over the directions within `outlines`."""
        swing, around = np.meshgrid(np.radians(np.arange(0, 181, 10)), np.radians(np.arange(0, 361, 15)))
        swings = _swings((swing * np.cos(around)).ravel(), (swing * np.sin(around)).ravel())
        tips = (self.neutral * self._to_limb * swings).apply(vec.X)
        tips[self._over_twists(swings)[0] > 0] = np.nan
        grid = tips.reshape(*swing.shape, 3)
        meridians = np.stack([grid[:-1:3, :-1], grid[:-1:3, 1:]], axis=2).reshape(-1, 2, 3)
        parallels = np.stack([grid[:-1, 4::4], grid[1:, 4::4]], axis=2).reshape(-1, 2, 3)
        segments = np.concatenate([meridians, parallels])
        return segments[np.isfinite(segments).all(axis=(1, 2))]

    def section(self, left: Array, up: Array, twists: Array) -> Array:
        """F `(T, N)` for each of `twists` at each of the swings."""
        return self._levels(_swings(left, up), np.broadcast_to(twists, (len(left), len(twists)))).T

    @property
    def _to_limb(self) -> Rotation:
        return Rotation.from_rotvec(_AXES[self.axis], degrees=True)

    def _levels(self, swings: Rotation, twists: Array) -> Array:
        """F `(N, T)`. A quaternion is linear in the cosine and sine of half its twist."""
        half_turn, before, after = (
            Rotation.from_quat((1, 0, 0, 0)),
            self.neutral * self._to_limb,
            self._to_limb.inv(),
        )
        # The forearm twists before the wrist bends; other limbs twist where they point.
        flipped = half_turn * swings if self.limit.kind == "wrist" else swings * half_turn
        plain, flipped = ((before * rotation * after).as_quat()[:, None] for rotation in (swings, flipped))
        points = np.cos(twists / 2)[..., None] * plain + np.sin(twists / 2)[..., None] * flipped
        return levels(self.limit.faces, points.reshape(-1, 4)).reshape(twists.shape)

    def _over_twists(self, swings: Rotation) -> tuple[Array, Array]:
        """The least F over all twists, found finely enough for a range with no twist, and the valid width."""
        step, rows = _TWISTS[1] - _TWISTS[0], np.arange(len(swings))
        twists = np.tile(_TWISTS, (len(swings), 1))
        found = self._levels(swings, twists)
        cells = np.roll(found, 1, axis=1), found
        low, high = np.minimum(*cells), np.maximum(*cells)
        width = step * (-low / (high - low + vec.TINY)).clip(0, 1).sum(axis=1)
        for _ in range(5):
            twists = twists[rows, found.argmin(axis=1), None] + step * np.linspace(-2 / 3, 2 / 3, 5)
            found, step = self._levels(swings, twists), step / 3
        return found.min(axis=1), width

    def _reach(self, movement: Movement) -> tuple[float, float] | None:
        start = Rotation.from_rotvec([movement.start], degrees=True)
        if movement.axis == vec.X:
            valid = self._levels(start, _ARC[None])[0] <= 0
        else:
            valid = self._over_twists(start * Rotation.from_rotvec(np.outer(_ARC, movement.axis)))[0] <= 0
        if valid.all() or not valid.any():
            return _ALL_THE_WAY if valid.any() else None
        # The longest valid stretch, which may run through half a turn.
        shift = int(np.argmin(valid))
        first, last = (np.flatnonzero(np.diff(np.roll(valid, -shift), append=False)).reshape(-1, 2) + shift).T
        longest = np.argmax(last - first)
        ends = np.degrees(_ARC[0] + (_ARC[1] - _ARC[0]) * (np.array([first[longest], last[longest]]) + 0.5))
        low, high = ends - 360 * np.round(ends.mean() / 360) + movement.zero
        return float(high), float(-low)


def _swings(left: Array, up: Array) -> Rotation:
    return Rotation.from_rotvec(np.column_stack([np.zeros_like(left), -up, left]))
