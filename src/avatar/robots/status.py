"""What each arm is doing, how far its tool is from its aim, and why."""

import math
from dataclasses import dataclass

import numpy as np

from avatar.core.types import Array
from avatar.robots.control.controller import Controller
from avatar.robots.control.state import (
    FOLLOWING,
    HOLDING,
    JOINT_LIMIT,
    LEASH,
    OBSTACLE,
    RAMPING,
    REPOSING,
    SPEED_LIMIT,
    aims_in_room,
)
from avatar.robots.model.robot import Robot

ADVICE = "another posture would help"
"""In the status while `Teleop.repose` is advised."""

_ON_TARGET = (0.005, math.radians(3))  # m and rad
_USUAL_LAG = 0.15  # s by which a robot may trail a moving aim without that being news
_STATES = {HOLDING: "holding", RAMPING: "ramping", FOLLOWING: "following", REPOSING: "changing posture"}


@dataclass(frozen=True)
class ArmStatus:
    """One arm of an engaged robot.

    Attributes:
        state: `holding`, `clutched`, `ramping`, `following`, `blocked` or `changing posture`.
        distance, angle: Metres and radians from the measured tool to its aim. NaN while it has none.
        cause: What keeps the tool from its aim, or nothing while it is on it.
        advised: Whether another posture would help.
    """

    side: str
    state: str
    distance: float = math.nan
    angle: float = math.nan
    cause: str = ""
    advised: bool = False

    def __str__(self) -> str:
        if not self.cause:
            return f"{self.side} {self.state}"
        advice = f"; {ADVICE}" if self.advised else ""
        off = f"{1000 * self.distance:.0f} mm and {math.degrees(self.angle):.0f}° off"
        return f"{self.side} {self.state} ({off}: {self.cause}{advice})"


def arm_statuses(robot: Robot, controller: Controller, measured: Array) -> list[ArmStatus]:
    """Of each arm, for the robot's `measured` joints."""
    statuses, aims, tools = [], aims_in_room(controller.control), robot.hands(measured)
    for index, arm in enumerate(robot.arms):
        limb, aim, tool = controller.control.limbs[index], aims[index], tools[index]
        state = "clutched" if controller.mappings["clutched"][index] else _STATES[limb["state"]]
        if limb["state"] == HOLDING:
            statuses.append(ArmStatus(arm.side, state))
            continue
        off = math.dist(aim[:3], tool[:3]), 2 * math.acos(min(abs(aim[3:] @ tool[3:]), 1.0))
        usual = _USUAL_LAG * np.linalg.norm(limb["twist"].reshape(2, 3), axis=1) + _ON_TARGET
        goal_is_off = limb["miss"] > _ON_TARGET[0] or limb["angle"] > _ON_TARGET[1]
        cause = ""
        if limb["state"] != REPOSING and goal_is_off and limb["hindrance"] != SPEED_LIMIT:
            state, cause = "blocked", _hindrance(robot, limb)
        elif (off > usual).any():
            lead = np.abs(controller.command - measured) - np.abs(
                controller.control.goal - controller.command
            )
            lags = limb["hindrance"] != SPEED_LIMIT and lead[robot.columns[index]].sum() > 0
            cause = "the robot lags" if lags else "the speed limit"
        statuses.append(ArmStatus(arm.side, state, *off, cause, controller.advised[index]))
    return statuses


def _hindrance(robot: Robot, limb: np.void) -> str:
    if limb["hindrance"] == OBSTACLE:
        return robot.describe_pair(limb["culprit"])
    if limb["hindrance"] == LEASH:
        return f"{robot.joints[limb['culprit']]} does not follow"
    if limb["hindrance"] == JOINT_LIMIT:
        joint = robot.joints[limb["culprit"]]
        if all(joint != arm.joints[arm.hinge] for arm in robot.arms):
            return f"the limit of {joint}"
    return "out of reach"
