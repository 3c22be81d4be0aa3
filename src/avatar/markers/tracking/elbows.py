"""The elbow network's guess, for an upper arm whose markers are hidden."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER, SIDES
from avatar.core.types import Array
from avatar.markers.calibration.subject import Calibration
from avatar.markers.model.body import Body
from avatar.markers.model.markers import MarkerModel

if TYPE_CHECKING:
    from avatar.pipeline import Predictor

_WEIGHT = 0.03  # Against a marker's: the network is about six times as far off.
_ROLES = {"head": HEAD, "chest": CHEST} | {
    f"{side}_{part}": row + index
    for part, row in (("hand", HAND), ("elbow", ELBOW), ("shoulder", SHOULDER))
    for index, side in enumerate(SIDES)
}


def tracker_frames(body: Body, postures: Array) -> Array:
    """`(N, 8, 7)`: the world poses that trackers would give for `postures` `(N, 7 + joints)`."""
    frames = empty_frames(len(postures))
    frames[:, list(_ROLES.values())] = body.poses(postures)[:, [body.tree.index(link) for link in _ROLES]]
    frames[:, ELBOW:, 3:] = (0.0, 0.0, 0.0, 1.0)
    return frames


class ElbowGuides:
    """Two more markers, light ones, at the elbows' centres. They show only while they are needed."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        links = np.array([link for link, _ in calibration.markers.values()])
        self._upper = np.array([np.isin(links, [f"{side}_upper_arm", f"{side}_elbow"]) for side in SIDES]).T
        self._lower = np.array([np.isin(links, [f"{side}_forearm", f"{side}_hand"]) for side in SIDES]).T

    def guided_model(self, matrix_free: bool) -> MarkerModel:
        """The calibration's model, with the left and right guides as its last markers."""
        model, body = self._calibration.marker_model(matrix_free), self._calibration.body
        guides = np.zeros(2, model.goals.dtype)
        guides["link"] = [body.tree.index(f"{side}_elbow") for side in SIDES]
        return model._replace(
            goals=np.concatenate([model.goals, guides], dtype=guides.dtype),
            weights=np.append(model.weights, [_WEIGHT, _WEIGHT]),
            marker_limbs=np.append(model.marker_limbs, body.limbs[guides["link"]]),
        )

    def predict(self, time: Array, postures: Array, points: Array) -> Array:
        """`(N, 2, 3)`: each elbow where its forearm or hand has a marker and its upper arm none, or NaN."""
        seen = np.isfinite(points[..., 0])
        needed = (seen @ self._lower) & ~(seen @ self._upper)
        guides = np.full((len(time), 2, 3), np.nan)
        rows = np.flatnonzero(needed.any(axis=1))
        if len(rows):
            frames = tracker_frames(self._calibration.body, postures[rows])
            frames[:, ELBOW:] = np.nan
            for row, frame in zip(rows, frames, strict=True):
                guides[row] = self._predictor.step(time[row], frame).frame[ELBOW : ELBOW + 2, :3]
            guides[~needed] = np.nan
        return guides

    @cached_property
    def _predictor(self) -> "Predictor":
        from avatar.pipeline import Predictor  # Most fits never need it, and it is slow to load.

        return Predictor(self._calibration.user)
