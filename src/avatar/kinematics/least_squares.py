"""The least-squares solver that robots and markers share: Levenberg-Marquardt within joint limits.

The cost is the sum over goals of `weight |position error|² + turn_weight |rotation error|²`, plus
the sum over joints of `stiffness (q - rest)²`.
"""

import math

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.bounded import bounded_step
from avatar.kinematics.motion import FIXED, Table, forward, point_on, screw, transpose_times
from avatar.kinematics.tree import Tree

Goals = NDArray[np.void]
GOAL = np.dtype(
    [
        ("link", "i8"),
        ("point", "f8", 3),
        ("target", "f8", 7),
        ("weight", "f8"),
        ("turn_weight", "f8"),
        ("at", "f8", 3),
        ("error", "f8", 6),
    ],
    align=True,
)
"""A `point` in the frame of `link` should be at the world pose `target`. A NaN target is skipped.

`measure` fills in where the point is `at`, and the `error`: the world translation and rotation vector
that would take it to the target.
"""

LOWER, UPPER, REST, STIFFNESS = range(4)
"""The rows of `springs`, an array `(4, joints)`."""

# Per link: a wrench, then the mass, first moment and inertia (xx yy zz, then yz zx xy) of its goals.
_MASS, _MOMENT, _SQUARES, _PRODUCTS, LOAD_SIZE = 6, 7, 10, 13, 16
AFTER_GOOD, AFTER_POOR, AFTER_FAILED = 0.3, 2.0, 8.0
"""What the damping is multiplied by after a step that gained most of its promise, a little, or nothing."""
_GOOD_GAIN = 0.5  # The share of the linear model's promise that counts as most of it.
_FIRST_DAMPING = 0.1  # Times the cost. Low, since most solves start near their answer.


def new_springs(tree: Tree) -> Array:
    """The tree's limits, with no pull towards a rest pose."""
    return np.array([tree.lower, tree.upper, tree.neutral, np.zeros(len(tree.joints))])


@kernel
def measure(table: Table, goals: Goals, springs: Array, q: Array, poses: Array) -> float:
    """The cost at `q` `(joints,)`. Updates `poses[1:]` `(links, 7)`, and each goal's `at` and `error`."""
    forward(table, q, poses)
    cost = 0.0
    for index in range(len(goals)):
        goal = goals[index]
        pose = poses[goal["link"]]
        at, miss, turn = point_on(pose, vec.load(goal["point"])), vec.ZERO, vec.ZERO
        if not math.isnan(goal["target"][0]):
            miss = vec.sub(vec.load(goal["target"]), at)
            if goal["turn_weight"] > 0.0:
                turn = quat.log(quat.multiply(quat.load(goal["target"]), quat.inverse(quat.load(pose))))
        vec.store(goal["at"], at)
        vec.store(goal["error"], miss)
        vec.store(goal["error"], turn, 3)
        cost += goal["weight"] * vec.dot(miss, miss) + goal["turn_weight"] * vec.dot(turn, turn)
    for i in range(len(q)):
        cost += springs[STIFFNESS, i] * (q[i] - springs[REST, i]) ** 2
    return cost


@kernel
def _add(row: Array, v: Vec, at: int) -> None:
    vec.store(row, vec.add(vec.load(row, at), v), at)


@kernel
def gradient(table: Table, goals: Goals, poses: Array, loads: Array, pull: Array) -> None:
    """Fill `pull` with JᵀW times the errors that `measure` found. `loads` is `(links, LOAD_SIZE)` scratch."""
    loads.fill(0.0)
    for index in range(len(goals)):
        goal = goals[index]
        if not math.isnan(goal["target"][0]):
            load, mass, spin = loads[goal["link"]], goal["weight"], goal["turn_weight"]
            x, y, z = at = vec.load(goal["at"])
            force = vec.scale(vec.load(goal["error"]), mass)
            _add(load, force, 0)
            _add(load, vec.along(vec.cross(at, force), vec.load(goal["error"], 3), spin), 3)
            load[_MASS] += mass
            _add(load, vec.scale(at, mass), _MOMENT)
            _add(
                load,
                vec.along((spin, spin, spin), (y * y + z * z, z * z + x * x, x * x + y * y), mass),
                _SQUARES,
            )
            _add(load, vec.scale((y * z, z * x, x * y), -mass), _PRODUCTS)
    transpose_times(table, poses, loads, pull)


