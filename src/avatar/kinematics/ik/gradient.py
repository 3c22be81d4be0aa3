"""Gradient descent, also known as the Jacobian transpose method."""

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import SMALLEST, Array
from avatar.geometry import vector as vec
from avatar.kinematics.ik.solver import Solver, finished, new_progress
from avatar.kinematics.least_squares import LOAD_SIZE, LOWER, UPPER, Goals, gradient
from avatar.kinematics.motion import Table, jacobian_times

_LONGEST_STEP = 0.5  # Radians or metres for any joint. Beyond that the gradient says little.
_PATIENCE = 100  # Steps without a real gain. The cost does not fall at every one.


class GradientDescent(Solver):
    """Steps along `Jᵀ error`. It needs only the products Jᵀv and Jv, and never forms a matrix.

    Each step has the length that was ideal for the one before (Barzilai and Borwein), which avoids
    the zigzag of steepest descent.
    """

    name = "gradient"

    def _descend(self, goals: Goals, springs: Array, q: Array, poses: Array) -> int:
        return _iterate(self._table, goals, springs, q, poses, self._enough)


@kernel
def _iterate(table: Table, goals: Goals, springs: Array, q: Array, poses: Array, enough: float) -> int:
    loads, twists, pull = np.empty((len(table), LOAD_SIZE)), np.empty((len(table), 6)), np.empty(len(q))
    progress, steps, length = new_progress(q), 0, 0.0
    while not finished(table, goals, springs, q, poses, progress, enough, _PATIENCE):
        gradient(table, goals, poses, loads, pull)
        squared, largest = 0.0, SMALLEST
        for i in range(len(q)):
            if q[i] == springs[LOWER if pull[i] < 0.0 else UPPER, i]:
                pull[i] = 0.0
            squared, largest = squared + pull[i] * pull[i], max(largest, abs(pull[i]))
        ideal = squared / (_effect(table, goals, poses, pull, twists) + SMALLEST)
        length = min(length if steps else ideal, _LONGEST_STEP / largest)
        for i in range(len(q)):
            q[i] += length * pull[i]
        steps, length = steps + 1, ideal
    return steps


@kernel
def _effect(table: Table, goals: Goals, poses: Array, rates: Array, twists: Array) -> float:
    """The weighted square of J `rates`."""
    twists.fill(0.0)
    jacobian_times(table, poses, rates, twists)
    total = 0.0
    for index in range(len(goals)):
        goal = goals[index]
        angular = vec.load(twists[goal["link"]], 3)
        linear = vec.add(vec.load(twists[goal["link"]]), vec.cross(angular, vec.load(goal["at"])))
        total += goal["weight"] * vec.dot(linear, linear) + goal["turn_weight"] * vec.dot(angular, angular)
    return total
