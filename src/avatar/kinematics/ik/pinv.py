"""The Jacobian pseudo-inverse."""

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.kinematics.bounded import cholesky_solve
from avatar.kinematics.ik.solver import Solver, finished, new_progress
from avatar.kinematics.least_squares import LOAD_SIZE, Goals, normal_equations
from avatar.kinematics.motion import Table

_RANK_CUT = 1e-10  # J⁺ is the limit of (JᵀJ + εI)⁻¹Jᵀ. Singular values well under √ε count as zero.
_LONGEST_STEP = 0.5  # Radians or metres for any joint: about as far as the linear model holds.
_PATIENCE = 20  # Steps without a real gain. Newton's method gains at once or not at all.


class PseudoInverse(Solver):
    """Newton steps `J⁺ error`, shortened to where the linear model holds and clipped to the limits."""

    name = "pinv"

    def _descend(self, goals: Goals, springs: Array, q: Array, poses: Array) -> int:
        return _iterate(self._table, goals, springs, q, poses, self._enough)


@kernel
def _iterate(table: Table, goals: Goals, springs: Array, q: Array, poses: Array, enough: float) -> int:
    loads, normal, step = np.empty((len(table), LOAD_SIZE)), np.empty((len(q), len(q))), np.empty(len(q))
    progress, steps = new_progress(q), 0
    while not finished(table, goals, springs, q, poses, progress, enough, _PATIENCE):
        steps += 1
        normal_equations(table, goals, poses, loads, normal, step)
        for i in range(len(q)):
            normal[i, i] += _RANK_CUT
        cholesky_solve(normal, step)
        longest = _LONGEST_STEP
        for i in range(len(q)):
            longest = max(longest, abs(step[i]))
        for i in range(len(q)):
            q[i] += step[i] * _LONGEST_STEP / longest
    return steps
