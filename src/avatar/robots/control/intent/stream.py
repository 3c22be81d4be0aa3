"""Intents arrive when they arrive. The controller needs them at its own steady pace, and smooth."""

import math
from collections import deque

from avatar.core.jit import kernel
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.robots.control.intent.fields import TRACKED, Intents

_CATCH_UP = (
    1.0  # 1/s. Playing a little fast, in step with the backlog, keeps the delay as short as it can be.
)


class IntentStream:
    """Plays intents back by their stamps, just behind the newest, so that bunched packets spread out."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._queue: deque[tuple[float, Intents]] = deque(maxlen=1000)
        self._cursor = -math.inf

    @property
    def newest(self) -> float:
        """The stamp of the newest intents."""
        return self._queue[-1][0] if self._queue else -math.inf

    def clear(self) -> None:
        """Drop everything."""
        self._queue.clear()

    def skip(self) -> None:
        """Drop all but the newest, so that no motion from before now is played."""
        while len(self._queue) > 1:
            self._queue.popleft()
        self._cursor = self.newest

    def add(self, stamp: float, intents: Intents) -> None:
        """Queue `intents`, which are later than `newest`."""
        restarts = not self.fresh(stamp)
        self._queue.append((stamp, intents))
        if restarts:
            self.skip()

    def fresh(self, now: float) -> bool:
        """Whether the newest intents are recent enough to follow."""
        return abs(now - self.newest) <= self._timeout

    def advance(self, dt: float, out: Intents) -> None:
        """Fill `out` with the intents `dt` further on. The queue must not be empty."""
        queue, newest = self._queue, self.newest
        played = dt * (1.0 + _CATCH_UP * (newest - self._cursor))
        self._cursor = min(max(self._cursor + played, newest - self._timeout), newest)
        while len(queue) > 1 and queue[1][0] <= self._cursor:
            queue.popleft()
        (before, first), (after, second) = queue[0], queue[min(1, len(queue) - 1)]
        _between(first, second, queue[-1][1], (self._cursor - before) / (after - before or 1.0), out)


@kernel
def _between(first: Intents, second: Intents, newest: Intents, share: float, out: Intents) -> None:
    for role in range(len(out)):
        a, b, between = first[role], second[role], out[role]
        if a.tracking != TRACKED or a.leaps != b.leaps:
            a = b
        for start, end, pose in ((a.motion, b.motion, between.motion), (a.pose, b.pose, between.pose)):
            vec.store(pose, vec.lerp(vec.load(start), vec.load(end), share))
            quat.store(pose, quat.slerp(quat.load(start), quat.load(end), share))
        vec.store(between.bend, vec.lerp(vec.load(a.bend), vec.load(b.bend), share))
        between.swivel, between.speed, between.leaps = (
            a.swivel + share * (b.swivel - a.swivel),
            b.speed,
            b.leaps,
        )
        between.left_behind, between.usual_swivel = b.left_behind, b.usual_swivel
        between.tracking = max(b.tracking, newest[role].tracking)  # News of a loss does not wait its turn.
