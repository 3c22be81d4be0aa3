"""What `avatar data check` looks for: faults that spoil training, and things worth a warning."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP, Recording
from avatar.core.roles import CHEST, ELBOW, HAND, ROLES, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.data.defects import MAX_MEAN_BEND, MAX_SPEED, STILL_WRIST
from avatar.data.elbow_trackers import mend_elbows
from avatar.data.files import Data, as_arms, as_recording
from avatar.data.prepare import repeated_rows, repeats
from avatar.formats.skeleton.zeroing import forearm_in_hand

_MAX_PLACE = 1.5  # Metres from the back to a hand.
_FULL_TURN = 360.001  # Degrees, with room for rounding.
_NEARLY_ALL = 0.9  # A share of the rows or frames.
_LEAST_JUMP = 0.1  # Metres; less can come from two frames with nearly one time.
_ENOUGH = 30  # Frames from which a spread means something.


@dataclass(frozen=True)
class Finding:
    """A fault, or else a warning."""

    fault: bool
    text: str

    def __str__(self) -> str:
        return f"{'error' if self.fault else 'warning'}: {self.text}"


def check(data: Data, user: User | None = None) -> list[Finding]:
    """Faults first. The readers have already refused NaN, ragged rows and the like."""
    if isinstance(data, Recording):
        mended = mend_elbows(as_recording(data, user))
        found = [
            *(Finding(True, fault) for fault in mended.faults),
            *(Finding(False, f"{repair} by `avatar train`") for repair in mended.repairs),
            *_recording(mended.recording),
        ]
    else:
        found = list(_rows(data, user))
    return sorted(found, key=lambda finding: not finding.fault)


def gives_elbow_away(recording: Recording) -> bool:
    """Whether a hand keeps one angle to its forearm, so that the elbow can be read off its orientation."""
    frames = calibrated(recording).frames
    return any(_is_stiff(forearm_in_hand(frames, side)) for side in (0, 1))


def _is_stiff(forearms: Array) -> bool:
    seen = forearms[np.isfinite(forearms[:, 0])]
    return len(seen) >= _ENOUGH and seen.std(axis=0).max() < STILL_WRIST


def _rows(rows: Array, user: User | None) -> Iterator[Finding]:
    yield from _duplicates(repeated_rows(rows), "rows")
    if rows.shape[1] == 2:
        yield from _count_rows(rows[:, 1] < 0, "a negative error")
        return
    training = rows.shape[1] >= 6
    faults = list(
        _count_rows(
            (np.abs(rows[:, 3:] if training else rows[:, -4:]) > _FULL_TURN).any(axis=1),
            "an angle beyond 360",
        )
    )
    if training:
        far = np.linalg.norm(as_arms(rows, user).hands, axis=1) > _MAX_PLACE
        faults += _count_rows(far, f"a hand over {_MAX_PLACE} m from the back")
        inside = ((rows >= 0) & (rows <= 1)).all(axis=1)
        if inside.mean() > _NEARLY_ALL:
            faults += _count_rows(~inside, "a value outside 0 to 1, although the rest are normalised")
    yield from faults
    if rows.shape[1] == 9 and not faults:
        try:
            recording = as_recording(rows, user)
            yield from (Finding(True, fault) for fault in mend_elbows(recording, judge_habits=False).faults)
            yield from _wrist(recording, 1)
        except AvatarError as error:
            yield Finding(True, str(error))


def _recording(recording: Recording) -> Iterator[Finding]:
    seen = np.isfinite(recording.frames[..., 0])
    if not (seen[:, HAND : HAND + 2] & seen[:, ELBOW : ELBOW + 2]).any():
        yield Finding(True, "no frame has a hand together with its elbow, so there is nothing to learn from")
    if not seen[:, CHEST].any():
        yield Finding(False, "it has no chest, so the torso will be estimated")
    yield from _duplicates(repeats(recording), "frames")
    steps = np.diff(recording.time)
    for row, role in enumerate(ROLES):
        if 0 < seen[:, row].mean() < _NEARLY_ALL:
            yield Finding(False, f"{role} is lost in {1 - seen[:, row].mean():.0%} of the frames")
        moves = np.linalg.norm(np.diff(recording.frames[:, row, :3], axis=0), axis=1)
        if (jumps := (moves > np.maximum(MAX_SPEED * steps, _LEAST_JUMP)) & (steps <= TAKE_GAP)).any():
            first = recording.time[jumps.argmax() + 1]
            times = f"in {jumps.sum()} of the frames, first at {first:.2f} s"
            yield Finding(False, f"{role} jumps at over {MAX_SPEED:g} m/s {times}")
    for side in range(2):
        yield from _wrist(recording, side)


def _wrist(recording: Recording, side: int) -> Iterator[Finding]:
    hands, elbows = (recording.frames[:, row + side, :3] for row in (HAND, ELBOW))
    both, word = np.isfinite(hands[:, 0] + elbows[:, 0]), SIDES[side]
    if not both.any():
        return
    forearms = forearm_in_hand(recording.frames, side)[both]
    if _is_stiff(forearms):
        cause = f"the {word} wrist never bends, so the hand's orientation gives the elbow away"
        yield Finding(False, f"{cause}; errors measured on this data are far too low")
    if (bend := np.arccos(forearms[:, 0].clip(-1, 1)).mean()) > MAX_MEAN_BEND:
        cause = f"the {word} hand points {np.degrees(bend):.0f} degrees off the forearm on average"
        yield Finding(False, f"{cause}; check its calibration")


def _duplicates(repeated: np.ndarray, noun: str) -> Iterator[Finding]:
    if repeated.any():
        yield Finding(False, f"{repeated.sum()} {noun} repeat earlier ones; `avatar data clean` removes them")


def _count_rows(bad: np.ndarray | np.bool_, what: str) -> Iterator[Finding]:
    if bad.any():
        yield Finding(True, f"{bad.sum()} of its rows, first row {bad.argmax() + 1}, have {what}")
