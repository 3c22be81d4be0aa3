"""Fitting a whole capture, and measuring the result."""

import time as clock
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW
from avatar.core.types import Array
from avatar.formats.capture.points import Capture
from avatar.geometry.poses import invert, transform
from avatar.markers.calibration.axes import UP_AXES, check_up, find_up
from avatar.markers.calibration.calibrate import calibrate_trials
from avatar.markers.calibration.match import match
from avatar.markers.calibration.subject import Calibration
from avatar.markers.labelling.selection import mapping_for
from avatar.markers.labelling.sides import Mirrored, unmirrored
from avatar.markers.model.sampling import sample_frames
from avatar.markers.model.solve import OUTLIER
from avatar.markers.tracking.elbows import tracker_frames
from avatar.markers.tracking.fitter import Fitter, check_lookahead
from avatar.markers.tracking.judge import judge, refuse_mirror_image

_CHUNK = 2048  # Frames fitted at a time, between reports of progress.
_SCORED, _JUDGED = 500, 40  # Frames on which the errors are checked, and the postures.
_RELAXED = 0.15  # The share of frames, those with the elbows lowest, in which the shoulders count as relaxed.


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted capture. Its arrays are in metres and radians, in a world with z up.

    Attributes:
        capture: The input, in its own axes.
        calibration: The person. The `M` markers are its markers, in its order.
        set_aside: For each of the capture's other points, why it was not used.
        up: The capture's axis that points up, a key of `UP_AXES`.
        postures: `(N, 7 + joints)`: the pelvis's pose, then the values of `calibration.body.joints`.
        markers: `(N, M, 3)` the model's markers, in gaps too.
        measured: `(N, M, 3)` the capture's, NaN in gaps.
        rejected: `(N, M)`: whether a measured point was taken for a ghost or for another marker.
        seconds: How long the solve took, without the calibration.
    """

    capture: Capture
    calibration: Calibration
    set_aside: Mapping[str, str]
    up: str
    postures: Array
    markers: Array
    measured: Array
    rejected: np.ndarray
    seconds: float

    @property
    def time(self) -> Array:
        """`(N,)` seconds."""
        return self.capture.time

    @property
    def names(self) -> tuple[str, ...]:
        """The markers' labels."""
        return tuple(self.calibration.markers)

    @property
    def root(self) -> Array:
        """`(N, 7)` the pelvis's world pose."""
        return self.postures[:, :7]

    @property
    def joints(self) -> dict[str, Array]:
        """`(N,)` for each moving joint of the URDF, mimic ones included."""
        body = self.calibration.body
        return body.whole.values(body.configuration(self.postures))

    @cached_property
    def visible(self) -> np.ndarray:
        """`(N, M)`: whether the capture has a marker in a frame."""
        return np.isfinite(self.measured[..., 0])

    @cached_property
    def violations(self) -> Array:
        """`(N, M)` from each model marker to the measured one; NaN where that is missing or rejected."""
        apart = self.markers - self.measured
        return np.where(self.rejected, np.nan, np.sqrt(np.einsum("nmk,nmk->nm", apart, apart)))

    @property
    def summed_violation(self) -> Array:
        """`(N,)` each frame's sum of violations; NaN for a frame that has none."""
        return np.where(np.isnan(self.violations).all(axis=1), np.nan, np.nansum(self.violations, axis=1))

    def rms(self, axis: int | None = None) -> Array:
        """The RMS violation of visible markers: over all, by marker (`axis=0`) or by frame (`axis=1`)."""
        with np.errstate(invalid="ignore"):
            return np.sqrt(np.nansum(self.violations**2, axis) / np.isfinite(self.violations).sum(axis))

    @property
    def gaps(self) -> list[tuple[str, int, int]]:
        """Each marker's name, first frame and number of frames, for every stretch in which it is missing."""
        missing = np.pad(~self.visible.T, ((0, 0), (1, 1)))
        markers, edges = np.nonzero(missing[:, 1:] != missing[:, :-1])
        stretches = zip(markers[::2], edges[::2].tolist(), edges[1::2].tolist(), strict=True)
        return [(self.names[marker], start, end - start) for marker, start, end in stretches]

    def model_capture(self) -> Capture:
        """The model's markers with the input's names, order, axes and units. Points set aside are missing."""
        points = np.full_like(self.capture.points, np.nan)
        points[:, [self.capture.names.index(name) for name in self.names]] = self.markers @ UP_AXES[self.up]
        return replace(self.capture, points=points)

    def recording(self) -> Recording:
        """The motion as trackers would give it, with the true elbows and shoulders: a take to train on."""
        frames = tracker_frames(self.calibration.body, self.postures)
        # The fitted chest is between the shoulders' mean places, but a tracker's is between the relaxed ones.
        local = transform(invert(frames[:, CHEST, None]), frames[:, ELBOW:, :3])
        lift = (local[:, :2, 2] - local[:, 2:, 2]).max(axis=1)
        left, right = local[lift <= np.quantile(lift, _RELAXED), 2:].mean(axis=0)
        frames[:, CHEST, :3] = transform(frames[:, CHEST], (left + right) / 2)
        user = replace(self.calibration.user, shoulder=round(float(np.linalg.norm(left - right)) / 2, 4))
        return Recording(self.time, frames, user)


