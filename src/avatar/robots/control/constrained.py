"""A small quadratic programme, by Lawson and Hanson's active-set method on its multipliers."""

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.kinematics.bounded import cholesky_solve

_STIFFNESS = 1e4  # Constraints give very slightly, so that even those that conflict have an answer.
_SLACK = 1e-6  # by which one may be broken without being heeded
_MOST_HEEDED = 40


@kernel
def add_row(row: Array, value: float, weight: float, normal: Array, pull: Array) -> None:
    """Add the term `weight (row · step - value)²` to the normal equations."""
    for i in range(len(row)):
        if row[i] != 0.0:
            pull[i] += weight * row[i] * value
            for j in range(i + 1):
                normal[i, j] += weight * row[i] * row[j]


@kernel
def solve_constrained(normal: Array, pull: Array, rows: Array, least: Array, step: Array) -> Array:
    """Fill `step` with the s that minimises `½ sᵀ normal s - pullᵀs`, such that `rows @ s >= least`.

    Only the lower triangle of `normal` is read. Returns how hard each constraint pushes.
    """
    forces, heeded, work = np.zeros(len(least)), np.zeros(len(least), np.bool_), np.empty(normal.shape)
    shortfalls = np.empty(len(least))
    _solve_heeding(normal, pull, rows, least, heeded, work, step, shortfalls)
    for _ in range(_MOST_HEEDED):
        worst, most = -1, _SLACK
        for k in range(len(least)):
            if not heeded[k] and shortfalls[k] > most:
                worst, most = k, shortfalls[k]
        if worst < 0:
            break
        heeded[worst], freed = True, worst
        while freed >= 0:
            _solve_heeding(normal, pull, rows, least, heeded, work, step, shortfalls)
            freed = _shift_forces(forces, heeded, shortfalls)
    return forces


@kernel
def _shift_forces(forces: Array, heeded: np.ndarray, shortfalls: Array) -> int:
    """Go towards the forces that `shortfalls` give. Frees and returns the first that would pull, or -1."""
    freed, share = -1, 1.0
    for k in range(len(forces)):
        force = _STIFFNESS * shortfalls[k]
        if heeded[k] and force < 0.0 and forces[k] < share * (forces[k] - force):
            freed, share = k, forces[k] / (forces[k] - force)
    for k in range(len(forces)):
        if heeded[k]:
            forces[k] += share * (_STIFFNESS * shortfalls[k] - forces[k])
    if freed >= 0:
        heeded[freed], forces[freed] = False, 0.0
    return freed


@kernel
def _solve_heeding(
    normal: Array,
    pull: Array,
    rows: Array,
    least: Array,
    heeded: np.ndarray,
    work: Array,
    step: Array,
    shortfalls: Array,
) -> None:
    for i in range(len(step)):
        step[i] = pull[i]
        for j in range(i + 1):
            work[i, j] = normal[i, j]
    for k in range(len(least)):
        if heeded[k]:
            add_row(rows[k], least[k], _STIFFNESS, work, step)
    cholesky_solve(work, step)
    for k in range(len(least)):
        shortfall = least[k]
        for i in range(len(step)):
            shortfall -= rows[k, i] * step[i]
        shortfalls[k] = shortfall
