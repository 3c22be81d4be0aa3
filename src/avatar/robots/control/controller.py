"""The commanded motion of a robot's arms: holding, ramping in, following, and changing posture."""

import math

import numpy as np

from avatar.core.types import Array
from avatar.geometry.poses import invert
from avatar.kinematics.least_squares import GOAL, new_springs
from avatar.robots.collision.avoidance import Obstacles
from avatar.robots.control.envelope import ACCELERATION, LOWER, UPPER
from avatar.robots.control.objectives import APPROACH, ARM, FOLLOW, HOLD, SWIVEL_WEIGHT, TURN_WEIGHT, Servo
from avatar.robots.control.postures import Posture, Postures
from avatar.robots.control.servo import NO_CAP, advance
from avatar.robots.model.robot import Robot

SAFE_HURRY = 3.0
"""The operator did not ask for a change of posture, so on a real robot it must not startle."""

_AGILITY = 0.3  # of the slowest joint's acceleration
_CLOSE, _ARRIVED, _FAR = 0.1, 0.3, 1.0  # rad from a posture
_REPLAN, _GRACE = 0.1, 1.0  # s
_CONTENT = (0.002, 0.15, 0.4)  # Misses in m, rad and rad of swivel that are no reason to look round.
_WOUND_UP = 1.3  # rad from home, at the shoulder
_AT_REST, _BLOCKED = 0.1, 0.05  # rad/s, and m from the aim
_WORTH_IT = 1.0  # in a posture's cost
_OFF, _ASKEW = 0.01, 0.3  # the share of the reach, and the angle, that the hand may be disturbed to regain
_STRAYED = 0.05  # reaches times seconds of missing, which is about what a swing to another posture costs


