"""Learning activities by expectation-maximisation, from labelled stretches or from none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.data.segmentation.chains import expectations
from avatar.data.segmentation.guess import bouts, clusters, kinds
from avatar.data.segmentation.model import (
    MAX_ACTIVITIES,
    OTHER,
    PARTIAL,
    ActivityModel,
    change_odds,
    mixed,
    quadratic_terms,
)
from avatar.data.segmentation.motion import RATE, Motion

STEPS = 12
"""In an activity: two for each of rest, reach, carry, hold, return and rest."""
PHASES = 24
"""That all activities and limbs share."""

_ROUNDS = 20  # At most.
_CONVERGED = 1e-3  # The gain in log likelihood for each frame at which EM stops.
_SPREAD = 0.01  # Of a step's weight, spread over all phases: another person may do anything for a moment.
_PRIOR_COUNT = 1.0  # Of each transition, so that none is impossible.


@dataclass(frozen=True)
class Label:
    """One whole `activity`, from `start` to `end`, in seconds on the recording's clock."""

    activity: str
    start: float = -np.inf
    end: float = np.inf


def learn_activities(
    examples: Sequence[tuple[Sequence[Motion], Sequence[Label]]], seed: int = 0
) -> ActivityModel:
    """A model of the labelled activities. Each example is one recording's motions, and labels on them.

    Each take within a label is one more example of it. Motion without a label is not used.
    """
    stretches = [
        [
            (label.activity, part)
            for label in sorted(labels, key=lambda x: x.start)
            for part in _parts(label, motions)
        ]
        for motions, labels in examples
    ]
    return _learn(stretches, seed)


def discover_activities(motions: Sequence[Motion], count: int | None = None, seed: int = 0) -> ActivityModel:
    """A model of `count` activities, by default as many as stand out, named `activity 1` and so on."""
    guessed = [parts for motion in motions if (parts := bouts(motion, STEPS))]
    if not guessed:
        raise AvatarError(f"there is no take of at least {STEPS / RATE:g} s to learn from")
    numbers = iter(kinds([part for parts in guessed for part in parts], count))
    model = _learn([[(f"activity {next(numbers) + 1}", part) for part in parts] for parts in guessed], seed)
    return _improve(model, [(motion, None) for motion in motions])


def _parts(label: Label, motions: Sequence[Motion]) -> list[Motion]:
    parts = [motion[slice(*np.searchsorted(motion.time, (label.start, label.end)))] for motion in motions]
    if not (long := [part for part in parts if len(part) >= STEPS]):
        raise AvatarError(f"a label {label.activity!r} covers less than {STEPS / RATE:g} s of tracked motion")
    return long


def _learn(recordings: Sequence[Sequence[tuple[str, Motion]]], seed: int) -> ActivityModel:
    """From each recording's whole activities, in their order."""
    activities = tuple(dict.fromkeys(name for parts in recordings for name, _ in parts))
    if not 0 < len(activities) <= MAX_ACTIVITIES or OTHER in activities:
        raise AvatarError(f"there must be 1 to {MAX_ACTIVITIES} activities, and none called {OTHER!r}")
    pairs = [[(activities.index(name), part.leading) for name, part in parts] for parts in recordings]
    chains = sorted({pair for order in pairs for pair in order})
    follows = np.full((len(chains), len(chains)), _PRIOR_COUNT)
    for before, after in (step for order in pairs for step in pairwise(order)):
        follows[chains.index(before), chains.index(after)] += 1
    known = [
        (part, chains.index(pair))
        for parts, order in zip(recordings, pairs, strict=True)
        for (_, part), pair in zip(parts, order, strict=True)
    ]

    waits = defaultdict(list)
    for name, part in (named for parts in recordings for named in parts):
        waits[name].append(part.moving.argmax())

    # At first the phases are clusters of the frames, and an activity's steps are equally long.
    rows = np.concatenate([part.features.reshape(-1, part.features.shape[-1]) for part, _ in known])
    means, limbs = clusters(rows, PHASES, seed), known[0][0].features.shape[1]
    model = ActivityModel(
        activities,
        means,
        np.tile(np.eye(means.shape[1]), (len(means), 1, 1)),
        np.full((len(activities), STEPS, limbs, len(means)), 1 / len(means)),
        np.full((len(activities), STEPS), 0.5),
        np.array([np.median(waits[activity]) for activity in activities]),
        np.array(chains),
        follows / follows.sum(axis=1, keepdims=True),
    )
    return _improve(model, known)


