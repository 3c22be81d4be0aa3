from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from avatar.body.calibrated import calibrated
from avatar.body.calibration.alignment import align
from avatar.body.calibration.fit import calibrate
from avatar.body.calibration.guide import GET_READY, STEPS, cue
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.user import User
from avatar.geometry.poses import compose, invert, pose
from avatar.trackers.mounting import offset
from tests.body.people import NO_CHEST, RATE, SIX, TRAINING, errors, session
from tests.trackers.motion import assert_same, waving

PERSON = session(100)


def assert_on_target(truth, found):
    error = errors(truth, found)
    assert max(abs(error[length]) for length in ("shoulder", "upper arm", "forearm")) < 0.015
    assert error["wrist"] < 0.01
    assert error.get("elbow", 0) < 0.015
    assert error["hand angle"] < 15
    assert error["heading"] < 10


def with_frames(frames):
    return Recording(PERSON.raw.time, frames)


@pytest.mark.parametrize("roles", [SIX, NO_CHEST, TRAINING], ids=["six", "no chest", "training"])
@pytest.mark.parametrize("height", [1.5, 1.65, 1.8, 2.0])
def test_bones_within_15_mm_and_wrists_within_10(height, roles):
    person = session(round(100 * height) + len(roles), roles, height=height)
    assert_on_target(person.truth, calibrate(person.raw).user)


def test_calibrated_poses_are_the_bodys_facing_along_x():
    got = calibrated(replace(PERSON.raw, user=calibrate(PERSON.raw).user)).frames[:, :4]
    true = PERSON.parts.frames[:, :4]
    misses = got[..., :3] - true[..., :3]
    assert np.abs(misses[..., :2]).max() < 0.8 * np.radians(10)
    assert np.abs(misses[..., 2] - misses[..., 2].mean()).max() < 0.04
    assert abs(misses[..., 2].mean()) < 0.25


def test_the_steps_may_come_in_any_order_with_gaps_and_glitches():
    person = session(101, steps=STEPS[::-1])
    frames, random = person.raw.frames, np.random.default_rng(0)
    frames[random.random(frames.shape[:2]) < 0.1] = np.nan
    frames[1500:1530] = np.nan
    frames[2000, 2, 3:] = 0
    frames[::2, :, 3:] *= -1
    assert_on_target(person.truth, calibrate(person.raw).user)


def test_a_transmitter_may_hang_upside_down():
    turn = offset(0, 0, 0, roll=180)
    truth = replace(PERSON.truth, world=tuple(compose(PERSON.truth.world, invert(turn))))
    assert_on_target(truth, calibrate(with_frames(compose(turn, PERSON.raw.frames))).user)


def test_a_source_with_a_floor_keeps_it():
    frames = compose(PERSON.truth.world, PERSON.raw.frames)
    assert calibrate(with_frames(frames)).user.world[2] == 0


def test_what_is_not_measured_is_kept_and_what_is_exact_is_left_out():
    person = session(102, steps=STEPS[:-1])
    start = replace(
        User.from_height(), offsets={"head": person.truth.offsets["head"]}, limits={"neck": Path("n")}
    )
    result = calibrate(person.raw, start)
    assert "head was not both nodded and shaken" in result.summary()
    assert result.user.offsets["head"] == pytest.approx(start.offsets["head"], abs=1e-5)
    assert result.user.limits == start.limits
    assert_on_target(person.truth, result.user)
    assert set(calibrate(person.raw, start, {"head", "left_hand"}).user.offsets) == {"chest", "right_hand"}


@pytest.mark.parametrize("step", ["wrists", "elbows", "arms"])
def test_a_skipped_movement_is_refused(step):
    with pytest.raises(AvatarError, match="must circle about"):
        calibrate(session(103, steps=[each for each in STEPS if each.name != step]).raw)


def test_a_skipped_t_pose_is_refused():
    frames = PERSON.raw.frames.copy()
    frames[8 * RATE : 19 * RATE] = frames[46 * RATE : 50 * RATE] = (
        np.nan
    )  # the arms wait there for step 5 too
    with pytest.raises(AvatarError, match="no still T-pose"):
        calibrate(with_frames(frames))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frames: frames[:, [0, 1, 3, 2, 4, 5, 6, 7]], "swapped"),
        (lambda frames: frames[:, [7, 1, 2, 3, 4, 5, 6, 7]], "needs the head"),
        (lambda frames: frames[np.zeros(len(frames), int)], "must circle"),
        (lambda frames: np.random.default_rng(0).permutation(frames), "must circle"),
        (lambda frames: frames * (2.54, 2.54, 2.54, 1, 1, 1, 1), "strayed|must circle|metres|no still"),
        (lambda frames: frames * (1, 1, 1, -1, -1, -1, 1), "must circle"),
        (lambda frames: compose(offset(0, 0, 0, roll=30, pitch=25), frames), "tilted|level the source"),
    ],
    ids=["swapped", "no head", "statue", "shuffled", "wrong unit", "inverse rotations", "tilted"],
)
def test_nonsense_is_refused(spoil, message):
    with pytest.raises(AvatarError, match=message):
        calibrate(with_frames(spoil(PERSON.raw.frames)))


def test_the_guide_counts_down_and_takes_under_a_minute_and_a_half():
    assert cue(STEPS, 0.0) == (f"1/6 {STEPS[0].text}", "Get ready: 5")
    assert cue(STEPS, 2 * GET_READY + 3.5) == (f"2/6 {STEPS[1].text}", "Now: 3")
    assert cue(STEPS, 90.0) is None


def test_two_trackers_held_together_give_the_transform_between_their_devices():
    frames, T_first_second = np.tile(waving(150), (3, 1, 1)), offset(1, -2, 0.5, 170, 10, 60)
    frames[150:300] = frames[:150][::-1]
    frames[:, 1] = compose(invert(T_first_second), compose(frames[:, 3], offset(0.05, 0, 0.03, yaw=80)))
    frames[..., :3] += np.random.default_rng(0).normal(0, 0.001, (450, 8, 3))
    recording = Recording(np.arange(450) / 30, frames)
    found, residual = align(recording, "right_hand", "chest")
    assert_same(found, np.array(T_first_second), 0.003)
    assert residual < 0.004
    frames[:, 0] = np.roll(frames[:, 3], 30, axis=0)
    with pytest.raises(AvatarError, match="against each other"):
        align(recording, "right_hand", "head")
    frames[..., 3:] = pose()[3:]
    with pytest.raises(AvatarError, match="more than one axis"):
        align(recording, "right_hand", "chest")
