"""The report of `avatar evaluate`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array, PathName
from avatar.learning.evaluation import MEASURES, MODEL, Evaluation, means, pooled, summary
from avatar.reports.page import COLOURS, Block, Heading, Plot, ReportTable, Text, figure, write_report

_POINTS = 400  # On each line, however long the recording.
_MAX_TIMELINES = 12
_MAX_TAKE_LINES = 100  # More would grey the whole plot.
_CELL, _CELLS = 6, 12  # Centimetres, and how many cover an arm's length.
_PAUSE = 0.01  # Seconds that are drawn between takes.
_ROW_HEIGHT, _TITLE_HEIGHT, _TIMELINE_HEIGHT = 3.1, 0.3, 2.6  # Inches.
_BAR_ROWS = 1.2  # The colour bar is about one row high.
_BOLD, _THIN, _HAIRLINE = 2.0, 1.1, 0.7  # Points.
_GRID_OPACITY = 0.3
_AXES = ("forward", "outward", "up")
_VIEWS = {"From behind": (1, 2), "From the side": (0, 2), "From above": (1, 0)}


def write_elbow_report(path: PathName, results: Sequence[Evaluation], notes: Sequence[str] = ()) -> None:
    """Tables of the errors, and plots of them by size, across the reach and over time."""
    table, inside = summary(results), pooled([result.inside for result in results])
    rival = min((method for method in table if method != MODEL), key=lambda method: table[method][0])
    shown = [method for method in table if method in (MODEL, rival, "2002 network", "fixed rule")]
    blocks: list[Block] = [
        Text(
            f"The network's mean error is {table[MODEL][0]:.2f} cm over {len(inside):,} measured elbows. "
            f"The best of the others, {rival}, has {table[rival][0]:.2f} cm. "
            f"The network's 90% region holds {inside.mean():.0%} of the elbows."
        ),
        *map(Text, notes),
        ReportTable(("method", *MEASURES), [(method, *values) for method, values in table.items()]),
        Text("The solver saw no measured elbow or shoulder. Angles are as seen from the shoulder."),
        Plot(_shares(results), "The share of elbows that are within each distance. Higher is better."),
    ]
    if len(results) > 1:
        rows = [(result.name, *means(result)) for result in results]
        blocks += [Heading("Mean error of each input, in cm"), ReportTable(("input", *table), rows)]
    caption = "Mean error by where the wrist is. The cross is the shoulder, and left arms are mirrored."
    blocks += [Heading("Across the reach"), Plot(_reach(results, shown), caption), Heading("Over time")]
    worst = sorted(results, key=lambda result: -means(result)[0])[:_MAX_TIMELINES]
    if len(worst) < len(results):
        blocks.append(Text(f"These are the {len(worst)} inputs with the largest error."))
    blocks += [Plot(_timeline(result, shown), result.name) for result in results if result in worst]
    write_report(path, "Elbow error", blocks)


def _style(result: Evaluation, method: str) -> dict:
    colour, main = COLOURS[list(result.predicted).index(method)], method == MODEL
    return {"label": method, "color": colour, "linewidth": _BOLD if main else _THIN, "zorder": 2 + main}


def _shares(results: Sequence[Evaluation]) -> Figure:
    plot, shares = figure(), np.linspace(0, 100, _POINTS)
    axes = plot.subplots()
    for method in results[0].predicted:
        errors = 100 * pooled([result.distances(method) for result in results])
        axes.plot(np.percentile(errors, shares), shares, **_style(results[0], method))
    axes.set(xlim=(0, 20), ylim=(0, 100), xlabel="error, cm", ylabel="% of elbows")
    axes.grid(alpha=_GRID_OPACITY)
    axes.legend(loc="lower right", frameon=False)
    return plot


def _reach(results: Sequence[Evaluation], methods: list[str]) -> Figure:
    wrists = 100 * pooled([result.reach for result in results]) * (1, -1, 1)
    edges = np.arange(-_CELLS, _CELLS + 1) * _CELL
    plot = figure(height=_ROW_HEIGHT * len(methods) + _TITLE_HEIGHT)
    grid = plot.subplots(len(methods), len(_VIEWS), squeeze=False)
    for method, row in zip(methods, grid, strict=True):
        errors = 100 * pooled([result.distances(method) for result in results])
        for axes, (view, (x, y)) in zip(row, _VIEWS.items(), strict=True):
            total, count = (
                np.histogram2d(wrists[:, y], wrists[:, x], edges, weights=w)[0] for w in (errors, None)
            )
            cells = axes.pcolormesh(edges, edges, _mean(total, count), cmap="YlOrRd", vmin=0, vmax=12)
            axes.plot(0, 0, "k+", markersize=12)
            axes.set(aspect="equal", facecolor="#eef1f4", xlabel=f"{_AXES[x]}, cm", ylabel=f"{_AXES[y]}, cm")
            axes.set_title(f"{method}, {view.lower()}", fontsize=10)
    plot.colorbar(cells, ax=grid, label="mean error, cm", shrink=_BAR_ROWS / (1 + len(methods)), extend="max")
    return plot


def _timeline(result: Evaluation, methods: list[str]) -> Figure:
    steps = np.diff(result.time, prepend=result.time[0])
    time = np.cumsum(np.where(steps > TAKE_GAP, _PAUSE, steps))
    edges = np.linspace(0, max(time[-1], _PAUSE), min(_POINTS, len(time) // 2) + 2)
    plot = figure(height=_TIMELINE_HEIGHT)
    axes = plot.subplots()
    for method in methods:
        errors = 100 * result.distances(method)
        total, count = (
            np.histogram(time, edges, weights=w.sum(axis=1))[0] for w in (np.nan_to_num(errors), errors >= 0)
        )
        axes.plot((edges[1:] + edges[:-1]) / 2, _mean(total, count), **_style(result, method))
    if (starts := time[steps > TAKE_GAP]).size < _MAX_TAKE_LINES:
        axes.vlines(
            starts, 0, 1, "#d8dde2", linewidth=_HAIRLINE, transform=axes.get_xaxis_transform(), zorder=0
        )
    axes.set(
        xlim=edges[[0, -1]],
        ylim=(0, None),
        xlabel="seconds, without the pauses between takes",
        ylabel="error, cm",
    )
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(methods), frameon=False)
    return plot


def _mean(total: Array, count: Array) -> Array:
    return total / np.where(count > 0, count, np.nan)
