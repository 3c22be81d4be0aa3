"""Denoises a hand tracker without delaying it. A clean tracker passes through untouched.

Rigid bones hand a wrist's noise straight on to the elbow, so no filter on the elbow alone can remove it.
"""

import math

import numpy as np

from avatar.core.jit import State, kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import vector as vec

TRACK = np.dtype(
    [
        ("differences", float, (4, 3)),  # the last position, and its first three differences
        ("position", float, 3),
        ("step", float, 3),
        ("turn", float, 3),
        ("variance", float),
        ("frames", float),
    ]
)
"""The tracker's recent past, the denoised motion a frame at a time, and the noise's variance on each axis."""

_CLEAN, _NOISIEST = 0.0005, 0.0015  # metres: noise below the first is left, and none counts beyond the second
_MEMORY = 60.0  # frames over which the noise is measured
_MOST_DOUBT = 0.78  # the share of a sample that may be put down to noise
_MOTION = 6.0  # standard deviations of noise, beyond which a departure is half believed to be motion
_BETA, _GAMMA = 1.5, 0.35  # the filter's gains for velocity and acceleration, which keep it from ringing
_KEPT_ACCELERATION = 0.9  # a frame
_JERK_COVARIANCE = -45.0  # in variances: -15 on each of three axes


@kernel
def denoise(track: State, hand: Array, dt: float) -> None:
    """Take the noise out of the position of the world pose `hand` `(7,)`, moving it by 4 mm at most."""
    seen = vec.load(hand)
    if math.isinf(dt) or math.isnan(seen[0]):
        track.frames = 0.0
    if math.isinf(dt):
        track.variance = 0.0
    if math.isnan(seen[0]):
        return
    noise = _measure_noise(track, seen)
    if noise > _CLEAN and track.frames >= 3:
        _follow(track, seen, noise)
        vec.store(hand, vec.load(track.position))
    else:
        vec.store(track.position, seen)
        vec.store(track.step, vec.load(track.differences[1]))
        vec.store(track.turn, vec.ZERO)


@kernel
def _follow(track: State, seen: Vec, noise: float) -> None:
    """An alpha-beta-gamma filter, which believes the tracker wherever it departs by more than noise would."""
    step = vec.add(vec.load(track.step), vec.load(track.turn))
    miss = vec.sub(seen, vec.add(vec.load(track.position), step))
    doubt = _MOST_DOUBT * min(noise / _CLEAN - 1.0, 1.0) / (1.0 + (vec.norm(miss) / (_MOTION * noise)) ** 2)
    gain = 1.0 - doubt
    vec.store(track.position, vec.along(seen, miss, -doubt))
    vec.store(track.step, vec.along(step, miss, _BETA * gain * gain / (2.0 - gain)))
    vec.store(
        track.turn, vec.along(vec.scale(vec.load(track.turn), _KEPT_ACCELERATION), miss, _GAMMA * gain**3)
    )


@kernel
def _measure_noise(track: State, seen: Vec) -> float:
    """Successive third differences have a covariance of -15 variances in noise, and above 0 in motion."""
    last_jerk, value = vec.load(track.differences[3]), seen
    for order in range(4):
        higher = vec.sub(value, vec.load(track.differences[order]))
        vec.store(track.differences[order], value if order <= track.frames else vec.ZERO)
        value = higher
    track.frames += 1.0
    if track.frames > 4:
        sample = vec.dot(vec.load(track.differences[3]), last_jerk) / _JERK_COVARIANCE
        sample = min(max(sample, -(_NOISIEST**2)), 2.0 * _NOISIEST**2)
        track.variance += (sample - track.variance) / min(track.frames, _MEMORY)
    return min(math.sqrt(max(track.variance, 0.0)), _NOISIEST)
