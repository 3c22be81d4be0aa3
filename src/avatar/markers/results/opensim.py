"""A fit as the coordinates of OpenSim's full-body model by Rajagopal et al. (2016).

OpenSim's frames have x forward, y up and z to the right, and its ball joints turn about z, x and y in turn.
"""

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array, PathName
from avatar.formats.capture.mot import write_mot
from avatar.markers.calibration.axes import UP_AXES
from avatar.markers.fit import Fit
from avatar.markers.results.angles import SIGNS, joint_angles, segment_rotations
from avatar.markers.results.measured import bridged

MODEL = "Rajagopal2016.osim"

# Read from that model at its default size.
_TILT = np.radians(5.9)  # By which the plane of its ASIS and PSIS markers slopes down in its pelvis's frame.
_ORIGIN = np.array([0.0563, 0.0785, 0.0])  # Of its pelvis, in metres from between the hips,
_LEG = 0.804  # where a thigh and a shank are this long.
_FOOT_AXES = np.array(
    [(0.979, -0.121), (-0.105, 0.787)]
)  # The z and x parts of the ankle's and subtalar axes.
_R_WORLD_OPENSIM = np.array(UP_AXES["y"], float)


def write_fit_mot(path: PathName, fit: Fit) -> None:
    """Write the coordinates that markers measured, in degrees and metres."""
    columns = coordinates(fit)
    rows = np.logical_or.reduce([np.isfinite(values) for values in columns.values()])
    # OpenSim takes no empty cells, so one between or beyond measured ones follows them.
    filled = {
        name: np.interp(fit.time[rows], fit.time[known], values[known])
        for name, values in columns.items()
        if (known := np.isfinite(values)).any()
    }
    write_mot(path, f"Coordinates for {MODEL}", {"time": fit.time[rows], **filled})


def coordinates(fit: Fit) -> dict[str, Array]:
    """`(N,)` by OpenSim's name, in degrees or metres. What no marker measured is NaN."""
    ours, lengths = joint_angles(fit), fit.calibration.lengths
    segments = ["pelvis", "chest", *(f"{side}_{part}" for side in SIDES for part in ("thigh", "upper_arm"))]
    R = {
        name: _R_WORLD_OPENSIM.T @ r @ _R_WORLD_OPENSIM
        for name, r in segment_rotations(fit, segments).items()
    }
    if fit.calibration.zeros.get("pelvis") == "landmarks":
        cos, sin = np.cos(_TILT), np.sin(_TILT)
        R["pelvis"] = R["pelvis"] @ [(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)]

    def ball(parent: str, child: str, measure: str, sign: float = 1.0) -> Array:
        return _zxy(R[parent].transpose(0, 2, 1) @ R[child]) * [[1], [sign], [sign]] + 0 * ours[measure]

    placed = np.where(bridged(fit), 0.0, np.nan)
    angles = dict(
        zip(("pelvis_tilt", "pelvis_list", "pelvis_rotation"), _zxy(R["pelvis"]) + placed, strict=True)
    )
    lumbar = ("lumbar_extension", "lumbar_bending", "lumbar_rotation")
    angles |= zip(lumbar, ball("pelvis", "chest", "lumbar_flexion"), strict=True)
    for side, sign in SIGNS.items():
        hip = ball("pelvis", f"{side}_thigh", f"{side}_hip_flexion", sign)
        arm = ball("chest", f"{side}_upper_arm", f"{side}_shoulder_raise", sign)
        inversion = ours[f"{side}_ankle_inversion"]
        ankle, subtalar = np.linalg.inv(_FOOT_AXES) @ [
            ours[f"{side}_ankle_flexion"],
            np.nan_to_num(inversion),
        ]
        sided = {
            **dict(zip(("hip_flexion", "hip_adduction", "hip_rotation"), hip, strict=True)),
            "knee_angle": ours[f"{side}_knee"],
            "ankle_angle": ankle,
            "subtalar_angle": subtalar + 0 * inversion,
            "mtp_angle": -ours[f"{side}_toes"],
            **dict(zip(("arm_flex", "arm_add", "arm_rot"), arm, strict=True)),
            "elbow_flex": ours[f"{side}_elbow"],
            "pro_sup": np.pi / 2 - ours[f"{side}_forearm_twist"],
            "wrist_flex": ours[f"{side}_wrist_flexion"],
            "wrist_dev": -ours[f"{side}_wrist_deviation"],
        }
        angles |= {f"{name}_{side[0]}": values for name, values in sided.items()}
    size = (lengths["thigh"] + lengths["shank"]) / _LEG
    origin = fit.root[:, :3] @ _R_WORLD_OPENSIM + R["pelvis"] @ (size * _ORIGIN) + placed[:, None]
    return {
        **dict(zip(("pelvis_tx", "pelvis_ty", "pelvis_tz"), origin.T, strict=True)),
        **{name: np.degrees(values) for name, values in angles.items()},
        # The kneecaps follow the knees, in radians whatever the file's unit.
        **{f"knee_angle_{side[0]}_beta": ours[f"{side}_knee"] for side in SIDES},
    }


def _zxy(R: Array) -> Array:
    """`(3, N)` radians about z, then the new x, then the new y, for `R` `(N, 3, 3)`."""
    about_z, about_y = np.arctan2(-R[:, 0, 1], R[:, 1, 1]), np.arctan2(-R[:, 2, 0], R[:, 2, 2])
    return np.unwrap([about_z, np.arcsin(np.clip(R[:, 2, 1], -1, 1)), about_y])
