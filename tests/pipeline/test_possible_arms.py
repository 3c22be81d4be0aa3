"""The arm against the mannequin that the URDF draws, which the solve knows only as a few numbers."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar import Avatar
from avatar.body.description import body_urdf
from avatar.core.roles import ELBOW, HAND
from avatar.geometry import poses
from avatar.kinematics.tree import Tree
from avatar.pipeline import METHODS
from tests.pipeline.people import ARM, RIGHT, RIGHT_SHOULDER, USER, distance, standing, steps

TREE = Tree.from_text(body_urdf(USER))


def depth(points):
    """How far world points `(..., 3)` are inside the drawn balls and rods of the standing trunk and head."""
    deepest, frame = np.full(points.shape[:-1], -np.inf), standing(0.1).frames[0]
    for link, pose in zip(("head", "chest"), frame, strict=False):
        for shape in TREE.parts[TREE.index(link)].visuals:
            local = poses.transform(poses.invert(poses.compose(pose, shape.origin)), points)
            if shape.kind != "box":
                half = shape.size[1] / 2 if shape.kind == "cylinder" else 0
                local[..., 2] -= local[..., 2].clip(-half, half)
                deepest = np.maximum(deepest, shape.size[0] - np.linalg.norm(local, axis=-1))
    return deepest


def arm_depths(solved):
    joints = solved.arms[:, :, RIGHT]
    bones = np.linspace(joints[:, :2], joints[:, 1:], 10)
    return depth(bones).max(axis=(0, 2))


def reaching(wrists, rng):
    """One take for each wrist, with the hand turned at random from pointing across the body."""
    recording = standing(len(wrists), rate=1)
    turns = Rotation.from_rotvec(rng.normal(0, 0.5, (len(wrists), 3))) * Rotation.from_euler("z", 1.3)
    recording.frames[:, HAND + RIGHT] = np.hstack([wrists, turns.as_quat()])
    return recording.time * 2, recording.frames


@pytest.mark.parametrize("limits", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_a_hand_across_the_body_puts_no_arm_through_it(method, limits):
    rng = np.random.default_rng(0)
    wrists = rng.uniform((0.12, -0.05, 1.1), (0.25, 0.2, 1.75), (600, 3))
    wrists = wrists[(distance(wrists, RIGHT_SHOULDER) < 0.85 * ARM) & (depth(wrists) < -0.03)]
    solved = Avatar(USER, method=method, limits=limits).step(*reaching(wrists, rng))
    assert len(wrists) > 200
    assert depth(np.linspace(solved.elbows[:, RIGHT], solved.wrists[:, RIGHT], 10)).max() < 0
    # No swivel moves the shoulder, which an oddly turned hand before the face can drag just under the skin.
    assert arm_depths(solved).max() < 0.015
    assert (arm_depths(solved) > 0).mean() < 0.01
    np.testing.assert_allclose(solved.wrists[:, RIGHT], wrists, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_a_hand_that_sweeps_across_takes_the_elbow_round_the_trunk_smoothly(method):
    recording = standing(4)
    recording.frames[:, HAND + RIGHT, :3] = np.linspace((0.25, -0.2, 1.2), (0.13, 0.17, 1.25), len(recording))
    solved = Avatar(USER, method=method).solve(recording)
    assert arm_depths(solved).max() < 0
    assert steps(solved.elbows).max() < 0.01


def test_a_hand_on_the_other_shoulder_does_not_swing_the_elbow_over_the_head():
    recording = standing(1)
    forearm = Rotation.from_euler("ZY", (2.4, -0.35))
    recording.frames[:, HAND + RIGHT] = (-0.04, 0.19, 1.34, *forearm.as_quat())
    assert Avatar(USER).solve(recording).elbows[-1, RIGHT, 2] < RIGHT_SHOULDER[2]


def test_a_measured_elbow_is_believed_even_inside_the_trunk():
    recording, elbow = standing(1), RIGHT_SHOULDER + 0.3 * np.array([0.2, 0.4, -np.sqrt(0.8)])
    recording.frames[:, ELBOW + RIGHT, :3] = elbow
    recording.frames[:, HAND + RIGHT, :3] = elbow + np.array([0.26, 0, 0])
    assert distance(Avatar(USER).solve(recording).elbows[-1, RIGHT], elbow) < 0.01


@pytest.mark.parametrize("chest", [True, False])
@pytest.mark.parametrize("axis", [(0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)])
def test_a_flick_of_the_wrist_does_not_throw_the_elbow(axis, chest):
    recording = standing(2, chest=chest)
    angle = np.radians(70) * np.interp(recording.time, (1.0, 1.07, 1.15), (0, 1, 0))
    flick = poses.pose(orientation=Rotation.from_rotvec(np.outer(angle, axis)).as_quat())
    recording.frames[:, HAND + RIGHT] = poses.compose(recording.frames[:, HAND + RIGHT], flick)
    elbows = Avatar(USER).solve(recording).elbows[55:, RIGHT]
    assert steps(elbows).max() < 0.01
    assert distance(elbows, elbows[0]).max() < 0.04
