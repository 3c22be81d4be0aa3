"""The rows under a table's header as numbers. Polars parses all but small, plain tables."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from avatar.core.errors import FileError
from avatar.core.files.text import LARGEST, Block
from avatar.core.types import Array, PathName

MAX_COLUMNS = 10_000
TIME_OF_DAY = r"(\d\d?):(\d\d):(\d\d)(?:[.,:](\d+))?"
_MAX_CELLS = 2**25  # In a block, which has room for a tenth as many unless its rows end early.
_SMALL = 2**18  # Characters, below which NumPy is the quicker.
_EMPTY = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-"]
_COMMENT = r"^#+\s"  # Unlike a label such as #1.
_COMMENT_FOR_NUMBER = r"^#+(\s|$|\d|.?[a-z])"  # Unlike a spreadsheet's #VALUE!


@dataclass
class RowParser:
    """Parses one file's rows, a block at a time.

    Attributes:
        width: How many cells the header has.
        wanted: The caller's name for each column that is read, by its index.
        ragged: Whether a row may have more cells than the header.
        dated: The column, if any, that holds a `TIME_OF_DAY`. It is read as seconds since midnight.
    """

    path: PathName
    separator: str
    width: int
    wanted: dict[int, str]
    ragged: bool = False
    dated: int | None = None
    _marks: dict[str, int] = field(default_factory=dict)  # The first line with each decimal mark.

    def parse(self, block: Block) -> tuple[Array, np.ndarray]:
        """The columns `(len(wanted), N)`, with NaN for empty cells, and the line of each row `(N,)`.

        Rows that have none of the wanted cells are left out.
        """
        first, text = self._checked(block)
        values, lines = self._small(first, text) or self._by_polars(first, text)
        if (huge := np.abs(values) >= LARGEST).any():
            row, column = np.argwhere(huge.T)[0]
            cause = f"{list(self.wanted.values())[column]} is not a finite number"
            raise FileError(self.path, cause, int(lines[row]))
        return values, lines

    def _small(self, first: int, text: str) -> tuple[Array, np.ndarray] | None:
        """A small table of bare numbers, which NumPy reads in the time that Polars takes to start."""
        bare = self.separator == "," and not self._marks and self.dated is None
        if bare and len(text) < _SMALL and text.strip():
            rows = text.removesuffix("\n").split("\n")
            with suppress(ValueError):
                values = np.loadtxt(rows, delimiter=",", comments=None, ndmin=2)
                if values.shape == (len(rows), self.width):
                    return values.T[list(self.wanted)], np.arange(first, first + len(rows))
        return None

    def _by_polars(self, first: int, text: str) -> tuple[Array, np.ndarray]:
        rows = self._plain(first, text) if self.dated is None else None
        if rows is None:
            rows = self._untidy(first, text)
        lines = rows["line"].to_numpy()
        if not self.ragged:
            spare = pl.col(rows.columns[self.width + 1 :]).str.strip_chars()
            for line in rows.select(pl.col("line").filter(pl.any_horizontal(spare != "")))["line"][:1]:
                raise FileError(self.path, f"has more cells than the header's {self.width}", line)
        rows = rows[:, self._keys]
        values = rows.to_numpy(writable=True).T
        if min(rows.null_count().row(0)):
            used = rows.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
            values, lines = values[:, used], lines[used]
        return values, lines

    def words(self, block: Block) -> pl.DataFrame:
        """Each row's `line`, and its `words`: the wanted cells that are not empty, joined by spaces."""
        cells = pl.col(self._keys).str.strip_chars(' \t\xa0"')
        filled = pl.when(~cells.str.to_lowercase().is_in(_EMPTY)).then(cells)
        rows = self._strings(*self._checked(block))
        return rows.select("line", words=pl.concat_str(filled, separator=" ", ignore_nulls=True))

    def _checked(self, block: Block) -> Block:
        first, text = block
        if self.separator == " ":
            text = "\n".join(" ".join(row.split()) for row in text.split("\n"))
        if '"' in text:
            self._check_quotes(first, text)
        return first, text

    @property
    def _keys(self) -> list[str]:
        return list(map(str, self.wanted))

    def _check_quotes(self, first: int, text: str) -> None:
        """Polars would take all the rows between two stray marks for one cell."""
        bare = f'[^"{self.separator}\\n]*'
        cell = f'"[^"]*(?:""[^"]*)*"|{bare}| *"{bare}" *'
        tidy = re.match(f"(?:(?:{cell})[{self.separator}\\n])*", f"{text}\n")
        if tidy and tidy.end() < len(text):
            line = first + text.count("\n", 0, tidy.end())
            raise FileError(self.path, "has a stray or unclosed quotation mark", line)

    def _plain(self, first: int, text: str) -> pl.DataFrame | None:
        """The quick way, for cells that are all bare numbers with the decimal mark seen so far."""
        known = {".", ","} if self.separator == "," and not self._marks else {self.separator, *self._marks}
        if not any(mark in text for mark in {".", ",", "#"} - known):
            with suppress(pl.exceptions.PolarsError):
                return self._split(first, text, pl.Float64, self.width)
        return None

    def _strings(self, first: int, text: str) -> pl.DataFrame:
        widest = (
            0 if self.ragged else min(max(row.count(self.separator) for row in text.split("\n")), MAX_COLUMNS)
        )
        try:
            return self._split(first, text, pl.String, max(widest, self.width))
        except pl.exceptions.PolarsError as error:
            raise FileError(
                self.path, "has rows that cannot be split into cells, here or below", first
            ) from error

    def _untidy(self, first: int, text: str) -> pl.DataFrame:
        """The slower way, for padded cells, words, comments and mistakes."""
        wanted = pl.col(self._keys)
        cells = self._strings(first, text).with_columns(wanted.str.strip_chars(' \t\xa0"'))
        comment = _COMMENT_FOR_NUMBER if 0 in self.wanted else _COMMENT
        cells = cells.filter(~pl.col("0").str.contains(comment).fill_null(False))
        plain = wanted.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
        rows = cells.with_columns(plain.cast(pl.Float64, strict=False))
        if self.dated is not None:
            rows = rows.with_columns(cells.select(_seconds_of_day(str(self.dated))))
        for key, name in zip(self._keys, self.wanted.values(), strict=True):
            if rows[key].null_count() > cells[key].null_count():
                unread = cells.select("line", key).filter(rows[key].is_null())
                for line, cell in unread.filter(~pl.col(key).str.to_lowercase().is_in(_EMPTY))[:1].rows():
                    raise FileError(self.path, f"{name} is {cell[:40]!r}, which is not a number", line)
        self._check_marks(cells, [mark for mark in ".," if mark in text and mark not in self._marks])
        return rows

    def _split(self, first: int, text: str, kind: type[pl.DataType], width: int) -> pl.DataFrame:
        """The cells, after `line`, with a spare column that catches rows that are too long."""
        text = text.rstrip("\n") if text.endswith("\n\n") else text
        schema = {str(k): kind if k in self.wanted else pl.String for k in range(width + 1)}
        data = f"{self.separator.join(schema)}\n{text}".encode()
        if np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")) * width > _MAX_CELLS:
            raise FileError(self.path, "has too many rows that are empty or far shorter than others", first)
        return pl.read_csv(
            data,
            separator=self.separator,
            schema=schema,
            decimal_comma=self.separator != "," and "," in self._marks,
            truncate_ragged_lines=self.ragged or kind == pl.String,
        ).with_row_index("line", first)

    def _check_marks(self, cells: pl.DataFrame, marks: list[str]) -> None:
        for mark in marks:
            keys = [key for key in self._keys if key != str(self.dated)]
            marked = pl.any_horizontal(pl.col(keys).str.contains(mark, literal=True))
            for line in cells.filter(marked)["line"][:1]:
                self._marks[mark] = line
        if len(self._marks) == 2:
            cause = "has numbers with points and with commas, so one may mark thousands; use only one"
            raise FileError(self.path, cause, max(self._marks.values()))


def _seconds_of_day(key: str) -> pl.Expr:
    hours, minutes, seconds, fraction = (pl.col(key).str.extract(TIME_OF_DAY, group) for group in range(1, 5))
    whole = (hours.cast(pl.Float64, strict=False) * 60 + minutes.cast(pl.Float64, strict=False)) * 60
    return (whole + (seconds + "." + fraction.fill_null("0")).cast(pl.Float64, strict=False)).alias(key)
