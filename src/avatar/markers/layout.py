"""Which site each marker is at, from the distances between markers alone.

On a body, every two sites are a certain distance apart, and that distance varies by a certain amount:
not at all on one bone, a little across a joint. Neither depends on where the person stands or on
which way is up. Matching them to the capture's is a quadratic assignment, solved by mean-field annealing.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from avatar.geometry import Array
from avatar.markers.body import ROOT, usual_body
from avatar.markers.rig import marker_positions, new_rig, standing
from avatar.markers.sites import sites

_SKIN = 0.004  # Metres by which markers on one bone move against each other.
_PLACEMENT = 0.015  # Added to each site's looseness, as an unknown marker set has its own habits.
_NEAR = 0.35  # Metres within which pairs count in full. Those further apart say much the same thing.
# The heights about the hips over which a start spreads the markers: a whole body, one without a head,
# the upper half, the lower half, and no guess at all.
_SPANS = ((-0.87, 0.78), (-0.87, 0.78), (-0.87, 0.55), (-0.1, 0.78), (-0.87, 0.1), None, None)
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Pairs:
    """`(M, M)` for each two markers, in metres: their usual distance and how much it varies, or NaN."""

    distance: Array
    variation: Array

    @classmethod
    def of(cls, frames: Array) -> "Pairs":
        """Measure them on `frames` `(K, M, 3)`."""
        apart = np.sort([np.linalg.norm(frame[:, None] - frame, axis=2) for frame in frames], axis=0)
        last = np.maximum(np.isfinite(apart).sum(axis=0, keepdims=True) - 1, 0)
        low, middle, high = (
            np.take_along_axis(apart, np.rint(share * last).astype(int), 0)[0] for share in (0.04, 0.5, 0.96)
        )
        return cls(middle, (high - low) / 3.5)

    def largest_body(self) -> np.ndarray:
        """`(M,)`: whether a marker is in the largest group that holds together as a person's markers do."""
        from scipy.sparse.csgraph import connected_components  # Slow to import, and labels need none.

        _, groups = connected_components((self.distance < 0.6) & (self.variation < 0.06), directed=False)
        return groups == np.bincount(groups).argmax()


def likely_layouts(pairs: Pairs, penalties: Array, count: int) -> list[tuple[np.ndarray, float]]:
    """Each marker's site and the person's scale, for the `count` best layouts with either end as the head.

    `penalties` `(M, sites)` is what labels say against each site. Distances cannot tell a layout from
    its mirror image, so the caller has to try both.
    """
    random, heights, layouts = np.random.default_rng(0), _site_positions()[0, :, 2], []
    for along in (_lengthwise(pairs), -_lengthwise(pairs)):
        found = {}
        for span in _SPANS * _ROUNDS:
            hint, scale = np.zeros_like(penalties), 1.0
            if span:
                guess = np.interp(along, (along.min(), along.max()), span)
                hint = (np.subtract.outer(guess, heights) / 0.15) ** 2
                scale = np.clip(np.ptp(along) / np.ptp(span), 0.5, 1.15) ** random.choice([0.3, 1.0])
            chosen = _anneal(pairs, penalties, hint, scale, random)
            either_way = min(chosen.tobytes(), sites().mirrors[chosen].tobytes())
            found[either_way] = chosen, fitting_scale(pairs, chosen)
        layouts += sorted(found.values(), key=lambda layout: _cost(pairs, penalties, *layout))[:count]
    return layouts


def _lengthwise(pairs: Pairs) -> Array:
    """`(M,)` metres along the body's longest direction, by classical scaling of the distances."""
    squares = np.nan_to_num(pairs.distance, nan=float(np.nanmean(pairs.distance))) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    return vectors[:, -1] * np.sqrt(abs(values[-1]))


@cache
def _site_positions() -> Array:
    """`(1 + samples, sites, 3)`: at rest, then in varied postures."""
    body, known = usual_body(), sites()
    rig = new_rig(body, known.links, known.points, body.rest)
    return marker_positions(body, rig, standing(np.vstack([body.rest, rig.samples[:, ROOT:]])))


def fitting_scale(pairs: Pairs, chosen: np.ndarray) -> float:
    """The person's size against the usual, if the markers are at the `chosen` sites."""
    distance, _, variance = (values[np.ix_(chosen, chosen)] for values in _site_pairs())
    weights = np.where(np.isnan(pairs.distance), 0.0, distance / variance) * (1 - np.eye(len(chosen)))
    scale = np.sum(weights * np.nan_to_num(pairs.distance)) / np.sum(weights * distance)
    return float(np.clip(scale, 0.4, 1.3))


@cache
def _site_pairs() -> tuple[Array, Array, Array]:
    """For each two sites: their mean distance, its spread over postures, and its variance in all."""
    apart = np.array([np.linalg.norm(frame[:, None] - frame, axis=2) for frame in _site_positions()[1:]])
    placement = np.add.outer(*[(0.7 * sites().looseness) ** 2 + _PLACEMENT**2] * 2)
    distance, spread = np.sqrt(apart.mean(axis=0) ** 2 + placement), apart.std(axis=0)
    return distance, spread, spread**2 + placement + (0.04 * distance) ** 2


def _terms(pairs: Pairs, scale: float) -> tuple[Array, Array]:
    """F `(4, M, M)` and G `(4, S, S)`. Markers i and j at sites a and b cost the sum of F[i, j] G[a, b].

    That is the negative log likelihood of a normal distance and an exponential variation.
    """
    mean, spread, variance = _site_pairs()
    distance, variation = np.nan_to_num(pairs.distance) / scale, np.nan_to_num(pairs.variation) / scale
    weight = np.nan_to_num(1 / (1 + (pairs.distance / _NEAR) ** 2)) * (1 - np.eye(len(distance)))
    usual = spread * np.quantile(variation, 0.75) / np.quantile(spread, 0.75) + _SKIN
    constant = (mean**2 / variance + np.log(variance)) / 2 + np.log(usual * scale**2)
    F = weight * np.array([np.ones_like(distance), distance, distance**2, variation + _SKIN])
    return F, np.array([constant, -mean / variance, 0.5 / variance, 1 / usual])


def _anneal(
    pairs: Pairs, penalties: Array, hint: Array, scale: float, random: np.random.Generator
) -> np.ndarray:
    """Each marker's site. `hint` `(M, sites)` adds to the cost only while the beliefs are vague."""
    F, G = _terms(pairs, scale)
    F, G = F.astype(np.float32), np.concatenate(G).astype(np.float32)
    belief = _normalised(penalties + hint + 2 * random.gumbel(size=hint.shape), 1.0)
    for step, temperature in enumerate(np.geomspace(random.uniform(6, 30), 0.5, 60)):
        field = np.concatenate(F @ belief, axis=1) @ G + penalties + hint * (step < 20)
        belief += 0.6 * (_normalised(field, temperature) - belief)
    return belief.argmax(axis=1)


def _cost(pairs: Pairs, penalties: Array, chosen: np.ndarray, scale: float) -> float:
    F, G = _terms(pairs, scale)
    return np.sum(F * G[:, chosen][:, :, chosen]) / 2 + penalties[np.arange(len(chosen)), chosen].sum()


def _normalised(field: Array, temperature: float) -> Array:
    odds = np.exp(np.maximum((field.min(axis=1, keepdims=True) - field) / temperature, -30))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
