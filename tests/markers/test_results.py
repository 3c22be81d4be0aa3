from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError
from avatar.markers import fit_capture, joint_angles, low_pass
from avatar.markers.model.markers import standing
from avatar.markers.results.angles import segment_rotations
from avatar.markers.results.opensim import coordinates
from tests.markers.measures import hidden
from tests.markers.performer import UPPER, clean_fit, only, perform

Y_UP = Rotation.from_euler("x", -90, degrees=True)


def posed(root=(0, 0, 0), **degrees):
    """The clean fit, held with the arms down but for these joints, and turned by `root` about z, x and y."""
    fit, degrees = clean_fit(), {"left_shoulder_raise": -90, "right_shoulder_raise": -90} | degrees
    posture = standing(np.radians([degrees.get(joint, 0) for joint in fit.calibration.body.joints]))
    posture[3:7] = Rotation.from_euler("ZXY", root, degrees=True).as_quat()
    return replace(fit, postures=np.tile(posture, (len(fit.time), 1)))


def test_the_pelvis_angles_do_not_depend_on_the_heading():
    angles = joint_angles(posed(root=(100, 4, 12)), degrees=True)
    assert [angles[f"pelvis_{name}"][0] for name in ("rotation", "obliquity", "tilt")] == pytest.approx(
        [10, 4, 12]
    )


def test_shoulder_angles_are_the_isbs_y_x_y():
    fit = clean_fit()
    R, angles = segment_rotations(fit, ["chest", "right_upper_arm"]), joint_angles(fit)
    ours = np.column_stack(
        [angles[f"right_shoulder_{name}"] for name in ("plane", "elevation", "axial_rotation")]
    )
    isb = Y_UP * Rotation.from_matrix(R["chest"].transpose(0, 2, 1) @ R["right_upper_arm"]) * Y_UP.inv()
    assert (Rotation.from_euler("YXY", ours * (1, -1, 1)) * isb.inv()).magnitude().max() < 1e-6
    forwards = joint_angles(posed(left_shoulder_raise=0, left_shoulder_swing=45), degrees=True)
    assert [forwards[f"left_shoulder_{name}"][0] for name in ("plane", "elevation")] == pytest.approx(
        [90, 90]
    )


def test_opensims_coordinates_have_its_signs_and_its_pelvis():
    found = coordinates(
        posed(root=(0, 0, 5.9), left_hip_flexion=35.9, left_knee=40, right_shoulder_raise=-60)
    )
    expected = {"pelvis_tilt": 0, "hip_flexion_l": 30, "knee_angle_l": 40, "arm_add_r": -30, "pro_sup_r": 90}
    assert {name: found[name][0] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_what_no_marker_measured_is_nan():
    capture = hidden(only(perform().capture, UPPER), ["LFIN"], slice(0, 30))
    capture = hidden(hidden(capture, ["RFIN"], slice(100, 400)), ["LFIN"], slice(200, 260))
    angles = joint_angles(fit_capture(capture, clean_fit().calibration))
    assert np.isnan([angles[name] for name in ("left_knee", "lumbar_flexion", "pelvis_tilt")]).all()
    assert np.isfinite(
        [angles[name] for name in ("left_elbow", "right_shoulder_elevation", "head_yaw")]
    ).all()
    assert np.flatnonzero(np.isnan(angles["left_wrist_flexion"])).tolist() == list(range(30))
    assert np.flatnonzero(np.isnan(angles["right_wrist_flexion"])).tolist() == list(range(100, 400))


@pytest.mark.parametrize(("frequency", "gain"), [(1, 1.0), (6, 0.707), (30, 0.0)])
def test_the_filter_has_its_cut_off_and_no_lag(frequency, gain):
    fit = posed()
    wave = 0.2 * np.sin(2 * np.pi * frequency * fit.time)
    fit.postures[:, 7 + fit.calibration.body.joints.index("left_hip_flexion")] = wave
    fit.postures[::2, 3:7] *= -1
    smooth = low_pass(fit, 6.0)
    np.testing.assert_allclose(smooth.joints["left_hip_flexion"][60:-60], gain * wave[60:-60], atol=0.001)
    np.testing.assert_allclose(np.abs(smooth.root[:, 6]), 1)
    with pytest.raises(AvatarError, match="between 0 and half of 120 Hz"):
        low_pass(fit, 61)
