"""Text files, and rows of numbers with no header."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from avatar.errors import FileError
from avatar.formats.output import PathName
from avatar.geometry import Array

MAX_BYTES = 4 * 2**30
"""About a day of tracker CSV at 120 Hz."""
LARGEST = 1e100
"""A number beyond this counts as infinite, so that no product of two overflows."""


def open_text(path: PathName, limit: int = MAX_BYTES) -> TextIO:
    """Open UTF-8 text with any line ending. A stray byte, as in a comment, does no harm."""
    try:
        if Path(path).stat().st_size > limit:
            raise FileError(path, f"is larger than the limit of {limit / 2**20:g} MiB")
        return Path(path).open(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be opened") from error


def read_text(path: PathName, limit: int = MAX_BYTES) -> str:
    """The whole of a text file."""
    with open_text(path, limit) as file:
        return checked_text(path, file.read())


def checked_text(path: PathName, text: str) -> str:
    """`text`, unless the file that it came from was binary or UTF-16."""
    if "\0" in text[:1000]:
        raise FileError(path, "is not UTF-8 text; if it is text, save it as UTF-8")
    return text


def number(path: PathName, word: str, line: int | None) -> float:
    """A finite number, with a decimal point or comma."""
    with suppress(ValueError):
        if abs(value := float(word.replace(",", "."))) < LARGEST:
            return value
    raise FileError(path, f"{word[:40]!r} is not a number", line)


def number_rows(path: PathName, lines: Iterable[str], first_line: int = 1, width: int | None = None) -> Array:
    """`(N, width)` finite numbers between blanks. Empty lines and `#` comments are skipped."""
    numbered = enumerate(lines, first_line)
    rows = ((line, row) for line, text in numbered if (row := text.partition("#")[0].strip()))
    values = bytearray()
    while block := list(islice(rows, 4096)):
        width = width or len(block[0][1].split())
        values += _number_block(path, block, width).data
    if not values:
        raise FileError(path, "has no rows of numbers")
    return np.frombuffer(values).reshape(-1, width or 1)


def _number_block(path: PathName, rows: list[tuple[int, str]], width: int) -> Array:
    with suppress(ValueError):
        values = np.loadtxt((row.replace(",", ".") for _, row in rows), ndmin=2)
        if values.shape[1] == width and np.abs(values).max() < LARGEST:
            return values
    for line, row in rows:
        found = [number(path, word, line) for word in row.split()]
        if len(found) != width:
            raise FileError(path, f"has {len(found)} numbers where {width} were expected", line)
    raise FileError(path, "has numbers in a form that cannot be read")
