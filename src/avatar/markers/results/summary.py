"""A fit's results in words and colours, for the terminal, the report, the viewer and RViz alike."""

import numpy as np

from avatar.core.types import Array
from avatar.markers.fit import Fit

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
        "Summed violation": f"{summed.mean():.0f} mm a frame on average, "
        f"and at most {summed.max():.0f} mm, at {fit.time[summed.argmax()]:.2f} s",
        "Gaps": "none",
        "Speed": f"{len(capture) / fit.seconds:,.0f} frames per second",
    }
    if gaps:
        name, start, length = max(gaps, key=lambda gap: gap[2])
        lines["Gaps"] = (
            f"{len(gaps)}, hiding {np.isnan(fit.measured[..., 0]).mean():.1%} of the points; "
            f"the longest is {length} frames of {name} from {fit.time[start]:.2f} s"
        )
    if fit.rejected.any():
        names = ", ".join(np.array(fit.names)[fit.rejected.any(axis=0)])
        lines["Swapped or ghost"] = f"{fit.rejected.sum()} points, left out of the errors: {names}"
    for reason in dict.fromkeys(fit.set_aside.values()):
        lines[f"Set aside ({reason})"] = ", ".join(n for n, why in fit.set_aside.items() if why == reason)
    return lines


def marker_colours(violations: Array) -> Array:
    """`(M, 3)` RGB from 0 to 1 for `violations` `(M,)` in metres: green to red, or blue for NaN."""
    colours = np.column_stack([np.interp(violations, _VIOLATIONS, channel) for channel in _COLOURS.T])
    return np.where(np.isnan(violations)[:, None], _HIDDEN, colours)
