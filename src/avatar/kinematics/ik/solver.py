"""What every IK solver offers."""

import math
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.quaternions import mat2quat

from avatar.core.errors import AvatarError
from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.least_squares import GOAL, LOWER, UPPER, Goals, measure, new_springs
from avatar.kinematics.motion import Table
from avatar.kinematics.tree import Tree

Outcome = tuple[float, float, int]
"""Position error, angle error and iterations. The iterations are negative if the input was bad."""
REFUSED: Outcome = (0.0, 0.0, -1)
NO_ELBOW = np.empty(0)
MAX_JOINTS = 200
_SHORTEST_CHAIN = 0.1  # Metres, so that a bare wrist still has a length to weigh its turns by.
_TURN_LEVER = 0.2  # A radian of error counts as this share of the chain's length.
_RIGID = 1e-3  # How far a matrix may be from a rotation: four printed decimals are within it.
_FARTHEST = 1e100  # Metres. Beyond it a cost would overflow.
_NEAR_UNIT = (0.8, 1.22)  # A target's squared quaternion length: within about a tenth of 1.
_REAL_GAIN = 0.9  # The cost must fall to this share for a descent to count as getting on.
_BEST_COST, _LAST_GAIN, _SINCE_GAIN = -3, -2, -1  # In `progress`: two costs, and the calls since the second.


class UnfitError(AvatarError):
    """A solver cannot work on a chain."""

    def __init__(self, solver: str, cause: str) -> None:
        super().__init__(f"the {solver} solver does not fit this chain: {cause}. The dls solver fits any")


class Solution(NamedTuple):
    """The best configuration found, which is always within the joint limits.

    Attributes:
        q: A value for each of the solver's `joints`.
        converged: Whether both errors are within the solver's tolerances.
        position_error: The tip's distance from the target, in metres.
        angle_error: Its angle from the target, in radians; 0 if the target has no orientation.
    """

    q: Array
    converged: bool
    position_error: float
    angle_error: float
    iterations: int


class Solver:
    """Inverse kinematics for the chain from `base`, by default the root, to `tip`.

    Args:
        elbow: The link whose origin should go to the elbow target, if `solve` is to be given one.
        tolerance: The distance from the target that counts as there, in metres.
        angle_tolerance: Likewise in radians.
    """

    name: ClassVar[str]

    def __init__(
        self,
        tree: Tree,
        tip: str,
        *,
        base: str | None = None,
        elbow: str | None = None,
        tolerance: float = 1e-4,
        angle_tolerance: float = 1e-3,
    ) -> None:
        if not (0 < tolerance < math.inf and 0 < angle_tolerance < math.inf):
            raise AvatarError("tolerances must be positive")
        self.chain = tree.chain(*filter(None, (tip, elbow)), base=base)
        self.tip, self.elbow, self.joints = tip, elbow, self.chain.joints
        if not self.chain.chain(tip).joints:
            raise AvatarError(f"no joint moves {tip} relative to {self.chain.links[0]}")
        if len(self.chain.moving) > MAX_JOINTS:
            raise AvatarError(f"{len(self.chain.moving)} joints move {tip}, but the limit is {MAX_JOINTS}")
        self.tolerance, self.angle_tolerance = tolerance, angle_tolerance
        self._table, self._springs = self.chain.table, new_springs(self.chain)
        self._length = max(
            float(np.linalg.norm(self._table["origin"][2:, :3], axis=1).sum()), _SHORTEST_CHAIN
        )
        self._goals = np.zeros(2, GOAL)
        self._goals["link"] = self.chain.index(tip), self.chain.index(elbow or tip)
        self._goals["weight"] = 1.0
        self._goals["turn_weight"][0] = turn_weight = (_TURN_LEVER * self._length) ** 2
        self._enough = min(tolerance**2, turn_weight * angle_tolerance**2)
        self._middle, self._shape = self.chain.middle, (len(self.joints),)
        self._prepare()

    def solve(
        self,
        target: ArrayLike,
        start: ArrayLike | None = None,
        elbow: ArrayLike | None = None,
        within: Array | None = None,
    ) -> Solution:
        """Put the tip on `target`: `x y z`, `x y z qx qy qz qw` or a 4x4 matrix, in the base's frame.

        Args:
            target: Where the tip should be, in metres.
            start: `(joints,)` where the search begins, such as the last solution.
            elbow: `(3,)` a point for the elbow link to approach, with whatever freedom the tip leaves.
            within: `(2, joints)` tighter lower and upper bounds. The search then never restarts.
        """
        goal, q = (
            np.ascontiguousarray(target, float),
            np.array(self._middle if start is None else start, float),
        )
        if goal.ndim != 1:
            goal = _from_matrix(goal)
        if q.shape != self._shape:
            raise AvatarError(f"start needs one value for each of {', '.join(self.joints)}")
        springs = self._springs if within is None else self._narrowed(within)
        point = NO_ELBOW if elbow is None else self._elbow_point(elbow)
        miss, turn, iterations = self._solve(springs, goal, q, point, start is None, within is None)
        if iterations < 0:
            raise AvatarError(
                f"a target is x y z, with or without a unit quaternion x y z w, and it and the start"
                f" must be finite; got {goal.tolist()} and {q.tolist()}"
            )
        return Solution(q, miss <= self.tolerance and turn <= self.angle_tolerance, miss, turn, iterations)

    def _narrowed(self, within: Array) -> Array:
        springs = self._springs.copy()
        springs[:2] = np.minimum(np.maximum(within, springs[LOWER]), springs[UPPER])
        return springs

    def _elbow_point(self, elbow: ArrayLike) -> Array:
        point = np.array(elbow, float)
        if self.elbow is None or point.shape != (3,) or not math.isfinite(point.sum()):
            raise AvatarError("an elbow target is a finite x y z, and needs a solver made with an elbow link")
        return point

    def _prepare(self) -> None:
        """Study the chain, and raise `UnfitError` if this method cannot solve it."""

    def _solve(
        self, springs: Array, target: Array, q: Array, elbow: Array, cold: bool, anywhere: bool
    ) -> Outcome:
        """Change `q` in place. `cold` means that no start was given, `anywhere` that it may restart."""
        goals, poses = self._goals.copy(), np.empty((len(self._table), 7))
        if not pose_problem(goals, springs, q, poses, target, elbow):
            return REFUSED
        steps = self._reach(goals, springs, q, poses, len(elbow) > 0)
        measure(self._table, goals, springs, q, poses)
        return outcome(goals, steps)

    def _reach(self, goals: Goals, springs: Array, q: Array, poses: Array, elbow: bool) -> int:
        """Go towards both goals if there is an `elbow` target, then to the tip's alone. Gives the steps."""
        steps = self._descend(goals, springs, q, poses) if elbow else 0
        return steps + self._descend(goals[:1], springs, q, poses)

    def _descend(self, goals: Goals, springs: Array, q: Array, poses: Array) -> int:
        """Move `q` towards `goals`, and count the iterations."""
        raise NotImplementedError


