"""Tables of numbers with a header row, however a person or a spreadsheet saved them."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from avatar.errors import FileError
from avatar.formats.output import PathName, writing
from avatar.formats.text import LARGEST, checked_text, open_text
from avatar.geometry import Array

MAX_TITLE_LINES = 100
MAX_COLUMNS = 10_000
DECIMALS = 8
_BLOCK = 4 * 2**20  # Characters parsed at a time, which bounds the memory.
_COMMENT = r"^#+(\s|\d|.?[a-z])"  # Unlike a spreadsheet's #VALUE!
_EMPTY = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]


@dataclass(frozen=True, eq=False)
class Table:
    """Columns `(N,)` under the names asked for, with NaN for empty cells, and each row's line number."""

    path: PathName
    columns: dict[str, Array]
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise FileError(self.path, f"has no column {name}")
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
        length = np.linalg.norm(values, axis=1, keepdims=True)
        for row in np.flatnonzero(np.abs(length - 1) > 0.1)[:1]:
            cause = f"{', '.join(names)} is not a unit quaternion: its length is {length[row, 0]:.3g}"
            raise self.error(row, cause)
        return values / length


def read_table(path: PathName, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns. Letter case, spaces and punctuation in the header do not matter."""
    return concatenated(list(read_blocks(path, required, optional)))


def read_blocks(path: PathName, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Table]:
    """Like `read_table`, some thousands of rows at a time."""
    count = 0
    with open_text(path) as file:
        parser = _find_header(path, file, required, optional)
        for rows in filter(len, map(parser.parse, text_blocks(file))):
            values = rows.drop("line").to_numpy(writable=True).T
            table = Table(
                path, dict(zip(parser.wanted.values(), values, strict=True)), rows["line"].to_numpy()
            )
            for name, huge in zip(table.columns, np.abs(values) >= LARGEST, strict=True):
                table.refuse(huge, f"{name} is not a finite number")
            count += len(table)
            yield table
    if not count:
        raise FileError(path, "has a header but no rows")


def concatenated(blocks: Sequence[Table]) -> Table:
    """The blocks of one file as one table."""
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0].columns}
    return Table(blocks[0].path, columns, np.concatenate([block.lines for block in blocks]))


def write_table(path: PathName, columns: Mapping[str, ArrayLike]) -> None:
    """Write CSV, whole or not at all. NaN becomes an empty cell, and no text becomes a formula."""
    arrays = [np.asarray(column) for column in columns.values()]
    with writing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(map(_as_text, columns))
        for start in range(0, max(map(len, arrays)), 8192):
            cells = {str(k): _cells(array[start : start + 8192]) for k, array in enumerate(arrays)}
            file.write(pl.DataFrame(cells, nan_to_null=True).write_csv(include_header=False))


def _as_text(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _cells(values: np.ndarray) -> np.ndarray | list[str]:
    if values.dtype.kind == "f":  # Rounding a number as large as an epoch time would only disturb it.
        values = values.astype(float)
        return np.where(np.abs(values) < 1e6, np.round(values, DECIMALS) + 0.0, values)
    return values.astype(np.int64) if values.dtype.kind in "biu" else [_as_text(str(v)) for v in values]


def _key(name: str) -> str:
    return re.sub(r"[(\[](s|sec|seconds|m|metres|meters|rad)[)\]]|[\W_]", "", name.casefold())


def _find_header(
    path: PathName, file: TextIO, required: Sequence[str], optional: Sequence[str]
) -> "RowParser":
    """Read up to the first line that has every required name."""
    names = {_key(name): name for name in (*required, *optional)}
    nearest: tuple[int, int, list[str]] = (0, 0, [])
    for line in range(1, MAX_TITLE_LINES + 2):
        text = checked_text(path, file.readline(csv.field_size_limit()))
        for separator in ",;\t| ":
            row = " ".join(text.lstrip("# ").split()) if separator == " " else text
            cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True), [])
            if len(cells) > MAX_COLUMNS:
                raise FileError(path, f"has more than the limit of {MAX_COLUMNS} columns", line)
            wanted = {str(k): names[_key(cell)] for k, cell in enumerate(cells) if _key(cell) in names}
            found = list(wanted.values())
            if len(found) >= min(2, len(names)) and set(required) <= set(found):
                for name in (name for name in found if found.count(name) > 1):
                    raise FileError(path, f"has two columns called {name}", line)
                return RowParser(path, separator, len(cells), wanted, line)
            if len(found) > nearest[0]:
                nearest = (len(found), line, cells)
    raise _no_header(path, required or optional, *nearest[1:])


def _no_header(path: PathName, required: Sequence[str], line: int, cells: list[str]) -> FileError:
    missing = [name for name in required if _key(name) not in map(_key, cells)]
    if not cells or not missing:
        return FileError(path, f"has no header row with the columns {', '.join(required)}")
    others = [cell for cell in cells if _key(cell) not in map(_key, required)]
    hint = "".join(f" (it has {cell!r})" for cell in get_close_matches(missing[0], others, 1, 0.8))
    return FileError(path, f"the header has no column {', '.join(missing)}{hint}", line)


def text_blocks(file: TextIO) -> Iterator[str]:
    """The rest of an open file, in whole rows."""
    while text := file.read(_BLOCK) + file.readline():
        if text.count('"') % 2:  # The block ends inside a quoted cell.
            for line in file:
                text += line
                if line.count('"') % 2 or len(text) > 2 * _BLOCK:
                    break
        yield text


@dataclass
class RowParser:
    """Turns the text under the header into numbers, a block at a time.

    Attributes:
        wanted: The caller's name for each column, by its index as text.
        line: How many lines have been read.
        marks: The first line on which each decimal mark was seen.
    """

    path: PathName
    separator: str
    width: int
    wanted: dict[str, str]
    line: int
    marks: dict[str, int] = field(default_factory=dict)

    def parse(self, text: str) -> pl.DataFrame:
        """The wanted columns and `line`, without the empty rows."""
        if self.separator == " ":
            text = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))
        rows = None
        if self.separator == ",":
            with suppress(pl.exceptions.PolarsError):
                rows = self._split(text, pl.Float64, self.width)
        if rows is None:
            rows = self._from_text(text)
        self.line += text.count("\n")
        spare = pl.col(rows.columns[self.width + 1 :]).str.strip_chars()
        for line in rows.filter(pl.any_horizontal(spare != ""))["line"][:1]:
            raise FileError(self.path, f"has more cells than the header's {self.width}", line)
        rows = rows.select("line", *self.wanted)
        return rows.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))

    def _split(self, text: str, kind: type[pl.DataType], widest: int) -> pl.DataFrame:
        """The cells, after `line`, with spare columns that catch rows that are too long."""
        names = [str(k) for k in range(max(self.width, widest) + 1)]
        return pl.read_csv(
            f"{self.separator.join(names)}\n{text}".encode(),
            separator=self.separator,
            schema={name: kind if name in self.wanted else pl.String for name in names},
            truncate_ragged_lines=kind == pl.String,
        ).with_row_index("line", self.line + 1)

    def _from_text(self, text: str) -> pl.DataFrame:
        """The slower way, for decimal commas, padded cells and words."""
        widest = min(max(row.count(self.separator) for row in text.split("\n")), MAX_COLUMNS)
        try:
            cells = self._split(text, pl.String, widest)
        except pl.exceptions.PolarsError as error:
            odd = (k for k, row in enumerate(text.split("\n"), self.line + 1) if row.count('"') % 2)
            raise FileError(self.path, "has a stray or unclosed quotation mark", next(odd, None)) from error
        wanted = pl.col(list(self.wanted))
        cells = cells.with_columns(wanted.str.strip_chars(' \t\xa0"'))
        cells = cells.filter(~pl.col("0").str.contains(_COMMENT).fill_null(False))
        plain = wanted.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
        rows = cells.with_columns(plain.cast(pl.Float64, strict=False))
        for key, name in self.wanted.items():
            unread = cells.select("line", key).filter(rows[key].is_null())
            for line, cell in unread.filter(~pl.col(key).str.to_lowercase().is_in(_EMPTY)).head(1).rows():
                raise FileError(self.path, f"{name} is {cell[:40]!r}, which is not a number", line)
        self._check_marks(cells)
        return rows

    def _check_marks(self, cells: pl.DataFrame) -> None:
        for mark in {".", ","} - set(self.marks):
            marked = pl.any_horizontal(pl.col(list(self.wanted)).str.contains(mark, literal=True))
            for line in cells.filter(marked)["line"][:1]:
                self.marks[mark] = line
        if len(self.marks) == 2:
            cause = "has numbers with points and with commas, so one may mark thousands; use only one"
            raise FileError(self.path, cause, max(self.marks.values()))
