from dataclasses import replace

import numpy as np
import pytest

from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER
from avatar.data.text2002 import arm_rows
from avatar.geometry.poses import compose, invert
from avatar.learning import evaluation
from avatar.learning.evaluation import MEASURES, MODEL, evaluate, summary
from avatar.pipeline import Avatar
from tests.learning.person import USER, person


@pytest.mark.parametrize("chest", [True, False])
def test_the_error_is_that_of_a_solve_that_never_saw_the_elbows(chest, monkeypatch):
    monkeypatch.setattr(evaluation, "_BLOCK", 100)
    recording = person()
    given = recording.withheld()
    given.frames[:, CHEST] *= 1 if chest else np.nan
    elbows = Avatar(USER).solve(given).elbows
    misses = np.linalg.norm(elbows - recording.frames[:, ELBOW : ELBOW + 2, :3], axis=2)
    figures = dict(zip(MEASURES, summary([evaluate("x", recording, chest=chest)])[MODEL], strict=True))
    assert figures["mean cm"] == pytest.approx(100 * misses.mean())
    assert figures["RMS cm"] == pytest.approx(100 * np.sqrt((misses**2).mean()))
    assert figures["SSE m²"] == pytest.approx((misses**2).sum())


def test_only_arms_with_a_hand_and_an_elbow_are_scored():
    recording = person()
    recording.frames[:, HAND] = recording.frames[:10, ELBOW + 1] = recording.frames[:, SHOULDER:] = np.nan
    result = evaluate("x", recording)
    assert np.isfinite(result.distances("fixed rule")).sum(axis=0).tolist() == [0, len(recording) - 10]
    assert np.isfinite(list(summary([result]).values())).all()
    angles, _ = arm_rows.testing_errors(evaluation.testing_rows([result]), "degrees")
    np.testing.assert_allclose(angles, result.angles(MODEL)[10:, 1], atol=1e-9)


def test_raw_trackers_are_calibrated_before_they_are_compared():
    recording, offset = person(), (0.1, 0, 0.05, 0, 0.6, 0, 0.8)
    plain = evaluate("x", recording).distances(MODEL)
    recording.frames[:, ELBOW] = compose(recording.frames[:, ELBOW], invert(offset))
    raw = replace(recording, user=replace(USER, offsets={"left_elbow": offset}))
    np.testing.assert_allclose(evaluate("x", raw).distances(MODEL), plain, atol=1e-9)
