"""Teaches a model one person's arms and torso, while it replays the poses that they did not record."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.elbow import features
from avatar.elbow.model import Model
from avatar.elbow.network import Layer
from avatar.learning.descent import Task, as_module
from avatar.learning.examples import (
    FOREARM,
    SHIFT,
    Examples,
    Sequences,
    arm_examples,
    as_recorded,
    join,
    torso_examples,
)
from avatar.learning.losses import arm_loss, elbow_miss, torso_loss
from avatar.learning.motion import RATE, completed
from avatar.learning.training import Trainer, hold_out, require_elbows
from avatar.learning.training_set import TrainingSet
from avatar.pipeline import Avatar, Predictor, user_for

_OWN, _REPLAYED = 6_000, 1_000  # examples in an epoch
_INVENTED = 20_000  # examples that the replayed ones are drawn from
_RATE, _BATCH = 1e-3, 256
_HELD = 0.25  # share of the motion that is held out; it is learnt from afterwards
_MOST_HELD = 120 * RATE  # frames: two minutes are enough to tell models apart
_HELD_PARTS = 4  # the fewest stretches that they are made of
_SPARE = 0.1  # share of the motion that is too small to be worth learning everything again for
_LONG = 12_000  # frames beyond which motion is varied only once, for all epochs
_POOL = 60_000  # frames that are then made of it, at least
_PART = 3_000  # frames of it that are varied alike
_BLENDS = (1.0, 0.8, 0.6)  # shares of what was learnt to keep, of which the held-out motion picks one
_USUALLY = 0.1  # share of the frames from which an arm or the chest counts as recorded
_CHESTLESS, _BACKWARDS = 0.5, 0.4  # shares of the stretches, and of the epochs
_STRETCH = 150  # frames, on average, between the restarts that vary an example's history
_NOISE, _LEAN, _PACE = 0.001, 0.1, 0.3  # metres, radians, and the logarithm of the speed
_SWAPPED = 0.5  # of the examples get another's history


class NoBetter(AvatarError):
    """The adapted model did no better than the one that it started from."""


class Comparison(NamedTuple):
    """The mean elbow errors of two models, in metres, through the whole solve on the same motion."""

    before: float
    after: float

    def __str__(self) -> str:
        return f"{100 * self.before:.2f} cm before, {100 * self.after:.2f} cm after"


class Adapted(NamedTuple):
    """A person's model, and its errors on held-out motion: as recorded, and with any chest withheld."""

    model: Model
    errors: Comparison
    chestless: Comparison | None

    def __str__(self) -> str:
        rest = f"; without the chest tracker, {self.chestless}" if self.chestless else ""
        return f"Elbow error on held-out motion: {self.errors}{rest}."


def adapt(trainer: Trainer, people: Sequence[Recording], validation: Sequence[Recording] = ()) -> Adapted:
    """Adapt the trainer's base model to recordings with measured elbows, or refuse if it gets no better.

    Given no `validation`, some of the motion serves as that. If there is little, it is then learnt from too.
    """
    base, rng = trainer.base, np.random.default_rng(trainer.plan.seed)
    everything, given = ([_prepared(each, base) for each in group] for group in (people, validation))
    require_elbows(everything, given)
    part = min(_HELD, _MOST_HELD / sum(map(len, everything)))
    training, held = (
        (everything, given) if given else hold_out(everything, rng, part, round(_HELD_PARTS / part))
    )
    lessons = _Lessons(trainer, held, rng)
    learnt = lessons.teach(training, "")
    errors = [elbow_error(_blended(base, learnt, share), held) for share in _BLENDS]
    share, compared = _BLENDS[int(np.argmin(errors))], Comparison(elbow_error(base, held), min(errors))
    if compared.after >= compared.before:
        raise NoBetter(f"Training made the elbows no better on held-out motion: {compared}. Record more")
    model, chestless = _blended(base, learnt, share), None
    if _has_chest(held):
        chestless = Comparison(*(elbow_error(each, held, chest=False) for each in (base, model)))
    if not given and part > _SPARE:  # a minute's data is too little to leave any out
        model = _blended(base, lessons.teach(everything, "refit"), share)
    return Adapted(model, compared, chestless)


