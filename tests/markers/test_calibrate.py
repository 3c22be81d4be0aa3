from dataclasses import replace

import numpy as np
import pytest

from avatar.errors import AvatarError, FileError
from avatar.formats.capture import Capture
from avatar.markers.calibrate import calibrate
from avatar.markers.calibration import read_calibration, write_calibration
from avatar.markers.fit import fit_capture
from avatar.markers.selection import read_mapping, select
from avatar.markers.sites import sites
from tests.formats.damage import damaged
from tests.markers.performer import LENGTHS, LOWER, UPPER, clean_fit, joined, only, perform


def segments(calibration):
    return {name: link for name, (link, _) in calibration.markers.items()}


def test_lengths_and_angles_come_from_the_motion_alone():
    fit, truth = clean_fit(), perform()
    assert segments(fit.calibration) == truth.links
    assert fit.rms() < 0.002
    for name in ("thigh", "shank", "upper_arm", "forearm"):
        assert fit.calibration.lengths[name] == pytest.approx(LENGTHS[name], abs=0.012)
    for name in ("left_knee", "right_elbow", "right_hip_flexion"):
        error = np.degrees(fit.joints[name] - truth.joints[name])
        assert error.std() < 1.5
        assert abs(error.mean()) < 6


def test_unlabelled_markers_find_their_segments_and_sides_and_a_stray_is_set_aside():
    truth = perform()
    order = list(np.random.default_rng(0).permutation(truth.capture.names))
    nameless = replace(only(truth.capture, order), names=tuple(f"M{i}" for i in range(len(order))))
    calibration, aside = calibrate(
        joined(nameless, ["M99"], np.full((len(nameless), 1, 3), (1.5, 2.6, 0.02)))
    )
    assert dict(zip(order, segments(calibration).values(), strict=True)) == truth.links
    assert aside == {"M99": "a stray marker or a prop"}


@pytest.mark.parametrize(("names", "still"), [(UPPER, "left_knee"), (LOWER, "right_elbow")])
def test_parts_without_markers_stay_at_rest(names, still):
    fit = fit_capture(only(perform().capture, names))
    assert fit.rms() < 0.002
    assert np.ptp(fit.joints[still]) == np.ptp(fit.joints["lumbar_flexion"]) == 0
    assert fit.calibration.degrees_of_freedom < 35


def test_an_unknown_marker_on_the_skin_is_adopted_and_one_on_a_racket_is_not():
    capture = perform().capture
    thigh, wrist, finger = (
        capture.columns(names).mean(1) for names in (["LTHI", "LKNE"], ["RWRA", "RWRB"], ["RFIN"])
    )
    extras = np.stack([thigh, wrist + 5 * (finger - wrist)], axis=1)
    calibration, aside = calibrate(joined(capture, ["Extra", "Tip"], extras))
    assert segments(calibration)["Extra"] == "left_thigh"
    assert list(aside) == ["Tip"]


@pytest.mark.parametrize(
    ("label", "link"),
    [
        ("Ann:LASI", "pelvis"),
        ("RFWT", "pelvis"),
        ("R.Wrist.Med", "right_forearm"),
        ("l_knee_study", "left_thigh"),
        ("LateralEpicondyleL", "left_upper_arm"),
        ("RSK3", "right_shank"),
        ("L_FM5", "left_foot"),
        ("LeftThighCluster2", "left_thigh"),
        ("Hand_base_R", "right_hand"),
    ],
)
def test_labels_of_many_sets_are_recognised(label, link):
    assert sites().meant_by(label)
    assert set(sites().meant_by(label)) <= set(sites().on(link))


def test_one_of_two_people_is_chosen_by_name():
    capture = perform().capture
    names = tuple(f"{person}:{name}" for person in ("Ann", "Bo") for name in capture.names)
    both = Capture(capture.time, names, np.concatenate([capture.points, capture.points + 1], axis=1))
    with pytest.raises(AvatarError, match=r"2 people: Ann, Bo.*--subject"):
        select(both, None, {})
    with pytest.raises(AvatarError, match="no subject Cy: the capture has Ann, Bo"):
        select(both, "Cy", {})
    fit = fit_capture(both, clean_fit().calibration, subject="bo")
    assert set(fit.set_aside.values()) == {"part of Ann"}
    np.testing.assert_allclose(fit.root[:, :3], clean_fit().root[:, :3] + 1, atol=0.003)


def test_a_mapping_overrides_labels(tmp_path):
    capture = perform().capture
    renamed = {"LKNE": "RKNE", "RKNE": "LKNE", "LFIN": "Odd"}
    (tmp_path / "map.yaml").write_text("RKNE: LKNE\nLKNE: right_outer_knee\nOdd: left_hand\nT10: ignore\n")
    wrong = replace(capture, names=tuple(renamed.get(name, name) for name in capture.names))
    calibration, aside = calibrate(wrong, mapping=read_mapping(tmp_path / "map.yaml"))
    assert [segments(calibration)[name] for name in renamed.values()] == [
        "left_thigh",
        "right_thigh",
        "left_hand",
    ]
    assert aside == {"T10": "ignored by the mapping"}


def test_mistakes_in_a_mapping_are_named(tmp_path):
    (tmp_path / "map.yaml").write_text("LKNE: LKNE\nRKNE: nowhere\n")
    with pytest.raises(FileError, match="line 2: RKNE is mapped to 'nowhere'"):
        read_mapping(tmp_path / "map.yaml")
    with pytest.raises(AvatarError, match="the mapping names Nose"):
        calibrate(perform().capture, mapping={"Nose": "head"})


def test_too_few_markers_and_noise_are_refused():
    capture = perform().capture
    with pytest.raises(AvatarError, match="found 2 markers"):
        calibrate(only(capture, ["C7", "T10"]))
    noise = np.random.default_rng(0).uniform(-1, 1, (100, 20, 3))
    with pytest.raises(AvatarError, match="do not sit and move as those on one person"):
        calibrate(Capture(capture.time[:100], tuple(f"M{i}" for i in range(20)), noise))


def test_a_saved_calibration_gives_the_same_fit_and_serves_another_take(tmp_path):
    write_calibration(tmp_path / "ann.yaml", clean_fit().calibration)
    saved = read_calibration(tmp_path / "ann.yaml")
    np.testing.assert_array_equal(fit_capture(perform().capture, saved).postures, clean_fit().postures)
    assert fit_capture(only(perform(turns=-1.0).capture, [*LOWER, *UPPER[1:]]), saved).rms() < 0.002


def test_a_damaged_calibration_is_read_or_refused(tmp_path):
    path = tmp_path / "ann.yaml"
    write_calibration(path, clean_fit().calibration)
    text, refusals = path.read_text(), 0
    for data in damaged(text.encode(), 20):
        path.write_bytes(data)
        try:
            read_calibration(path)
        except FileError:
            refusals += 1
    assert refusals > 3
    path.write_text(text.replace("version: 1", "version: 2"))
    with pytest.raises(FileError, match="has version 2"):
        read_calibration(path)
