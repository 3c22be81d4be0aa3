"""Choosing a whole posture for an aim, for an arm to ramp to."""

import math
from typing import NamedTuple

import numpy as np

from avatar.geometry import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.axes import angle_about
from avatar.kinematics.ik.priorities import refine
from avatar.kinematics.least_squares import GOAL, Goals, minimise
from avatar.robots.clearance import measure_gaps
from avatar.robots.robot import Robot

_RESTARTS = 12
_REACHED = 1e-3
_TURN_WEIGHT = 0.04  # For arms that can match any orientation; it converges faster than the servo's.
_WOUND_UP = 1.5  # rad further from home than there is any need to be


class Posture(NamedTuple):
    """An arm's joints, the hand's miss in reaches, the deepest overlap in metres, and the swivel's miss."""

    q: Array
    miss: float
    overlap: float
    swivel: float

    @property
    def reaches(self) -> bool:
        """Whether the hand is on its aim, and the arm clear."""
        return self.miss <= _REACHED and self.overlap == 0


class Postures:
    """Solves one arm's `goals` within `springs`, while any other arm stays where it is in `q`."""

    def __init__(self, robot: Robot, goals: Goals, springs: Array) -> None:
        self._robot, self._hands, self._springs = robot, goals, springs
        self._poses = robot.chain.poses(robot.home)
        self._ends, self._gaps = np.empty((len(robot.capsules), 6)), np.empty(len(robot.pairs))
        spread = np.random.default_rng(0).normal(0.0, 1.0, (_RESTARTS, len(robot.home)))
        self._starts = np.vstack([robot.home, robot.home + spread])

    def near(self, arm: int, aim: Array, q: Array, swivel: bool = True) -> Posture:
        """The posture that `q` leads to."""
        return self._solve(arm, aim, q, q, swivel)

    def best(self, arm: int, aim: Array, q: Array) -> Posture:
        """One that reaches, then one with the elbow right, then one near `q` and home."""
        columns, found = self._robot.columns[arm], [self.near(arm, aim, q)]
        for start in self._starts:
            found.append(self._solve(arm, aim, start, q))
            if any(posture.reaches for posture in found):
                break

        def badness(posture: Posture) -> float:
            travel = math.dist(posture.q, q[columns]) + 0.8 * math.dist(posture.q, self._robot.home[columns])
            return 100 * (posture.miss + posture.overlap) + 4 * posture.swivel + travel

        return min(found, key=badness)

    def escape(self, arm: int, aim: Array, q: Array) -> Posture | None:
        """For an arm that is stuck: a posture that reaches where `q` cannot, or unwinds it at no loss."""
        here, home = self.near(arm, aim, q, swivel=False), self._robot.arms[arm].home
        plain = self._solve(arm, aim, self._robot.home, q)
        wound_up = math.dist(here.q, home) > math.dist(plain.q, home) + _WOUND_UP
        if wound_up and plain.miss + plain.overlap <= here.miss + here.overlap + _REACHED:
            return plain
        if here.miss <= _REACHED:
            return None
        other = self.best(arm, aim, q)
        return other if other.reaches else None

    def _solve(self, index: int, aim: Array, start: Array, q: Array, swivel: bool = True) -> Posture:
        robot, arm, columns = self._robot, self._robot.arms[index], self._robot.columns[index]
        table, solved, goals = robot.chain.table, q.copy(), np.zeros(2, GOAL)
        solved[columns], goals[0] = start[columns], self._hands[index]
        goals["target"][0] = *aim[:3], *quat.multiply(quat.load(aim), quat.inverse(quat.load(arm.hand)))
        if len(arm.joints) > 5:
            goals["turn_weight"][0] = _TURN_WEIGHT
        enough = (0.1 * _REACHED) ** 2
        miss = math.sqrt(minimise(table, goals[:1], self._springs, solved, self._poses, enough, 1e-3, 60)[0])
        overlap = self._overlap()
        if not (swivel and arm.swivels and aim[7:].any()):
            return Posture(solved[columns], miss, overlap, 0.0)
        way, turned = vec.load(aim, 7), solved.copy()
        goals["link"][1], goals["point"][1], goals["weight"][1] = (
            robot.chain.index(arm.elbow_link),
            arm.elbow,
            1.0,
        )
        goals["target"][1, :3] = (arm.shoulder + aim[:3] + arm.reach * np.array(vec.unit(way))) / 2
        refine(table, goals, 1, self._springs, turned, self._poses, enough)
        if self._overlap() <= overlap:
            solved, overlap = turned, self._overlap()
        wrist, elbow = (vec.load(point) for point in goals["at"] - arm.shoulder)
        return Posture(
            solved[columns], miss, overlap, vec.norm(way) * abs(angle_about(vec.unit(wrist), elbow, way))
        )

    def _overlap(self) -> float:
        measure_gaps(self._robot.capsules, self._robot.pairs, self._poses, self._ends, self._gaps)
        return -self._gaps.min(initial=0.0)
