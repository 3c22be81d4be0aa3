"""Which site each marker is at, from the distances between markers alone.

On a body, every two sites are a certain distance apart, and that distance varies by a certain amount:
not at all on one bone, a little across a joint. Neither depends on where the person stands or on
which way is up. Matching them to the capture's is a quadratic assignment, solved by mean-field annealing.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice, product
from operator import itemgetter

import numpy as np

from avatar.core.types import Array
from avatar.markers.model.body import ROOT, usual_body
from avatar.markers.model.markers import marker_positions, new_marker_model, standing
from avatar.markers.model.sites import sites

_SKIN = 0.004  # Metres by which markers on one bone move against each other.
_PLACEMENT = 0.015  # Added to each site's looseness, as an unknown marker set has its own habits.
_NEAR = 0.35  # Metres within which pairs count in full. Those further apart say much the same thing.
_SITE_SHARE = 0.7  # Of a site's looseness, the part that lies along the line to another site.
_BUILD = 0.04  # The share of a distance by which people of one size differ.
_QUANTILES, _SPAN = (0.04, 0.5, 0.96), 3.5  # The outer two are this many standard deviations apart.
_JOINED, _STEADY = 0.6, 0.06  # Metres of distance and of variation, within which two markers are on one body.
_LIVELINESS = 0.75  # The quantile of the variations that says how much a take moves, against the model.
_HINT_SPREAD = 0.15  # Metres by which a marker's height may differ from a start's guess.
_FIRST_SCALES, _SCALES = (0.5, 1.15), (0.4, 1.3)  # Sizes against the usual: of a start, and of a result.
_TRUST_IN_SIZE = (0.3, 1.0)  # Powers of a start's scale. Someone who crouches seems smaller than they are.
_KEPT_SHARE, _KEPT_MARGIN = 0.12, 10  # A layout whose cost is within these of the best one's is kept.
_OVERRULED = 0.1  # The share of labels that a coverage may contradict.
_HOTTEST, _COLDEST = (6, 30), 0.5  # Temperatures, in units of the cost. The first is drawn from its range.
_STEPS, _HINTED_STEPS = 60, 20
_RELAXATION = 0.6  # The share of each update that is taken, since whole ones oscillate.
_LEGS, _UPPER = "thigh|shank|foot|toes", "chest|head|shoulder|arm|elbow|hand"
# The parts of a body that a capture may cover: the segments that it lacks, and the heights about the hips
# over which a start spreads the markers. One side stands for either, as mirror images are tried too.
_COVERAGES = (
    ("^$", ((-0.87, 0.78), (-0.87, 0.55))),
    (_LEGS, ((-0.05, 0.78), (0.0, 0.55))),
    (f"{_LEGS}|pelvis|abdomen", ((-0.05, 0.78), (0.2, 0.78), (0.0, 0.55))),
    (f"{_LEGS}|left", ((-0.05, 0.78), (0.0, 0.55))),
    (_UPPER, ((-0.87, 0.1),)),
    (f"{_UPPER}|left", ((-0.87, 0.1),)),
)

Layout = tuple[np.ndarray, float]
"""Each marker's site, and the person's size against the usual."""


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
            np.take_along_axis(apart, np.rint(share * last).astype(int), 0)[0] for share in _QUANTILES
        )
        return cls(middle, (high - low) / _SPAN)

    def largest_body(self) -> np.ndarray:
        """`(M,)`: whether a marker is in the largest group that holds together as a person's markers do."""
        from scipy.sparse.csgraph import connected_components  # Slow to import, and labels need none.

        _, groups = connected_components(
            (self.distance < _JOINED) & (self.variation < _STEADY), directed=False
        )
        return groups == np.bincount(groups).argmax()


def likely_layouts(frames: Array, penalties: Array, seed: int) -> list[Layout]:
    """The layouts that suit the distances in `frames` `(K, M, 3)`, the best first.

    `penalties` `(M, sites)` is what labels say against each site. Distances cannot tell a layout from
    its mirror image, so the caller has to try both.
    """
    pairs, random, found = Pairs.of(frames), np.random.default_rng(seed), {}
    lengthwise, (x, y, z) = _lengthwise(pairs), np.nanmedian(frames, axis=0).T
    # Each way that may be up has so many starts. The first makes no guess, for someone in an odd pose.
    ways = ((0 * x, 6), (y, 4), (z, 4), (lengthwise, 3), (-lengthwise, 3), (x, 2), (-x, 1), (-y, 1), (-z, 1))
    for (covered, spans), (upwards, starts) in product(_coverages(penalties), ways):
        tries = []
        for span in islice(cycle(spans), starts):
            guess = np.interp(upwards, (upwards.min(), upwards.max()), span)
            hint = (np.subtract.outer(guess, _site_positions()[0, :, 2]) / _HINT_SPREAD) ** 2 * upwards.any()
            scale = np.clip(np.ptp(lengthwise) / np.ptp(span), *_FIRST_SCALES) ** random.choice(
                _TRUST_IN_SIZE
            )
            chosen = _anneal(pairs, covered, penalties, hint, scale, random)
            layout = chosen, fitting_scale(pairs, chosen)
            tries.append((_cost(pairs, penalties, *layout), layout))
        cost, (chosen, scale) = min(tries, key=itemgetter(0))
        found[min(chosen.tobytes(), sites().mirrors[chosen].tobytes())] = cost, (chosen, scale)
    ranked = sorted(found.values(), key=itemgetter(0))
    least, _ = ranked[0]
    return [layout for cost, layout in ranked if cost < least + _KEPT_SHARE * abs(least) + _KEPT_MARGIN]


