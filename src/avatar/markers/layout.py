"""Which site each marker is at, from the distances between markers alone.

On a body, every two sites are a certain distance apart, and that distance varies by a certain amount:
not at all on one bone, a little across a joint. Neither depends on where the person stands or on
which way is up. Matching them to the capture's is a quadratic assignment, solved by mean-field annealing.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.sparse.csgraph import connected_components

from avatar.geometry import Array
from avatar.markers.body import usual_body
from avatar.markers.rig import marker_positions, new_rig, standing
from avatar.markers.sites import sites

_SKIN = 0.004  # Metres by which markers on one bone move against each other.
_PLACEMENT = 0.015  # Added to each site's looseness, as an unknown marker set has its own habits.
_NEAR = 0.35  # Metres within which pairs count in full. Those further apart say much the same thing.
_VARIATION = 0.7  # The spread of the logarithm of how much a pair's distance varies.
_RESTARTS = 24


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

    def only(self, markers: np.ndarray) -> "Pairs":
        """The pairs among these markers."""
        return Pairs(self.distance[np.ix_(markers, markers)], self.variation[np.ix_(markers, markers)])

    def largest_body(self) -> np.ndarray:
        """`(M,)`: whether a marker is in the largest group that holds together as a person's markers do."""
        _, groups = connected_components((self.distance < 0.6) & (self.variation < 0.06), directed=False)
        return groups == np.bincount(groups).argmax()


def likely_layouts(pairs: Pairs, penalties: Array) -> list[tuple[np.ndarray, float]]:
    """Each marker's site and the person's scale, for the few best layouts, the best first.

    `penalties` `(M, sites)` is what labels say against each site. Distances cannot tell a layout from
    its mirror image, so the caller has to try both.
    """
    random = np.random.default_rng(0)
    found = {}
    for start in np.exp(random.uniform(np.log(0.7), np.log(1.2), _RESTARTS)):
        cost, chosen, scale = _anneal(pairs, penalties, start, random)
        found[chosen.tobytes()] = (cost, chosen, scale)
    return [(chosen, scale) for _, chosen, scale in sorted(found.values(), key=lambda layout: layout[0])]


def fitting_scale(pairs: Pairs, chosen: np.ndarray) -> float:
    """The person's size against the usual, if the markers are at the `chosen` sites."""
    distance, _, variance = (values[np.ix_(chosen, chosen)] for values in _site_pairs())
    weights = np.where(np.isnan(pairs.distance), 0.0, distance / variance) * (1 - np.eye(len(chosen)))
    return float(np.sum(weights * np.nan_to_num(pairs.distance)) / np.sum(weights * distance))


@cache
def _site_pairs() -> tuple[Array, Array, Array]:
    """For each two sites: their mean distance, its spread over postures, and its variance in all."""
    body, known = usual_body(), sites()
    rig = new_rig(body, known.links, known.points, body.rest)
    points = marker_positions(body, rig, standing(rig.samples[:, 6:]))
    apart = np.array([np.linalg.norm(frame[:, None] - frame, axis=2) for frame in points])
    placement = np.add.outer(*[(0.7 * known.looseness) ** 2 + _PLACEMENT**2] * 2)
    distance, spread = np.sqrt(apart.mean(axis=0) ** 2 + placement), apart.std(axis=0)
    return distance, spread, spread**2 + placement + (0.04 * distance) ** 2


def _terms(pairs: Pairs, scale: float) -> tuple[Array, Array]:
    """F `(4, M, M)` and G `(4, S, S)`. Markers i and j at sites a and b cost the sum of F[i, j] G[a, b]."""
    mean, spread, variance = _site_pairs()
    distance, variation = np.nan_to_num(pairs.distance) / scale, np.nan_to_num(pairs.variation) / scale
    weight = np.isfinite(pairs.distance) * (1 - np.eye(len(distance))) / (1 + (distance / _NEAR) ** 2)
    liveliness = np.quantile(variation, 0.75) / np.quantile(spread, 0.75)
    seen, expected = (np.log(values + _SKIN) / _VARIATION for values in (variation, liveliness * spread))
    constant = (mean**2 / variance + np.log(variance) + expected**2) / 2
    F = weight * np.array([np.ones_like(distance), distance, distance**2, seen])
    F[0] += 0.0
    return F, np.array([constant, -mean / variance, 0.5 / variance, -expected]), np.sum(weight * seen**2) / 2


def _anneal(
    pairs: Pairs, penalties: Array, scale: float, random: np.random.Generator
) -> tuple[float, np.ndarray, float]:
    belief = _normalised(penalties + random.gumbel(size=penalties.shape) * 2, 1.0)
    for stage in np.split(np.geomspace(random.uniform(8, 60), 0.5, 72), 6):
        F, G, _ = _terms(pairs, scale)
        F, G = F.astype(np.float32), np.concatenate(G).astype(np.float32)
        for temperature in stage:
            field = np.concatenate(F @ belief, axis=1) @ G + penalties
            belief += 0.6 * (_normalised(field, temperature) - belief)
        if temperature < 6:
            scale = float(np.clip(fitting_scale(pairs, belief.argmax(axis=1)), 0.4, 1.4))
    chosen = belief.argmax(axis=1)
    F, G, rest = _terms(pairs, scale)
    cost = (np.sum(F * G[:, chosen][:, :, chosen]) + rest + F[0].sum() * (np.log(scale) + 2)) / 2
    return cost + penalties[np.arange(len(chosen)), chosen].sum(), chosen, scale


def _normalised(field: Array, temperature: float) -> Array:
    odds = np.exp(np.maximum((field.min(axis=1, keepdims=True) - field) / temperature, -30))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
