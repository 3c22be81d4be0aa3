"""The elbows' stage: each is predicted by the network or by rule, and filtered."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from avatar.body.arm import elbow_towards
from avatar.body.arm_space import Size, handedness, point_to_world, pose_to_arm, relaxed_shoulder
from avatar.core.jit import kernel
from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER
from avatar.core.types import Array
from avatar.elbow import classic, features, network
from avatar.elbow import filter as elbow_filter
from avatar.elbow.model import Model
from avatar.elbow.rules import fixed_rule
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

Method = Literal["network", "rule", "correction"]
METHODS: tuple[Method, ...] = get_args(Method)

_NETWORK, _RULE, _CORRECTION = range(3)
_RULE_SPREAD = 0.05  # metres: roughly how far off, on each axis, an elbow is without the network
_LOST_SPREAD = 0.12  # metres: the same for one whose hand has been lost for a while
_LOST_TIME = 0.25  # seconds in which it gets so
_BONE_SPREAD = 0.01  # metres: how far a real forearm's length is from the user file's


class Elbows(NamedTuple):
    """What `place_elbows` remembers."""

    network: network.Network
    memory: np.ndarray
    beliefs: np.ndarray


def new_elbows(model: Model, estimated: bool) -> Elbows:
    """The state for one person, whose size is `estimated` or known."""
    packed = model.network("arm")
    if not model.is_classic:
        packed.values[0, :, features.ESTIMATED] = estimated
    return Elbows(packed, np.zeros(2, features.MEMORY), np.zeros(2, elbow_filter.BELIEF))


@kernel
def place_elbows(
    arms: Elbows,
    sizes: Array,
    method: int,
    frame: Array,
    tracked: NDArray[np.bool_],
    lost: tuple[float, float],
    dt: float,
    covariance: Array,
) -> None:
    """Write the elbows and shoulders into `frame` `(8, 7)`, whose other world poses are all present.

    Args:
        sizes: From `as_sizes`.
        method: An index into `METHODS`.
        tracked: `(8,)` whether each pose is a tracker's own.
        lost: For how many seconds each hand has been lost.
        covariance: `(2, 3, 3)`, filled with each elbow's, in m² in the world.
    """
    _run_network(arms, sizes, frame, not tracked[CHEST], dt)
    for side in range(2):
        if method == _CORRECTION:
            _leave_arm(frame, tracked, side)
        _place_arm(arms, vec.load(sizes[side]), method, frame, side, lost[side], dt, covariance[side])


@kernel
def _leave_arm(frame: Array, tracked: NDArray[np.bool_], side: int) -> None:
    for role in (ELBOW + side, SHOULDER + side):
        frame[role].fill(math.nan)
        tracked[role] = False


@kernel
def _place_arm(
    arms: Elbows,
    size: Size,
    method: int,
    frame: Array,
    side: int,
    lost: float,
    dt: float,
    covariance: Array,
) -> None:
    """Predict and filter one arm, whose hand has been `lost` for so many seconds."""
    belief, target = arms.beliefs[side], frame[ELBOW + side]
    shoulder, elbow = _predict_arm(arms, size, method, frame, side, covariance)
    wrist = vec.load(frame[HAND + side])
    elbow = elbow_filter.update(belief, elbow, covariance, vec.load(target), wrist, method == _NETWORK, dt)
    unknown = math.sqrt(1.0 - belief.known)
    _add_spread(covariance, vec.scale(vec.unit(vec.sub(elbow, wrist)), _BONE_SPREAD * unknown))
    for axis in (vec.X, vec.Y, vec.Z):
        _add_spread(covariance, vec.scale(axis, _LOST_SPREAD * math.tanh(lost / _LOST_TIME) * unknown))
    if method != _CORRECTION:
        _set_point(target, elbow)
        if math.isnan(frame[SHOULDER + side, 0]):
            _set_point(frame[SHOULDER + side], shoulder)


@kernel
def _add_spread(covariance: Array, deviation: Vec) -> None:
    for i in range(3):
        vec.store(covariance[i], vec.along(vec.load(covariance[i]), deviation, deviation[i]))


@kernel
def _set_point(pose: Array, point: Vec) -> None:
    vec.store(pose, point)
    quat.store(pose, quat.IDENTITY)


@kernel
def _run_network(arms: Elbows, sizes: Array, frame: Array, guessed_chest: bool, dt: float) -> None:
    """It runs under every method, so that its memory is current when the method changes."""
    inputs, chest = arms.network.values[0], frame[CHEST]
    for side in range(2):
        hand, size = frame[HAND + side], vec.load(sizes[side])
        if arms.network.sigmoid:
            wrist, R_chest_hand = pose_to_arm(chest, side, hand)
            for i, value in enumerate(classic.inputs(wrist, R_chest_hand, size)):
                inputs[side, i] = value
        else:
            features.arm_inputs(arms.memory[side], chest, hand, side, guessed_chest, size, dt, inputs[side])
    network.run(arms.network)


@kernel
def _predict_arm(
    arms: Elbows, size: Size, method: int, frame: Array, side: int, covariance: Array
) -> tuple[Vec, Vec]:
    """The shoulder and elbow in the world, before filtering. Also fills the elbow's `covariance`."""
    chest, outputs = frame[CHEST], arms.network.values[-1, side]
    wrist, _ = pose_to_arm(chest, side, frame[HAND + side])
    shoulder = relaxed_shoulder(size)
    spread = ((_RULE_SPREAD, 0.0, 0.0), (0.0, _RULE_SPREAD, 0.0), (0.0, 0.0, _RULE_SPREAD))
    if method != _NETWORK:
        elbow = fixed_rule(wrist, size)
    elif arms.network.sigmoid:
        aim = classic.elbow_from_back(np.float64(outputs[0]), np.float64(outputs[1]), size)
        elbow = elbow_towards(shoulder, wrist, vec.sub(aim, shoulder), size)
    else:
        shoulder, elbow = features.predicted_arm(arms.network.values[0, side], outputs, wrist, size)
        spread = features.predicted_spread(outputs)

    covariance.fill(0.0)
    for part in spread:
        _add_spread(covariance, quat.rotate(quat.load(chest), vec.mirror(part, handedness(side))))
    return point_to_world(chest, side, shoulder), point_to_world(chest, side, elbow)
