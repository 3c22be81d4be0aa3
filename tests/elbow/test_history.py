import numpy as np
import pytest

from avatar import Avatar
from avatar.core.roles import CHEST, ELBOW, HAND
from avatar.elbow import features
from avatar.elbow.history import SPANS
from avatar.trackers.simulated import simulate
from tests.pipeline.people import ARM, RIGHT, USER, distance, standing


@pytest.mark.parametrize("rate", [24, 240])
def test_a_trail_lags_a_steady_hand_by_its_span_at_any_rate(rate):
    frame, memory, out = standing(1).frames[0], np.zeros(1, features.MEMORY), np.zeros(features.INPUTS, "f")
    for step in range(2 * rate + 1):
        hand = frame[HAND + RIGHT] + (0, 0, 0.1 * step / rate, 0, 0, 0, 0)
        features.arm_inputs(
            memory[0], frame[CHEST], hand, RIGHT, False, USER.size, 1 / rate if step else np.inf, out
        )
    lags = out[features.SIDE + 1 : features.ESTIMATED].reshape(3, len(SPANS), 3)[0, :, 2] * ARM / 2
    np.testing.assert_allclose(lags, [-0.1 * span * (1 - np.exp(-2 / span)) for span in SPANS], rtol=1e-4)


def test_a_noisy_hand_is_denoised_without_lag():
    recording = simulate(USER, duration=20, rate=120).withheld()
    truth = recording.frames[:, HAND:ELBOW, :3].copy()
    noisy = recording.frames[:, HAND:ELBOW, :3] = truth + np.random.default_rng(0).normal(
        0, 0.001, truth.shape
    )
    wrists = Avatar(USER).solve(recording).wrists
    assert distance(wrists, noisy).max() < 0.005
    assert distance(wrists, truth).mean() < 0.85 * distance(noisy, truth).mean()
    velocity = np.gradient(truth, recording.time, axis=0)
    assert abs(((truth - wrists) * velocity).sum() / (velocity**2).sum()) < 0.0002  # seconds behind
