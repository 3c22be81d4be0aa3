from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar import JOINTS, read_recording
from avatar.body.joint_rotations import joint_rotations
from avatar.body.limit_outlines import LimitOutlines
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.geometry.poses import pose
from avatar.limits import learn_limit
from avatar.limits.joints import LIMITED, kind_of, limits_for, shipped_limit
from avatar.pipeline import Corrector
from avatar.trackers.simulated import simulate
from tests.limits.shapes import Ball, degrees_between
from tests.pipeline.people import RIGHT, RIGHT_SHOULDER, USER, distance, standing, steps

WRIST = RIGHT_SHOULDER + np.array((0.38, 0, 0))


def swivelling(degrees):
    """Both wrists ahead of their shoulders. The elbows swivel out from straight down; the hands follow."""
    motion = standing(len(degrees) / 60)
    turn = Rotation.from_rotvec(np.outer(degrees, (-1, 0, 0)), degrees=True)
    elbow = RIGHT_SHOULDER + turn.apply((0.2195, 0, -0.2045))
    hand = turn * Rotation.from_euler("xy", (90, -52), degrees=True)
    for role, poses in ((HAND, pose(WRIST, hand.as_quat())), (ELBOW, pose(elbow))):
        motion.frames[:, role + 1], motion.frames[:, role] = poses, poses * (1, -1, 1, -1, 1, -1, 1)
    return motion


def solve(motion, user=USER, limits=True, tracked=None):
    return Corrector(user, limits).step(motion.time, motion.frames, tracked)


def rotations(poses, joint):
    frames = poses.targets.frame.copy()
    frames[:, ELBOW:SHOULDER], frames[:, SHOULDER:] = pose(poses.elbows), pose(poses.shoulders)
    return joint_rotations(Recording(poses.time, frames, USER), joint)


@pytest.fixture(scope="module")
def stiff(tmp_path_factory):
    """A user whose right shoulder stays within 40 degrees of the pose with the elbow down."""
    path = tmp_path_factory.mktemp("maps") / "stiff"
    centre = Rotation.from_quat(joint_rotations(replace(swivelling([0]), user=USER), "right_shoulder")[0])
    learn_limit(Ball(40, centre).sample(3000, np.random.default_rng(0)), kind="shoulder").save(path)
    return replace(USER, limits={"right_shoulder": path})


def test_the_rotations_are_zero_in_a_t_and_the_same_on_both_sides():
    motion = standing(1 / 60)
    motion.frames[0, ELBOW + 1] = pose((0, -0.49, 1.4))
    motion.frames[0, HAND + 1] = pose((0.26, -0.49, 1.4))
    for joint in ("right_shoulder", "right_wrist", "neck"):
        assert degrees_between(joint_rotations(motion, joint), np.array([0, 0, 0, 1])) < 1e-6
    for kind in ("shoulder", "wrist"):
        left, right = np.split(joint_rotations(swivelling([0, 50, 100]), kind), 2)
        assert degrees_between(left, right).max() < 1e-6


def test_ordinary_motion_is_left_exactly_as_it_was():
    motion = simulate(USER, duration=10, rate=60)
    np.testing.assert_array_equal(solve(motion).joints, solve(motion, limits=False).joints)


def test_the_elbow_stops_at_a_users_own_limit_and_the_wrist_stays_put(stiff):
    degrees = np.linspace(0, 80, 120)
    limited, free = solve(swivelling(degrees), stiff), solve(swivelling(degrees), limits=False)
    np.testing.assert_array_equal(limited.arms[:, [0, 2]], free.arms[:, [0, 2]])
    np.testing.assert_array_equal(limited.elbows[:, 0], free.elbows[:, 0])
    np.testing.assert_array_equal(limited.elbows[degrees < 39], free.elbows[degrees < 39])
    assert distance(limited.elbows[degrees > 41, RIGHT], free.elbows[60, RIGHT]).max() < 0.005
    assert limits_for(stiff)["right_shoulder"].contains(rotations(limited, "right_shoulder")).all()


def test_a_wrist_bent_too_far_turns_the_elbow():
    motion = swivelling(np.zeros(30))
    motion.frames[:, HAND + 1] = swivelling([-140]).frames[0, HAND + 1]
    wrist = shipped_limit("wrist")
    assert not wrist.contains(rotations(solve(motion, limits=False), "right_wrist")).any()
    assert -0.01 < wrist.distance(rotations(solve(motion), "right_wrist")).max() <= 0


def test_going_right_round_never_pops(stiff):
    degrees = np.concatenate([np.linspace(0, 360, 180), np.full(60, 360)])
    limited, free = solve(swivelling(degrees), stiff), solve(swivelling(degrees), limits=False)
    assert steps(limited.elbows).max() < 0.025
    np.testing.assert_array_equal(limited.elbows[-1], free.elbows[-1])


def test_a_measured_elbow_is_believed(stiff):
    motion = swivelling(np.full(20, 80))
    measured = solve(motion, stiff, tracked=np.ones(8, bool))
    np.testing.assert_array_equal(measured.elbows, solve(motion, limits=False).elbows)


def test_an_arm_with_no_elbow_target_is_limited_too(stiff):
    motion = swivelling(np.full(90, 80))
    motion.frames[1:, ELBOW:] = np.nan
    corrector = Corrector(stiff, limits=False)
    corrector.step(0.0, motion.frames[0])
    corrector.limits = True
    poses = corrector.step(motion.time[1:], motion.frames[1:])
    assert abs(limits_for(stiff)["right_shoulder"].distance(rotations(poses, "right_shoulder"))[-1]) < 0.01
    assert steps(poses.elbows).max() < 0.02


def test_a_map_for_the_wrong_joint_is_refused(stiff):
    path = stiff.limits["right_shoulder"]
    for joint, words in (("neck", "map of the shoulder"), ("knee", "no limits for a joint 'knee'")):
        with pytest.raises(AvatarError, match=words):
            Corrector(replace(USER, limits={joint: path}))
    both = limits_for(replace(USER, limits={"shoulder": path}))
    assert both["left_shoulder"].samples == both["right_shoulder"].samples == 3000


def test_the_outline_surrounds_the_limb_and_knows_when_it_leaves(stiff):
    outlines = LimitOutlines(replace(stiff, limits={"shoulder": stiff.limits["right_shoulder"]}))
    poses = solve(swivelling([0, 80]), limits=False)
    down, out = (outlines.place(dict(zip(JOINTS, angles, strict=True))) for angles in poses.joints)
    assert all(valid for _, valid in down.values())
    assert [joint for joint, (_, valid) in out.items() if not valid] == ["left_shoulder", "right_shoulder"]
    for side, joint in enumerate(LIMITED[:2]):
        tips = Rotation.from_quat(down[joint][0][3:]).apply(outlines.segments[joint][:, 1])
        bone = poses.elbows[0, side] - poses.shoulders[0, side]
        cosines = tips @ bone / np.linalg.norm(tips, axis=1) / np.linalg.norm(bone)
        assert np.degrees(np.arccos(cosines.min())) == pytest.approx(40, abs=1.5)


def test_the_shipped_maps_accept_other_people(shared_data):
    people = [read_recording(path) for path in (shared_data / "check").glob("*.csv")]
    for joint in ("shoulder", "wrist", "neck"):
        frames = np.vstack([joint_rotations(person, joint, least_bend=0.0) for person in people])
        assert shipped_limit(kind_of(joint)).contains(frames).mean() >= 0.99
