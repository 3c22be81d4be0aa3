from functools import cache

import numpy as np
import pytest

from avatar.formats.capture.read import read_capture
from avatar.markers.calibration.calibrate import calibrate
from avatar.markers.fit import fit_capture
from tests.markers.measures import cut_gaps, flexion_differences, gap_errors, wrist_gap_steps, write_cme
from tests.markers.performer import nameless

HAMNER = "markers/hamner/subject02_running.trc"


@cache
def fitted(path, subject=None):
    return fit_capture(read_capture(path), subject=subject)


@pytest.mark.parametrize(
    ("file", "up", "limit"),
    [
        (HAMNER, "y", 0.006),
        ("markers/85_02.c3d", "z", 0.009),
        ("markers/135_02.c3d", "z", 0.009),
        ("markers/HDM_bd_05-01_01_120.c3d", "z", 0.009),
        ("markers/kinematics_tennis_serve_nan.c3d", "z", 0.009),
        ("markers/markers_analogs.c3d", "z", 0.009),
        ("markers/kinematics_racing_full.c3d", "y", 0.009),
        ("formats/c3d/sgi_int.c3d", "z", 0.009),
        ("formats/trc/Gait.trc", "z", 0.009),
        ("formats/trc/arm26_elbow_flex.trc", "y", 0.009),
    ],
)
def test_captures_fit_with_no_options(shared_data, file, up, limit):
    fit = fitted(shared_data / file)
    assert fit.rms() < limit
    assert fit.rejected.mean() < 0.005
    assert fit.up == up


def test_what_is_not_on_the_person_is_listed(shared_data):
    folder = shared_data / "markers"
    assert fitted(shared_data / HAMNER).set_aside == {"L.Bicep": "never seen"}
    assert list(fitted(folder / "HDM_bd_05-01_01_120.c3d").set_aside) == ["*0", "*1", "*2"]
    assert list(fitted(folder / "markers_analogs.c3d").set_aside.values()) == ["part of boite"] * 8
    assert {name[:5] for name in fitted(folder / "kinematics_racing_full.c3d").set_aside} == {
        "Probe",
        "Wheel",
    }
    assert (
        fitted(shared_data / "formats/trc/Anto.trc").calibration.degrees_of_freedom == 26
    )  # A chair, no legs.
    viktor = fitted(folder / "kinematics_tennis_serve_2players.c3d", "Viktor")
    assert list(viktor.set_aside.values()) == ["part of Derrick"] * 39


def test_flexion_agrees_with_opensim(shared_data):
    result = shared_data / "markers/hamner/subject02_running_ik.mot"
    assert max(flexion_differences(fitted(shared_data / HAMNER), result).values()) < 5


@pytest.mark.parametrize("lookahead", [None, 0])
def test_gaps_in_fast_motion(shared_data, lookahead):
    fit = fitted(shared_data / "markers/85_02.c3d")
    errors, jumps = gap_errors(fit_capture(cut_gaps(fit.capture, 0), lookahead=lookahead), fit.capture)
    assert errors.mean() < (0.012 if lookahead is None else 0.016)
    assert np.quantile(jumps, 0.99) < (0.005 if lookahead is None else 0.008)
    with_gap, without = wrist_gap_steps(fitted(shared_data / HAMNER), lookahead)
    assert with_gap <= 2 * without


@pytest.mark.parametrize("file", [HAMNER, "markers/85_02.c3d"])
def test_a_shuffled_nameless_copy_fits_as_well(shared_data, tmp_path, file):
    fit = fitted(shared_data / file)
    write_cme(tmp_path / "take.cme", fit.capture.points, fit.capture.rate, seed=2)
    stripped = fit_capture(read_capture(tmp_path / "take.cme"))
    assert len(stripped.names) == len(fit.names)
    assert stripped.rms() < 1.1 * fit.rms()
    for joint in ("left_knee", "right_elbow"):
        assert np.degrees(stripped.joints[joint] - fit.joints[joint]).std() < 5


@pytest.mark.parametrize("file", ["markers/HDM_bd_05-01_01_120.c3d", "formats/trc/Anto.trc"])
def test_a_nameless_upper_body_keeps_its_sides(shared_data, file):
    fit = fitted(shared_data / file)
    links = {name: link for name, (link, _) in fit.calibration.markers.items()}
    upper = [name for name, link in links.items() if not link.endswith(("thigh", "shank", "foot", "toes"))]
    found = calibrate(nameless(fit.capture, upper))[0].markers.values()
    arms = [(links[name], link) for name, (link, _) in zip(upper, found, strict=True) if "arm" in links[name]]
    assert len(arms) >= 10
    assert all(ours.split("_")[0] == theirs.split("_")[0] for ours, theirs in arms)
