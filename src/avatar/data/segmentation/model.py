"""The learnt activities, and their file."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.tensors import TensorFormat
from avatar.core.types import Array, PathName
from avatar.data.segmentation.chains import best_path
from avatar.data.segmentation.motion import Motion

VERSION = 1
OTHER = "other"
"""The activity of motion that is like none of those learnt."""
MAX_ACTIVITIES = 100
PARTIAL = 1e-10
"""The odds that a recording begins or ends in the middle of an activity."""

_FILE = TensorFormat("avatar-activity-model", VERSION, "an activity model", "avatar data segment", largest=16)
_ARRAYS = ("means", "covariances", "weights", "stay", "lead_in", "chains", "follows")
# Frames in a row say much the same, so their likelihoods overstate the evidence, and the odds must be large.
_CHANGE = 1e-30  # On any change of activity, so that no twitch is taken for one.
_UNFAMILIAR = 1e-20  # On entering `OTHER`, besides.
_SPLICE = 1e60  # On a change where the poses clearly jump.
_FAMILIAR = -8.0  # The log density, some four deviations out, below which `OTHER` explains a limb better.
_OTHER_STAY = 0.9  # Its steps then last five seconds in all, like a usual activity's.
_UNLIKELIEST = (
    -12.0
)  # The log density of a shared phase, compared with the best: one bad frame decides nothing.


@dataclass(frozen=True, eq=False)
class ActivityModel:
    """`A` activities, each a chain of `L` steps. In a step, each limb is in one of `K` phases that all share.

    Attributes:
        activities: Their names.
        means: `(K, D)` of each phase's Gaussian over one limb's features.
        covariances: `(K, D, D)` likewise.
        weights: `(A, L, limbs, K)` the probability of each phase. The limb that leads comes first.
        stay: `(A, L)` the probability that the next frame is in the same step.
        lead_in: `(A,)` for how many frames each usually waits before it moves.
        chains: `(C, 2)` an activity and the limb that leads it, for each such pair that was seen.
        follows: `(C, C)` the probability that the column's chain comes after the row's.
    """

    activities: tuple[str, ...]
    means: Array
    covariances: Array
    weights: Array
    stay: Array
    lead_in: Array
    chains: NDArray[np.int64]
    follows: Array

    def densities(self, features: Array) -> tuple[Array, Array]:
        """Each phase's density `(limbs, T, K)` over the best one's, and the log of that one `(limbs, T)`."""
        if features.shape[1:] != (self.weights.shape[2], self.means.shape[1]):
            raise AvatarError("the activity model was learnt from another kind of motion")
        logs = quadratic_terms(features.swapaxes(0, 1)) @ self._coefficients
        best = logs.max(axis=-1)
        logs -= best[..., None]
        return np.exp(np.maximum(logs, _UNLIKELIEST, out=logs), out=logs), best

    def chain_weights(self) -> Array:
        """`(limbs, C, L, K)`: the `weights` of each chain, with the limbs in the motion's order."""
        return np.stack([np.roll(self.weights[a], limb, axis=1) for a, limb in self.chains]).transpose(
            2, 0, 1, 3
        )

    def decode(self, motion: Motion) -> NDArray[np.int64]:
        """`(T, 2 + limbs)` each frame's chain, step and shared phases. One chain more is `OTHER`."""
        weights, stay, follows = self._with_other
        densities, best = self.densities(motion.features)
        emissions = mixed(densities, weights)
        emissions[:, -1] *= np.exp((_FAMILIAR - best).clip(0, -_UNLIKELIEST).sum(axis=0))[:, None]
        path = best_path(emissions, stay, follows, change_odds(motion), PARTIAL)
        self._divide_pauses(path, motion)
        phases = (weights[:, path[:, 0], path[:, 1]] * densities).argmax(axis=-1)
        return np.hstack([path, phases.T])

    def save(self, path: PathName) -> None:
        """Write the model, whole or not at all."""
        _FILE.write(path, {name: getattr(self, name) for name in _ARRAYS}, activities=self.activities)

    @classmethod
    def load(cls, path: PathName) -> "ActivityModel":
        """Read a model. Its shapes are checked here, because the kernels trust them."""
        with _FILE.reading(path) as (array, about):
            model = cls(tuple(map(str, about["activities"])), *map(array, _ARRAYS))
            sound = model._is_sound()
        if not sound:
            raise FileError(path, "the activity model is damaged")
        return model

    def _divide_pauses(self, path: NDArray[np.int64], motion: Motion) -> None:
        """Nothing in a pause shows where the next activity begins, so give that one its usual lead-in."""
        moving = np.flatnonzero(motion.moving)
        edges = [0, *takes_begin(path), len(path)]
        for before, cut, after in zip(edges, edges[1:], edges[2:], strict=False):
            if not 0 < (k := np.searchsorted(moving, cut)) < len(moving) or path[cut, 0] == len(self.chains):
                continue
            start, end = moving[k - 1] + 1, moving[k]
            if before < start and end < after and motion.jumps[start : end + 1].max() <= 1:
                new = max(start, end - round(self.lead_in[self.chains[path[cut, 0], 0]]))
                path[min(cut, new) : max(cut, new)] = path[cut if new < cut else cut - 1]

    def _is_sound(self) -> bool:
        (count, steps, limbs, phases), size, chains = (
            self.weights.shape,
            self.means.shape[1],
            len(self.chains),
        )
        shapes = [(phases, size), (phases, size, size), self.weights.shape, (count, steps), (count,)]
        with np.errstate(all="ignore"):
            return bool(
                [getattr(self, name).shape for name in _ARRAYS] == [*shapes, (chains, 2), (chains, chains)]
                and 0 < count == len(self.activities) <= MAX_ACTIVITIES
                and 0 < chains <= count * limbs
                and self.chains.dtype == np.int64
                and ((self.chains >= 0) & (self.chains < (count, limbs))).all()
                and all(
                    ((p > 0) & (p <= 1)).all() for p in (self.weights, self.stay, 1 - self.stay, self.follows)
                )
                and ((self.lead_in >= 0) & (self.lead_in < np.inf)).all()
                and np.allclose(self.weights.sum(axis=-1), 1)
                and np.abs(self._coefficients).max() < np.finfo(np.float32).max
            )

    @cached_property
    def _coefficients(self) -> Array:
        """`(terms, K)`, whose product with `quadratic_terms` is the log density, but for a constant."""
        precisions = np.linalg.inv(self.covariances)
        linear = np.einsum("kij,kj->ki", precisions, self.means)
        log_volumes = np.log(np.diagonal(np.linalg.cholesky(self.covariances), axis1=1, axis2=2)).sum(axis=1)
        rows, columns = np.triu_indices(self.means.shape[1])
        squares = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1.0)
        return np.column_stack([-0.5 * np.sum(linear * self.means, axis=1) - log_volumes, linear, squares]).T

    @cached_property
    def _with_other(self) -> tuple[Array, Array, Array]:
        """The weights, `stay` and `follows` with one more chain, in which every phase is as likely."""
        weights = np.pad(
            self.chain_weights(), [(0, 0), (0, 1), (0, 0), (0, 0)], constant_values=1 / len(self.means)
        )
        stay = np.pad(self.stay[self.chains[:, 0]], [(0, 1), (0, 0)], constant_values=_OTHER_STAY)
        follows = np.pad(self.follows, (0, 1), constant_values=1 / len(self.chains))
        follows[:, -1] *= _UNFAMILIAR
        return weights, stay, follows


