"""A capture as the text that Vicon, Motive and Qualisys export. The tests and the benchmark share it."""

import numpy as np


def _cells(frame, missing=""):
    return [missing if np.isnan(value) else f"{1000 * value:.4f}" for value in frame.ravel()]


def _text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def vicon(capture):
    count, rate = len(capture.names), f"{capture.rate:g}"
    rows = [
        *(
            ["Events"],
            [rate],
            ["Subject", "Context", "Name", "Time (s)"],
            ["Ann", "Left", "Foot Off", 0.1],
            [],
        ),
        *(["Devices"], [1000], ["", "", "Plate - Force"], ["Frame", "Sub Frame", "Fx"], [1, 0, 9.5], []),
        *(["Trajectories"], [rate]),
        ["", "", *(cell for name in capture.names for cell in (name, "", "")), "Trajectory Count"],
        ["Frame", "Sub Frame", *"XYZ" * count, "Count"],
        ["", "", *["mm"] * 3 * count, ""],
        *([i + 1, 0, *_cells(frame), count] for i, frame in enumerate(capture.points)),
        *([], ["Joints"], [rate], ["Frame", "Sub Frame", "RX"], [1, 0, 3.5]),
    ]
    return _text(rows)


def motive(capture):
    count, facts = (
        len(capture.names),
        ["Export Frame Rate", f"{capture.rate:f}", "Length Units", "Millimeters"],
    )
    rows = [
        *(["Format Version", 1.24, "Take Notes", "", *facts], []),
        ["", "Type", *["Rigid Body"] * 3, *["Rigid Body Marker"] * 4, *["Marker"] * 3 * count],
        ["", "Name", *["Box"] * 3, *['"Box:Marker1"'] * 4, *np.repeat(capture.names, 3)],
        ["", "ID", *range(7 + 3 * count)],
        ["", "", *["Position"] * 6, "Marker Quality", *["Position"] * 3 * count],
        ["Frame", "Time (Seconds)", *"XYZXYZ", "", *"XYZ" * count],
        *([i, f"{capture.time[i]:.6f}", *range(7), *_cells(frame)] for i, frame in enumerate(capture.points)),
    ]
    return _text(rows)


def qualisys(capture, times=True, types=False):
    rows = [
        *(["NO_OF_FRAMES", len(capture)], ["NO_OF_MARKERS", len(capture.names)]),
        *(["FREQUENCY", f"{capture.rate:g}"], ["DESCRIPTION", "--"], ["DATA_INCLUDED", "3D"]),
        *(["EVENT", "Start", 1, 0], ["MARKER_NAMES", *capture.names]),
    ]
    if times:
        parts = [*"XYZ", "Type"][: 3 + types]
        rows.append(["Frame", "Time", *(f"{name} {part}" for name in capture.names for part in parts)])
    for i, frame in enumerate(capture.points):
        cells = (cell for point in frame for cell in _cells(point, "0.000") + ["Measured"] * types)
        rows.append([*[i + 1, f"{capture.time[i]:.5f}"] * times, *cells])
    return _text(rows, "\t")


EXPORTERS = {"Vicon": vicon, "Motive": motive, "Qualisys": qualisys}
