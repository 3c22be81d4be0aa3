"""A robot beside the avatar, following it as `robot_bridge` would have it."""

import math

import numpy as np

from avatar.core.recording import TAKE_GAP
from avatar.core.user import User
from avatar.kinematics.meshes import shape_meshes
from avatar.pipeline import Poses
from avatar.robots import Robot
from avatar.robots.recorded import Player
from avatar.viewer.figure import Figure, draw
from avatar.viewer.stage import FRAME_RATE, Stage, place, set_value

_AIM, _AIM_OPACITY = (40, 200, 110), 0.35
_AIM_RADIUS = 0.09  # of the arm's reach
_VIEW_HEIGHT, _VIEW_DISTANCE = 1.15, 3.6  # m: both the person and the robot are in the picture
_VIEW_SHARE = 0.6  # of the way from the person to the robot


class RobotDisplay:
    """The robot, a ball where each wrist should be, and engage, clutch and gripper on the panel."""

    def __init__(self, stage: Stage, user: User, robot: Robot) -> None:
        self._robot, self._player, self._time = robot, Player(robot, user), math.nan
        self._group = stage.scene.add_frame("/robot", show_axes=False)
        place(stage.scene.add_frame("/robot/room", show_axes=False), robot.beside_avatar)
        self.figure = Figure(stage, "/robot/room/figure", robot.tree)
        draw(stage, "/robot/table", [mesh for shape in robot.furniture for mesh in shape_meshes(shape)])
        self.balls = [
            stage.scene.add_icosphere(
                f"/robot/room/{arm.side}",
                _AIM_RADIUS * arm.reach,
                color=_AIM,
                opacity=_AIM_OPACITY,
                cast_shadow=False,
            )
            for arm in robot.arms
        ]
        teleop = self._player.teleop
        with stage.gui.add_folder("Robot", order=-1) as self._folder:
            self.engaged = stage.gui.add_checkbox("Engaged", True)
            stage.on_change(
                stage.gui.add_checkbox("Clutch", False, hint="Holds the robot while you move."), teleop.clutch
            )
            stage.on_change(
                stage.gui.add_checkbox("Gripper", False, visible=any(robot.grippers)), teleop.grip
            )
            self._status = stage.gui.add_text("Status", "", disabled=True)
        stage.look_at((0.0, robot.beside_avatar[1] * _VIEW_SHARE, _VIEW_HEIGHT), _VIEW_DISTANCE)

    def update(self, poses: Poses) -> None:
        """Drive the robot on to these poses, and draw it."""
        robot, player, teleop = self._robot, self._player, self._player.teleop
        dt, self._time = float(poses.time) - self._time, float(poses.time)
        player.willing = self.engaged.value
        player.play(dt if 0 < dt < TAKE_GAP else 1 / FRAME_RATE, poses.targets.frame, poses.targets.tracked)
        values = {joint: ends[0] for gripper in robot.grippers for joint, ends in gripper.items()}
        values |= teleop.grippers() | dict(zip(robot.joints, player.q, strict=True))
        self.figure.pose(robot.tree.configuration(values), robot.mount)
        for ball, aim in zip(self.balls, teleop.aims, strict=True):
            ball.visible = bool(np.isfinite(aim[0]))
            place(ball, aim[:7])
        if teleop.status != self._status.value:
            set_value(self._status, teleop.status)

    def remove(self) -> None:
        """Leave the page."""
        self._group.remove()
        self._folder.remove()
