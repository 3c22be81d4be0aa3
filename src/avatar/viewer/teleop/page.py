"""A simulated robot at its task, on the page and in the headset."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from avatar.core.user import User
from avatar.geometry.poses import compose, invert, pose
from avatar.robots.view import REPOSE, OperatorView
from avatar.simulation.robot_model import PREFIX
from avatar.simulation.session import Session, Snapshot
from avatar.trackers.overlay import Overlay
from avatar.viewer.displays.body import BodyDisplay
from avatar.viewer.displays.overlay import OverlayDisplay
from avatar.viewer.displays.trackers import TrackersDisplay
from avatar.viewer.stage import PANEL_PERIOD, Stage, place
from avatar.viewer.teleop.controls import Controls

if TYPE_CHECKING:
    from avatar.trackers.rig import Rig

_PAGE_PERIOD = 0.03  # s: every second frame of the headset's, since the page shares a core with the control
_VIEWPOINT = (-0.4, -0.8, 0.45)  # from behind and to the right, so that the robot's forward is away
_DISTANCE, _ASIDE = 4.4, (0.0, 0.3, -0.05)  # in reaches: of the camera, and its aim towards the person
_OPERATOR = (0.3, 0.75, -0.3)  # m from the headset's viewpoint to where the page draws the person
_ENGAGED, _DISENGAGED = (61, 220, 132), (255, 194, 71)  # the status's border, as in hud.html
_EPISODES = {"start": "g", "keep": "y", "discard": "backspace", "reset": "r"}
_HINTS = {
    "start": "begin an episode; engaging does that too",
    "keep": "keep this episode, though the task is not done",
    "discard": "throw this episode away",
    "reset": "lay the objects out anew",
}


class TeleopPage:
    """Draws a running session's snapshots, and passes on what is asked on the page and in the headset."""

    def __init__(self, stage: Stage, session: Session, user: User, rig: "Rig | None" = None) -> None:
        self._session, self._user, self._rig = session, user, rig
        workspace = session.simulation.workspace
        self._view = OperatorView(session.robot, workspace.centre)
        self._parts = [part.meshes for part in session.parts]
        hidden = {PREFIX + link for link in self._view.hidden}
        self._headset_parts = [[] if part.name in hidden else part.meshes for part in session.parts]
        self._display, self._overlay = OverlayDisplay(stage), Overlay()
        self._operator = stage.scene.add_frame("/operator", show_axes=False, visible=False)
        self._body = BodyDisplay(stage, user, "/operator/body")
        self.controls = Controls(stage, session, rig)
        self._buttons = {}
        with stage.gui.add_folder("Episode"):
            for name, key in _EPISODES.items():
                self._buttons[name] = stage.button(
                    name.title(), key, _HINTS[name], partial(session.request, name)
                )
        if rig:
            TrackersDisplay(stage, rig, lambda: session.source is rig)
        stage.hud.describe("A simulated robot that follows its operator's hand, and its cameras.")
        stage.hud.explain(_ENGAGED, "Status: it is engaged")
        stage.hud.explain(_DISENGAGED, "Status: it is not")
        middle = np.mean([workspace.centre, *(arm.shoulder for arm in session.robot.arms)], axis=0)
        stage.look_at(middle + workspace.reach * np.array(_ASIDE), _DISTANCE * workspace.reach, _VIEWPOINT)
        stage.set_floor((0.0, 0.0, _lowest(session)))
        stage.every_frame(self._update)
        stage.every_frame(self._draw, _PAGE_PERIOD)
        stage.every_frame(self._enable, PANEL_PERIOD)

    def _update(self, _now: float) -> None:
        session, seen = self._session, self._session.snapshot
        self._overlay = Overlay(
            parts=self._parts,
            poses=seen.poses,
            images={name: image.jpeg for name, image in session.images.items()},
            status=f"{seen.episode}\nRobot: {seen.status}",
            engaged=seen.engaged,
            choices=(REPOSE, "Discard") if session.teleop.advised else _offered(seen),
        )
        if seen.body:
            self._view.follow(seen.body.targets.frame, seen.body.tracked, seen.engaged)
        if self._rig:
            self._serve_headset(self._rig, seen)

    def _serve_headset(self, rig: "Rig", seen: Snapshot) -> None:
        rig.display(self._view.placed(replace(self._overlay, parts=self._headset_parts)), self._user)
        if seen.body and self._session.source is rig:
            rig.show(seen.body.shoulders, seen.body.elbows, seen.body.wrists, self._user)
        for choice in rig.chosen():
            self._session.request("repose" if choice == REPOSE else choice.lower())

    def _draw(self, _now: float) -> None:
        self._display.update(replace(self._overlay, prompt=self.controls.advice))
        body = self._session.snapshot.body
        self._operator.visible = body is not None
        if body:
            place(self._operator, compose(pose(_OPERATOR), invert(self._view.T_world_room)))
            self._body.update(body)
        self.controls.update()

    def _enable(self, _now: float) -> None:
        for name, button in self._buttons.items():
            button.disabled = name.title() not in _offered(self._session.snapshot)


def _offered(seen: Snapshot) -> tuple[str, str]:
    return ("Keep", "Discard") if seen.recording else ("Start", "Reset")


def _lowest(session: Session) -> float:
    """The height of the floor, in the room frame."""
    return min(
        float(compose(T_room_part, pose(mesh.vertices))[:, 2].min())
        for part, T_room_part in zip(session.parts, session.snapshot.poses, strict=True)
        for mesh in part.meshes
    )
