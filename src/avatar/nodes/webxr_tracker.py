"""A WebXR headset on `trackers` and `buttons`. Its wearer sees the avatar's arms, and any `prompt`."""

from typing import cast

from avatar.formats.transforms import Flags
from avatar.formats.user import User
from avatar.geometry import Array
from avatar.nodes._calibration import follow_text, follow_user
from avatar.nodes._driver import DriverNode
from avatar.nodes._node import run
from avatar.nodes._streams import subscribe_frames
from avatar.pipeline import Corrector
from avatar.trackers.webxr import WebXr


class WebXrTracker(DriverNode):
    """Solving `targets` here gives the arms that `ik_correction` does, a hop sooner."""

    def __init__(self) -> None:
        super().__init__("webxr")
        server = cast(WebXr, self.device.driver).server
        server.code = self.memory.recall("code", server.code)  # so that the page pairs again by itself
        self.memory.store("code", server.code)
        self._resize(User.from_height())
        follow_user(self, self._resize)
        follow_text(self, "prompt", self.device.driver.prompt)
        subscribe_frames(self, "targets", self._show)

    def _resize(self, user: User) -> None:
        self._user, self._corrector = user, Corrector(user)

    def _show(self, stamp: int, frame: Array, _: Flags) -> None:
        poses = self._corrector.step(stamp * 1e-9, frame)
        self.device.show(poses.shoulders, poses.elbows, poses.wrists, self._user)


def main() -> None:
    """Run the node."""
    run(WebXrTracker)
