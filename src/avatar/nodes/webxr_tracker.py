"""A WebXR headset on `trackers` and `buttons`. Its wearer sees the avatar's arms, and any `prompt`."""

from typing import cast

from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.bag.transforms import Flags
from avatar.nodes.support.calibration import follow_text, follow_user
from avatar.nodes.support.driver import DriverNode
from avatar.nodes.support.node import run
from avatar.nodes.support.streams import subscribe_frames
from avatar.trackers.drivers.webxr import WebXr


class WebXrTracker(DriverNode):
    """The arms come from `body`."""

    def __init__(self) -> None:
        super().__init__("webxr")
        gate = cast(WebXr, self.device.driver).server.gate
        gate.code, gate.token = self.memory.recall("pairing", (gate.code, gate.token))  # outlasts a restart
        self.memory.store("pairing", [gate.code, gate.token])
        self._user = User.from_height()
        follow_user(self, lambda user: setattr(self, "_user", user))
        follow_text(self, "prompt", self.device.driver.prompt)
        subscribe_frames(self, "body", self._show)

    def _show(self, _stamp: int, body: Array, _tracked: Flags) -> None:
        shoulders, elbows, wrists = (body[row : row + 2, :3] for row in (SHOULDER, ELBOW, HAND))
        self.device.show(shoulders, elbows, wrists, self._user)


def main() -> None:
    """Run the node."""
    run(WebXrTracker)
