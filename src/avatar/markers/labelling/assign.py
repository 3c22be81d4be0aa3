"""Which segment each marker is on: layouts are fitted, and the motion decides between them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import invert, pose, transform
from avatar.markers.labelling.layout import Layout, Pairs, fitting_scale, likely_layouts
from avatar.markers.model.adjust import Adjustment
from avatar.markers.model.body import usual_body
from avatar.markers.model.markers import NOISE, free_joints
from avatar.markers.model.sampling import sample_frames
from avatar.markers.model.sites import sites

OFF_BODY = 0.16
"""Metres from the nearest site of its segment, beyond which a marker is on a prop."""

# The prior on shape is strong here: no odd place or posture is worth a slightly better fit.
_EFFECTIVE_FRAMES, _STIFFNESS_SHARE = 3.0, 0.6  # See `Adjustment`.
_UNKNOWN_LOOSENESS = 0.04  # Metres that a marker with no landmark's label may well be from its site.

# Scores count in markers that are each `NOISE` off in every frame.
_FREEDOM = 0.4  # What a joint has to explain before markers are put beyond it.
_MEDIAL, _INNER = 1.0, re.compile("inner_(knee|ankle|elbow)")  # Markers there get knocked off, so are rare.
_USUAL_SCALE = 1.03  # Of the people who are captured, against 1.72 m.
_SMALLER, _LARGER = 0.15, 0.06  # The spreads of a scale's logarithm on either side: there are children.
_LEANING = 0.3  # The cosine by which a pelvis may point down, on average, before it counts as a headstand.
_ANNEALED = 20.0  # What a point of score is worth in the search for layouts.
_LABEL_REACH = 0.05  # Metres that a point of score is worth when a marker goes to its nearest site.
_TIE_FACTOR, _TIE_MARGIN = 1.05, 1.5  # A layout that scores within these of the best cannot be told from it.
_OTHER_LIMBS = 0.25  # The share of markers on other limbs that makes a layout a rival, and no mere variant.

# Labelled landmarks make a body without a search, on which the other markers are then placed.
_FRAMEWORK = 12  # The fewest.
_UNCONVINCING = 4.0  # The score for each, beyond which a label may be wrong.

# The search narrows in three rounds, each with fewer layouts and more frames.
_COARSE_FRAMES, _SHORTLIST_FRAMES, _FINAL_FRAMES = 5, 16, 40
_SHORTLIST = 10
_HOPELESS, _OUT_OF_FINAL = 3.0, 1.6  # Times the best score, beyond which a layout is dropped.

# Moving single markers to other segments.
_MOVES = 32  # The most that are tried.
_SITE_WEIGHT = 0.1  # What a metre from the nearest site counts for, against a metre of error.
_WORST_ODDS = 3  # A move is tried unless it looks this many times worse than staying.
_PROMISING, _ACCEPTED = 1.03, 0.98  # Times the present score, after one round of adjustment and after two.


@dataclass(frozen=True, eq=False)
class Search:
    """Placing the markers of `frames` `(K, M, 3)`, in metres.

    Many layouts get a coarse fit, and a few a fine one.

    Attributes:
        penalties: `(M, sites)` what it adds to the score to put a marker where its label says that it is not.
        earlier: What an earlier search found. This one then starts elsewhere, and keeps the better.
    """

    frames: Array
    penalties: Array
    earlier: Adjustment | None = None

    def run(self) -> tuple[Adjustment, Adjustment | None]:
        """The best rough shape, and any that explains the frames as well with the markers on other limbs."""
        best, *others = self._best(self._shortlist(), _SHORTLIST, within=_OUT_OF_FINAL)
        rivals = [trial for trial in others if _on_other_limbs(trial, best)]
        finalists = [best, *[trial for trial in others if trial not in rivals][:1], *rivals[:1]]
        refined = (
            replace(trial.improve(5, retries=4), frames=self._sample(_FINAL_FRAMES)) for trial in finalists
        )
        best, *others = self._best((self._reassigned(trial.improve(6, retries=2)) for trial in refined), 3)
        tie = _TIE_FACTOR * self.score(best) + _TIE_MARGIN
        close = (trial for trial in others if self.score(trial) < tie)
        return best, next((trial for trial in close if _on_other_limbs(trial, best)), None)

    def score(self, shaped: Adjustment) -> float:
        """The cost, with more for free joints, odd sizes and sites, overruled labels and a headstand."""
        freedom = _FREEDOM * free_joints(usual_body(), sites().links[shaped.chosen]).sum()
        spread = _LARGER if shaped.scale > _USUAL_SCALE else _SMALLER
        size = (np.log(shaped.scale / _USUAL_SCALE) / spread) ** 2 / _EFFECTIVE_FRAMES
        medial = _MEDIAL * sum(bool(_INNER.search(sites().names[site])) for site in shaped.chosen)
        labels = self.penalties[np.arange(len(shaped.chosen)), shaped.chosen].sum()
        upright = transform(pose(orientation=shaped.postures[:, 3:7]), vec.Z).mean(axis=0)
        inverted = max(0.0, -upright[1:].min() - _LEANING)  # Along y or z, one of which is usually up.
        return (shaped.cost / NOISE**2 + freedom + size + medial) * (1 + 0.5 * inverted) + labels

    def _sample(self, count: int) -> Array:
        return self.frames[sample_frames(self.frames, count)]

    def _shortlist(self) -> list[Adjustment]:
        if (self.penalties == 0).sum(axis=1).max() <= 2:
            chosen = self.penalties.argmin(axis=1)
            return [
                self._start(
                    self._sample(_SHORTLIST_FRAMES), chosen, fitting_scale(Pairs.of(self.frames), chosen)
                )
            ]
        if completed := self._completed():
            return [completed]
        layouts = likely_layouts(self.frames, _ANNEALED * self.penalties, seed=int(self.earlier is not None))
        coarse = self._coarse_fits(layouts[:3], _turns()) + self._coarse_fits(layouts[3:], [sites().mirrors])
        for count in (2, 1):
            coarse += map(self._restarted, self._leaders(coarse, 4 * count))
            leaders = ((trial.chosen, trial.scale) for trial in self._leaders(coarse, count))
            coarse += self._coarse_fits(leaders, _turns())
        shortlist = dict.fromkeys(self._best(coarse, 5) + self._leaders(coarse, 4))
        shortlisted = [
            self._snapped(replace(trial, frames=self._sample(_SHORTLIST_FRAMES)).improve(2))
            for trial in shortlist
        ]
        shortlisted += [replace(self.earlier, frames=self._sample(_SHORTLIST_FRAMES))] if self.earlier else []
        for _ in range(2):
            shortlisted += [self._restarted(trial) for trial in self._best(shortlisted, 3)]
        return shortlisted

    def _completed(self) -> Adjustment | None:
        """The body that the labelled landmarks make, unless other markers may be on parts that it lacks."""
        known, body, allowed = sites(), usual_body(), self.penalties == 0
        named, chosen = allowed.sum(axis=1) <= 2, self.penalties.argmin(axis=1)
        if named.sum() < _FRAMEWORK:
            return None
        frames = self._sample(_SHORTLIST_FRAMES)
        framework = labelled_fit(frames[:, named], chosen[named])
        posed = body.moved_by[known.links[chosen[named]]].any(axis=0)[known.links]
        apart = np.where(allowed & posed, _from_sites(framework, frames), np.inf)
        # On a body that lacks nothing, a far marker is a prop's, and is dropped later.
        whole = all(posed[site] or "toe" in name for site, name in enumerate(known.names))
        placed = whole or (apart.min(axis=1) < OFF_BODY).all()
        if framework.cost > _UNCONVINCING * named.sum() * NOISE**2 or not placed:
            return None
        return self._start(frames, np.where(named, chosen, apart.argmin(axis=1)), framework.scale)

    def _coarse_fits(self, layouts: Iterable[Layout], changes: list[np.ndarray]) -> list[Adjustment]:
        """A coarse fit of each layout as it is, and after each change of sites as far as labels agree."""
        rows, few, distinct = np.arange(len(self.penalties)), self._sample(_COARSE_FRAMES), {}
        for chosen, scale in layouts:
            for changed in (chosen, *(change[chosen] for change in changes)):
                changed = np.where(
                    self.penalties[rows, changed] > self.penalties[rows, chosen], chosen, changed
                )
                distinct[changed.tobytes()] = changed, scale
        return [self._start(few, *layout) for layout in distinct.values()]

    def _leaders(self, trials: Iterable[Adjustment], count: int) -> list[Adjustment]:
        """The best `count` that have the markers on different limbs."""
        leaders: list[Adjustment] = []
        for trial in sorted(trials, key=self.score):
            if len(leaders) < count and all(_on_other_limbs(trial, leader) for leader in leaders):
                leaders.append(trial)
        return leaders

    def _start(self, frames: Array, chosen: np.ndarray, scale: float) -> Adjustment:
        allowed = self.penalties == 0
        as_named = (allowed.sum(axis=1) <= 2) & allowed[np.arange(len(chosen)), chosen]
        looseness = np.where(as_named, sites().looseness[chosen], _UNKNOWN_LOOSENESS)
        return Adjustment(frames, chosen, looseness, scale, _EFFECTIVE_FRAMES, _STIFFNESS_SHARE).improve(2)

    def _best(self, trials: Iterable[Adjustment], count: int, within: float = _HOPELESS) -> list[Adjustment]:
        """The best `count` that differ in a marker's segment, and score at most `within` times the best."""
        distinct: dict[bytes, Adjustment] = {}
        for trial in sorted(trials, key=self.score):
            distinct.setdefault(sites().links[trial.chosen].tobytes(), trial)
        best = list(distinct.values())[:count]
        return [trial for trial in best if self.score(trial) <= within * self.score(best[0])]

    def _snapped(self, shaped: Adjustment) -> Adjustment:
        """With each marker at the site of its segment that it has come nearest to."""
        return replace(shaped, chosen=(shaped.site_distances() + self.penalties).argmin(axis=1)).improve(2)

    def _restarted(self, shaped: Adjustment) -> Adjustment:
        """From the usual shape again, with each marker at the nearest site of any segment."""
        chosen = (_from_sites(shaped, shaped.frames) + _LABEL_REACH * self.penalties).argmin(axis=1)
        scale = fitting_scale(Pairs.of(shaped.frames), chosen)
        return replace(shaped, chosen=chosen, scale=scale, shape=np.empty(0)).improve(3, retries=1)

    def _reassigned(self, best: Adjustment) -> Adjustment:
        """Move markers to other segments, one at a time, while that explains the frames better."""
        best = self._snapped(best)
        links, moves, tried = sites().links, self._moves(best), set[tuple[int, int]]()
        while len(tried) < _MOVES and (moves := [m for m in moves if (m[0], links[m[1]]) not in tried]):
            marker, site, offset = moves[0]
            tried.add((marker, links[site]))
            trial, score = best.moved(marker, site, offset).improve(1), self.score(best)
            if self.score(trial) < _PROMISING * score and self.score(trial.improve(1)) < _ACCEPTED * score:
                best = trial.improve(3, retries=1)
                moves = self._moves(best)
        return best

    def _moves(self, shaped: Adjustment) -> list[tuple[int, int, Array]]:
        """A marker, a site on another segment and the marker's position there: the most promising first."""
        known, poses = sites(), shaped.poses()
        errors = np.sqrt(np.nanmean(np.sum(shaped.errors() ** 2, axis=2), axis=0))
        off_site = np.linalg.norm(shaped.offsets - shaped.scale * known.points[shaped.chosen], axis=1)
        moves = []
        for link in np.unique(known.links):
            local = transform(invert(poses[:, link, None]), shaped.frames)
            middles = np.nanmean(local, axis=0)
            wobbles = np.sqrt(np.nanmean(np.sum((local - middles) ** 2, axis=2), axis=0))
            distances = np.linalg.norm(middles[:, None] - shaped.scale * known.points, axis=2)
            distances[(self.penalties > 0) | (known.links != link)] = np.inf
            odds = (wobbles + _SITE_WEIGHT * distances.min(axis=1) + NOISE) / (
                errors + _SITE_WEIGHT * off_site + NOISE
            )
            for marker in np.flatnonzero((odds < _WORST_ODDS) & (distances.min(axis=1) < OFF_BODY)).tolist():
                if link != known.links[shaped.chosen[marker]]:
                    moves.append((odds[marker], marker, int(distances[marker].argmin()), middles[marker]))
        return [move[1:] for move in sorted(moves, key=lambda move: move[0])]


