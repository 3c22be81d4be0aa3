"""Targets that use the future as well as the past: the predictor runs both ways through each take."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW
from avatar.core.types import Array
from avatar.core.user import User
from avatar.elbow.model import Model
from avatar.pipeline.elbows import Method
from avatar.pipeline.predictor import Predictor
from avatar.pipeline.results import Targets

_BLOCK = 4096  # frames of the backward pass that are held at once


def smooth_targets(recording: Recording, user: User, model: Model, method: Method) -> Targets:
    """The targets of every frame. Dropouts are bridged from both ends, and the two passes' lags cancel."""
    recording = calibrated(replace(recording, user=user))
    seen = np.isfinite(recording.frames[..., 0])

    def predictor() -> Predictor:
        held = Predictor(recording.user, model, method)
        held.learning = False
        return held

    shares = np.concatenate([_way_through_gaps(take) for take in recording.takes()])
    gaps = ~seen & np.isfinite(shares)
    if gaps.any():
        recording.frames[gaps] = _both_ways(recording, predictor, shares).frame[gaps]
    targets = _both_ways(recording, predictor, np.full_like(shares, 0.5))
    targets.tracked &= seen
    return targets


def _both_ways(recording: Recording, predictor: Callable[[], Predictor], shares: Array) -> Targets:
    """The forward pass, moved `shares` `(N, 8)` of the way to the backward one."""
    targets, backward = predictor().step(recording.time, recording.frames), predictor()
    for rows in np.array_split(np.arange(len(recording))[::-1], len(recording) // _BLOCK + 1):
        later = backward.step(-recording.time[rows], recording.frames[rows])
        targets.frame[rows] = _mix(targets.frame[rows], later.frame, shares[rows])
        targets.covariance[rows] = 0.5 * (targets.covariance[rows] + later.covariance)
    return targets


def _way_through_gaps(take: Recording) -> Array:
    """`(N, 8)`: from 0 where a tracker's gap starts to 1 where it ends, eased so that the speed carries on.

    It is NaN for elbows and shoulders, and for a tracker that the take never sees.
    """
    time, seen = take.time[:, None], np.isfinite(take.frames[..., 0])
    before = np.maximum.accumulate(np.where(seen, time, -np.inf))
    after = np.minimum.accumulate(np.where(seen, time, np.inf)[::-1])[::-1]
    with np.errstate(invalid="ignore"):
        share = np.where(np.isinf(before), 1.0, np.nan_to_num((time - before) / (after - before)))
    share[:, ELBOW:] = share[:, ~seen.any(axis=0)] = np.nan
    return share * share * (3 - 2 * share)


def _mix(first: Array, second: Array, share: Array) -> Array:
    """Poses `(..., 7)` that are `share` `(...)` of the way from `first` to `second`."""
    second = second.copy()
    second[..., 3:] *= np.copysign(1.0, (first[..., 3:] * second[..., 3:]).sum(axis=-1, keepdims=True))
    mixed = first + share[..., None] * (second - first)
    mixed[..., 3:] /= np.linalg.norm(mixed[..., 3:], axis=-1, keepdims=True)
    return mixed
