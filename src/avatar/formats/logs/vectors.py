"""Logs with a whole vector in a cell, as Unity, Python and JSON print one: `(0.12, 1.60, 0.31)`."""

import re
from dataclasses import replace
from functools import lru_cache

from avatar.core.errors import FileError
from avatar.formats.logs.clock import is_time
from avatar.formats.logs.names import HEADERS, POSITION, parse_name
from avatar.formats.table.sheet import SheetReader

_COMPONENTS = {3: "xyz", 4: "0123"}  # Nothing says which of four is w.
_VECTOR = re.compile(r'[ "]*[(\[]([^()\[\]]*)[)\]][ "]*')


@lru_cache(maxsize=HEADERS)
def names_vectors(cells: tuple[str, ...]) -> bool:
    """Whether a header has one cell for a position and one for the same device's orientation."""
    whole = [name for name in map(parse_name, filter(str.strip, cells)) if not name.component]
    placed = {name.device for name in whole if name.kind == POSITION}
    posed = placed & {name.device for name in whole if name.kind != POSITION}
    return any(device.role for device in posed) or (bool(posed) and any(map(is_time, cells)))


def spread_vectors(sheet: SheetReader) -> SheetReader:
    """The table with a column for each component, if its header `names_vectors` and its rows have some."""
    if not names_vectors(sheet.header.cells) or not any(
        cell.lstrip().startswith(("(", "[")) for row in sheet.rows for cell in row
    ):
        return sheet
    separator, names = sheet.separator, sheet.header.cells
    cell = re.compile(rf'((?:"[^"]*"|\([^()]*\)|\[[^\[\]]*\]|[^{separator}])*)[{separator}]')
    blocks = [(first, text.split("\n")) for first, text in sheet.text]
    widths: dict[int, int] = {}
    for row in (row for _, rows in blocks for row in rows if row.count("(") + row.count("[") > len(widths)):
        for column, parts in enumerate(map(_components, cell.findall(row + separator))):
            if parts:
                widths.setdefault(column, len(parts))

    def spread(line: int, row: str) -> str:
        cells = []
        for column, text in enumerate(cell.findall(row + separator)):
            parts, width = _components(text), widths.get(column, 1)
            if parts and len(parts) != width:
                raise FileError(sheet.path, f"has {len(parts)} numbers in a vector of {width}", line)
            cells += parts or [text] * width  # An empty cell, or a word for one.
        return separator.join(cells)

    cells = [
        f"{name} {part}".rstrip()
        for column, name in enumerate(names)
        for part in _COMPONENTS.get(widths.get(column, 1), [""] * widths.get(column, 1))
    ]
    text = ((first, "\n".join(spread(*each) for each in enumerate(rows, first))) for first, rows in blocks)
    return SheetReader(sheet.path, text, replace(sheet.header, cells=tuple(cells), rewritten=True), separator)


def _components(cell: str) -> list[str]:
    """Where there are spaces, they part the numbers, since a comma may then be a decimal one."""
    if not (vector := _VECTOR.fullmatch(cell)):
        return []
    parts = [part.rstrip(",;") for part in vector[1].split()]
    return parts if len(parts) > 1 else re.split("[,;]", vector[1].strip())
