"""A recording played as a tracker would send it: in real time, and stamped on the ROS clock."""

from collections.abc import Collection

import numpy as np

from avatar.formats.recording import ROLES, TAKE_GAP, Recording, empty_frames
from avatar.nodes._health import HealthPublisher
from avatar.nodes._node import AvatarNode
from avatar.nodes._streams import ButtonPublisher, FramePublisher
from avatar.trackers.health import Health

NEW_TAKE = 1.1 * TAKE_GAP
"""Seconds. No pause is played for longer: this is enough to reset the pipeline."""

_LEAD_IN = 500_000_000  # nanoseconds from the first subscriber to the first frame, for the others to connect
_DRIFT = 1_000_000  # nanoseconds by which stamps may trail the ROS clock
_SLIP = 100_000_000  # nanoseconds; later than this, play on from here and do not rush to catch up


class Playback:
    """Starts when `trackers` has a subscriber. Stamps keep the recording's exact spacing.

    Args:
        node: Its clock sets the pace.
        recording: What to play. It may be replaced by one with the same times.
        roles: The roles to send.
        speed: 1 is real time.
        rewind: Seconds from the last frame to the first again, or None to play once.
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
        self._node, self._clock, self._loops = node, node.pace(), rewind is not None
        self._mask = np.where(np.isin(ROLES, list(roles)), 1.0, np.nan)[:, None]
        steps = np.diff(recording.time)
        waits = np.append(np.where(steps > TAKE_GAP, NEW_TAKE, steps / speed), rewind or 0.0)
        self._waits = np.maximum(np.rint(waits * 1e9), 1).astype(np.int64)
        self._frames, self._buttons = FramePublisher(node), ButtonPublisher(node)
        self._row, self._to_ros = 0, 0
        self._due: int | None = None
        self._health, self._diagnostics = Health(), HealthPublisher(node)
        self._health.see(0.0, empty_frames())  # compile before the clock starts
        node.every(0.5, lambda: self._diagnostics.publish(self._health.report(node.now() * 1e-9)))
        self._timer = node.every(0.1, self._tick)

    def _tick(self) -> None:
        ros_now, now = self._node.now(), self._clock.now().nanoseconds
        if self._due is None:
            if not self._frames.publisher.get_subscription_count():
                return
            self._due = now + _LEAD_IN
        if not -_SLIP < self._due - now <= max(self._waits[self._row - 1], _LEAD_IN):
            self._due = now
        # A pause between the two readings makes their difference too small, so stamps never run ahead.
        if not -_SLIP < ros_now - now - self._to_ros < _DRIFT:
            self._to_ros = ros_now - now
        while self._due <= now:
            self._send(self._due + self._to_ros)
            self._due += int(self._waits[self._row])
            self._row = (self._row + 1) % len(self._waits)
            if self._row == 0 and not self._loops:
                self._node.get_logger().info("The recording has ended.")
                self._timer.cancel()
                return
        self._timer.timer_period_ns = max(self._due - self._clock.now().nanoseconds, 1)
        self._timer.reset()

    def _send(self, stamp: int) -> None:
        frame = self.recording.frames[self._row] * self._mask
        self._frames.publish(stamp, frame)
        self._health.see(stamp * 1e-9, frame)
        if self.recording.buttons is not None:
            self._buttons.publish(stamp, self.recording.buttons[self._row])
