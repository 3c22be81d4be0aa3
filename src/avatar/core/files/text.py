"""Text files, and rows of numbers with no header."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import numpy as np

from avatar.core.errors import FileError
from avatar.core.types import Array, PathName

MAX_BYTES = 4 * 2**30
"""About a day of tracker CSV at 120 Hz."""
MAX_LINE = 2**20
MAX_TITLE_LINES = 100
LARGEST = 1e100
"""A number beyond this counts as infinite, so that no product of two overflows."""
_BLOCK = 2 * 2**20  # Characters read at a time, which bounds the memory.

Block = tuple[int, str]
"""Whole lines of text, after the number of the first."""
_NUMBERS = re.compile(r"(?i)(?:(?:[-+]?[\d.,]+(?:e[-+]?\d+)?|[-+]?nan|[-+]?inf)\s+){2}")


def open_text(path: PathName, limit: int = MAX_BYTES) -> TextIO:
    """Open UTF-8 text with any line ending. A stray byte, as in a comment, does no harm."""
    try:
        if Path(path).stat().st_size > limit:
            raise _too_large(path, limit)
        return Path(path).open(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be opened") from error


def read_text(path: PathName, limit: int) -> str:
    """The whole of a small text file."""
    with open_text(path, limit) as file:
        text = checked_text(path, file.read(limit + 1))
    if len(text) > limit:  # A pipe has no size to look at first.
        raise _too_large(path, limit)
    return text


def checked_text(path: PathName, text: str) -> str:
    """`text`, unless the file that it came from was binary or UTF-16."""
    if "\0" in text[:1000]:
        raise FileError(path, "is not UTF-8 text; if it is text, save it as UTF-8")
    return text


def read_line(path: PathName, file: TextIO, line: int) -> str:
    """The rest of an open file's current line, whose number is `line`."""
    text = checked_text(path, file.readline(MAX_LINE))
    if len(text) == MAX_LINE:
        raise FileError(path, f"is longer than the limit of {MAX_LINE:,} characters in a line", line)
    return text


def text_blocks(path: PathName, file: TextIO, line: int = 1) -> Iterator[Block]:
    """The rest of an open file, which is at `line`. No block ends inside a quoted cell."""
    while text := file.read(_BLOCK):
        lines = text.count("\n")
        rest = read_line(path, file, line + lines)
        if ('"' in text or '"' in rest) and (text.count('"') + rest.count('"')) % 2:
            rest += _rest_of_cell(file)
        yield line, (checked_text(path, text) if line == 1 else text) + rest
        line += lines + rest.count("\n")


def number(path: PathName, word: str, line: int | None) -> float:
    """A finite number, with a decimal point or comma."""
    with suppress(ValueError):
        if abs(value := float(word.replace(",", "."))) < LARGEST:
            return value
    raise FileError(path, f"{word[:40]!r} is not a number", line)


def number_blocks(path: PathName, blocks: Iterable[Block], width: int | None = None) -> Iterator[Array]:
    """Finite numbers between blanks, as arrays `(N, width)`. Empty lines and `#` comments are skipped."""
    count = 0
    for first, text in blocks:
        lines = enumerate(text.split("\n"), first)
        if rows := {line: row for line, whole in lines if (row := whole.partition("#")[0].strip())}:
            width = width or len(next(iter(rows.values())).split())
            count += len(rows)
            yield _numbers(path, rows, width)
    if not count:
        raise FileError(path, "has no rows of numbers")


def _numbers(path: PathName, rows: dict[int, str], width: int) -> Array:
    with suppress(ValueError):
        values = np.loadtxt((row.replace(",", ".") for row in rows.values()), ndmin=2)
        if values.shape[1] == width and np.abs(values).max() < LARGEST:
            return values
    for line, row in rows.items():
        found = [number(path, word, line) for word in row.split()]
        if len(found) != width:
            raise FileError(path, f"has {len(found)} numbers where {width} were expected", line)
    raise FileError(path, "has numbers in a form that cannot be read")


def _rest_of_cell(file: TextIO) -> str:
    text = ""
    while len(text) < MAX_LINE and (row := file.readline(MAX_LINE)):
        text += row
        if row.count('"') % 2:
            break
    return text


def _too_large(path: PathName, limit: int) -> FileError:
    return FileError(path, f"is larger than the limit of {limit / 2**20:g} MiB")


def is_rows(path: PathName) -> bool:
    """Whether `path` is a file that begins with numbers between blanks, rather than with a header."""
    if not Path(path).is_file() or Path(path).suffix.lower() in (".csv", ".tsv", ".amc"):
        return False
    with open_text(path) as file:
        lines = (line.partition("#")[0].strip() for line in file.read(4096).split("\n"))
        return bool(_NUMBERS.match(next(filter(None, lines), "") + " "))
