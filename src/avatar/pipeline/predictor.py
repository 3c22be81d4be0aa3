"""The first half of the step: from raw trackers to a target for every part, elbows included."""

from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.body.calibrated import calibrate, mounting
from avatar.core.errors import AvatarError
from avatar.core.jit import compiled_for, kernel
from avatar.core.recording import empty_frames
from avatar.core.roles import HAND, ROLES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.elbow.model import Model, load_model
from avatar.geometry import vector as vec
from avatar.pipeline import noise, self_calibration
from avatar.pipeline.elbows import METHODS, Elbows, Method, new_elbows, place_elbows
from avatar.pipeline.gaps import Gaps, fill_gaps, new_gaps
from avatar.pipeline.guard import guard_frame, new_guard
from avatar.pipeline.inputs import (
    BOTH,
    NO_SIZES,
    FrameLike,
    UserLike,
    as_frames,
    as_sizes,
    as_user,
    time_step,
)
from avatar.pipeline.results import Targets

ModelLike = Model | str | PathLike[str] | None


class _State(NamedTuple):
    sizes: Array
    clock: Array
    mounts: Array
    guard: Array
    tracks: np.ndarray
    calibration: self_calibration.SelfCalibration
    gaps: Gaps
    elbows: Elbows


class Predictor:
    """Calibrates trackers, bridges their dropouts, and predicts what none of them measures.

    Attributes:
        learning: While False, what has been learnt of an `estimated` user is held still.
    """

    def __init__(self, user: UserLike = None, model: ModelLike = None, method: Method = "network") -> None:
        self._user, self.method, self.learning = as_user(user), method, True
        self.model = load_model(model or self._user.model)
        self._state = _State(
            as_sizes(self._user),
            np.full(1, np.nan),
            mounting(self._user),
            new_guard(),
            np.zeros(2, noise.TRACK),
            self_calibration.new_self_calibration(self.model, self._user),
            new_gaps(self.model),
            new_elbows(self.model, self._user.estimated),
        )
        self._predict = compiled_for(
            _predict_all, self._state, 0, True, np.empty(0), empty_frames(0), *_room(0), NO_SIZES
        )

    @property
    def user(self) -> User:
        """The user in force: the one given, with what has been learnt of them if they are `estimated`."""
        if not self._user.estimated:
            return self._user
        return self_calibration.learnt_user(self._state.calibration, self._user)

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
        """The targets for one frame or many, given as to `Avatar.step`. Measured arm joints are used."""
        times, raw, many = as_frames(time, trackers)
        frames, tracked, covariance = _room(len(raw))
        estimated = self._user.estimated
        sizes = np.empty((len(raw), 3)) if estimated else NO_SIZES
        self._predict(
            self._state, self._method, self.learning, times, raw, frames, tracked, covariance, sizes
        )
        if many:
            return Targets(frames, tracked, covariance, sizes if estimated else None)
        return Targets(frames[0], tracked[0], covariance[0], sizes[0] if estimated else None)


def _room(count: int) -> tuple[Array, NDArray[np.bool_], Array]:
    return np.empty((count, len(ROLES), 7)), np.empty((count, len(ROLES)), bool), np.empty((count, 2, 3, 3))


@kernel
def _predict_all(
    state: _State,
    method: int,
    learning: bool,
    times: Array,
    raw: Array,
    frames: Array,
    tracked: NDArray[np.bool_],
    covariance: Array,
    sizes: Array,
) -> None:
    """`sizes` has a row for each frame if the user is estimated, and otherwise none."""
    for row in range(len(times)):
        frame, dt = frames[row], time_step(state.clock, times[row])
        calibrate(state.mounts, raw[row], frame)
        guard_frame(state.guard, times[row], frame)
        for side in range(2):
            noise.denoise(state.tracks[side], frame[HAND + side], dt)
        if len(sizes):
            if learning:
                self_calibration.learn(state.calibration, frame, dt)
            self_calibration.apply(state.calibration, frame, state.sizes)
            vec.store(sizes[row], vec.load(state.sizes[BOTH]))
        fill_gaps(state.gaps, frame, vec.load(state.sizes[BOTH]), dt, tracked[row])
        lost = (state.gaps.carried[HAND].lost, state.gaps.carried[HAND + 1].lost)
        place_elbows(state.elbows, state.sizes, method, frame, tracked[row], lost, dt, covariance[row])
