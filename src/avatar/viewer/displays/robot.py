"""A robot beside the avatar, following it as `robot_bridge` would have it."""

import math

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP
from avatar.kinematics.meshes import shape_meshes
from avatar.robots import Robot
from avatar.robots.recorded import Player
from avatar.robots.view import REPOSE, OperatorView
from avatar.simulation.shapes import appearance
from avatar.trackers.overlay import GREEN, Overlay
from avatar.viewer.figure import Figure, draw
from avatar.viewer.stage import FRAME_RATE, SCENERY, Stage, place, set_value
from avatar.viewer.state import AvatarState

_PATH = f"{SCENERY}/robot"  # it stands in the room, so the person can walk away from it
_AIM_OPACITY = 0.35
_AIM_RADIUS = 0.09  # of the arm's reach
_VIEW_HEIGHT, _VIEW_DISTANCE = 1.15, 3.6  # m: both the person and the robot are in the picture
_VIEW_SHARE = 0.6  # of the way from the person to the robot


class RobotDisplay:
    """The robot, a ball at each of its aims, and engage, clutch and gripper on the panel.

    Beside a tracked person it waits to be engaged, and their buttons drive it instead of walking.
    """

    def __init__(self, stage: Stage, state: AvatarState, robot: Robot) -> None:
        self._stage, self._state, self._robot = stage, state, robot
        self._player, self._time = Player(robot, state.user), math.nan
        self._player.willing, state.walking = not state.source.live, False
        state.source.learning = state.source.live
        place(stage.scene.add_frame(f"{_PATH}/room", show_axes=False), robot.beside_avatar)
        self.figure = Figure(stage, f"{_PATH}/room/figure", robot.tree)
        draw(stage, f"{_PATH}/table", [mesh for shape in robot.furniture for mesh in shape_meshes(shape)])
        self.balls = [
            stage.scene.add_icosphere(
                f"{_PATH}/room/{arm.side}",
                _AIM_RADIUS * arm.reach,
                color=GREEN,
                opacity=_AIM_OPACITY,
                cast_shadow=False,
            )
            for arm in robot.arms
        ]
        teleop, gui = self._player.teleop, stage.gui
        with gui.add_folder("Robot", order=-1):
            self._engaged = gui.add_checkbox("Engaged", self._player.willing)
            stage.on_change(self._engaged, self.engage)
            clutch = gui.add_checkbox("Clutch", False, hint="Holds the robot while you move.")
            stage.on_change(clutch, teleop.clutch)
            stage.on_change(gui.add_checkbox("Gripper", False, visible=any(robot.grippers)), teleop.grip)
            self._repose = stage.button(REPOSE, "c", "swing the arm to a better posture", teleop.repose)
        self._view = OperatorView(robot)
        self._parts = self._view.link_meshes(appearance) if state.source.live else []
        stage.hud.describe("The robot follows the hands while it is engaged.")
        stage.hud.explain(GREEN, "The robot's target")
        stage.look_at((0.0, robot.beside_avatar[1] * _VIEW_SHARE, _VIEW_HEIGHT), _VIEW_DISTANCE)
        stage.every_frame(self._update)

    def engage(self, wanted: bool) -> None:
        """Engage as soon as a hand is tracked, or disengage."""
        self._player.willing = wanted

    def _update(self, _now: float) -> None:
        state, player, teleop = self._state, self._player, self._player.teleop
        poses, was_engaged = state.poses, teleop.engaged
        teleop.set_user(state.user)
        self._press()
        if state.source.live and teleop.engaged != was_engaged:
            player.willing = teleop.engaged
        dt, self._time, was_engaged = float(poses.time) - self._time, float(poses.time), teleop.engaged
        player.play(dt if 0 < dt < TAKE_GAP else 1 / FRAME_RATE, poses.frame, poses.tracked)
        if state.source.live and was_engaged and not teleop.engaged:
            player.willing = False  # whatever stopped it, only the operator starts it again
        state.source.learning = state.source.live and not (player.willing or teleop.engaged)
        set_value(self._engaged, player.willing)
        self._draw()

    def _press(self) -> None:
        player = self._player
        for buttons in self._state.buttons:
            player.teleop.measure(player.now, player.q)
            try:
                player.teleop.press(player.now, buttons)
            except AvatarError as error:
                self._stage.notify("Cannot engage", str(error))

    def _draw(self) -> None:
        robot, teleop = self._robot, self._player.teleop
        values = {joint: ends[0] for gripper in robot.grippers for joint, ends in gripper.items()}
        values |= teleop.grippers() | dict(zip(robot.joints, self._player.q, strict=True))
        configuration = robot.tree.configuration(values)
        self.figure.pose(configuration, robot.mount)
        for ball, aim in zip(self.balls, teleop.aims, strict=True):
            ball.visible = bool(np.isfinite(aim[0]))
            place(ball, aim)
        status = teleop.status
        self._stage.hud.show(status=f"Robot: {status}", engaged=teleop.engaged)
        self._repose.disabled = not teleop.advised
        if self._state.source.live:
            self._view.follow(self._state.poses.frame, self._state.poses.tracked, teleop.engaged)
            links = robot.tree.poses(configuration, robot.mount)
            overlay = Overlay(parts=self._parts, poses=links, status=status, engaged=teleop.engaged)
            self._state.source.display(self._view.placed(overlay))
