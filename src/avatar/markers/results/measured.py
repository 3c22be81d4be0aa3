"""Which of a fit's values came from markers, and which only from the model's habits."""

import numpy as np

from avatar.kinematics.motion import FIXED
from avatar.markers.fit import Fit
from avatar.markers.model.adjust import posture_jacobians
from avatar.markers.model.body import ROOT
from avatar.markers.model.markers import free_joints
from avatar.markers.model.sampling import sample_frames
from avatar.markers.tracking.fitter import REACH

_RESOLVED = 0.05  # The share of a joint's true motion that its fitted angle must show.
_FRAMES = 12
_LOOSE = 1e-9  # A stiffness, in m² per unit², that only keeps the root's problem well posed.


def measured_joints(fit: Fit) -> dict[str, np.ndarray]:
    """`(N,)` for each joint: whether markers measured it in that frame, or in those around a short gap."""
    body, links = fit.calibration.body, fit.calibration.links
    table = body.tree.table
    moving = np.flatnonzero(table["kind"] != FIXED)
    children = dict(zip(table["column"][moving].tolist(), moving, strict=True))
    measured = {}
    for column, (joint, resolved) in enumerate(zip(body.joints, _resolved(fit), strict=True), ROOT):
        beyond = body.moved_by[links, children[column]]
        measured[joint] = resolved & bridged(fit, beyond, ~beyond)
    return measured


def bridged(fit: Fit, *groups: np.ndarray) -> np.ndarray:
    """`(N,)`: whether each of `groups` has a marker in a frame, or at both ends of a gap that can be filled.

    A group is `(M,)`, and says which markers it has. With none, any marker will do.
    """
    seen = np.all([fit.visible[:, group].any(axis=1) for group in groups or [slice(None)]], axis=0)
    before = np.maximum.accumulate(np.where(seen, fit.time, -np.inf))
    after = np.minimum.accumulate(np.where(seen, fit.time, np.inf)[::-1])[::-1]
    return after - before <= REACH


def _resolved(fit: Fit) -> np.ndarray:
    """`(joints,)`. A marker on a joint's axis, as a wrist's centre is on the forearm's, does not show it.

    This is the diagonal of the resolution matrix `(JᵀJ + K)⁻¹ JᵀJ`, where K is the pull towards rest.
    """
    calibration, rows = fit.calibration, sample_frames(fit.measured, _FRAMES)
    model, free = calibration.marker_model(), free_joints(calibration.body, calibration.links)
    J = posture_jacobians(model, fit.postures[rows]) * np.append(np.ones(ROOT), free)
    J = J.reshape(len(rows), -1, len(model.q))
    information = J.transpose(0, 2, 1) @ J
    resolution = np.linalg.solve(information + np.diag(model.stiffness + _LOOSE), information)
    return resolution.diagonal(axis1=1, axis2=2).mean(axis=0)[ROOT:] > _RESOLVED
