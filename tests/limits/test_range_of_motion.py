import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.limits import learn_limit
from avatar.limits.range_of_motion import RangeOfMotion
from tests.limits.shapes import Cone


def reaches(limit, axis="x"):
    return {movement.forth: reach for movement, reach in RangeOfMotion(limit, axis).movements()}


@pytest.mark.parametrize("twist", [0, 25])
def test_a_cone_is_measured_from_its_middle(twist):
    centre = Rotation.from_rotvec((0.3, 1.0, -2.0))
    limit = learn_limit(Cone(50, twist, centre=centre).sample(6000, np.random.default_rng(0)))
    np.testing.assert_allclose(list(reaches(limit).values()), [(50, 50), (50, 50), (twist, twist)], atol=2)
    (outline,) = RangeOfMotion(limit).outlines()
    np.testing.assert_allclose(np.degrees(np.arccos(outline @ centre.apply((1, 0, 0)))), 50, atol=1.5)


def test_the_limb_may_lie_along_z():
    x_to_z = Rotation.from_rotvec((0, -90, 0), degrees=True)
    samples = x_to_z * Rotation.from_quat(Cone(60, 15).sample(4000, np.random.default_rng(0))) * x_to_z.inv()
    found = reaches(learn_limit(samples.as_quat()), "z")
    np.testing.assert_allclose(list(found.values()), [(60, 60), (60, 60), (15, 15)], atol=2)


def test_movements_have_their_clinical_names_and_signs():
    angles = np.random.default_rng(0).uniform((-70, -30, -25), (40, 60, 10), (8000, 3))
    wrist = learn_limit(Rotation.from_euler("XYZ", angles, degrees=True).as_quat(), kind="wrist")
    found = reaches(wrist)
    np.testing.assert_allclose(found["flexion"], (60, 30), atol=2)
    np.testing.assert_allclose(found["radial deviation"], (10, 25), atol=2)
    np.testing.assert_allclose(found["supination"], (40, 70), atol=2)

    level_arm = Rotation.from_euler("xyz", angles, degrees=True).as_quat()
    found = reaches(learn_limit(level_arm, kind="shoulder"))
    np.testing.assert_allclose(found["abduction"], (120, -30), atol=2)
    assert found["flexion"] is None
