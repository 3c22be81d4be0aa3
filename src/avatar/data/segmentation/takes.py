"""A decoded motion in words: one take for each activity, and the names of its phases."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, starmap

import numpy as np
from scipy.ndimage import binary_closing
from scipy.signal import find_peaks

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.data.segmentation.model import OTHER, ActivityModel, takes_begin
from avatar.data.segmentation.motion import RATE, Motion

REST, REACH, GRASP, HOLD, CARRY, RELEASE, RETURN = (
    "rest",
    "reach",
    "grasp",
    "hold",
    "carry",
    "release",
    "return",
)

_MARGIN = 0.2  # Seconds of stillness that trimming leaves at each end, since a movement sets out slowly.
_GRIPPING = 0.5  # Of a gripper's travel each second: any faster is a grasp or a release.
_AWAY = 2.0  # A limb that ends this far from where it began, in `Motion.places`, has not returned.
_PAUSE = 0.5  # Between two movements the speed falls to this share of the slower one's.
_SHORTEST_HOLD = 5  # Frames. A shorter stop is only a turning point.
_BOTH = 0.5  # Both hands lead if the other goes this share of the way that the first does.


@dataclass(frozen=True)
class Phase:
    """A part of an activity, such as `reach`, from `start` to `end` in seconds on the recording's clock."""

    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Take:
    """One `activity`. `side` is the hand that does it, `left`, `right` or `both`, and empty for a robot."""

    activity: str
    side: str
    phases: tuple[Phase, ...]

    @property
    def start(self) -> float:
        """Seconds on the recording's clock."""
        return self.phases[0].start

    @property
    def end(self) -> float:
        """Where the next take starts, or the recording's last frame."""
        return self.phases[-1].end

    @property
    def busy(self) -> tuple[float, float] | None:
        """The start and end without the idle time at either end; None if it is all idle."""
        moving = [phase for phase in self.phases if phase.name not in (REST, HOLD)]
        if not moving:
            return None
        return max(moving[0].start - _MARGIN, self.start), min(moving[-1].end + _MARGIN, self.end)


def segment(model: ActivityModel, motions: Sequence[Motion]) -> list[Take]:
    """The takes in `motions`, in order."""
    names = [*(model.activities[activity] for activity, _ in model.chains), OTHER]
    takes = []
    for motion in motions:
        path = model.decode(motion)
        for rows in starmap(slice, pairwise([0, *takes_begin(path), len(path)])):
            part = motion[rows]
            takes.append(Take(names[path[rows.start, 0]], _side(part), _phases(part, path[rows])))
    return takes


def _side(part: Motion) -> str:
    ways = np.maximum(part.speeds - 1, 0).sum(axis=0)
    if len(ways) != len(SIDES) or not ways.any():
        return ""
    return "both" if ways.min() > _BOTH * ways.max() else SIDES[ways.argmax()]


def _phases(part: Motion, path: np.ndarray) -> tuple[Phase, ...]:
    """Each run of one decoded state is named for what happened in it, and runs of one name are joined."""
    starts = np.flatnonzero(
        np.diff(path[: max(len(path) - 1, 1)], axis=0, prepend=-1).any(axis=1)
    )  # None is empty.
    lengths = np.diff(starts, append=len(part))
    speeds = np.add.reduceat(part.speeds.max(axis=1), starts) / lengths
    away = np.linalg.norm(part.places - part.places[0], axis=-1).max(axis=1) > _AWAY
    gripping = (
        np.add.reduceat(np.diff(part.grips, axis=0, prepend=part.grips[:1]), starts) / lengths[:, None] * RATE
    )
    closing, opening = ((sign * gripping > _GRIPPING).any(axis=1) for sign in (1, -1))
    closed = (np.add.reduceat(part.grips, starts) > lengths[:, None] / 2).any(axis=1)
    first, last = np.flatnonzero(closed)[[0, -1]] if closed.any() else _between_pauses(speeds, bool(away[-1]))
    order, moving = np.arange(len(starts)), (speeds >= 1) | closing | opening
    moving |= binary_closing(np.repeat(moving, lengths), np.ones(_SHORTEST_HOLD))[starts]
    outside = ~np.maximum.accumulate(moving) | (~np.maximum.accumulate(moving[::-1])[::-1] & (order > last))
    names = np.select(
        [
            closing,
            opening,
            ~moving & outside,
            ~moving,
            order > last,
            closed if closed.any() else order >= first,
        ],
        [GRASP, RELEASE, REST, HOLD, RETURN, CARRY],
        REACH,
    )
    times = [*part.time[starts].tolist(), part.end]
    groups = ((str(name), list(rows)) for name, rows in groupby(range(len(starts)), names.__getitem__))
    return tuple(Phase(name, times[rows[0]], times[rows[-1] + 1]) for name, rows in groups)


def _between_pauses(speeds: Array, ends_away: bool) -> tuple[int, int]:
    """The first and last run of carrying, for a hand: it slows to pick a thing up and to put it down."""
    dips = find_peaks(-np.log(np.maximum(speeds, _PAUSE)), prominence=-np.log(_PAUSE))[0]
    if not len(dips):
        return len(speeds), len(speeds)
    return dips[0] + 1, len(speeds) if ends_away else dips[-1]
