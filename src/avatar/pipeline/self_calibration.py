"""Learns the size, neck and grip of someone who has no user file, from their ordinary motion.

A few times a second a small network looks at the head and one hand. It gives a guess at each quantity, and
how much this pose says about it: a straight arm shows the arm's length, and a folded one does not. The
estimate is the weighted mean of the guesses so far, and the body follows that slowly.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from avatar.body.arm_space import Size, handedness
from avatar.body.calibrated import followed_by
from avatar.core.jit import State, kernel
from avatar.core.roles import HAND, HEAD, ROLES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.elbow import network
from avatar.elbow.features import Scale, scaled
from avatar.elbow.model import CALIBRATION_SHAPE, Model
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY
from avatar.pipeline.torso import bounded, heading_of, put

INPUTS, OUTPUTS = CALIBRATION_SHAPE
ARM, WIDTH, EYES, GRIP, QUANTITIES = 0, 1, 2, 4, 6
"""Where each guess starts among the outputs; the logarithms of their weights follow in the same order.

They are the logarithms of the arm's length over an average one's, and of the shoulders' width over what
goes with that arm; the shift, forward and up in arm lengths, that puts the eyes where they usually are; and
the turn of the hand about its y and z axes, in radians in arm space.
"""
UNIT = 0.1
"""Of the guesses."""
HEAVIEST = 8.0
"""The largest logarithm of a weight. The prior, an average person, has a weight of 1."""
PERIOD = 0.25
"""Seconds from one look to the next."""
AVERAGE: Size = User.from_height().size

_VALUES = QUANTITIES + 2  # the second hand has a grip of its own
_MEMORY = np.dtype(
    [
        *[(name, float, _VALUES) for name in ("sums", "weights", "now")],
        ("hands", float, (2, 3)),  # at the last look
        ("waited", float),
        ("started", bool),
    ]
)
_HEIGHT, _REACH, _VECTORS = range(3)  # where the inputs are: two numbers, then vectors
_HEIGHT_SCALE: Scale = (1.4, 2.5)  # metres above the floor
_HEIGHTS = (0.3, 2.3)  # metres: a head beyond these says only that the floor is not at zero
_REACH_SCALE: Scale = (0.6, 5.0)  # metres from the eyes
_HAND_GAIN = 3.0  # per metre
_DIGITS = 6  # of a metre, so that a size which has not changed is not off by a rounding error
_MOVED = 0.01  # metres: a hand that moves less between looks says nothing new, or has been put down
_FORGET = 300.0  # seconds of motion, after which someone else who takes the headset has been learnt
_SPEEDS = (0.02, 0.01, 0.01, 0.01, 0.035, 0.035, 0.035, 0.035)  # a second: 1 cm of arm, and 2° of grip
_BOUNDS = (0.6, 0.25, 0.1, 0.12, 0.5, 0.5, 0.5, 0.5)  # nobody is farther from average


class SelfCalibration(NamedTuple):
    """What `learn` remembers."""

    network: network.Network
    memory: np.ndarray


def new_self_calibration(model: Model, user: User) -> SelfCalibration:
    """The state for one person, who until they are seen has the size of `user`."""
    memory, scale = np.zeros(1, _MEMORY), sum(user.size[1:]) / sum(AVERAGE[1:])
    memory["now"][0, ARM] = math.log(scale)
    memory["now"][0, WIDTH] = math.log(user.shoulder / (scale * AVERAGE[0]))
    memory["hands"], memory["waited"] = np.inf, PERIOD
    return SelfCalibration(model.network("calibration"), memory)


def learnt_user(state: SelfCalibration, user: User) -> User:
    """`user` with the size that is now in force, and with offsets that also hold the neck and the grips."""
    now = state.memory["now"][0]
    grips = {ROLES[HAND + side]: (*vec.ZERO, *_grip(now, side)) for side in range(2)}
    learnt = {ROLES[HEAD]: (*_eyes(now), *quat.IDENTITY), **grips}
    user = followed_by(user, {role: offset for role, offset in learnt.items() if offset != IDENTITY})
    return replace(user.resized([round(length, _DIGITS) for length in _size(now)]), estimated=True)


@kernel
def learn(state: SelfCalibration, frame: Array, dt: float) -> None:
    """Take in the calibrated `frame` `(8, 7)`, whose lost poses are NaN, and move on towards the estimate."""
    memory, values = state.memory[0], state.network.values
    if math.isnan(frame[HEAD, 0]):
        return
    step = 0.0 if math.isinf(dt) else dt
    memory.waited += step
    if memory.waited >= PERIOD:
        memory.waited = 0.0
        counts = look(memory.hands, frame, values[0])
        network.run(state.network)
        for side in range(2):
            if counts[side]:
                _add_evidence(memory, side, values[-1, side])
    for i in range(_VALUES):
        if memory.weights[i] > 0.0:
            estimate = min(max(memory.sums[i] / (1.0 + memory.weights[i]), -_BOUNDS[i]), _BOUNDS[i])
            most = (
                _SPEEDS[i] * step if memory.started else math.inf
            )  # the first frame has none to differ from
            memory.now[i] += min(max(estimate - memory.now[i], -most), most)
    memory.started = True


@kernel
def apply(state: SelfCalibration, frame: Array, sizes: Array) -> None:
    """Correct the head and hands of `frame` `(8, 7)` in place, and write the size to each row of `sizes`."""
    now, head = state.memory[0].now, frame[HEAD]
    vec.store(head, vec.add(vec.load(head), quat.rotate(quat.load(head), _eyes(now))))
    for side in range(2):
        quat.store(frame[HAND + side], quat.multiply(quat.load(frame[HAND + side]), _grip(now, side)))
    size = _size(now)
    for row in range(len(sizes)):
        vec.store(sizes[row], size)


@kernel
def look(hands: Array, frame: Array, out: network.Floats) -> tuple[bool, bool]:
    """Fill a row of `out` `(2, INPUTS)` for each hand of `frame`, and say which of the two count.

    `hands` `(2, 3)` is where they were at the last look, and is updated.
    """
    return _look_at(hands[0], frame, 0, out), _look_at(hands[1], frame, 1, out)


@kernel
def _look_at(last: Array, frame: Array, side: int, out: network.Floats) -> bool:
    head, hand, heading = frame[HEAD], frame[HAND + side], heading_of(frame[HEAD])
    if math.isnan(hand[0]):
        return False
    reach = bounded(vec.scale(vec.sub(vec.load(hand), vec.load(head)), _HAND_GAIN))
    out[side, _HEIGHT] = scaled(min(max(head[2], _HEIGHTS[0]), _HEIGHTS[1]), _HEIGHT_SCALE)
    out[side, _REACH] = scaled(vec.norm(reach) / _HAND_GAIN, _REACH_SCALE)
    at = put(out, _VECTORS, heading, side, reach)
    for pose in (head, hand):
        at = put(out, at, heading, side, quat.rotate(quat.load(pose), vec.X))
        at = put(out, at, heading, side, quat.rotate(quat.load(pose), vec.Z))
    moved = vec.norm(vec.sub(vec.load(hand), vec.load(last)))
    vec.store(last, vec.load(hand))
    return moved > _MOVED


@kernel
def _add_evidence(memory: State, side: int, outputs: network.Floats) -> None:
    kept = 1.0 - PERIOD / _FORGET
    for k in range(QUANTITIES):
        i, weight = k + 2 * side * (k >= GRIP), math.exp(min(outputs[QUANTITIES + k], HEAVIEST))
        memory.sums[i] = kept * memory.sums[i] + weight * UNIT * outputs[k]
        memory.weights[i] = kept * memory.weights[i] + weight


@kernel
def _size(now: Array) -> Size:
    scale = math.exp(now[ARM])
    return AVERAGE[0] * scale * math.exp(now[WIDTH]), AVERAGE[1] * scale, AVERAGE[2] * scale


@kernel
def _eyes(now: Array) -> Vec:
    return vec.scale((now[EYES], 0.0, now[EYES + 1]), (AVERAGE[1] + AVERAGE[2]) * math.exp(now[ARM]))


@kernel
def _grip(now: Array, side: int) -> Quat:
    at = GRIP + 2 * side
    return quat.mirror(quat.exp((0.0, now[at], now[at + 1])), handedness(side))
