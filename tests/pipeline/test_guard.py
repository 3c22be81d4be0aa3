import numpy as np
import pytest

from avatar.core.recording import empty_frames
from avatar.formats.read import read_recording
from avatar.pipeline.guard import SETTLE, guard_frame, jump_detector, new_guard
from avatar.trackers.health import Health
from tests.trackers.motion import waving

HAND = 2
rates = pytest.mark.parametrize("rate", [30, 120, 1000])


def kept(xs, times):
    """Which of a hand's positions along x the guard lets through."""
    state, frames = new_guard(), np.repeat(waving(1), len(xs), axis=0)
    frames[:, HAND, 0] = xs
    for time, frame in zip(times, frames, strict=True):
        guard_frame(state, time, frame)
    assert not np.isnan(frames[:, [0, 1, 3]]).any()
    return ~np.isnan(frames[:, HAND, 0])


@pytest.mark.parametrize("columns", [slice(3, 7), slice(0, 7)])
@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, 1e200])
def test_what_is_no_pose_is_blanked(columns, value):
    frame = waving(1)[0]
    frame[HAND, columns] = value
    assert Health().see(0.0, frame)
    assert np.isnan(frame[HAND]).all()


@rates
def test_a_throw_of_25_metres_a_second_passes(rate):
    times = np.arange(0, 1, 1 / rate)
    assert kept(np.cumsum(25 * np.exp(-(((times - 0.5) / 0.06) ** 2))) / rate, times).all()


def test_fast_motion_passes_when_its_packets_come_in_bunches():
    times = np.arange(120) / 60
    assert kept(6 * times, np.ceil(times * 10) / 10).all()


@rates
@pytest.mark.parametrize("seconds", [0.0, 0.15])
def test_a_glitch_is_rejected_from_start_to_end_and_no_longer(rate, seconds):
    times = np.arange(rate) / rate
    glitch = (times >= 0.5) & (times <= 0.5 + seconds)
    assert (kept(2 * times + 1.2 * glitch, times) == ~glitch).all()


@rates
def test_a_true_relocation_is_accepted_once_it_has_lasted(rate):
    times = np.arange(rate) / rate
    rejected = times[~kept(5.0 * (times >= 0.5), times)]
    assert rejected[0] == 0.5
    assert rejected[-1] == pytest.approx(0.5 + SETTLE, abs=1.01 / rate)


def test_scattered_positions_never_settle():
    times = np.arange(600) / 120
    xs = np.where(times < 0.1, 0, np.random.default_rng(0).uniform(100, 1000, len(times)))
    assert not kept(xs, times)[times >= 0.1].any()


@pytest.mark.parametrize("later", [-1.0, 1.5])
def test_a_new_take_may_start_anywhere(later):
    assert kept([0, 100], [0, later]).all()


def test_real_motion_is_never_rejected(shared_data):
    for path in sorted((shared_data / "check").glob("*.csv")):
        recording, health = read_recording(path), Health()
        health.jumps = jump_detector()
        for time, frame in zip(recording.time, recording.frames, strict=True):
            health.see(time, frame)
        assert [role.rejected for role in health.report(time)] == [0] * 8, path.name


def test_health_gives_each_roles_state_rate_and_age():
    health, frames = Health(["right_elbow"]), waving(300)
    frames[200:, 1], frames[::2, 2], frames[250, 3, 3:] = np.nan, np.nan, 0
    for index, frame in enumerate(frames):
        health.see(index / 100, frame)
    roles, states, rates, ages, rejected = zip(*health.report(3.0), strict=True)
    assert roles == ("head", "chest", "left_hand", "right_hand", "right_elbow")
    assert states == ("ok", "lost", "ok", "glitching", "missing")
    assert rates == pytest.approx((100, 50, 50, 99.5, 0), abs=1)
    assert ages == pytest.approx((0.01, 1.01, 0.01, 0.01, np.inf))
    assert rejected == (0, 0, 0, 1, 0)


def test_health_counts_a_jump_and_leaves_it_to_the_pipeline():
    health, frames = Health(), waving(20)
    health.jumps = jump_detector()
    frames[10, HAND, 0] += 1.0
    for index, frame in enumerate(frames):
        health.see(index / 100, frame)
    assert [role.rejected for role in health.report(0.2)] == [0, 0, 1, 0]
    assert np.isfinite(frames[:, :4]).all()


def test_an_opening_t_pose_does_not_hold_back_the_take():
    state, frames = new_guard(), empty_frames(3)
    frames[:, 0] = [(0.9, 0, 1.4, 0, 0, 0, 1), (0.2, 0, 0.8, 0, 0, 0, 1), (0.2, 0, 0.8, 0, 0, 0, 1)]
    assert [guard_frame(state, row / 120, frame) for row, frame in enumerate(frames)] == [0] * 3
