"""Tables of numbers with a header row, however a person or a spreadsheet saved them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from avatar.core.errors import FileError
from avatar.core.files.output import as_text, writing
from avatar.core.files.text import MAX_TITLE_LINES, open_text, read_line, text_blocks
from avatar.core.types import Array, PathName
from avatar.formats.table.cells import MAX_COLUMNS, RowParser

DECIMALS = 8
UNIT_TOLERANCE = 0.1
"""How far from 1 a quaternion's length may be: enough for two decimals, but not for other numbers."""
_ROUNDED_BELOW = 1e6  # Rounding a number as large as an epoch time would only disturb it.
_ROWS = 8192  # Written at a time, which bounds the memory.


@dataclass(frozen=True)
class Header:
    """A table's header row, as it was written."""

    line: int | None = None
    cells: Sequence[str] = ()

    def likeness(self, name: str, known: Iterable[str], cutoff: float = 0.75) -> str | None:
        """The cell, other than those `known`, that may have been meant for `name`."""
        keys, key = set(map(_key, known)), _key(name)
        others = {_key(cell): cell for cell in self.cells if _key(cell) not in keys}
        close = get_close_matches(key, others, 1, cutoff) or [
            other for other in others if other.startswith(key)
        ]
        return others[close[0]].strip()[:40] if close else None

    def lacks(self, path: PathName, missing: Sequence[str], like: str | None) -> FileError:
        """The error for `missing` columns, with a hint at the cell that is `like` the first."""
        hint = f" (it has {like!r})" if like else ""
        if re.search(r"[(\[_ ](mm|cm|ms|ns|deg)\b", hint):
            hint += "; values must be in metres, radians and seconds"
        return FileError(path, f"the header has no column {', '.join(missing)}{hint}", self.line)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns `(N,)` under the names asked for, with NaN for empty cells, and each row's line number."""

    path: PathName
    columns: dict[str, Array]
    lines: np.ndarray
    header: Header = Header()

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise self.header.lacks(self.path, [name], self.header.likeness(name, self.columns))
        return self.columns[name]

    def error(self, row: int, cause: str) -> FileError:
        """An error that names the line of `row`."""
        return FileError(self.path, cause, int(self.lines[row]))

    def refuse(self, bad: np.ndarray, cause: str) -> None:
        """Raise for the first row at which `bad` is true, if there is one."""
        if bad.any():
            raise self.error(int(bad.argmax()), cause)

    def stack(self, names: Sequence[str]) -> Array:
        """`(N, len(names))`."""
        return np.column_stack([self[name] for name in names])

    def filled(self, names: Sequence[str]) -> Array:
        """Like `stack`, for columns in which no cell may be empty."""
        for name in names:
            self.refuse(np.isnan(self[name]), f"{name} is empty")
        return self.stack(names)

    def time(self) -> Array:
        """The `time` column, which must never decrease."""
        time = self.filled(["time"])[:, 0]
        for row in np.flatnonzero(np.diff(time) < 0)[:1]:
            raise self.error(row + 1, f"time runs backwards, from {time[row]} to {time[row + 1]}")
        return time

    def quaternions(self, names: Sequence[str]) -> Array:
        """`(N, 4)` at unit length. A row with an empty cell is NaN."""
        values = self.stack(names)
        return values / self.unit_lengths(names, values.T)[:, None]

    def unit_lengths(self, names: Sequence[str], values: Array) -> Array:
        """The lengths `(N,)` of the quaternions `(4, N)` in the columns `names`, which must be near 1."""
        length = np.sqrt(np.einsum("ij,ij->j", values, values))
        for row in np.flatnonzero(np.abs(length - 1) > UNIT_TOLERANCE)[:1]:
            raise self.error(
                row, f"{', '.join(names)} is not a unit quaternion: its length is {length[row]:.3g}"
            )
        return length


