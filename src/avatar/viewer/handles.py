"""Posing with the mouse: a ball to drag around each hand, and arrows and rings on the chosen part."""

from functools import partial

import numpy as np
import viser

from avatar.core.roles import ELBOW, HAND
from avatar.geometry.poses import compose, pose
from avatar.scene.props import PALM
from avatar.viewer.session import Session
from avatar.viewer.stage import Stage, place, pose_of

_BALL_RADIUS = 0.095  # m: holds a whole hand
_BALL_COLOUR, _BALL_OPACITY = (90, 190, 255), 0.13
_GIZMO_SIZE = 0.16  # m: reaches out of the ball


class DragHandles:
    """Dragging either kind switches tracking off, and moves the session's manual body."""

    def __init__(self, stage: Stage, session: Session) -> None:
        self._session = session
        self._balls = [
            stage.scene.add_icosphere(
                f"/handles/{side}", _BALL_RADIUS, color=_BALL_COLOUR, opacity=_BALL_OPACITY, cast_shadow=False
            )
            for side in range(2)
        ]
        for side, ball in enumerate(self._balls):
            ball.on_drag(stage.queued(partial(self._drag_hand, HAND + side)))
            ball.on_click(stage.queued(partial(self._choose, HAND + side)))
        self._gizmo = stage.scene.add_transform_controls(
            "/handles/chosen", _GIZMO_SIZE, depth_test=False, visible=False
        )
        self._gizmo.on_update(stage.queued(self._drag_gizmo))
        self._grab = np.zeros(3)
        self._steering = False

    def update(self, from_the_eyes: bool) -> None:
        """Keep the handles on the body."""
        session, manual = self._session, self._session.manual
        hands = manual.solved if session.tracking else manual.goal
        for ball, palm in zip(self._balls, compose(hands[HAND : HAND + 2], pose(PALM)), strict=True):
            ball.position = palm[:3]
        self._gizmo.visible = not (session.tracking or from_the_eyes)
        if self._gizmo.visible and not self._steering:
            self._gizmo.disable_rotations = manual.chosen >= ELBOW
            place(self._gizmo, manual.where(manual.chosen))

    def _choose(self, role: int, _event: object = None) -> None:
        self._session.track(False)
        self._session.manual.chosen = role

    def _drag_hand(self, role: int, event: viser.SceneNodeDragEvent) -> None:
        self._choose(role)
        hand = self._session.manual.where(role)
        if event.phase == "start":
            self._grab = hand[:3] - event.start_position
        self._session.manual.place(role, pose(self._grab + event.end_position, hand[3:]))

    def _drag_gizmo(self, event: viser.TransformControlsEvent) -> None:
        self._steering = event.phase != "end"
        self._session.manual.place(self._session.manual.chosen, pose_of(self._gizmo))
