"""Which way is up in a capture."""

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose, transform
from avatar.markers.calibration.subject import Calibration
from avatar.markers.model.sampling import sample_frames
from avatar.markers.model.solve import fit_frames

UP_AXES = {
    "z": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "y": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    "x": ((0, 1, 0), (0, 0, 1), (1, 0, 0)),
    "-z": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "-y": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "-x": ((0, 1, 0), (0, 0, -1), (-1, 0, 0)),
}
"""`R_world_file` for each axis of a file that may point up."""

# Each cue is a log likelihood: a weight, or the points of a curve as (measures, log likelihoods).
_RARITY = {"z": 0.0, "y": 0.0, "x": 2.0, "-z": 2.5, "-y": 2.5, "-x": 2.5}  # Laboratories use z or y.
_UPRIGHT = (-1, 0, 1), (-2.0, 0, 3.5)  # By the spine's cosine with the axis. People are mostly upright,
_ON_ONE_SIDE = -1.5  # seldom lie on their side,
_CLIMBING = (1.2, 2.2), (0, -2.0)  # and travel on the level. By the metres that the pelvis covers.
_ON_FLOOR = 5.0  # The origin is mostly on the floor,
_UNDER_FLOOR = (-1.0, 0.0), (-4.0, 0.0)  # which nobody is under, by the lowest marker's height in metres,
_FLOATING = -2.0  # or far above.
_FLOOR_BAND = (-0.08, 0.12)  # Metres between which a foot's lowest marker is on the floor.
_HIGHEST_FOOT, _HIGHEST_OTHER = 1.0, 1.6  # Metres above which the lowest marker is floating.
_LOW_QUANTILES = (0.1, 0.3)  # Of the lowest marker's height over the frames, so that jumps do not count.
_TOO_CLOSE = 0.4  # Two axes within this cannot be told apart.
_FRAMES = 30


def check_up(up: str | None) -> None:
    """Raise if it is neither None nor one of `UP_AXES`."""
    if up not in (None, *UP_AXES):
        raise AvatarError(f"the up axis is {up}, but must be one of {', '.join(UP_AXES)}")


def find_up(calibration: Calibration, points: Array) -> str:
    """The likeliest axis to point up in `points` `(N, M, 3)`, which are in metres in the file's axes."""
    frames = points[sample_frames(points, _FRAMES)]
    model, body = calibration.marker_model(), calibration.body
    postures = np.full((len(frames), len(model.q) + 1), np.nan)
    fit_frames(model, frames, postures, model.samples[:2])
    poses = dict(zip(body.tree.links, body.poses(postures).swapaxes(0, 1), strict=True))
    trunk = pose(orientation=np.concatenate([poses[link][:, 3:] for link in ("pelvis", "chest", "head")]))
    spine, across = transform(trunk, vec.Z), transform(trunk, vec.Y)
    arms = sum(poses[f"{side}_hand"][:, :3] - poses[f"{side}_shoulder"][:, :3] for side in SIDES)
    has_feet = any(link.endswith(("_foot", "_toes")) for link, _ in calibration.markers.values())

    def likelihood(axis: str) -> float:
        up = np.array(UP_AXES[axis][2])
        lowest = np.nanmin(frames @ up, axis=1)
        low, usual = np.quantile(lowest, _LOW_QUANTILES)
        cues = (
            np.interp(np.mean(spine @ up), *_UPRIGHT),
            _ON_ONE_SIDE * np.mean((across @ up) ** 2),
            -np.mean(arms @ up),  # Arms hang.
            np.interp(np.ptp(poses["pelvis"][:, :3] @ up), *_CLIMBING),
            _ON_FLOOR * (has_feet and low > min(_FLOOR_BAND) and usual < max(_FLOOR_BAND)),
            np.interp(low, *_UNDER_FLOOR),
            _FLOATING * (low > (_HIGHEST_FOOT if has_feet else _HIGHEST_OTHER)),
        )
        return float(sum(cues)) - _RARITY[axis]

    best, second = sorted(UP_AXES, key=likelihood, reverse=True)[:2]
    if likelihood(best) - likelihood(second) < _TOO_CLOSE:
        raise AvatarError(
            f"the motion does not show whether {best} or {second} points up; say which with --up"
        )
    return best
