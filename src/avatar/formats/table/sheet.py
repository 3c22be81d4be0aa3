"""Tables of numbers with a header row, however a person or a spreadsheet saved them."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, lru_cache
from itertools import chain
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from avatar.core.errors import FileError
from avatar.core.files.output import as_text, writing
from avatar.core.files.text import MAX_TITLE_LINES, Block, open_text, read_line, text_blocks
from avatar.core.types import Array, PathName
from avatar.formats.table.cells import MAX_COLUMNS, RowParser

DECIMALS = 8
UNIT_TOLERANCE = 0.1
"""How far from 1 a quaternion's length may be: enough for two decimals, but not for other numbers."""
_ROUNDED_BELOW = 1e6  # Rounding a number as large as an epoch time would only disturb it.
_ALIKE = 0.75  # From 0 to 1: how like a name a cell must be to be offered as a slip for it.
_FIRST_ROWS = 200  # That are split into cells at once, to choose columns by.
_ROWS = 8192  # Written at a time, which bounds the memory.


@dataclass(frozen=True)
class Header:
    """A table's header row, as it was written unless a reader has `rewritten` it."""

    line: int | None = None
    cells: tuple[str, ...] = ()
    rewritten: bool = False

    def likeness(self, name: str, known: Iterable[str]) -> str | None:
        """The cell, other than those `known`, that may have been meant for `name`."""
        keys, key = set(map(header_key, known)), header_key(name)
        others = {header_key(cell): cell for cell in self.cells if header_key(cell) not in keys}
        close = get_close_matches(key, others, 1, _ALIKE) or [
            other for other in others if other.startswith(key)
        ]
        return others[close[0]].strip()[:40] if close else None

    def lacking(self, missing: Sequence[str], like: str | None) -> str:
        """What to say of `missing` columns, with a hint at the cell that is `like` the first."""
        hint = f" (it has {like!r})" if like else ""
        if re.search(r"[(\[_ ](mm|cm|ms|ns|deg)\b", hint):
            hint += "; values must be in metres, radians and seconds"
        return f"the header has no column {', '.join(missing)}{hint}"


@dataclass(frozen=True, eq=False)
class Sheet:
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
            cause = self.header.lacking([name], self.header.likeness(name, self.columns))
            raise FileError(self.path, cause, self.header.line)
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
        lengths = np.linalg.norm(values, axis=1)
        self.check_unit_lengths([names], lengths[None])
        return values / lengths[:, None]

    def check_unit_lengths(self, names: Sequence[Sequence[str]], lengths: Array) -> None:
        """Raise unless the `lengths` `(Q, N)` of the quaternions in each of these columns are near 1."""
        if (far := np.abs(lengths - 1) > UNIT_TOLERANCE).any():
            which, row = np.argwhere(far)[0]
            cause = f"is not a unit quaternion: its length is {lengths[which, row]:.3g}"
            raise self.error(row, f"{', '.join(names[which])} {cause}")


class SheetReader:
    """An open table whose header has been found.

    Attributes:
        opening: The text of the first rows.
        text: All that is under the header. It can be read once.
    """

    def __init__(self, path: PathName, text: Iterable[Block], header: Header, separator: str) -> None:
        self.path, self.header, self.separator, rest = path, header, separator, iter(text)
        first = next(rest, (0, ""))
        self.text: Iterable[Block] = chain([first] * bool(first[1]), rest)
        self.opening = first[1]

    @cached_property
    def rows(self) -> list[list[str]]:
        """The cells of the first rows."""
        return [_split(row, self.separator) for row in self.opening.split("\n", _FIRST_ROWS)[:_FIRST_ROWS]]

    def columns_named(self, names: Sequence[str]) -> dict[int, str]:
        """Those of `names` that it has, by place. Letter case, spaces and punctuation do not matter."""
        columns = _named(self.header.cells, names)
        found = list(columns.values())
        for name in (name for name in found if found.count(name) > 1):
            raise FileError(self.path, f"has two columns called {name}", self.header.line)
        return columns

    def blocks(self, wanted: Mapping[int, str], dated: int | None = None) -> Iterator[Sheet]:
        """The `wanted` columns under these names, some thousands of rows at a time.

        `dated` is as for `RowParser`.
        """
        wanted = dict(sorted(wanted.items()))
        parser, count = RowParser(self.path, self.separator, len(self.header.cells), wanted, dated=dated), 0
        for values, lines in map(parser.parse, self.text):
            count += len(lines)
            if len(lines):
                yield Sheet(self.path, dict(zip(wanted.values(), values, strict=True)), lines, self.header)
        if not count:
            raise FileError(self.path, "has a header but no rows")