def elbow_error(model: Model, recordings: Sequence[Recording], chest: bool = True) -> float:
    """The mean distance in metres from solved to measured elbows, in calibrated recordings."""
    misses = []
    for recording in recordings:
        trackers = recording.withheld()
        if not chest:
            trackers.frames[:, CHEST] = np.nan
        solved = Avatar(user_for(recording), model).step(trackers.time, trackers.frames)
        misses.append(np.linalg.norm(solved.elbows - recording.frames[:, ELBOW:SHOULDER, :3], axis=2))
    return float(np.nanmean(np.concatenate(misses)))


def _prepared(recording: Recording, model: Model) -> Recording:
    """`completed`, but with only the chest that was measured, and with a shoulder for each measured elbow."""
    chest_seen = np.isfinite(calibrated(recording).frames[:, CHEST, 0])
    prepared = completed(recording)
    frames, user = prepared.frames, user_for(prepared)
    frames[~chest_seen[np.searchsorted(recording.time, prepared.time)], CHEST] = np.nan
    if (np.isnan(frames[:, ELBOW:SHOULDER, 0]) | np.isfinite(frames[:, SHOULDER:, 0])).all():
        return prepared
    # Left alone, the shoulder would stay where the model had it, and the IK would drag the elbow back.
    guesses = Predictor(user, model).step(prepared.time, prepared.withheld().frames).frame[:, SHOULDER:, :3]
    elbows, measured = frames[:, ELBOW:SHOULDER, :3], frames[:, SHOULDER:, :3]
    upper_arms = np.array([[upper_arm] for _, upper_arm, _ in user.sizes])
    reaching = elbows + upper_arms * (guesses - elbows) / np.linalg.norm(
        guesses - elbows, axis=2, keepdims=True
    )
    frames[:, SHOULDER:, :3] = np.where(np.isnan(measured), reaching, measured)
    return prepared


def _has_chest(recordings: list[Recording]) -> bool:
    return _seen(np.concatenate([recording.frames for recording in recordings]), CHEST)


def _seen(frames: Array, role: int) -> bool:
    return bool(np.isfinite(frames[:, role, 0]).mean() > _USUALLY)


def _blended(base: Model, learnt: Model, share: float) -> Model:
    """Weights part of the way from `base` lose less than that part of the gain, and overfit less."""

    def between(old: list[Layer], new: list[Layer]) -> list[Layer]:
        pairs = zip(old, new, strict=True)
        return [
            (w + np.float32(share) * (v - w), b + np.float32(share) * (c - b)) for (w, b), (v, c) in pairs
        ]

    return replace(base, arm=between(base.arm, learnt.arm), torso=between(base.torso, learnt.torso))


