"""A fit's results in words and colours, for the terminal, the report, the viewer and RViz alike."""

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.markers.fit import Fit
from avatar.markers.model.body import unsided
from avatar.markers.model.sites import sites
from avatar.markers.results.angles import joint_angles, ranges

MAIN_JOINTS = ("hip_flexion", "knee", "ankle_flexion", "shoulder_elevation", "elbow")

_VIOLATIONS = (0.0, 0.015, 0.03)  # Metres, at which a marker is green, yellow and red.
_COLOURS = np.array([(0.05, 0.7, 0.3), (1.0, 0.8, 0.0), (0.9, 0.1, 0.1)])
_HIDDEN = (0.1, 0.3, 1.0)


def summary(fit: Fit) -> dict[str, str]:
    """The main results, each under its heading."""
    capture, gaps, summed = fit.capture, fit.gaps, 1000 * fit.summed_violation
    lines = {
        "Capture": f"{len(capture)} frames at {capture.rate:.4g} Hz, in {capture.units} with {fit.up} up",
        "Model": f"{len(fit.names)} markers on {fit.calibration.degrees_of_freedom} degrees of freedom",
        "RMS": f"{1000 * fit.rms():.1f} mm over visible markers",
        "Summed violation": f"{np.nanmean(summed):.0f} mm a frame on average, "
        f"and at most {np.nanmax(summed):.0f} mm, at {fit.time[np.nanargmax(summed)]:.2f} s",
        "Gaps": "none",
        "Speed": f"{len(capture) / fit.seconds:,.0f} frames per second",
    }
    if gaps:
        name, start, length = max(gaps, key=lambda gap: gap[2])
        lines["Gaps"] = (
            f"{len(gaps)}, hiding {np.isnan(fit.measured[..., 0]).mean():.1%} of the points; "
            f"the longest is {length} frames of {name} from {fit.time[start]:.2f} s"
        )
    if empty := np.isnan(summed).sum():
        lines["Frames with no markers"] = f"{empty}, left out of the errors"
    lines |= _anatomy(fit)
    if fit.rejected.any():
        names = ", ".join(np.array(fit.names)[fit.rejected.any(axis=0)])
        lines["Swapped or ghost"] = f"{fit.rejected.sum()} points, left out of the errors: {names}"
    for reason in dict.fromkeys(fit.set_aside.values()):
        lines[f"Set aside ({reason})"] = ", ".join(n for n, why in fit.set_aside.items() if why == reason)
    return lines


def _anatomy(fit: Fit) -> dict[str, str]:
    """The main joints' ranges, where their zeros are from, and the labels that had the wrong side."""
    found, calibration, lines = ranges(joint_angles(fit, degrees=True)), fit.calibration, {}
    for joint in MAIN_JOINTS:
        spans = [(side, found[f"{side}_{joint}"]) for side in SIDES if f"{side}_{joint}" in found]
        if text := ", ".join(f"{side} {round(least)} to {round(most)}°" for side, (least, most) in spans):
            lines[joint.replace("_", " ").capitalize()] = text
    for source in dict.fromkeys(calibration.zeros.values()):
        segments = dict.fromkeys(unsided(name) for name, its in calibration.zeros.items() if its == source)
        lines[f"Zeros from {source}"] = ", ".join(segments).replace("_", " ")
    known, exchanged = sites(), []
    for name, link in zip(fit.names, calibration.links, strict=True):
        meant = list(known.meant_by(name))
        if len(meant) <= 2 and link not in known.links[meant] and link in known.links[known.mirrors[meant]]:
            exchanged.append(name)
    return lines | ({"On the other side than labelled": ", ".join(exchanged)} if exchanged else {})


def marker_colours(violations: Array) -> Array:
    """`(M, 3)` RGB from 0 to 1 for `violations` `(M,)` in metres: green to red, or blue for NaN."""
    colours = np.column_stack([np.interp(violations, _VIOLATIONS, channel) for channel in _COLOURS.T])
    return np.where(np.isnan(violations)[:, None], _HIDDEN, colours)
