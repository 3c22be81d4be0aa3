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

_HEIGHT, _WORDS_HEIGHT = 3.9, 0.7  # Inches.
_WIDTHS = (1.7, 1, 1)  # The chart is square, and has a colour bar.
_FILL_OPACITY = 0.4  # The grid shows through.

# What a swing to the left, a swing up and a twist are called, as negative and positive.
_LABELS = {
    "shoulder": (("back", "forward"), ("down", "up"), ("internal", "external")),
    "wrist": (("ulnar", "radial"), ("flexion", "extension"), ("pronation", "supination")),
    "neck": (("right", "left"), ("down", "up"), ("tilt left", "tilt right")),
    "": (("right", "left"), ("down", "up"), ("twist left", "twist right")),
}
_CAPTION = (
    "Inside a line is allowed. On the left, colour is how far the limb can twist while it points that way. "
    "The other two are cuts along the dotted lines."
)
_TERMS = {
    "swing": "Turning the limb to point another way.",
    "twist": "Turning the limb about its own length.",
    "degrees": "How far a swing goes at any allowed twist, or a twist with no swing. 180 both ways is no "
    "limit at all, and a dash is a movement that is nowhere allowed.",
    "share of all rotations": "How much the map allows. A joint that could turn every way would have 100%.",
}
_ZEROS = {
    "shoulder": "The plots' centre is the arm out sideways, palm down. In the table, flexion and abduction "
    "are from a hanging arm. All are relative to the chest, so they include the shoulder blade's share.",
    "wrist": "The hand in line with the forearm, with the thumb in the plane of the arm. Radial is towards "
    "the thumb, and flexion towards the palm.",
    "neck": "The head looking straight ahead of the chest.",
    "": "The middle of the range.",
}


def write_limit_report(
    path: Path, suffix: str, title: str, motion: RangeOfMotion, facts: Sequence[str]
) -> None:
    """Write an HTML page, or only its picture if `suffix` is that of one."""
    figure, finding = plot_limit(motion), _finding(motion)
    if not suffix.startswith(".htm"):
        figure.set_figheight(_HEIGHT + _WORDS_HEIGHT)
        figure.suptitle(finding, fontweight="bold")
        figure.supxlabel(_CAPTION, fontsize="small", wrap=True)
        with writing(path) as temporary:
            figure.savefig(temporary, format=suffix.lstrip("."), dpi=130)
        return
    header, *rows = motion.table()
    blocks: list[page.Block] = [
        page.Finding(finding, *facts),
        page.ReportTable(header, rows),
        page.Plot(figure, _CAPTION),
        page.Heading("Terms"),
        page.Terms({"0°": _ZEROS[motion.limit.kind]} | _TERMS),
    ]
    page.write_report(path, title, blocks)


def _finding(motion: RangeOfMotion) -> str:
    spans = [(sum(reach), movement.forth) for movement, reach in motion.movements() if reach]
    if not spans:
        return "None of the named movements passes through the range."
    (widest, wide), (narrowest, narrow) = max(spans), min(spans)
    return f"The widest range is {widest:.0f}° ({wide}), and the narrowest {narrowest:.0f}° ({narrow})."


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
