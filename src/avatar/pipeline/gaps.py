"""Gives every frame a head, a chest and two hands, whichever of them the trackers missed."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.body.arm_space import RELAXED_EYES, Size, handedness, pose_to_arm
from avatar.core.jit import kernel
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.core.types import Array
from avatar.elbow import network
from avatar.elbow.model import Model
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose_into
from avatar.pipeline import carry, torso

# A relaxed stance, in arm lengths.
_STANDING: Vec = (0.0, 0.0, 2.53)
_HANGING: Vec = (0.14, -0.1, -0.96)
_PALM_IN: Quat = (0.58, 0.41, -0.41, 0.57)

_FORGET = 1.0  # seconds in which a lost chest gives way to its estimate


class Gaps(NamedTuple):
    """What `fill_gaps` remembers: each part on its carrier, the last head and chest, and the estimate."""

    carried: np.ndarray
    last: Array
    network: network.Network
    memory: np.ndarray
    guess: Array


def new_gaps(model: Model) -> Gaps:
    """The state for one person."""
    carried, memory = np.zeros(ELBOW, carry.CARRIED), np.zeros(1, torso.MEMORY)
    return Gaps(carried, np.zeros((2, 7)), model.network("torso"), memory, np.zeros(7))


@kernel
def fill_gaps(gaps: Gaps, frame: Array, size: Size, dt: float, tracked: NDArray[np.bool_]) -> None:
    """Complete the calibrated `frame` in place, and note in `tracked` which poses are the trackers' own."""
    if math.isinf(dt):
        _start(gaps, frame, size)
    for role in range(ELBOW, len(frame)):
        tracked[role] = not math.isnan(frame[role, 0])

    # An untracked chest is estimated from the other parts, so they ride on where it is expected to be.
    carrier = gaps.last[CHEST]
    if not math.isnan(frame[CHEST, 0]) and gaps.carried[CHEST].lost + gaps.carried[CHEST].blend == 0.0:
        carrier = frame[CHEST]
    elif not math.isnan(frame[HEAD, 0]) and gaps.carried[HEAD].lost + gaps.carried[HEAD].blend == 0.0:
        head_step = vec.sub(vec.load(frame[HEAD]), vec.load(gaps.last[HEAD]))
        vec.store(carrier, vec.add(vec.load(carrier), head_step))
    for role in (HEAD, HAND, HAND + 1):
        tracked[role] = carry.carry(gaps.carried[role], carrier, frame[role], dt)

    tracked[CHEST] = _fill_chest(gaps, frame, size, dt, tracked[HEAD])
    for role in (HEAD, CHEST):
        for i in range(7):
            gaps.last[role, i] = frame[role, i]


@kernel
def _fill_chest(gaps: Gaps, frame: Array, size: Size, dt: float, head_tracked: bool) -> bool:
    """A lost chest rides on the network's estimate, and drifts onto it."""
    state, memory = gaps.carried[CHEST], gaps.memory[0]
    torso.torso_inputs(memory, frame, size, dt, gaps.network.values[0])
    steady = state.lost + state.blend == 0.0
    if steady and not math.isnan(frame[CHEST, 0]):
        return True
    if steady or head_tracked:  # a carried head follows the chest, and would lead it round in circles
        network.run(gaps.network)
        outputs = gaps.network.values[-1]
        torso.estimate_chest(memory, frame, outputs, size, math.inf if steady else dt, gaps.guess)
    if steady and not math.isinf(dt):  # just lost: go on from where it was
        position, orientation = pose_to_arm(gaps.guess, 1, gaps.last[CHEST])
        carry.start(state, position, orientation)
    if math.isnan(frame[CHEST, 0]):
        kept = math.exp(-dt / _FORGET)
        vec.store(state.pose, vec.scale(vec.load(state.pose), kept))
        quat.store(state.pose, quat.slerp(quat.IDENTITY, quat.load(state.pose), kept))
    return carry.carry(state, gaps.guess, frame[CHEST], dt)


@kernel
def _start(gaps: Gaps, frame: Array, size: Size) -> None:
    """Begin a take in a relaxed stance, under the head if there is one."""
    length, chest = size[1] + size[2], gaps.last[CHEST]
    eyes = vec.scale(RELAXED_EYES, length)
    carry.start(gaps.carried[HEAD], eyes, quat.IDENTITY)
    carry.start(gaps.carried[CHEST], vec.ZERO, quat.IDENTITY)
    for side in range(2):
        wrist = vec.mirror(vec.along((0.0, -size[0], 0.0), _HANGING, length), handedness(side))
        carry.start(gaps.carried[HAND + side], wrist, quat.mirror(quat.normalise(_PALM_IN), handedness(side)))

    vec.store(chest, vec.scale(_STANDING, length))
    quat.store(chest, quat.IDENTITY)
    if not math.isnan(frame[HEAD, 0]):
        quat.store(chest, torso.heading_of(frame[HEAD]))
        vec.store(chest, vec.sub(vec.load(frame[HEAD]), quat.rotate(quat.load(chest), eyes)))
    compose_into(chest, gaps.carried[HEAD].pose, gaps.last[HEAD])
