"""The text exports of Vicon's Nexus and Workstation: sections, of which `Trajectories` has the markers."""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import TextIO

from avatar.core.errors import FileError
from avatar.core.files.text import MAX_LINE, Block, open_text, text_blocks
from avatar.core.types import PathName
from avatar.formats.capture.points import Capture
from avatar.formats.capture.rows import (
    Columns,
    checked_rate,
    header_rows,
    read_rows,
    separator_of,
    xyz_columns,
)

_TRAJECTORIES = re.compile(r'(?i)[\s"]*trajectories[\s",;]*$')
_SECTION = re.compile(r'(?m)\n"?(?!NaN)[A-Za-z][A-Za-z ]*[",;\t]*$')


def read_vicon(path: PathName) -> Capture:
    """Read the markers' positions. Events, devices, model outputs, speeds and accelerations are skipped."""
    with open_text(path) as file:
        line, separator = _skip_to_trajectories(path, file)
        rows = header_rows(path, file, separator, line + 1)
        stated, names, axes = next(rows), next(rows), next(rows)
        rate = checked_rate(path, stated.cells[0], stated.line)
        if not re.match("(?i)frame|field", axes.cells[0]):
            raise FileError(path, "needs a row here that starts with Frame, and names X, Y and Z", axes.line)
        markers = [(names.at(column), column) for column in xyz_columns(axes.cells)]
        place, last, units = file.tell(), next(rows), ""
        if last.cells[0]:  # Only Nexus has a row of units.
            file.seek(place)
            last = axes
        elif markers:
            units = last.at(markers[0][1])
        blocks = _section(text_blocks(path, file, last.line + 1))
        return read_rows(path, blocks, Columns(separator, markers, {"frame": 0}, rate, units))


def _skip_to_trajectories(path: PathName, file: TextIO) -> tuple[int, str]:
    """Go past the section's title. Gives its line, and the separator in the row of axes."""
    for line in count(1):  # noqa: B007
        if not (row := file.readline(MAX_LINE)):
            raise FileError(path, "is a Vicon export with no Trajectories; export it again with them")
        if _TRAJECTORIES.match(row):
            break
    place = file.tell()
    separator = separator_of(re.split(r"(?i)\bX\b", file.read(MAX_LINE), maxsplit=1)[-1])
    file.seek(place)
    return line, separator


def _section(blocks: Iterable[Block]) -> Iterator[Block]:
    """The lines up to the next section's title."""
    for line, text in blocks:
        if title := _SECTION.search(f"\n{text}"):
            yield line, text[: title.start()]
            return
        yield line, text
