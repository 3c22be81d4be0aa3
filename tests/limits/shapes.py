"""Ranges of motion whose boundary is known exactly, for tests and benchmarks. Angles are degrees."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.limits.sphere import angle_between


def degrees_between(a, b):
    return np.degrees(angle_between(a, b))


def turned(quaternions, most, rng):
    """Each one turned about a random axis by up to `most`."""
    axes = rng.normal(size=(len(quaternions), 3))
    axes *= rng.uniform(0, most, (len(axes), 1)) / np.linalg.norm(axes, axis=1, keepdims=True)
    return (Rotation.from_quat(quaternions) * Rotation.from_rotvec(axes, degrees=True)).as_quat()


class Range:
    """Subclasses give `contains` and `nearest`, the nearest point of the boundary."""

    def sample(self, count, rng, density=None):
        """Valid orientations with random signs; even, unless `density` gives each a chance of being kept."""
        kept = np.empty((0, 4))
        while len(kept) < count:
            q = self._propose(rng, 4 * count)
            q = q[self.contains(q)]
            kept = np.vstack([kept, q if density is None else q[rng.random(len(q)) < density(q)]])
        return kept[:count] * rng.choice([-1, 1], (count, 1))


@dataclass
class Ball(Range):
    """Everything within `radius` of the centre."""

    radius: float
    centre: Rotation = field(default_factory=Rotation.identity)

    def contains(self, q):
        return degrees_between(q, self.centre.as_quat()) <= self.radius

    def nearest(self, q):
        vectors = (self.centre.inv() * Rotation.from_quat(q)).as_rotvec()
        vectors *= self.radius / np.linalg.norm(vectors, axis=1, keepdims=True)
        return (self.centre * Rotation.from_rotvec(vectors, degrees=True)).as_quat()

    def _propose(self, rng, count):
        vectors = np.radians(self.radius) * rng.uniform(-1, 1, (count, 3))
        angles = np.linalg.norm(vectors, axis=1)
        even = (rng.random(count) < np.sinc(angles / (2 * np.pi)) ** 2) & (angles < np.pi)
        return (self.centre * Rotation.from_rotvec(vectors[even])).as_quat()


@dataclass
class Cone(Range):
    """The x axis swings by up to `radius`, and twists about itself by up to `twist` each way.

    `lobes` maps a number of waves round the rim to their height. `lean` moves the middle of the twist's
    range by that many degrees per degree of swing about z.
    """

    radius: float
    twist: float
    lobes: dict = field(default_factory=dict)
    lean: float = 0.0
    centre: Rotation = field(default_factory=Rotation.identity)

    def contains(self, q):
        x, y, z, w = (self.centre.inv() * Rotation.from_quat(q)).as_quat(canonical=True).T
        swing = np.degrees(2 * np.arctan2(np.hypot(y, z), np.hypot(x, w)))
        around = np.arctan2(z, y) + np.arctan2(x, w)
        twist = np.degrees(2 * np.arctan2(x, w)) - self.lean * swing * np.sin(around)
        return (swing <= self._rim(around)) & (np.abs(twist) <= self.twist + 1e-6)

    def nearest(self, q):
        """The best of a grid on each of the three sides, then a shrinking search round it."""
        moves = np.stack(np.meshgrid(*2 * [[-1, 0, 1]]), axis=-1).reshape(-1, 2)
        found = []
        for side, (grid, points) in enumerate(self._grids):
            at = grid[
                np.concatenate([np.abs(part @ points.T).argmax(axis=1) for part in np.array_split(q, 20)])
            ]
            for step in 0.04 * 0.7 ** np.arange(14):
                trials = at[:, None] + step * moves * (1, 0.3)
                trials[..., 0] = trials[..., 0].clip(0, 1)
                best = np.abs(np.einsum("ni,nki->nk", q, self._side(side, trials))).argmax(axis=1)
                at = trials[np.arange(len(q)), best]
            found.append(self._side(side, at))
        found = found[: 1 if self.twist >= 180 else 3]
        return np.stack(found)[degrees_between(np.stack(found), q).argmin(axis=0), np.arange(len(q))]

    @cached_property
    def _grids(self):
        grid = np.stack(np.meshgrid(np.linspace(0, 1, 25), np.arange(180) / 180), axis=-1).reshape(-1, 2)
        return [(grid, self._side(side, grid)) for side in range(3)]

    def _side(self, side, at):
        out, around = at[..., 0], 2 * np.pi * at[..., 1]
        return self.at(*[(1.0, 2 * out - 1), (out, -1.0), (out, 1.0)][side], around)

    def _rim(self, around):
        return self.radius + sum(height * np.cos(k * around + k) for k, height in self.lobes.items())

    def at(self, out, twisted, around):
        """The orientation at these shares of the greatest swing and twist, `around` radians round the rim."""
        swing = out * self._rim(around)
        a, b = (
            np.radians(swing) / 2,
            np.radians(twisted * self.twist + self.lean * swing * np.sin(around)) / 2,
        )
        q = [
            np.cos(a) * np.sin(b),
            np.sin(a) * np.cos(around - b),
            np.sin(a) * np.sin(around - b),
            np.cos(a) * np.cos(b),
        ]
        left = (self.centre * Rotation.from_quat(np.eye(4))).as_quat()
        return np.stack(q, axis=-1) @ left

    def _propose(self, rng, count):
        widest = np.radians(self.radius + sum(map(abs, self.lobes.values())))
        swing, around = (
            np.degrees(np.arccos(rng.uniform(np.cos(widest), 1, count))),
            rng.uniform(0, 2 * np.pi, count),
        )
        return self.at(swing / self._rim(around), rng.uniform(-1, 1, count), around)
