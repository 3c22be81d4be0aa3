"""The HTML report of a marker fit."""

import numpy as np
from matplotlib.colors import ListedColormap

from avatar.core.roles import SIDES
from avatar.core.types import PathName
from avatar.markers.fit import Fit
from avatar.markers.results.angles import joint_angles, ranges
from avatar.markers.results.summary import MAIN_JOINTS, summary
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

_COLUMNS = 1500  # More than a plot has pixels across.
_LISTED_GAPS = 20
_DARKEST = 30  # Millimetres, at which the viewer's markers are red.
_TERMS = {
    "violation": "The distance from a marker in the file to that marker on the fitted body. A few "
    "millimetres is the usual sliding of skin.",
    "RMS": "The root of the mean squared violation. Large ones count for more in it than in the mean.",
    "summed violation": "A frame's violations, added up. It also falls when markers are hidden.",
    "gap": "Frames in which the file does not have a marker. The body moves on without it.",
    "swapped or ghost": "A point that was another marker, or no marker at all, such as a reflection. It "
    "has no violation.",
    "set aside": "A point of the file that the fit does not use.",
    "degrees of freedom": "How many angles and slides were solved for, with the pelvis's six.",
    "zeros": "What decides where a segment's angles are 0°: markers on bony landmarks, or the static trial.",
    "time, frame": "The file's own seconds, and frames counted from 0, as in avatar view.",
}


def write_fit_report(path: PathName, fit: Fit, name: str) -> None:
    """Write the page for the capture called `name`. The worst marker and the worst moments come first."""
    axis, moments, lengths = TimeAxis(fit.time), _moments(fit), fit.calibration.lengths
    markers = _markers(fit)
    blocks: list[Block] = [
        _finding(fit, markers.rows[0], moments.rows[0]),
        Heading("Summary"),
        Terms(summary(fit)),
        Heading("The worst moments"),
        Text(f"Up to {LISTED}, at least {APART:g} s apart. To see one, type its frame into avatar view."),
        moments,
        Heading("Violations"),
        _by_frame(fit, axis),
        _by_marker(fit, axis),
        *_angles(fit, axis),
        Heading("Markers, the worst first"),
        markers,
        Heading("Segment lengths, in cm"),
        ReportTable(list(map(_words, lengths)), [tuple(100 * value for value in lengths.values())]),
        *_gaps(fit),
        Heading("Terms"),
        Terms(_TERMS),
    ]
    write_report(path, f"Marker fit of {name}", blocks)


def _finding(fit: Fit, worst_marker: tuple, worst_moment: tuple) -> Finding:
    marker, segment, marker_rms, *_ = worst_marker
    time, frame, frame_rms, _, furthest, violation = worst_moment
    lines = [
        f"The body fits its {len(fit.names)} markers to {1000 * fit.rms():.1f} mm RMS.",
        f"The worst marker is {marker}, on the {segment}, at {marker_rms:.1f} mm RMS.",
        f"The worst moment is at {time:.2f} s (frame {frame}), at {frame_rms:.1f} mm RMS, where "
        f"{furthest} is {violation:.1f} mm off.",
    ]
    if len(empty := np.flatnonzero(np.isnan(fit.summed_violation))):
        lines.append(
            f"There is no marker to fit in {len(empty):,} of the {len(fit.time):,} frames, the first at "
            f"{fit.time[empty[0]]:.2f} s. Their poses are guesses, and count in no error."
        )
    return Finding(*lines)


def _moments(fit: Fit) -> ReportTable:
    rms, rows = 1000 * fit.rms(axis=1), []
    for frame in worst_frames(fit.time, rms):
        violations = 1000 * fit.violations[frame]
        worst, used = int(np.nanargmax(violations)), int(np.isfinite(violations).sum())
        rows.append((fit.time[frame], frame, rms[frame], used, fit.names[worst], violations[worst]))
    header = ("time (s)", "frame", "RMS (mm)", "markers used", "worst marker", "its violation (mm)")
    return ReportTable(header, rows)


def _by_frame(fit: Fit, axis: TimeAxis) -> Plot:
    curves = {
        "RMS (mm)": 1000 * fit.rms(axis=1),
        "sum (mm)": 1000 * fit.summed_violation,
        "markers used": np.isfinite(fit.violations).sum(axis=1),
    }
    plot = figure(height=4.4)
    rows = plot.subplots(len(curves), sharex=True)
    for axes, (label, values), colour in zip(rows, curves.items(), COLOURS, strict=False):
        axes.plot(axis.places, values, color=colour, linewidth=0.9)
        axes.set(ylabel=label, ylim=(0, 1.1 * np.nanmax(values)))
        axis.draw(axes, labelled=axes is rows[-1])
    plot.align_ylabels()
    return Plot(
        plot, f"Each frame's violations. A frame with no markers has none, and is blank.{axis.remark}"
    )


