"""A fit's angles as biomechanists report them."""

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.geometry.poses import compose, invert, pose, transform
from avatar.markers.fit import Fit
from avatar.markers.model.markers import standing
from avatar.markers.results.measured import bridged, measured_joints

SIGNS = {"left": -1.0, "right": 1.0}
"""By which a side's y axis is multiplied, so that mirrored poses have equal angles."""
_CHUNK = 4096  # Frames posed at a time, which bounds the memory.


def joint_angles(fit: Fit, degrees: bool = False) -> dict[str, Array]:
    """`(N,)` for each joint of the URDF, then the pelvis's and the shoulders' angles as the ISB has them.

    They are in radians or `degrees`, and a `_slide` in metres. What no marker measured is NaN.
    """
    body, measured = fit.calibration.body, measured_joints(fit)
    known = np.column_stack([np.ones((len(fit.time), 7), bool), *measured.values()])
    angles = body.whole.values(body.configuration(np.where(known, fit.postures, np.nan)))
    R = segment_rotations(fit, ["pelvis", "chest", *(f"{side}_upper_arm" for side in SIDES)])
    angles |= _where(_pelvis_is_measured(fit), _pelvis(R["pelvis"]))
    for side in SIDES:
        R_chest_arm = R["chest"].transpose(0, 2, 1) @ R[f"{side}_upper_arm"]
        shoulder = _shoulder(R_chest_arm, side)
        angles |= _where(measured[f"{side}_shoulder_raise"], shoulder)
        angles[f"{side}_shoulder_axial_rotation"][~measured[f"{side}_shoulder_twist"]] = np.nan
    return {n: np.degrees(a) if degrees and not n.endswith("_slide") else a for n, a in angles.items()}


def ranges(angles: dict[str, Array]) -> dict[str, tuple[float, float]]:
    """The least and the greatest value of each of `angles` that was ever measured."""
    return {n: (float(np.nanmin(a)), float(np.nanmax(a))) for n, a in angles.items() if np.isfinite(a).any()}


def _pelvis_is_measured(fit: Fit) -> np.ndarray:
    """`(N,)`: whether the pelvis, or else both legs, have markers in or around each frame."""
    body, links = fit.calibration.body, fit.calibration.links
    legs = (body.moved_by[links, body.tree.index(f"{side}_thigh")] for side in SIDES)
    return bridged(fit, links == body.tree.index("pelvis")) | bridged(fit, *legs)


def segment_rotations(fit: Fit, segments: list[str]) -> dict[str, Array]:
    """`R_world_segment` `(N, 3, 3)`, for frames with x forward and z up when standing, arms down."""
    body = fit.calibration.body
    links = [body.tree.index(segment) for segment in segments]
    arms_down = np.array([-np.pi / 2 * joint.endswith("shoulder_raise") for joint in body.joints])
    T_link_segment = invert(body.poses(standing(arms_down))[links])
    chunks = np.array_split(fit.postures, len(fit.postures) // _CHUNK + 1)
    turns = np.concatenate(
        [compose(body.poses(chunk)[:, links], T_link_segment)[..., 3:] for chunk in chunks]
    )
    matrices = transform(pose(orientation=turns[:, :, None]), np.eye(3)).transpose(1, 0, 3, 2)
    return dict(zip(segments, matrices, strict=True))


def _where(measured: np.ndarray, angles: dict[str, Array]) -> dict[str, Array]:
    return {name: np.where(measured, values, np.nan) for name, values in angles.items()}


def _pelvis(R_world_pelvis: Array) -> dict[str, Array]:
    """Rotation, obliquity and tilt in that order, so that the last two do not depend on the heading."""
    (_, left_x, _), (_, left_y, _), (forward_z, left_z, up_z) = R_world_pelvis.transpose(1, 2, 0)
    heading, quarter = np.unwrap(np.arctan2(-left_x, left_y)), np.pi / 2
    return {
        "pelvis_tilt": np.arctan2(-forward_z, up_z),
        "pelvis_obliquity": np.arcsin(np.clip(left_z, -1, 1)),
        "pelvis_rotation": heading - quarter * np.round(np.median(heading) / quarter),
    }


def _shoulder(R_chest_arm: Array, side: str) -> dict[str, Array]:
    """The ISB's Y-X-Y sequence from the thorax to the humerus, with the elevation made positive."""
    mirror = np.array([1.0, SIGNS[side], 1.0])
    (_, _, up_x), (_, _, up_y), (forward_z, inward_z, up_z) = (
        R_chest_arm * np.outer(mirror, mirror)
    ).transpose(1, 2, 0)
    return {
        f"{side}_shoulder_plane": np.arctan2(-up_x, up_y),
        f"{side}_shoulder_elevation": np.arccos(np.clip(up_z, -1, 1)),
        f"{side}_shoulder_axial_rotation": np.arctan2(-forward_z, -inward_z),
    }
