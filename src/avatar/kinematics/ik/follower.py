"""Following a moving target within the joints' speed limits."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError
from avatar.core.types import SMALLEST, Array
from avatar.kinematics.ik.solver import Solution, Solver

PATIENCE = 0.2
"""Seconds of being stuck short of the target, after which another way to it is looked for."""

_WHILE_SATURATED = 0.2  # Patience runs out this much more slowly while a joint is at full speed.
_FULL_SPEED = 0.99  # The share of a joint's limit that counts as that.
_CANDIDATES = 24  # Random starts from which to look for another posture.
_WAYPOINTS = 7  # At which the tip's deviation is measured on the way to one.
_LEAST_DEVIATION = 0.01  # Metres added to it, so that among harmless ways the shortest wins.
_STARTS, _FORESIGHT = 32, 2000  # `lasting_start` tries this many starts, on this many steps.
_CENTRING = 0.9  # Of the last step's size, at a limit. Below 1, so that it dies away with the motion.
_UNLIMITED = 1e9  # Stands for an infinite speed, whose product with no time at all would be NaN.
_NARROWEST = 1e-9  # Half the range of a locked joint, for dividing by.
_HEADROOM = 0.9999  # Keeps speeds within the limits even after the values are rounded for a file.


class Follower:
    """Solves targets in sequence, and never moves a joint faster than `speed`, by default the URDF's.

    A target that moves too fast, as at a singularity, is trailed as closely as the limits allow. If a
    joint limit blocks the way and another posture reaches the target, the arm travels to that posture.
    """

    def __init__(
        self, solver: Solver, start: ArrayLike | None = None, speed: ArrayLike | None = None
    ) -> None:
        self.solver, self._start = solver, solver.chain.middle if start is None else start
        self.speed = np.minimum(solver.chain.speed, math.inf if speed is None else speed)
        if not (self.speed > 0).all():
            raise AvatarError("speed limits must be positive")
        self._limits = np.array([solver.chain.lower, solver.chain.upper])
        self._rates = _HEADROOM * np.minimum(self.speed, _UNLIMITED)
        self._last: tuple[float, Array] | None = None
        self._detour: Array | None = None
        self._target = np.empty(0)
        self._stuck = self._moved = 0.0
        self._middle, self._half = (
            solver.chain.middle,
            np.maximum(np.ptp(self._limits, axis=0) / 2, _NARROWEST),
        )

    def step(self, time: float, target: ArrayLike, elbow: ArrayLike | None = None) -> Solution:
        """The configuration at `time`, in seconds. The first call solves from `start`, at any distance."""
        if not math.isfinite(time) or (self._last is not None and time < self._last[0]):
            raise AvatarError(f"time must be finite and never run backwards, but is {time}")
        if np.array_equal(target, self._target):
            self._moved = 0.0
        if self._last is None:
            solution = self.solver.solve(target, self._start, elbow)
        else:
            solution = self._advance(time - self._last[0], self._last[1], target, elbow)
            self._moved = float(np.abs(solution.q - self._last[1]).max())
        self._last, self._target = (time, solution.q.copy()), np.array(target)
        return solution

    def _nudge(self, q: Array) -> Array:
        """A step away from the limits. The solver undoes all of it that would move the tip.

        Without it, an arm with joints to spare drifts into its limits. It stops when the target does.
        """
        nearness = (q - self._middle) / self._half
        return -_CENTRING * self._moved * nearness * np.abs(nearness)

    def _advance(self, dt: float, q: Array, target: ArrayLike, elbow: ArrayLike | None) -> Solution:
        solver, stride = self.solver, self._rates * dt
        box = np.array([q - stride, q + stride])
        if self._detour is None:
            solution = solver.solve(target, q + self._nudge(q), elbow, box)
            if solution.converged:
                self._stuck = 0.0
                return solution
            saturated = (np.abs(solution.q - q) >= _FULL_SPEED * stride).any()
            self._stuck += dt * (_WHILE_SATURATED if saturated else 1.0)
            if self._stuck < PATIENCE:
                return solution
            self._stuck, other = 0.0, solver.solve(target, solution.q, elbow)
            if not other.converged:
                return solution
            self._detour = self._least_disturbing(q, other.q, target, elbow)
        self._detour = solver.solve(target, self._detour, elbow, self._limits).q
        steps = np.max(np.abs(self._detour - q) / (stride + SMALLEST))
        box[:] = q + (self._detour - q) / max(steps, 1.0)
        if steps <= 1.0:
            self._detour = None
        return solver.solve(target, q, None, box)

    def _least_disturbing(self, q: Array, found: Array, target: ArrayLike, elbow: ArrayLike | None) -> Array:
        """Of `found` and other postures that reach `target`, the one on whose way the tip deviates least."""
        solver, chain = self.solver, self.solver.chain
        starts = np.random.default_rng(0).uniform(*chain.span, (_CANDIDATES, len(q)))
        solutions = (solver.solve(target, start, elbow, self._limits) for start in starts)
        postures = np.array([found, *(solution.q for solution in solutions if solution.converged)])
        tips = chain.pose(np.linspace(q, postures, _WAYPOINTS), solver.tip)[..., :3]
        deviations = np.linalg.norm(tips - tips[-1], axis=-1).mean(axis=0)
        return postures[np.argmin((deviations + _LEAST_DEVIATION) * np.abs(postures - q).max(axis=1))]


def lasting_start(
    solver: Solver, steps: Sequence[tuple[float, Array, Array | None]], speed: ArrayLike | None = None
) -> Array:
    """The start from which a `Follower` stays on target longest, for `steps` that are known in advance.

    A path often suits only some of the postures that reach its first target.
    """
    chain, steps = solver.chain, steps[:_FORESIGHT]
    best, longest = chain.middle, 0
    for start in (chain.middle, *np.random.default_rng(0).uniform(*chain.span, (_STARTS, len(chain.joints)))):
        follower = Follower(solver, start, speed)
        lasted = next(
            (row for row, step in enumerate(steps) if not follower.step(*step).converged), len(steps)
        )
        if lasted > longest:
            best, longest = start, lasted
        if longest == len(steps):
            break
    return best
