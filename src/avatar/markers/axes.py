"""Which way is up in a capture."""

import numpy as np

from avatar.geometry import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose, transform
from avatar.markers.calibration import Calibration
from avatar.markers.sampling import sample_frames
from avatar.markers.solve import fit_frames

UP_AXES = {
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "x": ((0, 1, 0), (0, 0, 1), (1, 0, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-x": ((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
}
"""`R_world_file` for each axis of a file that may point up."""
_CUSTOM = {"z": 0.9, "y": 0.9}  # What laboratories use. Another axis needs an upright person to win.


def find_up(calibration: Calibration, points: Array) -> str:
    """The axis that the person stands along in `points` `(N, M, 3)`, or the floor's if they lie on it."""
    frames = points[sample_frames(points, 20)]
    rig, body = calibration.rig(), calibration.body
    postures = np.full((len(frames), len(rig.q) + 1), np.nan)
    fit_frames(rig, frames, postures, rig.samples[:2])
    trunk = body.poses(postures)[:, [body.tree.index(link) for link in ("pelvis", "chest", "head")], 3:]
    upright = transform(pose(orientation=trunk), vec.Z).mean(axis=(0, 1))
    has_feet = any(link.endswith("_foot") for link, _ in calibration.markers.values())

    def likelihood(axis: str) -> float:
        up = np.array(UP_AXES[axis][2])
        lowest = np.nanmin(frames @ up, axis=1)
        on_floor = has_feet and lowest.min() > -0.08 and np.quantile(lowest, 0.25) < 0.12
        sunk = has_feet and lowest.min() < -0.3
        return upright @ up + 0.8 * on_floor - 0.25 * sunk + _CUSTOM.get(axis, 0.0)

    return max(UP_AXES, key=likelihood)
