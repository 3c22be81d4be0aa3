"""The first half of the step: from raw trackers to a target for every part, elbows included."""

import math
from os import PathLike
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.body.arm import elbow_towards
from avatar.body.arm_space import Size, handedness, point_to_world, pose_to_arm, relaxed_shoulder
from avatar.body.calibrated import calibrate, mounting
from avatar.core.errors import AvatarError
from avatar.core.jit import compiled_for, kernel, lean_kernel
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, ROLES, SHOULDER
from avatar.core.types import Array
from avatar.elbow import classic, features, network
from avatar.elbow import filter as elbow_filter
from avatar.elbow.model import Model, load_model
from avatar.elbow.rules import fixed_rule
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.pipeline import noise
from avatar.pipeline.gaps import Gaps, fill_gaps, new_gaps
from avatar.pipeline.guard import guard_frame, new_guard
from avatar.pipeline.inputs import FrameLike, UserLike, as_frames, as_user, time_step
from avatar.pipeline.results import Targets

Method = Literal["network", "rule", "correction"]
METHODS: tuple[Method, ...] = get_args(Method)
ModelLike = Model | str | PathLike[str] | None

_NETWORK, _RULE, _CORRECTION = range(3)
_RULE_SPREAD = 0.05  # metres: roughly how far off, on each axis, an elbow is without the network
_LOST_SPREAD = 0.12  # metres: the same for one whose hand has been lost for a while
_BONE_SPREAD = 0.01  # metres: how far a real forearm's length is from the user file's


class _Arms(NamedTuple):
    size: Size
    mounts: Array
    guard: Array
    tracks: np.ndarray
    clock: Array
    network: network.Network
    memory: np.ndarray
    beliefs: np.ndarray


class Predictor:
    """Calibrates trackers, bridges their dropouts, and predicts what none of them measures."""

    def __init__(self, user: UserLike = None, model: ModelLike = None, method: Method = "network") -> None:
        self.user, self.model, self.method = as_user(user), load_model(model), method
        self._gaps = new_gaps(self.model)
        self._arms = _Arms(
            self.user.size,
            mounting(self.user),
            new_guard(),
            np.zeros(2, noise.TRACK),
            np.full(1, np.nan),
            network.pack(self.model.arm, sigmoid=self.model.is_classic),
            np.zeros(2, features.MEMORY),
            np.zeros(2, elbow_filter.BELIEF),
        )
        self._predict = compiled_for(
            _predict_all, self._arms, self._gaps, 0, np.empty(0), empty_frames(0), *_room(0)
        )

    @property
    def method(self) -> Method:
        """How elbows are found. It may change between any two frames."""
        return METHODS[self._method]

    @method.setter
    def method(self, method: Method) -> None:
        if method not in METHODS:
            raise AvatarError(f"There is no method {method!r}. The methods are {', '.join(METHODS)}")
        self._method = METHODS.index(method)

    def step(self, time: ArrayLike, trackers: FrameLike) -> Targets:
        """The targets for one frame, or for each of many times. Measured elbows and shoulders are used."""
        times, raw, many = as_frames(time, trackers)
        frames, tracked, covariance = _room(len(raw))
        self._predict(self._arms, self._gaps, self._method, times, raw, frames, tracked, covariance)
        if many:
            return Targets(frames, tracked, covariance)
        return Targets(frames[0], tracked[0], covariance[0])


def _room(count: int) -> tuple[Array, NDArray[np.bool_], Array]:
    return np.empty((count, len(ROLES), 7)), np.empty((count, len(ROLES)), bool), np.empty((count, 2, 3, 3))


@lean_kernel
def _predict_all(
    arms: _Arms,
    gaps: Gaps,
    method: int,
    times: Array,
    raw: Array,
    frames: Array,
    tracked: NDArray[np.bool_],
    covariance: Array,
) -> None:
    for row in range(len(times)):
        frame, dt = frames[row], time_step(arms.clock, times[row])
        calibrate(arms.mounts, raw[row], frame)
        guard_frame(arms.guard, times[row], frame)
        for side in range(2):
            noise.calm(arms.tracks[side], frame[HAND + side], dt)
        fill_gaps(gaps, frame, arms.size, dt, tracked[row])
        _run_network(arms, frame, not tracked[row, CHEST], dt)
        for side in range(2):
            if method == _CORRECTION:
                _leave_arm(frame, tracked[row], side)
            lost = gaps.carried[HAND + side].lost
            _place_arm(arms, method, frame, side, lost, dt, covariance[row, side])


@kernel
def _leave_arm(frame: Array, tracked: NDArray[np.bool_], side: int) -> None:
    for role in (ELBOW + side, SHOULDER + side):
        frame[role].fill(math.nan)
        tracked[role] = False


@kernel
def _place_arm(
    arms: _Arms,
    method: int,
    frame: Array,
    side: int,
    lost: float,
    dt: float,
    covariance: Array,
) -> None:
    """Predict and filter one arm, whose hand has been `lost` for so many seconds."""
    belief, target = arms.beliefs[side], frame[ELBOW + side]
    shoulder, elbow = _predict_arm(arms, method, frame, side, covariance)
    wrist = vec.load(frame[HAND + side])
    elbow = elbow_filter.update(belief, elbow, covariance, vec.load(target), wrist, method == _NETWORK, dt)
    unknown = math.sqrt(1.0 - belief.known)
    _widen(covariance, vec.scale(vec.unit(vec.sub(elbow, wrist)), _BONE_SPREAD * unknown))
    for axis in (vec.X, vec.Y, vec.Z):
        _widen(covariance, vec.scale(axis, _LOST_SPREAD * math.tanh(4.0 * lost) * unknown))
    if method != _CORRECTION:
        _set_point(target, elbow)
        if math.isnan(frame[SHOULDER + side, 0]):
            _set_point(frame[SHOULDER + side], shoulder)


@kernel
def _widen(covariance: Array, deviation: Vec) -> None:
    for i in range(3):
        vec.store(covariance[i], vec.along(vec.load(covariance[i]), deviation, deviation[i]))


@kernel
def _set_point(pose: Array, point: Vec) -> None:
    vec.store(pose, point)
    quat.store(pose, quat.IDENTITY)


@kernel
def _run_network(arms: _Arms, frame: Array, guessed_chest: bool, dt: float) -> None:
    """It runs under every method, so that its memory is current when the method changes."""
    inputs, chest = arms.network.values[0], frame[CHEST]
    for side in range(2):
        hand = frame[HAND + side]
        if arms.network.sigmoid:
            wrist, R_chest_hand = pose_to_arm(chest, side, hand)
            for i, value in enumerate(classic.inputs(wrist, R_chest_hand, arms.size)):
                inputs[side, i] = value
        else:
            features.arm_inputs(
                arms.memory[side], chest, hand, side, guessed_chest, arms.size, dt, inputs[side]
            )
    network.run(arms.network)


@kernel
def _predict_arm(arms: _Arms, method: int, frame: Array, side: int, covariance: Array) -> tuple[Vec, Vec]:
    """The shoulder and elbow in the world, before filtering. Also fills the elbow's `covariance`."""
    chest, size, outputs = frame[CHEST], arms.size, arms.network.values[-1, side]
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
        _widen(covariance, quat.rotate(quat.load(chest), vec.mirror(part, handedness(side))))
    return point_to_world(chest, side, shoulder), point_to_world(chest, side, elbow)
