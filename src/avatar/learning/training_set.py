"""What a new model is shown: which motion, how often, and worn how."""

from collections.abc import Sequence

import numpy as np

from avatar.core.recording import Recording
from avatar.core.types import Array
from avatar.elbow import features
from avatar.elbow.network import Layer
from avatar.geometry import poses
from avatar.learning.augmentation import Augmenter
from avatar.learning.examples import Examples, arm_examples, calibration_examples, torso_examples
from avatar.learning.motion import add_shrugs, to_motion
from avatar.learning.reach import invent_motion

_CELL = 0.2  # arm lengths: the grid on which a hand's place is rare or common
_NEIGHBOURS = 2  # frames generated for each one kept, since neighbours are so alike
_RARITY = 0.55  # a hand's place counts by its frequency to minus this power
_RARE = 50.0  # frames added to every cell's count, so that a lone glitch is not the rarest pose
_SHARES = (0.62, 0.22, 0.16)  # of the examples: captures without wrists, with them, and invented motion
_CHESTLESS, _HEADSET_ONLY = 0.3, 0.8  # the share without a chest, of those with a user file and of the rest
_LOOKS = 80  # of the self-calibration at one person: 20 s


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
        self._chances = _shared_out(weights, groups)
        self._with_heads = _shared_out(weights * ~motion["headless"], groups)

    def calibration(self, count: int, rng: np.random.Generator) -> Examples:
        """People for the self-calibration's network, with about `count` looks at a hand among them."""
        people = max(count // (2 * _LOOKS), 1)
        return calibration_examples(*self._augmenter.sessions(self._chances, people, _LOOKS, rng))

    def torso(self, count: int, rng: np.random.Generator) -> Examples:
        """About `count` examples for the network that estimates the chest."""
        sequences, _ = self._augmenter.generate(self._with_heads, count * _NEIGHBOURS // 2, rng)
        return _thin(torso_examples(sequences), rng)

    def arm(self, count: int, torso: list[Layer], rng: np.random.Generator) -> Examples:
        """About `count` examples for the arm's network. They hide the side, so both arms are alike."""
        sequences, estimated = self._augmenter.generate(self._chances, count * _NEIGHBOURS // 2, rng)
        take = np.cumsum(np.isinf(sequences.dt)) - 1
        chestless = rng.random(take[-1] + 1)[take] < np.where(estimated, _HEADSET_ONLY, _CHESTLESS)
        examples = arm_examples(sequences, chestless, torso)
        examples.inputs[:, features.SIDE], examples.inputs[:, features.ESTIMATED] = 0.0, estimated.repeat(2)
        return _thin(examples, rng)


def _shared_out(weights: Array, groups: Sequence[np.ndarray]) -> Array:
    """Each frame's chance, such that each group that has any gets its share."""
    chances = np.zeros(len(weights))
    for rows, share in zip(groups, _SHARES, strict=True):
        chances[rows] = share * weights[rows] / (weights[rows].sum() or 1.0)
    return chances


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
