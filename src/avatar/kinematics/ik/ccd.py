"""Cyclic coordinate descent."""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.kinematics.ik.solver import Solver, clip, finished, new_progress
from avatar.kinematics.least_squares import Goals, measure
from avatar.kinematics.motion import Table, jacobian

_PATIENCE = 100  # Sweeps without a real gain. The method creeps, so it needs many.
_NO_EFFECT = 1e-14  # A slope and curvature this small are rounding error: the joint does not move the goals.
_SLIDING = 1e-9  # Radians for a unit of the joint's value, below which it is prismatic.


class CoordinateDescent(Solver):
    """Sets one joint at a time, from the tip inwards, to the value that suits the goals best."""

    name = "ccd"

    def _descend(self, goals: Goals, springs: Array, q: Array, poses: Array) -> int:
        return _sweep(self._table, goals, springs, q, poses, self._enough)


@kernel
def _sweep(table: Table, goals: Goals, springs: Array, q: Array, poses: Array, enough: float) -> int:
    progress, columns, sweeps = new_progress(q), np.empty((6, len(q))), 0
    while not finished(table, goals, springs, q, poses, progress, enough, _PATIENCE):
        sweeps += 1
        for joint in range(len(q) - 1, -1, -1):
            q[joint] += _best_move(table, goals, poses, joint, columns)
            clip(q, springs)
            measure(table, goals, springs, q, poses)
    return sweeps


@kernel
def _best_move(table: Table, goals: Goals, poses: Array, joint: int, columns: Array) -> float:
    """As a joint turns, the cost is a sinusoid: its slope and curvature give the lowest point."""
    slope, curvature, rate = 0.0, 0.0, 0.0
    for index in range(len(goals)):
        goal = goals[index]
        jacobian(table, poses, goal["link"], vec.load(goal["at"]), columns)
        linear = (columns[0, joint], columns[1, joint], columns[2, joint])
        angular = (columns[3, joint], columns[4, joint], columns[5, joint])
        miss, turn = vec.load(goal["error"]), vec.load(goal["error"], 3)
        slope += goal["weight"] * vec.dot(miss, linear) + goal["turn_weight"] * vec.dot(turn, angular)
        curvature += goal["weight"] * (vec.dot(linear, linear) - vec.dot(miss, vec.cross(angular, linear)))
        curvature += goal["turn_weight"] * vec.dot(angular, angular)
        rate = max(rate, vec.norm(angular))
    if abs(slope) + abs(curvature) < _NO_EFFECT:
        return 0.0
    return math.atan2(slope * rate, curvature) / rate if rate > _SLIDING else slope / curvature
