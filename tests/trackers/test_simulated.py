import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.user import User
from avatar.geometry.poses import invert, transform
from avatar.trackers.simulated import rest_frame, simulate

PEOPLE = [User.from_height(1.5), User.from_height(2.0), User(0.15, 0.22, 0.31)]


def points(frames, row):
    return frames[:, row : row + 2, :3]


@pytest.mark.parametrize("user", PEOPLE)
def test_bones_have_the_persons_lengths(user):
    frames = simulate(user, seed=3).frames
    assert np.linalg.norm(points(frames, ELBOW) - points(frames, SHOULDER), axis=-1) == pytest.approx(
        user.upper_arm
    )
    assert np.linalg.norm(points(frames, HAND) - points(frames, ELBOW), axis=-1) == pytest.approx(
        user.forearm
    )
    assert np.linalg.norm(frames[..., 3:], axis=-1) == pytest.approx(1)


@pytest.mark.parametrize(("seed", "duration"), [(0, 30), (1, 45), (2, 7.3), (3, 2), (4, 0.5)])
def test_motion_is_smooth_and_of_human_speed_across_the_loops_seam_too(seed, duration):
    frames = simulate(seed=seed, duration=duration).frames
    twice = np.concatenate([frames, frames])
    assert 0.3 < np.linalg.norm(np.diff(twice[..., :3], axis=0), axis=-1).max() * 120 < 3
    assert np.linalg.norm(np.diff(twice[..., :3], 2, axis=0), axis=-1).max() * 120**2 < 35
    for row in (HEAD, CHEST, HAND, HAND + 1):
        turns = Rotation.from_quat(twice[:, row, 3:])
        assert (turns[:-1].inv() * turns[1:]).magnitude().max() * 120 < 10


def test_wrists_bend_but_stay_in_a_persons_range():
    frames = simulate(duration=60).frames
    forearms = -transform(invert(frames[:, HAND : HAND + 2]), points(frames, ELBOW))
    bend = np.degrees(np.arccos(forearms[..., 0] / np.linalg.norm(forearms, axis=-1)))
    assert 15 < bend.max() < 45


def test_both_hands_go_high_and_low_and_stay_out_of_the_trunk():
    frames = simulate(duration=60).frames
    T_chest_world = invert(frames[:, CHEST, None])
    hands, elbows = (transform(T_chest_world, points(frames, row)) for row in (HAND, ELBOW))
    assert (hands[..., 2].max(axis=0) > 0.35).all()
    assert (hands[..., 2].min(axis=0) < -0.45).all()
    assert np.linalg.norm(np.concatenate([hands, elbows])[..., :2], axis=-1).min() > 0.16


def test_a_seed_fixes_the_motion():
    first, again, other = (simulate(seed=seed, duration=5, rate=30).frames for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert np.abs(first - other).max() > 0.1


def test_the_rest_frame_is_symmetric_and_as_tall_as_the_person():
    frame = rest_frame(User.from_height(1.8))
    assert frame[HEAD, 2] == pytest.approx(0.936 * 1.8, abs=0.02)
    assert frame[HAND, :3] == pytest.approx(frame[HAND + 1, :3] * (1, -1, 1))
    assert frame[HAND, 1] > 0


@pytest.mark.parametrize("arguments", [{"duration": 0}, {"rate": -1}, {"duration": np.inf}, {"rate": np.nan}])
def test_nonsense_timing_is_refused(arguments):
    with pytest.raises(AvatarError, match="above zero"):
        simulate(**arguments)
