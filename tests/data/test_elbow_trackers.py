from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER
from avatar.data.checks import check
from avatar.data.elbow_trackers import mend_elbows
from avatar.geometry.poses import compose, pose, transform
from avatar.trackers.simulated import simulate
from tests.learning.straps import strapped, upper_arms

TRUE = simulate(seed=4, duration=40, rate=30)
ARM, RIGHT = upper_arms(TRUE, 1, lag=0.0), ELBOW + 1


def worn(tracker, row=RIGHT, absent=()):
    """A headset, two controllers, and one elbow tracker with these poses."""
    frames = TRUE.frames.copy()
    frames[:, [CHEST, ELBOW, RIGHT, SHOULDER, SHOULDER + 1, *absent]] = np.nan
    frames[:, row] = tracker
    return replace(TRUE, frames=frames)


def miss(mended, side=1):
    return np.nanmean(np.linalg.norm((mended.recording.frames - TRUE.frames)[:, ELBOW + side, :3], axis=1))


@pytest.mark.parametrize(
    "recording", [TRUE, worn(ARM), worn(pose(ARM[:, :3]))], ids=["all", "tracker", "point"]
)
def test_true_elbows_are_left_alone(recording):
    mended = mend_elbows(recording)
    assert (mended.repairs, mended.faults, miss(mended)) == ([], [], 0.0)


def test_a_tracker_on_the_forearm_that_was_calibrated_is_left_alone():
    forearms = TRUE.frames[:, HAND + 1, :3] - ARM[:, :3]
    turns = Rotation.from_quat(
        np.column_stack([np.cross((0, 0, -1), forearms), TRUE.user.forearm - forearms[:, 2]])
    )
    assert miss(mend_elbows(worn(pose(ARM[:, :3], turns.as_quat())))) == 0.0


@pytest.mark.parametrize("side", [0, 1])
def test_a_strapped_controller_that_slips_and_is_lost_gives_the_elbow(side):
    mended = mend_elbows(strapped(TRUE, side, seed=side))
    assert not mended.faults
    assert miss(mended, side) < 0.015


@pytest.mark.parametrize("shift", [(0, 0.07, 0), (0, 0, 0.07), (0, 0, -0.07)])
def test_a_tracker_that_has_turned_round_the_arm_is_corrected(shift):
    recording = worn(compose(ARM, pose(shift)))
    assert miss(mend_elbows(recording)) < 0.015
    assert any("cm off the elbow" in finding.text for finding in check(recording))


def test_a_tracker_on_the_other_arm_is_taken_for_that_arms():
    mended = mend_elbows(worn(ARM, row=ELBOW))
    assert "left elbow's tracker is on the right arm" in mended.repairs[0]
    assert miss(mended) == 0.0


def test_the_frames_after_a_tracker_fell_off_are_left_out():
    tracker = ARM.copy()
    tracker[1000:] = pose((0.5, -0.4, 0.0))
    mended = mend_elbows(worn(tracker))
    assert not mended.faults
    assert np.isnan(mended.recording.frames[1000:, RIGHT]).all()
    assert miss(mended) == 0.0


@pytest.mark.parametrize(
    ("recording", "cause"),
    [
        (worn(pose((0.3, -0.3, 0.9))), "lies still while the arm moves"),
        (worn(ARM, row=ELBOW, absent=[HAND + 1]), "on the right arm, whose hand was not tracked"),
        (worn(compose(TRUE.frames[:, CHEST], pose((0.0, -0.2, -0.1)))), "does not move with the elbow"),
        (worn(pose(transform(ARM, (0, 0.07, 0)))), "forearm measures"),
        (worn(pose(transform(ARM, (0, 0, -0.08)))), "further round the arm"),
    ],
    ids=["table", "other arm", "chest", "point in front", "point turned"],
)
def test_what_cannot_be_repaired_is_a_fault_with_its_cause(recording, cause):
    assert any(finding.fault and cause in finding.text for finding in check(recording))


def test_an_odd_grip_is_no_fault():
    recording = worn(pose(ARM[:, :3]))
    grip = pose(orientation=Rotation.from_euler("z", 30, degrees=True).as_quat())
    recording.frames[:, HAND + 1] = compose(recording.frames[:, HAND + 1], grip)
    assert not mend_elbows(recording).faults


def test_a_jump_is_reported_in_the_files_own_time():
    frames = TRUE.frames.copy()
    frames[60, HAND, 0] += 1.0
    findings = check(replace(TRUE, time=TRUE.time + 100, frames=frames))
    assert "left_hand jumps at over 15 m/s in 2 of the frames, first at 102.00 s" in [
        f.text for f in findings
    ]
