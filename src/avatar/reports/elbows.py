"""The report of `avatar evaluate`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array, PathName
from avatar.learning.evaluation import MEASURES, MODEL, Evaluation, means, pooled, summary
from avatar.reports.moments import APART, LISTED, TimeAxis, worst_frames
from avatar.reports.page import (
    COLOURS,
    Block,
    Finding,
    Heading,
    Plot,
    ReportTable,
    Terms,
    Text,
    figure,
    write_report,
)

_POINTS = 400  # On each line, however long the recording.
_MAX_TIMELINES = 12
_DRAWN = 99  # The percentile of the errors at which their axis ends.
_CELL, _LONGEST_REACH = 6, 120  # Centimetres. A wrist further from its shoulder is a glitch.
_ROW_HEIGHT, _TITLE_HEIGHT, _TIMELINE_HEIGHT = 3.1, 0.3, 2.6  # Inches.
_BAR_ROWS = 1.2  # The colour bar is about one row high.
_BOLD, _THIN = 2.0, 1.1  # Points.
_GRID_OPACITY = 0.3
_AXES = ("forward", "outward", "up")
_VIEWS = {"from behind": (1, 2), "from the side": (0, 2), "from above": (1, 0)}
_METHODS = {
    MODEL: "The elbow model under test, with the IK correction. It is what avatar solve gives.",
    "shipped network": "The same, with the model that comes with avatar.",
    "2002 network": "A small network of that year's design, with the IK correction.",
    "correction alone": "No network: the elbow stays as near its last place as it can.",
    "fixed rule": "The elbow hangs down and out, and swings with the arm.",
    "behind the hand": "The elbow goes where it bends the wrist least.",
}
_TERMS = {
    "error": "From a method's elbow to the measured one: the distance, or the angle as seen from the "
    "shoulder. No method sees a measured elbow or shoulder.",
    "95%": "The error that 19 in 20 elbows are within.",
    "RMS": "The root of the mean squared error. Large errors count for more in it than in the mean.",
    "SSE": "The sum of the squared errors. It grows with the length of the input.",
    "90% region": "Where the network says that the elbow is, nine times in ten. If it holds far fewer, "
    "the network is too sure of itself.",
    "time, frame": "The file's own seconds, and frames counted from 0, as in avatar view.",
}


class _Moment(NamedTuple):
    """One of the network's largest errors, in centimetres, as a row of their table."""

    name: str
    side: str
    time: float
    frame: int
    error: float


def write_elbow_report(path: PathName, results: Sequence[Evaluation], notes: Sequence[str] = ()) -> None:
    """The best method and the worst moments, then the errors by size, across the reach and over time."""
    table = dict(sorted(summary(results).items(), key=lambda row: row[1][0]))
    shown = [MODEL, next(method for method in table if method != MODEL)]
    inputs = sorted(((means(result), result) for result in results), key=lambda row: -row[0][0])
    moments = sorted((each for result in results for each in _moments(result)), key=lambda m: -m.error)
    blocks: list[Block] = [
        _finding(table, moments[0], results),
        *map(Text, notes),
        Heading("Methods, the best first"),
        ReportTable(("method", *MEASURES), [(method, *values) for method, values in table.items()]),
        _shares(results),
        Heading("The network's worst moments"),
        Text(f"Up to {LISTED}, at least {APART:g} s apart. To see one, type its frame into avatar view."),
        ReportTable(("input", "elbow", "time (s)", "frame", "error (cm)"), moments[:LISTED]),
    ]
    if len(results) > 1:
        rows = [(result.name, *errors) for errors, result in inputs]
        blocks += [
            Heading("Mean error of each input, in cm, the worst first"),
            ReportTable(("input", *results[0].predicted), rows),
        ]
    chosen = f"The plots show the network and the best of the others, “{shown[1]}”."
    cut = f" Only the {_MAX_TIMELINES} worst of the {len(results):,} inputs are drawn."
    blocks += [
        Heading("Across the reach"),
        Text(chosen),
        _reach(results, shown),
        Heading("Over time"),
        Text(chosen + cut * (len(results) > _MAX_TIMELINES)),
        *(_timeline(result, shown) for _, result in inputs[:_MAX_TIMELINES]),
        Heading("Terms"),
        Terms({method: _METHODS[method] for method in results[0].predicted} | _TERMS),
    ]
    write_report(path, "Elbow error", blocks)


def _finding(table: dict[str, list[float]], worst: _Moment, results: Sequence[Evaluation]) -> Finding:
    best, second, *_ = table
    label, other = ("The next", second) if best == MODEL else ("The one under test", MODEL)
    inside = pooled([result.inside for result in results])
    unscored = sum(result.inside.size for result in results) - len(inside)
    return Finding(
        f"The best method is “{best}”, with a mean error of {table[best][0]:.2f} cm.",
        f"{label}, “{other}”, has {table[other][0]:.2f} cm.",
        f"The network is furthest off at {worst.time:.2f} s (frame {worst.frame}) of {worst.name}: "
        f"{worst.error:.1f} cm, at the {worst.side} elbow.",
        f"{len(inside):,} elbows were scored, and the network's 90% region holds {inside.mean():.0%} of them."
        + f" Another {unscored:,} were not, as the hand or the elbow was not tracked." * bool(unscored),
    )


