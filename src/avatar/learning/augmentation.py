"""Synthetic people repeat recorded motion."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from avatar.body.arm_space import handedness, point_to_world
from avatar.core.jit import State, kernel
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, ROLES, SHOULDER
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.learning.examples import Sequences
from avatar.learning.motion import RATE
from avatar.learning.people import draw_people
from avatar.pipeline.self_calibration import PERIOD
from avatar.pipeline.torso import NECK

_LONGEST = 400  # frames that one person repeats
_SHORTEST, _USUAL = 0.1, 0.5  # shares of that: the least, and the mean of what is added to it
_BACKWARDS = 0.25  # of the stretches
_LOG_PACE = (0.05, 0.25)  # the mean and standard deviation of how much longer they take
_NOD = 0.4  # how far a head wanders up and down, for how far from side to side

_SIGNALS = 1 << 16  # frames of each random signal, before it repeats
_WANDER_TIME = 0.7  # seconds
_TURN, _TILT, _ARMS, _PER_ARM = 0, 1, 2, 4  # the slow signals: two for the head, then four for each arm
_SWIVEL = 3  # among an arm's, after its shoulder's three
_FLICK_TIME, _FLICK_EVERY, _FLICK = 0.07, 1.5, math.radians(30.0)  # seconds, seconds, and a typical peak
_BEND_SPREAD = (0.0, 0.35, 0.2)  # radians, for wrists if none was recorded
_ENOUGH_BENDS = 1000  # frames


class _Signals(NamedTuple):
    """Rows to read from any place on: slow random signals, recorded bends of the wrist, and flicks of it."""

    wanders: Array
    bends: Array
    flicks: Array


class Augmenter:
    """Repeats stretches of `motion`, as often as asked and never the same way twice."""

    def __init__(self, motion: np.ndarray, rng: np.random.Generator) -> None:
        self._motion = motion
        self._starts = np.flatnonzero(np.isinf(motion["dt"]))
        self._ends = np.append(self._starts[1:], len(motion))
        self._signals = _new_signals(motion, rng)

    def generate(self, chances: Array, frames: int, rng: np.random.Generator) -> tuple[Sequences, np.ndarray]:
        """About `frames` frames, and whether the person in each is `estimated`.

        `chances` gives each recorded frame's relative chance of being one.
        """
        rows, who, dt = self._choose(chances, frames, rng)
        people, sizes = draw_people(who[-1] + 1, rng)
        return Sequences(self._repeat(rows, people, who, rng), sizes[who], dt), people["estimated"][who]

    def sessions(
        self, chances: Array, count: int, looks: int, rng: np.random.Generator
    ) -> tuple[Array, np.ndarray, Array]:
        """What the self-calibration sees of `count` people, who each repeat one person across their takes.

        Returns frames `(count, looks, 8, 7)`, each `PERSON`, and their true sizes `(count, 3)`.
        """
        recorded, start = self._motion["person"], rng.choice(len(chances), count, p=chances / chances.sum())
        edges = np.flatnonzero(np.diff(recorded, prepend=-1, append=-1))
        first, end = (edges[np.searchsorted(edges, start, side="right") + k, None] for k in (-1, 0))
        steps = np.outer(PERIOD * RATE * rng.lognormal(*_LOG_PACE, count), np.arange(looks)).astype(int)
        rows = first + (start[:, None] - first + steps) % (end - first)
        people, sizes = draw_people(count, rng, calibrated=False)
        frames = self._repeat(rows.ravel(), people, np.repeat(np.arange(count), looks), rng)
        return frames.reshape(count, looks, len(ROLES), 7), people, sizes

    def _repeat(
        self, rows: np.ndarray, people: np.ndarray, who: np.ndarray, rng: np.random.Generator
    ) -> Array:
        frames, offsets = np.empty((len(rows), len(ROLES), 7)), rng.integers(1 << 30, size=(len(people), 3))
        _generate_all(self._motion, rows, people, who, offsets, self._signals, frames)
        noise = rng.standard_normal((len(rows), ELBOW, 3), np.float32)
        frames[:, :ELBOW, :3] += noise * people["noise"][who, None, None]
        return frames

    def _choose(self, chances: Array, frames: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Stretches within takes, some of them backwards, and each at a pace of its own."""
        spans = np.minimum(self._ends - self._starts, _LONGEST)
        per_stretch = chances / np.repeat(spans, self._ends - self._starts)  # long ones bring more frames
        middle = rng.choice(len(chances), frames // 20 + 1, p=per_stretch / per_stretch.sum())
        take = np.searchsorted(self._starts, middle, side="right") - 1
        # Most are cut short, so that the first seconds of a take, which have little history, are common.
        lengths = np.ceil(
            spans[take] * np.minimum(rng.exponential(_USUAL, len(take)) + _SHORTEST, 1.0)
        ).astype(int)
        first = np.clip(middle - lengths // 2, self._starts[take], self._ends[take] - lengths)
        count = min(int(np.searchsorted(np.cumsum(lengths), frames)) + 1, len(take))
        first, lengths = first[:count], lengths[:count]

        who = np.repeat(np.arange(count), lengths)
        step = np.arange(len(who)) - (np.cumsum(lengths) - lengths)[who]
        backwards = (rng.random(count) < _BACKWARDS)[who]
        rows = first[who] + np.where(backwards, lengths[who] - 1 - step, step)
        dt = self._motion["dt"][np.minimum(rows + backwards, len(chances) - 1)]
        return rows, who, np.where(step == 0, np.inf, dt * rng.lognormal(*_LOG_PACE, count)[who])


def _new_signals(motion: np.ndarray, rng: np.random.Generator) -> _Signals:
    wanders = rng.normal(size=(_SIGNALS, _ARMS + 2 * _PER_ARM))
    wanders = gaussian_filter1d(wanders, _WANDER_TIME * RATE, axis=0, mode="wrap")
    wanders /= wanders.std()
    bends = motion["bend"].transpose(1, 0, 2).reshape(-1, 3)
    bends = bends[np.isfinite(bends[:, 0])]
    impulses = (
        rng.normal(size=(_SIGNALS, 3)) * (0, 1, 1) * (rng.random((_SIGNALS, 1)) < 1 / (_FLICK_EVERY * RATE))
    )
    width = _FLICK_TIME * RATE
    flicks = _FLICK * math.sqrt(math.tau) * width * gaussian_filter1d(impulses, width, axis=0, mode="wrap")
    return _Signals(wanders, bends if len(bends) > _ENOUGH_BENDS else wanders[:, :3] * _BEND_SPREAD, flicks)


@kernel
def _generate_all(
    motion: np.ndarray,
    rows: np.ndarray,
    people: np.ndarray,
    who: np.ndarray,
    offsets: np.ndarray,
    signals: _Signals,
    out: Array,
) -> None:
    for i in range(len(rows)):
        recorded, person, frame = motion[rows[i]], people[who[i]], out[i]
        wander = signals.wanders[(offsets[who[i], 2] + rows[i]) % _SIGNALS]
        chest = frame[CHEST]
        vec.store(
            chest, vec.scale(vec.along(vec.load(recorded.chest), vec.Z, person.standing), person.length)
        )
        quat.store(chest, quat.load(recorded.chest))
        _generate_head(recorded, person, wander, frame)
        for side in range(2):
            bend, at = vec.load(recorded.bend[side]), offsets[who[i], side] + rows[i]
            if person.borrows or math.isnan(bend[0]):
                bend = vec.load(signals.bends[at % len(signals.bends)])
            bend = vec.along(
                vec.scale(bend, person.bend_scale), vec.load(signals.flicks[at % _SIGNALS]), person.flicks
            )
            _generate_arm(recorded, person, side, bend, wander[_ARMS + _PER_ARM * side :], frame)
        quat.store(chest, quat.multiply(quat.load(chest), quat.exp(vec.load(person.chest_turn))))


@kernel
def _place(frame: Array, role: int, side: int, point: Vec, orientation: Quat, length: float) -> None:
    vec.store(frame[role], point_to_world(frame[CHEST], side, vec.scale(point, length)))
    quat.store(
        frame[role], quat.multiply(quat.load(frame[CHEST]), quat.mirror(orientation, handedness(side)))
    )


@kernel
def _generate_head(recorded: State, person: State, wander: Array, frame: Array) -> None:
    before = quat.load(recorded.head)
    after = quat.multiply(quat.about(vec.Z, person.look * wander[_TURN]), before)
    after = quat.multiply(after, quat.about(vec.Y, _NOD * person.look * wander[_TILT]))
    neck = vec.add(vec.add(vec.load(recorded.head), vec.load(person.eyes)), quat.rotate(before, NECK))
    askew = quat.multiply(after, quat.exp(vec.load(person.head_turn)))
    _place(frame, HEAD, 1, vec.sub(neck, quat.rotate(after, NECK)), askew, person.length)


@kernel
def _generate_arm(recorded: State, person: State, side: int, bend: Vec, wander: Array, frame: Array) -> None:
    forearm = quat.load(recorded.forearm[side], 0)
    upper_arm = vec.scale(vec.load(recorded.upper_arm[side]), person.bones[side, 0])
    reach = vec.along(upper_arm, quat.rotate(forearm, vec.X), person.bones[side, 1])
    posture = quat.exp(vec.load(person.posture[side]))
    swivel = quat.about(vec.unit(reach), person.habit[side] + person.swivel * wander[_SWIVEL])
    swivel, reach = quat.multiply(posture, swivel), quat.rotate(posture, reach)
    hand = quat.multiply(quat.multiply(swivel, forearm), quat.exp(bend))
    hand = quat.multiply(hand, quat.exp(vec.load(person.grip[side])))

    shoulder = vec.add(vec.load(person.shoulder[side]), vec.load(recorded.shift[side]))
    shoulder = vec.along(shoulder, vec.load(recorded.shrug[side]), person.shrug)
    shoulder = vec.along(shoulder, vec.load(wander), person.shoulder_wander)
    elbow = vec.add(shoulder, quat.rotate(swivel, upper_arm))
    _place(frame, SHOULDER + side, side, shoulder, quat.IDENTITY, person.length)
    _place(frame, ELBOW + side, side, elbow, quat.IDENTITY, person.length)
    _place(frame, HAND + side, side, vec.add(shoulder, reach), hand, person.length)
    if not recorded.measured[side]:
        frame[ELBOW + side].fill(math.nan)