def _coverages(penalties: Array) -> Iterator[tuple[np.ndarray, Sequence[tuple[float, float]]]]:
    """The sites and the spans of each of `_COVERAGES` that the labels allow."""
    segments = np.array(usual_body().tree.links)[sites().links]
    for lacking, spans in _COVERAGES:
        right = np.flatnonzero([not re.search(lacking, segment) for segment in segments])
        covered = min(right, sites().mirrors[right], key=lambda side: penalties[:, side].min(axis=1).sum())
        if np.mean(penalties[:, covered].min(axis=1) > 0) <= _OVERRULED:
            yield covered, spans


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
    model = new_marker_model(body, known.links, known.points, body.rest)
    return marker_positions(body, model, standing(np.vstack([body.rest, model.samples[:, ROOT:]])))


def fitting_scale(pairs: Pairs, chosen: np.ndarray) -> float:
    """The person's size against the usual, if the markers are at the `chosen` sites."""
    distance, _, variance = (values[np.ix_(chosen, chosen)] for values in _site_pairs())
    weights = np.where(np.isnan(pairs.distance), 0.0, distance / variance) * (1 - np.eye(len(chosen)))
    scale = np.sum(weights * np.nan_to_num(pairs.distance)) / np.sum(weights * distance)
    return float(np.clip(scale, *_SCALES))


@cache
def _site_pairs() -> tuple[Array, Array, Array]:
    """For each two sites: their mean distance, its spread over postures, and its variance in all."""
    apart = np.array([np.linalg.norm(frame[:, None] - frame, axis=2) for frame in _site_positions()[1:]])
    placement = np.add.outer(*[(_SITE_SHARE * sites().looseness) ** 2 + _PLACEMENT**2] * 2)
    distance, spread = np.sqrt(apart.mean(axis=0) ** 2 + placement), apart.std(axis=0)
    return distance, spread, spread**2 + placement + (_BUILD * distance) ** 2


def _terms(pairs: Pairs, scale: float) -> tuple[Array, Array]:
    """F `(4, M, M)` and G `(4, S, S)`. Markers i and j at sites a and b cost the sum of F[i, j] G[a, b].

    That is the negative log likelihood of a normal distance and an exponential variation.
    """
    mean, spread, variance = _site_pairs()
    distance, variation = np.nan_to_num(pairs.distance) / scale, np.nan_to_num(pairs.variation) / scale
    weight = np.nan_to_num(1 / (1 + (pairs.distance / _NEAR) ** 2)) * (1 - np.eye(len(distance)))
    usual = spread * np.quantile(variation, _LIVELINESS) / np.quantile(spread, _LIVELINESS) + _SKIN
    constant = (mean**2 / variance + np.log(variance)) / 2 + np.log(usual * scale**2)
    F = weight * np.array([np.ones_like(distance), distance, distance**2, variation + _SKIN])
    return F, np.array([constant, -mean / variance, 0.5 / variance, 1 / usual])


def _anneal(
    pairs: Pairs,
    covered: np.ndarray,
    penalties: Array,
    hint: Array,
    scale: float,
    random: np.random.Generator,
) -> np.ndarray:
    """Each marker's site. `hint` `(M, sites)` adds to the cost only while the beliefs are vague."""
    F, G = _terms(pairs, scale)
    F, G = F.astype(np.float32), np.concatenate(G[:, covered][:, :, covered]).astype(np.float32)
    penalties, hint = penalties[:, covered].astype(np.float32), hint[:, covered].astype(np.float32)
    belief = _normalised(penalties + hint + 2 * random.gumbel(size=hint.shape), 1.0)
    for step, temperature in enumerate(np.geomspace(random.uniform(*_HOTTEST), _COLDEST, _STEPS)):
        field = np.concatenate(F @ belief, axis=1) @ G + penalties + hint * (step < _HINTED_STEPS)
        belief += _RELAXATION * (_normalised(field, temperature) - belief)
    return covered[belief.argmax(axis=1)]


def _cost(pairs: Pairs, penalties: Array, chosen: np.ndarray, scale: float) -> float:
    F, G = _terms(pairs, scale)
    return np.sum(F * G[:, chosen][:, :, chosen]) / 2 + penalties[np.arange(len(chosen)), chosen].sum()


def _normalised(field: Array, temperature: float) -> Array:
    odds = np.exp(np.maximum((field.min(axis=1, keepdims=True) - field) / temperature, -30))
    return (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
