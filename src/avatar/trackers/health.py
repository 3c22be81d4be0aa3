"""Each role's rate, age and state."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from avatar.core.jit import kernel
from avatar.core.recording import empty_frames
from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import has_orientation, has_position

_WINDOW = 2.0  # seconds that a rate is taken over, and that a glitch shows for
_STALE = 0.25  # seconds: several cycles of the slowest device
_MOST_FRAMES = 4096  # in the window: enough for 2 kHz


class RoleHealth(NamedTuple):
    """How one role is doing.

    Attributes:
        role: Its name.
        state: `ok`; `glitching` if poses were rejected in the last two seconds; `lost` if none has been
            good for a quarter of a second; `missing` if none ever was.
        rate: Good poses a second, over the last two seconds.
        age: Seconds since the last good pose; infinite if there was none.
        rejected: How many of its poses were no poses, or jumps, in all.
    """

    role: str
    state: Literal["ok", "glitching", "lost", "missing"]
    rate: float
    age: float
    rejected: int


class Health:
    """Keeps count of a stream of frames. `report` may be called from another thread.

    Attributes:
        jumps: Set it to a `pipeline.guard.jump_detector()` to count jumps too. They stay in the frames.
    """

    def __init__(self, expected: Iterable[str] = ()) -> None:
        self.jumps: Callable[[float, Array], int] = lambda time, frame: 0
        self._expected = set(expected)
        self._recent: deque[tuple[float, int, int]] = deque(maxlen=_MOST_FRAMES)
        self._last_good = [-math.inf] * len(ROLES)
        self._rejected = [0] * len(ROLES)
        _keep_poses(empty_frames())  # loads the kernel now, so that no backlog builds up later

    def see(self, time: float, frame: Array) -> bool:
        """Blank the rows of `frame` `(8, 7)` that are no poses, in place, and say whether any is left."""
        present, spoilt = _keep_poses(frame)
        jumped = self.jumps(time, frame)
        kept, rejected = present & ~jumped, spoilt | jumped
        self._recent.append((time, kept, rejected))
        for row in range((kept | rejected).bit_length()):
            if kept >> row & 1:
                self._last_good[row] = time
            self._rejected[row] += rejected >> row & 1
        return present != 0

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


@kernel
def _keep_poses(frame: Array) -> tuple[int, int]:
    """Normalise the poses and blank the rest. Returns the rows that are poses and those that were spoilt."""
    present = spoilt = 0
    for role in range(len(frame)):
        pose = frame[role]
        if has_position(pose) and has_orientation(pose):
            quat.store(pose, quat.normalise(quat.load(pose)))
            present |= 1 << role
            continue
        for column in range(len(pose)):
            if not math.isnan(pose[column]):
                spoilt |= 1 << role
            pose[column] = math.nan
    return present, spoilt
