"""The default solver: damped least squares within the joint limits, with restarts and priorities."""

import math

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import kernel, simd_kernel
from avatar.core.types import Array
from avatar.kinematics.ik.priorities import refine
from avatar.kinematics.ik.solver import REFUSED, Outcome, Solver, outcome, pose_problem
from avatar.kinematics.least_squares import Goals, minimise
from avatar.kinematics.motion import Table

RESTARTS = 96  # They bound the time that is spent on a target out of reach.
_SEEDS_PER_RESTART = 256  # Ranking a seed costs far less than descending from it.
# When each kind of descent gives up: at a step that gains less than this share, or after this many steps.
_FROM_START = (1e-3, 100)
_FROM_SEED = (0.1, 30)  # Soon, since another seed is cheaper than a slow descent.
_POLISH = (1e-6, 100)  # Late, since it gives the nearest pose to a target out of reach.
_WORTH_A_LEAP = 0.25  # Of the cost from the caller's start: half the distance.
_ANGLE_SQUARED = 4.0  # A small angle's square is this times 1 - cos² of the quaternions' half angle.


class DampedLeastSquares(Solver):
    """Levenberg-Marquardt. Fits any chain.

    Each restart begins at whichever of a fresh block of random configurations has its tip nearest
    the target. They are drawn once, from a fixed seed, so the same call always gives the same result.
    """

    name = "dls"

    def _prepare(self) -> None:
        shape = (RESTARTS, _SEEDS_PER_RESTART, len(self.joints))
        self._seeds = np.random.default_rng(0).uniform(*self.chain.span, shape)
        tips = [self.chain.pose(block, self.tip).T for block in self._seeds]
        self._seed_tips = np.array(tips, dtype=np.float32, order="C")

    def _solve(
        self, springs: Array, target: Array, q: Array, elbow: Array, cold: bool, anywhere: bool
    ) -> Outcome:
        steps = 0
        if not (cold or len(elbow)):  # Tracking is so quick that passing the seeds would take a fifth of it.
            miss, turn, steps = _track(self._table, self._goals, springs, target, q, self._enough)
            if miss <= self.tolerance and turn <= self.angle_tolerance:
                return miss, turn, steps
            steps = max(steps, 0)
        seeds, restarts = (self._seeds, self._seed_tips), RESTARTS if anywhere else 0
        problem = (self._table, self._goals, springs, target, q, self._enough)
        miss, turn, more = _search(*problem, elbow, *seeds, cold, restarts)
        return miss, turn, steps + more


@simd_kernel
def _nearest(tips: NDArray[np.float32], goal: np.void) -> int:
    """The column of `tips` `(7, N)` that would cost least."""
    single = np.float32
    target, weight = goal["target"], single(_ANGLE_SQUARED * goal["turn_weight"])
    x, y, z = single(target[0]), single(target[1]), single(target[2])
    qx, qy, qz, qw = single(target[3]), single(target[4]), single(target[5]), single(target[6])
    costs = np.empty(tips.shape[1], np.float32)
    for k in range(len(costs)):
        dx, dy, dz = tips[0, k] - x, tips[1, k] - y, tips[2, k] - z
        cosine = tips[3, k] * qx + tips[4, k] * qy + tips[5, k] * qz + tips[6, k] * qw
        costs[k] = dx * dx + dy * dy + dz * dz - weight * cosine * cosine
    best, least = 0, costs[0]
    for k in range(len(costs)):
        if costs[k] < least:
            best, least = k, costs[k]
    return best


@kernel
def _track(table: Table, template: Goals, springs: Array, target: Array, q: Array, enough: float) -> Outcome:
    goals, poses = template.copy(), np.empty((len(table), 7))
    if not pose_problem(goals, springs, q, poses, target, target[:0]):
        return REFUSED
    return outcome(goals, minimise(table, goals[:1], springs, q, poses, enough, *_FROM_START)[1])


@kernel
def _search(
    table: Table,
    template: Goals,
    springs: Array,
    target: Array,
    q: Array,
    enough: float,
    elbow: Array,
    seeds: Array,
    seed_tips: NDArray[np.float32],
    cold: bool,
    restarts: int,
) -> Outcome:
    goals, poses, trial = template.copy(), np.empty((len(table), 7)), np.empty(len(q))
    if not pose_problem(goals, springs, q, poses, target, elbow):
        return REFUSED
    tip, cost, steps = goals[:1], math.inf, 0
    if not cold:
        cost, steps = minimise(table, tip, springs, q, poses, enough, *_FROM_START)
    # Out of reach, a somewhat nearer pose is not worth a leap away from the caller's start.
    to_beat = _WORTH_A_LEAP * cost
    for block in range(restarts):
        if cost <= enough:
            break
        seed = _nearest(seed_tips[block], goals[0])
        for i in range(len(q)):
            trial[i] = seeds[block, seed, i]
        reached, taken = minimise(table, tip, springs, trial, poses, enough, *_FROM_SEED)
        steps += taken
        if reached <= max(to_beat, enough):
            cost = to_beat = reached
            for i in range(len(q)):
                q[i] = trial[i]
    if cost > enough:
        steps += minimise(table, tip, springs, q, poses, enough, *_POLISH)[1]
    if len(elbow):
        steps += refine(table, goals, len(tip), springs, q, poses, enough)
    return outcome(goals, steps)
