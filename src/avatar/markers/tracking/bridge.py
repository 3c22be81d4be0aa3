"""Filling a gap once its far end is known."""

import math

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.motion import point_on

_JITTER = 0.003  # Metres a frame. A smaller difference in speed is mostly noise.
_TURN = 0.05  # The share of `reach` over which the fill takes up the marker's speed.


@kernel
def bridge(measured: Array, model: Array, filled: Array, first: int, lookahead: int, reach: int) -> None:
    """Fill the gaps whose end shows in frame `first` or later, from `lookahead` frames before that on.

    The fill is the live fit's marker, plus its error on its own link, blended from the gap's start to
    its end. So it meets the real marker at both, and at its speed, which takes one more frame to see.

    Args:
        measured: `(N, M, 3)`.
        model: `(N, M, 7)` the live fit's markers, with their links' orientations.
        filled: `(N, M, 3)`, where the fill goes.
        first: The first frame that is new.
        lookahead: In frames.
        reach: The most frames to blend over.
    """
    for end in range(max(first - 1, 1), len(measured) - 1):
        for marker in range(measured.shape[1]):
            if math.isnan(measured[end, marker, 0]) or not math.isnan(measured[end - 1, marker, 0]):
                continue
            start, earliest = end - 1, max(end + 1 - reach, 0)
            while start >= earliest and math.isnan(measured[start, marker, 0]):
                start -= 1
            before = vec.ZERO if start < earliest else _error(measured, model, start, marker)
            after, lag = _error(measured, model, end, marker), _lag(measured, model, end, marker)
            for frame in range(max(start + 1, end + 1 - lookahead), end):
                pose, share = model[frame, marker], (frame - start) / (end - start)
                error = vec.lerp(before, after, share * share * (3.0 - 2.0 * share))
                lead = (frame - end) * share * share * math.exp((frame + 1 - end) / (_TURN * reach))
                vec.store(filled[frame, marker], vec.along(point_on(pose, error), lag, lead))


@kernel
def _error(measured: Array, model: Array, frame: int, marker: int) -> Vec:
    """From the model's marker to the measured one, in its link's frame."""
    pose = model[frame, marker]
    return quat.unrotate(quat.load(pose), vec.sub(vec.load(measured[frame, marker]), vec.load(pose)))


@kernel
def _lag(measured: Array, model: Array, end: int, marker: int) -> Vec:
    """How much further a marker steps once it is back than the fill would on its way there."""
    step = vec.sub(vec.load(measured[end + 1, marker]), vec.load(measured[end, marker]))
    last, error = model[end - 1, marker], _error(measured, model, end, marker)
    arriving = vec.sub(vec.load(measured[end, marker]), point_on(last, error))
    lag = vec.sub(step, arriving)
    square = vec.dot(lag, lag)
    return vec.ZERO if math.isnan(square) else vec.scale(lag, square / (square + _JITTER**2))
