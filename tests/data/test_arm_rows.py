from dataclasses import replace

import numpy as np
import pytest

from avatar.core.errors import AvatarError
from avatar.core.roles import CHEST, ELBOW, HAND
from avatar.data.text2002 import arm_rows
from avatar.data.text2002.arm_rows import ArmRows
from avatar.geometry.poses import compose, invert
from tests.formats.actor import assert_same_poses
from tests.learning.person import USER, person

# The upper arm points forward and the forearm up, with the fingers up.
RAISED = np.array([[0.31, 0.26, -0.19, 0, -90, 0, 0, 90, 90]])


def test_the_axes_are_those_of_2002():
    arms = ArmRows.from_rows(RAISED, USER)
    np.testing.assert_allclose(
        [arms.hands[0], arms.elbows[0]], [[0.31, -0.19, 0.26], [0.31, -0.19, 0]], atol=1e-12
    )
    np.testing.assert_allclose(arms.recording().frames[0, HAND + 1, 3:], [0, -(0.5**0.5), 0, 0.5**0.5])
    from_back = replace(arms, origin="back").rows()[0, -2:]
    np.testing.assert_allclose(from_back, [90, np.degrees(np.arctan2(0.19, 0.31))])


@pytest.mark.parametrize("origin", ["shoulder", "back"])
@pytest.mark.parametrize("unit", ["degrees", "radians", "normalised"])
def test_every_form_is_recognised_and_gives_the_arm_back(origin, unit):
    recording = person()
    recording.frames[:, HAND] = np.nan
    rows = replace(ArmRows.from_recording(recording, USER), origin=origin, unit=unit).rows()
    arms = ArmRows.from_rows(rows, USER)
    assert (arms.origin, arms.unit) == (origin, unit)
    np.testing.assert_allclose(arms.rows(), rows, atol=1e-9)
    found, true = (compose(invert(r.frames[:, CHEST, None]), r.frames) for r in (arms.recording(), recording))
    assert_same_poses(found[:, HAND + 1], true[:, HAND + 1], 1e-9)
    # The rows have no place for a shrug.
    assert np.linalg.norm(found[:, ELBOW + 1, :3] - true[:, ELBOW + 1, :3], axis=1).mean() < 0.02


def test_small_degrees_are_not_taken_for_radians():
    hanging = np.array([[0.26, -0.31, -0.19, 2, 3, 1, 0, 3, 5]])
    arms = ArmRows.from_rows(hanging, USER)
    assert arms.unit == "degrees"
    np.testing.assert_allclose(arms.elbows[0], [0, -0.19, -0.31], atol=0.02)
    assert arm_rows.units_of(np.array([[2.0, 5, 3, 4]])) == ("degrees",)
    assert arm_rows.units_of(np.array([[2.0, 1.5, 3, 2]])) == ("radians", "degrees")


def test_rows_that_do_not_fit_the_user_cannot_train():
    with pytest.raises(AvatarError, match="positions in metres"):
        ArmRows.from_rows(RAISED * [100, 100, 100, 1, 1, 1, 1, 1, 1], USER).recording()


def test_testing_errors_go_the_short_way_round():
    rows = np.array([[355.0, 90, 5, 90], [10, 0, 100, 0], [0, 20, 0, 50]])
    angles, squares = arm_rows.testing_errors(rows, "degrees")
    np.testing.assert_allclose(np.degrees(angles), [10, 0, 30], atol=1e-9)
    np.testing.assert_allclose(squares, [100, 8100, 900])
