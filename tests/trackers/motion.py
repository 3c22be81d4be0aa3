"""A motion to send through devices, and ways to wait for it and to compare it."""

import time

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.recording import empty_frames
from avatar.geometry.poses import pose

PATIENCE = 120.0
PLACES = np.array([(0.4, 0.0, 0.5), (0.35, 0.05, 0.2), (0.5, 0.3, -0.1), (0.55, -0.3, 0.0)])


def waving(count=100):
    """Head, chest and hands, in front of a transmitter. No two frames or roles are alike."""
    phase = np.linspace(0, 3, count)[:, None, None] + np.arange(12).reshape(4, 3)
    turns = Rotation.from_rotvec(np.sin(phase).reshape(-1, 3)).as_quat().reshape(count, 4, 4)
    frames = empty_frames(count)
    frames[:, :4] = pose(PLACES + 0.1 * np.cos(phase), turns)
    return frames


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def collect(rig, count):
    """The rig's next `count` samples."""
    samples = []
    until(lambda: samples.extend(rig.read()) or len(samples) >= count)
    return samples[:count]


def await_sample(rig, condition):
    return until(lambda: next((sample for sample in rig.read() if condition(sample)), None))


def frames_of(samples):
    return np.array([sample.frame for sample in samples])


def difference(a, b):
    """The largest difference between the numbers of each pair of poses, with q the same as -q."""
    a, b = np.broadcast_arrays(a, b)
    sign = np.sign(np.sum(a[..., 3:] * b[..., 3:], axis=-1, keepdims=True))
    return np.abs(a - pose(b[..., :3], sign * b[..., 3:])).max(axis=-1)


def assert_same(got, sent, tolerance=1e-3):
    np.testing.assert_array_equal(np.isnan(got), np.isnan(sent))
    assert np.nanmax(difference(got, sent)) < tolerance
