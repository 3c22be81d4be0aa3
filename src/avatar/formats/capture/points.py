"""Marker motion capture in memory. Every marker reader returns it, whatever the file was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from avatar.core.errors import FileError
from avatar.core.types import Array, PathName

MAX_MARKERS = 2000
RATES = (1e-3, 1e5)
"""Frames a second, outside which a file is damaged."""
LARGEST = 1e9
"""In any unit. Some exporters write a larger number for a missing marker."""
UNITS = {"m": 1.0, "mm": 0.001, "cm": 0.01, "in": 0.0254}
"""Metres in each unit that a file may use."""

_SPELLINGS = {"meter": "m", "metre": "m", "milli": "mm", "centi": "cm", "inch": "in"}
_USUAL_SPACING = 0.3  # Metres from a marker on a person to its sixth nearest neighbour.
_MISFIT = 7  # The factor by which that may be off before a file's unit is taken for a mistake.
_INCH_RARITY = 0.6  # As a logarithm. Inches are rare, and only 2.54 times a centimetre.
_SAME_PLACE = 0.01  # Metres along an axis, under a marker's own width.
_USUAL_RATE = 100.0  # Hz.


@dataclass(frozen=True, eq=False)
class Capture:
    """Marker positions over time.

    Attributes:
        time: `(N,)` seconds, increasing.
        names: The `M` labels, each different, with any `subject:` prefix.
        points: `(N, M, 3)` metres in the file's axes, NaN where a marker was not seen.
        units: The key in `UNITS` of the file's own unit.
        computed: For each point that the file says is no marker, what it is instead.
    """

    time: Array
    names: tuple[str, ...]
    points: Array
    units: str = "m"
    computed: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | np.ndarray) -> "Capture":
        return replace(self, time=self.time[rows], points=self.points[rows])

    @property
    def rate(self) -> float:
        """Frames a second. A single frame counts as 100."""
        return 1.0 / float(np.median(np.diff(self.time))) if len(self) > 1 else _USUAL_RATE

    def columns(self, names: Sequence[str]) -> Array:
        """`(N, len(names), 3)`: these markers' points."""
        return self.points[:, [self.names.index(name) for name in names]]


def new_capture(
    path: PathName,
    time: Array,
    names: Sequence[str],
    points: Array,
    units: str = "",
    computed: Mapping[int, str] | None = None,
) -> Capture:
    """Tidy what a reader found. `points` are in the file's `units`, if it names any, and are overwritten."""
    if not points.size:
        raise FileError(path, "has no marker positions")
    if len(names) > MAX_MARKERS:
        raise FileError(path, f"has more than the limit of {MAX_MARKERS} markers")
    blank_missing(points)
    computed = computed or {}
    markers = [column for column in range(len(names)) if column not in computed]
    units = _units(units, _spacing(points[:: len(points) // 20 + 1, markers]))
    points *= UNITS[units]
    kept = _join_pieces(names, points)
    labels = dict(zip(kept, _distinct({column: names[column] for column in kept}), strict=True))
    computed_points = {labels[column]: kind for column, kind in computed.items() if column in labels}
    points = points if len(kept) == len(names) else points[:, kept]
    return Capture(time, tuple(labels.values()), points, units, computed_points)


def blank_missing(points: Array) -> Array:
    """Set to NaN, in place, each of `points` `(..., 3)` that is `0 0 0` or is not wholly a number."""
    x, y, z = np.moveaxis(points, -1, 0)
    size = np.abs(x) + np.abs(y) + np.abs(z)
    points[~((size > 0) & (size < LARGEST))] = np.nan
    return points


def _join_pieces(names: Sequence[str], points: Array) -> list[int]:
    """Copy each column into an earlier one of its label that it never contradicts. Gives those that remain.

    Qualisys writes each piece of a broken trajectory in a column of its own. Labels that were cut to four
    letters are the same too, but those markers are seen at once in different places.
    """
    earlier: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        piece, others = points[:, column], earlier.setdefault(name.strip(), [])
        for whole in (points[:, other] for other in others if name.strip()):
            if not (np.abs(whole - piece) > _SAME_PLACE).any():
                np.copyto(whole, piece, where=np.isnan(whole))
                break
        else:
            others.append(column)
    return sorted(column for columns in earlier.values() for column in columns)


def _distinct(names: Mapping[int, str]) -> tuple[str, ...]:
    """The labels by column, with its number for one that is missing or taken."""
    found: dict[str, None] = {}
    for number, label in ((column + 1, label) for column, label in names.items()):
        name = "".join(filter(str.isprintable, " ".join(label.split()))) or f"M{number}"
        while name in found:
            name += f"-{number}"
        found[name] = None
    return tuple(found)


def _spacing(frames: Array) -> float:
    """How far markers usually are from their sixth nearest neighbour; NaN if too few are seen."""
    found = []
    for frame in frames:
        seen = frame[~np.isnan(frame[:, 0])]
        if len(seen) > 1:
            distances = np.sort(np.linalg.norm(seen[:, None] - seen, axis=2))
            found += list(distances[:, min(6, len(seen) - 1)])
    return float(np.median(found)) if found else np.nan


def _units(stated: str, spacing: float) -> str:
    """The stated unit, unless that makes the markers far too large or small for a person."""
    stated = stated.strip().lower()
    stated = next((unit for start, unit in _SPELLINGS.items() if stated.startswith(start)), stated)
    if not spacing > 0:
        return stated if stated in UNITS else "m"
    misfit = {unit: abs(np.log(spacing * metres / _USUAL_SPACING)) for unit, metres in UNITS.items()}
    if misfit.get(stated, np.inf) < np.log(_MISFIT):
        return stated
    misfit["in"] += _INCH_RARITY
    return min(misfit, key=misfit.__getitem__)
