"""One control step: intents to aims, aims to a goal, pursuit and smoothing. Changes of posture too."""

import math

import numpy as np

from avatar.core.jit import compiled_for, kernel
from avatar.core.roles import ELBOW
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.robots.collision.contacts import Obstacles
from avatar.robots.control.goal import seek, take_step
from avatar.robots.control.intent.fields import INTENT, Intents
from avatar.robots.control.mapping import Mappings, aim_limbs
from avatar.robots.control.postures import Postures, miss_of
from avatar.robots.control.pursuit import LAG, pursue
from avatar.robots.control.smoothing import Window, new_window, smooth
from avatar.robots.control.state import (
    FOLLOWING,
    HOLDING,
    LEASH,
    RAMPING,
    REPOSING,
    SPEED_LIMIT,
    Control,
    new_control,
)
from avatar.robots.model.robot import Robot

_LONGEST_STEP = 0.017  # s. Longer ones are split, so that a slow caller gets the same motion.
_MOST_LEAD = 0.06  # s of the lag that looking ahead cancels. More would overshoot a hand that stops short.
_FAR = 0.15  # reaches from its aim, beyond which a tool returns slowly
_RAMP_END = 0.1  # s for which a goal keeps up with its aim before a ramp is over
_AT_WAYPOINT = 0.02  # rad
_LOOK_ROUND = 0.5  # s between tries at another posture, while the tool is off
_OFF = 0.1  # reaches, its angle included: a miss that is worth another posture


class Controller:
    """Turns intents into commands that are always within `robot.limits`. It starts at rest at `q`.

    Attributes:
        command: `(joints,)` the newest.
        moving: Whether the next one could differ even if every limb holds.
        advised: For each arm, whether another posture would bring its tool much nearer to its aim.
    """

    def __init__(self, robot: Robot, q: Array, obstacles: Obstacles, mappings: Mappings) -> None:
        self.control, self.mappings = new_control(robot, q, obstacles), mappings
        self._window, self.command, self.moving = new_window(robot.limits, q), q.copy(), False
        self._postures, self._arms = Postures(self.control, robot.home), range(len(robot.arms))
        self._limbs, self.advised = list(self.control.limbs), [False] * len(robot.arms)
        self._was_off = [False] * len(robot.arms)
        self._waypoint, self._routes = q.copy(), dict[int, list[Array]]()
        self._requests, self._unlooked = dict[int, bool](), 0.0
        examples = (
            self.control,
            mappings,
            self._window,
            np.zeros(ELBOW, INTENT),
            0.0,
            (0.0, 0.0, 0.0),
            q,
            0.0,
            q,
            q,
        )
        self._step = compiled_for(_step, *examples)

    def repose(self, arm: int, afresh: bool = False) -> None:
        """Have an arm travel to a better posture for its aim, as soon as it has one, if there is any."""
        self._requests[arm] = afresh

    def step(
        self, dt: float, intents: Intents, paces: tuple[float, float, float], measured: Array, leash: float
    ) -> None:
        """Advance `command` by `dt`.

        Args:
            paces: The most rad/s while ramping, while changing posture, and at any time.
            measured: `(joints,)` the robot's state, which no goal leads by more than `leash` radians.
        """
        self.moving = self._step(
            self.control,
            self.mappings,
            self._window,
            intents,
            dt,
            paces,
            measured,
            leash,
            self._waypoint,
            self.command,
        )
        if self._requests or self._routes:
            self._change_postures()
        self._unlooked += dt
        if self._unlooked > _LOOK_ROUND:
            self._unlooked = 0.0
            self._advise()

    def _advise(self) -> None:
        """Most misses pass by themselves, so look only for one that has lasted."""
        for arm in self._arms:
            lasts, self._was_off[arm] = self._was_off[arm], self._is_off(arm)
            self.advised[arm] = (
                lasts and self._was_off[arm] and (self.advised[arm] or self._postures.helps(arm))
            )

    def _is_off(self, arm: int) -> bool:
        return self._limbs[arm]["state"] in (RAMPING, FOLLOWING) and miss_of(self._limbs[arm]) > _OFF

    def _change_postures(self) -> None:
        for arm in self._arms:
            limb, control = self._limbs[arm], self.control
            columns = slice(limb["first"], limb["end"])
            if arm in self._requests and limb["state"] != HOLDING:
                self._routes[arm], self.advised[arm] = (
                    self._postures.route(arm, self._requests.pop(arm)),
                    False,
                )
                if not self._routes[arm]:
                    del self._routes[arm]
                    continue
                limb["state"] = REPOSING
            elif arm not in self._routes:
                continue
            elif limb["state"] != REPOSING:  # The clutch, a loss or an obstacle has ended it.
                del self._routes[arm]
                continue
            route = self._routes[arm]
            if np.abs(route[0] - control.q)[columns].max() < _AT_WAYPOINT:
                route.pop(0)
            if route:
                self._waypoint[columns] = route[0][columns]
                continue
            del self._routes[arm]
            limb["state"], limb["kept_up"] = RAMPING, 0.0
            if control.firm:
                control.rest[columns], self.mappings["zeroed"][arm] = control.goal[columns], False


@kernel
def _step(
    control: Control,
    mappings: Mappings,
    window: Window,
    intents: Intents,
    dt: float,
    paces: tuple[float, float, float],
    measured: Array,
    leash: float,
    waypoint: Array,
    command: Array,
) -> bool:
    aim_limbs(control, mappings, intents, dt)
    _set_paces(control, paces, dt)
    steps, moving = math.ceil(dt / _LONGEST_STEP), False
    part, lead = dt / steps, min(LAG + 0.5 * window.length, _MOST_LEAD)
    for step in range(steps):
        _travel(control, waypoint, part, measured, leash)
        seek(control, lead - (steps - step) * part, part, measured, leash)
        pursue(control, part)
        moving = smooth(window, part, control.q, control.v, command)
    return moving


@kernel
def _set_paces(control: Control, paces: tuple[float, float, float], dt: float) -> None:
    ramp, repose, most = paces
    for index in range(len(control.limbs)):
        limb = control.limbs[index]
        limb.pace, paced, far = most, limb.hindrance in (SPEED_LIMIT, LEASH), limb.miss > _FAR * limb.reach
        if (
            limb.state == FOLLOWING and far and not paced
        ):  # It is blocked, and must not lunge when it is freed.
            limb.state = RAMPING
        if limb.state == REPOSING:
            limb.pace = min(repose, most)
        elif limb.state == RAMPING:
            # It may keep up with the operator. Only closing the distance is slow.
            keeping_up = vec.norm(vec.load(limb.twist)) / limb.reach + vec.norm(vec.load(limb.twist, 3))
            limb.pace = min(ramp + keeping_up, most)
            limb.kept_up = 0.0 if paced or far else limb.kept_up + dt
            if limb.kept_up > _RAMP_END:
                limb.state = FOLLOWING


@kernel
def _travel(control: Control, waypoint: Array, dt: float, measured: Array, leash: float) -> None:
    """Step the goal of each limb that is changing posture straight towards its waypoint."""
    for index in range(len(control.limbs)):
        if control.limbs[index].state == REPOSING:
            take_step(control, control.limbs[index], waypoint - control.goal, dt, measured, leash)
