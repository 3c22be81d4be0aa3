import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from avatar import Avatar, AvatarError, User
from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.elbow import network
from avatar.elbow.model import load_model
from avatar.geometry import poses
from avatar.learning.descent import Task, as_module, descend, fresh_layers
from avatar.learning.examples import Examples
from avatar.learning.losses import classic_loss
from avatar.learning.motion import add_shrugs, completed, to_motion
from avatar.learning.plan import make_plan
from avatar.learning.reach import invent_motion
from avatar.learning.training import Trainer, hold_out
from avatar.trackers.simulated import simulate

USER = User.from_height(1.8)


def odd_grip(seed, duration=40):
    """Someone who holds their controllers askew, which the shipped model does not expect."""
    recording = simulate(USER, seed=seed, duration=duration, rate=30)
    for side, sign in enumerate((1, -1)):
        grip = poses.pose(orientation=Rotation.from_euler("z", sign * 25, degrees=True).as_quat())
        recording.frames[:, HAND + side] = poses.compose(recording.frames[:, HAND + side], grip)
    return recording


def errors(model, recording):
    """Each side's mean, in metres."""
    elbows = Avatar(USER, model).solve(recording.withheld()).elbows
    return np.linalg.norm(elbows - recording.frames[:, ELBOW:SHOULDER, :3], axis=2).mean(axis=0)


@pytest.mark.parametrize("sigmoid", [False, True])
def test_the_kernel_computes_what_torch_does(sigmoid):
    rng = np.random.default_rng(0)
    layers = [
        (weight, rng.normal(size=len(bias)).astype("f")) for weight, bias in fresh_layers([7, 33, 18, 5], rng)
    ]
    packed, inputs = network.pack(layers, sigmoid), rng.normal(0, 3, (2, 7)).astype("f")
    packed.values[0, :, :7] = inputs
    expected = as_module(layers, sigmoid)(torch.tensor(inputs)).detach()
    network.run(packed)
    np.testing.assert_allclose(packed.values[-1, :, :5], expected, atol=1e-5)


@pytest.mark.parametrize(
    "plan",
    [make_plan(scratch=True, torso=True, hidden=(48, 48), epochs=6), make_plan(classic=True, epochs=6)],
)
def test_a_new_model_learns_and_runs_live(plan):
    points = []
    model = Trainer(plan, load_model(), points.append).train(
        [completed(odd_grip(1))], [completed(odd_grip(2))]
    )
    arm = [point for point in points if point.network == "arm"]
    assert arm[-1].validation < 0.8 * arm[0].validation
    assert errors(model, odd_grip(3)).max() < 0.07


def test_the_best_epoch_is_kept_rather_than_the_last():
    """Validated on the opposite answer, a network gets worse as it learns."""
    inputs, points = np.ones((64, 1), "f"), []
    taught, opposite = (Examples(inputs, np.full((64, 2), value, "f")) for value in (1.0, -1.0))
    start = [(np.zeros((2, 1), "f"), np.zeros(2, "f"))]
    layers, epoch = descend(
        Task("arm", start, classic_loss, lambda _: taught, opposite, 5), 0, None, points.append
    )
    assert epoch == 1
    assert np.degrees(np.linalg.norm(layers[0][0][:, 0] + layers[0][1] + 1)) == pytest.approx(
        points[0].validation
    )
    assert points[0].validation < points[-1].validation


def test_validation_is_whole_stretches_that_training_never_sees():
    recording = completed(odd_grip(1))
    training, validation = hold_out([recording], np.random.default_rng(0))
    assert sorted(np.concatenate([piece.time for piece in training + validation])) == list(recording.time)
    assert min(map(len, validation)) > 60


def test_a_recording_without_elbows_is_refused():
    with pytest.raises(AvatarError, match="elbow and its hand were both measured"):
        Trainer(make_plan(scratch=True), load_model()).train([completed(odd_grip(1).withheld())], [])


def test_a_hand_in_line_with_its_forearm_is_not_taken_for_a_wrist():
    recording = odd_grip(1)
    forearm = recording.frames[:, HAND, :3] - recording.frames[:, ELBOW, :3]
    yaw, pitch = np.arctan2(forearm[:, 1], forearm[:, 0]), -np.arcsin(forearm[:, 2] / USER.forearm)
    recording.frames[:, HAND, 3:] = Rotation.from_euler("ZY", np.column_stack([yaw, pitch])).as_quat()
    bends = to_motion([completed(recording)])["bend"]
    assert np.isnan(bends[:, 0]).all()
    assert np.isfinite(bends[:, 1]).all()


def test_rigid_collar_bones_borrow_the_shrugs_of_moving_ones():
    motion = invent_motion(4000, np.random.default_rng(0))
    rise = 0.05 * (motion["upper_arm"][..., 2] + 1)
    motion["shift"][:2000, :, 2] = rise[:2000]
    add_shrugs(motion)
    np.testing.assert_allclose((motion["shift"] + motion["shrug"])[2000:, :, 2], rise[2000:], atol=1e-9)


def test_invented_motion_reaches_behind_the_back_and_the_neck():
    motion = invent_motion(30_000, np.random.default_rng(0))
    arms = motion[motion["measured"][:, 1] > 0]
    forearm = Rotation.from_quat(arms["forearm"][:, 1]).apply((0.47, 0, 0))
    x, y, z = ((0, -0.34, 0) + 0.53 * arms["upper_arm"][:, 1] + forearm).T
    behind = (x < -0.15) & (np.abs(y) < 0.25)
    assert (behind & (z < -0.2)).sum() > 20
    assert (behind & (z > 0.05)).sum() > 20
