"""What the marker formats with a row of text for each frame share."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TextIO, cast

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import MAX_LINE, Block, checked_text, number
from avatar.core.types import Array, PathName
from avatar.formats.capture.points import MAX_MARKERS, RATES, Capture, new_capture
from avatar.formats.table.cells import MAX_COLUMNS, RowParser
from avatar.formats.table.sheet import Sheet, concatenated

_ROUNDING = 0.006  # Seconds by which a time with two decimals may be off.
_HEADER_LINES = 10_000  # A Qualisys header has a line for each event.


class Row(NamedTuple):
    """A row of a header, with the number of its line."""

    line: int
    cells: list[str]

    def at(self, column: int) -> str:
        """A cell, which is empty past the row's end."""
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Columns:
    """What a header says of the rows below it.

    Attributes:
        markers: Each marker's label, and the index of its x column, which y and z follow.
        clocks: The indices of the `frame` and `time` columns, of those that the file has.
        rate: Frames a second, or None if it is not stated.
        units: As the file spells them.
    """

    separator: str
    markers: Sequence[tuple[str, int]]
    clocks: dict[str, int]
    rate: float | None
    units: str


def read_rows(path: PathName, blocks: Iterable[Block], columns: Columns) -> Capture:
    """The capture in `blocks`, which are the lines below the header."""
    if not 0 < len(columns.markers) <= MAX_MARKERS:
        raise FileError(path, f"has {len(columns.markers)} markers, but must have from 1 to {MAX_MARKERS}")
    wanted = {column: name for name, column in columns.clocks.items()}
    for marker, (_, first) in enumerate(columns.markers, 1):
        wanted |= {first + i: f"{axis}{marker}" for i, axis in enumerate("XYZ")}
    # Motion Analysis writes nameless markers after the others.
    parser = RowParser(path, columns.separator, max(wanted) + 1, wanted, ragged=True)
    places, parts = bytearray(), []
    for values, lines in map(parser.parse, blocks):
        places += values[len(columns.clocks) :].T.tobytes()
        parts.append(Sheet(path, {name: values[i].copy() for i, name in enumerate(columns.clocks)}, lines))
    if not places:
        raise FileError(path, "has a header but no rows")
    table, names = concatenated(parts), [name for name, _ in columns.markers]
    points = np.frombuffer(places).reshape(len(table), len(names), 3)
    return new_capture(path, _time(table, columns.rate), names, points, columns.units)


def header_rows(path: PathName, file: TextIO, separator: str, line: int = 1) -> Iterator[Row]:
    """The rows that are not empty, of an open file that is at `line`. None is read before it is asked for."""
    for number_of_line in range(line, line + _HEADER_LINES):
        if not (text := checked_text(path, file.readline(MAX_LINE))):
            break
        try:
            cells = [cell.strip() for cell in next(csv.reader([text], delimiter=separator), [])]
        except csv.Error as error:
            raise FileError(path, "has a row that cannot be split into cells", number_of_line) from error
        if len(cells) > MAX_COLUMNS:
            raise FileError(path, f"has more than the limit of {MAX_COLUMNS} columns", number_of_line)
        if any(cells):
            yield Row(number_of_line, cells)
    raise FileError(path, "has a header but no rows")


def separator_of(row: str) -> str:
    """The first tab, semicolon or comma in a row of a header."""
    return mark[0] if (mark := re.search(r"[\t;,]", row)) else ","


def xyz_columns(axes: Sequence[str]) -> list[int]:
    """The index of each X in a row of a header that Y and Z follow."""
    letters = [axis.upper() for axis in axes]
    return [column for column in range(len(letters)) if letters[column : column + 3] == ["X", "Y", "Z"]]


def checked_rate(path: PathName, word: str, line: int) -> float:
    """Frames a second."""
    if not min(RATES) < (rate := number(path, word, line)) < max(RATES):
        raise FileError(path, f"{word} is no rate in frames a second", line)
    return rate


def _time(table: Sheet, rate: float | None) -> Array:
    """Times are often rounded. So frame numbers and the rate rule, as long as they agree with them."""
    if "time" not in table:
        frames = table.filled(["frame"])[:, 0] - 1 if "frame" in table else np.arange(len(table))
        table.refuse(np.diff(frames, prepend=-np.inf) <= 0, "has a frame number that does not increase")
        return frames / cast(float, rate)  # A format with no times states it.
    time = table.time()
    if rate:
        exact = time[0] + (table["frame"] - table["frame"][0]) / rate
        if (np.abs(exact - time) < _ROUNDING).all() and (np.diff(exact) > 0).all():
            return exact
    table.refuse(np.diff(time, prepend=-np.inf) == 0, "has the same time as the row above")
    return time