def _moments(result: Evaluation) -> list[_Moment]:
    errors = 100 * result.distances(MODEL)
    larger = np.fmax(*errors.T)
    return [
        _Moment(
            result.name, SIDES[np.nanargmax(errors[row])], float(result.time[row]), row, float(larger[row])
        )
        for row in worst_frames(result.time, larger)
    ]


def _style(result: Evaluation, method: str) -> dict:
    colour, main = COLOURS[list(result.predicted).index(method)], method == MODEL
    return {"label": method, "color": colour, "linewidth": _BOLD if main else _THIN, "zorder": 2 + main}


def _errors(results: Sequence[Evaluation], method: str) -> Array:
    return 100 * pooled([result.distances(method) for result in results])


def _shares(results: Sequence[Evaluation]) -> Plot:
    plot, shares, end = figure(), np.linspace(0, 100, _POINTS), 1.0
    axes = plot.subplots()
    for method in results[0].predicted:
        errors = _errors(results, method)
        axes.plot(np.percentile(errors, shares), shares, **_style(results[0], method))
        end = max(end, float(np.percentile(errors, _DRAWN)))
    axes.set(xlim=(0, end), ylim=(0, 100), xlabel="error (cm)", ylabel="% of elbows")
    axes.grid(alpha=_GRID_OPACITY)
    axes.legend(loc="lower right", frameon=False)
    return Plot(
        plot,
        "The share of elbows that are within each distance. Higher is better. The axis ends where every "
        f"method has reached {_DRAWN}%.",
    )


def _reach(results: Sequence[Evaluation], methods: list[str]) -> Plot:
    wrists = 100 * pooled([result.reach for result in results]) * (1, -1, 1)
    half = np.ceil(min(np.abs(wrists).max(), _LONGEST_REACH) / _CELL)
    edges = np.arange(-half, half + 1) * _CELL
    errors = {method: _errors(results, method) for method in methods}
    top = max(1.0, *(float(np.percentile(each, _DRAWN)) for each in errors.values()))
    plot = figure(height=_ROW_HEIGHT * len(methods) + _TITLE_HEIGHT)
    grid = plot.subplots(len(methods), len(_VIEWS), squeeze=False)
    for method, row in zip(methods, grid, strict=True):
        for axes, (view, (x, y)) in zip(row, _VIEWS.items(), strict=True):
            total, count = (
                np.histogram2d(wrists[:, y], wrists[:, x], edges, weights=w)[0]
                for w in (errors[method], None)
            )
            cells = axes.pcolormesh(edges, edges, _mean(total, count), cmap="YlOrRd", vmin=0, vmax=top)
            axes.plot(0, 0, "k+", markersize=12)
            axes.set(
                aspect="equal", facecolor="#eef1f4", xlabel=f"{_AXES[x]} (cm)", ylabel=f"{_AXES[y]} (cm)"
            )
            axes.set_title(f"{method}, {view}", fontsize=10)
    plot.colorbar(cells, ax=grid, label="mean error (cm)", shrink=_BAR_ROWS / len(methods) / 2, extend="max")
    beyond = int((np.abs(wrists).max(axis=1) > edges[-1]).sum())
    return Plot(
        plot,
        "Mean error by where the wrist is. The cross is the shoulder, left arms are mirrored, and no wrist "
        "went where it is grey." + f" {beyond:,} wrists are beyond the edge." * bool(beyond),
    )


def _timeline(result: Evaluation, methods: list[str]) -> Plot:
    axis = TimeAxis(result.time)
    edges = np.linspace(0, axis.end, min(_POINTS, len(result.time) // 2) + 2)
    plot = figure(height=_TIMELINE_HEIGHT)
    axes = plot.subplots()
    for method in methods:
        errors = 100 * result.distances(method)
        total, count = (
            np.histogram(axis.places, edges, weights=w.sum(axis=1))[0]
            for w in (np.nan_to_num(errors), errors >= 0)
        )
        axes.plot((edges[1:] + edges[:-1]) / 2, _mean(total, count), **_style(result, method))
    worst = _moments(result)
    places, errors = axis.places[[each.frame for each in worst]], np.array([each.error for each in worst])
    axes.plot(places, errors, "kx", label="the network's worst moments", clip_on=False)
    axes.set(ylim=(0, None), ylabel="error (cm)")
    axis.draw(axes)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(methods) + 1, frameon=False)
    return Plot(
        plot,
        f"{result.name}. A line is the mean of both arms over {edges[1]:.2g} s, and breaks where nothing was "
        f"scored. A cross is one elbow in one frame.{axis.remark}",
    )


def _mean(total: Array, count: Array) -> Array:
    return total / np.where(count > 0, count, np.nan)
