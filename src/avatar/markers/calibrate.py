"""From a capture to a calibration: which segment each marker is on, and the person's shape."""

from collections.abc import Mapping

import numpy as np

from avatar.errors import AvatarError
from avatar.formats.capture import Capture
from avatar.geometry import Array
from avatar.geometry.poses import invert, transform
from avatar.markers.adjust import Adjustment
from avatar.markers.body import usual_body
from avatar.markers.calibration import Calibration
from avatar.markers.layout import Pairs, fitting_scale, likely_layouts
from avatar.markers.rig import free_joints
from avatar.markers.selection import select
from avatar.markers.sites import sites

FRAMES = 150
"""About how many frames a calibration uses, spread evenly over the take."""
MAX_MARKERS = 250

_TRIAL_FRAMES = 16
_TRIALS = 5
_UNKNOWN_LOOSENESS = 0.04
_AGAINST_LABEL = 60.0  # The cost of a site that a marker's label rules out.
_OFF_BODY = 0.16  # Metres from the nearest site on its segment, beyond which a marker is on a prop.
_LOOSE = 0.035  # Metres of usual error, beyond which a marker is not fixed to the person.


def calibration_frames(points: Array, count: int = FRAMES) -> np.ndarray:
    """The rows of `points` `(N, M, 3)` to calibrate on: well-seen frames, and a few with each rare marker."""
    seen = np.isfinite(points[..., 0])
    totals = seen.sum(axis=1)
    chosen = _evenly(np.flatnonzero(totals >= 0.75 * np.quantile(totals[totals > 0], 0.9)), count)
    for column in seen.T:
        if column[chosen].sum() < count / 20:
            rows = np.flatnonzero(column)
            chosen = np.union1d(chosen, _evenly(rows[totals[rows] >= np.median(totals[rows])], count // 20 + 1))
    return chosen


def calibrate(
    capture: Capture, subject: str | None = None, mapping: Mapping[str, str] | None = None
) -> tuple[Calibration, dict[str, str]]:
    """Estimate the person from their own motion. Also gives the points that were set aside, and why."""
    meanings, aside = select(capture, subject, mapping or {})
    names = np.array(list(meanings))
    if not 3 <= len(names) <= MAX_MARKERS:
        raise AvatarError(f"found {len(names)} markers on the person, but needs from 3 to {MAX_MARKERS}")
    points = capture.columns(list(names))
    frames = points[calibration_frames(points)]
    allowed = np.zeros((len(names), len(sites().names)), bool)
    for row, found in zip(allowed, meanings.values(), strict=True):
        row[list(found) or slice(None)] = True
    kept = Pairs.of(frames).largest_body() | ~allowed.all(axis=1)
    aside |= dict.fromkeys(names[~kept].tolist(), "a stray marker or a prop")
    while True:
        if kept.sum() < 3:
            raise AvatarError("its markers do not move as those on a person do")
        shaped = _shaped(np.ascontiguousarray(frames[:, kept]), allowed[kept])
        foreign = np.flatnonzero(kept)[_foreign(shaped, allowed[kept])]
        if not len(foreign):
            break
        kept[foreign] = False
        aside |= dict.fromkeys(names[foreign].tolist(), "a stray marker or a prop")
    final = Adjustment(np.ascontiguousarray(frames[:, kept]), shaped.chosen, shaped.looseness, shaped.scale, shaped.shape)
    final.improve(4).improve(20, retries=2)
    return _calibration(final, names[kept].tolist()), {n: aside[n] for n in capture.names if n in aside}


def _evenly(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.unique(np.linspace(0, len(rows) - 1, count).round().astype(int))]


def _shaped(frames: Array, allowed: np.ndarray) -> Adjustment:
    """A rough shape, with each marker on the segment that suits it best."""
    pairs, few = Pairs.of(frames), frames[calibration_frames(frames, _TRIAL_FRAMES)]
    exact = allowed.sum(axis=1) == 1
    if exact.all():
        layouts = [(allowed.argmax(axis=1), fitting_scale(pairs, allowed.argmax(axis=1)))]
    else:
        layouts = likely_layouts(pairs, _AGAINST_LABEL * ~allowed)[:_TRIALS]
        layouts += [(sites().mirrors[chosen], scale) for chosen, scale in layouts if allowed.all()]
    trials = []
    for chosen, scale in layouts:
        looseness = np.where(exact, sites().looseness[chosen], _UNKNOWN_LOOSENESS)
        trials.append(Adjustment(few, chosen, looseness, scale).improve(3))
    if DEBUG: print([round(t.cost*1e3,2) for t in trials], [round(t.scale,2) for t in trials])
    best = min(trials, key=lambda trial: trial.cost).improve(5, retries=4)
    if not exact.all():
        best = Adjustment(frames[calibration_frames(frames, 40)], best.chosen, best.looseness, best.scale, best.shape)
        best = _reassigned(best.improve(6, retries=2), allowed)
    return best

DEBUG = False

def _reassigned(best: Adjustment, allowed: np.ndarray) -> Adjustment:
    """Move markers to other segments, one at a time, while that explains the frames better."""
    tried: set[tuple[int, int]] = set()
    for _ in range(40):
        moves = [move for move in _moves(best, allowed) if (move[0], sites().links[move[1]]) not in tried]
        if not moves:
            break
        marker, site, offset = moves[0]
        tried.add((marker, sites().links[site]))
        trial = best.moved(marker, site, offset).improve(2)
        if DEBUG: print(marker, sites().names[best.chosen[marker]], sites().names[site], round(best.cost*1e3,3), round(trial.cost*1e3,3))
        if trial.cost < 0.98 * best.cost:
            tried.add((marker, sites().links[best.chosen[marker]]))
            best = trial
    return best


def _moves(shaped: Adjustment, allowed: np.ndarray) -> list[tuple[int, int, Array]]:
    """A marker, a site on another segment and the marker's position there: the most promising first."""
    known, poses = sites(), shaped.poses()
    errors = np.sqrt(np.nanmean(np.sum(shaped.errors() ** 2, axis=2), axis=0))
    moves = []
    for link in np.unique(known.links):
        local = transform(invert(poses[:, link, None]), shaped.frames)
        middles = np.nanmean(local, axis=0)
        wobbles = np.sqrt(np.nanmean(np.sum((local - middles) ** 2, axis=2), axis=0))
        distances = np.linalg.norm(middles[:, None] - shaped.scale * known.points, axis=2)
        distances[:, known.links != link] = distances[~allowed] = np.inf
        for marker, site in enumerate(distances.argmin(axis=1)):
            doubt = (wobbles[marker] + 0.1 * distances[marker, site] + 0.004) / (errors[marker] + 0.004)
            if link != known.links[shaped.chosen[marker]] and distances[marker, site] < 0.12 and doubt < 3:
                moves.append((doubt, marker, site, middles[marker]))
    return [move[1:] for move in sorted(moves, key=lambda move: move[0])]


def _foreign(shaped: Adjustment, allowed: np.ndarray) -> np.ndarray:
    """`(M,)`: whether a marker is clearly not on the person's skin."""
    known = sites()
    distances = np.linalg.norm(shaped.offsets[:, None] / shaped.scale - known.points, axis=2)
    nearest = np.where(known.links == known.links[shaped.chosen, None], distances, np.inf).min(axis=1)
    errors = np.nanmedian(np.linalg.norm(shaped.errors(), axis=2), axis=0)
    badness = np.maximum(nearest / _OFF_BODY * allowed.all(axis=1), errors / _LOOSE)
    return badness > max(1.0, 0.6 * badness.max())


def _calibration(shaped: Adjustment, names: list[str]) -> Calibration:
    body, links = usual_body(), sites().links[shaped.chosen]
    offsets = [(x, y, z) for x, y, z in shaped.offsets.round(5).tolist()]
    usual = zip(body.joints, np.median(shaped.postures[:, 7:], axis=0), free_joints(body, links), strict=True)
    return Calibration(
        lengths={name: round(length, 5) for name, length in shaped.lengths.items()},
        markers={name: (body.tree.links[i], at) for name, i, at in zip(names, links, offsets, strict=True)},
        rest={joint: round(float(angle), 3) for joint, angle, free in usual if free},
    )
