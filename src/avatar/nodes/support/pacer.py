"""The timing of any replay: in real time, and stamped on the ROS clock."""

from collections.abc import Callable

import numpy as np
from rclpy.publisher import Publisher

from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array
from avatar.nodes.support.messages import to_nanoseconds
from avatar.nodes.support.node import AvatarNode

NEW_TAKE = 1.1 * TAKE_GAP
"""Seconds. No pause is played for longer: this is enough to reset the pipeline."""

_POLL = 0.1  # seconds between looks for a first subscriber
_LEAD_IN = 500_000_000  # nanoseconds from the first subscriber to the first frame, for the others to connect
_DRIFT = 1_000_000  # nanoseconds by which stamps may trail the ROS clock
_SLIP = 100_000_000  # nanoseconds; later than this, play on from here and do not rush to catch up


class Pacer:
    """Calls `send(stamp, row)` as each row falls due. Stamps keep the rows' exact spacing.

    Args:
        node: Its clock sets the pace.
        publisher: Play starts when this has a subscriber.
        time: `(N,)` each row's time in seconds.
        speed: 1 is real time.
        rewind: Seconds from the last row to the first again, or None to play once.
    """

    def __init__(
        self,
        node: AvatarNode,
        publisher: Publisher,
        send: Callable[[int, int], object],
        time: Array,
        speed: float = 1.0,
        rewind: float | None = NEW_TAKE,
    ) -> None:
        self._node, self._publisher, self._send = node, publisher, send
        self._clock, self._loops = node.pace(), rewind is not None
        steps = np.diff(time)
        waits = np.append(np.where(steps > TAKE_GAP, NEW_TAKE, steps / speed), rewind or 0.0)
        self._waits = np.maximum([to_nanoseconds(wait) for wait in waits.tolist()], 1)
        self._row, self._to_ros = 0, 0
        self._due: int | None = None
        self._timer = node.every(_POLL, self._tick)

    def _tick(self) -> None:
        ros_now, now = self._node.now(), self._clock.now().nanoseconds
        if self._due is None:
            if not self._publisher.get_subscription_count():
                return
            self._due = now + _LEAD_IN
        if not -_SLIP < self._due - now <= max(self._waits[self._row - 1], _LEAD_IN):
            self._due = now
        # A pause between the two readings makes their difference too small, so stamps never run ahead.
        if not -_SLIP < ros_now - now - self._to_ros < _DRIFT:
            self._to_ros = ros_now - now
        while self._due <= now:
            self._send(self._due + self._to_ros, self._row)
            self._due += int(self._waits[self._row])
            self._row = (self._row + 1) % len(self._waits)
            if self._row == 0 and not self._loops:
                self._node.get_logger().info("The recording has ended.")
                self._timer.cancel()
                return
        self._timer.timer_period_ns = max(self._due - self._clock.now().nanoseconds, 1)
        self._timer.reset()