def labelled_fit(frames: Array, chosen: np.ndarray) -> Adjustment:
    """A rough shape for `frames` `(K, M, 3)`, in metres, whose markers are at the `chosen` sites."""
    scale = fitting_scale(Pairs.of(frames), chosen)
    return Adjustment(
        frames, chosen, sites().looseness[chosen], scale, _EFFECTIVE_FRAMES, _STIFFNESS_SHARE
    ).improve(2)


def _from_sites(shaped: Adjustment, frames: Array) -> Array:
    """`(M, sites)`: the mean metres from the markers of `frames` to the usual sites on `shaped`."""
    placed = transform(shaped.poses()[:, sites().links], shaped.scale * sites().points)
    return np.nanmean(np.linalg.norm(frames[:, :, None] - placed[:, None], axis=3), axis=0)


@cache
def _turns() -> list[np.ndarray]:
    """Changes of site that distances hardly show: a part mirrored, facing the other way, or both."""
    known, body = sites(), usual_body()
    upper, limbs = body.moved_by[known.links, body.tree.index("ribs")], body.limbs[known.links] > 1
    changes = (known.mirrors, known.opposites, known.mirrors[known.opposites])
    parts = (upper | True, upper, ~upper, upper & limbs, ~upper & limbs)
    return [np.where(part, change, np.arange(len(part))) for part in parts for change in changes]


def _on_other_limbs(first: Adjustment, second: Adjustment) -> bool:
    return bool(np.mean(first.model.marker_limbs != second.model.marker_limbs) > _OTHER_LIMBS)
