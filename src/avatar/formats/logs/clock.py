"""Which column of a log is its time, and in what unit."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import HAND
from avatar.core.types import Array
from avatar.formats.logs.conventions import TIMES
from avatar.formats.logs.names import words_of
from avatar.formats.table.cells import TIME_OF_DAY
from avatar.formats.table.sheet import SheetReader

_TIME = re.compile(
    r".*(time|stamp|elapsed|clock|date).*|ts?|t? ?(sec|secs|seconds|ms|millis|us|ns|ticks)|t s"
)
_UNITS = {
    "ms": r"ms|msecs?|milli\w*",
    "us": r"us|[µμ]s?( s)?|usecs?|micro\w*",
    "ns": r"ns|nsecs?|nano\w*",
    "ticks": "ticks",
    "s": r"s|secs?|seconds",
}
_DAY = 86_400
_UNIX_TIMES = (1e9, 4e9)  # Seconds: from 2001 to 2096.
_DOTNET_EPOCH = 62_135_596_800  # Seconds from the year 1, at which ticks start, to 1970.
_SLOW_MICROSECONDS = (5e4, 1e6)  # Steps that are 1 to 20 Hz in microseconds, but 10 to 200 Hz in ticks.
_STEPS, _FEWEST_STEPS = 4000, 10  # That are enough to tell the unit by, and that are too few.
_REPEATS = 0.7  # The share of rows that may repeat a time. A logger can run at twice its tracker's rate.
_FOLLOWS = 0.3  # The usual move from row to row, as a share of that between distant rows, in real motion.


def find_time(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int | None:
    """The column, of those named like a time, that counts up most finely in the first `rows`."""

    def merit(column: int) -> tuple[bool, int, bool]:
        values = [value for row in rows if (value := _value("".join(row[column : column + 1]))) is not None]
        steps = [later - earlier for earlier, later in pairwise(values)]
        return bool(values) and min(steps, default=0) >= 0, len(set(values)), bool(named_unit(header[column]))

    return max((column for column, name in enumerate(header) if is_time(name)), key=merit, default=None)


def is_time(name: str) -> bool:
    """Whether a column is named like a time."""
    return bool(_TIME.fullmatch(" ".join(words_of(name))))


def named_unit(name: str) -> str:
    """The key of `TIMES` that a column's name ends in, if any."""
    words = " ".join(words_of(name))
    return next((unit for unit, ending in _UNITS.items() if re.search(rf"(^| )({ending})$", words)), "")


def time_unit(time: Array, frames: Array, promised: bool) -> str:
    """The key of `TIMES` that gives a date of this century, or else a tracker's rate.

    If the file `promised` seconds, its rows may be separate poses, so only continuous motion overrules that.
    """
    if _UNIX_TIMES[0] < time[0] / TIMES["ticks"] - _DOTNET_EPOCH < _UNIX_TIMES[1]:
        return "ticks"
    for unit in (unit for unit in ("us", "ns") if _UNIX_TIMES[0] < time[0] / TIMES[unit] < _UNIX_TIMES[1]):
        return unit
    steps = np.diff(time[:_STEPS])
    step = np.median(steps[steps > 0]) if (steps >= TAKE_GAP).any() else 0.0
    if step < TAKE_GAP or (promised and time[0] < _UNIX_TIMES[1] and not _is_continuous(frames[:_STEPS])):
        return "s"
    if step == 1 and time[0] > _UNIX_TIMES[1]:
        return "ms"
    if step == 1 or _SLOW_MICROSECONDS[0] <= step < _SLOW_MICROSECONDS[1]:
        doubt = "may count frames; state `rate` or" if step == 1 else "may be in us or ticks; state"
        raise AvatarError(f"its time steps by {step:g}, so it {doubt} `time_unit`")
    return next((unit for unit in ("ms", "us") if step < TIMES[unit]), "ns")


def check_resolution(time: Array) -> None:
    """Raise if the clock ticks far more slowly than the rows come."""
    if len(time) > _FEWEST_STEPS and (np.diff(time) == 0).mean() > _REPEATS:
        raise AvatarError("its time is the same in most rows; state another `time`, or `rate`")


def is_dated(sheet: SheetReader, column: int) -> bool:
    """Whether the column has times of day, such as `2024-03-01 14:05:09.25`, and not numbers."""
    return ":" in sheet.opening and any(
        re.search(TIME_OF_DAY, "".join(row[column : column + 1]))
        for row in sheet.rows
        if row and not row[0].startswith("#")
    )


def in_seconds(time: Array, unit: str) -> Array:
    """`time` `(N,)`. Dates in ticks become Unix times."""
    seconds = time / TIMES[unit]
    return seconds - _DOTNET_EPOCH if unit == "ticks" and seconds[0] > _DOTNET_EPOCH else seconds


def past_midnight(time_of_day: Array) -> Array:
    """Seconds `(N,)` that go on counting where the day changes."""
    return time_of_day + _DAY * np.cumsum(np.diff(time_of_day, prepend=time_of_day[0]) < -_DAY / 2)


def _value(cell: str) -> float | None:
    try:
        if clock := re.search(TIME_OF_DAY, cell):
            return float(np.polyval([float(part or 0) for part in clock.groups()[:3]], 60)) + float(
                f"0.{clock[4] or 0}"
            )
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _is_continuous(frames: Array) -> bool:
    places = frames[:, : HAND + 2, :3]
    near, far = (np.hypot.reduce(places[k:] - places[:-k], axis=2) for k in (1, len(places) // 3 + 1))
    near, far = near[near > 0], far[far > 0]
    return (
        len(frames) > _FEWEST_STEPS
        and min(len(near), len(far)) > 0
        and np.median(near) < _FOLLOWS * np.median(far)
    )