@contextmanager
def open_sheet(
    path: PathName, is_header: Callable[[tuple[str, ...]], bool], sought: str
) -> Iterator[SheetReader]:
    """The table under the first line that `is_header`, which is one that names what is `sought`."""
    with open_text(path) as file:
        for header, separator in _possible_headers(path, file):
            if is_header(header.cells):
                yield _reader(path, file, header, separator)
                return
    raise FileError(path, f"has no header row that names {sought}")


def read_table(path: PathName, required: Sequence[str], optional: Sequence[str] = ()) -> Sheet:
    """Read the named columns. Letter case, spaces and punctuation in the header do not matter."""
    names = [*required, *optional]
    nearest: tuple[Collection[str], Header] = ((), Header())
    with open_text(path) as file:
        for header, separator in _possible_headers(path, file):
            found = _named(header.cells, names).values()
            if len(found) >= min(2, len(names)) and set(required) <= set(found):
                sheet = _reader(path, file, header, separator)
                return concatenated(list(sheet.blocks(sheet.columns_named(names))))
            if len(found) > len(nearest[0]):
                nearest = (found, header)
    given, header = nearest
    missing = [name for name in required if name not in given] or optional[:3]
    if given:
        raise FileError(path, header.lacking(missing, header.likeness(missing[0], names)), header.line)
    raise FileError(path, f"has no header row that names {', '.join(missing)}")


def concatenated(blocks: Sequence[Sheet]) -> Sheet:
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


def _reader(path: PathName, file: TextIO, header: Header, separator: str) -> SheetReader:
    return SheetReader(path, text_blocks(path, file, (header.line or 0) + 1), header, separator)


def _cells(values: np.ndarray) -> np.ndarray | list[str]:
    if values.dtype.kind == "f":
        values = values.astype(float)
        return np.where(np.abs(values) < _ROUNDED_BELOW, np.round(values, DECIMALS) + 0.0, values)
    if values.dtype.kind in "biu":
        return values.astype(np.int64)
    return [as_text(str(v).encode(errors="backslashreplace").decode()) for v in values]  # for file names


@lru_cache(maxsize=4096)
def header_key(name: str) -> str:
    """What all spellings of a column's name have in common."""
    return re.sub(r"[(\[](s|sec|seconds|m|metres|meters|rad)[)\]]|[\W_]", "", name.casefold())


def _split(text: str, separator: str) -> list[str]:
    row = " ".join(text.lstrip("# ").split()) if separator == " " else text
    try:
        return next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # With the wrong separator, a long header is one cell that is too long.
        return []


def _named(cells: Sequence[str], names: Sequence[str]) -> dict[int, str]:
    by_key = {header_key(name): name for name in names}
    return {k: by_key[key] for k, key in enumerate(map(header_key, cells)) if key in by_key}


def _possible_headers(path: PathName, file: TextIO) -> Iterator[tuple[Header, str]]:
    """Each of the first lines, split at each separator."""
    for line in range(1, MAX_TITLE_LINES + 2):
        text = read_line(path, file, line)
        if line == 1 and not text:
            raise FileError(path, "is empty")
        for separator in ",;\t| ":
            cells = _split(text, separator)
            if len(cells) > MAX_COLUMNS:
                raise FileError(path, f"has more than the limit of {MAX_COLUMNS} columns", line)
            yield Header(line, tuple(cells)), separator
