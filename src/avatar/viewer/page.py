"""The avatar's page, as `avatar demo` and `avatar view` show it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from avatar.core.user import User
from avatar.pipeline import Poses
from avatar.viewer.camera import Camera
from avatar.viewer.displays.body import BodyDisplay, SceneDisplay
from avatar.viewer.handles import DragHandles
from avatar.viewer.panel import Panel
from avatar.viewer.stage import Stage
from avatar.viewer.state import AvatarState


class Display(Protocol):
    """Something more to draw from the avatar's poses, in their world frame."""

    def update(self, poses: Poses) -> None:
        """Draw one frame."""

    def remove(self) -> None:
        """Leave the page. A new display is made whenever the user changes."""


DisplayMaker = Callable[[Stage, User], Display]


class AvatarPage:
    """Steps a state, and draws it, for as long as the stage runs."""

    def __init__(
        self,
        stage: Stage,
        state: AvatarState,
        model_name: str = "default",
        extras: Sequence[DisplayMaker] = (),
    ) -> None:
        self._stage, self._state, self._makers = stage, state, extras
        self._camera = Camera(stage)
        self._scene = SceneDisplay(stage, state.scene)
        self._handles = DragHandles(stage, state)
        stage.hud.describe(state.source.about)
        stage.every_frame(self._draw)
        self.panel = Panel(stage, state, self._camera, model_name)
        self._make_displays()

    def _make_displays(self) -> None:
        self._user = self._state.user
        self._body = BodyDisplay(self._stage, self._user)
        self._extras = [make(self._stage, self._user) for make in self._makers]

    def _draw(self, now: float) -> None:
        state = self._state
        if state.user != self._user:
            self._body.remove()
            for extra in self._extras:
                extra.remove()
            self._make_displays()
        state.step(now)
        self._body.update(state.poses, state.true_elbows, self._camera.from_the_eyes)
        self._scene.update(state.poses)
        if state.walking and state.source.live:
            state.source.display(self._scene.overlay())
        for extra in self._extras:
            extra.update(state.poses)
        self._handles.update(self._camera.from_the_eyes)
        self._camera.update(state.poses.targets.frame)
