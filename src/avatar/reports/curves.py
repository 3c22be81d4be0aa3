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

_PANEL_WIDTH, _PANEL_HEIGHT = 4.0, 4.4  # Inches.
_FEWEST_PANELS = 2  # The picture is at least this wide, for its words.
_TITLES = {
    "arm": "The elbow",
    "torso": "The shoulders, with no chest tracker",
    "calibration": "The size and grip, with no user file",
    "refit": "The elbow, again on all the motion",
    "torso refit": "The shoulders, again on all the motion",
}
_CAPTION = (
    "An epoch is one round of training. Each curve is one network's own error, on the motion that it learns "
    "from and on motion that is held out. The errors in the heading are those of the whole solve."
)


def write_curves(points: Sequence["Point"], unit: str, table: Path, plot: Path, verdict: str) -> None:
    """Write a row for each epoch to `table`, and to `plot` the `verdict` and each network's panel."""
    columns = dict(zip(points[0]._fields, map(np.array, zip(*points, strict=True)), strict=True))
    write_table(table, columns)
    networks = list(dict.fromkeys(columns["network"]))
    picture = figure(_PANEL_WIDTH * max(len(networks), _FEWEST_PANELS), _PANEL_HEIGHT)
    picture.suptitle(verdict, fontweight="bold", wrap=True)
    picture.supxlabel(_CAPTION, fontsize="small", wrap=True)
    for axes, network in zip(picture.subplots(1, len(networks), squeeze=False)[0], networks, strict=True):
        epoch, training, validation = (
            columns[name][columns["network"] == network] for name in ("epoch", "training", "validation")
        )
        axes.plot(epoch, training, label="learnt from")
        axes.plot(epoch, validation, label="no longer held out" if "refit" in network else "held out")
        axes.plot(
            epoch[validation.argmin()], validation.min(), "ko", label=f"kept: {validation.min():.2f} {unit}"
        )
        axes.set(title=_TITLES[network], xlabel="epoch", ylabel=f"mean error ({unit})", ylim=(0, None))
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.legend()
    with writing(plot) as temporary:
        picture.savefig(temporary, dpi=110)
