"""The transform between two devices' frames, from a tracker of each, held together and waved."""

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.body.calibration.pivots import thinned
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.geometry.poses import pose

_APART = 15  # frames between the two ends of each turn that is compared
_LEAST_TURN = 0.15  # radians about a second axis, and so also the most that the trackers may slip
_WORST = 0.02  # metres RMS: beyond the distortion of a usable magnetic field


def align(recording: Recording, first: str, second: str) -> tuple[Array, float]:
    """`T_first_second` between the frames in which these two roles are given, and its RMS error in metres."""
    _, frames, _ = thinned(recording)
    pairs = frames[:, [ROLES.index(first), ROLES.index(second)]]
    pairs = pairs[np.isfinite(pairs).all(axis=(1, 2))]
    if len(pairs) < 4 * _APART:
        raise AvatarError(f"{first} and {second} were not both tracked for long enough")
    a, b = (Rotation.from_quat(pairs[:, which, 3:]) for which in (0, 1))

    # Both trackers make the same turns, which each sees in its own device's axes.
    turns_a, turns_b = ((R[_APART:] * R[:-_APART].inv()).as_rotvec() for R in (a, b))
    if np.linalg.svd(turns_a, compute_uv=False)[1] < _LEAST_TURN * np.sqrt(len(turns_a)):
        raise AvatarError("the trackers must be turned about more than one axis")
    R_first_second = Rotation.align_vectors(turns_a, turns_b)[0]

    # The unknowns are the second device's origin, and the second tracker's place in the first's frame.
    system = np.dstack((np.broadcast_to(np.eye(3), (len(pairs), 3, 3)), -a.as_matrix())).reshape(-1, 6)
    gaps = (pairs[:, 0, :3] - R_first_second.apply(pairs[:, 1, :3])).ravel()
    solution = np.linalg.lstsq(system, gaps, rcond=None)[0]
    residual = float(np.sqrt(3 * np.mean((system @ solution - gaps) ** 2)))
    R_a_b = a.inv() * R_first_second * b
    slip = (R_a_b * R_a_b.mean().inv()).magnitude().mean()
    if residual > _WORST or slip > _LEAST_TURN:
        moved = f"{100 * residual:.1f} cm and {np.degrees(slip):.0f} degrees"
        raise AvatarError(f"the trackers moved {moved} against each other. Hold them firmly together")
    return pose(solution[:3], R_first_second.as_quat()), residual
