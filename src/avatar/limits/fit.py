"""Growing the boundary, face by face, until another face would only follow noise."""

import numpy as np

from avatar.core.types import Array
from avatar.limits.boundary import project, settle_all
from avatar.limits.regression import Regression, as_matrices, blend, coefficients, features
from avatar.limits.rim import FLAT, Cloud, Rim
from avatar.limits.som import Nodes, as_nodes
from avatar.limits.sphere import flatten, heading, one_per_cell, spread_evenly, travel

_MOST_FACES = 48
_MOST_SEEDS = 1500
_PRICE = 8.0  # of a face: about what fitting its ten numbers to noise would gain
_RECORDED_PRICE = 60.0  # a movement's rim is far rougher, as each pass leaves a ridge
_SCATTER = 1 / 8  # of the rim's depth under the true boundary, as a share of a void's radius
_SOFTNESS = 0.1  # the length over which F rises by one, as the same share
_SLACK = 0.85  # the least that F may rise, compared with the distance
_FLAT_SLOPE = 4.0  # rise of F from the middle of a thin slab to its side


def fit_boundary(outskirts: Rim) -> tuple[Array, Nodes]:
    """The faces `(K, 4, 4)`, and points of the boundary from which to search for the nearest one."""
    faces = as_matrices(_Growth(outskirts).run())
    if len(outskirts.flat):
        keep = np.eye(4) - outskirts.flat.T @ outskirts.flat
        half = np.sin((outskirts.margin + FLAT) / 2)
        slabs = [_FLAT_SLOPE * (np.outer(axis, axis) / half**2 - np.eye(4)) for axis in outskirts.flat]
        faces = np.concatenate([keep @ faces @ keep, slabs])
    return faces, _seeds(faces, outskirts)