class Controller:
    """Turns aims into joint positions that are always within `robot.limits`. It starts at rest at `q`.

    A change of posture runs at `hurry` times the ramp speed.
    """

    def __init__(self, robot: Robot, q: Array, hurry: float = SAFE_HURRY) -> None:
        self.robot, self.ramp_speed, self.hurry = robot, robot.profile.ramp_speed, hurry
        self._servo = servo = _new_servo(robot, q)
        self.q, self.v, self._arms = servo.q, servo.v, list(servo.arms)
        self._postures = Postures(robot, servo.goals, servo.room)
        self._timers, self._deadlines = [0.0] * len(robot.arms), [0.0] * len(robot.arms)
        self._strayed = [0.0] * len(robot.arms)  # the miss, summed over the time since it was last on target
        self._onward: dict[int, Array] = {}  # by arm: where it goes next, once round an obstacle

    @property
    def modes(self) -> list[int]:
        """`HOLD`, `APPROACH` or `FOLLOW` for each arm."""
        return self._servo.arms["mode"].tolist()

    def interrupt(self, arm: int) -> None:
        """Make an arm ramp in afresh, because its aim has jumped."""
        self._arms[arm]["mode"], self._arms[arm]["urge"] = HOLD, 0.0
        self._strayed[arm] = 0.0
        self._onward.pop(arm, None)

    def interrupt_turn(self, arm: int) -> None:
        """Make a hand ramp to its aim's orientation, which has jumped, while it keeps to its position."""
        self._arms[arm]["turn_pace"] = self.ramp_speed

    def step(self, dt: float, aims: Array, measured: Array | None = None, leash: float = math.inf) -> None:
        """Advance `q` and `v` by `dt`. An arm whose aim is NaN brakes and holds.

        No joint is sent further than `leash` from its `measured` position.
        """
        for arm, mode in enumerate(self.modes):
            if math.isnan(aims[arm, 0]):
                self.interrupt(arm)
            elif mode == HOLD:
                self._resume(arm, aims[arm])
            else:
                self._carry_on(arm, aims[arm], dt)
        advance(self._servo, aims, dt, self.q if measured is None else measured, leash)

    def _resume(self, arm: int, aim: Array) -> None:
        """An aim close by, as after the clutch or a blink in tracking, needs no ramp to a new posture."""
        state, columns = self._arms[arm], self.robot.columns[arm]
        here = self._postures.solve(arm, aim, self.q, self.q, swivel=False)
        close = state["pace"] > 0 and self._way(arm, here.q) < _CLOSE  # No pace: it has not set out before.
        self._set_out(arm, self.q[columns] if close else self._postures.best(arm, aim, self.q).q)
        state["mode"], state["urge"] = APPROACH, 1.0
        state["pace"] = max(self.ramp_speed, close * np.abs(self.v[columns]).max())

    def _set_out(self, arm: int, posture: Array, hurry: float = 1.0) -> None:
        self._servo.posture[self.robot.columns[arm]], self._timers[arm] = posture, 0.0
        self._arms[arm]["haste"] = speed = hurry * self.ramp_speed
        # The operator may never hold still, and the straight way may be blocked.
        self._deadlines[arm] = self._way(arm, posture) / speed + _GRACE

    def _way(self, arm: int, posture: Array) -> float:
        """How far the joint with furthest to go is from `posture`."""
        return np.abs(posture - self.q[self.robot.columns[arm]]).max()

    def _carry_on(self, arm: int, aim: Array, dt: float) -> None:
        state, posture = self._arms[arm], self._servo.posture[self.robot.columns[arm]]
        self._timers[arm] += dt
        miss = state["miss"][0]
        self._strayed[arm] = self._strayed[arm] + dt * miss / state["reach"] if miss > _CONTENT[0] else 0.0
        if state["urge"]:
            self._deadlines[arm] -= dt
            near = _CLOSE if arm in self._onward else _ARRIVED  # Cutting the corner could catch the obstacle.
            done = self._deadlines[arm] < 0 or self._way(arm, posture) < near
            if done and arm in self._onward:
                self._set_out(arm, self._onward.pop(arm), self.hurry)
            elif done:
                state["mode"], state["urge"] = FOLLOW, 0.0
        if self._timers[arm] < _REPLAN or arm in self._onward:
            return
        self._timers[arm] = 0.0
        if self._blocked(arm) and self._go_round(arm, aim):
            return
        if state["urge"]:
            there = self._postures.solve(arm, aim, self._servo.posture, self.q)
            posture[:] = there.q
            if state["mode"] == FOLLOW:
                self._weigh_detour(arm, aim, there, margin=0.0)
        elif self._uneasy(arm):
            there = self._postures.another(arm, aim, self.q)
            if self._way(arm, there.q) > _FAR:
                self._set_out(arm, there.q, self.hurry)
                self._weigh_detour(arm, aim, there, _WORTH_IT)

    def _uneasy(self, arm: int) -> bool:
        anatomy = self.robot.arms[arm]
        shoulder = (self.q[self.robot.columns[arm]] - anatomy.home)[: anatomy.hinge]
        return (self._arms[arm]["miss"] > _CONTENT).any() or np.abs(shoulder).max(initial=0.0) > _WOUND_UP

    def _blocked(self, arm: int) -> bool:
        """Whether the arm has come to rest against an obstacle, far from its aim."""
        at_rest = np.abs(self.v[self.robot.columns[arm]]).max() < _AT_REST
        return at_rest and self._arms[arm]["miss"][0] > _BLOCKED and bool(self._servo.obstacles.heeded.any())

    def _go_round(self, arm: int, aim: Array) -> bool:
        """Set out for a posture that reaches `aim`, if one turns up with a clear way to it."""
        there, state = self._postures.another(arm, aim, self.q), self._arms[arm]
        if there.miss > _OFF or (waypoint := self._postures.waypoint(arm, self.q, there.q)) is None:
            return False
        self._set_out(arm, waypoint, self.hurry)
        self._onward[arm] = there.q
        state["mode"], state["urge"], state["pace"] = APPROACH, 1.0, state["haste"]
        return True

    def _weigh_detour(self, arm: int, aim: Array, there: Posture, margin: float) -> None:
        """A change of posture may disturb only what it will put right: position, orientation or swivel.

        Most misses pass by themselves, so the position is given up only for one that has lasted.
        """
        state, here = self._arms[arm], self._postures.solve(arm, aim, self.q, self.q, swivel=False)
        if there.cost > here.cost - margin:
            state["urge"] = 0.0
        elif here.miss > 2 * there.miss + _OFF and self._strayed[arm] > _STRAYED:
            state["urge"] = 1.0
        else:
            outranked = TURN_WEIGHT if here.angle > there.angle + _ASKEW else SWIVEL_WEIGHT
            state["urge"] = max(state["urge"], 4.0 * outranked)


def _new_servo(robot: Robot, q: Array) -> Servo:
    chain, arms, goals = robot.chain, np.zeros(len(robot.arms), ARM), np.zeros(len(robot.arms), GOAL)
    for state, goal, arm, columns in zip(arms, goals, robot.arms, robot.columns, strict=True):
        state["first"], state["hinge"], state["end"] = columns.start, columns.start + arm.hinge, columns.stop
        state["shoulder"], state["elbow"], state["reach"] = arm.shoulder, arm.elbow, arm.reach
        state["side_of_home"] = arm.side_of_home
        state["elbow_link"] = chain.index(arm.elbow_link) if arm.swivels else -1
        state["R_hand_tip"], state["turn_pace"] = invert(arm.hand)[3:], NO_CAP
        state["agility"] = _AGILITY * robot.limits[ACCELERATION, columns].min()
        goal["link"], goal["point"] = chain.index(arm.tip), arm.hand[:3]
        goal["weight"], goal["turn_weight"] = arm.reach**-2, TURN_WEIGHT * (len(arm.joints) > 3)
    room = new_springs(chain)
    room[LOWER], room[UPPER] = np.hstack([(arm.lower, arm.upper) for arm in robot.arms])
    deceleration = 1.5 * float((arms["agility"] * arms["reach"]).min())
    obstacles = Obstacles.among(robot.capsules, robot.pairs, robot.profile.clearance, deceleration)
    q = np.clip(q, chain.lower, chain.upper)
    return Servo(chain.table, arms, goals, robot.limits, room, obstacles, q, np.zeros(len(q)), q.copy())
