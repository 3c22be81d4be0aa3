"""Inverse kinematics: six solvers behind one interface."""

from typing import Any

from avatar.core.errors import AvatarError
from avatar.kinematics.ik.analytic import Analytic
from avatar.kinematics.ik.ccd import CoordinateDescent
from avatar.kinematics.ik.dls import DampedLeastSquares
from avatar.kinematics.ik.follower import Follower, lasting_start
from avatar.kinematics.ik.gradient import GradientDescent
from avatar.kinematics.ik.pinv import PseudoInverse
from avatar.kinematics.ik.priorities import Task, solve_tasks
from avatar.kinematics.ik.solver import Solution, Solver, UnfitError
from avatar.kinematics.ik.verlet import Verlet
from avatar.kinematics.tree import Tree

__all__ = [
    "SOLVERS",
    "Follower",
    "Solution",
    "Solver",
    "Task",
    "UnfitError",
    "lasting_start",
    "make_solver",
    "solve_tasks",
]

SOLVERS: dict[str, type[Solver]] = {
    solver.name: solver
    for solver in (DampedLeastSquares, Analytic, CoordinateDescent, PseudoInverse, GradientDescent, Verlet)
}


def make_solver(tree: Tree, tip: str, solver: str = "dls", **options: Any) -> Solver:
    """The solver of that name, for the chain that ends at the link `tip`. See `Solver` for `options`."""
    if solver not in SOLVERS:
        raise AvatarError(f"there is no solver {solver}. The solvers are: {', '.join(SOLVERS)}")
    return SOLVERS[solver](tree, tip, **options)
