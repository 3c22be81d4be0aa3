"""Teaches a trained model one person's arms, while it rehearses the poses that they did not record."""

import numpy as np
import torch

from avatar.elbow import features
from avatar.elbow.model import Model
from avatar.formats.recording import ELBOW, Recording
from avatar.learning.curriculum import Curriculum
from avatar.learning.descent import Course, as_module
from avatar.learning.examples import FOREARM, SHIFT, Examples, Performance, arm_examples, as_recorded, join
from avatar.learning.losses import arm_loss, elbow_miss

_EXAMPLES = 12_000  # of the person, in an epoch
_REHEARSED = 0.25  # examples of other poses for each of those
_CHESTLESS = 0.2
_STRETCH = 150  # frames, on average, between the restarts that vary an example's history
_NOISE = 0.001


def adaptation_course(
    model: Model, people: list[Recording], validation: list[Recording], epochs: int, rng: np.random.Generator
) -> Course:
    """The course that adapts the arm's network of `model` to recordings that have been `completed`."""
    recorded = as_recorded(people)
    # With both arms recorded, the network may learn how they differ. With one, it teaches the other.
    sided = np.isfinite(recorded.frames[:, ELBOW : ELBOW + 2, 0]).mean(axis=0).min() > 0.1
    rehearsal = _rehearsal(model, rng)

    def prepared(examples: Examples) -> Examples:
        examples.inputs[:, features.SIDE] *= sided
        return examples.measured()

    def examples(rng: np.random.Generator) -> Examples:
        performance, chestless = _retold(recorded, rng)
        own = prepared(arm_examples(performance, chestless, model.torso))
        own = own.pick(rng.integers(len(own.inputs), size=_EXAMPLES))
        others = rehearsal.pick(rng.integers(len(rehearsal.inputs), size=int(_REHEARSED * _EXAMPLES)))
        return join(own, prepared(others))

    held = as_recorded(validation)
    checks = prepared(arm_examples(held, np.zeros(len(held.dt), bool), model.torso))
    return Course("arm", model.arm, arm_loss, examples, checks, epochs, rate=1e-3, batch=256, decay=0.0)


def _retold(recorded: Performance, rng: np.random.Generator) -> tuple[Performance, np.ndarray]:
    """The same motion with new noise and new restarts, and which stretches are to lose their chest."""
    frames = recorded.frames.copy()
    frames[:, :ELBOW, :3] += rng.normal(0.0, _NOISE, (len(frames), ELBOW, 3))
    dt = np.where(rng.random(len(frames)) < 1.0 / _STRETCH, np.inf, recorded.dt)
    stretch = np.cumsum(np.isinf(dt)) - 1
    return recorded._replace(frames=frames, dt=dt), (rng.random(stretch[-1] + 1) < _CHESTLESS)[stretch]


@torch.no_grad()
def _rehearsal(model: Model, rng: np.random.Generator) -> Examples:
    """Invented poses over the whole reach, with what `model` says now as the right answer."""
    examples = Curriculum([], rng).arm(30_000, model.torso, rng)
    examples.inputs[:, features.SIDE] = rng.choice([-1.0, 1.0], len(examples.inputs))
    inputs, targets = (torch.from_numpy(array) for array in examples)
    outputs = as_module(model.arm)(inputs)
    targets[:, FOREARM] += elbow_miss(inputs, outputs, targets)
    targets[:, SHIFT] = outputs[:, 3:6]
    return examples
