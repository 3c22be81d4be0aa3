"""A page that only shows: a person, and what a guide asks of them. The guide reads the trackers."""

from typing import TYPE_CHECKING

from avatar.core.user import User
from avatar.pipeline import Poses
from avatar.trackers.overlay import Overlay
from avatar.viewer.camera import Camera
from avatar.viewer.displays.body import BodyDisplay
from avatar.viewer.displays.overlay import OverlayDisplay
from avatar.viewer.displays.trackers import TrackersDisplay
from avatar.viewer.stage import Stage

if TYPE_CHECKING:
    from avatar.trackers.rig import Rig

_OVER_THE_SHOULDER = (-0.8, -0.35, 0.45)  # from behind, the person's left is on the picture's left


class GuidePage:
    """Make it, and then call `show` from any thread within `with stage.running():`.

    Args:
        about: What the page shows, in a sentence.
    """

    def __init__(self, stage: Stage, rig: "Rig", about: str) -> None:
        self._stage, self._rig = stage, rig
        self._shown: tuple[Overlay, User, Poses | None] = (Overlay(), User.from_height(), None)
        self._overlay, self._camera = OverlayDisplay(stage), Camera(stage, _OVER_THE_SHOULDER)
        self._body: BodyDisplay | None = None
        TrackersDisplay(stage, rig)
        stage.hud.describe(about)
        stage.every_frame(self._draw)

    def show(self, overlay: Overlay, user: User, poses: Poses | None = None) -> None:
        """Show both the page and any headset the overlay and, if given, one frame's `poses` of `user`."""
        self._shown = (overlay, user, poses)
        self._rig.display(overlay, user)
        if poses is not None:
            self._rig.show(poses.shoulders, poses.elbows, poses.wrists, user)

    def _draw(self, _now: float) -> None:
        overlay, user, poses = self._shown
        self._overlay.update(overlay)
        if self._body and (poses is None or user.size != self._body.user.size):
            self._body.remove()
            self._body = None
        if poses is not None:
            self._body = self._body or BodyDisplay(self._stage, user)
            self._body.update(poses)
            self._camera.update(poses.targets.frame)
