"""Gauss-Newton by conjugate gradients. It forms no matrix, and needs only Jv and Jᵀv."""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.kinematics.least_squares import LOAD_SIZE, LOWER, REST, STIFFNESS, UPPER, gradient, measure
from avatar.kinematics.motion import jacobian_times, transpose_times
from avatar.markers.model.markers import MarkerModel

_REDUCTION = 1e-4  # Of the squared residual, at which a linear solve is good enough.
_FIRST_DAMPING = 0.1  # Levenberg-Marquardt's, as a share of the cost.
_EASE, _TIGHTEN = 0.3, 8.0  # Its factors after a step that lowered the cost, and one that did not.
_LEAST_DAMPING = 1e-12  # Keeps an exact fit well posed.


@kernel
def minimise_matrix_free(model: MarkerModel, progress: float, iterations: int) -> None:
    """What `least_squares.minimise` does, on the model's arrays."""
    q, springs, size = model.q, model.springs, len(model.q)
    loads, pull, step, start = (
        np.empty((len(model.table), LOAD_SIZE)),
        np.empty(size),
        np.empty(size),
        q.copy(),
    )
    for i in range(size):
        q[i] = min(max(q[i], springs[LOWER, i]), springs[UPPER, i])
    cost, damping_share = measure(model.table, model.goals, springs, q, model.poses), _FIRST_DAMPING
    for _ in range(iterations):
        gradient(model.table, model.goals, model.poses, loads, pull)
        for i in range(size):
            pull[i] += springs[STIFFNESS, i] * (springs[REST, i] - q[i])
        _conjugate_gradients(model, pull, damping_share * cost + _LEAST_DAMPING, step)
        promised = 0.0
        for i in range(size):
            start[i], promised = q[i], promised + step[i] * pull[i]
            q[i] = min(max(q[i] + step[i], springs[LOWER, i]), springs[UPPER, i])
        before, cost = cost, measure(model.table, model.goals, springs, q, model.poses)
        damping_share *= _EASE if cost < before else _TIGHTEN
        if cost > before:
            for i in range(size):
                q[i] = start[i]
            cost = measure(model.table, model.goals, springs, q, model.poses)
        if not promised > progress * cost:
            return


@kernel
def _conjugate_gradients(model: MarkerModel, pull: Array, damping: float, step: Array) -> None:
    """Solve `(JᵀWJ + stiffness + damping) step = pull`, leaving out joints that press on a limit.

    The masses precondition it: they scale the joints much as the markers do.
    """
    size, springs = len(step), model.springs
    residual, scale, direction, product = pull.copy(), np.zeros(size), np.zeros(size), np.empty(size)
    twists, wrenches = np.zeros((len(model.table), 6)), np.empty((len(model.table), 6))
    step.fill(0.0)
    for i in range(size):
        if model.q[i] < springs[UPPER, i] if pull[i] > 0.0 else model.q[i] > springs[LOWER, i]:
            scale[i] = 1.0 / (model.inertia[i] + springs[STIFFNESS, i] + damping)
    first, previous = 0.0, math.inf
    for _ in range(2 * size):
        left = 0.0
        for i in range(size):
            left += scale[i] * residual[i] ** 2
        first = max(first, left)
        if not left > _REDUCTION * first:
            return
        for i in range(size):
            direction[i] = scale[i] * residual[i] + left / previous * direction[i]
        _normal_times(model, direction, twists, wrenches, product)
        curvature, previous = 0.0, left
        for i in range(size):
            product[i] += (springs[STIFFNESS, i] + damping) * direction[i]
            curvature += direction[i] * product[i]
        for i in range(size):
            step[i] += left / curvature * direction[i]
            residual[i] -= left / curvature * product[i]


@kernel
def _normal_times(model: MarkerModel, v: Array, twists: Array, wrenches: Array, out: Array) -> None:
    """`out = JᵀW(Jv)`: one pass down the tree, and one back up."""
    jacobian_times(model.table, model.poses, v, twists)
    wrenches.fill(0.0)
    for index in range(len(model.goals)):
        goal = model.goals[index]
        if not math.isnan(goal["target"][0]):
            at, twist, wrench = vec.load(goal["at"]), twists[goal["link"]], wrenches[goal["link"]]
            force = vec.scale(vec.add(vec.load(twist), vec.cross(vec.load(twist, 3), at)), goal["weight"])
            vec.store(wrench, vec.add(vec.load(wrench), force))
            vec.store(wrench, vec.add(vec.load(wrench, 3), vec.cross(at, force)), 3)
    transpose_times(model.table, model.poses, wrenches, out)
