"""OpenSim's motion files."""

from collections.abc import Mapping

import polars as pl

from avatar.core.files.output import writing
from avatar.core.types import Array, PathName


def write_mot(path: PathName, title: str, columns: Mapping[str, Array]) -> None:
    """Write `columns` `(N,)`, of which the first is `time` in seconds. Angles are in degrees."""
    table = pl.DataFrame(dict(columns))
    header = [title, "version=1", f"nRows={table.height}", f"nColumns={table.width}", "inDegrees=yes"]
    with writing(path) as temporary, temporary.open("wb") as file:
        file.write("\n".join([*header, "endheader", ""]).encode())
        file.flush()
        table.write_csv(file, separator="\t", float_precision=6)
