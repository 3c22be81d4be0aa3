"""Task priorities: a lesser task gets only the freedom that the greater ones leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError
from avatar.core.jit import kernel
from avatar.core.types import UNIT_TOLERANCE, Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, pose
from avatar.kinematics.bounded import bounded_step
from avatar.kinematics.least_squares import (
    AFTER_FAILED,
    AFTER_GOOD,
    AFTER_POOR,
    GOAL,
    LOAD_SIZE,
    LOWER,
    UPPER,
    Goals,
    measure,
    minimise,
    new_springs,
    normal_equations,
)
from avatar.kinematics.motion import Table
from avatar.kinematics.tree import Tree

_LESSER = 1e-6  # So light that a step barely disturbs the greater goals. What it does is then undone.
_TURN_WEIGHT = 0.04  # m²/rad²: a radian counts as 20 cm, about a hand's length.
# When a descent gives up: at a step that gains less than this share, or after this many steps.
_FIRST_LEVEL = (1e-9, 500)  # Late, since the lesser tasks hold whatever it reaches.
_CORRECTION = (0.01, 10)  # Soon, since a shorter slide is cheaper than a long way back.
_LEAST_GAIN, _MOST_STEPS = 1e-5, 200  # The same, for the slides.
_FIRST_DAMPING = 0.3  # Times the cost. With `_GOOD_GAIN`, warier than in `minimise`: slides leave a curve.
_GOOD_GAIN = 0.7
_LEAST_DAMPING = 1e-14  # Keeps the system solvable, and is still far below `_LESSER`.


@dataclass(frozen=True, eq=False)
class Task:
    """The link's origin should be at `target`: `x y z`, or a pose, in the root's frame.

    Priority 0 comes first. Tasks of equal priority share the error according to `weight`.
    """

    link: str
    target: ArrayLike
    priority: int = 0
    weight: float = 1.0


def solve_tasks(
    tree: Tree, tasks: Sequence[Task], start: ArrayLike | None = None, tolerance: float = 1e-5
) -> tuple[Array, Array]:
    """`q` `(joints,)` for the whole tree, and each task's remaining metres and radians `(tasks, 2)`.

    `start` is `(joints,)`, by default the middle of the limits. `tolerance` is in metres.
    """
    order = sorted(range(len(tasks)), key=lambda index: tasks[index].priority)
    goals = np.array([_goal(tree, tasks[index]) for index in order], GOAL)
    q = np.array(tree.middle if start is None else start, float)
    if not len(goals) or q.shape != (len(tree.joints),) or not np.isfinite(q).all():
        raise AvatarError(f"expected some tasks, and a finite start for each of {', '.join(tree.joints)}")
    poses, springs = tree.poses(q), new_springs(tree)
    ends = list(accumulate(len(list(level)) for _, level in groupby(sorted(task.priority for task in tasks))))
    minimise(tree.table, goals[: ends[0]], springs, q, poses, tolerance**2, *_FIRST_LEVEL)
    for held, end in pairwise(ends):
        refine(tree.table, goals[:end], held, springs, q, poses, tolerance**2)
    return q, np.linalg.norm(goals["error"].reshape(-1, 2, 3), axis=2)[np.argsort(order)]


def _goal(tree: Tree, task: Task) -> tuple[object, ...]:
    target = np.array(task.target, float)
    full = pose(target) if target.shape == (3,) else target
    if (
        full.shape != (7,)
        or not np.isfinite(full).all()
        or not abs(np.linalg.norm(full[3:]) - 1) < UNIT_TOLERANCE
    ):
        raise AvatarError(f"the target of {task.link} must be x y z, with or without a unit quaternion")
    if not task.weight > 0:
        raise AvatarError(f"the weight of {task.link} must be positive")
    turn_weight = task.weight * _TURN_WEIGHT * (len(target) == len(IDENTITY))
    return (tree.index(task.link), vec.ZERO, full, task.weight, turn_weight, vec.ZERO, np.zeros(6))


@kernel
def refine(
    table: Table, goals: Goals, held: int, springs: Array, q: Array, poses: Array, enough: float
) -> int:
    """Lower the cost of `goals[held:]`, at no cost to the goals before them. Returns the steps taken.

    Each step slides along the greater goals' solutions, and is then corrected back onto them.
    """
    size, blend, trial = len(q), goals.copy(), q.copy()
    loads, normal, work = (
        np.empty((len(table), LOAD_SIZE)),
        np.empty((size, size)),
        np.empty((size + 5, size)),
    )
    pull, step, low, high = work[size + 1], work[size + 2], work[size + 3], work[size + 4]
    if measure(table, blend[:held], springs, q, poses) > enough:
        for index in range(held):  # What cannot be reached is held where it got to.
            vec.store(blend[index]["target"], vec.load(blend[index]["at"]))
            for part in range(3, 7):
                blend[index]["target"][part] = poses[blend[index]["link"], part]
    for index in range(held, len(goals)):
        blend[index]["weight"] *= _LESSER
        blend[index]["turn_weight"] *= _LESSER
    cost, damping, steps = measure(table, blend[held:], springs, q, poses), _FIRST_DAMPING, 0
    while cost > _LESSER * enough and steps < _MOST_STEPS:
        measure(table, blend, springs, q, poses)
        for index in range(held):
            for part in range(6):
                blend[index]["error"][part] = 0.0
        normal_equations(table, blend, poses, loads, normal, pull)
        for i in range(size):
            low[i], high[i] = springs[LOWER, i] - q[i], springs[UPPER, i] - q[i]
        bounded_step(normal, pull, damping * cost + _LEAST_DAMPING, low, high, step, work)
        promised = 0.0
        for i in range(size):
            trial[i] = q[i] + step[i]
            promised += step[i] * pull[i]
        if not promised > _LEAST_GAIN * cost:
            break
        disturbance, taken = minimise(table, blend[:held], springs, trial, poses, enough, *_CORRECTION)
        gain, steps = cost - measure(table, blend[held:], springs, trial, poses), steps + taken + 1
        moved = disturbance <= enough and gain > 0.0
        if moved:
            cost -= gain
            for i in range(size):
                q[i] = trial[i]
        damping *= AFTER_FAILED if not moved else AFTER_GOOD if gain > _GOOD_GAIN * promised else AFTER_POOR
    measure(table, goals, springs, q, poses)
    return steps
