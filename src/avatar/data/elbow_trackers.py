"""Whether measured elbows are elbows. What geometry can repair is repaired; the rest is refused by cause."""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND, SHOULDER, SIDES
from avatar.core.types import Array
from avatar.geometry.poses import invert, transform
from avatar.pipeline import Avatar, Poses, user_for

FARTHEST = 0.3
"""Metres from the elbow to a tracker on the upper arm."""

_FEWEST, _FITTED = 60, 600  # frames: from which anything is judged, and enough for a fit
_DISPLACED = 0.03  # metres from the elbow that a tracker's point must be, to be moved: the fit is good to 2
_LOOSE = 0.04  # metres by which a frame's forearm may differ from the usual one
_MOST_LOOSE = 1 / 3  # share of such frames beyond which the rest cannot be trusted either
_MARGIN = 15  # frames left out around each, since a loose tracker passes through the right distance too
_STILL = 0.01  # metres: the median distance from its place of a tracker that nobody wears
_TURNING = 0.1  # radians RMS: a tracker that turns less than this gives no orientation
_ODDEST = 0.055  # metres of mean swivel: a little beyond the habit of anyone that we have recordings of
_HABIT_FRAMES = 450  # from which a mean swivel is a habit, and not just a few poses


@dataclass
class Mended:
    """A recording after its check.

    Attributes:
        recording: Calibrated, with a user. Elbows that cannot be true are lost.
        repairs: What was changed.
        faults: Why it must not be trained on.
    """

    recording: Recording
    repairs: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def mend_elbows(recording: Recording, judge_habits: bool = True) -> Mended:
    """Check each measured elbow against its wrist, and against the arm as it is solved without it.

    Args:
        judge_habits: Also refuse an elbow that is further round its arm than people hold theirs.
    """
    recording = calibrated(replace(recording, user=user_for(recording)))
    mended, frames = Mended(recording), recording.frames
    if not np.isfinite(frames[:, ELBOW : ELBOW + 2, 0]).any():
        return mended
    solved = cache(lambda: Avatar(recording.user, "default").solve(recording.withheld()))  # If it is needed.
    if not _follow_own_wrists(recording) and _are_exchanged(frames, solved().elbows):
        frames[:, [ELBOW, ELBOW + 1]] = frames[:, [ELBOW + 1, ELBOW]]
        for side in np.flatnonzero(np.isfinite(frames[:, ELBOW : ELBOW + 2, 0]).any(axis=0)).tolist():
            cause = f"the {SIDES[1 - side]} elbow's tracker is on the {SIDES[side]} arm"
            if _measured(frames, side).any():
                mended.repairs.append(f"{cause}, and is taken for that arm's")
            else:
                mended.faults.append(f"{cause}, whose hand was not tracked")
    for side in (side for side in range(2) if _measured(frames, side).sum() >= _FEWEST):
        rows = np.flatnonzero(_measured(frames, side))
        trackers, wrists = frames[rows, ELBOW + side], frames[rows, HAND + side, :3]
        if _spread(trackers[:, :3]) < _STILL and _misfits(trackers[:, :3], wrists).mean() > _STILL:
            mended.faults.append(f"{_name(side)} lies still while the arm moves. Strap it to the upper arm")
        elif _shows_upper_arm(trackers, wrists):
            _move_onto_elbow(mended, solved(), side, rows)
            _check_forearm(mended, side, rows)
        elif _check_forearm(mended, side, rows) and judge_habits and len(rows) >= _HABIT_FRAMES:
            _judge_habit(mended, solved(), side)
    return mended


def _measured(frames: Array, side: int) -> np.ndarray:
    return np.isfinite(frames[:, HAND + side, 0] + frames[:, ELBOW + side, 0])


def _follow_own_wrists(recording: Recording) -> bool:
    """Whether the measured elbows are mostly a forearm from their own wrists, and not from the others."""
    elbows, wrists = (recording.frames[:, role : role + 2, :3] for role in (ELBOW, HAND))
    forearms, seen = [size[-1] for size in user_for(recording).sizes], np.isfinite(elbows[..., 0]).sum()
    own, crossed = (
        (np.abs(np.linalg.norm(elbows - ends, axis=2) - forearms) < _LOOSE).sum() / seen
        for ends in (wrists, wrists[:, ::-1])
    )
    return own > 1 - _MOST_LOOSE and crossed < _MOST_LOOSE


def _are_exchanged(frames: Array, solved: Array) -> bool:
    return _distance(frames, solved[:, ::-1]) < _distance(frames, solved) / 2


def _distance(frames: Array, elbows: Array) -> float:
    distances = np.linalg.norm(frames[:, ELBOW : ELBOW + 2, :3] - elbows, axis=2)
    return float(_median(distances[np.isfinite(distances)]))


