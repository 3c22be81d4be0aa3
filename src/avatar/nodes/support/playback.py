"""A recording played as a tracker would send it, with buttons and health."""

from collections.abc import Collection

import numpy as np

from avatar.core.recording import Recording
from avatar.core.roles import ROLES
from avatar.nodes.support.health import HealthPublisher
from avatar.nodes.support.messages import to_seconds
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.pacer import Pacer
from avatar.nodes.support.streams import ButtonPublisher, FramePublisher
from avatar.pipeline.guard import jump_detector
from avatar.trackers.health import Health


class ReplayPublisher:
    """Sends the given `roles`. See `Pacer` for `speed` and `rewind`.

    Attributes:
        recording: It may be replaced by one with the same times.
    """

    def __init__(
        self,
        node: AvatarNode,
        recording: Recording,
        roles: Collection[str],
        speed: float,
        rewind: float | None,
    ) -> None:
        self.recording = recording
        self._mask = np.where(np.isin(ROLES, list(roles)), 1.0, np.nan)[:, None]
        self._frames, self._buttons = FramePublisher(node), ButtonPublisher(node)
        self._health, diagnostics = Health(), HealthPublisher(node)
        self._health.jumps = jump_detector()
        node.every(0.5, lambda: diagnostics.publish(self._health.report(to_seconds(node.now()))))
        Pacer(node, self._frames.publisher, self._send, recording.time, speed, rewind)

    def _send(self, stamp: int, row: int) -> None:
        frame = self.recording.frames[row] * self._mask
        self._frames.publish(stamp, frame)
        self._health.see(to_seconds(stamp), frame)
        if self.recording.buttons is not None:
            self._buttons.publish(stamp, self.recording.buttons[row])