def quadratic_terms(features: Array) -> Array:
    """`(..., 1 + D + D (D + 1) / 2)`: 1, the features `(..., D)`, and the product of each pair."""
    rows, columns = np.triu_indices(features.shape[-1])
    one = np.ones((*features.shape[:-1], 1))
    return np.concatenate([one, features, features[..., rows] * features[..., columns]], axis=-1)


def mixed(densities: Array, weights: Array) -> Array:
    """The emissions `(T, C, L)` for `densities` `(limbs, T, K)` and `weights` `(limbs, C, L, K)`."""
    emissions = np.ones((densities.shape[1], weights[0, ..., 0].size))
    for density, weight in zip(densities, weights, strict=True):
        emissions *= density @ weight.reshape(-1, weight.shape[-1]).T
    return emissions.reshape(-1, *weights.shape[1:3])


def takes_begin(path: NDArray[np.int64]) -> NDArray[np.int64]:
    """The rows of a decoded `path` at which another activity begins."""
    return np.flatnonzero(np.diff(path[:, 1]) < 0) + 1


def change_odds(motion: Motion) -> Array:
    """`(T,)` the factor on a change of activity on the way to each frame."""
    return _CHANGE * _SPLICE ** (1 - 1 / np.maximum(motion.jumps, 1))
