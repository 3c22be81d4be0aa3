"""Fitting a stream of named markers, calibrating on its start if need be."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError, check_time
from avatar.core.types import Array
from avatar.formats.capture.points import Capture, blank_missing
from avatar.markers.calibration.calibrate import calibrate
from avatar.markers.calibration.subject import Calibration
from avatar.markers.labelling.selection import plain
from avatar.markers.tracking.fitter import Fitted, Fitter, check_lookahead

Markers = Mapping[str, ArrayLike | None]
"""One frame: metres in a world with z up, by label. A hidden marker is left out, None, NaN or `0 0 0`."""

_MISSING = (np.nan, np.nan, np.nan)
_USUAL_RATE = 120.0  # It only sets how many frames of a gap's past are kept.
_MAX_FRAMES = 20_000
_WIDEST = 5.0  # Metres from the middle of a person's markers to the median one.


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
        check_lookahead(lookahead)
        self.calibration, self.set_aside = calibration, dict[str, str]()
        self._lookahead, self._seconds, self._subject, self._mapping = lookahead, seconds, subject, mapping
        self._watched: list[tuple[float, dict[str, Array]]] = []
        self._in_metres = False
        self._fitter = calibration and self._new_fitter(calibration)

    def step(self, time: float, markers: Markers) -> Fitted | None:
        """The frame from `lookahead` steps ago, as a batch of one; None while there is none yet."""
        check_time(time)
        if self.calibration is None:
            self._watch(time, dict(zip(markers, _points(list(markers.values())), strict=True)))
            return None
        self._fitter = self._fitter or self._new_fitter(self.calibration)
        prefix = f"{self._subject}:" if self._subject else ""
        names = self.calibration.markers
        points = _points([markers.get(prefix + plain(name), markers.get(name)) for name in names])
        self._in_metres = self._in_metres or _is_in_metres(points)
        fitted = self._fitter.push(np.array([time]), points[None])
        return fitted if len(fitted.time) and np.isfinite(fitted.postures).all() else None

    def _new_fitter(self, calibration: Calibration) -> Fitter:
        fitter = Fitter(calibration, max(_USUAL_RATE, self._lookahead), self._lookahead)
        fitter.warm_up()
        return fitter

    def _watch(self, time: float, markers: dict[str, Array]) -> None:
        if self._watched and time <= self._watched[-1][0]:
            self._watched.clear()
        if not markers:
            return
        self._watched.append((time, markers))
        if time - self._watched[0][0] >= self._seconds or len(self._watched) >= _MAX_FRAMES:
            watched, self._watched = self._watched, []
            names = tuple(dict.fromkeys(name for _, frame in watched for name in frame))
            points = np.array([[frame.get(name, _MISSING) for name in names] for _, frame in watched])
            capture = Capture(np.array([time for time, _ in watched]), names, points)
            self.calibration, self.set_aside = calibrate(capture, self._subject, self._mapping)


def _points(markers: list[ArrayLike | None]) -> Array:
    """A copy `(M, 3)`, since a device's driver may fill the same arrays again."""
    try:
        points = np.array([_MISSING if point is None else point for point in markers], dtype=float)
        return blank_missing(points.reshape(len(markers), 3))
    except ValueError:
        raise AvatarError("each marker must be three numbers: x y z") from None


def _is_in_metres(points: Array) -> bool:
    """Raise if not. False means that too few markers are seen to tell."""
    seen = points[~np.isnan(points[:, 0])]
    if len(seen) < 4:
        return False
    if (spread := np.median(np.linalg.norm(seen - np.median(seen, axis=0), axis=1))) > _WIDEST:
        raise AvatarError(f"the markers lie {spread:.4g} from their middle; positions must be in metres")
    return True
