"""Kinds of file that once gave a wrong result, made from a stick figure whose angles are known."""

from functools import cache

import numpy as np
import pytest

from avatar.core.errors import AvatarError, FileError
from avatar.formats.capture.trc import write_trc
from avatar.markers import fit_capture, joint_angles, read_capture
from avatar.markers.labelling.selection import select

fitted = cache(lambda path, **options: fit_capture(read_capture(path), **options))


@pytest.fixture
def faults(shared_data):
    return shared_data.parent / "faults"


def misses(faults, fit, joint):
    """`(2, N)` degrees from the truth, on the left and on the right."""
    truth = np.genfromtxt(faults / "walk-truth-degrees.csv", delimiter=",", names=True)
    return np.array(
        [np.degrees(fit.joints[f"{s}_{joint}"]) - truth[s[0].upper() + joint] for s in ("left", "right")]
    )


@pytest.mark.parametrize("name", ["mirrored-legs.trc", "mirrored-body.trc"])
def test_a_mirror_image_is_refused_until_its_cause_is_given(faults, name):
    with pytest.raises(AvatarError, match=r"in a mirror.*--mirrored axes.*--mirrored labels"):
        fitted(faults / name)
    fit = fitted(faults / name, mirrored="axes")
    assert np.abs(misses(faults, fit, "knee")).max() < 2
    assert np.abs(joint_angles(fit, degrees=True)["pelvis_tilt"]).max() < 10


@pytest.mark.parametrize("name", ["walk.trc", "skin-slides.trc", "keypoints-noisy.trc"])
def test_knees_and_elbows_are_true(faults, name):
    for joint in ("knee", "elbow"):
        found = misses(faults, fitted(faults / name), joint)
        assert np.abs(found.mean(axis=1)).max() < 3
        assert np.sqrt(np.mean(found**2, axis=1)).max() < 5


def test_a_broken_trajectory_is_one_marker(faults):
    capture = read_capture(faults / "repeated-labels.trc")
    assert len(select(capture, None, {}).meanings) == len(capture.names) == 16


def test_midpoints_make_no_arm(faults):
    fit = fitted(faults / "midpoints.trc")
    assert fit.set_aside == dict.fromkeys(["midASIS", "midPelvis"], "a computed point")
    assert np.isnan([joint_angles(fit)[f"{side}_elbow"] for side in ("left", "right")]).all()


def test_a_last_marker_that_is_never_seen_keeps_its_cells(faults, tmp_path):
    write_trc(tmp_path / "f.trc", fitted(faults / "last-marker-unseen.trc").model_capture())
    rows = (tmp_path / "f.trc").read_text().splitlines()[6:]
    assert [len(row.removesuffix("\t").split("\t")) for row in rows] == [
        2 + 3 * 37
    ] * 10  # As OpenSim splits.


@pytest.mark.parametrize("name", ["vicon.csv", "motive.csv", "qualisys.tsv"])
def test_text_exports_hold_the_same_walk(faults, name):
    capture, walk = read_capture(faults / name), read_capture(faults / "walk.trc")[:20]
    assert tuple(label.removeprefix("Person:") for label in capture.names) == walk.names
    x, y, z = walk.points.T
    expected = walk.points if name == "motive.csv" else np.array([x, -z, y]).T
    np.testing.assert_allclose(capture.points, expected, atol=0.0006)
    np.testing.assert_allclose(capture.time, walk.time, atol=1e-6)


def test_segment_rotations_are_named(faults):
    with pytest.raises(FileError, match="holds the rotations of segments"):
        read_capture(faults / "segment-rotations.c3d")
