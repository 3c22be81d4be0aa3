import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError
from avatar.geometry.poses import compose, invert, pose
from avatar.kinematics.ik import SOLVERS, Follower, Task, UnfitError, make_solver, solve_tasks
from avatar.kinematics.tree import Tree
from avatar.resources import resource
from tests.kinematics.robots import MIXED, TIPS, description

ARM = Tree.from_file(resource("urdf/demo_arm.urdf.xacro")).chain("tool")
BENT = np.array([-0.4, 0.6, 0.3, 1.5, 0.1, 0.3, -0.2])


def misses(solver, q, targets):
    """Distance and angle, measured apart from the solver."""
    miss = compose(invert(solver.chain.pose(q, solver.tip)), targets)
    return np.linalg.norm(miss[..., :3], axis=-1), Rotation.from_quat(miss[..., 3:]).magnitude()


def within_limits(tree, q):
    return (np.clip(q, tree.lower, tree.upper) == q).all()


@pytest.mark.parametrize("name", SOLVERS)
class TestEverySolver:
    def test_reaches_poses_and_positions_and_reports_the_true_residual(self, name):
        solver = make_solver(ARM, "tool", name)
        for target in ARM.pose(BENT + np.random.default_rng(0).uniform(-0.4, 0.4, (10, 7)), "tool"):
            solution, point = solver.solve(target, BENT), solver.solve(target[:3], BENT)
            assert solution.converged
            assert point.converged
            assert misses(solver, solution.q, target) == pytest.approx(solution[2:4], abs=1e-9)
            assert misses(solver, point.q, target)[0] <= 1e-4

    def test_stops_near_an_unreachable_target_and_says_so(self, name):
        solver, target = make_solver(ARM, "tool", name), np.array([2.0, -0.188, 1.404])
        solution = solver.solve(target, BENT)
        assert not solution.converged
        assert solution.position_error == pytest.approx(2 - 0.685, abs=0.06)
        assert solution.iterations < 5000
        assert within_limits(ARM, solution.q)

    def test_an_elbow_target_moves_the_elbow_and_not_the_hand(self, name):
        solver, target = make_solver(ARM, "tool", name, elbow="elbow"), ARM.pose(BENT, "tool")
        elbow = ARM.pose(BENT, "elbow")[:3] + np.array([0, -0.1, 0.1])
        solution = solver.solve(target, BENT, elbow)
        assert solution.converged
        assert np.linalg.norm(ARM.pose(solution.q, "elbow")[:3] - elbow) < 0.07

    @pytest.mark.parametrize("target", [[0, np.nan, 1], [0, 0, 1, 0, 0, 0, 0], [0, 1], np.ones((4, 4))])
    def test_refuses_a_bad_target(self, name, target):
        with pytest.raises(AvatarError, match="a target"):
            make_solver(ARM, "tool", name).solve(target)


@pytest.mark.parametrize("name", ["dls", "ccd", "pinv", "gradient"])
def test_prismatic_continuous_and_mimic_joints(name):
    solver = make_solver(Tree.from_text(MIXED), "tool", name)
    assert solver.solve(solver.chain.pose([0.3, 1.0, 0.5], "tool"), [0.1, 0.6, 0.2]).q == pytest.approx(
        [0.3, 1, 0.5], abs=0.01
    )


@pytest.mark.parametrize(("name", "cause"), [("analytic", "prismatic or mimic"), ("verlet", "prismatic")])
def test_a_solver_that_does_not_fit_says_why(name, cause):
    with pytest.raises(UnfitError, match=f"the {name} solver does not fit this chain: .*{cause}"):
        make_solver(Tree.from_text(MIXED), "tool", name)


@pytest.mark.parametrize("locked", [(), ARM.joints[4:], ARM.joints[2:3], (*ARM.joints[1:3], *ARM.joints[4:])])
def test_the_closed_form_is_exact_for_each_kind_of_arm(locked):
    solver = make_solver(ARM.locked(locked), "tool", "analytic", tolerance=1e-7, angle_tolerance=1e-6)
    q = np.random.default_rng(0).uniform(*solver.chain.span, (200, len(solver.joints)))
    targets = solver.chain.pose(q, "tool")[:, : 7 if len(solver.joints) > 4 else 3]
    assert np.mean([solver.solve(target).converged for target in targets]) >= 0.99


