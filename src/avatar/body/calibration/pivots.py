"""Finding the held poses and the turns about each joint in a recording, whatever their order and timing.

While a tracker with pose `(R, x)` turns about a still joint, `R p + x` is constant for one point `p` of the
tracker's frame: the pivot. Each short window of the recording gives a quadratic cost for `p`, and a
movement is a run of windows that agree on it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.types import Array

Rows = NDArray[np.intp]

_RATE = 30.0  # Hz: enough for these slow movements
_PHASE = 0.25  # of a frame, so that rounding in a 30 Hz recording's times drops none
_LONGEST = 900.0  # seconds: the comparison of windows grows with its square
_IN_USE = 0.3  # share of the frames in which a tracker must be seen, to count as worn
_WINDOW, _STRIDE = 2.0, 0.25  # seconds: about one circle, and how finely movements are told apart
_FILLED, _FEWEST_FRAMES = 0.7, 10  # the share of a window that its frames must span, and their number
_STILL_METRES, _STILL_RADIANS = 0.025, 0.09  # RMS: the sway of someone who holds a pose
_TURNING = 0.15  # radians RMS in a window, from which it can show a pivot
_SHORTEST, _GAP = 5.0, 1.0  # seconds: of a movement, and of a break in it
_WOBBLE, _LEVER_WOBBLE = 0.04, 0.22  # a pivot's straying for each radian: metres, and share of its distance
_MISFIT = 5.0  # times a window's own variance, beyond which a pivot does not suit it
_STEADY, _EXACT = 0.02, 0.001  # metres of straying that never count: between windows, and within a movement
_SAME_JOINT = 0.14  # metres: less than any forearm
_RIDGE = 2e-3  # share of a window's turning


def thinned(recording: Recording) -> tuple[Array, Array, set[int]]:
    """The times and frames at `_RATE` or less, with what cannot be a pose lost; and the rows in use."""
    if not len(recording) or not _SHORTEST < np.ptp(recording.time) <= _LONGEST:
        raise AvatarError(f"the recording must last from {_SHORTEST:g} to {_LONGEST:g} seconds")
    _, rows = np.unique(np.floor((recording.time - recording.time[0]) * _RATE + _PHASE), return_index=True)
    frames = recording.frames[rows]
    norms = np.linalg.norm(frames[..., 3:], axis=2)
    frames[~(np.isfinite(frames).all(axis=2) & (norms > 0.5))] = np.nan
    frames[..., 3:] /= norms[..., None]
    present = np.flatnonzero(np.isfinite(frames[..., 0]).mean(axis=0) > _IN_USE)
    return recording.time[rows], frames, set(present.tolist())


@dataclass(frozen=True)
class Turn:
    """A movement about one joint.

    Attributes:
        rows: Its frames.
        pivot: `(3,)` the joint, in the tracker's frame.
        residual: How far that point strayed within a window, in metres RMS.
        narrowness: The RMS radians of turning that fix the pivot in its least certain direction.
    """

    rows: Rows
    pivot: Array
    residual: float
    narrowness: float


class Windows:
    """One tracker's motion `(N, 7)`, cut into overlapping windows. Those with gaps in them are left out."""

    def __init__(self, time: Array, poses: Array) -> None:
        seen = np.flatnonzero(~np.isnan(poses[:, 0]))
        starts = np.arange(time[0], time[-1] - _WINDOW + _STRIDE, _STRIDE)
        edges = np.searchsorted(time[seen], np.column_stack((starts, starts + _WINDOW)))
        cuts = [
            (start, seen[a:b]) for start, (a, b) in zip(starts, edges, strict=True) if b - a >= _FEWEST_FRAMES
        ]
        cuts = [(start, rows) for start, rows in cuts if np.ptp(time[rows]) > _FILLED * _WINDOW]
        self.rows = [rows for _, rows in cuts]
        self._time, self._seen, self._starts = time, seen, np.array([start for start, _ in cuts])

        matrices = np.full((len(time), 3, 4), np.nan)
        matrices[seen] = np.dstack((Rotation.from_quat(poses[seen, 3:]).as_matrix(), poses[seen, :3]))
        spreads = ((matrices[rows] - matrices[rows].mean(axis=0)).reshape(-1, 4) for rows in self.rows)
        # The variance of `R p + x` in a window is `(p, 1) cost (p, 1)`.
        self._costs = np.array([3 * spread.T @ spread / len(spread) for spread in spreads]).reshape(-1, 4, 4)
        self._turned = np.sqrt(np.trace(self._costs[:, :3, :3], axis1=1, axis2=2) / 2)

    def still(self) -> list[Rows]:
        """The frames of each window in which the tracker is held still."""
        still = (self._turned < _STILL_RADIANS) & (self._costs[:, 3, 3] < _STILL_METRES**2)
        return [self.rows[window] for window in np.flatnonzero(still)]

    def turns(self) -> list[Turn]:
        """The longest movement about each joint, longest first."""
        free = np.flatnonzero(self._turned > _TURNING)
        pivots = np.array([_pivot(cost) for cost in self._costs[free]]).reshape(-1, 3)
        points = np.column_stack((pivots, np.ones(len(free))))
        variances = np.einsum("pi,wij,pj->pw", points, self._costs[free], points, optimize=True)
        # A longer lever magnifies the wobble of the joints that are meant to be locked.
        tolerances = (_WOBBLE + _LEVER_WOBBLE * np.linalg.norm(pivots, axis=1))[:, None] * self._turned[free]
        # A point between two joints may suit both movements, but suits each much worse than its own.
        agreement = variances < np.minimum(tolerances**2, _MISFIT * variances.diagonal() + _STEADY**2)
        runs = [self._run(free[agreed], own) for agreed, own in zip(agreement, free, strict=True)]

        turns: list[Turn] = []
        taken = np.full(len(self.rows), False)
        for run in sorted(runs, key=len, reverse=True):
            rest = max(self._stretches(run[~taken[run]]), key=len)
            if self._is_long(rest) and self._is_long(core := self._core(rest)):
                taken[core] = True
                turn = self._turn(core)
                if all(np.linalg.norm(turn.pivot - other.pivot) > _SAME_JOINT for other in turns):
                    turns.append(turn)
        return sorted(turns, key=lambda turn: -len(turn.rows))

    def _is_long(self, run: Rows) -> bool:
        return bool(len(run) and np.ptp(self._starts[run]) + _WINDOW >= _SHORTEST)

    def _run(self, agreed: Rows, own: np.intp) -> Rows:
        return next((run for run in self._stretches(agreed) if own in run), agreed[:0])

    def _stretches(self, windows: Rows) -> list[Rows]:
        return np.split(windows, np.flatnonzero(np.diff(self._starts[windows]) > _GAP) + 1)

    def _core(self, run: Rows) -> Rows:
        """The run without the windows that blend into what came before or after."""
        core = run
        for _ in range(4):
            point = np.append(_pivot(self._costs[core].mean(axis=0)), 1.0)
            variances = point @ self._costs[run] @ point
            core = max(self._stretches(run[variances <= _MISFIT * np.median(variances) + _EXACT**2]), key=len)
        return core

    def _turn(self, run: Rows) -> Turn:
        middles, cost = self._starts[run, None] + _WINDOW / 2, self._costs[run].mean(axis=0)
        rows = self._seen[(np.abs(self._time[self._seen] - middles) <= _STRIDE).any(axis=0)]
        point = np.append(_pivot(cost), 1.0)
        residual, narrowness = np.sqrt(np.abs([point @ cost @ point, np.linalg.eigvalsh(cost[:3, :3])[0]]))
        return Turn(rows, point[:3], float(residual), float(narrowness))


def _pivot(cost: Array) -> Array:
    """Along an axis of turning any point would do, so the small extra term picks the nearest."""
    return np.linalg.solve(cost[:3, :3] + _RIDGE * np.trace(cost[:3, :3]) * np.eye(3), -cost[:3, 3])