def fit_capture(
    capture: Capture,
    calibration: Calibration | None = None,
    *,
    static: Capture | None = None,
    subject: str | None = None,
    mapping: Mapping[str, str] | None = None,
    lookahead: int | None = None,
    up: str | None = None,
    mirrored: Mirrored | None = None,
    matrix_free: bool = False,
    check: bool = True,
    progress: Callable[[int], object] = int,
) -> Fit:
    """Fit the whole body to `capture`.

    Args:
        capture: From `read_capture`.
        calibration: A saved one. Without it, the person is calibrated from this capture.
        static: The person standing still, which gives that calibration its zeros.
        subject: Whom to fit, if the capture has several people.
        mapping: By marker, the label, site or segment that it stands for, or `ignore`.
        lookahead: How many later frames each frame may depend on. None means the whole take.
        up: The capture's axis that points up, if it is not to be found from the motion.
        mirrored: `axes` or `labels`, whichever makes the capture a mirror image. The fit has them mended.
        matrix_free: Solve by conjugate gradients.
        check: Refuse a result that does not look like a person.
        progress: Called with the number of frames that have just been done.
    """
    check_up(up)
    check_lookahead(lookahead or 0)
    if calibration and static:
        raise AvatarError("a static trial makes a calibration, so it cannot be used with a saved one")
    capture, static = unmirrored(capture, mirrored, up), static and unmirrored(static, mirrored, up)
    if calibration is None:
        calibration, aside = calibrate_trials([capture], static, subject, mapping, up)
        aside = {name: reason for name, reason in aside.items() if name in capture.names}
        if static:
            calibration, _ = match(calibration, capture, subject, mapping_for(capture, mapping or {}))
    else:
        calibration, aside = match(calibration, capture, subject, mapping or {})
        refuse_mirror_image(calibration, capture.columns(list(calibration.markers)))
    measured = np.ascontiguousarray(capture.columns(list(calibration.markers)))
    up = up or find_up(calibration, measured)
    measured = measured @ np.transpose(UP_AXES[up])
    postures, markers = np.empty((len(capture), 7 + len(calibration.body.joints))), np.empty_like(measured)
    rejected, seconds = np.zeros(measured.shape[:2], bool), 0.0
    for rows, direction in _passes(measured, lookahead is None):
        fitter = Fitter(calibration, capture.rate, len(rows) if lookahead is None else lookahead, matrix_free)
        fitter.warm_up()
        began, done = clock.perf_counter(), 0
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            fitted = fitter.push(direction * capture.time[chunk], measured[chunk], chunk[-1] == rows[-1])
            out = rows[done : (done := done + len(fitted.time))]
            postures[out], markers[out] = fitted.postures, fitted.markers
            rejected[out] = (fitted.believed != measured[out])[..., 0] & np.isfinite(measured[out, :, 0])
            progress(len(out))
        seconds += clock.perf_counter() - began
    first = np.isfinite(postures[:, 0]).argmax()
    postures[:first], markers[:first] = postures[first], markers[first]
    rows = sample_frames(measured, _SCORED)
    usual = np.nanmedian(np.linalg.norm(markers[rows] - measured[rows], axis=2))
    if not usual < OUTLIER:
        raise AvatarError(
            f"most markers are over {100 * usual:.0f} cm from the body's: the labels, the units or the "
            "calibration are not those of this person"
        )
    if check:
        rows = sample_frames(measured, _JUDGED)
        judge(calibration, np.where(rejected[rows, :, None], np.nan, measured[rows]), postures[rows])
    return Fit(capture, calibration, aside, up, postures, markers, measured, rejected, seconds)


def _passes(points: Array, whole_take: bool) -> list[tuple[np.ndarray, int]]:
    """Each pass's rows, and its direction in time. A whole take is fitted outwards from a full frame."""
    seen = np.isfinite(points[..., 0]).sum(axis=1)
    start = int(seen.argmax()) if whole_take else 0
    forwards = (np.arange(start, len(points)), 1)
    return [(np.arange(start, -1, -1), -1), forwards] if start else [forwards]
