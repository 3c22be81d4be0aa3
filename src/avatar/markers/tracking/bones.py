"""Giving keypoints the bones of one person."""

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.markers.calibration.subject import Calibration
from avatar.markers.model.markers import marker_positions, standing
from avatar.markers.model.sites import sites

_LIMBS = (("hip", "knee"), ("knee", "ankle"), ("shoulder", "elbow"), ("elbow", "wrist"))


class Bones:
    """A pose estimator's bones change their lengths from frame to frame, and the body's cannot.

    A limb that is 1% short would be fitted with 16° of bend. So each bone keeps its direction and gets its
    calibrated length, which leaves the angles between the keypoints as they were.
    """

    def __init__(self, calibration: Calibration) -> None:
        self._bones: list[tuple[int, int, float, Array]] = []
        if not calibration.has_keypoints:
            return
        body, links = calibration.body, calibration.links
        columns = {p.name: i for i, name in enumerate(calibration.markers) if (p := sites().keypoint(name))}
        at_rest = marker_positions(body, calibration.marker_model(), standing(body.rest))
        limbs = [(f"{side}_{near}", f"{side}_{far}") for side in SIDES for near, far in _LIMBS]
        for near, far in [("left_hip", "right_hip"), *limbs]:
            if near in columns and far in columns:
                start, end = columns[near], columns[far]
                shares = 1.0 * body.moved_by[links, links[end]]
                if far == "right_hip":  # Each leg goes half of the way.
                    shares = (shares - body.moved_by[links, links[start]]) / 2
                else:
                    shares[start] = 0.0
                self._bones.append((start, end, float(np.linalg.norm(at_rest[end] - at_rest[start])), shares))

    def resize(self, points: Array) -> None:
        """Move the first of `points` `(N, at least M, 3)`, which are in metres, in place."""
        for start, end, length, shares in self._bones:
            bone = points[:, end] - points[:, start]
            with np.errstate(divide="ignore", invalid="ignore"):
                growth = np.nan_to_num(bone * (length / np.linalg.norm(bone, axis=1, keepdims=True) - 1))
            points[:, : len(shares)] += shares[:, None] * growth[:, None]
