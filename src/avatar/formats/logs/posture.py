"""Telling a log's unit and axes as a person would: by which of them make the trackers look like someone.

People are upright, with their hands below their head, in front of it, each on its own side and within reach.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.roles import HAND, HEAD
from avatar.core.types import Array
from avatar.formats.logs.conventions import AXES, LENGTHS, describe_axes, from_axes

Oriented = Callable[[Array, str], Array]
"""For frames as a file has them and a choice of axes, the same frames with quaternions."""

_ROWS = 500  # Spread over the log: enough for any median.
_FARTHEST = 3.0  # Metres from head to hand. Before they are aligned, two devices can be this far out.
_REACH = (0.25, 1.3)  # Metres that the hands get from the head, in a child who sits and a tall adult.
_STRETCHED = 90  # The percentile of that distance which counts as the reach.
_EYE_HEIGHTS = (0.9, 2.1)  # Metres above a floor, seated or standing.
_AHEAD = (0.15, 0.3)  # Metres before the eyes. Hanging hands can be behind them by the first, but no further.
_PUT_DOWN = 0.02  # The share of the head's motion below which a controller lies on a table.
_STRIDE = 0.003  # Metres from row to row beyond which a head is moving, and not just trembling.
_WEIGHTS = {
    "upright": 1.0,
    "below": 1.0,
    "sides": 1.0,
    "ahead": 1.5,
    "outward": 0.5,
    "walking": 0.5,
    "on_floor": 1.0,
}
_HANDICAPS = {**dict.fromkeys(AXES.values(), 0.0), "RFU": 0.5, "LUF": 1.0}  # Blender's and glTF's are rarer.
_MARGIN = 0.4  # By which the best axes must lead. One cue that is half there makes 1.
_OVERRULE = 0.9  # The same where the file's names promise our axes: all but one whole cue.
_CLEARLY, _HARDLY = 0.5, 0.2  # A cue's cosine: within 60°, and within 78°.
_REORDERED = 1.5  # The lead at which quaternions must be in the other order. A righted head makes 2.


class Posture:
    """How like a person frames `(N, 8, 7)` look, in metres and our axes.

    Each cue is from -1 to 1, and 0 if nothing shows it. Most files are settled by the first three.

    Attributes:
        upright: The head's top is up.
        below: The hands are below the head.
        sides: The left hand is to the left of the right.
    """

    def __init__(self, frames: Array) -> None:
        self._head, self._hands = frames[:, HEAD], frames[:, HAND : HAND + 2]
        self._forward, left, up = axes_of(self._head)
        self._arms = arms = self._hands[..., :3] - self._head[:, None, :3]
        self.upright = _mean(up[:, 2])
        self.below = _mean(-unit(arms)[..., 2])
        self.sides = _mean((unit(arms[:, 0] - arms[:, 1]) * left).sum(axis=-1))

    @property
    def ahead(self) -> float:
        """The hands are in front of the face."""
        front = (self._arms * self._forward[:, None]).sum(axis=-1)
        return _mean(np.sign(front) * np.interp(np.abs(front), _AHEAD, (0, 1)))

    @property
    def outward(self) -> float:
        """The hands point away from the head."""
        return _mean((axes_of(self._hands)[0] * unit(self._arms)).sum(axis=-1))

    @property
    def walking(self) -> float:
        """The head goes the way that it faces."""
        steps = np.diff(self._head[:, :3], axis=0) * (1, 1, 0)
        moving = np.linalg.norm(steps, axis=-1) > _STRIDE
        return _mean(np.where(moving, (unit(steps) * self._forward[1:]).sum(axis=-1), 0.0))

    @property
    def on_floor(self) -> float:
        """The head is as far above zero as it would be above a floor."""
        heights = self._head[:, 2]
        return _mean(np.where(np.isnan(heights), np.nan, _within(heights, _EYE_HEIGHTS)))

    @cached_property
    def score(self) -> float:
        """All the cues together."""
        return sum(weight * getattr(self, cue) for cue, weight in _WEIGHTS.items())


def sample_of(frames: Array) -> Array:
    """Some of the frames `(N, 8, 7)` that have a head, or of all if none has.

    A controller that lies still while the head moves is in no hand, and is left out.
    """
    rows = np.flatnonzero(np.isfinite(frames[:, HEAD, 0]))
    rows = rows if len(rows) else np.arange(len(frames))
    sample = frames[rows[:: len(rows) // _ROWS + 1]]
    head, *hands = (_mean(np.abs(np.diff(sample[:, role, :3], axis=0))) for role in (HEAD, HAND, HAND + 1))
    if min(hands) < _PUT_DOWN * head < max(hands):
        sample[:, HAND + np.argmin(hands)] = np.nan
    return sample


def length_unit(sample: Array) -> str:
    """The key of `LENGTHS` in which the hands are within reach of the head, or else of each other."""
    spans = _spans(sample)
    if (spans < _FARTHEST).all() or np.percentile(spans, 100 - _STRETCHED) < _FARTHEST:
        return "m"
    reach = np.percentile(spans, _STRETCHED)
    fitting = [name for name, metres in LENGTHS.items() if _within(reach * metres, _REACH)]
    heights = [_mean(places) * LENGTHS["cm"] for places in sample[:, HEAD, 1:3].T]
    if len(fitting) == 1 or ("cm" in fitting and _within(np.array(heights), _EYE_HEIGHTS).any()):
        return fitting[0]
    doubt = f"which could be in {' or '.join(fitting)}" if fitting else "which fits no unit of length"
    raise AvatarError(f"its head and hands are up to {reach:.4g} apart, {doubt}; state `length_unit`")


def check_reach(sample: Array) -> None:
    """Raise if head and hands, in metres, cannot be one person's."""
    if len(spans := _spans(sample)) and not _within(
        reach := np.percentile(spans, 100 - _STRETCHED), (0, _REACH[1])
    ):
        cause = "are they in one frame of reference, and is `length_unit` right?"
        raise AvatarError(f"its head and hands are nearly always over {reach:.3g} m apart: {cause}")


