"""Which way is up in a capture."""

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose, transform
from avatar.markers.calibration.subject import Calibration
from avatar.markers.sampling import sample_frames
from avatar.markers.tracking.solve import fit_frames

UP_AXES = {
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "x": ((0, 1, 0), (0, 0, 1), (1, 0, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-x": ((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
}
"""`R_world_file` for each axis of a file that may point up."""
_RARITY = {"z": 0.0, "y": 0.0, "x": 2.0}  # Laboratories use z or y, and a few x. The rest count 2.5.
_TOO_CLOSE = 0.4


def find_up(calibration: Calibration, points: Array) -> str:
    """The likeliest axis to point up in `points` `(N, M, 3)`. Each cue is weighed as a log likelihood."""
    frames = points[sample_frames(points, 30)]
    rig, body = calibration.rig(), calibration.body
    postures = np.full((len(frames), len(rig.q) + 1), np.nan)
    fit_frames(rig, frames, postures, rig.samples[:2])
    poses = dict(zip(body.tree.links, body.poses(postures).swapaxes(0, 1), strict=True))
    trunk = pose(orientation=np.concatenate([poses[link][:, 3:] for link in ("pelvis", "chest", "head")]))
    spine, across = transform(trunk, vec.Z), transform(trunk, vec.Y)
    arms = sum(poses[f"{side}_hand"][:, :3] - poses[f"{side}_shoulder"][:, :3] for side in SIDES)
    has_feet = any(link.endswith(("_foot", "_toes")) for link, _ in calibration.markers.values())

    def likelihood(axis: str) -> float:
        up = np.array(UP_AXES[axis][2])
        lowest = np.nanmin(frames @ up, axis=1)
        low, usual = np.quantile(lowest, (0.1, 0.3))
        cues = (
            np.interp(np.mean(spine @ up), (-1, 0, 1), (-2.0, 0, 3.5)),  # People are mostly upright,
            -1.5 * np.mean((across @ up) ** 2),  # seldom lie on their side,
            -np.mean(arms @ up),  # let their arms hang,
            np.interp(np.ptp(poses["pelvis"][:, :3] @ up), (1.2, 2.2), (0, -2.0)),  # and travel on the level.
            5.0 * (has_feet and low > -0.08 and usual < 0.12),  # The origin is mostly on the floor,
            np.interp(low, (-1.0, 0.0), (-4.0, 0.0)),  # which nobody is under
            -2.0 * (low > (1.0 if has_feet else 1.6)),  # or far above.
        )
        return float(sum(cues)) - _RARITY.get(axis, 2.5)

    best, second = sorted(UP_AXES, key=likelihood, reverse=True)[:2]
    if likelihood(best) - likelihood(second) < _TOO_CLOSE:
        raise AvatarError(
            f"the motion does not show whether {best} or {second} points up; say which with --up"
        )
    return best
