import numpy as np
from scipy.optimize import lsq_linear

from avatar.geometry.poses import pose, transform
from avatar.kinematics.bounded import bounded_step
from avatar.kinematics.least_squares import GOAL, LOAD_SIZE, measure, minimise, new_springs, normal_equations
from avatar.kinematics.tree import Tree
from avatar.resources import resource
from tests.kinematics.robots import MIXED


def random_goals(tree, rng, count):
    goals = np.zeros(count, GOAL)
    goals["link"], goals["point"] = rng.integers(0, len(tree.links), count), rng.normal(0, 0.05, (count, 3))
    goals["weight"], goals["target"] = rng.uniform(0.5, 2, count), pose(rng.normal(size=(count, 3)))
    return goals


def test_bounded_steps_equal_scipys():
    rng = np.random.default_rng(0)
    for _ in range(100):
        matrix, values = rng.normal(size=(9, 7)), rng.normal(size=9)
        low = rng.normal(-0.2, 0.2, 7)
        high, step = low + rng.uniform(0.1, 1, 7), np.empty(7)
        bounded_step(matrix.T @ matrix, matrix.T @ values, 0.0, low, high, step, np.empty((8, 7)))
        np.testing.assert_allclose(step, lsq_linear(matrix, values, (low, high), "bvls").x, atol=1e-8)


def test_normal_equations_equal_those_of_the_jacobian():
    tree, rng = Tree.from_text(MIXED).floating(), np.random.default_rng(0)
    goals, q, size = random_goals(tree, rng, 12), rng.uniform(*tree.span), len(tree.joints)
    goals["turn_weight"][::2], goals["target"][3] = 0.3, np.nan
    poses, normal, pull = tree.poses(q), np.empty((size, size)), np.empty(size)
    measure(tree.table, goals, new_springs(tree), q, poses)
    normal_equations(tree.table, goals, poses, np.empty((len(poses), LOAD_SIZE)), normal, pull)
    seen = np.delete(goals, 3)
    jacobian = np.vstack([tree.jacobian(q, tree.links[goal["link"]], goal["point"]) for goal in seen])
    weighted = jacobian.T * np.column_stack([seen["weight"], seen["turn_weight"]]).repeat(3)
    np.testing.assert_allclose(normal, weighted @ jacobian, atol=1e-10)
    np.testing.assert_allclose(pull, weighted @ seen["error"].ravel(), atol=1e-10)


def test_a_floating_body_is_recovered_from_points_and_stops_when_they_conflict():
    tree, rng = Tree.from_file(resource("urdf/avatar.urdf.xacro")).floating(), np.random.default_rng(0)
    goals, truth, springs = (
        random_goals(tree, rng, 150),
        0.3 * rng.uniform(*tree.span) + 0.7 * tree.middle,
        new_springs(tree),
    )
    goals["target"] = pose(transform(tree.poses(truth)[goals["link"]], goals["point"]))
    q, poses = tree.middle, tree.poses(truth)
    minimise(tree.table, goals, springs, q, poses, 1e-16, 1e-6, 200)
    np.testing.assert_allclose(q, truth, atol=1e-6)
    goals["target"][:, :3] += rng.normal(0, 0.005, (150, 3))
    cost, steps = minimise(tree.table, goals, springs, q, poses, 0.0, 1e-4, 200)
    assert cost > 1e-3
    assert steps < 10
