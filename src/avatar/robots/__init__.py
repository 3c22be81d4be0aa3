"""Retargeting: a person's arms drive a robot's, safely."""

from avatar.robots.model.loading import load_robot
from avatar.robots.model.robot import Robot
from avatar.robots.recorded import RobotMotion, retarget
from avatar.robots.teleop import Teleop

__all__ = ["Robot", "RobotMotion", "Teleop", "load_robot", "retarget"]
