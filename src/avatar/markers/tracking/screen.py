"""Catching swapped and ghost markers before they reach the solver."""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.markers.model.body import ROOT, Body
from avatar.markers.model.markers import MarkerModel, marker_positions, standing

_SLACK = 0.05  # Metres by which skin may take two markers out of their range.
_DISTRUST = 0.5  # Seconds for which a marker that leapt is not believed.
_ACCELERATION = 250.0  # m/s², more than a marker on a person does between frames.
_NEIGHBOURLY = 0.15  # Metres by which the distance between neighbours may vary with the posture.
_MISPLACED = 0.04  # Metres from where it is expected, beyond which a marker may have been swapped,
_NEARER = 0.35  # if it is within this share of that distance of where another is expected,
_FRESH = 0.1  # and the other was seen within these seconds.
_LEAP = 0.03  # Metres that even a still marker may be from where it is expected.
_UNFORESEEN = 0.7  # The share of its own step that is added: the faster, the harder to predict.
_CUT = 3  # If over one in this many markers leap at once, the take was cut.


def neighbours(body: Body, model: MarkerModel) -> tuple[np.ndarray, Array]:
    """The pairs of markers `(P, 2)` that keep nearly one distance in any posture, and its range `(P, 2)`."""
    points = marker_positions(body, model, standing(model.samples[:, ROOT:]))
    pairs = np.transpose(np.triu_indices(points.shape[1], 1))
    apart = np.linalg.norm(points[:, pairs[:, 0]] - points[:, pairs[:, 1]], axis=2)
    close = np.ptp(apart, axis=0) < _NEIGHBOURLY
    return pairs[close].copy(), np.column_stack([apart.min(axis=0), apart.max(axis=0)])[close]


@kernel
def _apart(first: Array, second: Array) -> float:
    return vec.norm(vec.sub(vec.load(first), vec.load(second)))


@kernel
def unswap(points: Array, expected: Array, hidden_for: Array) -> None:
    """Exchange any two of `points` `(M, 3)` that are each where the other is `expected`."""
    for i in range(len(points)):
        own = _apart(points[i], expected[i])
        if own > _MISPLACED:
            for j in range(len(points)):
                if hidden_for[j] < _FRESH and _apart(points[i], expected[j]) < _NEARER * own:
                    mine, theirs = vec.load(points[i]), vec.load(points[j])
                    if math.isnan(theirs[0]) or _apart(points[j], expected[i]) < 0.5 * own:
                        vec.store(points[i], theirs)
                        vec.store(points[j], mine)
                        break


@kernel
def drop_leaps(points: Array, expected: Array, last: Array, distrust: Array, dt: float) -> None:
    """Hide the markers that leapt since the `last` frame, or did under `distrust` `(M,)` seconds ago."""
    gate, leaps = _LEAP + _ACCELERATION * dt * dt, 0
    for i in range(len(points)):
        distance = _apart(points[i], expected[i])
        distrust[i] = 0.0 if distance <= gate else distrust[i] - dt
        if distance > gate + _UNFORESEEN * _apart(last[i], expected[i]):
            distrust[i], leaps = _DISTRUST, leaps + 1
    if leaps > len(points) // _CUT:
        distrust.fill(0.0)
    for i in range(len(points)):
        if distrust[i] > 0.0:
            vec.store(points[i], (math.nan, math.nan, math.nan))


@kernel
def drop_misfits(points: Array, pairs: np.ndarray, ranges: Array, hidden_for: Array) -> None:
    """Hide, worst first, markers that are out of range of two neighbours, or of one as they return."""
    faults = np.empty(len(points))
    while True:
        faults.fill(0.0)
        for pair in range(len(pairs)):
            i, j = pairs[pair, 0], pairs[pair, 1]
            distance = _apart(points[i], points[j])
            if distance < ranges[pair, 0] - _SLACK or distance > ranges[pair, 1] + _SLACK:
                faults[i] += 1.0 if hidden_for[i] == 0.0 or hidden_for[j] > 0.0 else 2.0
                faults[j] += 1.0 if hidden_for[j] == 0.0 or hidden_for[i] > 0.0 else 2.0
        worst = faults.argmax()
        if faults[worst] < 2.0:
            return
        vec.store(points[worst], (math.nan, math.nan, math.nan))
