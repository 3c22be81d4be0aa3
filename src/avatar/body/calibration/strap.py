"""Where the elbow is from a tracker that sits anywhere on the upper arm, found from any motion of that arm.

In the tracker's frame the elbow and the shoulder keep their places. The wrist stays a forearm's length from
the elbow and, since the elbow is a hinge, near one plane with the two.
"""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from avatar.body.arm_space import Size
from avatar.core.types import Array
from avatar.geometry.poses import invert, transform

# Standard deviations, in metres.
_SLIP = 0.007  # of the forearm's length from frame to frame, as the strap slips and the muscle bulges
_FOREARM = 0.007  # of the user's forearm from the true one
_UPPER_ARM = 0.03  # of the same for the upper arm, whose far end is only estimated
_SHOULDER_OFF_PLANE, _ELBOW_OFF_PLANE = 0.02, 0.015  # from the wrist's plane: no elbow is a perfect hinge
_LEAST_SCATTER = 0.003  # of the wrist about that plane
_GUESS = 0.04  # of a general model's mean elbow from this person's
_SHOULDER_BIAS = 0.05  # of an estimated shoulder's mean from the true one's
_SHOULDER_NOISE = 0.03  # and from frame to frame
_INDEPENDENT = 30  # about how many independent poses a recording is worth
_INDEPENDENT_TWISTS = 4  # the same for the wrist's scatter, which goes with the pose


def fit_strap(trackers: Array, wrists: Array, guesses: Array, chests: Array, size: Size) -> Array:
    """The elbow `(3,)` in the tracker's frame, in metres. All that is given is in the world, and finite.

    Args:
        trackers: `(N, 7)`.
        wrists: `(N, 3)`.
        guesses: `(N, 2, 3)` the shoulder and the elbow, as predicted without the tracker.
        chests: `(N, 7)`, measured or estimated.
    """
    _, upper_arm, forearm = size
    T_tracker_world, share = invert(trackers), 1.0 / np.sqrt(len(wrists))
    wrists = transform(T_tracker_world, wrists)
    shoulders, elbows = transform(T_tracker_world[:, None], guesses).swapaxes(0, 1)
    R_tracker_chest = Rotation.from_quat(T_tracker_world[:, 3:]) * Rotation.from_quat(chests[:, 3:])
    shoulder, guess = _pivot(shoulders, R_tracker_chest.as_matrix()), np.median(elbows, axis=0)
    scatter = max(_off_plane(wrists, np.full(len(wrists), 1.0 / share)), _LEAST_SCATTER)

    def errors(elbow: Array) -> Array:
        lengths = np.linalg.norm(wrists - elbow, axis=1)
        slips = (lengths - np.median(lengths)) / _SLIP
        heeded = 1.0 / np.sqrt(1.0 + (slips / 2) ** 2)  # a tracker that fell off for a while says nothing
        spreads = np.append(
            scatter / (share * heeded * np.sqrt(_INDEPENDENT_TWISTS)), (_SHOULDER_OFF_PLANE, _ELBOW_OFF_PLANE)
        )
        priors = (  # The user's forearm and the model's elbow may both be far off, so their tails are heavy.
            np.arcsinh((np.median(lengths) - forearm) / _FOREARM),
            (np.linalg.norm(shoulder - elbow) - upper_arm) / _UPPER_ARM,
            _off_plane(np.vstack([wrists, shoulder, elbow]), spreads),
            np.arcsinh(np.linalg.norm(elbow - guess) / _GUESS),
        )
        return np.hstack([slips * heeded * share * np.sqrt(_INDEPENDENT), priors])

    # From the tracker's own origin too: a model that is far off for this person could mislead the search.
    fits = (least_squares(errors, start, x_scale=_GUESS) for start in (guess, np.zeros(3)))
    return min(fits, key=lambda fit: fit.cost).x


def _off_plane(points: Array, spreads: Array) -> float:
    """The root of the summed squares of their distances from the best plane, each over its spread."""
    centred = points - np.average(points, axis=0, weights=spreads**-2.0)
    return float(np.linalg.svd(centred / spreads[:, None], compute_uv=False)[-1])


def _pivot(shoulders: Array, R_tracker_chest: Array) -> Array:
    """The shoulder in the tracker's frame. The estimates' bias is told apart by turning with the chest."""
    weight = np.sqrt(_INDEPENDENT / len(shoulders)) / _SHOULDER_NOISE
    system = np.dstack([np.broadcast_to(np.eye(3), R_tracker_chest.shape), R_tracker_chest]).reshape(-1, 6)
    prior = np.hstack([np.zeros((3, 3)), np.eye(3) / _SHOULDER_BIAS])
    wanted = np.append(weight * shoulders, np.zeros(3))
    return np.linalg.lstsq(np.vstack([weight * system, prior]), wanted, rcond=None)[0][:3]