@pytest.mark.parametrize("robot", ["panda", "iiwa", "ur5", "xarm7"])
def test_the_default_succeeds_from_cold(robot):
    solver = make_solver(Tree.from_file(description(robot)), TIPS[robot])
    targets = solver.chain.pose(
        np.random.default_rng(7).uniform(*solver.chain.span, (3000, len(solver.joints))), solver.tip
    )
    q = np.array([solver.solve(target).q for target in targets])
    distance, angle = misses(solver, q, targets)
    assert np.mean((distance <= 1e-4) & (angle <= 1e-3)) >= 0.999
    assert within_limits(solver.chain, q)


def test_a_matrix_and_either_sign_of_quaternion_mean_the_same():
    solver, target, matrix = make_solver(ARM, "tool"), ARM.pose(BENT, "tool"), np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(target[3:]).as_matrix(), target[:3]
    for same in (matrix, pose(target[:3], -target[3:])):
        np.testing.assert_allclose(solver.solve(same).q, solver.solve(target).q, atol=1e-7)


def test_a_lesser_task_gets_its_best_at_no_cost_to_a_greater():
    hand, elbow = ARM.pose(BENT, "tool"), np.array([0.2, -1.0, 1.3])
    q, errors = solve_tasks(ARM, [Task("elbow", elbow, 1), Task("tool", hand, 0)], BENT)
    best = make_solver(ARM, "tool", "analytic", elbow="elbow").solve(hand, BENT, elbow).q
    assert errors[1].max() < 1e-4
    np.testing.assert_allclose(ARM.pose(q, "elbow")[:3], ARM.pose(best, "elbow")[:3], atol=2e-3)
    _, swapped = solve_tasks(ARM, [Task("elbow", elbow, 0), Task("tool", hand, 1)], BENT)
    assert swapped[0, 0] < errors[0, 0] - 0.01
    assert swapped[1, 0] > 0.01


@pytest.mark.parametrize("robot", ["iiwa", "panda", "ur5"])
@pytest.mark.parametrize("seed", range(4))
def test_tracking_through_singularities_keeps_to_the_speed_limits_and_recovers(robot, seed):
    """The path passes a straight elbow, wrist and shoulder by a few millimetres, then rests."""
    solver, rng = make_solver(Tree.from_file(description(robot)), TIPS[robot]), np.random.default_rng(seed)
    chain, time = solver.chain, np.arange(1600) / 100
    phase = np.minimum(time, 6.0)[:, None]
    path = np.clip(1.2 * np.sin(phase * rng.uniform(0.5, 1.5, len(chain.joints))), chain.lower, chain.upper)
    targets = chain.pose(path, solver.tip)
    targets[:, :3] += rng.normal(0, 0.003, 3) * np.sin(phase * np.pi / 6)
    follower = Follower(solver, path[0], speed=1.0)
    solutions = [follower.step(*row) for row in zip(time, targets, strict=True)]
    q = np.array([solution.q for solution in solutions])
    assert (np.abs(np.diff(q, axis=0)) <= 0.01 * np.minimum(chain.speed, 1.0)).all()
    assert within_limits(chain, q)
    assert not all(solution.converged for solution in solutions)
    assert solutions[-1].converged
    assert np.ptp(q[-100:], axis=0).max() < 1e-4


def test_a_follower_goes_the_other_way_round_a_limit():
    solver = make_solver(ARM.locked(set(ARM.joints) - {"shoulder_yaw"}), "tool")
    follower, turn = Follower(solver, [2.5]), np.minimum(2.5 + np.arange(300) / 100, 2 * np.pi - 2.5)
    q = np.array(
        [follower.step(row / 100, solver.chain.pose([angle], "tool")).q for row, angle in enumerate(turn)]
    )
    assert q[-1] == pytest.approx(-2.5, abs=0.01)
    assert np.abs(np.diff(q, axis=0)).max() <= 0.06
