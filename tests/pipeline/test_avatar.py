from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar import JOINTS, ROLES, Avatar, AvatarError, Recording, User
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.elbow.model import SHIPPED
from avatar.geometry import poses as pose_math
from avatar.pipeline import METHODS, user_for
from avatar.trackers.simulated import simulate
from tests.pipeline.people import ARM, RIGHT, RIGHT_SHOULDER, USER, distance, standing, steps


@pytest.fixture(scope="module")
def truth():
    return simulate(USER, duration=20, rate=60)


@pytest.fixture(params=["chest", "no chest"])
def motion(request, truth):
    recording = truth.withheld()
    if request.param == "no chest":
        recording.frames[:, CHEST] = np.nan
    return recording


@pytest.mark.parametrize("method", METHODS)
def test_wrists_are_exact_and_bones_rigid(motion, method):
    poses = Avatar(USER, method=method).solve(motion)
    np.testing.assert_allclose(poses.wrists, motion.frames[:, HAND:ELBOW, :3], atol=1e-9)
    np.testing.assert_allclose(distance(poses.shoulders, poses.elbows), USER.upper_arm, atol=1e-9)
    np.testing.assert_allclose(distance(poses.elbows, poses.wrists), USER.forearm, atol=1e-9)


def test_the_network_beats_the_rule(motion, truth):
    network, rule = (
        distance(
            Avatar(USER, method=method).solve(motion).elbows, truth.frames[:, ELBOW : ELBOW + 2, :3]
        ).mean()
        for method in ("network", "rule")
    )
    assert network < min(rule, 0.05)


def test_stepping_gives_what_solving_does(motion):
    avatar = Avatar(USER)
    stepped = [
        avatar.step(time, dict(zip(ROLES, frame, strict=True))).joints
        for time, frame in zip(motion.time[:100], motion.frames, strict=False)
    ]
    np.testing.assert_array_equal(stepped, avatar.solve(motion).joints[:100])


def test_a_pause_forgets_the_take_before(motion):
    motion.frames[290:300, HAND] = np.nan
    paused = replace(motion, time=motion.time + 1.5 * (np.arange(len(motion)) >= 300))
    np.testing.assert_allclose(
        Avatar(USER).solve(paused).joints[300:], Avatar(USER).solve(paused[300:]).joints
    )


def test_heading_origin_and_quaternion_sign_change_nothing(motion):
    moved = pose_math.compose((120, -35, -1.2, *Rotation.from_euler("z", 2.6).as_quat()), motion.frames)
    moved[::2, :, 3:] *= -1
    expected = Avatar(USER).solve(motion).joints
    np.testing.assert_allclose(Avatar(USER).step(motion.time + 1.8e9, moved).joints, expected, atol=1e-3)


def test_the_frame_rate_hardly_matters():
    fast = simulate(USER, duration=10, rate=240).withheld()
    assert distance(Avatar(USER).solve(fast).elbows[::8], Avatar(USER).solve(fast[::8]).elbows).mean() < 0.005


@pytest.mark.parametrize("method", METHODS)
def test_out_of_reach_the_arm_straightens_smoothly(method):
    recording = standing(6)
    reach = np.linspace(0.8, 1.5, len(recording))
    recording.frames[:, HAND + RIGHT, :3] = RIGHT_SHOULDER + np.outer(reach, (ARM, 0, 0))
    poses = Avatar(USER, method=method).solve(recording)
    elbow = poses.joints[:, JOINTS.index("right_elbow")]
    assert np.abs(np.diff(elbow)).max() < np.radians(1.5)
    assert elbow[-1] < np.radians(1)
    assert distance(poses.wrists[:, RIGHT], recording.frames[:, HAND + RIGHT, :3])[reach < 1.12].max() < 1e-9
    assert distance(poses.shoulders[:, RIGHT], RIGHT_SHOULDER).max() < 0.2


@pytest.mark.parametrize("method", METHODS)
def test_a_hand_at_the_shoulder_is_reached(method):
    recording = standing(0.2)
    recording.frames[:, HAND + RIGHT, :3] = RIGHT_SHOULDER
    assert (
        distance(Avatar(USER, method=method).solve(recording).wrists[:, RIGHT], RIGHT_SHOULDER).max() < 1e-9
    )


def test_rolling_a_still_hand_leaves_the_elbow():
    recording = standing(5)
    roll = np.pi / 2 * np.sin(2 * np.pi * np.maximum(recording.time - 1, 0) / 4)
    recording.frames[:, HAND + RIGHT, 3:] = Rotation.from_rotvec(np.outer(1.3 + roll, (1, 0, 0))).as_quat()
    elbows = Avatar(USER).solve(recording).elbows[60:, RIGHT]
    assert distance(elbows, elbows[0]).max() < 0.015


def test_looking_around_leaves_the_arms():
    recording = standing(5, chest=False)
    yaw = 1.2 * np.sin(2 * np.pi * np.maximum(recording.time - 1, 0) / 4)
    turn = Rotation.from_rotvec(np.outer(yaw, (0, 0, 1)))
    recording.frames[:, HEAD] = np.hstack([np.add((0, 0, 1.6), turn.apply((0.09, 0, 0))), turn.as_quat()])
    elbows = Avatar(USER).solve(recording).elbows[60:]
    assert distance(elbows, elbows[0]).max() < 0.015


