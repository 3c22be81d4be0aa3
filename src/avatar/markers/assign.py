"""Which segment each marker is on: candidates are fitted, and the motion decides between them."""

from dataclasses import replace

import numpy as np

from avatar.formats.recording import SIDES
from avatar.geometry import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import invert, pose, transform
from avatar.markers.adjust import Adjustment
from avatar.markers.body import usual_body
from avatar.markers.layout import Pairs, fitting_scale, likely_layouts
from avatar.markers.rig import NOISE, free_joints
from avatar.markers.sampling import sample_frames
from avatar.markers.sites import sites

_LAYOUTS = 4
_MOVES = 32
_WORTH, _FIRMNESS = 3.0, 0.6  # Strong priors: no odd place or posture for a slightly better fit.
_FREEDOM = 0.4 * NOISE**2  # What a joint has to explain before markers are put beyond it.
_UNKNOWN_LOOSENESS = 0.04
_AGAINST_LABEL = 60.0  # The cost of a site that a marker's label rules out.
_OFF_BODY = 0.16  # Metres from the nearest site on its segment, beyond which a marker is on a prop.
_ADRIFT = 0.035  # Metres of usual error, beyond which a marker is not fixed to the person.


def assign(frames: Array, allowed: np.ndarray) -> Adjustment:
    """A rough shape for `frames` `(K, M, 3)`. `allowed` `(M, sites)` says where labels let markers be."""
    named = allowed.sum(axis=1) <= 2
    few, trials = frames[sample_frames(frames, 16)], []
    for chosen, scale in _layouts(Pairs.of(frames), allowed, named):
        as_named = named & allowed[np.arange(len(chosen)), chosen]
        looseness = np.where(as_named, sites().looseness[chosen], _UNKNOWN_LOOSENESS)
        trials.append(Adjustment(few, chosen, looseness, scale, _WORTH, _FIRMNESS).improve(3))
    distinct: dict[bytes, Adjustment] = {}
    for trial in sorted(trials, key=_score):
        distinct.setdefault(sites().links[trial.chosen].tobytes(), trial)
    trials = list(distinct.values())
    finalists = [trial for trial in trials[:3] if _score(trial) < 1.6 * _score(trials[0])]
    more = frames[sample_frames(frames, 40)]
    refined = (replace(trial.improve(5, retries=4), frames=more).improve(6, retries=2) for trial in finalists)
    return min((_reassigned(trial, allowed) for trial in refined), key=_score)


def foreign(shaped: Adjustment, allowed: np.ndarray) -> np.ndarray:
    """`(M,)`: the markers that are most clearly not on the person's skin, if any are not."""
    nearest = _site_distances(shaped).min(axis=1)
    errors = np.nanmedian(np.linalg.norm(shaped.errors(), axis=2), axis=0)
    badness = np.maximum(nearest / _OFF_BODY * allowed.all(axis=1), errors / _ADRIFT)
    return (badness > max(1.0, 0.6 * badness.max())) | _false_legs(shaped, allowed)


def _site_distances(shaped: Adjustment) -> Array:
    """`(M, sites)` from each marker to its own segment's sites, at the usual size; else infinite."""
    known = sites()
    distances = np.linalg.norm(shaped.offsets[:, None] / shaped.scale - known.points, axis=2)
    return np.where(known.links == known.links[shaped.chosen, None], distances, np.inf)


def _layouts(pairs: Pairs, allowed: np.ndarray, named: np.ndarray) -> list[tuple[np.ndarray, float]]:
    if named.all():
        return [(allowed.argmax(axis=1), fitting_scale(pairs, allowed.argmax(axis=1)))]
    layouts, mirrors = likely_layouts(pairs, _AGAINST_LABEL * ~allowed, _LAYOUTS), sites().mirrors
    for chosen, scale in list(layouts):
        mirrored = np.where(allowed[np.arange(len(chosen)), mirrors[chosen]], mirrors[chosen], chosen)
        layouts.append((mirrored, scale))
    return layouts


def _score(shaped: Adjustment) -> float:
    """The cost, with more for each free joint, and for hanging upside down along y or z."""
    freedom = _FREEDOM * free_joints(usual_body(), sites().links[shaped.chosen]).sum()
    upright = transform(pose(orientation=shaped.postures[:, 3:7]), vec.Z).mean(axis=0)
    return (shaped.cost + freedom) * (1 + 0.5 * max(0.0, -upright[1:].min() - 0.3))


def _reassigned(best: Adjustment, allowed: np.ndarray) -> Adjustment:
    """Move markers to other segments, one at a time, while that explains the frames better."""
    best = replace(best, chosen=(_site_distances(best) + ~allowed).argmin(axis=1)).improve(2)
    links, moves, tried = sites().links, _moves(best, allowed), set[tuple[int, int]]()
    while len(tried) < _MOVES and (moves := [m for m in moves if (m[0], links[m[1]]) not in tried]):
        marker, site, offset = moves[0]
        tried.add((marker, links[site]))
        trial = best.moved(marker, site, offset).improve(1)
        if _score(trial) < 1.03 * _score(best) and _score(trial.improve(1)) < 0.98 * _score(best):
            best = trial.improve(3, retries=1)
            moves = _moves(best, allowed)
    return best


def _moves(shaped: Adjustment, allowed: np.ndarray) -> list[tuple[int, int, Array]]:
    """A marker, a site on another segment and the marker's position there: the most promising first."""
    known, poses = sites(), shaped.poses()
    errors = np.sqrt(np.nanmean(np.sum(shaped.errors() ** 2, axis=2), axis=0))
    astray = np.linalg.norm(shaped.offsets - shaped.scale * known.points[shaped.chosen], axis=1)
    moves = []
    for link in np.unique(known.links):
        local = transform(invert(poses[:, link, None]), shaped.frames)
        middles = np.nanmean(local, axis=0)
        wobbles = np.sqrt(np.nanmean(np.sum((local - middles) ** 2, axis=2), axis=0))
        distances = np.linalg.norm(middles[:, None] - shaped.scale * known.points, axis=2)
        distances[~allowed | (known.links != link)] = np.inf
        odds = (wobbles + 0.1 * distances.min(axis=1) + NOISE) / (errors + 0.1 * astray + NOISE)
        for marker in np.flatnonzero((odds < 3) & (distances.min(axis=1) < _OFF_BODY)):
            if link != known.links[shaped.chosen[marker]]:
                moves.append((odds[marker], int(marker), int(distances[marker].argmin()), middles[marker]))
    return [move[1:] for move in sorted(moves, key=lambda move: move[0])]


def _false_legs(shaped: Adjustment, allowed: np.ndarray) -> np.ndarray:
    """`(M,)`: unknown markers that make only part of a leg on a labelled body: a chair's or a box's."""
    body, links = usual_body(), sites().links[shaped.chosen]
    false = np.zeros(len(links), bool)
    for side in () if allowed.all() else SIDES:
        leg, foot = (body.moved_by[links, body.tree.index(f"{side}_{part}")] for part in ("thigh", "foot"))
        is_leg = leg.sum() >= 4 and foot.any() and (links == body.tree.index(f"{side}_thigh")).any()
        false |= leg & (allowed[leg].all() and not is_leg)
    return false
