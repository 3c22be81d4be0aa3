"""Targets that use the future as well as the past: the predictor runs both ways through each take."""

from dataclasses import replace

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.elbow.model import Model
from avatar.formats.recording import ELBOW, Recording
from avatar.formats.user import User
from avatar.geometry import Array
from avatar.pipeline.predictor import Method, Predictor
from avatar.pipeline.results import Targets


def smooth_targets(recording: Recording, user: User, model: Model, method: Method) -> Targets:
    """The targets of every frame. Dropouts are bridged from both ends, and the two passes' lags cancel."""
    takes = [_smooth_take(take, model, method) for take in calibrated(replace(recording, user=user)).takes()]
    return Targets(*(np.concatenate([getattr(take, name) for take in takes]) for name in Targets.__slots__))


def _smooth_take(take: Recording, model: Model, method: Method) -> Targets:
    seen = np.isfinite(take.frames[..., 0])
    gapped = [role for role in range(ELBOW) if seen[:, role].any() and not seen[:, role].all()]
    if gapped:
        forward, backward = _both_ways(take, model, method)
        for role in gapped:
            lost, share = ~seen[:, role], _way_through_gap(take.time, seen[:, role])
            take.frames[lost, role] = _mix(forward.frame[lost, role], backward.frame[lost, role], share[lost])
    forward, backward = _both_ways(take, model, method)
    covariance = 0.5 * (forward.covariance + backward.covariance)
    return Targets(_mix(forward.frame, backward.frame, np.array(0.5)), forward.tracked & seen, covariance)


def _both_ways(take: Recording, model: Model, method: Method) -> tuple[Targets, Targets]:
    forward = Predictor(take.user, model, method).step(take.time, take.frames)
    back = Predictor(take.user, model, method).step(-take.time[::-1], take.frames[::-1])
    return forward, Targets(back.frame[::-1], back.tracked[::-1], back.covariance[::-1])


def _way_through_gap(time: Array, seen: np.ndarray) -> Array:
    """From 0 where a gap starts to 1 where it ends, eased so that the speed carries on at both ends."""
    before = np.maximum.accumulate(np.where(seen, time, -np.inf))
    after = np.minimum.accumulate(np.where(seen, time, np.inf)[::-1])[::-1]
    with np.errstate(invalid="ignore"):
        share = np.where(np.isinf(before), 1.0, np.nan_to_num((time - before) / (after - before)))
    return share * share * (3.0 - 2.0 * share)


def _mix(first: Array, second: Array, share: Array) -> Array:
    """Poses `(..., 7)` that are `share` `(...)` of the way from `first` to `second`."""
    second = second.copy()
    second[..., 3:] *= np.copysign(1.0, (first[..., 3:] * second[..., 3:]).sum(axis=-1, keepdims=True))
    mixed = first + share[..., None] * (second - first)
    mixed[..., 3:] /= np.linalg.norm(mixed[..., 3:], axis=-1, keepdims=True)
    return mixed
