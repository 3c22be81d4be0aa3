"""Time in a report is the file's own, as in the viewer: its axis, and its worst moments."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array

LISTED = 5
"""How many of the worst moments a report lists."""
APART = 1.0
"""Seconds between those, so that one bad stretch does not fill the list."""

_TICKS = 8  # Few enough for seconds since 1970 to fit side by side.
_FINER = 20  # Among takes, times are rounded to this part of a tick's step, since few rounder ones exist.
_MAX_TAKE_LINES = 100  # More would grey the whole plot.


def worst_frames(time: Array, errors: Array) -> list[int]:
    """The frames with the largest of `errors` `(N,)`, worst first. One that is NaN has no error to list."""
    left, frames = errors.copy(), list[int]()
    while len(frames) < LISTED and np.isfinite(left).any():
        frames.append(int(np.nanargmax(left)))
        left[np.abs(time - time[frames[-1]]) < APART] = np.nan
    return frames


class TimeAxis:
    """A plot's x axis that closes up the pauses between takes, and is labelled with the file's own times.

    Attributes:
        places: `(N,)` where each frame is along the axis.
        end: Where the last frame ends.
        remark: For the caption, if a pause is closed up.
    """

    def __init__(self, time: Array) -> None:
        steps = np.diff(time, prepend=time[0])
        self._time, self._starts = time, steps > TAKE_GAP
        usual = steps[(steps > 0) & ~self._starts]
        step = float(np.median(usual)) if len(usual) else TAKE_GAP
        self.places = np.cumsum(np.where(self._starts, step, steps))
        self.end = float(self.places[-1]) + step
        pauses = int(self._starts.sum())
        lines = ", each at a grey line" * (pauses < _MAX_TAKE_LINES)
        self.remark = f" Pauses between takes are closed up: {pauses:,}{lines}." if pauses else ""

    def draw(self, axes: Axes, labelled: bool = True) -> None:
        """Set the axis's range and ticks, and mark where each take starts."""
        even = MaxNLocator(_TICKS, steps=(1, 2, 5, 10)).tick_values(0.0, self.end)
        step = even[1] - even[0]
        # A round time near each even place, unless that time is in a pause or beyond an end.
        near = np.interp(np.arange(0.0, self.end + step, step), self.places, self._time)
        unit = 10 ** np.floor(np.log10(step / _FINER)) if self._starts.any() else step
        times = np.unique(np.round(near / unit)) * unit
        after = np.searchsorted(self._time, times).clip(max=len(self._time) - 1)
        inside = (self._time[0] <= times) & (times <= self._time[-1])
        times = times[inside & (~self._starts[after] | (self._time[after] == times))]
        times = times if len(times) else self._time[:1]
        places = np.interp(times, self._time, self.places)
        kept = np.diff(places, prepend=-np.inf) > step / 2
        axes.set_xticks(places[kept], [f"{time:.15g}" for time in times[kept].round(4)])
        axes.set(xlim=(0.0, self.end), xlabel="the file's time (s)" * labelled)
        if self._starts.sum() < _MAX_TAKE_LINES:
            axes.vlines(
                self.places[self._starts], 0, 1, "#aab2ba", lw=1, transform=axes.get_xaxis_transform()
            )
