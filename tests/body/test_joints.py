from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from avatar import JOINTS, Avatar, User
from avatar.body.description import body_urdf
from avatar.body.joints import joint_bounds
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, HAND, HEAD, SIDES
from avatar.trackers.simulated import simulate
from tests.pipeline.people import ARM, RIGHT, RIGHT_SHOULDER, USER, standing


def link_poses(user, poses, links):
    """World positions and rotation matrices, by Pinocchio's kinematics of our URDF."""
    pinocchio = pytest.importorskip("pinocchio")
    model = pinocchio.buildModelFromXML(body_urdf(user), pinocchio.JointModelFreeFlyer())
    data, order = model.createData(), [JOINTS.index(name) for name in list(model.names)[2:]]
    assert len(order) == len(JOINTS)
    placed = []
    for root, joints in zip(poses.root, poses.joints, strict=True):
        pinocchio.framesForwardKinematics(model, data, np.concatenate([root, joints[order]]))
        placed.append([data.oMf[model.getFrameId(link, pinocchio.BODY)].homogeneous for link in links])
    return np.array(placed)[..., :3, 3], np.array(placed)[..., :3, :3]


def unrelated_frames(count):
    """Anything at all, each frame a take of its own."""
    rng, frames = np.random.default_rng(0), empty_frames(count)
    frames[:, :4, :3] = rng.uniform(-0.5, 0.5, (count, 4, 3))
    frames[:, :4, 3:] = Rotation.from_quat(rng.normal(size=(count * 4, 4))).as_quat().reshape(count, 4, 4)
    return 2.0 * np.arange(count), frames


@pytest.mark.parametrize("height", [1.5, 2.0])
def test_pinocchio_poses_the_urdf_as_we_do(height):
    user = User.from_height(height)
    user = replace(user, sides={"left": (user.shoulder + 0.01, user.upper_arm + 0.03, user.forearm - 0.02)})
    poses = Avatar(user).step(*unrelated_frames(200))
    links = [f"{side}_{part}" for part in ("shoulder", "elbow", "hand") for side in SIDES]
    positions, rotations = link_poses(user, poses, [*links, "head"])
    np.testing.assert_allclose(positions[:, :6], poses.arms.reshape(-1, 6, 3), atol=1e-7)
    for link, role in ((4, HAND), (5, HAND + 1), (6, HEAD)):
        wanted = Rotation.from_quat(poses.targets.frame[:, role, 3:]).as_matrix()
        np.testing.assert_allclose(rotations[:, link], wanted, atol=1e-7)


def test_the_eyes_are_on_the_head_tracker():
    recording = simulate(USER, duration=10, rate=10).withheld()
    positions, _ = link_poses(USER, Avatar(USER).solve(recording), ["head"])
    np.testing.assert_allclose(positions[:, 0], recording.frames[:, HEAD, :3], atol=1e-6)


def test_angles_stay_within_the_limits_of_the_urdf():
    pinocchio = pytest.importorskip("pinocchio")
    model, bounds = pinocchio.buildModelFromXML(body_urdf(USER)), joint_bounds()
    order = [JOINTS.index(name) for name in list(model.names)[1:]]
    np.testing.assert_array_equal(bounds[order].T, [model.lowerPositionLimit, model.upperPositionLimit])
    joints = Avatar(USER).step(*unrelated_frames(2000)).joints
    assert ((bounds[:, 0] <= joints) & (joints <= bounds[:, 1])).all()


@pytest.mark.parametrize("method", ["network", "rule", "correction"])
@pytest.mark.parametrize("reach", [0.8, 1.0])
@pytest.mark.parametrize("limits", [True, False])
def test_angles_are_continuous_hanging_forward_overhead_and_sideways(method, reach, limits):
    recording = standing(12)
    hanging, sideways = (90, 90, 0), (90, 0, -90)
    tour = [hanging, (90, 0, 0), (90, -90, 0), (0, 0, -90), hanging, (90, 0, 45), sideways, (90, -90, 0)]
    turn = Slerp(np.linspace(0, 12, len(tour)), Rotation.from_euler("xyz", tour, degrees=True))(
        recording.time
    )
    recording.frames[:, HAND + RIGHT] = np.hstack(
        [RIGHT_SHOULDER + turn.apply((reach * ARM, 0, 0)), turn.as_quat()]
    )
    joints = Avatar(USER, method=method, limits=limits).solve(recording).joints
    assert np.abs(np.diff(joints, axis=0)).max() < 0.2


@pytest.mark.parametrize("chest", [True, False])
def test_mirrored_motion_gives_the_other_arm_the_same_angles(chest):
    recording = simulate(USER, duration=10, rate=30).withheld()
    if not chest:
        recording.frames[:, CHEST] = np.nan
    mirrored = recording.frames[:, [0, 1, 3, 2, 5, 4, 7, 6]] * (1, -1, 1, -1, 1, -1, 1)
    left, right = ([i for i, name in enumerate(JOINTS) if name.startswith(side)] for side in SIDES)
    one, other = (Avatar(USER).step(recording.time, frames).joints for frames in (recording.frames, mirrored))
    np.testing.assert_allclose(one[:, left], other[:, right], atol=1e-3)
