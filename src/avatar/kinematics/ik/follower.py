"""Following a moving target within the joints' speed limits."""

import math

import numpy as np
from numpy.typing import ArrayLike

from avatar.errors import AvatarError
from avatar.geometry import Array
from avatar.kinematics.ik.solver import Solution, Solver
from avatar.kinematics.least_squares import LOWER, UPPER, new_springs

PATIENCE = 0.2
"""Seconds of being stuck short of the target, after which another way to it is looked for."""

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
        self._limits, self._box = new_springs(solver.chain), new_springs(solver.chain)
        self._rates = _HEADROOM * np.minimum(self.speed, 1e9)
        self._last: tuple[float, Array] | None = None
        self._detour: Array | None = None
        self._stuck = 0.0

    def step(self, time: float, target: ArrayLike, elbow: ArrayLike | None = None) -> Solution:
        """The configuration at `time`, in seconds. The first call solves from `start`, at any distance."""
        if not math.isfinite(time) or (self._last is not None and time < self._last[0]):
            raise AvatarError(f"time must be finite and never run backwards, but is {time}")
        if self._last is None:
            solution = self.solver.solve(target, self._start, elbow)
        else:
            solution = self._advance(time - self._last[0], self._last[1], target, elbow)
        self._last = (time, solution.q.copy())
        return solution

    def _advance(self, dt: float, q: Array, target: ArrayLike, elbow: ArrayLike | None) -> Solution:
        solver, box, stride = self.solver, self._box, self._rates * dt
        np.maximum(q - stride, self._limits[LOWER], out=box[LOWER])
        np.minimum(q + stride, self._limits[UPPER], out=box[UPPER])
        if self._detour is None:
            solution = solver.solve_within(box, target, q, elbow, False)
            if solution.converged:
                self._stuck = 0.0
                return solution
            if (np.abs(solution.q - q) < 0.99 * stride).all():
                self._stuck += dt
            if self._stuck < PATIENCE:
                return solution
            self._stuck, other = 0.0, solver.solve(target, solution.q, elbow)
            if not other.converged:
                return solution
            self._detour = other.q
        self._detour = solver.solve_within(self._limits, target, self._detour, elbow, False).q
        box[LOWER] = box[UPPER] = np.clip(self._detour, box[LOWER], box[UPPER])
        if (box[LOWER] == self._detour).all():
            self._detour = None
        return solver.solve_within(box, target, q, None, False)
