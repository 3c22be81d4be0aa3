"""Choosing a whole posture for an aim, for an arm to travel to."""

import math
from itertools import cycle
from typing import NamedTuple

import numpy as np

from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.ik.priorities import refine
from avatar.kinematics.least_squares import GOAL, Goals, measure, minimise
from avatar.kinematics.motion import forward
from avatar.robots.collision.clearance import measure_gaps
from avatar.robots.control.objectives import TURN_WEIGHT
from avatar.robots.model.robot import Robot

_RESTARTS = 12
_REACHED = 1e-3
_STRIDE = 0.05  # rad between the poses at which a way is checked
_ENOUGH = (0.1 * _REACHED) ** 2
_FIRM_TURN = 0.04  # For arms that can match any orientation; it converges faster than the servo's weight.


class Posture(NamedTuple):
    """An arm's joints, and how well they serve an aim.

    Attributes:
        miss: The hand's distance from it in reaches, plus the deepest overlap in metres.
        angle: The hand's angle from it; 0 for an arm with too few joints to match it.
        cost: Those two, the swivel's error, and the way there from the arm's pose and from home.
    """

    q: Array
    miss: float
    angle: float
    cost: float


class Postures:
    """Solves one arm's `hands` goal within `springs`, while any other arm stays where it is in `q`."""

    def __init__(self, robot: Robot, hands: Goals, springs: Array) -> None:
        self._robot, self._hands, self._springs = robot, hands, springs
        self._poses = robot.chain.poses(robot.home)
        self._ends, self._gaps = np.empty((len(robot.capsules), 6)), np.empty(len(robot.pairs))
        self._rng = np.random.default_rng(0)
        self._starts = robot.home + self._rng.normal(0.0, 1.0, (_RESTARTS, len(robot.home)))
        self._next_starts = [cycle(self._starts) for _ in robot.arms]

    def best(self, arm: int, aim: Array, q: Array) -> Posture:
        """The better of those that `q` and home lead to, or of more if neither reaches."""
        found = [self.solve(arm, aim, q, q)]
        for start in (self._robot.home, *self._starts):
            found.append(self.solve(arm, aim, start, q))
            if any(posture.miss + _FIRM_TURN * posture.angle < _REACHED for posture in found):
                break
        return min(found, key=lambda posture: posture.cost)

    def another(self, arm: int, aim: Array, q: Array) -> Posture:
        """A quick look round: the better of those that home and one more start, a new one, lead to."""
        starts = self._robot.home, next(self._next_starts[arm])
        return min((self.solve(arm, aim, start, q) for start in starts), key=lambda posture: posture.cost)

    def waypoint(self, arm: int, q: Array, posture: Array) -> Array | None:
        """Joint values with a clear straight way from `q` and on to `posture`, if a few tries find any."""
        columns, anatomy = self._robot.columns[arm], self._robot.arms[arm]
        middle, end = q.copy(), q.copy()
        end[columns] = posture
        for spread in np.linspace(0.0, 1.5, _RESTARTS):
            guess = self._rng.normal(0.5 * (q[columns] + posture), spread)
            middle[columns] = np.clip(guess, anatomy.lower, anatomy.upper)
            if self._is_clear(q, middle) and self._is_clear(middle, end):
                return middle[columns]
        return None

    def solve(self, index: int, aim: Array, start: Array, q: Array, swivel: bool = True) -> Posture:
        """The posture that `start` leads to. Without `swivel`, the elbow is left where it comes."""
        robot, arm, columns = self._robot, self._robot.arms[index], self._robot.columns[index]
        table, springs, poses = robot.chain.table, self._springs, self._poses
        solved, goals, way = q.copy(), self._goals(index, aim), vec.load(aim, 7)
        solved[columns] = start[columns]
        if minimise(table, goals[:1], springs, solved, poses, _ENOUGH, 1e-3, 60)[0] > _REACHED**2:
            goals["turn_weight"][0] = min(goals["turn_weight"][0], TURN_WEIGHT)  # The position comes first.
            minimise(table, goals[:1], springs, solved, poses, _ENOUGH, 1e-2, 20)
        overlap = self._overlap()
        if swivel and arm.swivels and any(way):
            turned = solved.copy()
            refine(table, goals, 1, springs, turned, poses, _ENOUGH)
            if (then := self._overlap()) <= overlap:
                solved, overlap = turned, then
        measure(table, goals, springs, solved, poses)
        wrist, elbow = (vec.load(point) for point in goals["at"] - arm.shoulder)
        askew = vec.norm(way) * abs(vec.angle_about(vec.unit(wrist), elbow, way)) * arm.swivels
        error, joints = goals["error"][0].tolist(), solved[columns]
        miss, angle = math.hypot(*error[:3]) / arm.reach + overlap, math.hypot(*error[3:]) * arm.turns
        travel = 0.5 * math.dist(joints, q[columns]) + 0.8 * math.dist(joints, arm.home)
        return Posture(joints, miss, angle, 100 * miss + 10 * angle + 3 * askew + travel)

    def _goals(self, index: int, aim: Array) -> Goals:
        """The hand's goal, and a point that draws the elbow the way of the aim."""
        arm, goals = self._robot.arms[index], np.zeros(2, GOAL)
        goals[0], elbow = self._hands[index], goals[1]
        goals["target"][0] = *aim[:3], *quat.multiply(quat.load(aim), quat.inverse(quat.load(arm.hand)))
        if arm.turns:
            goals["turn_weight"][0] = _FIRM_TURN
        elbow["link"], elbow["point"], elbow["weight"] = self._robot.chain.index(arm.elbow_link), arm.elbow, 1
        elbow["target"][:3] = (arm.shoulder + aim[:3] + arm.reach * np.array(vec.unit(vec.load(aim, 7)))) / 2
        return goals

    def _is_clear(self, start: Array, end: Array) -> bool:
        for q in np.linspace(start, end, math.ceil(np.abs(end - start).max() / _STRIDE) + 1):
            forward(self._robot.chain.table, q, self._poses)
            if self._overlap() > 0.0:
                return False
        return True

    def _overlap(self) -> float:
        measure_gaps(self._robot.capsules, self._robot.pairs, self._poses, self._ends, self._gaps)
        return -self._gaps.min(initial=0.0)
