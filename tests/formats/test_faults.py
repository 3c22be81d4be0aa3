"""The small generated files in ../shared/faults, each of which stands for a kind that people have."""

import numpy as np
import pytest

from avatar import Avatar, read_recording


def solved(shared_data, name):
    recording = read_recording(shared_data.parent / "faults" / name)
    return Avatar.for_recording(recording).solve(recording)


@pytest.mark.parametrize("name", ["openxr-axes.csv", "unity-axes.csv", "xr-log.csv", "ros1.bag"])
def test_other_conventions_give_the_poses_of_the_clean_file(shared_data, name):
    found, clean = solved(shared_data, name), solved(shared_data, "ros-axes.csv")
    np.testing.assert_allclose(found.arms, clean.arms, atol=1e-3)
    np.testing.assert_allclose(found.time - found.time[0], clean.time, atol=1e-4)


@pytest.mark.parametrize("name", ["hips-offset-far.bvh", "no-head-joint.bvh"])
def test_the_shoulder_is_where_blender_puts_it(shared_data, name):
    poses = solved(shared_data, name)
    assert len(poses.time) == 8
    np.testing.assert_allclose(poses.shoulders[0, 0], (0, 0.18, 1.42), atol=1e-3)
