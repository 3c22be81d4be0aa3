import shutil
from dataclasses import replace

import numpy as np
import pytest

from avatar import Avatar
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.elbow.model import load_model
from avatar.geometry.poses import compose, pose
from avatar.learning import adaptation
from avatar.learning.adaptation import NoBetter, adapt
from avatar.learning.plan import make_plan
from avatar.learning.training import Trainer
from avatar.trackers.simulated import simulate
from tests.learning.test_training import USER, errors, odd_grip


def trainer(epochs, **options):
    return Trainer(make_plan(epochs=epochs), load_model(), **options)


@pytest.mark.parametrize("absent", [[], [CHEST]])
def test_adapting_to_one_arm_improves_both(absent):
    recording, unseen = odd_grip(1), odd_grip(2)
    recording.frames[:, [*absent, HAND, ELBOW, SHOULDER, SHOULDER + 1]] = unseen.frames[:, absent] = np.nan
    adapted = adapt(trainer(6), [recording])
    assert (errors(adapted.model, unseen) < 0.7 * errors(None, unseen)).all()
    assert adapted.errors.before == pytest.approx(errors(None, unseen)[1], rel=0.3)
    assert adapted.errors.after < 0.7 * adapted.errors.before
    assert (adapted.chestless is None) == bool(absent)


def test_a_recorded_chest_adapts_the_torso_too():
    recording, unseen = (simulate(USER, seed=seed, duration=40, rate=30) for seed in (1, 2))
    for long_neck in (recording, unseen):
        long_neck.frames[:, HEAD] = compose(long_neck.frames[:, HEAD], pose((0.04, 0.0, 0.06)))
    trackers = unseen.withheld()
    trackers.frames[:, CHEST] = np.nan
    before, after = (
        np.linalg.norm(
            Avatar(USER, model).solve(trackers).root[:, :3] - unseen.frames[:, CHEST, :3], axis=1
        ).mean()
        for model in (None, adapt(trainer(6), [recording], [unseen[:300]]).model)
    )
    assert after < 0.6 * before


def test_a_model_that_is_no_better_is_refused_with_both_errors():
    """Validated on the shipped model's own elbows, the model gets worse as it learns the odd grip."""
    validation = simulate(USER, seed=2, duration=10, rate=30)
    validation.frames[:, ELBOW:SHOULDER, :3] = Avatar(USER).solve(validation.withheld()).elbows
    with pytest.raises(NoBetter, match=r"cm before, .* cm after"):
        adapt(trainer(3), [odd_grip(1)], [validation])


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path):
    people, plain = [odd_grip(1, 10)], trainer(3)
    people[0].frames[:, CHEST] = np.nan

    def interrupt(point):
        if point.epoch == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapt(replace(plain, report=interrupt, checkpoints=tmp_path), people)
    assert (tmp_path / "arm.safetensors").exists()
    shutil.copytree(tmp_path, torn := tmp_path.with_name("torn"))
    for file in torn.iterdir():  # as a power failure leaves them
        file.write_bytes(file.read_bytes()[:1000])
    restarted = adapt(replace(plain, checkpoints=torn), people).model.to_bytes()
    resumed = adapt(replace(plain, checkpoints=tmp_path), people).model.to_bytes()
    assert resumed == restarted == adapt(plain, people).model.to_bytes()
    assert resumed != adapt(replace(plain, plan=make_plan(epochs=3, seed=1)), people).model.to_bytes()


def test_long_motion_is_learnt_from_one_pool_of_examples_and_only_once(monkeypatch):
    for name, frames in {"_LONG": 500, "_POOL": 2000, "_PART": 200, "_MOST_HELD": 80}.items():
        monkeypatch.setattr(adaptation, name, frames)
    recording, unseen, points = odd_grip(1), odd_grip(2), []
    adapted = adapt(trainer(6, report=points.append), [recording])
    assert (errors(adapted.model, unseen) < 0.7 * errors(None, unseen)).all()
    assert {point.network for point in points} == {"torso", "arm"}
