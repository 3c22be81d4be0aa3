"""Which segment each marker is on: layouts are fitted, and the motion decides between them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import invert, pose, transform
from avatar.markers.body import usual_body
from avatar.markers.calibration.adjust import Adjustment
from avatar.markers.labelling.layout import Layout, Pairs, fitting_scale, likely_layouts
from avatar.markers.model import NOISE, free_joints
from avatar.markers.sampling import sample_frames
from avatar.markers.sites import sites

OFF_BODY = 0.16
"""Metres from the nearest site of its segment, beyond which a marker is on a prop."""

_SHORTLIST = 10
_MOVES = 32
_WORTH, _FIRMNESS = 3.0, 0.6  # Strong priors: no odd place or posture for a slightly better fit.
_UNKNOWN_LOOSENESS = 0.04
_SIZE_SPREADS = (0.15, 0.06)  # Of a size's logarithm, below and above the usual: there are children.
# Scores count in markers that are each `NOISE` off in every frame.
_FREEDOM = 0.4  # What a joint has to explain before markers are put beyond it.
_MEDIAL, _INNER = 1.0, re.compile("inner_(knee|ankle|elbow)")  # Markers there get knocked off, so are rare.
_TOO_CLOSE = 1.5  # Two layouts that score within this and 5% of each other cannot be told apart.
_ANNEALED = 20.0  # What a point of score is worth in the search for layouts.


@dataclass(frozen=True, eq=False)
class Search:
    """Placing the markers of `frames` `(K, M, 3)`. Many layouts get a glance, and a few a long look.

    Attributes:
        against: `(M, sites)` what it adds to the score to put a marker where its label says that it is not.
        earlier: What an earlier search found. This one then starts elsewhere, and keeps the better.
    """

    frames: Array
    against: Array
    earlier: Adjustment | None = None

    def run(self) -> tuple[Adjustment, Adjustment | None]:
        """The best rough shape, and any that explains the frames as well with the markers on other limbs."""
        best, *others = self._best(self._shortlist(), _SHORTLIST, within=1.6)
        rivals = [trial for trial in others if _on_other_limbs(trial, best)]
        finalists = [best, *[trial for trial in others if trial not in rivals][:1], *rivals[:1]]
        refined = (replace(trial.improve(5, retries=4), frames=self._sample(40)) for trial in finalists)
        best, *others = self._best((self._reassigned(trial.improve(6, retries=2)) for trial in refined), 3)
        close = (trial for trial in others if self.score(trial) < 1.05 * self.score(best) + _TOO_CLOSE)
        return best, next((trial for trial in close if _on_other_limbs(trial, best)), None)

    def score(self, shaped: Adjustment) -> float:
        """The cost, with more for free joints, odd sizes and sites, overruled labels and a headstand."""
        freedom = _FREEDOM * free_joints(usual_body(), sites().links[shaped.chosen]).sum()
        size = (np.log(shaped.scale / 1.03) / _SIZE_SPREADS[int(shaped.scale > 1.03)]) ** 2 / _WORTH
        medial = _MEDIAL * sum(bool(_INNER.search(sites().names[site])) for site in shaped.chosen)
        labels = self.against[np.arange(len(shaped.chosen)), shaped.chosen].sum()
        upright = transform(pose(orientation=shaped.postures[:, 3:7]), vec.Z).mean(axis=0)
        inverted = max(0.0, -upright[1:].min() - 0.3)  # Along y or z, one of which is usually up.
        return (shaped.cost / NOISE**2 + freedom + size + medial) * (1 + 0.5 * inverted) + labels

    def _sample(self, count: int) -> Array:
        return self.frames[sample_frames(self.frames, count)]

    def _shortlist(self) -> list[Adjustment]:
        if ((self.against == 0).sum(axis=1) <= 2).all():
            chosen = self.against.argmin(axis=1)
            return [self._start(self._sample(16), chosen, fitting_scale(Pairs.of(self.frames), chosen))]
        layouts = likely_layouts(self.frames, _ANNEALED * self.against, seed=int(self.earlier is not None))
        glanced = self._glance(layouts[:3], _turns()) + self._glance(layouts[3:], [sites().mirrors])
        for count in (2, 1):
            glanced += map(self._redrawn, self._leaders(glanced, 4 * count))
            leaders = ((trial.chosen, trial.scale) for trial in self._leaders(glanced, count))
            glanced += self._glance(leaders, _turns())
        shortlist = dict.fromkeys(self._best(glanced, 5) + self._leaders(glanced, 4))
        looked = [self._snapped(replace(trial, frames=self._sample(16)).improve(2)) for trial in shortlist]
        looked += [replace(self.earlier, frames=self._sample(16))] if self.earlier else []
        for _ in range(2):
            looked += [self._redrawn(trial) for trial in self._best(looked, 3)]
        return looked

    def _glance(self, layouts: Iterable[Layout], changes: list[np.ndarray]) -> list[Adjustment]:
        """A quick fit of each layout as it is, and after each change of sites as far as labels agree."""
        rows, few, distinct = np.arange(len(self.against)), self._sample(5), {}
        for chosen, scale in layouts:
            for changed in (chosen, *(change[chosen] for change in changes)):
                changed = np.where(self.against[rows, changed] > self.against[rows, chosen], chosen, changed)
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
        allowed = self.against == 0
        as_named = (allowed.sum(axis=1) <= 2) & allowed[np.arange(len(chosen)), chosen]
        looseness = np.where(as_named, sites().looseness[chosen], _UNKNOWN_LOOSENESS)
        return Adjustment(frames, chosen, looseness, scale, _WORTH, _FIRMNESS).improve(2)

    def _best(self, trials: Iterable[Adjustment], count: int, within: float = 3.0) -> list[Adjustment]:
        """The best `count` that differ in a marker's segment, and score at most `within` times the best."""
        distinct: dict[bytes, Adjustment] = {}
        for trial in sorted(trials, key=self.score):
            distinct.setdefault(sites().links[trial.chosen].tobytes(), trial)
        best = list(distinct.values())[:count]
        return [trial for trial in best if self.score(trial) <= within * self.score(best[0])]

    def _snapped(self, shaped: Adjustment) -> Adjustment:
        """With each marker at the site of its segment that it has come nearest to."""
        return replace(shaped, chosen=(shaped.site_distances() + self.against).argmin(axis=1)).improve(2)

    def _redrawn(self, shaped: Adjustment) -> Adjustment:
        """From the usual shape again, with each marker at the nearest site of any segment."""
        placed = transform(shaped.poses()[:, sites().links], shaped.scale * sites().points)
        apart = np.nanmean(np.linalg.norm(shaped.frames[:, :, None] - placed[:, None], axis=3), axis=0)
        chosen = (apart + 0.05 * self.against).argmin(axis=1)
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
            if self.score(trial) < 1.03 * score and self.score(trial.improve(1)) < 0.98 * score:
                best = trial.improve(3, retries=1)
                moves = self._moves(best)
        return best

    def _moves(self, shaped: Adjustment) -> list[tuple[int, int, Array]]:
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
            distances[(self.against > 0) | (known.links != link)] = np.inf
            odds = (wobbles + 0.1 * distances.min(axis=1) + NOISE) / (errors + 0.1 * astray + NOISE)
            for marker in np.flatnonzero((odds < 3) & (distances.min(axis=1) < OFF_BODY)).tolist():
                if link != known.links[shaped.chosen[marker]]:
                    moves.append((odds[marker], marker, int(distances[marker].argmin()), middles[marker]))
        return [move[1:] for move in sorted(moves, key=lambda move: move[0])]


@cache
def _turns() -> list[np.ndarray]:
    """Changes of site that distances hardly show: a part mirrored, facing the other way, or both."""
    known, body = sites(), usual_body()
    upper, limbs = body.moved_by[known.links, body.tree.index("ribs")], body.limbs[known.links] > 1
    changes = (known.mirrors, known.opposites, known.mirrors[known.opposites])
    parts = (upper | True, upper, ~upper, upper & limbs, ~upper & limbs)
    return [np.where(part, change, np.arange(len(part))) for part in parts for change in changes]


def _on_other_limbs(first: Adjustment, second: Adjustment) -> bool:
    return bool(np.mean(first.rig.marker_limbs != second.rig.marker_limbs) > 0.25)
