"""Filling a gap once its far end is known."""

import math

from avatar.geometry import Array, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.jit import kernel


@kernel
def bridge(measured: Array, model: Array, filled: Array, first: int, lookahead: int, reach: int) -> None:
    """For each marker that returns from frame `first` on, fill the last `lookahead` frames of its gap.

    The fill is the live fit's marker, plus its error on its own link, blended from the gap's start to
    its end. So it meets the real marker at both. Only the last `reach` frames of a gap are blended over.

    Args:
        measured: `(N, M, 3)`.
        model: `(N, M, 7)` the live fit's markers, with their links' orientations.
        filled: `(N, M, 3)`, where the fill goes.
    """
    for end in range(max(first, 1), len(measured)):
        for marker in range(measured.shape[1]):
            if math.isnan(measured[end, marker, 0]) or not math.isnan(measured[end - 1, marker, 0]):
                continue
            start = end - 1
            while start >= max(end - reach, 0) and math.isnan(measured[start, marker, 0]):
                start -= 1
            before = vec.ZERO if start < max(end - reach, 0) else _error(measured, model, start, marker)
            after = _error(measured, model, end, marker)
            for frame in range(max(start + 1, end - lookahead), end):
                pose = model[frame, marker]
                error = vec.lerp(before, after, (frame - start) / (end - start))
                vec.store(filled[frame, marker], vec.add(vec.load(pose), quat.rotate(quat.load(pose), error)))


@kernel
def _error(measured: Array, model: Array, frame: int, marker: int) -> Vec:
    pose = model[frame, marker]
    return quat.unrotate(quat.load(pose), vec.sub(vec.load(measured[frame, marker]), vec.load(pose)))
