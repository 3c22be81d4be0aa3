"""A curve through steady commands, for a controller that runs faster than they come."""

from collections import deque

import numpy as np

from avatar.core.types import Array


class Setpoints:
    """The quadratic B-spline of the commands of the last `span` seconds, which come each `period`.

    Its position, speed and acceleration are averages of the commands' own. So it keeps their limits, and
    turns back only where they do. A new command changes nothing earlier than half a period before the last.

    Attributes:
        time: Of the newest command, in seconds.
    """

    def __init__(self, period: float, span: float, time: float, q: Array) -> None:
        self._period, self._count, self.time = period, round(span / period) + 3, time
        self._commands = deque([q] * self._count, self._count)

    def add(self, time: float, q: Array) -> None:
        """Take the command `(joints,)` for `time`. In any periods that were skipped, the last one is held."""
        skipped = min(round((time - self.time) / self._period) - 1, self._count)
        self._commands.extend([self._commands[-1]] * skipped + [q])
        self.time = time

    def knots(self) -> tuple[Array, Array]:
        """Positions and velocities `(knots, joints)`, between which cubics give this curve exactly.

        They are a period apart. The last is at rest, half a period after `time`.
        """
        q = np.array([*self._commands, self._commands[-1]])
        return (q[1:] + q[:-1]) / 2, np.diff(q, axis=0) / self._period

    def at(self, time: float) -> Array:
        """`(joints,)` on the curve, or at its nearer end."""
        last = self._count - 1
        place = min(max(last + (time - self.time) / self._period, 0.5), last + 0.5)
        index = min(int(place + 0.5), last)
        before, middle, after = (self._commands[min(index + step, last)] for step in (-1, 0, 1))
        share = place - index
        return (
            middle
            + (before - middle) * ((0.5 - share) ** 2 / 2)
            + (after - middle) * ((0.5 + share) ** 2 / 2)
        )