class _Growth:
    """One fit.

    Attributes:
        unit: The angle over which F rises by one. `reach` and `scatter` are in this unit.
        reach: `(R,)` from each rim point to its void.
        scatter: `(R,)` how far each may be expected to lie under the boundary.
        normals: `(R, 4)` outward directions, averaged over `neighbours`.
        tries: `(R,)` how many faces have been tried near each.
        everywhere: Orientations not yet checked for being wrongly admitted; `unchecked` has their features.
    """

    def __init__(self, outskirts: Rim) -> None:
        self.outskirts = outskirts
        self.price = _RECORDED_PRICE if outskirts.recorded else _PRICE
        rim, voids, radii = outskirts.rim, outskirts.voids, outskirts.radii
        self.unit = _SOFTNESS * np.median(radii)
        self.reach = radii / self.unit
        self.scatter = _SCATTER * self.reach
        void_cloud = Cloud(voids)
        self.neighbours = void_cloud.nearest(voids, 12)[1]
        normals = heading(rim, voids)
        self.normals = heading(rim, rim + 0.1 * Cloud(rim).sum_of(normals, self.neighbours))
        self.region = np.vstack([rim, voids, travel(rim, normals, -radii)])
        self.everywhere = flatten(spread_evenly(12_000), outskirts.flat)
        self.unchecked = features(self.everywhere)
        self.tries = np.zeros(len(rim))

        beside = [travel(rim, direction, radii) for direction in outskirts.flat]
        self.regression = Regression(np.vstack([self.region, *beside]))
        self.regression.demand(rim, 0.0, self.scatter, below=1.0, above=15.0)
        # Without these two, F = 0 would fit the rim perfectly.
        self.regression.demand(
            voids[::3], _SLACK * self.reach[::3], 2 * self.scatter[::3], below=4.0, above=0.0
        )
        inner = outskirts.good.points[:: len(outskirts.good.points) // 1200 + 1]
        room, near = void_cloud.nearest(inner)
        depth = (room / radii[near] - 1.1).clip(0, 1) * self.reach[near]
        self.regression.demand(inner, -_SLACK * depth, 2 * self.scatter[near], below=0.0, above=4.0)

    def run(self) -> Array:
        """The faces `(K, 10)`."""
        levels = np.concatenate([0 * self.reach, self.reach, -self.reach])
        faces = np.linalg.lstsq(features(self.region), levels, rcond=1e-8)[0][None]
        faces = self.regression.refine(faces, 30)[0]
        failures = 0
        while failures < (2 if len(faces) > 4 else 3) and len(faces) < _MOST_FACES:
            strays = self._forbid_strays(faces)
            self._admit_missed(faces)
            before = self._score(faces)
            count = 2 + len(faces) // 4 + 6 * failures  # a row of shallow hollows only pays as a whole
            grown = self._prune(*self.regression.refine(self._grow(faces, strays, count), 12))
            after = self._score(grown)
            failures = 0 if after < 0.99 * before or len(strays) > 2 else failures + 1
            faces = grown if after < before else faces
        self.regression.tighten(len(self.reach), above=45.0, forgiving=not self.outskirts.recorded)
        for _ in range(4):
            faces = self.regression.refine(faces, 20)[0]
            if not self._admit_missed(faces):
                break
        return faces

    def _score(self, faces: Array) -> float:
        return self.regression.cost(faces) + self.price * len(faces)

    def _forbid_strays(self, faces: Array) -> Array:
        """Find orientations far from all samples that the faces admit, and demand that they do not."""
        reach = np.median(self.reach)
        rows = np.flatnonzero(blend(faces, self.unchecked)[0] < 0.3 * reach)
        room = self.outskirts.good.nearest(self.everywhere[rows])[0] - self.outskirts.margin
        far = room > 1.2 * np.quantile(self.outskirts.radii, 0.9)
        strays = rows[far][np.argsort(-room[far])]
        strays = strays[:: len(strays) // 150 + 1]
        self.regression.demand(self.everywhere[strays], 0.6 * reach, 0.3 * reach, below=4.0, above=0.0)
        points, settled = self.everywhere[strays], np.concatenate([rows[~far], strays])
        self.everywhere, self.unchecked = (
            np.delete(a, settled, 0) for a in (self.everywhere, self.unchecked)
        )
        return points

    def _admit_missed(self, faces: Array) -> bool:
        """Demand the frames of a recording that the faces shut out: a lone reach would be outvoted."""
        if not self.outskirts.recorded:
            return False
        points, depth = self.outskirts.good.points, 0.5 * self.outskirts.margin / self.unit
        missed = points[blend(faces, features(points))[0] > -0.5 * depth]
        missed = missed[one_per_cell(missed, 3 * self.unit)]
        self.regression.demand(missed, -depth, 0.5 * np.median(self.scatter), below=0.0, above=15.0)
        return len(missed) > 0

    def _grow(self, faces: Array, strays: Array, count: int) -> Array:
        """Add `count` faces where the rim lies deepest inside the boundary, each with its best bend."""
        rim, rows = self.outskirts.rim, self.regression.rows
        levels = blend(faces, rows)[0]
        depths = np.sort((-levels[: len(rim)] / self.scatter).clip(0, 10)[self.neighbours], axis=1)
        need = (0.7 * depths[:, 1:4].mean(axis=1) + 0.3 * depths.mean(axis=1)) / (1 + self.tries)
        for _ in range(count):
            i = need.argmax()
            options = self._tangent_faces(i, depths.mean(axis=1))
            trials = np.logaddexp(levels, (options @ rows.T).astype(np.float32))
            best = np.argmin([self.regression.cost(faces, trial) for trial in trials])
            faces, levels = np.vstack([faces, options[best]]), trials[best]
            close = np.abs(rim @ rim[i]) > np.cos(1.2 * self.outskirts.radii[i])
            self.tries[close] += 1
            need[close | (rows[: len(rim)] @ faces[-1] > -3 * self.scatter)] = 0
        if len(strays):
            room = self.outskirts.good.nearest(strays[0])[0] - self.outskirts.margin
            ball = (np.outer(strays[0], strays[0]) - np.cos(0.4 * room) ** 2 * np.eye(4)) / np.sin(0.8 * room)
            faces = min(faces, np.vstack([faces, 2 * coefficients(ball) / self.unit]), key=self._score)
        return faces

    def _tangent_faces(self, i: int, depths: Array) -> Array:
        """Faces through rim point `i`, of several bends: bowls, and grooves along the deep rim."""
        rim, normal, radius = self.outskirts.rim, self.normals[i], self.outskirts.radii[i]
        near = np.abs(rim @ rim[i]) > np.cos(min(2 * radius, 0.7))
        across = np.eye(4) - np.outer(rim[i], rim[i])
        offsets = rim[near] @ (across - np.outer(normal, normal))
        lengthways = np.linalg.eigh(offsets.T * depths[near] ** 2 @ offsets)[1][:, -1]
        hollows = np.array([across, across - np.outer(lengthways, lengthways)])
        bends = np.array([0.03, 0.1, 0.3, 1.0])[:, None, None, None] / radius
        tangent = np.outer(rim[i], normal) + np.outer(normal, rim[i])
        return coefficients(tangent - bends * hollows).reshape(-1, 10) / self.unit

    def _prune(self, faces: Array, loss: float) -> Array:
        """Take away faces that do not pay their price."""
        while len(faces) > 1:
            levels, shares = blend(faces, self.regression.rows)
            without = levels + np.log(np.maximum(1 - shares, 1e-6))
            idle = np.argmin(
                [self.regression.cost(np.delete(faces, k, 0), without[k]) for k in range(len(faces))]
            )
            fewer = np.delete(faces, idle, 0)
            cost = self.regression.cost(fewer)
            if loss + self.price < cost < loss + 20 * self.price:
                fewer, cost = self.regression.refine(fewer, 4)
            if cost > loss + self.price:
                break
            faces, loss = fewer, cost
        return faces


def _seeds(faces: Array, outskirts: Rim) -> Nodes:
    """Points all over the boundary, and more along its edges, where distant orientations come to rest."""
    inner = outskirts.good.points[:: len(outskirts.good.points) // 300 + 1]
    sides = [travel(inner, way, outskirts.margin + FLAT) for way in (*outskirts.flat, *-outskirts.flat)]
    on_faces = settle_all(faces, np.vstack([outskirts.rim, *sides]))
    on_faces = on_faces[np.isfinite(on_faces[:, 0])]
    distant = np.vstack([spread_evenly(2000), outskirts.voids])
    seeds = np.vstack([project(faces, as_nodes(on_faces), distant, False), on_faces])
    seeds, size = seeds[np.isfinite(seeds[:, 0])], 0.25 * np.median(outskirts.radii)
    while len(rows := one_per_cell(seeds, size)) > _MOST_SEEDS:
        size *= 1.15
    return as_nodes(seeds[rows])