def _by_marker(fit: Fit, axis: TimeAxis) -> Plot:
    stride = len(fit.time) // _COLUMNS + 1
    starts = np.arange(0, len(fit.time), stride)
    worst = np.maximum.reduceat(fit.violations, starts)
    rejected = np.where(np.logical_or.reduceat(fit.rejected, starts), 1.0, np.nan)
    plot = figure(height=1 + 0.13 * len(fit.names))
    axes = plot.subplots()
    cells = np.append(axis.places[starts], axis.end), np.arange(len(fit.names) + 1) - 0.5
    image = axes.pcolormesh(*cells, 1000 * worst.T, cmap="Blues", vmin=0, vmax=_DARKEST)
    axes.pcolormesh(*cells, rejected.T, cmap=ListedColormap([COLOURS[4]]))
    axes.set(facecolor="#555555", yinverted=True)
    axes.set_yticks(range(len(fit.names)), fit.names, fontsize=7)
    axis.draw(axes)
    plot.colorbar(image, label="violation (mm)", extend="max", aspect=40)
    return Plot(
        plot,
        "Each marker's violation. Gaps are grey, and swapped or ghost points are orange."
        + f" A column shows the worst of {stride} frames." * (stride > 1),
    )


def _angles(fit: Fit, axis: TimeAxis) -> list[Block]:
    everything = joint_angles(fit, degrees=True)
    joints = {name: values for name, values in everything.items() if not name.endswith(("_slide", "_mimic"))}
    found = ranges(joints)
    blocks: list[Block] = [Heading("Joint angles")]
    if moving := [name for name in MAIN_JOINTS if any(f"{side}_{name}" in found for side in SIDES)]:
        plot = figure(height=0.6 + 1.3 * len(moving))
        rows = plot.subplots(len(moving), sharex=True, squeeze=False)[:, 0]
        for axes, name in zip(rows, moving, strict=True):
            for side, colour in zip(SIDES, COLOURS, strict=False):
                axes.plot(axis.places, joints[f"{side}_{name}"], color=colour, linewidth=0.9, label=side)
            axes.set_ylabel(name.replace("_", "\n") + " (°)")
            axis.draw(axes, labelled=axes is rows[-1])
        rows[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
        plot.align_ylabels()
        blocks.append(Plot(plot, "The main joints. A line breaks where no marker measured its joint."))
    unmeasured = ", ".join(_words(name) for name in joints if name not in found)
    spans = [(_words(name), least, most, most - least) for name, (least, most) in found.items()]
    return [
        *blocks,
        ReportTable(("joint", "least (°)", "greatest (°)", "range (°)"), spans),
        Text("Joints that slide are not listed." + f" No marker measured: {unmeasured}." * bool(unmeasured)),
    ]


def _markers(fit: Fit) -> ReportTable:
    rms = 1000 * fit.rms(axis=0)
    columns = (
        fit.names,
        [_words(link) for link, _ in fit.calibration.markers.values()],
        rms.tolist(),
        (1000 * np.fmax.reduce(fit.violations)).tolist(),
        (100 * fit.visible.mean(axis=0)).tolist(),
        fit.rejected.sum(axis=0).tolist(),
    )
    header = ("marker", "segment", "RMS (mm)", "largest (mm)", "seen (%)", "swapped or ghost")
    rows = list(zip(*columns, strict=True))
    return ReportTable(header, [rows[index] for index in np.argsort(-rms)])


def _gaps(fit: Fit) -> list[Block]:
    gaps = sorted(fit.gaps, key=lambda gap: -gap[2])
    rows = [(marker, fit.time[start], start, length) for marker, start, length in gaps[:_LISTED_GAPS]]
    cut = [Text(f"Only the {len(rows)} longest of the {len(gaps):,} gaps are listed.")] * (
        len(rows) < len(gaps)
    )
    table = ReportTable(("marker", "from time (s)", "from frame", "frames"), rows)
    return [Heading("Gaps, the longest first"), *cut, table] if gaps else []


def _words(name: str) -> str:
    return name.replace("_", " ")
