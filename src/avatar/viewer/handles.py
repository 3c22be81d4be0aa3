"""Posing with the mouse: a ball to drag around each hand, and arrows and rings on the chosen part."""

from functools import partial

import numpy as np
import viser

from avatar.core.roles import ELBOW, HAND
from avatar.geometry.poses import compose, pose
from avatar.scene.props import PALM
from avatar.viewer.session import Session
from avatar.viewer.stage import Stage, place, pose_of


class Handles:
    """Dragging either kind switches tracking off, and moves the session's puppet."""

    def __init__(self, stage: Stage, session: Session) -> None:
        self._session = session
        self._balls = [
            stage.scene.add_icosphere(
                f"/handles/{side}", 0.095, color=(90, 190, 255), opacity=0.13, cast_shadow=False
            )
            for side in range(2)
        ]
        for side, ball in enumerate(self._balls):
            ball.on_drag(stage.queued(partial(self._drag_hand, HAND + side)))
            ball.on_click(stage.queued(partial(self._choose, HAND + side)))
        self._gizmo = stage.scene.add_transform_controls(
            "/handles/chosen", 0.16, depth_test=False, visible=False
        )
        self._gizmo.on_update(stage.queued(self._drag_gizmo))
        self._grab = np.zeros(3)
        self._steering = False

    def update(self, from_the_eyes: bool) -> None:
        """Keep the handles on the body."""
        session, puppet = self._session, self._session.puppet
        hands = puppet.solved if session.tracking else puppet.goal
        for ball, palm in zip(self._balls, compose(hands[HAND : HAND + 2], pose(PALM)), strict=True):
            ball.position = palm[:3]
        self._gizmo.visible = not (session.tracking or from_the_eyes)
        if self._gizmo.visible and not self._steering:
            self._gizmo.disable_rotations = puppet.chosen >= ELBOW
            place(self._gizmo, puppet.where(puppet.chosen))

    def _choose(self, role: int, _event: object = None) -> None:
        self._session.track(False)
        self._session.puppet.chosen = role

    def _drag_hand(self, role: int, event: viser.SceneNodeDragEvent) -> None:
        self._choose(role)
        hand = self._session.puppet.where(role)
        if event.phase == "start":
            self._grab = hand[:3] - event.start_position
        self._session.puppet.place(role, pose(self._grab + event.end_position, hand[3:]))

    def _drag_gizmo(self, event: viser.TransformControlsEvent) -> None:
        self._steering = event.phase != "end"
        self._session.puppet.place(self._session.puppet.chosen, pose_of(self._gizmo))
