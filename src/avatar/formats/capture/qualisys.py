"""The TSV export of Qualisys Track Manager: a line for each fact, then the frames."""

import re

from avatar.core.errors import FileError
from avatar.core.files.text import MAX_LINE, number, open_text, text_blocks
from avatar.core.types import PathName
from avatar.formats.capture.points import Capture
from avatar.formats.capture.rows import Columns, Row, checked_rate, header_rows, read_rows, separator_of

_VALUE = re.compile(r"(?i)[-+]?\d[\d.,e+-]*|null|nan|")


def read_qualisys(path: PathName) -> Capture:
    """Read a 3D export, with or without its row of column names, its times and its markers' types."""
    with open_text(path) as file:
        separator = separator_of(file.read(MAX_LINE).upper().partition("NO_OF_FRAMES")[2])
        file.seek(0)
        facts: dict[str, Row] = {}
        place, line = 0, 0
        for row in header_rows(path, file, separator):
            if _VALUE.fullmatch(row.cells[0]):
                break
            facts[row.cells[0].upper()], place, line = row, file.tell(), row.line
        file.seek(place)
        if "DATA_INCLUDED" in facts and (kind := facts["DATA_INCLUDED"].at(1)).upper() != "3D":
            raise FileError(path, f"holds {kind[:40]} data and no markers; export it again as 3D")
        for key in (key for key in ("FREQUENCY", "MARKER_NAMES") if key not in facts):
            raise FileError(path, f"has no line {key} in its header")
        rate = checked_rate(path, facts["FREQUENCY"].at(1), facts["FREQUENCY"].line)
        names = _trimmed(facts["MARKER_NAMES"].cells)[1:]
        if "NO_OF_MARKERS" in facts:  # Unidentified trajectories have no names.
            stated = facts["NO_OF_MARKERS"]
            names += [""] * int(min(number(path, stated.at(1), stated.line), len(row.cells)) - len(names))
        first, stride = _layout(path, row, len(names), rate)
        markers = [(name, first + stride * i) for i, name in enumerate(names)]
        columns = Columns(separator, markers, {"frame": 0, "time": 1} if first else {}, rate, "mm")
        return read_rows(path, text_blocks(path, file, line + 1), columns)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


def _layout(path: PathName, row: Row, markers: int, rate: float) -> tuple[int, int]:
    """The first marker's column, and how many each has, going by the first `row` of numbers."""
    cells = _trimmed(row.cells)
    stride = 3 if _VALUE.fullmatch(row.at(len(cells) - 1)) else 4  # A type such as Measured follows z.
    spare = len(cells) - stride * markers
    if spare < 0:  # The last markers are hidden, so only its time can show that the row has one.
        frame, time = (
            number(path, cell, row.line) if cell[-1:].isdigit() else 0 for cell in map(row.at, (0, 1))
        )
        spare = 2 * (frame >= 1 and abs(frame - 1 - time * rate) < 0.5)
    if spare not in (0, 2, 3):  # None, or the frame and the time, or those and a time code.
        raise FileError(path, f"has {len(cells)} cells, which is wrong for {markers} markers", row.line)
    return spare, stride
