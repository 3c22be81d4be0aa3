"""Each role's rate, age and state."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Literal, NamedTuple

from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.trackers.guard import guard_frame, new_guard

_WINDOW = 2.0
_STALE = 0.25
_SLACK = 0.15  # metres: a driver sees every frame, so it can be stricter than the pipeline


class RoleHealth(NamedTuple):
    """How one role is doing.

    Attributes:
        role: Its name.
        state: `ok`; `glitching` if poses were rejected in the last two seconds; `lost` if none has been
            good for a quarter of a second; `missing` if none ever was.
        rate: Good poses a second, over the last two seconds.
        age: Seconds since the last good pose; infinite if there was none.
        rejected: How many poses the guard has rejected in all.
    """

    role: str
    state: Literal["ok", "glitching", "lost", "missing"]
    rate: float
    age: float
    rejected: int


class Health:
    """Guards a stream of frames and keeps count. `report` may be called from another thread."""

    def __init__(self, expected: Iterable[str] = ()) -> None:
        self._expected = set(expected)
        self._guard = new_guard(_SLACK)
        self._recent: deque[tuple[float, int, int]] = deque(maxlen=4096)
        self._last_good = [-math.inf] * len(ROLES)
        self._rejected = [0] * len(ROLES)

    def see(self, time: float, frame: Array) -> bool:
        """Blank what cannot be true in `frame`, in place, and say whether any role is left."""
        kept, rejected = guard_frame(self._guard, time, frame)
        self._recent.append((time, kept, rejected))
        for row in range((kept | rejected).bit_length()):
            if kept >> row & 1:
                self._last_good[row] = time
            self._rejected[row] += rejected >> row & 1
        return kept != 0

    def report(self, now: float) -> list[RoleHealth]:
        """The roles that are expected or have been seen."""
        recent = [entry for entry in self._recent.copy() if now - entry[0] <= _WINDOW]
        roles = (self._role(row, now, recent) for row in range(len(ROLES)))
        return [role for role in roles if role.role in self._expected or role.rejected or role.age < math.inf]

    def _role(self, row: int, now: float, recent: list[tuple[float, int, int]]) -> RoleHealth:
        good = [time for time, kept, _ in recent if kept >> row & 1]
        age = max(now - self._last_good[row], 0.0)
        rate = (len(good) - 1) / (now - good[0]) if good and now > good[0] else 0.0
        health = RoleHealth(ROLES[row], "ok", rate, age, self._rejected[row])
        if age > _STALE:
            return health._replace(state="lost" if age < math.inf else "missing")
        if any(rejected >> row & 1 for _, _, rejected in recent):
            return health._replace(state="glitching")
        return health
