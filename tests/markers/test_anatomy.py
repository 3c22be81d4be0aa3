"""Zeros from landmarks and from standing, keypoints, sides, and the judging of a result."""

from dataclasses import replace

import numpy as np
import pytest

from avatar.core.errors import AvatarError
from avatar.formats.capture.points import Capture
from avatar.markers import calibrate_trials, fit_capture
from avatar.markers.labelling.assign import labelled_fit
from avatar.markers.labelling.outliers import find_outliers
from avatar.markers.labelling.selection import select
from avatar.markers.labelling.sides import unmirrored
from avatar.markers.model.body import Body
from avatar.markers.model.markers import marker_positions
from avatar.markers.model.sites import sites
from avatar.markers.results.summary import summary
from tests.markers.performer import LENGTHS, LOWER, UPPER, clean_fit, joined, only, perform, stand

SAGITTAL = [
    f"{side}_{joint}" for side in ("left", "right") for joint in ("hip_flexion", "knee", "ankle_flexion")
]
JOINTS = {
    "Hip": "thigh",
    "Knee": "knee",
    "Ankle": "foot",
    "Shoulder": "shoulder",
    "Elbow": "elbow",
    "Wrist": "hand",
}


def offsets(fit, rows=slice(None)):
    return np.degrees([np.mean(fit.joints[joint] - perform().joints[joint][rows]) for joint in SAGITTAL])


def test_two_short_trials_have_the_same_zeros():
    legs = only(perform().capture, LOWER)
    first, second = (offsets(fit_capture(legs[rows]), rows) for rows in (slice(0, 60), slice(300, 360)))
    assert np.abs(first - second).max() < 5


def test_a_static_trial_zeroes_segments_that_have_only_clusters():
    def clusters(capture):
        names = {side + old: side + new for side in "LR" for old, new in {"KNE": "TH2", "ANK": "SK2"}.items()}
        names |= {"LASI": "PV1", "RASI": "PV2", "LPSI": "PV3", "RPSI": "PV4"}
        return replace(only(capture, LOWER), names=tuple(names.get(name, name) for name in LOWER))

    fit = fit_capture(clusters(perform().capture), static=clusters(stand()))
    assert set(fit.calibration.zeros.values()) == {"standing"}
    assert np.abs(offsets(fit)).max() < 2


def test_landmarks_that_only_the_static_trial_has_give_the_frames():
    trial = only(perform().capture, [name for name in LOWER if name[1:] != "ASI"])
    fit = fit_capture(trial, static=only(stand(), LOWER))
    assert fit.calibration.zeros["pelvis"] == "landmarks"
    assert set(fit.names) == set(trial.names)


@pytest.mark.parametrize(
    ("static", "message"),
    [
        (
            lambda still: replace(still, points=still.points + np.outer(still.time, (1, 0, 0))[:, None]),
            "stands still",
        ),
        (lambda still: replace(still, points=0.85 * still.points), "not of one person"),
        (lambda still: only(still, UPPER), "does not have the labels"),
    ],
)
def test_a_wrong_static_trial_is_refused(static, message):
    with pytest.raises(AvatarError, match=message):
        calibrate_trials([only(perform().capture[:40], LOWER)], static(stand()))


def test_keypoints_keep_their_own_angles_though_their_bones_stretch():
    truth, body = perform(), Body(LENGTHS)
    poses = body.poses(np.column_stack([truth.root, *truth.joints.values()])[::4])
    links = {s[0].upper() + name: f"{s}_{link}" for s in ("left", "right") for name, link in JOINTS.items()}
    points = poses[:, [body.tree.index(link) for link in links.values()], :3]
    points += np.random.default_rng(0).normal(0, 0.008, points.shape)
    capture = Capture(truth.capture.time[::4], tuple(links), points)
    fit = fit_capture(capture)
    for joint, names in {
        "left_knee": ["LHip", "LKnee", "LAnkle"],
        "right_elbow": ["RShoulder", "RElbow", "RWrist"],
    }.items():
        near, far = np.diff(capture.columns(names), axis=1).transpose(1, 0, 2)
        own = np.arctan2(np.linalg.norm(np.cross(near, far), axis=1), np.sum(near * far, axis=1))
        assert np.degrees(np.sqrt(np.mean((np.abs(fit.joints[joint]) - own) ** 2))) < 5
    assert fit.calibration.lengths["forearm"] == pytest.approx(LENGTHS["forearm"], abs=0.01)


def test_copies_means_and_virtual_points_are_no_markers():
    capture = perform().capture
    heel, toe, ankle, knee = capture.columns(["LHEE", "LTOE", "LANK", "LKNE"]).transpose(1, 0, 2)
    along, across = toe - heel, np.cross(toe - heel, ankle - heel)
    axes = [heel + 0.1 * axis / np.linalg.norm(axis, axis=1, keepdims=True) for axis in (along, across)]
    points = np.stack([knee, (heel + toe) / 2, *axes, toe * (1, 1, 0)], axis=1)
    names = ["Copy", "Between", "Axis1", "Axis2", "Shadow"]
    assert list(select(joined(capture, names, points), None, {}).set_aside) == names


def test_a_rigid_prop_is_no_leg():
    capture, leg = perform().capture[::40], ["LTHI", "LKNE", "LTIB", "LANK", "LHEE", "LTOE"]
    chosen = np.array([sites().meant_by(name)[0] for name in capture.names])
    prop, points = np.isin(capture.names, leg), capture.points.copy()
    penalties = np.outer(~prop, np.ones(len(sites().names))) * (
        np.arange(len(sites().names)) != chosen[:, None]
    )
    shaped = labelled_fit(points, chosen)
    assert not find_outliers(shaped, penalties).any()
    hip = capture.columns(["LASI"])
    points[:, prop] = points[0, prop] + hip - hip[0]
    assert find_outliers(labelled_fit(points, chosen), penalties)[prop].all()


def test_exchanged_sides_are_refused_in_a_whole_body_and_mended_in_a_part():
    capture = perform().capture[::10]
    exchanged = unmirrored(capture, "labels")
    for calibration in (None, clean_fit().calibration):
        with pytest.raises(AvatarError, match="in a mirror"):
            fit_capture(exchanged, calibration)
    assert unmirrored(exchanged, "labels").names == capture.names
    names = tuple(
        b if a in UPPER[4:] and a[2:] != "HD" else a
        for a, b in zip(capture.names, exchanged.names, strict=True)
    )
    fit = fit_capture(replace(capture, names=names))
    assert fit.calibration.markers["LELB"][0] == "right_upper_arm"
    assert "LELB" in summary(fit)["On the other side than labelled"]


def test_a_knee_that_bends_backwards_and_a_stunted_forearm_are_refused():
    truth, person = perform(), clean_fit().calibration
    postures = clean_fit().postures[:60].copy()
    postures[:, 7 + person.body.joints.index("left_knee")] = -0.8
    backwards = replace(
        truth.capture[:60], points=marker_positions(person.body, person.marker_model(), postures)
    )
    with pytest.raises(AvatarError, match=r"not look like a person: the left (knee|hip)"):
        fit_capture(backwards, person)
    assert len(fit_capture(backwards, person, check=False).time) == 60
    with pytest.raises(AvatarError, match="the forearm is 17 cm"):
        fit_capture(truth.capture[:20], replace(person, lengths=dict(person.lengths, forearm=0.17)))
