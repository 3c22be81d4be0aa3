"""TRC files, as Motion Analysis, OpenSim and spreadsheets write them."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from avatar.core.errors import FileError
from avatar.core.files.output import as_text, from_text, writing
from avatar.core.files.text import MAX_LINE, MAX_TITLE_LINES, checked_text, number, open_text, text_blocks
from avatar.core.types import PathName
from avatar.formats.capture.points import UNITS, Capture
from avatar.formats.capture.rows import Columns, read_rows

_ROW_END = "\t\n"  # OpenSim drops a row's last cell if it is empty, so there is one to spare.
_STARTS_WITH_NUMBER = re.compile(r'[\s"]*[-+]?\d')
_NAMES_ROW = re.compile(r'[\s"]*frame[\s#",;]+time', re.IGNORECASE)


def read_trc(path: PathName) -> Capture:
    """Read a TRC file. The rows that it has count, whatever its header declares."""
    with open_text(path) as file:
        above, labels = _header(path, file)
        line, separator = _skip_to_rows(path, file, len(above) + 1)
        names = _marker_names(labels) or [""] * _count_markers(path, file, separator)
        facts = _facts(above)
        rate = max(number(path, facts.get("datarate", "0"), None), 0) or None
        markers = [(name, 2 + 3 * i) for i, name in enumerate(names)]
        columns = Columns(separator, markers, {"frame": 0, "time": 1}, rate, facts.get("units", ""))
        return read_rows(path, text_blocks(path, file, line + 1), columns)


def write_trc(path: PathName, capture: Capture) -> None:
    """Write `capture` in its own units, with empty cells for missing markers."""
    frames, markers = capture.points.shape[:2]
    rate = f"{capture.rate:.8g}"
    facts = {"DataRate": rate, "CameraRate": rate, "NumFrames": frames, "NumMarkers": markers}
    facts |= {"Units": capture.units, "OrigDataRate": rate, "OrigDataStartFrame": 1, "OrigNumFrames": frames}
    header: list[Iterable[object]] = [
        ["PathFileType", "4", "(X/Y/Z)", as_text(Path(path).name)],
        facts,
        facts.values(),
        ["Frame#", "Time", *(cell for name in capture.names for cell in (as_text(name), "", ""))],
        ["", "", *(f"{axis}{marker}" for marker in range(1, markers + 1) for axis in "XYZ")],
        [],
    ]
    with writing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.writelines("\t".join(map(str, row)) + "\n" for row in header)
        for start in range(0, frames, 8192):
            part = capture[start : start + 8192]
            values = np.column_stack([part.time, part.points.reshape(len(part), -1) / UNITS[part.units]])
            rows = pl.DataFrame(values, orient="row").fill_nan(None).with_row_index(offset=start + 1)
            file.write(
                rows.write_csv(
                    include_header=False, separator="\t", line_terminator=_ROW_END, float_precision=6
                )
            )


def _separator(row: str) -> str:
    return next((mark for mark in "\t;" if mark in row), "," if re.match(r"[^ ]*( ?#)? *,", row) else " ")


def _cells(row: str) -> list[str]:
    separator = _separator(row.strip())
    return [cell.strip(' "\n\xa0') for cell in row.strip().split(None if separator == " " else separator)]


def _header(path: PathName, file: TextIO) -> tuple[list[str], str]:
    """The lines above the row of marker names, and that row."""
    above: list[str] = []
    for _ in range(MAX_TITLE_LINES):
        row = checked_text(path, file.readline(MAX_LINE))
        if _NAMES_ROW.match(row):
            return above, row
        above.append(row)
    raise FileError(path, "is not a TRC file: no row starts with Frame# and Time")


def _facts(rows: list[str]) -> dict[str, str]:
    """The values in the row under `DataRate`, by their names in lower case."""
    cells = [found for row in rows if (found := list(filter(None, _cells(row.lower()))))]
    pairs = pairwise(cells)
    return next((dict(zip(keys, values, strict=False)) for keys, values in pairs if "datarate" in keys), {})


def _marker_names(row: str) -> list[str]:
    """Names stand over every third column, or else side by side."""
    cells = _cells(re.sub(r"(?i)(?<=frame)\s+#", "#", row, count=1))[2:]
    while cells and not cells[-1]:
        cells.pop()
    spaced = not any(cells[1::3]) and not any(cells[2::3])
    names = cells[::3] if spaced else list(filter(None, cells))
    return [from_text(name) for name in names]


def _count_markers(path: PathName, file: TextIO, separator: str) -> int:
    """Going by the longest row, for a file that names none. The file is left where it was."""
    place = file.tell()
    rows = (row for _, text in text_blocks(path, file) for row in text.split("\n"))
    longest = max(len(row.split(separator.strip(" ") or None)) for row in rows)
    file.seek(place)
    return max(longest - 2, 0) // 3


def _skip_to_rows(path: PathName, file: TextIO, line: int) -> tuple[int, str]:
    """Go to the first row of numbers. Gives how many lines are above it, and its separator."""
    for above in range(line, line + MAX_TITLE_LINES):
        place, row = file.tell(), file.readline(MAX_LINE)
        if _STARTS_WITH_NUMBER.match(row):
            file.seek(place)
            return above, _separator(row.strip())
    raise FileError(path, "has a header but no rows")
