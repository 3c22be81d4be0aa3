import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from transforms3d import euler

from avatar.geometry import poses
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

HARD = Rotation.from_rotvec([[0, 0, 0], [1e-9, 0, 0], [np.pi, 0, 0], [0, np.pi, 0], [0, 0, np.pi - 1e-8]])
ROTATIONS = Rotation.concatenate([HARD, Rotation.from_quat(np.random.default_rng(0).normal(size=(60, 4)))])
QUATERNIONS = [tuple(sign * q) for q in ROTATIONS.as_quat() for sign in (1, -1)]


def matrix(q):
    return Rotation.from_quat(q).as_matrix()


def test_products_and_rotations_agree_with_scipy():
    for a, b in zip(QUATERNIONS, QUATERNIONS[::-1], strict=True):
        np.testing.assert_allclose(matrix(quat.multiply(a, b)), matrix(a) @ matrix(b), atol=1e-12)
        np.testing.assert_allclose(quat.rotate(a, (1.0, 2.0, 3.0)), matrix(a) @ (1, 2, 3), atol=1e-12)


def test_exp_undoes_log():
    for q in QUATERNIONS:
        assert vec.norm(quat.log(q)) <= np.pi + 1e-12
        np.testing.assert_allclose(matrix(quat.exp(quat.log(q))), matrix(q), atol=1e-12)


def test_a_frame_is_rebuilt_from_its_axes():
    for q in QUATERNIONS:
        x, y, _ = map(tuple, matrix(q).T)
        np.testing.assert_allclose(matrix(quat.from_axes(x, y)), matrix(q), atol=1e-9)


def test_swing_has_no_twist():
    for q in QUATERNIONS:
        swing, angle = quat.swing_twist(q, vec.X)
        assert swing[0] == pytest.approx(0, abs=1e-12)
        np.testing.assert_allclose(
            matrix(quat.multiply(swing, quat.about(vec.X, angle))), matrix(q), atol=1e-12
        )


@pytest.mark.parametrize("target", [vec.X, (-1.0, 0.0, 0.0), (0.0, 0.6, 0.8)])
def test_between_turns_one_direction_onto_another(target):
    np.testing.assert_allclose(quat.rotate(quat.between(vec.X, target), vec.X), target, atol=1e-12)


def test_mirroring_commutes_with_rotation():
    v = (1.0, 2.0, 3.0)
    for q in QUATERNIONS:
        mirrored = quat.rotate(quat.mirror(q, -1.0), vec.mirror(v, -1.0))
        np.testing.assert_allclose(mirrored, vec.mirror(quat.rotate(q, v), -1.0), atol=1e-12)


def roll_pitch_yaw(roll, pitch, yaw):
    turned = quat.multiply(quat.about(vec.Z, yaw), quat.about(vec.Y, pitch))
    return quat.multiply(turned, quat.about(vec.X, roll))


def test_conventions_are_those_of_transforms3d():
    np.testing.assert_allclose(roll_pitch_yaw(0.3, -0.7, 2.0), np.roll(euler.euler2quat(0.3, -0.7, 2.0), -1))


def test_conventions_are_those_of_tf_transformations():
    tf = pytest.importorskip("tf_transformations", reason="tf_transformations comes only with a ROS install")
    np.testing.assert_allclose(roll_pitch_yaw(0.3, -0.7, 2.0), tf.quaternion_from_euler(0.3, -0.7, 2.0))


def test_poses_compose_and_invert_with_broadcasting():
    T_a_b = poses.pose(np.random.default_rng(1).normal(size=(len(ROTATIONS), 3)), ROTATIONS.as_quat())
    moved = poses.transform(T_a_b, (1, 2, 3))
    np.testing.assert_allclose(moved, T_a_b[:, :3] + ROTATIONS.apply((1, 2, 3)), atol=1e-12)
    np.testing.assert_allclose(poses.transform(poses.invert(T_a_b), moved) - (1, 2, 3), 0, atol=1e-12)