@kernel
def normal_equations(
    table: Table, goals: Goals, poses: Array, loads: Array, normal: Array, pull: Array
) -> None:
    """As `gradient`, and fill `normal` `(joints, joints)` with JᵀWJ.

    That is the mass matrix of the tree if each goal is a mass of its weight. The composite rigid body
    algorithm gives it without forming J, at a cost that hardly grows with the number of goals.
    """
    gradient(table, goals, poses, loads, pull)
    normal.fill(0.0)
    for link in range(1, len(table)):
        if table[link]["kind"] == FIXED:
            continue
        load, column = loads[link], table[link]["column"]
        linear, angular = screw(table[link], poses[link])
        vec.store(load, linear)  # The wrench has served, so its place keeps the screw.
        vec.store(load, angular, 3)
        moment, (xx, yy, zz), (yz, zx, xy) = (
            vec.load(load, _MOMENT),
            vec.load(load, _SQUARES),
            vec.load(load, _PRODUCTS),
        )
        spin = (
            vec.dot((xx, xy, zx), angular),
            vec.dot((xy, yy, yz), angular),
            vec.dot((zx, yz, zz), angular),
        )
        force = vec.along(vec.cross(angular, moment), linear, load[_MASS])
        torque = vec.add(spin, vec.cross(moment, linear))
        above = link
        while above > 0:
            if table[above]["kind"] != FIXED:
                entry = vec.dot(vec.load(loads[above]), force) + vec.dot(vec.load(loads[above], 3), torque)
                normal[column, table[above]["column"]] += entry
                if above != link:
                    normal[table[above]["column"], column] += entry
            above = table[above]["parent"]


@kernel
def minimise(
    table: Table,
    goals: Goals,
    springs: Array,
    q: Array,
    poses: Array,
    enough: float,
    progress: float,
    iterations: int,
) -> tuple[float, int]:
    """Move `q` downhill within its limits, leaving `poses` and `goals` measured there. Gives cost and steps.

    Shapes are as for `measure`. Stops once the cost is at most `enough`, when a step would lower it by less
    than the share `progress`, or after `iterations` steps.
    """
    size = len(q)
    loads, normal, work = (
        np.empty((len(table), LOAD_SIZE)),
        np.empty((size, size)),
        np.empty((size + 6, size)),
    )
    pull, step, trial, low, high = (
        work[size + 1],
        work[size + 2],
        work[size + 3],
        work[size + 4],
        work[size + 5],
    )
    for i in range(size):
        q[i] = min(max(q[i], springs[LOWER, i]), springs[UPPER, i])
    cost = measure(table, goals, springs, q, poses)
    damping, steps, moved = _FIRST_DAMPING, 0, True
    while cost > enough and steps < iterations:
        steps += 1
        if moved:
            normal_equations(table, goals, poses, loads, normal, pull)
            for i in range(size):
                normal[i, i] += springs[STIFFNESS, i]
                pull[i] += springs[STIFFNESS, i] * (springs[REST, i] - q[i])
                low[i], high[i] = springs[LOWER, i] - q[i], springs[UPPER, i] - q[i]
        # Damping in step with the cost is strong far away, and gone at an exact solution.
        bounded_step(normal, pull, damping * cost + vec.TINY, low, high, step, work)
        promised = 0.0
        for i in range(size):
            trial[i] = min(max(q[i] + step[i], springs[LOWER, i]), springs[UPPER, i])
            promised += step[i] * pull[i]
        gain = cost - measure(table, goals, springs, trial, poses)
        moved = gain > 0.0
        if moved:
            cost -= gain
            for i in range(size):
                q[i] = trial[i]
        if not promised > progress * cost:
            break
        damping *= AFTER_GOOD if gain > _GOOD_GAIN * promised else AFTER_POOR if moved else AFTER_FAILED
    if not moved:
        measure(table, goals, springs, q, poses)
    return cost, steps
