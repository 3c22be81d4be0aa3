"""An `Overlay`, drawn on the page as the headset draws it."""

import math
from collections.abc import Sequence

import numpy as np
import viser

from avatar.kinematics.meshes import Mesh
from avatar.trackers.overlay import Ball, Overlay
from avatar.viewer.figure import draw
from avatar.viewer.stage import Stage, place


class OverlayDisplay:
    """Its parts and balls go under the scene path `name`, and its words and images over the picture."""

    def __init__(self, stage: Stage, name: str = "/overlay") -> None:
        self._stage, self._name = stage, name
        self._meshes: Sequence[Sequence[Mesh]] = ()
        self._drawn = np.empty((0, 7))
        self.parts: list[viser.FrameHandle] = []
        self.balls: list[viser.IcosphereHandle] = []

    def update(self, overlay: Overlay) -> None:
        """Draw it. Only what has changed is sent."""
        self._draw_parts(overlay)
        self._draw_balls(overlay.balls)
        self._stage.hud.show(
            prompt=overlay.prompt,
            progress=None if math.isnan(overlay.progress) else overlay.progress,
            status=overlay.status,
            engaged=overlay.engaged,
            images=dict(overlay.images),
        )

    def _draw_parts(self, overlay: Overlay) -> None:
        if overlay.parts is not self._meshes:
            for handle in self.parts:
                handle.remove()
            self._meshes, self._drawn = overlay.parts, np.full((len(overlay.parts), 7), np.inf)
            self.parts = [
                draw(self._stage, f"{self._name}/part_{index}", list(meshes), shaded=True)
                for index, meshes in enumerate(overlay.parts)
            ]
        for index in np.flatnonzero((overlay.poses != self._drawn).any(axis=1)):
            self.parts[index].visible = bool(np.isfinite(overlay.poses[index]).all())
            place(self.parts[index], overlay.poses[index])
        self._drawn = overlay.poses

    def _draw_balls(self, balls: Sequence[Ball]) -> None:
        while len(self.balls) < len(balls):
            name = f"{self._name}/ball_{len(self.balls)}"
            self.balls.append(self._stage.scene.add_icosphere(name, cast_shadow=False, receive_shadow=False))
        for handle in self.balls[len(balls) :]:
            handle.visible = False
        for handle, ball in zip(self.balls, balls, strict=False):
            handle.visible = bool(np.isfinite(ball.position).all())
            if handle.visible:
                handle.position, handle.radius = np.asarray(ball.position), ball.radius
                handle.color, handle.opacity = ball.colour, ball.opacity
