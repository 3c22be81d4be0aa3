"""Tracked motion in memory. Every reader returns it, whatever the file was."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from avatar.core.roles import ELBOW, HAND, HEAD, ROLES
from avatar.core.types import Array
from avatar.core.user import User

TAKE_GAP = 1.0
"""A pause of more seconds than this starts a new take."""

WIDEST = 10.0  # Metres. Before they are aligned, two devices can put one body in two parts of a room.
_SAMPLE = 4000  # Frames that are enough to tell the unit by.
_NEARLY_ALWAYS = 0.9  # The share of frames. A wrong unit spoils them all, and a glitch only a few.


def empty_frames(*shape: int) -> Array:
    """Frames `(*shape, 8, 7)` in which nothing is tracked."""
    return np.full((*shape, len(ROLES), 7), np.nan)


def wrong_unit(frames: Array, widest: float = WIDEST) -> tuple[int, str] | None:
    """A row and a cause, if the head and hands are nearly always more than `widest` metres apart."""
    stride = len(frames) // _SAMPLE + 1
    for first, second in ((HEAD, HAND), (HEAD, HAND + 1), (HAND, HAND + 1)):
        span = np.hypot.reduce(frames[::stride, first, :3] - frames[::stride, second, :3], axis=1)
        if (span > widest).sum() > _NEARLY_ALWAYS * np.isfinite(span).sum():
            row = int((span > widest).argmax())
            cause = f"{ROLES[first]} and {ROLES[second]} are {span[row]:.4g} apart"
            return row * stride, f"{cause}; positions must be in metres, not millimetres or centimetres"
    return None


@dataclass(frozen=True, eq=False)
class Recording:
    """Frames over time.

    Attributes:
        time: `(N,)` seconds, never decreasing.
        frames: `(N, 8, 7)` world poses in the order of `ROLES`. They are the trackers' own poses if
            `user` has offsets, and the body parts' otherwise.
        user: The person, if the file says: a bag's calibration or a skeleton's size.
        buttons: `(N, 6)` in the order of `BUTTONS`, 1 when pressed, if the file has them.
    """

    time: Array
    frames: Array
    user: User | None = None
    buttons: Array | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Recording":
        buttons = None if self.buttons is None else self.buttons[rows]
        return Recording(self.time[rows], self.frames[rows], self.user, buttons)

    def takes(self) -> list["Recording"]:
        """The stretches between pauses."""
        edges = [0, *(np.flatnonzero(np.diff(self.time) > TAKE_GAP) + 1), len(self)]
        return [self[start:end] for start, end in pairwise(edges)]

    def withheld(self) -> "Recording":
        """A copy without the measured elbows and shoulders, for measuring the solver's error."""
        frames = self.frames.copy()
        frames[:, ELBOW:] = np.nan
        return replace(self, frames=frames)
