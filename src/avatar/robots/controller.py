"""The commanded motion of a robot's arms: holding, ramping in, following, and getting unstuck."""

import math

import numpy as np

from avatar.geometry import Array
from avatar.geometry.poses import invert
from avatar.kinematics.least_squares import GOAL, new_springs
from avatar.robots.avoidance import Obstacles
from avatar.robots.envelope import ACCELERATION, LOWER, UPPER
from avatar.robots.postures import Postures
from avatar.robots.robot import Robot
from avatar.robots.servo import APPROACH, ARM, FOLLOW, HOLD, TURN_WEIGHT, Servo, advance

_AGILITY = 0.3  # of the slowest joint's acceleration
_ARRIVED = 0.3  # rad from the posture. Following takes over there, at first just as slowly.
_CLOSE = 0.1  # rad
_REPLAN, _PATIENCE, _GRACE = 0.1, 0.5, 1.0  # s
_ESCAPE = 3.0  # times the ramp speed, since the robot is already at work
_STUCK = (0.02, 0.4)  # The share of the reach, and the angle, by which a stuck hand misses.


class Controller:
    """Turns aims into joint positions that are always within `robot.limits`. It starts at rest at `q`."""

    def __init__(self, robot: Robot, q: Array) -> None:
        self.robot, self.ramp_speed, chain = robot, robot.profile.ramp_speed, robot.chain
        self.q, self.v = np.clip(q, chain.lower, chain.upper), np.zeros(len(q))
        self._arms, goals = np.zeros(len(robot.arms), ARM), np.zeros(len(robot.arms), GOAL)
        for row, goal, arm, columns in zip(self._arms, goals, robot.arms, robot.columns, strict=True):
            row["first"], row["end"], row["reach"], row["shoulder"] = (
                columns.start,
                columns.stop,
                arm.reach,
                arm.shoulder,
            )
            row["elbow_link"], row["elbow"] = chain.index(arm.elbow_link) if arm.swivels else -1, arm.elbow
            row["R_hand_tip"], row["agility"] = (
                invert(arm.hand)[3:],
                _AGILITY * robot.limits[ACCELERATION, columns].min(),
            )
            goal["link"], goal["point"] = chain.index(arm.tip), arm.hand[:3]
            goal["weight"], goal["turn_weight"] = arm.reach**-2, TURN_WEIGHT * (len(arm.joints) > 3)
        room = new_springs(chain)
        room[LOWER], room[UPPER] = np.hstack([(arm.lower, arm.upper) for arm in robot.arms])
        deceleration = float((0.5 * self._arms["agility"] * self._arms["reach"]).min())
        scratch = (
            np.empty((len(robot.capsules), 6)),
            np.empty(len(robot.pairs)),
            np.empty(len(robot.pairs), bool),
        )
        obstacles = Obstacles(robot.capsules, robot.pairs, robot.profile.clearance, deceleration, *scratch)
        self._servo = Servo(
            chain.table, self._arms, goals, robot.limits, room, obstacles, self.q, self.v, self.q.copy()
        )
        self._postures = Postures(robot, goals, room.copy())
        self._modes, self._misses, self._paces = self._arms["mode"], self._arms["miss"], self._arms["pace"]
        self._timers, self._deadlines = [0.0] * len(robot.arms), [0.0] * len(robot.arms)
        self._escaping = [False] * len(robot.arms)

    @property
    def modes(self) -> list[int]:
        """`HOLD`, `APPROACH` or `FOLLOW` for each arm."""
        return self._modes.tolist()

    def interrupt(self, arm: int) -> None:
        """Make an arm ramp in afresh, because its aim has jumped."""
        self._modes[arm] = HOLD

    def step(self, dt: float, aims: Array, measured: Array | None = None, leash: float = math.inf) -> None:
        """Advance `q` and `v` by `dt`. An arm whose aim is NaN brakes and holds.

        No joint is sent further than `leash` from its `measured` position.
        """
        for arm, mode in enumerate(self.modes):
            if math.isnan(aims[arm, 0]):
                self._modes[arm] = HOLD
            elif mode == FOLLOW:
                self._watch(arm, aims[arm], dt)
            elif mode == APPROACH:
                self._approach(arm, aims[arm], dt)
            else:
                self._resume(arm, aims[arm])
        advance(self._servo, aims, dt, self.q if measured is None else measured, leash)

    def _resume(self, arm: int, aim: Array) -> None:
        """An aim close by, as after the clutch or a blink in tracking, needs no ramp to a new posture."""
        columns = self.robot.columns[arm]
        way = self._postures.near(arm, aim, self.q, swivel=False).q - self.q[columns]
        if self._paces[arm] > 0 and np.abs(way).max() < _CLOSE:  # No pace: it has not set out before.
            self._set_out(arm, self.q[columns])
            self._paces[arm] = max(self.ramp_speed, np.abs(self.v[columns]).max())
        else:
            self._set_out(arm, self._postures.best(arm, aim, self.q).q)

    def _set_out(self, arm: int, posture: Array, escaping: bool = False) -> None:
        columns, speed = self.robot.columns[arm], self.ramp_speed * (_ESCAPE if escaping else 1.0)
        self._servo.posture[columns], self._escaping[arm] = posture, escaping
        self._modes[arm], self._paces[arm], self._timers[arm] = APPROACH, speed, 0.0
        # The operator may never hold still, and the straight way may be blocked.
        self._deadlines[arm] = np.abs(posture - self.q[columns]).max() / speed + _GRACE

    def _approach(self, arm: int, aim: Array, dt: float) -> None:
        columns, posture = self.robot.columns[arm], self._servo.posture
        self._deadlines[arm] -= dt
        self._timers[arm] += dt
        if self._timers[arm] > _REPLAN:
            self._timers[arm], posture[columns] = 0.0, self._postures.near(arm, aim, posture).q
            if self._escaping[arm] and self._postures.escape(arm, aim, self.q) is None:
                self._deadlines[arm] = -1.0
        if self._deadlines[arm] < 0 or np.abs(posture[columns] - self.q[columns]).max() < _ARRIVED:
            self._modes[arm], self._timers[arm] = FOLLOW, 0.0

    def _watch(self, arm: int, aim: Array, dt: float) -> None:
        """If the hand stays far off although another posture would do better, go to that one."""
        distance, angle = self._misses[arm].tolist()
        turns = len(self.robot.arms[arm].joints) > 5
        stuck = distance > _STUCK[0] * self.robot.arms[arm].reach or (turns and angle > _STUCK[1])
        self._timers[arm] = self._timers[arm] + dt if stuck else 0.0
        if self._timers[arm] > _PATIENCE:
            self._timers[arm] = 0.0
            if posture := self._postures.escape(arm, aim, self.q):
                self._set_out(arm, posture.q, escaping=True)
