"""Growing the boundary, face by face, until another face would only follow noise."""

import numpy as np

from avatar.core.types import Array
from avatar.limits.boundary import project, settle_all
from avatar.limits.regression import Regression, as_matrices, blend, coefficients, features
from avatar.limits.som import Nodes, as_nodes
from avatar.limits.sphere import flatten, heading, one_per_cell, spread_evenly, travel
from avatar.limits.surface import FLAT, Cloud, Surface

_MOST_FACES = 48  # a query's time grows with them
_MOST_SEEDS = 1500  # likewise
_PRICE = 8.0  # of a face: about what fitting its ten numbers to noise would gain
_RECORDED_PRICE = 60.0  # a movement's surface is far rougher, as each pass leaves a ridge
_SCATTER = 1 / 8  # of the surface's depth under the true boundary, as a share of a void's radius
_SOFTNESS = 0.1  # the length over which F rises by one, as the same share
_SLACK = 0.85  # the least that F may rise, compared with the distance
_FLAT_SLOPE = 4.0  # rise of F from the middle of a thin slab to its side

# The weights of a demand's residual. A surface point is cheap to leave inside, and dear to shut out.
_SHUT_OUT, _SHUT_OUT_FINALLY = 15.0, 45.0  # mild while faces are still being found
_WRONG_SIDE = 4.0  # for points that only have to be well inside or well outside
_VOID_STRIDE = 3  # voids overlap, so one in this many is demanded
_INNER_POINTS = 1200  # samples that are demanded to be inside
_SURFACE_DEPTH = 1.1  # radii from a void; a sample any nearer is on the surface, and has no known depth

# Growth, and when it ends.
_NEIGHBOURS = 12  # over which a surface point's normal and depth are averaged
_NORMAL_STEP = 0.1  # towards the sum of their normals; only its direction counts
_RANK_CUTOFF = 1e-8  # for the first face, which flat samples leave undetermined
_FIRST_STEPS, _ROUND_STEPS, _PRUNING_STEPS, _FINAL_STEPS = 30, 12, 4, 20  # of Levenberg-Marquardt
_FINAL_ROUNDS = 4  # of demanding the frames that are still shut out
_FEW_FACES = 4  # up to this many, three rounds in a row may fail rather than two
_MORE_AFTER_FAILURE = 6  # faces at once: a row of shallow hollows only pays as a whole
_PROGRESS = 0.99  # a round fails unless the score falls to this share
_WORTH_REFITTING = 20  # prices; a face whose loss costs more than this cannot be made up for
_LEAST_SHARE = 1e-6  # that the other faces have in F, in single precision

# Orientations that are admitted although they are far from all samples.
_PROBES = 12_000  # spread over all rotations, about 10 degrees apart
_FAR, _WIDE_VOID = 1.2, 0.9  # far is this many radii of the void at this quantile
_MOST_FORBIDDEN = 150  # in one round
_FORBIDDEN_LEVEL, _FORBIDDEN_SCALE = 0.6, 0.3  # of a void's reach; F under the latter counts as admitting
_BALL = 0.4  # the face that is offered against the farthest: half its angle, as a share of the room there

# Where a new face goes.
_DEEPEST = 10  # scatters; one deeper point must not outweigh its neighbours
_SHALLOW_WEIGHT, _MEAN_WEIGHT = 0.7, 0.3  # a hollow is real if even its shallower neighbours are deep
_SAME_PLACE = 1.2  # radii, within which a face has been tried
_COVERED = 3  # scatters below a new face, within which a point needs no other
_WIDEST_HOLLOW = 0.7  # radians on the sphere, over which a groove's direction is found
_BENDS = np.array([0.03, 0.1, 0.3, 1.0])  # as shares of the void's curvature: from nearly flat to the ball

# Seeds.
_SIDE_SEEDS, _EDGE_SEEDS = 300, 2000  # on each side of a flat range; projected from all over
_SEED_SPACING, _SEED_THINNING = 0.25, 1.15  # of a void's radius; its growth while there are too many


def fit_boundary(surface: Surface) -> tuple[Array, Nodes]:
    """The faces `(K, 4, 4)`, and points of the boundary from which to search for the nearest one."""
    faces = as_matrices(_Growth(surface).run())
    if len(surface.flat):
        keep = np.eye(4) - surface.flat.T @ surface.flat
        half = np.sin((surface.margin + FLAT) / 2)
        slabs = [_FLAT_SLOPE * (np.outer(axis, axis) / half**2 - np.eye(4)) for axis in surface.flat]
        faces = np.concatenate([keep @ faces @ keep, slabs])
    return faces, _seeds(faces, surface)


