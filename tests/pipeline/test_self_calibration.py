from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar import Avatar, User
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.formats.user import read_user, user_from_yaml, user_to_yaml, write_user
from avatar.geometry import poses
from avatar.trackers.simulated import simulate
from tests.pipeline.people import distance

RATE = 30


def headset(height, seated=False, seed=0, duration=40):
    """The true motion, and what a headset sees of it."""
    truth = simulate(User.from_height(height), seed=seed, duration=duration, rate=RATE)
    truth.frames[..., 2] -= 0.23 * height * seated
    seen = replace(truth.withheld(), user=None)
    seen.frames[:, CHEST] = np.nan
    return truth, seen


@pytest.mark.parametrize("seated", [False, True])
@pytest.mark.parametrize("height", [1.2, 1.55, 1.85, 2.1])
def test_the_size_is_learnt_standing_or_seated(height, seated):
    _, seen = headset(height, seated)
    avatar = Avatar()
    avatar.step(seen.time, seen.frames)
    assert avatar.user.height == pytest.approx(height, rel=0.06)


def test_a_childs_elbows_are_nearly_as_good_as_with_a_user_file():
    truth, seen = headset(1.2)
    learnt, told, average = (
        distance(Avatar(user).solve(seen).elbows, truth.frames[:, ELBOW:SHOULDER, :3]).mean()
        for user in (None, truth.user, User.from_height())
    )
    assert learnt < told + 0.01 < 0.6 * average


def test_an_odd_grip_is_partly_learnt():
    _, seen = headset(1.72)
    seen.frames[:, HAND] = poses.compose(
        seen.frames[:, HAND], (0, 0, 0, *Rotation.from_euler("y", 0.45).as_quat())
    )
    avatar = Avatar()
    avatar.step(seen.time, seen.frames)
    left, right = (
        Rotation.from_quat(avatar.user.offsets[f"{s}_hand"][3:]).as_rotvec() for s in ("left", "right")
    )
    assert -0.6 < left[1] - right[1] < -0.1


def test_the_body_changes_too_slowly_to_see_and_the_wrists_stay_put():
    _, seen = headset(2.1, seated=True)
    solved = Avatar().solve(seen)
    forearms = distance(solved.elbows, solved.wrists)
    assert np.ptp(forearms) > 0.003
    assert np.abs(np.diff(forearms, axis=0)).max() < 0.007 / RATE
    assert np.percentile(distance(solved.wrists, seen.frames[:, HAND:ELBOW, :3]), 99) < 0.005


def test_only_the_past_counts_however_the_frames_come():
    _, seen = headset(1.5, duration=6)
    avatar = Avatar()
    stepped = [
        avatar.step(time, frame).joints for time, frame in zip(seen.time[:90], seen.frames, strict=False)
    ]
    np.testing.assert_array_equal(stepped, Avatar().solve(seen).joints[:90])


def test_nothing_changes_while_learning_is_off_or_with_a_user_file():
    _, seen = headset(1.3, duration=10)
    avatar, told = Avatar(), Avatar(User.from_height())
    avatar.step(seen.time[:30], seen.frames[:30])
    avatar.learning, before = False, avatar.user
    assert np.ptp(avatar.step(seen.time[30:200], seen.frames[30:200]).targets.size, axis=0).max() == 0
    assert avatar.user == before
    avatar.learning = True
    avatar.step(seen.time[200:], seen.frames[200:])
    assert avatar.user != before
    assert told.step(seen.time, seen.frames).targets.size is None


def test_controllers_that_are_put_down_teach_nothing():
    _, seen = headset(1.6)
    seen.frames[600:, HAND:ELBOW] = seen.frames[600, HAND:ELBOW]
    seen.frames[600:, HEAD, 0] += np.linspace(0, 3, len(seen) - 600)
    sizes = Avatar().solve(seen).targets.size
    np.testing.assert_allclose(sizes[-1], sizes[600], atol=0.005)


def test_what_was_learnt_is_saved_and_gives_the_same_body(tmp_path):
    _, seen = headset(1.5, duration=20)
    avatar = Avatar()
    last = avatar.step(seen.time, seen.frames).targets.frame[-1]
    assert user_from_yaml(user_to_yaml(avatar.user)).estimated
    write_user(tmp_path / "me.yaml", avatar.user)
    saved = read_user(tmp_path / "me.yaml")
    assert (saved.size, saved.estimated) == (avatar.user.size, False)
    again = Avatar(saved).solve(seen).targets.frame[-1]
    np.testing.assert_allclose(again[[HEAD, HAND, HAND + 1]], last[[HEAD, HAND, HAND + 1]], atol=1e-9)


def test_smoothing_uses_the_size_that_the_recording_ends_with():
    _, seen = headset(1.3, duration=10)
    solved = Avatar().solve(seen, smooth=True)
    np.testing.assert_allclose(
        distance(solved.elbows, solved.wrists), Avatar().solve(seen).targets.size[-1, 2], atol=1e-6
    )
