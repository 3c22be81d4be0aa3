"""Marker motion capture to joint angles, in three stages: `labelling`, `calibration` and `tracking`.

`model` is what they share, `fit` and `live` run them on a file and on a stream,
and `results` reads off a fit.
"""

from avatar.formats.capture.read import read_capture
from avatar.markers.calibration.calibrate import calibrate_trials
from avatar.markers.calibration.subject import Calibration, read_calibration, write_calibration
from avatar.markers.fit import Fit, fit_capture
from avatar.markers.live import LiveFit
from avatar.markers.results.angles import joint_angles
from avatar.markers.results.filtering import low_pass

__all__ = [
    "Calibration",
    "Fit",
    "LiveFit",
    "calibrate_trials",
    "fit_capture",
    "joint_angles",
    "low_pass",
    "read_calibration",
    "read_capture",
    "write_calibration",
]
