"""The 2002 system's text files: rows of numbers with no header, told apart by their width."""

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.output import writing
from avatar.core.files.text import number_blocks, open_text, text_blocks
from avatar.core.types import Array, PathName

_ARM = ("upper arm roll", "upper arm pitch", "upper arm yaw")
_TESTED = ("tracked yaw", "tracked pitch", "predicted yaw", "predicted pitch")
KINDS = {
    9: ("training data", ("hand X", "hand Y", "hand Z", "hand roll", "hand pitch", "hand yaw", *_ARM)),
    6: ("training data without hand angles", ("hand X", "hand Y", "hand Z", *_ARM)),
    4: ("testing data", _TESTED),
    5: ("numbered testing data", ("pattern", *_TESTED)),
    2: ("an error log", ("epoch or pattern", "error")),
}
"""What a file with so many columns holds, and the columns' names."""


def read_rows(path: PathName) -> Array:
    """`(N, width)`, for a width in `KINDS`."""
    with open_text(path) as file:
        rows = np.concatenate(list(number_blocks(path, text_blocks(path, file))))
    if rows.shape[1] not in KINDS:
        kinds = ", ".join(f"{width} for {kind}" for width, (kind, _) in KINDS.items())
        raise FileError(path, f"has {rows.shape[1]} columns, but a 2002 file has {kinds}")
    return rows


def write_rows(path: PathName, rows: Array) -> None:
    """Write them whole or not at all. Epoch and pattern numbers are written as integers."""
    first, others = ("%d", "%.9g") if rows.shape[1] in (2, 5) else ("%.6f", "%.6f")
    with writing(path) as temporary, temporary.open("w") as file:
        np.savetxt(file, rows, [first, *[others] * (rows.shape[1] - 1)])
