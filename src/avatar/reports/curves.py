"""A training run's errors, as a table and as a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from avatar.core.files.output import writing
from avatar.formats.table.sheet import write_table
from avatar.reports.page import figure

if TYPE_CHECKING:
    from avatar.learning.descent import Point

_PANEL_WIDTH, _PANEL_HEIGHT = 5.5, 3.8  # Inches.


def write_curves(points: Sequence["Point"], unit: str, table: Path, plot: Path) -> None:
    """Write a row for each epoch to `table`, and a panel for each network to `plot`."""
    columns = dict(zip(points[0]._fields, map(np.array, zip(*points, strict=True)), strict=True))
    write_table(table, columns)
    networks = list(dict.fromkeys(columns["network"]))
    picture = figure(_PANEL_WIDTH * len(networks), _PANEL_HEIGHT)
    for axes, network in zip(picture.subplots(1, len(networks), squeeze=False)[0], networks, strict=True):
        epoch, training, validation = (
            columns[name][columns["network"] == network] for name in ("epoch", "training", "validation")
        )
        axes.plot(epoch, training, label="training")
        axes.plot(epoch, validation, label="validation")
        axes.plot(
            epoch[validation.argmin()], validation.min(), "ko", label=f"kept: {validation.min():.2f} {unit}"
        )
        axes.set(
            title=f"The {network} network", xlabel="epoch", ylabel=f"mean error ({unit})", ylim=(0, None)
        )
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend()
    with writing(plot) as temporary:
        picture.savefig(temporary, dpi=110)