def read_table(path: PathName, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns. Letter case, spaces and punctuation in the header do not matter."""
    return concatenated(list(read_blocks(path, required, optional)))


def read_blocks(path: PathName, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Table]:
    """Like `read_table`, some thousands of rows at a time."""
    count = 0
    with open_text(path) as file:
        header, parser = _find_header(path, file, required, optional)
        for values, lines in map(parser.parse, text_blocks(path, file, (header.line or 0) + 1)):
            count += len(lines)
            if len(lines):
                yield Table(path, dict(zip(parser.wanted.values(), values, strict=True)), lines, header)
    if not count:
        raise FileError(path, "has a header but no rows")


def concatenated(blocks: Sequence[Table]) -> Table:
    """The blocks of one file as one table."""
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0].columns}
    return replace(blocks[0], columns=columns, lines=np.concatenate([block.lines for block in blocks]))


def write_table(path: PathName, columns: Mapping[str, ArrayLike]) -> None:
    """Write CSV, whole or not at all. NaN becomes an empty cell, and no text becomes a formula."""
    write_blocks(path, [columns])


def write_blocks(path: PathName, blocks: Iterable[Mapping[str, ArrayLike]]) -> None:
    """Like `write_table`, for rows that are made a block at a time. Every block has the same columns."""
    with writing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for count, columns in enumerate(blocks):
            if not count:
                csv.writer(file, lineterminator="\n").writerow(map(as_text, columns))
            arrays = [np.asarray(column) for column in columns.values()]
            for start in range(0, max(map(len, arrays)), _ROWS):
                cells = {str(k): _cells(array[start : start + _ROWS]) for k, array in enumerate(arrays)}
                file.write(pl.DataFrame(cells, nan_to_null=True).write_csv(include_header=False))


def _cells(values: np.ndarray) -> np.ndarray | list[str]:
    if values.dtype.kind == "f":
        values = values.astype(float)
        return np.where(np.abs(values) < _ROUNDED_BELOW, np.round(values, DECIMALS) + 0.0, values)
    return values.astype(np.int64) if values.dtype.kind in "biu" else [as_text(str(v)) for v in values]


def _key(name: str) -> str:
    return re.sub(r"[(\[](s|sec|seconds|m|metres|meters|rad)[)\]]|[\W_]", "", name.casefold())


def _split(text: str, separator: str) -> list[str]:
    row = " ".join(text.lstrip("# ").split()) if separator == " " else text
    try:
        return next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # With the wrong separator, a long header is one cell that is too long.
        return []


def _find_header(
    path: PathName, file: TextIO, required: Sequence[str], optional: Sequence[str]
) -> tuple[Header, RowParser]:
    """Read up to the first line that has every required name."""
    names = {_key(name): name for name in (*required, *optional)}
    nearest: tuple[list[str], Header] = ([], Header())
    for line in range(1, MAX_TITLE_LINES + 2):
        text = read_line(path, file, line)
        if line == 1 and not text:
            raise FileError(path, "is empty")
        for separator in ",;\t| ":
            cells = _split(text, separator)
            if len(cells) > MAX_COLUMNS:
                raise FileError(path, f"has more than the limit of {MAX_COLUMNS} columns", line)
            wanted = {k: names[key] for k, key in enumerate(map(_key, cells)) if key in names}
            found = list(wanted.values())
            if len(found) >= min(2, len(names)) and set(required) <= set(found):
                for name in (name for name in found if found.count(name) > 1):
                    raise FileError(path, f"has two columns called {name}", line)
                return Header(line, cells), RowParser(path, separator, len(cells), wanted)
            if len(found) > len(nearest[0]):
                nearest = (found, Header(line, cells))
    found, header = nearest
    missing = [name for name in required if name not in found] or optional[:3]
    if found:
        raise header.lacks(path, missing, header.likeness(missing[0], names.values()))
    raise FileError(path, f"has no header row that names {', '.join(missing)}")
