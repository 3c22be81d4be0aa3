from dataclasses import replace

import numpy as np
import pytest

from avatar.core.errors import AvatarError, FileError
from avatar.formats.capture.points import Capture
from avatar.markers.calibration.calibrate import calibrate
from avatar.markers.calibration.subject import read_calibration, write_calibration
from avatar.markers.fit import fit_capture
from avatar.markers.labelling.selection import places, read_mapping, select
from avatar.markers.model.sites import sites
from tests.formats.damage import survivors
from tests.markers.performer import LENGTHS, LOWER, UPPER, clean_fit, joined, nameless, only, perform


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
    stray = np.full((len(truth.capture), 1, 3), (1.5, 2.6, 0.02))
    calibration, aside = calibrate(joined(nameless(truth.capture, order), ["M99"], stray))
    assert dict(zip(order, segments(calibration).values(), strict=True)) == truth.links
    assert aside == {"M99": "a stray marker or a prop"}


def test_a_limb_that_could_be_either_is_refused_until_one_marker_is_placed():
    arm = nameless(perform().capture[:30], ["RSHO", "RELB", "RWRA"])
    with pytest.raises(AvatarError, match=r"does not show whether M\d is on the .* --mapping"):
        calibrate(arm)
    for side in ("left", "right"):
        placed = segments(calibrate(arm, mapping={"M0": f"{side}_acromion", "M2": f"{side}_forearm"})[0])
        assert all(link.startswith(side) for link in placed.values())


def test_markers_named_after_a_rigid_body_are_the_persons_unless_it_is_a_prop():
    capture = perform().capture
    renamed = {"LTHI": "LeftThigh:Marker1", "RTHI": "RightThigh:Marker1", "T10": "Box:Marker1"}
    capture = replace(capture, names=tuple(renamed.get(name, f"Ann:{name}") for name in capture.names))
    fit = fit_capture(capture)
    assert fit.set_aside == {"Box:Marker1": "part of Box"}
    assert fit_capture(capture, fit.calibration).calibration.markers == fit.calibration.markers


@pytest.mark.parametrize(("names", "still"), [(UPPER, "left_knee"), (LOWER, "right_elbow")])
def test_parts_without_markers_stay_at_rest(names, still):
    fit = fit_capture(only(perform().capture, names))
    assert fit.rms() < 0.002
    assert np.ptp(fit.joints[still]) == np.ptp(fit.joints["lumbar_flexion"]) == 0
    assert fit.calibration.degrees_of_freedom < 35


def test_an_unknown_marker_on_the_skin_is_adopted_and_one_on_a_racket_is_not(monkeypatch):
    monkeypatch.delattr("avatar.markers.labelling.assign.likely_layouts")  # A whole body needs no search.
    capture = perform().capture
    thigh, wrist, finger = (
        capture.columns(names).mean(1) for names in (["LTHI", "LKNE"], ["RWRA", "RWRB"], ["RFIN"])
    )
    thigh = (
        0.8 * thigh + 0.2 * capture.columns(["LKNE"])[:, 0]
    )  # Exactly halfway it would be a computed point.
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
    with pytest.raises(AvatarError, match="C7 is mapped to 'nape'"):
        calibrate(perform().capture, mapping={"C7": "nape"})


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


def test_a_calibration_for_other_markers_is_refused():
    capture = perform().capture[:20]
    with pytest.raises(AvatarError, match="not those of this person"):
        fit_capture(replace(capture, names=capture.names[::-1]), clean_fit().calibration, up="z")


def test_a_damaged_calibration_is_read_or_refused(tmp_path):
    path = tmp_path / "ann.yaml"
    write_calibration(path, clean_fit().calibration)
    for calibration in survivors(path, lambda: read_calibration(path), 20):
        assert np.abs([at for _, at in calibration.markers.values()]).max() <= 1
    path.write_text(path.read_text().replace("version: 2", "version: 3"))
    with pytest.raises(FileError, match="has version 3"):
        read_calibration(path)


def test_a_damaged_mapping_is_read_or_refused(tmp_path):
    path = tmp_path / "map.yaml"
    path.write_text("M1: LASI\nM2: left_forearm\n'*3': ignore\nAnn:M4: right_asis\n")
    for mapping in survivors(path, lambda: read_mapping(path), 100):
        assert all(place.lower() == "ignore" or places(place) for place in mapping.values())
