"""Choosing a whole posture for an aim, for an arm to ramp to."""

import numpy as np

from avatar.geometry import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.ik.priorities import refine
from avatar.kinematics.least_squares import GOAL, Goals, minimise
from avatar.robots.clearance import measure_gaps
from avatar.robots.robot import Robot

_RESTARTS = 12
_REACHED = 1e-6
_TURN_WEIGHT = 0.04  # For arms that can match any orientation; it converges faster than the servo's.


class Postures:
    """Solves one arm's `goals` within `springs`, while any other arm stays where it is."""

    def __init__(self, robot: Robot, goals: Goals, springs: Array) -> None:
        self._robot, self._hands, self._springs = robot, goals, springs
        self._poses = robot.chain.poses(robot.home)
        self._ends, self._gaps = np.empty((len(robot.capsules), 6)), np.empty(len(robot.pairs))
        spread = np.random.default_rng(0).normal(0.0, 1.0, (_RESTARTS, len(robot.home)))
        self._starts = np.vstack([robot.home, robot.home + spread])

    def near(self, arm: int, aim: Array, q: Array, swivel: bool = True) -> Array:
        """The arm's joints for `aim`, solved from `q`."""
        return self._solve(arm, aim, q, q, swivel)[0]

    def reaches_from(self, arm: int, aim: Array, q: Array) -> bool:
        """Whether the hand can get to `aim` without a change of posture, obstacles aside."""
        return self._solve(arm, aim, q, q, swivel=False)[1] <= _REACHED

    def best(self, arm: int, aim: Array, q: Array) -> tuple[Array, bool]:
        """The arm's joints, near `q` and home if possible, and whether they reach `aim` and are clear."""
        columns, found = self._robot.columns[arm], []
        for start in (q, *self._starts):
            posture, cost, overlap = self._solve(arm, aim, start, q)
            travel = np.linalg.norm(posture - q[columns]) + 0.8 * np.linalg.norm(
                posture - self._robot.home[columns]
            )
            found.append(
                (travel + 100 * (np.sqrt(cost) + overlap), posture, cost <= _REACHED and overlap == 0)
            )
            if len(found) > 1 and any(reaches for *_, reaches in found):
                break
        return min(found, key=lambda candidate: candidate[0])[1:]

    def _solve(
        self, index: int, aim: Array, start: Array, q: Array, swivel: bool = True
    ) -> tuple[Array, float, float]:
        """The arm's joints, the hand's cost, and the deepest overlap in metres."""
        robot, arm, columns = self._robot, self._robot.arms[index], self._robot.columns[index]
        table, springs, solved = robot.chain.table, self._springs, q.copy()
        solved[columns] = start[columns]
        goals = np.zeros(2, GOAL)
        goals[0] = self._hands[index]
        goals["target"][0] = *aim[:3], *quat.multiply(quat.load(aim), quat.inverse(quat.load(arm.hand)))
        if len(arm.joints) > 5:
            goals["turn_weight"][0] = _TURN_WEIGHT
        cost = minimise(table, goals[:1], springs, solved, self._poses, 0.01 * _REACHED, 1e-3, 60)[0]
        overlap = self._overlap()
        if swivel and arm.swivels and aim[7:].any():
            goals["link"][1], goals["point"][1], goals["weight"][1] = (
                robot.chain.index(arm.elbow_link),
                arm.elbow,
                1.0,
            )
            goals["target"][1, :3] = (arm.shoulder + aim[:3]) / 2 + 0.5 * arm.reach * np.array(
                vec.unit(vec.load(aim, 7))
            )
            turned = solved.copy()
            refine(table, goals, 1, springs, turned, self._poses, 0.01 * _REACHED)
            if self._overlap() <= overlap:
                solved, overlap = turned, self._overlap()
        return solved[columns], cost, overlap

    def _overlap(self) -> float:
        measure_gaps(self._robot.capsules, self._robot.pairs, self._poses, self._ends, self._gaps)
        return -self._gaps.min(initial=0.0)
