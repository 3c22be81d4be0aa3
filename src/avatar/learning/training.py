"""From recordings to a new model, or to an adapted 2002 network. `adaptation` adapts the others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW
from avatar.elbow import classic, features
from avatar.elbow.model import Model
from avatar.elbow.network import Layer
from avatar.learning.descent import Point, Task, as_module, descend, fresh_layers
from avatar.learning.examples import Examples, as_recorded, classic_examples
from avatar.learning.losses import (
    arm_loss,
    calibration_loss,
    classic_loss,
    elbow_miss,
    squared_sigmas,
    torso_loss,
)
from avatar.learning.motion import RATE
from avatar.learning.plan import Plan
from avatar.learning.training_set import TrainingSet
from avatar.pipeline import self_calibration, torso

_HELD = 1 / 8  # share of the takes
_SHORTEST = 2.0  # seconds of measured elbows
_EPOCH = 300_000  # examples at most
_REPEATS = 20  # examples in an epoch for each recorded frame, up to that
_TORSO, _CALIBRATION = (128, 128, 96), (64, 64, 64)  # hidden layers
_TORSO_DECAY = 0.5  # it has the fewest people to learn from
_CALIBRATING = (8e-3, 32, 0.05)  # that network's learning rate, people in a batch, and weight decay
_OTHER_LABORATORY = 1.07  # how much wider the uncertainty must be for people from other laboratories


@dataclass(frozen=True)
class Trainer:
    """Carries out a plan.

    Attributes:
        base: The model to adapt. A new model takes its other two networks, unless the plan trains them.
        report: Called after each epoch.
        checkpoints: A folder that keeps each epoch, so that an interrupted run can go on.
    """

    plan: Plan
    base: Model
    report: Callable[[Point], None] = lambda point: None
    checkpoints: Path | None = None

    def train(self, people: list[Recording], validation: list[Recording]) -> Model:
        """A model from `completed` recordings. Given no validation, some of their takes serve as that."""
        require_elbows(people, validation)
        rng = np.random.default_rng(self.plan.seed)
        training, held = (people, validation) if validation else hold_out(people, rng)
        if self.plan.classic or (self.base.is_classic and not self.plan.scratch):
            return replace(self.base, arm=self._classic(training, held, rng))
        return self._from_scratch(training, held, rng)

    def descend(self, task: Task) -> tuple[list[Layer], int]:
        """One network's best layers, and their epoch."""
        checkpoint = self.checkpoints and self.checkpoints / f"{task.name}.safetensors"
        return descend(task, self.plan.seed, checkpoint, self.report)

    def _from_scratch(
        self, people: list[Recording], validation: list[Recording], rng: np.random.Generator
    ) -> Model:
        training_set, held = TrainingSet(people, rng), TrainingSet(validation, rng)
        count, epochs, model = min(_REPEATS * sum(map(len, people)), _EPOCH), self.plan.epochs, self.base
        if self.plan.torso:
            start = fresh_layers([torso.INPUTS, *_TORSO, torso.OUTPUTS], rng)
            draw, validation_set = partial(training_set.torso, count), held.torso(count // 2, rng)
            task = Task("torso", start, torso_loss, draw, validation_set, epochs, decay=_TORSO_DECAY)
            model = replace(model, torso=self.descend(task)[0])

            start = fresh_layers([self_calibration.INPUTS, *_CALIBRATION, self_calibration.OUTPUTS], rng)
            draw, validation_set = partial(training_set.calibration, count), held.calibration(count, rng)
            task = Task("calibration", start, calibration_loss, draw, validation_set, epochs, *_CALIBRATING)
            model = replace(model, calibration=self.descend(task)[0])

        start = fresh_layers([features.INPUTS, *self.plan.hidden, features.OUTPUTS], rng)
        start[0][0][:, features.SIDE] = 0.0
        draw = partial(training_set.arm, count, model.torso)
        validation_set = held.arm(count // 2, model.torso, rng)
        arm, _ = self.descend(Task("arm", start, arm_loss, draw, validation_set, epochs))
        _calibrate_uncertainty(arm, validation_set)
        return replace(model, arm=arm)

    def _classic(
        self, people: list[Recording], validation: list[Recording], rng: np.random.Generator
    ) -> list[Layer]:
        """As in 2002: the recorded frames as they are, shuffled."""
        examples, validation_set = (
            classic_examples(as_recorded(group)).measured() for group in (people, validation)
        )
        fresh = fresh_layers([classic.INPUTS, *self.plan.hidden, classic.OUTPUTS], rng)
        fresh[-1][1][:] = examples.targets.mean(axis=0)
        start = fresh if self.plan.scratch else self.base.arm
        draw = partial(examples.sample, 30_000)
        task = Task("arm", start, classic_loss, draw, validation_set, self.plan.epochs, sigmoid=True)
        return self.descend(replace(task, rate=2e-2, batch=256, decay=0.0))[0]


def require_elbows(people: list[Recording], validation: list[Recording]) -> None:
    """Raise unless these `completed` recordings have enough to learn from and to validate on."""
    if (seconds := sum(map(_measured_seconds, people))) < _SHORTEST:
        raise AvatarError(
            f"Training needs at least {_SHORTEST:g} s in which an elbow and its hand were both measured, "
            f"and there are {seconds:.1f} s. Record with training.launch.py, or add elbow columns"
        )
    if validation and not any(map(_measured_seconds, validation)):
        raise AvatarError("The validation recordings have no measured elbow")


def hold_out(
    people: list[Recording], rng: np.random.Generator, share: float = _HELD, parts: int = 16
) -> tuple[list[Recording], list[Recording]]:
    """That `share` of the takes for validation. Takes are first cut up, to make at least `parts`."""
    takes = [take for person in people for take in person.takes() if _measured_seconds(take)]
    longest = max(sum(map(len, takes)) // parts, int(RATE) // 4)
    pieces = [
        take[rows[0] : rows[-1] + 1]
        for take in takes
        for rows in np.array_split(np.arange(len(take)), -(-len(take) // longest))
    ]
    pieces = [piece for piece in pieces if _measured_seconds(piece)]
    held = set(rng.permutation(len(pieces))[: max(int(share * len(pieces)), 1)])
    return [p for i, p in enumerate(pieces) if i not in held], [p for i, p in enumerate(pieces) if i in held]


def _measured_seconds(recording: Recording) -> float:
    return np.isfinite(recording.frames[:, ELBOW : ELBOW + 2, 0]).any(axis=1).sum() / RATE


@torch.no_grad()
def _calibrate_uncertainty(arm: list[Layer], unseen: Examples) -> None:
    """Scale the stated uncertainty so that its 90% region holds 90% of the elbows of unseen people."""
    inputs, targets = (torch.from_numpy(array) for array in unseen)
    outputs = as_module(arm)(inputs)
    ninetieth = np.percentile(squared_sigmas(outputs, elbow_miss(inputs, outputs, targets)).numpy(), 90)
    arm[-1][1][features.LOG_SPREAD : features.SHEAR] += np.log(
        _OTHER_LABORATORY * np.sqrt(ninetieth / features.NINETY_PERCENT)
    )
