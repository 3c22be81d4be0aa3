"""A WebXR headset on `trackers` and `buttons`. Its wearer sees the avatar's arms, and any `prompt`."""

from typing import cast

from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.bag.transforms import Flags
from avatar.nodes.support.calibration import follow_text, follow_user
from avatar.nodes.support.driver import DriverNode
from avatar.nodes.support.node import run
from avatar.nodes.support.streams import subscribe_frames
from avatar.pipeline import Corrector
from avatar.trackers.drivers.webxr import WebXr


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
