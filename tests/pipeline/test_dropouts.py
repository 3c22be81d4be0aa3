import numpy as np
import pytest

from avatar import Avatar
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.trackers.simulated import simulate
from tests.pipeline.people import LEFT, RIGHT, USER, distance, standing, steps


@pytest.fixture(scope="module")
def truth():
    return simulate(USER, duration=20, rate=60)


def spread(poses):
    return np.sqrt(np.trace(poses.targets.covariance, axis1=-2, axis2=-1))


@pytest.mark.parametrize("chest", [True, False])
def test_a_lost_hand_is_carried_along_with_the_torso(chest):
    recording = standing(4, chest=chest)
    recording.frames[..., 0] += 0.5 * recording.time[:, None]
    wrists = recording.frames[:, HAND + RIGHT, :3].copy()
    recording.frames[120:, HAND + RIGHT] = np.nan
    poses = Avatar(USER).solve(recording)
    assert distance(poses.wrists[:, RIGHT], wrists).max() < 0.05
    assert not poses.targets.tracked[120:, HAND + RIGHT].any()
    assert spread(poses)[-1, RIGHT] > 2 * spread(poses)[-1, LEFT]


def test_a_returning_hand_blends_back_within_a_quarter_second():
    recording = standing(3)
    recording.frames[60:120, HAND + RIGHT] = np.nan
    recording.frames[120:, HAND + RIGHT, 2] += 0.35
    poses = Avatar(USER).solve(recording)
    assert steps(poses.wrists).max() < 0.03
    np.testing.assert_allclose(poses.wrists[135:, RIGHT], recording.frames[135:, HAND + RIGHT, :3], atol=1e-9)
    assert not poses.targets.tracked[120:133, HAND + RIGHT].any()
    assert poses.targets.tracked[135:, HAND + RIGHT].all()


@pytest.mark.parametrize("role", [HEAD, CHEST])
def test_losing_the_head_or_chest_causes_no_pop(truth, role):
    motion = truth.withheld()
    whole = Avatar(USER).solve(motion)
    motion.frames[300:500, role] = np.nan
    poses = Avatar(USER).solve(motion)
    assert steps(poses.arms - whole.arms).max() < 0.02
    np.testing.assert_allclose(poses.wrists, whole.wrists, atol=1e-9)


@pytest.mark.parametrize("fault", [(0, 0, 1, 0, 0, 0, 0), (np.inf, 0, 1, 0, 0, 0, 1), (4, 0, 1, 0, 0, 0, 1)])
def test_a_bad_pose_never_reaches_the_body(fault):
    recording = standing(1)
    expected = Avatar(USER).solve(recording)
    recording.frames[30, HAND] = fault
    np.testing.assert_allclose(Avatar(USER).solve(recording).arms, expected.arms, atol=1e-6)


def test_a_measured_elbow_is_fused_and_let_go_gently(truth):
    motion, elbows = truth.withheld(), truth.frames[:, ELBOW + RIGHT]
    motion.frames[:600, ELBOW + RIGHT, :3] = elbows[:600, :3]
    poses = Avatar(USER).solve(motion)
    miss = poses.elbows[:, RIGHT] - elbows[:, :3]
    assert np.linalg.norm(miss[:600], axis=1).mean() < 0.003
    assert steps(miss[590:620]).max() < 0.01
    assert spread(poses)[:600, RIGHT].max() < 0.008 < spread(poses)[700:, RIGHT].min()


def test_the_filter_calms_tracker_noise():
    recording = standing(5)
    recording.frames[..., :3] += np.random.default_rng(0).normal(0, 0.001, (len(recording), 8, 3))
    poses = Avatar(USER).solve(recording)
    assert steps(poses.elbows[60:]).mean() < 0.8 * steps(poses.wrists[60:]).mean()


def test_smoothing_bridges_a_gap_from_both_ends(truth):
    motion, lost = truth.withheld(), np.arange(len(truth)) % 90 >= 66
    motion.frames[lost, HAND + RIGHT] = np.nan
    live, smooth = (Avatar(USER).solve(motion, smooth) for smooth in (False, True))
    misses = [distance(poses.wrists[:, RIGHT], truth.frames[:, HAND + RIGHT, :3]) for poses in (live, smooth)]
    assert misses[1][lost].mean() < 0.5 * misses[0][lost].mean()
    assert misses[1][~lost].max() < 1e-9
    np.testing.assert_array_equal(smooth.targets.tracked[:, HAND + RIGHT], ~lost)
