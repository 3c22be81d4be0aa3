"""Teaches a trained model one person's arms, while it replays the poses that they did not record."""

from dataclasses import replace

import numpy as np
import torch

from avatar.core.recording import Recording
from avatar.core.roles import ELBOW
from avatar.elbow import features
from avatar.elbow.model import Model
from avatar.learning.descent import Task, as_module
from avatar.learning.examples import FOREARM, SHIFT, Examples, Sequences, arm_examples, as_recorded, join
from avatar.learning.losses import arm_loss, elbow_miss
from avatar.learning.training_set import TrainingSet

_OWN, _REPLAYED = 12_000, 2_000  # examples in an epoch
_CHESTLESS, _BACKWARDS = 0.2, 0.4
_STRETCH = 150  # frames, on average, between the restarts that vary an example's history
_NOISE, _LEAN = 0.001, 0.1  # metres, and radians
_SWAPPED = 0.5  # of the examples get another's history


class Adaptation:
    """Makes tasks that adapt the arm's network of `model` to recordings that have been `completed`."""

    def __init__(self, model: Model, validation: list[Recording], rng: np.random.Generator) -> None:
        self._model, self._replay, held = model, _replay(model, rng), as_recorded(validation)
        self._validation = arm_examples(held, np.zeros(len(held.dt), bool), model.torso)

    def task(self, name: str, people: list[Recording], epochs: int) -> Task:
        """With both arms recorded, the network may learn how they differ. With one, it teaches the other."""
        recorded = as_recorded(people)
        sided = np.isfinite(recorded.frames[:, ELBOW : ELBOW + 2, 0]).mean(axis=0).min() > 0.1

        def prepared(examples: Examples) -> Examples:
            examples = examples.measured()
            examples.inputs[:, features.SIDE] *= sided
            return examples

        def draw(rng: np.random.Generator) -> Examples:
            own = prepared(arm_examples(*_varied(recorded, rng), self._model.torso)).sample(_OWN, rng)
            return join(_out_of_context(own, rng), prepared(self._replay.sample(_REPLAYED, rng)))

        task = Task(name, self._model.arm, arm_loss, draw, prepared(self._validation), epochs)
        return replace(task, rate=1.5e-3, batch=256, decay=0.0)


def _varied(recorded: Sequences, rng: np.random.Generator) -> tuple[Sequences, np.ndarray]:
    """The same motion with new noise, pace and restarts, and which stretches are to lose their chest."""
    if rng.random() < _BACKWARDS:
        dt = np.append(np.inf, recorded.dt[:0:-1])
        recorded = recorded._replace(frames=recorded.frames[::-1], sizes=recorded.sizes[::-1].copy(), dt=dt)
    frames = recorded.frames.copy()
    frames[:, :ELBOW, :3] += rng.normal(0.0, _NOISE, (len(frames), ELBOW, 3))
    dt = np.where(rng.random(len(frames)) < 1.0 / _STRETCH, np.inf, recorded.dt * rng.lognormal(0.0, 0.3))
    stretch = np.cumsum(np.isinf(dt)) - 1
    return recorded._replace(frames=frames, dt=dt), (rng.random(stretch[-1] + 1) < _CHESTLESS)[stretch]


def _out_of_context(examples: Examples, rng: np.random.Generator) -> Examples:
    """A minute is so short that the network would know each moment by its history and the torso's lean."""
    inputs, count = examples.inputs, len(examples.inputs)
    donors = np.where(rng.random(count) < _SWAPPED, rng.permutation(count), np.arange(count))
    inputs[:, features.HISTORY] = inputs[donors][:, features.HISTORY]
    inputs[:, features.GRAVITY : features.GRAVITY + 3] += rng.normal(0.0, _LEAN, (count, 3))
    return examples


@torch.no_grad()
def _replay(model: Model, rng: np.random.Generator) -> Examples:
    """Invented poses over the whole reach, with what `model` says now as the right answer."""
    examples = TrainingSet([], rng).arm(30_000, model.torso, rng)
    examples.inputs[:, features.SIDE] = rng.choice([-1.0, 1.0], len(examples.inputs))
    inputs, targets = (torch.from_numpy(array) for array in examples)
    outputs = as_module(model.arm)(inputs)
    targets[:, FOREARM] += elbow_miss(inputs, outputs, targets)
    targets[:, SHIFT] = outputs[:, features.SHIFT : features.LOG_SPREAD]
    return examples
