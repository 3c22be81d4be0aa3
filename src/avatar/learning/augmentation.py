"""Synthetic people repeat recorded motion, each with their own build, habits and badly worn trackers."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from avatar.body.arm_space import handedness, point_to_world
from avatar.core.jit import State, kernel
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.learning.examples import Sequences
from avatar.learning.motion import RATE
from avatar.pipeline.torso import NECK

_PERSON = np.dtype(
    [
        ("length", float),  # of the arm as the user file gives it, in metres
        ("shoulder", float, (2, 3)),  # true places, and true bone lengths, in shares of that
        ("bones", float, (2, 2)),
        ("grip", float, (2, 3)),  # rotation vectors: how askew each tracker is
        ("posture", float, (2, 3)),  # turns of the whole arm
        ("habit", float, 2),  # radians of swivel
        ("chest_turn", float, 3),
        ("head_turn", float, 3),
        ("eyes", float, 3),
        ("bend_scale", float),
        ("borrows", float),  # 1 to use another person's wrists in place of the recorded ones
        ("swivel", float),  # radians, like `look`: how far each wanders from the recording
        ("look", float),
        ("shoulder_wander", float),  # the same for the shoulders, in arm lengths
        ("shrug", float),  # how much of the usual shoulder movement is added to a capture without any
        ("noise", float),  # metres
    ]
)
_DEGREE = math.pi / 180.0
_LONGEST = 400  # frames that one person repeats
_WANDERS = 10  # slow random signals: two for the head, and four for each arm


class Augmenter:
    """Repeats stretches of `motion`, as often as asked and never the same way twice."""

    def __init__(self, motion: np.ndarray, rng: np.random.Generator) -> None:
        self._motion = motion
        self._starts = np.flatnonzero(np.isinf(motion["dt"]))
        self._ends = np.append(self._starts[1:], len(motion))
        wander = gaussian_filter1d(rng.normal(size=(1 << 16, _WANDERS)), 0.7 * RATE, axis=0, mode="wrap")
        self._wander = wander / wander.std()
        bends = motion["bend"].transpose(1, 0, 2).reshape(-1, 3)
        bends = bends[np.isfinite(bends[:, 0])]
        self._bends = bends if len(bends) > 1000 else self._wander[:, :3] * (0.0, 0.35, 0.2)

    def generate(self, chances: Array, frames: int, rng: np.random.Generator) -> Sequences:
        """About `frames` frames. `chances` gives each recorded frame's relative chance of being one."""
        rows, who, dt = self._choose(chances, frames, rng)
        people, sizes = _draw_people(who[-1] + 1, rng)
        out = np.empty((len(rows), 8, 7))
        offsets = rng.integers(1 << 30, size=(len(people), 3))
        _generate_all(self._motion, rows, people, who, offsets, self._wander, self._bends, out)
        noise = rng.standard_normal((len(rows), ELBOW, 3), np.float32)
        out[:, :ELBOW, :3] += noise * people["noise"][who, None, None]
        return Sequences(out, sizes[who], dt)

    def _choose(self, chances: Array, frames: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Stretches within takes, some of them backwards, and each at a pace of its own."""
        spans = np.minimum(self._ends - self._starts, _LONGEST)
        per_stretch = chances / np.repeat(spans, self._ends - self._starts)  # long ones bring more frames
        middle = rng.choice(len(chances), frames // 20 + 1, p=per_stretch / per_stretch.sum())
        take = np.searchsorted(self._starts, middle, side="right") - 1
        # Most are cut short, so that the first seconds of a take, which have little history, are common.
        lengths = np.ceil(spans[take] * np.minimum(rng.exponential(0.5, len(take)) + 0.1, 1.0)).astype(int)
        first = np.clip(middle - lengths // 2, self._starts[take], self._ends[take] - lengths)
        count = min(int(np.searchsorted(np.cumsum(lengths), frames)) + 1, len(take))
        first, lengths = first[:count], lengths[:count]

        who = np.repeat(np.arange(count), lengths)
        step = np.arange(len(who)) - (np.cumsum(lengths) - lengths)[who]
        backwards = (rng.random(count) < 0.25)[who]
        rows = first[who] + np.where(backwards, lengths[who] - 1 - step, step)
        dt = self._motion["dt"][np.minimum(rows + backwards, len(chances) - 1)]
        return rows, who, np.where(step == 0, np.inf, dt * np.exp(rng.normal(0.05, 0.25, count))[who])


def _draw_people(count: int, rng: np.random.Generator) -> tuple[np.ndarray, Array]:
    """People, and the sizes `(count, 3)` that their user files would give."""
    people = np.zeros(count, _PERSON)
    care = rng.uniform(0.1, 1.4, count)  # some are calibrated better than others

    def errors(spread: float | tuple[float, ...], *shape: int) -> Array:
        return rng.normal(size=(count, *shape)) * spread * care.reshape(-1, *(1,) * len(shape))

    upper, width = rng.normal(0.52, 0.025, count), rng.normal(0.36, 0.05, count)
    shares = np.column_stack([width, upper, 1.0 - upper])
    people["length"] = rng.uniform(0.45, 0.68, count)
    people["bones"] = shares[:, None, 1:] * (1.0 + errors(0.024, 2, 2))
    people["shoulder"] = errors(0.014, 2, 3) - width[:, None, None] * vec.Y
    people["grip"] = errors((32 * _DEGREE, 5 * _DEGREE, 5 * _DEGREE), 2, 3)
    people["chest_turn"], people["head_turn"] = errors(3 * _DEGREE, 3), errors(8 * _DEGREE, 3)
    people["eyes"] = rng.normal(size=(count, 3)) * 0.03 * (1.0, 0.3, 1.0)
    people["eyes"][:, 2] += 0.12 * (rng.random(count) < 0.15)  # captures' necks are short
    people["chest_turn"][:, 1] += rng.normal(-0.03, 0.07, count)  # what counts as upright varies
    people["bend_scale"] = np.exp(rng.normal(-0.1, 0.3, count))
    people["borrows"] = rng.random(count) < 0.2
    people["swivel"] = np.abs(rng.normal(0.0, 8 * _DEGREE, count))
    people["habit"], people["posture"] = errors(12 * _DEGREE, 2), errors(9 * _DEGREE, 2, 3)
    people["look"] = np.abs(rng.normal(0.0, 35 * _DEGREE, count)) * (rng.random(count) < 0.7)
    people["shoulder_wander"] = np.abs(rng.normal(0.0, 0.006, count))
    people["shrug"] = rng.uniform(0.0, 0.8, count)
    people["noise"] = rng.uniform(0.0, 0.002, count)
    return people, shares * people["length"][:, None]


@kernel
def _generate_all(
    motion: np.ndarray,
    rows: np.ndarray,
    people: np.ndarray,
    who: np.ndarray,
    offsets: np.ndarray,
    wanders: Array,
    bends: Array,
    out: Array,
) -> None:
    for i in range(len(rows)):
        recorded, person, frame = motion[rows[i]], people[who[i]], out[i]
        wander = wanders[(offsets[who[i], 2] + i) % len(wanders)]
        chest = frame[CHEST]
        vec.store(chest, vec.scale(vec.load(recorded.chest), person.length))
        quat.store(chest, quat.load(recorded.chest))
        _generate_head(recorded, person, wander, frame)
        for side in range(2):
            bend = vec.load(recorded.bend[side])
            if person.borrows or math.isnan(bend[0]):
                bend = vec.load(bends[(offsets[who[i], side] + i) % len(bends)])
            _generate_arm(recorded, person, side, bend, wander[2 + 4 * side :], frame)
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
    after = quat.multiply(quat.about(vec.Z, person.look * wander[0]), before)
    after = quat.multiply(after, quat.about(vec.Y, 0.4 * person.look * wander[1]))
    neck = vec.add(vec.add(vec.load(recorded.head), vec.load(person.eyes)), quat.rotate(before, NECK))
    askew = quat.multiply(after, quat.exp(vec.load(person.head_turn)))
    _place(frame, HEAD, 1, vec.sub(neck, quat.rotate(after, NECK)), askew, person.length)


@kernel
def _generate_arm(recorded: State, person: State, side: int, bend: Vec, wander: Array, frame: Array) -> None:
    forearm = quat.load(recorded.forearm[side], 0)
    upper_arm = vec.scale(vec.load(recorded.upper_arm[side]), person.bones[side, 0])
    reach = vec.along(upper_arm, quat.rotate(forearm, vec.X), person.bones[side, 1])
    posture = quat.exp(vec.load(person.posture[side]))
    swivel = quat.about(vec.unit(reach), person.habit[side] + person.swivel * wander[3])
    swivel, reach = quat.multiply(posture, swivel), quat.rotate(posture, reach)
    hand = quat.multiply(quat.multiply(swivel, forearm), quat.exp(vec.scale(bend, person.bend_scale)))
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
