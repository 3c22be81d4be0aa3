"""Smoothing a fit with no lag."""

from dataclasses import replace

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array
from avatar.markers.fit import Fit
from avatar.markers.model.markers import marker_positions

_ORDER = 2  # Of each pass.
_TWO_PASSES = (2**0.5 - 1) ** (1 / (2 * _ORDER))  # By which the second pass lowers the half-power frequency.
_PADDING = 3  # Periods of the cut-off by which each end is extended, so that the filter has settled.
_CHUNK = 4096  # Frames posed at a time, which bounds the memory.


def check_cutoff(cutoff: float, rate: float) -> None:
    """Raise unless frames at `rate` can be filtered at `cutoff`. Both are in Hz."""
    if not 0 < cutoff < rate / 2:
        raise AvatarError(f"the filter is at {cutoff:g} Hz, but must be between 0 and half of {rate:.4g} Hz")


def low_pass(fit: Fit, cutoff: float) -> Fit:
    """`fit`, through a Butterworth filter forwards and backwards, which has half power at `cutoff` Hz."""
    body, rate, postures = fit.calibration.body, fit.capture.rate, fit.postures.copy()
    check_cutoff(cutoff, rate)
    turns = postures[:, 3:7]  # A quaternion and its negative are one rotation.
    turns[1:] *= np.cumprod(np.where(np.sum(turns[1:] * turns[:-1], axis=1) < 0, -1, 1))[:, None]
    for rows in np.split(np.arange(len(postures)), np.flatnonzero(np.diff(fit.time) > TAKE_GAP) + 1):
        postures[rows] = _filtered(fit.time[rows], postures[rows], rate, cutoff)
    turns /= np.linalg.norm(turns, axis=1, keepdims=True)
    postures[:, 7:] = np.clip(postures[:, 7:], body.lower, body.upper)
    model, chunks = fit.calibration.marker_model(), np.array_split(postures, len(postures) // _CHUNK + 1)
    markers = np.concatenate([marker_positions(body, model, chunk) for chunk in chunks])
    return replace(fit, postures=postures, markers=markers)


def _filtered(time: Array, values: Array, rate: float, cutoff: float) -> Array:
    """`values` `(N, k)`. Rows that the capture skips are filled in for the filter."""
    from scipy.signal import butter, sosfiltfilt  # Slow to import.

    steady = np.linspace(time[0], time[-1], round((time[-1] - time[0]) * rate) + 1)
    each_pass = np.arctan(np.tan(np.pi * cutoff / rate) / _TWO_PASSES) * rate / np.pi
    sections = butter(_ORDER, each_pass, fs=rate, output="sos")
    padding = min(len(steady) - 1, round(_PADDING * rate / cutoff))
    smooth = (sosfiltfilt(sections, np.interp(steady, time, column), padlen=padding) for column in values.T)
    return np.column_stack([np.interp(time, steady, column) for column in smooth])
