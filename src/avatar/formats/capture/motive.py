"""The CSV export of OptiTrack's Motive: rows that give each column's type and name, then the frames."""

from itertools import pairwise

from avatar.core.errors import FileError
from avatar.core.files.text import MAX_LINE, open_text, text_blocks
from avatar.core.types import PathName
from avatar.formats.capture.points import MAX_MARKERS, Capture
from avatar.formats.capture.rows import (
    Columns,
    Row,
    checked_rate,
    header_rows,
    read_rows,
    separator_of,
    xyz_columns,
)

_MEASURED = {"marker"}
_SOLVED = {"bone marker", "rigid body marker"}  # Where Motive's own models put the same markers.
_POSES = {"bone", "rigid body"}


def read_motive(path: PathName) -> Capture:
    """Read the measured markers, or those of Motive's skeletons and rigid bodies if there are no others."""
    with open_text(path) as file:
        separator = separator_of(file.read(MAX_LINE).lower().partition("format version")[2])
        file.seek(0)
        above: list[Row] = []
        for axes in header_rows(path, file, separator):
            if axes.cells[0].lower() == "frame":
                break
            above.append(axes)
        facts = {
            key.lower(): (value, row.line)
            for row in above
            if row.cells[0].lower() == "format version"
            for key, value in zip(row.cells[::2], row.cells[1::2], strict=False)
        }
        rate = checked_rate(path, *facts["export frame rate"]) if "export frame rate" in facts else None
        units, _ = facts.get("length units", ("", 0))
        columns = Columns(separator, _markers(path, above, axes), {"frame": 0, "time": 1}, rate, units)
        return read_rows(path, text_blocks(path, file, axes.line + 1), columns)


def _markers(path: PathName, above: list[Row], axes: Row) -> list[tuple[str, int]]:
    """Each marker's label and first column. The row of names is the one under the row of types."""
    columns = [column for column in xyz_columns(axes.cells) if column > 1]
    for kinds in (_MEASURED, _SOLVED, _POSES):
        for types, names in pairwise(above):
            markers = [(names.at(column), column) for column in columns if types.at(column).lower() in kinds]
            if markers and kinds is _POSES:
                raise FileError(
                    path, "has bones or rigid bodies but no markers; export it again with Markers"
                )
            if len(markers) > MAX_MARKERS:  # Each reflection that ever showed has its columns.
                return [(name, column) for name, column in markers if not name.startswith("Unlabeled")]
            if markers:
                return markers
    raise FileError(path, "has no columns X, Y and Z under the type Marker", axes.line)
