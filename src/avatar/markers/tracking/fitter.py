"""The streaming fit that files and the ROS node share: frames in, postures out, a fixed number later."""

from typing import NamedTuple

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.markers.calibration.subject import Calibration
from avatar.markers.tracking.bones import Bones
from avatar.markers.tracking.bridge import bridge
from avatar.markers.tracking.elbows import ElbowGuides
from avatar.markers.tracking.track import follow, new_track

_GUIDES = 2  # One at each elbow, after the markers.
_SCREENING, _FINAL = 0, 1  # The two passes.

REACH = 2.0
"""Seconds. What a marker does further ahead than this says nothing about where it is now."""


def check_lookahead(frames: int) -> None:
    """Raise if it is negative."""
    if frames < 0:
        raise AvatarError(f"the lookahead is {frames} frames, but cannot be negative")


class Fitted(NamedTuple):
    """Finished frames. Until a first marker has been seen, postures and markers are NaN.

    Attributes:
        time: `(N,)`.
        postures: `(N, 7 + joints)`: the pelvis's world pose, then the joints.
        markers: `(N, M, 3)` the model's markers.
        believed: `(N, M, 3)` the measured ones, with swaps mended and ghosts hidden.
    """

    time: Array
    postures: Array
    markers: Array
    believed: Array


class Fitter:
    """Fits frames of the calibration's markers, in a world with z up.

    A first pass follows the markers as they come, and screens them. Its hidden markers are then bridged
    to where they return, as far as `lookahead` frames show that, and a second pass fits the result.
    """

    def __init__(
        self, calibration: Calibration, rate: float, lookahead: int = 0, matrix_free: bool = False
    ) -> None:
        self._reach = round(REACH * rate) if lookahead else 0
        self.lookahead = min(lookahead, self._reach)
        self._guides, self._bones = ElbowGuides(calibration), Bones(calibration)
        self._models = (calibration.marker_model(matrix_free), self._guides.guided_model(matrix_free))
        screened = (not calibration.has_keypoints, False)  # Keypoints waver as much as ghosts do.
        self._tracks = [
            new_track(calibration.body, *each) for each in zip(self._models, screened, strict=True)
        ]
        markers, size = len(calibration.markers), len(self._models[_SCREENING].q) + 1
        self._row = np.dtype(
            [
                ("time", "f8"),
                ("step", "f8"),
                ("believed", "f8", (markers, 3)),
                ("marker_poses", "f8", (markers, 7)),
                ("filled", "f8", (markers + _GUIDES, 3)),
            ]
        )
        self._size = size
        self._kept = np.empty(0, self._row)
        self._waiting = 0
        self._last_time = -np.inf

    def push(self, time: Array, points: Array, last: bool = False) -> Fitted:
        """Take `points` `(N, M, 3)` in metres at `time` `(N,)` in seconds, and give the finished frames.

        That is all but the newest `lookahead`, or all if these are the `last`.
        """
        new = np.empty(len(time), self._row)
        steps = np.diff(time, prepend=self._last_time)
        new["time"], new["step"], self._last_time = time, np.where(steps > 0, steps, np.inf), time[-1]
        believed = np.array(points, dtype=float, order="C")
        postures, new["marker_poses"] = self._follow(_SCREENING, new["step"], believed)
        new["believed"] = believed
        new["filled"] = np.concatenate([believed, self._guides.predict(time, postures, believed)], axis=1)
        rows = np.concatenate([self._kept, new], dtype=self._row)
        self._bridge(rows)
        pending = self._waiting + len(new)
        self._waiting = 0 if last else min(pending, self.lookahead)
        ready = rows[len(rows) - pending : len(rows) - self._waiting]
        self._kept = rows[max(len(rows) - self._reach, 0) :]
        filled = ready["filled"].copy()
        self._bones.resize(filled)
        postures, marker_poses = self._follow(_FINAL, ready["step"], filled)
        return Fitted(
            ready["time"].copy(), postures, marker_poses[:, :-_GUIDES, :3].copy(), ready["believed"].copy()
        )

    def warm_up(self) -> None:
        """Load or compile the kernels now, so that the first frame does not wait for them."""
        self._follow(_SCREENING, np.empty(0), self._kept["believed"].copy())
        self._bridge(np.zeros(2, self._row))  # With fewer rows, its fields would count as contiguous.

    def _bridge(self, rows: np.ndarray) -> None:
        if self.lookahead:
            fields = rows["believed"], rows["marker_poses"], rows["filled"]
            bridge(*fields, len(self._kept), self.lookahead, self._reach)

    def _follow(self, stage: int, steps: Array, frames: Array) -> tuple[Array, Array]:
        postures, marker_poses = np.empty((len(frames), self._size)), np.empty((*frames.shape[:2], 7))
        follow(self._models[stage], self._tracks[stage], steps.copy(), frames, postures, marker_poses)
        return postures, marker_poses
