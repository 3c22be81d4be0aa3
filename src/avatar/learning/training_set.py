"""What a new model is shown: which motion, how often, and worn how."""

from collections.abc import Sequence

import numpy as np

from avatar.core.recording import Recording
from avatar.core.types import Array
from avatar.elbow import features
from avatar.elbow.network import Layer
from avatar.geometry import poses
from avatar.learning.augmentation import Augmenter
from avatar.learning.examples import Examples, Sequences, arm_examples, torso_examples
from avatar.learning.motion import add_shrugs, to_motion
from avatar.learning.reach import invent_motion

_CELL = 0.2  # arm lengths: the grid on which a hand's place is rare or common
_NEIGHBOURS = 2  # frames generated for each one kept, since neighbours are so alike
_RARITY = 0.55  # a hand's place counts by its frequency to minus this power
_RARE = 50.0  # frames added to every cell's count, so that a lone glitch is not the rarest pose
_SHARES = (0.68, 0.18, 0.14)  # of the examples: captures without wrists, with them, and invented motion
_CHESTLESS = 0.3


class TrainingSet:
    """An endless supply of examples, made from recordings that have been `completed`."""

    def __init__(self, people: Sequence[Recording], rng: np.random.Generator) -> None:
        recorded = to_motion(people)
        motion = np.concatenate([recorded, invent_motion(min(len(recorded), 150_000) + 15_000, rng)])
        add_shrugs(motion)
        self._augmenter = Augmenter(motion, rng)
        weights = motion["weight"] * _frequency(motion) ** -_RARITY * motion["measured"].mean(axis=1)
        invented = np.arange(len(motion)) >= len(recorded)
        wrists = np.isfinite(motion["bend"][..., 0]).any(axis=1)
        groups = (~wrists & ~invented, wrists, invented)
        self._chances = np.zeros(len(motion))
        for rows, share in zip(groups, _SHARES, strict=True):
            self._chances[rows] = share * weights[rows] / max(weights[rows].sum(), 1e-9)

    def generate(self, frames: int, rng: np.random.Generator) -> Sequences:
        """About that many frames."""
        return self._augmenter.generate(self._chances, frames, rng)

    def torso(self, count: int, rng: np.random.Generator) -> Examples:
        """About `count` examples for the network that estimates the chest."""
        return _thin(torso_examples(self.generate(count * _NEIGHBOURS // 2, rng)), rng)

    def arm(self, count: int, torso: list[Layer], rng: np.random.Generator) -> Examples:
        """About `count` examples for the arm's network. They hide the side, so both arms are alike."""
        sequences = self.generate(count * _NEIGHBOURS // 2, rng)
        take = np.cumsum(np.isinf(sequences.dt)) - 1
        chestless = (rng.random(take[-1] + 1) < _CHESTLESS)[take]
        examples = _thin(arm_examples(sequences, chestless, torso), rng)
        examples.inputs[:, features.SIDE] = 0.0
        return examples


def _thin(examples: Examples, rng: np.random.Generator) -> Examples:
    return examples.pick(
        np.isfinite(examples.targets[:, 0]) & (rng.random(len(examples.inputs)) < 1 / _NEIGHBOURS)
    )


def _frequency(motion: np.ndarray) -> Array:
    """For each frame, how many others have a hand about where its more unusual hand is."""
    wrists = 0.5 * (
        motion["upper_arm"] + poses.transform(poses.pose(orientation=motion["forearm"]), (1, 0, 0))
    )
    cells = np.floor((wrists + 1.0) / _CELL).astype(int).clip(0, 15) @ (256, 16, 1)
    return np.bincount(cells.ravel())[cells].min(axis=1) + _RARE