class _Growth:
    """One fit.

    Attributes:
        unit: The angle over which F rises by one. `reach` and `scatter` are in this unit.
        reach: `(R,)` from each surface point to its void.
        scatter: `(R,)` how far each may be expected to lie under the boundary.
        normals: `(R, 4)` outward directions, averaged over `neighbours`.
        tries: `(R,)` how many faces have been tried near each.
        everywhere: Orientations not yet checked for being wrongly admitted; `unchecked` has their features.
    """

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.price = _RECORDED_PRICE if surface.recorded else _PRICE
        outer, voids, radii = surface.points, surface.voids, surface.radii
        self.unit = _SOFTNESS * np.median(radii)
        self.reach = radii / self.unit
        self.scatter = _SCATTER * self.reach
        void_cloud = Cloud(voids)
        self.neighbours = void_cloud.nearest(voids, _NEIGHBOURS)[1]
        normals = heading(outer, voids)
        self.normals = heading(outer, outer + _NORMAL_STEP * Cloud(outer).sum_of(normals, self.neighbours))
        self.region = np.vstack([outer, voids, travel(outer, normals, -radii)])
        self.everywhere = flatten(spread_evenly(_PROBES), surface.flat)
        self.unchecked = features(self.everywhere)
        self.tries = np.zeros(len(outer))

        beside = [travel(outer, direction, radii) for direction in surface.flat]
        self.regression = Regression(np.vstack([self.region, *beside]))
        self.regression.demand(outer, 0.0, self.scatter, below=1.0, above=_SHUT_OUT)
        # Without these two, F = 0 would fit the surface perfectly.
        some = slice(None, None, _VOID_STRIDE)
        level, scale = _SLACK * self.reach[some], 2 * self.scatter[some]
        self.regression.demand(voids[some], level, scale, below=_WRONG_SIDE, above=0.0)
        inner = surface.good.points[:: len(surface.good.points) // _INNER_POINTS + 1]
        room, near = void_cloud.nearest(inner)
        depth = (room / radii[near] - _SURFACE_DEPTH).clip(0, 1) * self.reach[near]
        self.regression.demand(inner, -_SLACK * depth, 2 * self.scatter[near], below=0.0, above=_WRONG_SIDE)

    def run(self) -> Array:
        """The faces `(K, 10)`."""
        levels = np.concatenate([0 * self.reach, self.reach, -self.reach])
        faces = np.linalg.lstsq(features(self.region), levels, rcond=_RANK_CUTOFF)[0][None]
        faces = self.regression.refine(faces, _FIRST_STEPS)[0]
        failures = 0
        while failures < (2 if len(faces) > _FEW_FACES else 3) and len(faces) < _MOST_FACES:
            admitted = self._forbid_distant(faces)
            self._admit_missed(faces)
            before = self._score(faces)
            count = 2 + len(faces) // 4 + _MORE_AFTER_FAILURE * failures
            grown = self._prune(*self.regression.refine(self._grow(faces, admitted, count), _ROUND_STEPS))
            after = self._score(grown)
            failures = 0 if after < _PROGRESS * before or len(admitted) > 2 else failures + 1
            faces = grown if after < before else faces
        self.regression.tighten(len(self.reach), above=_SHUT_OUT_FINALLY, forgiving=not self.surface.recorded)
        for _ in range(_FINAL_ROUNDS):
            faces = self.regression.refine(faces, _FINAL_STEPS)[0]
            if not self._admit_missed(faces):
                break
        return faces

    def _score(self, faces: Array) -> float:
        return self.regression.cost(faces) + self.price * len(faces)

    def _forbid_distant(self, faces: Array) -> Array:
        """Find orientations far from all samples that the faces admit, and demand that they do not."""
        reach = np.median(self.reach)
        rows = np.flatnonzero(blend(faces, self.unchecked)[0] < _FORBIDDEN_SCALE * reach)
        room = self.surface.good.nearest(self.everywhere[rows])[0] - self.surface.margin
        far = room > _FAR * np.quantile(self.surface.radii, _WIDE_VOID)
        admitted = rows[far][np.argsort(-room[far])]
        admitted = admitted[:: len(admitted) // _MOST_FORBIDDEN + 1]
        self.regression.demand(
            self.everywhere[admitted],
            _FORBIDDEN_LEVEL * reach,
            _FORBIDDEN_SCALE * reach,
            below=_WRONG_SIDE,
            above=0.0,
        )
        points, settled = self.everywhere[admitted], np.concatenate([rows[~far], admitted])
        self.everywhere, self.unchecked = (
            np.delete(a, settled, 0) for a in (self.everywhere, self.unchecked)
        )
        return points

    def _admit_missed(self, faces: Array) -> bool:
        """Demand the frames of a recording that the faces shut out: a lone reach would be outvoted."""
        if not self.surface.recorded:
            return False
        points, depth = self.surface.good.points, 0.5 * self.surface.margin / self.unit
        missed = points[blend(faces, features(points))[0] > -0.5 * depth]
        missed = missed[one_per_cell(missed, 3 * self.unit)]
        self.regression.demand(missed, -depth, 0.5 * np.median(self.scatter), below=0.0, above=_SHUT_OUT)
        return len(missed) > 0

    def _grow(self, faces: Array, admitted: Array, count: int) -> Array:
        """Add `count` faces where the surface lies deepest inside the boundary, each with its best bend."""
        outer, rows = self.surface.points, self.regression.rows
        levels = blend(faces, rows)[0]
        depths = np.sort((-levels[: len(outer)] / self.scatter).clip(0, _DEEPEST)[self.neighbours], axis=1)
        shallow = depths[:, 1:4].mean(axis=1)  # without the shallowest, which may be chance
        need = (_SHALLOW_WEIGHT * shallow + _MEAN_WEIGHT * depths.mean(axis=1)) / (1 + self.tries)
        for _ in range(count):
            i = need.argmax()
            options = self._tangent_faces(i, depths.mean(axis=1))
            trials = np.logaddexp(levels, (options @ rows.T).astype(np.float32))
            best = np.argmin([self.regression.cost(faces, trial) for trial in trials])
            faces, levels = np.vstack([faces, options[best]]), trials[best]
            close = np.abs(outer @ outer[i]) > np.cos(_SAME_PLACE * self.surface.radii[i])
            self.tries[close] += 1
            need[close | (rows[: len(outer)] @ faces[-1] > -_COVERED * self.scatter)] = 0
        if len(admitted):
            room = self.surface.good.nearest(admitted[0])[0] - self.surface.margin
            half = _BALL * room
            ball = (np.outer(admitted[0], admitted[0]) - np.cos(half) ** 2 * np.eye(4)) / np.sin(2 * half)
            faces = min(faces, np.vstack([faces, 2 * coefficients(ball) / self.unit]), key=self._score)
        return faces

    def _tangent_faces(self, i: int, depths: Array) -> Array:
        """Faces through surface point `i`, of several bends: bowls, and grooves along its deep part."""
        outer, normal, radius = self.surface.points, self.normals[i], self.surface.radii[i]
        near = np.abs(outer @ outer[i]) > np.cos(min(2 * radius, _WIDEST_HOLLOW))
        across = np.eye(4) - np.outer(outer[i], outer[i])
        offsets = outer[near] @ (across - np.outer(normal, normal))
        lengthways = np.linalg.eigh(offsets.T * depths[near] ** 2 @ offsets)[1][:, -1]
        hollows = np.array([across, across - np.outer(lengthways, lengthways)])
        bends = _BENDS[:, None, None, None] / radius
        tangent = np.outer(outer[i], normal) + np.outer(normal, outer[i])
        return coefficients(tangent - bends * hollows).reshape(-1, 10) / self.unit

    def _prune(self, faces: Array, loss: float) -> Array:
        """Take away faces that do not pay their price."""
        while len(faces) > 1:
            levels, shares = blend(faces, self.regression.rows)
            without = levels + np.log(np.maximum(1 - shares, _LEAST_SHARE))
            idle = np.argmin(
                [self.regression.cost(np.delete(faces, k, 0), without[k]) for k in range(len(faces))]
            )
            fewer = np.delete(faces, idle, 0)
            cost = self.regression.cost(fewer)
            if loss + self.price < cost < loss + _WORTH_REFITTING * self.price:
                fewer, cost = self.regression.refine(fewer, _PRUNING_STEPS)
            if cost > loss + self.price:
                break
            faces, loss = fewer, cost
        return faces


def _seeds(faces: Array, surface: Surface) -> Nodes:
    """Points all over the boundary, and more along its edges, where distant orientations come to rest."""
    inner = surface.good.points[:: len(surface.good.points) // _SIDE_SEEDS + 1]
    sides = [travel(inner, way, surface.margin + FLAT) for way in (*surface.flat, *-surface.flat)]
    on_faces = settle_all(faces, np.vstack([surface.points, *sides]))
    on_faces = on_faces[np.isfinite(on_faces[:, 0])]
    distant = np.vstack([spread_evenly(_EDGE_SEEDS), surface.voids])
    seeds = np.vstack([project(faces, as_nodes(on_faces), distant, False), on_faces])
    seeds, size = seeds[np.isfinite(seeds[:, 0])], _SEED_SPACING * np.median(surface.radii)
    while len(rows := one_per_cell(seeds, size)) > _MOST_SEEDS:
        size *= _SEED_THINNING
    return as_nodes(seeds[rows])