class _Lessons:
    """The tasks that adapt the trainer's base model, each validated on `held`."""

    def __init__(self, trainer: Trainer, held: list[Recording], rng: np.random.Generator) -> None:
        self._trainer, self._base, self._held = trainer, trainer.base, as_recorded(held)
        invented = TrainingSet([], rng)
        self._arms = _answered_arms(self._base, invented.arm(_INVENTED, self._base.torso, rng), rng)
        self._torsos = (
            _answered(self._base.torso, invented.torso(_INVENTED, rng)) if _has_chest(held) else None
        )

    def teach(self, people: list[Recording], name: str) -> Model:
        recorded, model = as_recorded(people), self._base
        if self._torsos and _has_chest(people):
            model = replace(model, torso=self._torso(recorded, self._torsos, f"torso {name}".strip()))
        return replace(model, arm=self._arm(recorded, model.torso, name or "arm"))

    def _torso(self, recorded: Sequences, replay: Examples, name: str) -> list[Layer]:
        varied = self._supply(recorded, lambda part, rng: torso_examples(_varied(part, rng)[0]).measured())

        def draw(rng: np.random.Generator) -> Examples:
            return join(varied(rng).sample(_OWN // 2, rng), replay.sample(_REPLAYED, rng))

        validation = torso_examples(self._held).measured()
        return self._descend(Task(name, self._base.torso, torso_loss, draw, validation, 0))

    def _arm(self, recorded: Sequences, torso: list[Layer], name: str) -> list[Layer]:
        """With both arms recorded, the network may learn how they differ. With one, it teaches the other."""
        sided = _seen(recorded.frames, ELBOW) and _seen(recorded.frames, ELBOW + 1)

        def usable(examples: Examples) -> Examples:
            examples = examples.measured()
            examples.inputs[:, features.SIDE] *= sided
            return examples

        def own(sequences: Sequences, chestless: np.ndarray | bool, layers: list[Layer]) -> Examples:
            return usable(
                arm_examples(sequences, chestless | np.isnan(sequences.frames[:, CHEST, 0]), layers)
            )

        def vary(part: Sequences, rng: np.random.Generator) -> Examples:
            # The adapted torso knows these very frames, and will do worse on others.
            layers = (torso, self._base.torso)[rng.integers(2)]
            return own(*_varied(part, rng), layers)

        varied = self._supply(recorded, vary)

        def draw(rng: np.random.Generator) -> Examples:
            examples = _out_of_context(varied(rng).sample(_OWN, rng), rng)
            return join(examples, usable(self._arms.sample(_REPLAYED, rng)))

        return self._descend(Task(name, self._base.arm, arm_loss, draw, own(self._held, False, torso), 0))

    def _supply(
        self, recorded: Sequences, vary: Callable[[Sequences, np.random.Generator], Examples]
    ) -> Callable[[np.random.Generator], Examples]:
        """What each epoch draws from. It draws so little of long motion that one pool serves them all."""
        if (count := len(recorded.dt)) <= _LONG:
            return partial(vary, recorded)
        rng, parts = np.random.default_rng(self._trainer.plan.seed), []
        for start in range(0, count, _PART):
            frames, sizes, dt = (array[start : start + _PART] for array in recorded)
            part = Sequences(frames, sizes, np.append(np.inf, dt[1:]))
            parts += [vary(part, rng) for _ in range(math.ceil(_POOL / count))]
        pool = join(*parts)
        return lambda _: pool

    def _descend(self, task: Task) -> list[Layer]:
        task = replace(task, epochs=self._trainer.plan.epochs, rate=_RATE, batch=_BATCH, decay=0.0)
        return self._trainer.descend(task)[0]


def _varied(recorded: Sequences, rng: np.random.Generator) -> tuple[Sequences, np.ndarray]:
    """The same motion with new noise, pace and restarts, and which stretches are to lose their chest."""
    if rng.random() < _BACKWARDS:
        dt = np.append(np.inf, recorded.dt[:0:-1])
        recorded = recorded._replace(frames=recorded.frames[::-1], sizes=recorded.sizes[::-1].copy(), dt=dt)
    frames = recorded.frames.copy()
    frames[:, HEAD:ELBOW, :3] += rng.normal(0.0, _NOISE, (len(frames), ELBOW, 3))
    dt = np.where(rng.random(len(frames)) < 1.0 / _STRETCH, np.inf, recorded.dt * rng.lognormal(0.0, _PACE))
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
def _answered(layers: list[Layer], examples: Examples) -> Examples:
    """The same inputs, with what `layers` say now as the right answer."""
    return examples._replace(targets=as_module(layers)(torch.from_numpy(examples.inputs)).numpy())


def _answered_arms(model: Model, examples: Examples, rng: np.random.Generator) -> Examples:
    examples.inputs[:, features.SIDE] = rng.choice([-1.0, 1.0], len(examples.inputs))
    inputs, targets = (torch.from_numpy(array) for array in examples)
    outputs = torch.from_numpy(_answered(model.arm, examples).targets)
    targets[:, FOREARM] += elbow_miss(inputs, outputs, targets)
    targets[:, SHIFT] = outputs[:, features.SHIFT : features.LOG_SPREAD]
    return examples
