"""Looking for another posture that serves an arm's aim, and for a clear way to it."""

import math
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.kinematics.motion import forward
from avatar.robots.collision.contacts import least_gap
from avatar.robots.control.goal import seek
from avatar.robots.control.pursuit import is_clear
from avatar.robots.control.state import HOLDING, RAMPING, TRUST, Control

_STARTS = 12  # besides home
_SPREAD = 1.0  # rad about home, for those starts and for waypoints
_ITERATIONS, _SETTLED = 30, 0.001  # at most, and the stride in m that ends them
_WORTH_IT = 0.05  # reaches by which the miss must fall, besides being halved
_SAME = 0.5  # rad within which two solutions are one posture
_TRAVEL = 0.03  # reaches of miss that a radian further from home is as bad as


class Posture(NamedTuple):
    """All joints `q`, and how far one arm's tool then is from its aim: in reaches, its angle included."""

    q: Array
    miss: float

    def beats(self, miss: float) -> bool:
        """Whether it is worth the way from a posture with this `miss`."""
        return 2 * self.miss + _WORTH_IT < miss


class Postures:
    """Solves one arm from several starts, as the controller would, while the rest stays where it is."""

    def __init__(self, control: Control, home: Array) -> None:
        self._control, self._home, self._rng = control, home, np.random.default_rng(0)
        starts = [home, *self._rng.normal(home, _SPREAD, (_STARTS, len(home)))]
        self._starts = [cycle(starts) for _ in control.limbs]

    def helps(self, arm: int) -> bool:
        """Whether the next start leads to a posture much nearer the aim. It tries one, to be quick."""
        there = self._solve(arm, next(self._starts[arm]))
        return there.beats(miss_of(self._control.limbs[arm])) and there.beats(
            self._solve(arm, self._control.goal).miss
        )

    def route(self, arm: int, afresh: bool) -> list[Array]:
        """The waypoints to the best posture that a clear way leads to; none if the arm is already in it.

        An arm that starts `afresh` takes the posture that home leads to, unless its own is much better.
        """
        here = self._solve(arm, self._control.goal)
        if afresh:
            usual = self._solve(arm, self._home)
            found = [] if here.beats(usual.miss) or not math.isfinite(usual.miss) else [usual]
        else:
            found = [self._solve(arm, start) for start in islice(self._starts[arm], _STARTS + 1)]
            found = [posture for posture in found if posture.beats(here.miss)]
        for posture in sorted(found, key=lambda each: each.miss + _TRAVEL * math.dist(each.q, self._home)):
            if np.abs(posture.q - here.q).max() > _SAME and (way := self.way_to(arm, posture.q)):
                return way
        return []

    def _solve(self, arm: int, start: Array) -> Posture:
        control = self._control
        limbs, goal = control.limbs.copy(), self._with_arm(arm, start)
        limbs["state"], limbs["pace"], limbs["trust"] = HOLDING, math.inf, TRUST[1]
        limbs["state"][arm] = RAMPING
        clear = _settle(control._replace(limbs=limbs, goal=goal, q=goal, poses=control.poses.copy()), arm)
        return Posture(goal, miss_of(limbs[arm]) if clear else math.inf)

    def _with_arm(self, arm: int, q: Array) -> Array:
        limb, out = self._control.limbs[arm], self._control.goal.copy()
        columns = slice(limb["first"], limb["end"])
        out[columns] = np.clip(q, *self._control.bounds)[columns]
        return out

    def way_to(self, arm: int, end: Array) -> list[Array]:
        """The waypoints to the joints `end`: straight there, by one more, or none if no way is clear."""
        control, start = self._control, self._control.goal
        scratch = start.copy(), control.poses.copy()
        if is_clear(control, start, end, *scratch):
            return [end]
        for spread in np.linspace(0.0, 2 * _SPREAD, 4 * _STARTS):
            middle = self._with_arm(arm, self._rng.normal(0.5 * (start + end), spread))
            if is_clear(control, start, middle, *scratch) and is_clear(control, middle, end, *scratch):
                return [middle, end]
        return []


def miss_of(limb: np.void) -> float:
    """How far a limb's goal leaves its tool from the aim, in reaches, its angle included."""
    return (limb["miss"] + limb["lever"] * limb["angle"]) / limb["reach"]


@kernel
def _settle(control: Control, arm: int) -> bool:
    """Seek with no limit on speed. Returns whether the goal ends clear."""
    forward(control.table, control.goal, control.poses)
    for _ in range(_ITERATIONS):
        seek(control, 0.0, 1.0, control.goal, math.inf)
        if control.limbs[arm].stride < _SETTLED:
            break
    return least_gap(control.obstacles, control.poses, 0.0) >= 0.0
