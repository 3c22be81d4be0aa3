"""Who drives the robot, and the mouse and keys with which it can be driven."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import viser

from avatar.geometry.poses import IDENTITY, compose, pose
from avatar.robots.view import REPOSE
from avatar.simulation.operator import ScriptedOperator
from avatar.simulation.session import Session
from avatar.simulation.steering import Steering
from avatar.trackers.overlay import GREEN
from avatar.viewer.stage import Stage, place, pose_of, set_value

if TYPE_CHECKING:
    from avatar.trackers.rig import Rig

SCRIPTED, KEYBOARD, TRACKERS = "scripted", "mouse and keyboard", "trackers"

_STEP, _TURN = 0.01, math.radians(5)  # m and rad for each press
# By meaning: two keys, and the first one's shift and turn in the room's axes.
_NUDGES = {
    "move the gripper forward, back": ("ws", (_STEP, 0, 0), (0, 0, 0)),
    "move it left, right": ("ad", (0, _STEP, 0), (0, 0, 0)),
    "move it up, down": ("eq", (0, 0, _STEP), (0, 0, 0)),
    "turn it left, right": ("jl", (0, 0, 0), (0, 0, _TURN)),
    "tip it up, down": ("ik", (0, 0, 0), (0, -_TURN, 0)),
    "roll it left, right": ("uo", (0, 0, 0), (-_TURN, 0, 0)),
}
_GIZMO_SIZE = 0.2  # of the arm's reach
_SPOT_RADIUS = 0.006  # m


class Controls:
    """While the scripted operator works, any of the keys takes over, in a new scene.

    Attributes:
        operator: `SCRIPTED`, `KEYBOARD` or `TRACKERS`.
        steering: The mouse's and keys' targets, while they are the operator.
    """

    def __init__(self, stage: Stage, session: Session, rig: "Rig | None") -> None:
        self._stage, self._session, self._rig = stage, session, rig
        self._sides = [arm.side for arm in session.robot.arms]
        self._arm = self._sides.index("right") if "right" in self._sides else 0
        self._dragging = False
        self._grabbed = np.array(IDENTITY[3:])  # the target's orientation when the drag began
        self.operator = TRACKERS if rig else SCRIPTED
        self.steering: Steering | None = None
        operators = [TRACKERS] * bool(rig) + [SCRIPTED] * bool(session.task.goals) + [KEYBOARD]
        with stage.gui.add_folder("Robot"):
            self._chooser = stage.gui.add_dropdown("Operator", operators)
            stage.on_change(self._chooser, self.hand_over)
            self._switch = stage.button("Engage", "enter", "engage, disengage", self._engage)
            grip, down = partial(self._steer, self._grip), partial(self._steer, Steering.point_down)
            self._fingers = stage.button("Close, open", "space", "close the gripper, open it", grip)
            self._down = stage.button("Point down", "p", "point the gripper straight down", down)
            self._repose = stage.button(
                REPOSE, "c", "swing the arm to a better posture", partial(session.request, "repose")
            )
        size = _GIZMO_SIZE * session.simulation.workspace.reach
        self._gizmo = stage.scene.add_transform_controls("/target", size, depth_test=False, visible=False)
        self._gizmo.on_update(stage.queued(self._drag))
        self._spot = stage.scene.add_icosphere("/spot", _SPOT_RADIUS, GREEN, cast_shadow=False, visible=False)
        self._add_keys()
        if session.source is None:
            self.hand_over(KEYBOARD)

    @property
    def advice(self) -> str:
        """What someone at the page should do next, if that is not plain."""
        if self.operator == SCRIPTED:
            return "Press Enter to take over from the script."
        return "Press Enter to engage." if self.steering and not self._session.snapshot.engaged else ""

    def hand_over(self, operator: str) -> None:
        """Change the operator, which disengages. What the script began is not passed off as a person's."""
        session = self._session
        if operator == self.operator:
            return
        if self.operator == SCRIPTED and session.source:
            session.request("reset")
        self.operator, self.steering = operator, Steering(session) if operator == KEYBOARD else None
        if operator == TRACKERS and self._rig:
            self._rig.read(timeout=0)  # what has piled up meanwhile
            session.source = self._rig
        else:
            session.source = ScriptedOperator(session, session.seed, self.steering)
        if self.steering:
            self._stage.hud.explain(GREEN, "The point on the table under the gripper's target")

    def update(self) -> None:
        """Keep the handle on its target, and the panel true."""
        steering, engaged = self.steering, self._session.snapshot.engaged
        self._gizmo.visible = self._spot.visible = bool(steering and engaged)
        if steering and engaged:
            target = steering.targets[self._arm]
            self._spot.position = np.r_[target[:2], self._session.simulation.workspace.height]
            if not self._dragging:
                place(self._gizmo, pose(target[:3]))  # so its arrows stay along the table
        set_value(self._chooser, self.operator)
        action = "Take over" if self.operator == SCRIPTED else "Disengage" if engaged else "Engage"
        self._switch.label = f"{action} (enter)"
        self._repose.disabled = not self._session.teleop.advised
        self._fingers.disabled = self._down.disabled = not (steering and engaged)

    def _add_keys(self) -> None:
        command = self._stage.command
        self._stage.hud.list_control("drag an arrow", "move the gripper; a ring turns it")
        for meaning, (keys, shift, turn) in _NUDGES.items():
            for key, sign in zip(keys, (1, -1), strict=True):
                nudge = partial(Steering.nudge, shift=sign * np.array(shift), turn=sign * np.array(turn))
                command(meaning, key, partial(self._steer, nudge), repeats=True)
        if len(self._sides) > 1:
            command("steer the other arm", "x", lambda: setattr(self, "_arm", 1 - self._arm))

    def _engage(self) -> None:
        if self.operator != SCRIPTED and self._session.snapshot.engaged:
            self._session.request("disengage")
        elif self.operator == TRACKERS:
            self._session.request("engage")
        else:
            self._steer(lambda steering, _: steering.engage())

    def _steer(self, action: Callable[[Steering, int], None]) -> None:
        if self.operator == SCRIPTED:
            self.hand_over(KEYBOARD)
        if self.steering:
            action(self.steering, self._arm)

    def _grip(self, steering: Steering, arm: int) -> None:
        if self._session.snapshot.engaged:  # at rest, a held trigger would keep the episode
            steering.closed = steering.closed ^ {self._sides[arm]}

    def _drag(self, event: viser.TransformControlsEvent) -> None:
        if not self.steering:
            return
        if not self._dragging:
            self._grabbed = self.steering.targets[self._arm, 3:].copy()
        self._dragging, handle = event.phase != "end", pose_of(self._gizmo)
        self.steering.place(self._arm, compose(handle, pose(orientation=self._grabbed)))