def _from_matrix(matrix: Array) -> Array:
    rigid = matrix.shape == (4, 4) and np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=_RIGID)
    if not rigid or np.linalg.det(matrix[:3, :3]) < 0 or matrix[3, :3].any():
        raise AvatarError(
            f"a target matrix must be one rigid 4x4 transform; this one has shape {matrix.shape}"
        )
    return np.concatenate([matrix[:3, 3], np.roll(mat2quat(matrix[:3, :3]), -1)])


@kernel
def pose_problem(goals: Goals, springs: Array, q: Array, poses: Array, target: Array, elbow: Array) -> bool:
    """Set the tip's and elbow's goals, put the base at the origin and clip `q`. False for bad input."""
    if len(target) != 3 and len(target) != 7:
        return False
    position = vec.load(target)
    turn = quat.load(target) if len(target) == 7 else quat.IDENTITY
    if not (vec.norm(position) < _FARTHEST and _NEAR_UNIT[0] < quat.dot(turn, turn) < _NEAR_UNIT[1]):
        return False
    for i in range(len(q)):
        if not math.isfinite(q[i]):
            return False
    clip(q, springs)
    vec.store(goals[0]["target"], position)
    quat.store(goals[0]["target"], quat.normalise(turn))
    if len(target) == 3:
        goals[0]["turn_weight"] = 0.0
    vec.store(goals[1]["target"], vec.load(elbow) if len(elbow) else (math.nan, math.nan, math.nan))
    vec.store(poses[0], vec.ZERO)
    quat.store(poses[0], quat.IDENTITY)
    return True


@kernel
def outcome(goals: Goals, steps: int) -> Outcome:
    """The result, once `goals` have been measured."""
    return vec.norm(vec.load(goals[0]["error"])), vec.norm(vec.load(goals[0]["error"], 3)), steps


@kernel
def clip(q: Array, springs: Array) -> None:
    """Bring `q` within its bounds."""
    for i in range(len(q)):
        q[i] = min(max(q[i], springs[LOWER, i]), springs[UPPER, i])


@kernel
def new_progress(q: Array) -> Array:
    """What `finished` remembers: the best q `(joints,)`, and three numbers after it."""
    progress = np.empty(len(q) + 3)
    progress[_BEST_COST], progress[_LAST_GAIN], progress[_SINCE_GAIN] = math.inf, math.inf, 0.0
    return progress


@kernel
def finished(
    table: Table,
    goals: Goals,
    springs: Array,
    q: Array,
    poses: Array,
    progress: Array,
    enough: float,
    patience: int,
) -> bool:
    """Clip and measure `q`, and say whether to stop. If so, `q` is put back to the best so far.

    It is time to stop when the cost is `enough`, or has not fallen by a tenth in `patience` calls.
    """
    clip(q, springs)
    cost = measure(table, goals, springs, q, poses)
    if cost <= progress[_BEST_COST]:
        progress[_BEST_COST] = cost
        for i in range(len(q)):
            progress[i] = q[i]
    progress[_SINCE_GAIN] += 1.0
    if cost < _REAL_GAIN * progress[_LAST_GAIN]:
        progress[_LAST_GAIN], progress[_SINCE_GAIN] = cost, 0.0
    if cost > enough and progress[_SINCE_GAIN] < patience:
        return False
    for i in range(len(q)):
        q[i] = progress[i]
    return True
