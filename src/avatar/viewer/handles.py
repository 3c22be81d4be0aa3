"""Posing with the mouse: a ball to drag around each hand, and arrows and rings on the chosen part."""

from functools import partial

import numpy as np
import viser

from avatar.core.roles import ELBOW, HAND
from avatar.geometry.poses import compose, pose
from avatar.kinematics.meshes import Colour
from avatar.scene.props import PALM
from avatar.viewer.stage import Stage, place, pose_of
from avatar.viewer.state import AvatarState

_BALL_RADIUS = 0.095  # m: holds a whole hand
_FREE, _NEAR, _HOLDING, _LOST = (90, 190, 255), (255, 215, 0), (40, 200, 110), (230, 60, 50)
_FAINT, _STRONG = 0.2, 0.45  # opacities: of a free hand's ball, and of one that has something to say
_GIZMO_SIZE = 0.16  # m: reaches out of the ball


class DragHandles:
    """Dragging either kind switches tracking off, and moves the state's manual body."""

    def __init__(self, stage: Stage, state: AvatarState) -> None:
        self._state = state
        self._balls = [
            stage.scene.add_icosphere(
                f"/handles/{side}", _BALL_RADIUS, color=_FREE, opacity=_FAINT, cast_shadow=False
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
        stage.hud.explain(_FREE, "A hand: drag its ball")
        if state.scene.props.items:
            stage.hud.explain(_NEAR, "A hand that can grasp (z, x)")
            stage.hud.explain(_HOLDING, "A hand that holds something")
        stage.hud.explain(_LOST, "A hand whose tracker is lost")
        stage.hud.list_control("drag a hand", "move it; or drag the arrows and rings on the chosen part")
        self._grab = np.zeros(3)
        self._steering = False

    def update(self, from_the_eyes: bool) -> None:
        """Keep the handles on the body."""
        state, manual = self._state, self._state.manual
        hands = manual.solved if state.tracking else manual.goal
        for side, palm in enumerate(compose(hands[HAND : HAND + 2], pose(PALM))):
            ball, colour = self._balls[side], self._colour(side)
            ball.position, ball.color, ball.opacity = palm[:3], colour, _FAINT if colour is _FREE else _STRONG
        self._gizmo.visible = not (state.tracking or from_the_eyes)
        if self._gizmo.visible and not self._steering:
            self._gizmo.disable_rotations = manual.chosen >= ELBOW
            place(self._gizmo, manual.where(manual.chosen))

    def _colour(self, side: int) -> Colour:
        state, scene = self._state, self._state.scene
        if not state.poses.targets.tracked[HAND + side]:
            return _LOST
        if side in scene.props.grips:
            return _HOLDING
        near = scene.props.within_reach(compose(scene.T_scene_world, state.manual.solved[HAND + side]))
        return _FREE if near is None else _NEAR

    def _choose(self, role: int, _event: object = None) -> None:
        self._state.track(False)
        self._state.manual.chosen = role

    def _drag_hand(self, role: int, event: viser.SceneNodeDragEvent) -> None:
        self._choose(role)
        hand = self._state.manual.where(role)
        if event.phase == "start":
            self._grab = hand[:3] - event.start_position
        self._state.manual.place(role, pose(self._grab + event.end_position, hand[3:]))

    def _drag_gizmo(self, event: viser.TransformControlsEvent) -> None:
        self._steering = event.phase != "end"
        self._state.manual.place(self._state.manual.chosen, pose_of(self._gizmo))
