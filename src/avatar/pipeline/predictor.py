"""The first half of the step: from raw trackers to a target for every part, elbows included."""

from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.body.calibrated import calibrate, mounting
from avatar.core.errors import AvatarError
from avatar.core.jit import compiled_for, lean_kernel
from avatar.core.recording import empty_frames
from avatar.core.roles import HAND, ROLES
from avatar.core.types import Array
from avatar.elbow.model import Model, load_model
from avatar.geometry import vector as vec
from avatar.pipeline import noise
from avatar.pipeline.elbows import METHODS, Elbows, Method, new_elbows, place_elbows
from avatar.pipeline.gaps import Gaps, fill_gaps, new_gaps
from avatar.pipeline.guard import guard_frame, new_guard
from avatar.pipeline.inputs import BOTH, FrameLike, UserLike, as_frames, as_sizes, as_user, time_step
from avatar.pipeline.results import Targets

ModelLike = Model | str | PathLike[str] | None


class _State(NamedTuple):
    sizes: Array
    clock: Array
    mounts: Array
    guard: Array
    tracks: np.ndarray
    gaps: Gaps
    elbows: Elbows


class Predictor:
    """Calibrates trackers, bridges their dropouts, and predicts what none of them measures."""

    def __init__(self, user: UserLike = None, model: ModelLike = None, method: Method = "network") -> None:
        self.user, self.method = as_user(user), method
        self.model = load_model(model or self.user.model)
        self._state = _State(
            as_sizes(self.user),
            np.full(1, np.nan),
            mounting(self.user),
            new_guard(),
            np.zeros(2, noise.TRACK),
            new_gaps(self.model),
            new_elbows(self.model),
        )
        self._predict = compiled_for(_predict_all, self._state, 0, np.empty(0), empty_frames(0), *_room(0))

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
        self._predict(self._state, self._method, times, raw, frames, tracked, covariance)
        if many:
            return Targets(frames, tracked, covariance)
        return Targets(frames[0], tracked[0], covariance[0])


def _room(count: int) -> tuple[Array, NDArray[np.bool_], Array]:
    return np.empty((count, len(ROLES), 7)), np.empty((count, len(ROLES)), bool), np.empty((count, 2, 3, 3))


@lean_kernel
def _predict_all(
    state: _State,
    method: int,
    times: Array,
    raw: Array,
    frames: Array,
    tracked: NDArray[np.bool_],
    covariance: Array,
) -> None:
    for row in range(len(times)):
        frame, dt = frames[row], time_step(state.clock, times[row])
        calibrate(state.mounts, raw[row], frame)
        guard_frame(state.guard, times[row], frame)
        for side in range(2):
            noise.denoise(state.tracks[side], frame[HAND + side], dt)
        fill_gaps(state.gaps, frame, vec.load(state.sizes[BOTH]), dt, tracked[row])
        lost = (state.gaps.carried[HAND].lost, state.gaps.carried[HAND + 1].lost)
        place_elbows(state.elbows, state.sizes, method, frame, tracked[row], lost, dt, covariance[row])
