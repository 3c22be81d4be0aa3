"""The picture and the page of a limit map."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from avatar.core.files.output import writing
from avatar.core.types import Array
from avatar.limits.range_of_motion import RangeOfMotion
from avatar.reports import page

_HEIGHT = 3.9  # Inches.
_WIDTHS = (1.7, 1, 1)  # The chart is square, and has a colour bar.
_FILL_OPACITY = 0.4  # The grid shows through.

# What a swing to the left, a swing up and a twist are called, as negative and positive.
_LABELS = {
    "shoulder": (("back", "forward"), ("down", "up"), ("internal", "external")),
    "wrist": (("ulnar", "radial"), ("flexion", "extension"), ("pronation", "supination")),
    "neck": (("right", "left"), ("down", "up"), ("tilt left", "tilt right")),
    "": (("right", "left"), ("down", "up"), ("twist left", "twist right")),
}


def write_limit_report(
    path: Path, suffix: str, title: str, motion: RangeOfMotion, facts: Sequence[str]
) -> None:
    """Write an HTML page, or only its picture if `suffix` is that of one."""
    figure = plot_limit(motion)
    if not suffix.startswith(".htm"):
        with writing(path) as temporary:
            figure.savefig(temporary, format=suffix.lstrip("."), dpi=130)
        return
    caption = "Colour is how far the limb can twist. The two sections are cut along the dotted lines."
    header, *rows = motion.table()
    page.write_report(
        path, title, [*map(page.Text, facts), page.Plot(figure, caption), page.ReportTable(header, rows)]
    )


def plot_limit(motion: RangeOfMotion) -> Figure:
    """The swings that are valid at some twist, and two sections through the twist."""
    figure = page.figure(height=_HEIGHT)
    chart, *sections = figure.subplots(1, 3, width_ratios=_WIDTHS)
    across, upright, twist = (
        f"{back}  \N{LEFT RIGHT ARROW}  {forth} (\N{DEGREE SIGN})"
        for back, forth in _LABELS[motion.limit.kind]
    )

    angles, least, width = motion.swing_chart()
    degrees = np.degrees(angles)
    shown = np.ma.masked_where(least > 0, np.degrees(width))
    figure.colorbar(
        chart.pcolormesh(degrees, degrees, shown, cmap="GnBu", vmin=0, rasterized=True),
    ).ax.set_title("twist (\N{DEGREE SIGN})", fontsize="small")
    chart.contour(degrees, degrees, least, [0], colors=page.COLOURS[0], linewidths=2)
    chart.set(xlabel=across, ylabel=upright, aspect="equal", title="Where the limb can point")

    inside = np.argwhere(least <= max(least.min(), 0))
    up, left = angles[inside[np.linalg.norm(inside - inside.mean(axis=0), axis=1).argmin()]]
    chart.axhline(np.degrees(up), color="0.3", linestyle=":", linewidth=1)
    chart.axvline(np.degrees(left), color="0.3", linestyle=":", linewidth=1)
    sections[1].sharey(sections[0])
    _section(sections[0], motion, angles, angles, np.full_like(angles, up)).set(
        xlabel=across, ylabel=twist, title="Twist, across"
    )
    _section(sections[1], motion, angles, np.full_like(angles, left), angles).set(
        xlabel=upright, title="Twist, up and down"
    )
    return figure


def _section(axes: Axes, motion: RangeOfMotion, angles: Array, left: Array, up: Array) -> Axes:
    twists = np.linspace(-180, 180, 721)
    levels = motion.section(left, up, np.radians(twists))
    axes.contourf(
        np.degrees(angles), twists, levels, [-np.inf, 0], colors=page.COLOURS[5], alpha=_FILL_OPACITY
    )
    axes.contour(np.degrees(angles), twists, levels, [0], colors=page.COLOURS[0], linewidths=2)
    axes.set_yticks(range(-180, 181, 60))
    axes.grid(color="0.9")
    return axes