def _name(side: int) -> str:
    return f"the {SIDES[side]} elbow's tracker"


def _move_onto_elbow(mended: Mended, solved: Poses, side: int, rows: np.ndarray) -> None:
    from avatar.body.calibration.strap import fit_strap  # It needs SciPy, which is slow to import.

    frames = mended.recording.frames
    near = rows[np.linalg.norm(frames[rows, ELBOW + side, :3] - solved.elbows[rows, side], axis=1) < FARTHEST]
    if len(near) < _FEWEST:
        return
    some = near[:: len(near) // _FITTED + 1]
    guesses = solved.targets.frame[some][:, [SHOULDER + side, ELBOW + side], :3]
    size = user_for(mended.recording).sizes[side]
    offset = fit_strap(
        frames[some, ELBOW + side], frames[some, HAND + side, :3], guesses, solved.root[some], size
    )
    if (distance := np.linalg.norm(offset)) > _DISPLACED:
        frames[rows, ELBOW + side, :3] = transform(frames[rows, ELBOW + side], offset)
        mended.repairs.append(
            f"{_name(side)} is {100 * distance:.0f} cm off the elbow, and is corrected for that"
        )


def _check_forearm(mended: Mended, side: int, rows: np.ndarray) -> bool:
    """Lose the elbows that are not a forearm's length from the wrist. Says whether the rest are sound."""
    frames, expected = mended.recording.frames, user_for(mended.recording).sizes[side][-1]
    lengths = np.linalg.norm(frames[rows, ELBOW + side, :3] - frames[rows, HAND + side, :3], axis=1)
    usual = _median(lengths)
    loose = np.abs(lengths - usual) > _LOOSE
    if loose.mean() > _MOST_LOOSE:
        share = f"the forearm is over {100 * _LOOSE:g} cm off its length in {loose.mean():.0%} of the frames"
        mended.faults.append(f"{_name(side)} does not move with the elbow: {share}. Strap it on firmly")
        return False
    if abs(usual - expected) > _LOOSE:
        cause = f"the {SIDES[side]} forearm measures {usual:.3f} m, but the user's is {expected:.3f} m"
        mended.faults.append(f"{cause}; check the calibration and the user file")
        return False
    if loose.any():
        loose = np.convolve(loose, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN] > 0
        frames[rows[loose], ELBOW + side] = np.nan
        mended.repairs.append(f"{_name(side)} is off the arm in {loose.sum()} frames, which are left out")
    return True


def _judge_habit(mended: Mended, solved: Poses, side: int) -> None:
    """Without its orientation, geometry cannot show that a tracker has turned round the arm."""
    recording = mended.recording
    rows = _measured(recording.frames, side)

    def swivel(poses: Poses) -> float:
        shoulders, elbows, wrists = poses.arms[rows, :, side].swapaxes(0, 1)
        hinges = np.cross(elbows - shoulders, wrists - elbows)
        hinges /= np.maximum(np.linalg.norm(hinges, axis=1, keepdims=True), np.finfo(float).tiny)
        return float(_median(((recording.frames[rows, ELBOW + side, :3] - elbows) * hinges).sum(axis=1)))

    if rows.sum() < _HABIT_FRAMES or abs(turn := swivel(solved)) < _ODDEST:
        return
    # An odd grip misleads the network, but not the rule, which sees only where the wrist is.
    if (
        np.sign(turn) * swivel(Avatar(recording.user, method="rule").solve(recording.withheld()))
        > _ODDEST / 2
    ):
        mended.faults.append(
            f"the {SIDES[side]} elbow is {100 * abs(turn):.0f} cm further round the arm than is usual. "
            "If its tracker has turned, calibrate again or record its orientation too. "
            "If this is your habit, give `avatar train --trust-elbows`"
        )


def _shows_upper_arm(trackers: Array, wrists: Array) -> bool:
    """Whether these poses `(N, 7)` turn, and not with the forearm, in whose frame the wrist is still."""
    turns = 2 * np.arccos(np.minimum(np.abs(trackers[:, 3:] @ trackers[0, 3:]), 1.0))
    turned = np.sqrt(np.mean(turns**2))
    return bool(turned > _TURNING and _spread(transform(invert(trackers), wrists)) > _STILL)


def _misfits(elbows: Array, wrists: Array) -> Array:
    lengths = np.linalg.norm(wrists - elbows, axis=1)
    return np.abs(lengths - _median(lengths))


def _spread(points: Array) -> float:
    return float(_median(np.linalg.norm(points - _median(points), axis=1)))


def _median(values: Array) -> Array:
    """Along the first axis, of finite values. For a short file `np.median` takes several times as long."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
