"""Aims arrive when they arrive. The controller needs them at its own steady pace, and smooth."""

import math
from collections import deque

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

SMOOTH, TURNED, MOVED = range(3)
"""An aim follows on from the last, or its orientation jumps, or its position does."""

_JUMP = (0.1, 8.0)  # m, plus m/s: more than a hand can move between two frames
_SPIN = (0.5, 30.0)  # likewise in rad and rad/s


class AimStream:
    """Plays aims back by their stamps, just behind the newest, so that bunched packets spread out again."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._queue: deque[tuple[float, Array]] = deque(maxlen=1000)
        self._cursor = -math.inf

    @property
    def newest(self) -> float:
        """The stamp of the newest aims."""
        return self._queue[-1][0] if self._queue else -math.inf

    def clear(self) -> None:
        """Drop everything."""
        self._queue.clear()

    def add(self, stamp: float, aims: Array) -> list[int]:
        """Queue `aims`, which are later than `newest`. Says of each arm: `SMOOTH`, `TURNED` or `MOVED`."""
        if stamp - self.newest > self._timeout:
            self.clear()
        if not self._queue:
            self._cursor = stamp
        before, last = self._queue[-1] if self._queue else (stamp, aims)
        jumps = [_jump(last[arm], aims[arm], stamp - before) for arm in range(len(aims))]
        self._queue.append((stamp, aims))
        for arm, jump in enumerate(jumps):
            if jump == MOVED:
                self.overwrite(arm, aims[arm])
        return jumps

    def overwrite(self, arm: int, aim: Array) -> None:
        """Replace one arm's aims throughout the queue."""
        for _, aims in self._queue:
            aims[arm] = aim

    def fresh(self, now: float) -> bool:
        """Whether the newest aims are recent enough to follow."""
        return abs(now - self.newest) <= self._timeout

    def advance(self, dt: float) -> Array:
        """The aims `dt` further on. The queue must not be empty."""
        queue, backlog = self._queue, self.newest - self._cursor
        # Running a little fast, in step with the backlog, keeps the delay as short as the jitter allows.
        self._cursor = min(max(self._cursor + dt * (1.0 + backlog), self.newest - self._timeout), self.newest)
        while len(queue) > 1 and queue[1][0] <= self._cursor:
            queue.popleft()
        (before, first), (after, second) = queue[0], queue[min(1, len(queue) - 1)]
        out = np.empty(first.shape)
        _between(first, second, queue[-1][1], (self._cursor - before) / (after - before or 1.0), out)
        return out


@kernel
def _jump(last: Array, aim: Array, dt: float) -> int:
    """The first aim after a loss has `MOVED` too."""
    distance = vec.norm(vec.sub(vec.load(aim), vec.load(last)))
    angle = vec.norm(quat.log(quat.relative(quat.load(last), quat.load(aim))))
    if not (math.isnan(aim[0]) or distance < _JUMP[0] + _JUMP[1] * dt):
        return MOVED
    return TURNED if angle > _SPIN[0] + _SPIN[1] * dt else SMOOTH


@kernel
def _between(first: Array, second: Array, newest: Array, share: float, out: Array) -> None:
    for arm in range(len(out)):
        a, b = first[arm], second[arm]
        vec.store(out[arm], vec.lerp(vec.load(a), vec.load(b), share))
        quat.store(out[arm], quat.slerp(quat.load(a), quat.load(b), share))
        vec.store(out[arm], vec.lerp(vec.load(a, 7), vec.load(b, 7), share), 7)
        if math.isnan(newest[arm, 0]):  # News of a loss does not wait its turn.
            out[arm, 0] = math.nan