def test_the_torso_follows_two_full_turns():
    recording = standing(8, chest=False)
    turn = Rotation.from_rotvec(np.outer(4 * np.pi * recording.time / 8, (0, 0, 1)))
    frames = pose_math.compose(pose_math.pose(orientation=turn.as_quat())[:, None], recording.frames)
    poses = Avatar(USER).step(recording.time, frames)
    assert (turn.inv() * Rotation.from_quat(poses.root[:, 3:])).magnitude().max() < np.radians(25)
    assert steps(poses.elbows).max() < 0.02


def test_the_method_changes_between_frames(truth):
    motion, avatar = truth.withheld(), Avatar(USER)
    last = avatar.step(motion.time[:100], motion.frames[:100]).elbows[-1]
    avatar.method = "correction"
    assert distance(avatar.step(motion.time[100], motion.frames[100]).elbows, last).max() < 0.03
    avatar.method = "rule"
    elbows = avatar.step(motion.time[101:], motion.frames[101:]).elbows
    np.testing.assert_allclose(elbows[-1], Avatar(USER, method="rule").solve(motion).elbows[-1], atol=1e-4)


def test_calibration_is_applied(truth):
    motion, offset = truth.withheld(), (0.05, 0.01, -0.08, *Rotation.from_euler("y", 0.7).as_quat())
    world = (1.0, 2.0, 0.5, *Rotation.from_euler("x", 3.0).as_quat())
    raw = pose_math.compose(pose_math.invert(world), motion.frames)
    raw[:, HAND] = pose_math.compose(raw[:, HAND], pose_math.invert(offset))
    user = replace(USER, offsets={"left_hand": offset}, world=world)
    np.testing.assert_allclose(
        Avatar(user).step(motion.time, raw).arms, Avatar(USER).solve(motion).arms, atol=1e-5
    )
    assert user_for(Recording(motion.time, raw, user), User.from_height(1.9)).offsets == user.offsets


def test_without_a_user_the_size_comes_from_the_arms_or_the_head(truth):
    assert user_for(replace(truth, user=None)).size[1:] == pytest.approx(USER.size[1:])
    tall = replace(standing(1), user=None)
    tall.frames[..., 2] += 0.22
    assert user_for(tall).height == pytest.approx(1.95, abs=0.01)


def test_each_side_has_its_own_bones(motion):
    poses = Avatar(replace(USER, sides={"left": (0.19, 0.32, 0.25)})).solve(motion)
    np.testing.assert_allclose(distance(poses.shoulders, poses.elbows) - (0.32, USER.upper_arm), 0, atol=1e-9)
    np.testing.assert_allclose(distance(poses.elbows, poses.wrists) - (0.25, USER.forearm), 0, atol=1e-9)


def test_the_user_names_the_model_unless_one_is_given():
    user = replace(USER, model=SHIPPED["2002"])
    assert Avatar(user).predictor.model.is_classic
    assert not Avatar(user, "default").predictor.model.is_classic


def test_with_no_trackers_the_body_rests():
    poses = Avatar().step(0.0, empty_frames())
    assert (poses.wrists[:, 2] < poses.elbows[:, 2]).all()
    assert not poses.targets.tracked.any()


@pytest.mark.parametrize(
    ("time", "trackers", "words"),
    [
        (0.0, {"nose": np.zeros(7)}, "The roles are head"),
        (0.0, {"head": np.zeros(3)}, "x y z qx qy qz qw"),
        (0.0, np.zeros((4, 7)), r"shape \(8, 7\)"),
        (np.nan, empty_frames(), "finite"),
    ],
)
def test_bad_input_is_explained(time, trackers, words):
    with pytest.raises(AvatarError, match=words):
        Avatar().step(time, trackers)


def test_a_recording_in_millimetres_is_refused(truth):
    with pytest.raises(AvatarError, match="must be in metres"):
        Avatar().solve(replace(truth, frames=truth.frames * [1000, 1000, 1000, 1, 1, 1, 1]))


def test_an_unknown_method_lists_the_methods():
    with pytest.raises(AvatarError, match="network, rule, correction"):
        Avatar(method="magic")


def test_any_array_layout_or_number_type_gives_the_same(truth):
    motion = truth.withheld()[:50]
    expected = Avatar(USER).solve(motion).joints
    frozen = np.broadcast_to(motion.frames, motion.frames.shape)
    for frames in (
        np.asfortranarray(motion.frames),
        motion.frames.astype("f"),
        motion.frames.tolist(),
        frozen,
    ):
        np.testing.assert_allclose(
            Avatar(USER).step(np.repeat(motion.time, 2)[::2], frames).joints, expected, atol=1e-3
        )


def test_a_role_given_as_none_is_lost():
    head = {"head": [0, 0, 1.6, 0, 0, 0, 1]}
    np.testing.assert_array_equal(
        Avatar().step(0, head | {"chest": None}).joints, Avatar().step(0, head).joints
    )


@pytest.mark.parametrize("rows", [0, slice(20)], ids=["one frame", "many"])
@pytest.mark.parametrize("scale", [100, 1000])
def test_step_refuses_other_units_but_not_one_glitch(scale, rows):
    motion = simulate(duration=1.0)[:20]
    with pytest.raises(AvatarError, match="must be in metres"):
        Avatar().step(motion.time[rows], motion.frames[rows] * [*[scale] * 3, 1, 1, 1, 1])
    motion.frames[0, 0, :3] *= scale
    assert np.isfinite(Avatar().step(motion.time[rows], motion.frames[rows]).joints).all()
