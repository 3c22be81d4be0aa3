"""The HTML report of a marker fit."""

import numpy as np
from matplotlib.colors import ListedColormap

from avatar.core.roles import SIDES
from avatar.core.types import PathName
from avatar.markers.fit import Fit
from avatar.markers.results.angles import joint_angles, ranges
from avatar.markers.results.summary import MAIN_JOINTS, summary
from avatar.reports.page import COLOURS, Block, Heading, Plot, ReportTable, figure, write_report

_COLUMNS = 1500  # More than a plot has pixels across.
_LISTED_GAPS = 200


def write_fit_report(path: PathName, fit: Fit, name: str) -> None:
    """Write the page for the capture called `name`."""
    lengths = fit.calibration.lengths
    blocks: list[Block] = [
        ReportTable(("Result", ""), list(summary(fit).items())),
        Heading("Violations"),
        _summed(fit),
        _by_marker(fit),
        *_angles(fit),
        Heading("Markers"),
        _markers(fit),
        Heading("Segment lengths, in cm"),
        ReportTable(
            [length.replace("_", " ") for length in lengths], [[100 * value for value in lengths.values()]]
        ),
    ]
    if gaps := sorted(fit.gaps, key=lambda gap: -gap[2])[:_LISTED_GAPS]:
        rows = [(marker, float(fit.time[start]), length) for marker, start, length in gaps]
        blocks += [Heading("Gaps, the longest first"), ReportTable(("Marker", "From (s)", "Frames"), rows)]
    write_report(path, f"Marker fit of {name}", blocks)


def _summed(fit: Fit) -> Plot:
    plot = figure(10, 3.6)
    summed, rms = plot.subplots(2, sharex=True)
    summed.plot(fit.time, 1000 * fit.summed_violation, color=COLOURS[0], linewidth=0.9)
    rms.plot(fit.time, 1000 * fit.rms(axis=1), color=COLOURS[1], linewidth=0.9)
    summed.set(ylabel="sum (mm)", ylim=(0, None), xmargin=0)
    rms.set(ylabel="RMS (mm)", ylim=(0, None), xmargin=0, xlabel="time (s)")
    return Plot(plot, "Each frame's distances between the visible markers and the model's.")


def _by_marker(fit: Fit) -> Plot:
    starts = np.arange(0, len(fit.time), len(fit.time) // _COLUMNS + 1)
    worst = np.maximum.reduceat(fit.violations, starts)
    rejected = np.where(np.logical_or.reduceat(fit.rejected, starts), 1.0, np.nan)
    plot = figure(10, 1 + 0.13 * len(fit.names))
    axes = plot.subplots()
    extent = (fit.time[0], fit.time[-1] + 1 / fit.capture.rate, len(fit.names) - 0.5, -0.5)
    image = axes.imshow(
        1000 * worst.T, "Blues", vmin=0, vmax=40, aspect="auto", interpolation="nearest", extent=extent
    )
    axes.imshow(
        rejected.T, ListedColormap([COLOURS[4]]), aspect="auto", interpolation="nearest", extent=extent
    )
    axes.set(facecolor="#555555", xlabel="time (s)")
    axes.set_yticks(range(len(fit.names)), fit.names, fontsize=7)
    plot.colorbar(image, label="violation (mm)", extend="max", aspect=40)
    return Plot(plot, "Each marker's violation. Gaps are grey, and swapped or ghost points are orange.")


def _angles(fit: Fit) -> list[Block]:
    joints = joint_angles(fit, degrees=True)
    found = {name: span for name, span in ranges(joints).items() if not name.endswith(("_slide", "_mimic"))}
    moving = [name for name in MAIN_JOINTS if any(f"{side}_{name}" in found for side in SIDES)]
    if not moving:
        return []
    plot = figure(10, 0.6 + 1.3 * len(moving))
    rows = plot.subplots(len(moving), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(rows, moving, strict=True):
        for side, colour in zip(SIDES, COLOURS, strict=False):
            axes.plot(fit.time, joints[f"{side}_{name}"], color=colour, linewidth=0.9, label=side)
        axes.set(ylabel=name.replace("_", "\n"), xmargin=0)
    rows[-1].set_xlabel("time (s)")
    rows[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    spans = [(name.replace("_", " "), least, most, most - least) for name, (least, most) in found.items()]
    return [
        Heading("Joint angles"),
        Plot(plot, "The main joints, in degrees."),
        ReportTable(("Joint", "Least (°)", "Greatest (°)", "Range (°)"), spans),
    ]


def _markers(fit: Fit) -> ReportTable:
    columns = (
        fit.names,
        [link.replace("_", " ") for link, _ in fit.calibration.markers.values()],
        (1000 * fit.rms(axis=0)).tolist(),
        (1000 * np.fmax.reduce(fit.violations)).tolist(),
        (100 * np.isfinite(fit.measured[..., 0]).mean(axis=0)).tolist(),
        fit.rejected.sum(axis=0).tolist(),
    )
    header = ("Marker", "Segment", "RMS (mm)", "Largest (mm)", "Seen (%)", "Swapped or ghost")
    return ReportTable(header, list(zip(*columns, strict=True)))