def _improve(model: ActivityModel, motions: Sequence[tuple[Motion, int | None]]) -> ActivityModel:
    """EM, on motions that are each one known chain, or else any number of unknown ones."""
    last, enough = -np.inf, _CONVERGED * sum(len(motion) for motion, _ in motions)
    for _ in range(_ROUNDS):
        counts = _Counts(model)
        for motion, chain in motions:
            counts.add(motion, chain)
        model = counts.maximised()
        if counts.likelihood - last < enough:
            break
        last = counts.likelihood
    return model


class _Counts:
    """What one round expects of the hidden states, summed over the motions."""

    def __init__(self, model: ActivityModel) -> None:
        self.model, self.weights, self.stay = model, model.chain_weights(), model.stay[model.chains[:, 0]]
        self.moments = np.zeros((len(model.means), quadratic_terms(model.means).shape[1]))
        self.phases, self.stays = np.zeros_like(self.weights), np.zeros_like(self.stay)
        self.changes, self.likelihood = np.zeros_like(model.follows), 0.0

    def add(self, motion: Motion, chain: int | None) -> None:
        some = slice(None) if chain is None else slice(chain, chain + 1)
        odds = (change_odds(motion), PARTIAL) if chain is None else (np.zeros(len(motion)), 0.0)
        (densities, scales), weights = self.model.densities(motion.features), self.weights[:, some]
        follows = np.ascontiguousarray(self.model.follows[some, some])
        posterior, stays, changes, likelihood = expectations(
            mixed(densities, weights), self.stay[some], follows, *odds
        )
        self.stays[some] += stays
        self.changes[some, some] += changes
        self.likelihood += likelihood + scales.sum()
        for limb, density in enumerate(densities):
            weight = weights[limb].reshape(-1, density.shape[1])
            shares = posterior.reshape(len(motion), -1) / (density @ weight.T)
            self.phases[limb, some] += (weight * (shares.T @ density)).reshape(weights.shape[1:])
            self.moments += (density * (shares @ weight)).T @ quadratic_terms(motion.features[:, limb])

    def maximised(self) -> ActivityModel:
        model = self.model
        phases, stays = np.zeros_like(model.weights), np.zeros_like(model.stay)
        for chain, (activity, limb) in enumerate(model.chains):  # Both sides teach the same activity.
            phases[activity] += np.roll(self.phases[:, chain], -limb, axis=0).swapaxes(0, 1)
            stays[activity] += self.stays[chain]
        phases += _PRIOR_COUNT / len(model.means)
        frames = phases.sum(axis=-1, keepdims=True)
        weights = (1 - _SPREAD) * phases / frames + _SPREAD / len(model.means)
        stay = (stays + _PRIOR_COUNT) / (frames[..., 0, 0] + _PRIOR_COUNT)
        follows = self.changes + _PRIOR_COUNT if self.changes.any() else model.follows
        means, covariances = _gaussians(self.moments + quadratic_terms(model.means), model.means.shape[1])
        follows = follows / follows.sum(axis=1, keepdims=True)
        return replace(
            model, means=means, covariances=covariances, weights=weights, stay=stay, follows=follows
        )


def _gaussians(moments: Array, size: int) -> tuple[Array, Array]:
    """From sums of `quadratic_terms`. Each is widened by 1, the features' difference between people."""
    means, products = np.split(moments[:, 1:] / moments[:, :1], [size], axis=1)
    rows, columns = np.triu_indices(size)
    squares = np.empty((len(means), size, size))
    squares[:, rows, columns] = squares[:, columns, rows] = products
    return means, squares - means[:, :, None] * means[:, None, :] + np.eye(size)
