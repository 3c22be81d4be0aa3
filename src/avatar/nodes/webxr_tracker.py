"""A WebXR headset on `trackers` and `buttons`. Its wearer sees their arms, any `prompt`, and a robot."""

from dataclasses import dataclass
from typing import cast

from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.bag.transforms import Flags
from avatar.nodes.support.calibration import follow_text, follow_user
from avatar.nodes.support.driver import DriverNode
from avatar.nodes.support.node import run
from avatar.nodes.support.robots.overlay import OverlayParameters, RobotOverlay
from avatar.nodes.support.streams import subscribe_frames
from avatar.trackers.drivers.webxr import WebXr, WebXrSettings

_PERIOD = 1 / 60  # s between pictures of the robot


@dataclass(frozen=True)
class Parameters(OverlayParameters, WebXrSettings):
    """Of `webxr_tracker`."""


class _Headset(WebXr):
    Settings = Parameters


class WebXrTracker(DriverNode):
    """The arms come from `body`."""

    def __init__(self) -> None:
        super().__init__("webxr", _Headset)
        gate = cast(WebXr, self.device.driver).server.gate
        gate.code, gate.token = self.memory.recall("pairing", (gate.code, gate.token))  # outlasts a restart
        self.memory.store("pairing", [gate.code, gate.token])
        self._user, self._robot = User.from_height(), RobotOverlay(self)
        follow_user(self, lambda user: setattr(self, "_user", user))
        follow_text(self, "prompt", self.device.driver.prompt)
        subscribe_frames(self, "body", self._show)
        self.every(_PERIOD, self._display)

    def _show(self, _stamp: int, body: Array, tracked: Flags) -> None:
        shoulders, elbows, wrists = (body[row : row + 2, :3] for row in (SHOULDER, ELBOW, HAND))
        self.device.show(shoulders, elbows, wrists, self._user)
        self._robot.follow(body, tracked)

    def _display(self) -> None:
        self.device.display(self._robot.overlay(), self._user)
        for choice in self.device.driver.chosen():
            self._robot.choose(choice)


def main() -> None:
    """Run the node."""
    run(WebXrTracker)
