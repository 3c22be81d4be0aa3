"""Fitting a stream of named markers, calibrating on its start if need be."""

from collections.abc import Mapping

import numpy as np

from avatar.formats.capture import Capture, blank_missing
from avatar.geometry import Array, Vec
from avatar.markers.calibrate import calibrate
from avatar.markers.calibration import Calibration
from avatar.markers.fitter import Fitted, Fitter
from avatar.markers.selection import plain

Markers = Mapping[str, Vec]
"""One frame: metres in a world with z up, by label. A hidden marker is left out, NaN or `0 0 0`."""

_MISSING = (np.nan, np.nan, np.nan)
_USUAL_RATE = 120.0  # It only sets how many frames of a gap's past are kept.
_MAX_FRAMES = 20_000


class LiveFit:
    """Give it frames as they come. Without a `calibration`, it first watches for `seconds` and makes one.

    Attributes:
        calibration: None until there is one.
        set_aside: The labels that a calibration made here left out, and why.
    """

    def __init__(
        self,
        calibration: Calibration | None = None,
        lookahead: int = 0,
        seconds: float = 5.0,
        subject: str | None = None,
        mapping: Mapping[str, str] | None = None,
    ) -> None:
        self.calibration, self.set_aside = calibration, dict[str, str]()
        self._lookahead, self._seconds, self._subject, self._mapping = lookahead, seconds, subject, mapping
        self._watched: list[tuple[float, Markers]] = []
        self._fitter = calibration and self._new_fitter(calibration)

    def step(self, time: float, markers: Markers) -> Fitted | None:
        """The frame from `lookahead` steps ago, as a batch of one; None while there is none yet."""
        if self.calibration is None:
            self._watch(time, markers)
            return None
        self._fitter = self._fitter or self._new_fitter(self.calibration)
        prefix = f"{self._subject}:" if self._subject else ""
        names = self.calibration.markers
        row = [markers.get(prefix + plain(name)) or markers.get(name, _MISSING) for name in names]
        fitted = self._fitter.push(np.array([time]), _points([row]))
        return fitted if len(fitted.time) and np.isfinite(fitted.postures).all() else None

    def _new_fitter(self, calibration: Calibration) -> Fitter:
        fitter = Fitter(calibration, max(_USUAL_RATE, self._lookahead), self._lookahead)
        fitter.warm_up()
        return fitter

    def _watch(self, time: float, markers: Markers) -> None:
        if self._watched and time <= self._watched[-1][0]:
            self._watched.clear()
        if not markers:
            return
        self._watched.append((time, markers))
        if time - self._watched[0][0] >= self._seconds or len(self._watched) >= _MAX_FRAMES:
            watched, self._watched = self._watched, []
            names = tuple(dict.fromkeys(name for _, frame in watched for name in frame))
            points = _points([[frame.get(name, _MISSING) for name in names] for _, frame in watched])
            capture = Capture(np.array([time for time, _ in watched]), names, points)
            self.calibration, self.set_aside = calibrate(capture, self._subject, self._mapping)


def _points(frames: list[list[Vec]]) -> Array:
    return blank_missing(np.array(frames, dtype=float))
