import numpy as np
import pytest

from avatar.kinematics.ik import SOLVERS
from avatar.pipeline import Corrector, Predictor
from avatar.pipeline.solvers import SolverCorrector
from avatar.trackers.simulated import simulate


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_poses_the_arms_on_the_same_wrists_and_elbows(solver):
    motion = simulate(duration=8.0, rate=30.0)[:120]
    targets = Predictor(motion.user, method="rule").step(motion.time, motion.withheld().frames)
    exact = Corrector(motion.user).step(motion.time, targets)
    corrector = SolverCorrector(Corrector(motion.user), solver)
    poses = [corrector.step(*row) for row in zip(motion.time, targets.frame, strict=True)]
    assert np.abs([each.wrists for each in poses] - exact.wrists).max() < 1e-3
    assert np.abs([each.elbows for each in poses] - exact.elbows).max() < 5e-3
    differ = np.abs([each.joints for each in poses] - exact.joints).max(axis=1) > 1e-9
    assert differ.mean() == 0 if solver == "analytic" else differ.mean() > 0.9
