"""Inference in a two-level HMM: an upper level that goes from chain to chain, and steps within each chain.

A chain is entered at its first step and left from its last, and each frame either stays or goes on by one.
So a frame costs `C L + C²` operations, where a flat HMM with as many states needs `(C L)²`.

| Array | Shape | Probability |
|---|---|---|
| `emissions` | `(T, C, L)` | Of each frame in each step, up to a factor for the frame |
| `stay` | `(C, L)` | That the next frame is in the same step |
| `follows` | `(C, C)` | That the column's chain comes after the row's |
| `cuts` | `(T,)` | A factor on changing chain between the frame before and this one |
| `partial` | | Of beginning or ending in the middle of a chain, compared with at its end |
"""

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import kernel
from avatar.core.types import Array

_FLOOR = (
    1e-120  # Under any probability. Two of these and an emission multiply without underflow, which is slow.
)
_LEAST_SCORE = 1e-250  # The same for Viterbi's algorithm, in which there is only one.


@kernel
def _rescale(scores: Array, by: float, floor: float) -> None:
    for chain in range(scores.shape[0]):
        for step in range(scores.shape[1]):
            scores[chain, step] = scores[chain, step] / by + floor


@kernel
def _edge(scores: Array, step: int, partial: float) -> None:
    scores.fill(partial)
    for chain in range(len(scores)):
        scores[chain, step] = 1.0


@kernel
def best_path(
    emissions: Array, stay: Array, follows: Array, cuts: Array, partial: float
) -> NDArray[np.int64]:
    """Viterbi's algorithm. Gives each frame's chain and step, `(T, 2)`."""
    frames, chains, steps = emissions.shape
    entered, came_from = np.zeros((frames, chains, steps), np.bool_), np.zeros((frames, chains), np.int64)
    scores, exits = np.empty((chains, steps)), np.empty(chains)
    _edge(scores, 0, partial)
    for t in range(frames):
        top = 0.0
        for chain in range(chains):
            exits[chain] = scores[chain, -1] * (1.0 - stay[chain, -1]) * cuts[t]
        for chain in range(chains):
            entering = 0.0
            for before in range(chains):
                if exits[before] * follows[before, chain] > entering:
                    entering, came_from[t, chain] = exits[before] * follows[before, chain], before
            for step in range(steps):
                score = scores[chain, step]
                if t:
                    staying = score * stay[chain, step]
                    entered[t, chain, step] = entering > staying
                    score, entering = max(entering, staying), score - staying
                scores[chain, step] = score * emissions[t, chain, step]
                top = max(top, scores[chain, step])
        _rescale(scores, top, _LEAST_SCORE)
    path, best = np.empty((frames, 2), np.int64), -1.0
    for chain in range(chains):
        for step in range(steps):
            ending = scores[chain, step] * (1.0 if step == steps - 1 else partial)
            if ending > best:
                best = ending
                path[-1, 0], path[-1, 1] = chain, step
    for t in range(frames - 1, 0, -1):
        chain, step = path[t, 0], path[t, 1]
        if entered[t, chain, step]:
            chain, step = (chain, step - 1) if step else (came_from[t, chain], steps - 1)
        path[t - 1, 0], path[t - 1, 1] = chain, step
    return path


@kernel
def expectations(
    emissions: Array, stay: Array, follows: Array, cuts: Array, partial: float
) -> tuple[Array, Array, Array, float]:
    """The forward-backward algorithm.

    Returns:
        The probability of each step at each frame `(T, C, L)`; how often each step is expected to be stayed
        in `(C, L)`, and each chain to follow each `(C, C)`; and the log likelihood.
    """
    frames, chains, steps = emissions.shape
    forward, likelihood = np.empty((frames, chains, steps)), 0.0
    _edge(forward[0], 0, partial)
    for t in range(frames):
        total = 0.0
        for chain in range(chains):
            entering = 0.0
            for before in range(chains if t else 0):
                entering += forward[t - 1, before, -1] * (1.0 - stay[before, -1]) * follows[before, chain]
            entering *= cuts[t]
            for step in range(steps):
                if t:
                    staying = forward[t - 1, chain, step] * stay[chain, step]
                    forward[t, chain, step], entering = (
                        staying + entering,
                        forward[t - 1, chain, step] - staying,
                    )
                forward[t, chain, step] *= emissions[t, chain, step]
                total += forward[t, chain, step]
        _rescale(forward[t], total, _FLOOR)
        likelihood += np.log(total)

    backward, ahead = np.empty((chains, steps)), np.empty((chains, steps))
    stays, changes = np.zeros((chains, steps)), np.zeros((chains, chains))
    _edge(backward, steps - 1, partial)
    for t in range(frames - 1, -1, -1):
        total, top, last = 0.0, 0.0, t == frames - 1
        for chain in range(chains):
            leaving = 0.0
            for after in range(0 if last else chains):
                leaving += follows[chain, after] * ahead[after, 0] * cuts[t + 1]
            for step in range(steps):
                if not last:
                    onward = ahead[chain, step + 1] if step < steps - 1 else leaving
                    backward[chain, step] = onward + stay[chain, step] * (ahead[chain, step] - onward)
                total += forward[t, chain, step] * backward[chain, step]
                top = max(top, backward[chain, step])
        if last:
            likelihood += np.log(total)
        for chain in range(0 if last else chains):
            exiting = forward[t, chain, -1] * (1.0 - stay[chain, -1]) * cuts[t + 1] / total
            for after in range(chains):
                changes[chain, after] += exiting * follows[chain, after] * ahead[after, 0]
            for step in range(steps):
                stays[chain, step] += forward[t, chain, step] * stay[chain, step] * ahead[chain, step] / total
        for chain in range(chains):
            for step in range(steps):
                forward[t, chain, step] *= backward[chain, step] / total
                ahead[chain, step] = (backward[chain, step] / top + _FLOOR) * emissions[t, chain, step]
    return forward, stays, changes, likelihood