def find_axes(sample: Array, promised: bool, oriented: Oriented | None = None) -> str:
    """The axes, as letters, of frames in metres.

    If the file `promised` ours, its trackers may be worn at any angle and its person may be doing anything,
    so only a person who plainly stands along another axis overrules that. Positions alone do not, as they are
    the same for someone lying down: the file is refused unless the orientations agree.
    """
    ours = AXES["ros"]
    postures = _postures(sample, "", oriented)
    if promised and not any(_may_overrule(each, postures[ours], axes) for axes, each in postures.items()):
        return ours
    scores = {axes: posture.score - _HANDICAPS[axes] for axes, posture in postures.items()}
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    found = postures[best]
    if promised and not (
        _may_overrule(found, postures[ours], best) and found.score - postures[ours].score > _OVERRULE
    ):
        return ours
    if promised and not _is_oriented(found, postures[ours]):
        raise _in_doubt(ours, best)
    if found.upright < _HARDLY:
        raise AvatarError("no usual axes make its head upright; state `axes`")
    if scores[best] - scores[second] < _MARGIN:
        raise _in_doubt(best, second)
    return best


def is_reordered(sample: Array, shift: int, axes: str, promised: bool) -> bool:
    """Whether rolling the quaternions by `shift` makes far more of a person. `axes` may be empty."""
    axes = axes or AXES["ros"] * promised
    if promised and _postures(sample, axes)[axes].upright > _HARDLY:
        return False
    other = np.concatenate([sample[..., :3], np.roll(sample[..., 3:], shift, axis=-1)], axis=-1)
    given, rolled = (max(_postures(s, axes).values(), key=lambda p: p.score) for s in (sample, other))
    return rolled.upright > _CLEARLY and rolled.score - given.score > _REORDERED


def axes_of(poses: Array) -> Array:
    """`(3, ..., 3)`: the x, y and z axes of poses `(..., 7)`. With no kernel, reading starts at once."""
    x, y, z, w = (poses[..., k] for k in range(3, 7))
    halves = [
        [0.5 - y * y - z * z, x * y + z * w, x * z - y * w],
        [x * y - z * w, 0.5 - x * x - z * z, y * z + x * w],
        [x * z + y * w, y * z - x * w, 0.5 - x * x - y * y],
    ]
    return 2 * np.moveaxis(np.array(halves), 1, -1)


def unit(vectors: Array) -> Array:
    """`(..., 3)` at unit length, or NaN where there is none."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return vectors / np.where(lengths > 0, lengths, np.nan)


def is_plain(sample: Array) -> bool:
    """Whether frames, as they are, clearly show someone upright, each hand low and on its own side."""
    posture = Posture(sample)
    return min(posture.upright, posture.below, posture.sides) > _CLEARLY


def _postures(sample: Array, stated: str, oriented: Oriented | None = None) -> dict[str, Posture]:
    choices = [stated] if stated else _HANDICAPS
    return {
        axes: Posture(from_axes(oriented(sample, axes) if oriented else sample, axes)) for axes in choices
    }


def _may_overrule(found: Posture, plain: Posture, axes: str) -> bool:
    placed = found.below >= plain.below and found.on_floor >= plain.on_floor  # Whatever the trackers' angles.
    stands = found.below > _HARDLY or found.on_floor - plain.on_floor > _CLEARLY  # The hands may be raised.
    return axes[2] != "U" and (placed or (stands and _is_oriented(found, plain)))


def _is_oriented(found: Posture, plain: Posture) -> bool:
    """Whether the head is upright between the hands, and is not between them in our axes."""
    return found.upright > _CLEARLY and found.sides > _HARDLY and plain.sides < _CLEARLY


def _in_doubt(first: str, second: str) -> AvatarError:
    doubt = f"{describe_axes(first)} or {describe_axes(second)}"
    return AvatarError(f"its motion does not show whether its axes are {doubt}; state `axes`")


def _spans(sample: Array) -> Array:
    """The distances from the head to the hands, or between the hands of a log that has no head."""
    head, hands = sample[:, HEAD, None, :3], sample[:, HAND : HAND + 2, :3]
    spans = np.hypot.reduce(hands - head, axis=-1)
    spans = spans if np.isfinite(spans).any() else np.hypot.reduce(hands[:, 0] - hands[:, 1], axis=-1)
    return spans[np.isfinite(spans)]


def _within(values: Array | float, bounds: tuple[float, float]) -> np.ndarray:
    return np.greater_equal(values, bounds[0]) & np.less_equal(values, bounds[1])


def _mean(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(known.sum()) / known.size if known.size else 0.0
