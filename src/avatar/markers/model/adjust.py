"""Self-calibration: the lengths and marker positions that best explain some frames.

This is bundle adjustment. Each frame's posture is eliminated from the normal equations by its Schur
complement, which leaves a small system in what all the frames share.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose, transform
from avatar.kinematics.least_squares import LOWER, UPPER
from avatar.kinematics.motion import jacobian
from avatar.markers.model.body import ROOT, USUAL_LENGTHS, usual_body
from avatar.markers.model.markers import NOISE, MarkerModel, marker_positions, new_marker_model
from avatar.markers.model.sites import sites
from avatar.markers.model.solve import OUTLIER, fit_frames, place

_LENGTH_SPREAD = 0.07  # Of a length, between people of one height.
_USUAL = np.array(list(USUAL_LENGTHS.values()))
_BOUNDS = (0.6 * _USUAL, 1.5 * _USUAL)  # What a length may be, at the usual size.
_FIRST_DAMPING = 1e-3  # Levenberg-Marquardt's, in markers.
_EASE, _TIGHTEN = 0.2, 30.0  # Its factors after a step that lowered the cost, and one that did not.
_CONVERGED = 0.998  # A step that leaves more than this share of the cost is the last.
_HELD, _LOOSE = 1e3, 1e-6  # Stiffnesses in m² per unit²: of a joint at its limit, and the least of any.


@dataclass(eq=False)
class Adjustment:
    """A body that is being shaped to `frames` `(K, M, 3)`, each marker starting from one of the sites.

    Attributes:
        chosen: `(M,)` the markers' sites.
        looseness: `(M,)` metres that each may well be from it.
        scale: The person's size against the usual, which sets what shape is expected.
        effective_frames: How many independent frames these count for against that. Skin moves in step
            with the pose, so more frames do not average it away.
        stiffness_share: The share of the joints' stiffness that acts. At 1, odd postures bend the shape.
        shape: The lengths, then each marker's position on its link. If empty, the expected one.
        postures: `(K, 7 + joints)`. If not of that length, they are found from nothing.
        rules: `(R, len(shape) + 1)` equations in the shape and 1, each divided by its tolerance.
        cost: In m² a frame, with the priors on shape and posture.
    """

    frames: Array
    chosen: np.ndarray
    looseness: Array
    scale: float
    effective_frames: float
    stiffness_share: float
    shape: Array = field(default_factory=lambda: np.empty(0))
    postures: Array = field(default_factory=lambda: np.empty(0))
    rules: Array = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        body, fresh = usual_body(), len(self.postures) != len(self.frames)
        self.frames = np.ascontiguousarray(self.frames)
        self.shape = self.shape if len(self.shape) else self._expected()
        self._rules = self.rules.reshape(-1, len(self.shape) + 1) * NOISE / np.sqrt(self.effective_frames)
        self.postures = (
            np.full((len(self.frames), 7 + len(body.joints)), np.nan) if fresh else self.postures.copy()
        )
        self.model = new_marker_model(body, sites().links[self.chosen], self.offsets, body.rest)
        self.model.stiffness[:] *= self.stiffness_share
        self._refit(retries=2 * fresh)

    @property
    def lengths(self) -> dict[str, float]:
        """By name, in metres."""
        return dict(zip(USUAL_LENGTHS, self.shape.tolist(), strict=False))

    @property
    def offsets(self) -> Array:
        """`(M, 3)` metres in each marker's link."""
        return self.shape[len(_USUAL) :].reshape(-1, 3)

    def errors(self) -> Array:
        """`(K, M, 3)` metres from the model's markers to the measured ones."""
        return self.frames - marker_positions(usual_body(), self.model, self.postures)

    def poses(self) -> Array:
        """`T_world_link` `(K, links, 7)`."""
        return usual_body().poses(self.postures, self.model.table)

    def site_distances(self) -> Array:
        """`(M, sites)` from each marker to its own segment's sites, at the usual size; else infinite."""
        known = sites()
        distances = np.linalg.norm(self.offsets[:, None] / self.scale - known.points, axis=2)
        return np.where(known.links == known.links[self.chosen, None], distances, np.inf)

    def moved(self, marker: int, site: int, offset: Array) -> "Adjustment":
        """A copy with one marker at `offset` on the link of another site."""
        chosen, shape = self.chosen.copy(), self.shape.copy()
        chosen[marker], shape[len(_USUAL) :].reshape(-1, 3)[marker] = site, offset
        return replace(self, chosen=chosen, shape=shape)

    def only(self, markers: np.ndarray) -> "Adjustment":
        """A copy with only the markers for which this mask is true."""
        shape = np.concatenate([self.shape[: len(_USUAL)], self.offsets[markers].ravel()])
        chosen, looseness = self.chosen[markers], self.looseness[markers]
        return replace(self, frames=self.frames[:, markers], chosen=chosen, looseness=looseness, shape=shape)

    def improve(self, rounds: int, retries: int = 0) -> "Adjustment":
        """Adjust until little is gained, after trying each frame's limbs again from `retries` starts."""
        self._refit(retries)
        damping = _FIRST_DAMPING
        for _ in range(rounds):
            shape, postures, cost = self.shape, self.postures.copy(), self.cost
            self.shape = shape + self._step(damping)
            self.shape[: len(_USUAL)] = np.clip(self.shape[: len(_USUAL)] / self.scale, *_BOUNDS) * self.scale
            self._refit()
            damping *= _EASE if self.cost < cost else _TIGHTEN
            if self.cost > cost:
                self.shape, self.postures = shape, postures
                self._refit()
            elif self.cost > _CONVERGED * cost:
                break
        return self

    def _expected(self) -> Array:
        return self.scale * np.concatenate([_USUAL, sites().points[self.chosen].ravel()])

    def _shape_weights(self) -> Array:
        """The weight of each part of `shape` against one frame's markers."""
        spreads = np.concatenate([_LENGTH_SPREAD * _USUAL, np.repeat(self.looseness, 3)]) * self.scale
        return (NOISE / spreads) ** 2 / self.effective_frames

    def _refit(self, retries: int = 0) -> None:
        body, model = usual_body(), self.model
        growth = np.tensordot(self.shape[: len(_USUAL)] - self.scale * _USUAL, body.length_directions, 1)
        model.table["origin"][:, :3] = self.scale * body.tree.table["origin"][:, :3] + growth
        model.goals["point"] = self.offsets
        cost = fit_frames(model, self.frames, self.postures, model.samples[len(model.samples) - retries :])
        self.cost = cost / len(self.frames) + self._shape_weights() @ (self.shape - self._expected()) ** 2
        self.cost += np.sum((self._rules @ np.append(self.shape, 1.0)) ** 2)

    def _step(self, damping: float) -> Array:
        model, joints, lengths = self.model, len(self.model.q), len(_USUAL)
        rows, roots = self._rows()
        gram = rows.transpose(0, 2, 1) @ rows
        # A marker's offset has a unit Jacobian in its own rows and none elsewhere, so it needs no product.
        with_shape = np.concatenate([gram[..., joints:-1], rows.transpose(0, 2, 1) * roots[:, None]], axis=2)
        q = np.pad(self.postures[:, 7:], ((0, 0), (ROOT, 0)))
        held = (q <= model.springs[LOWER]) | (q >= model.springs[UPPER])
        normal = (
            gram[:, :joints, :joints] + np.eye(joints) * (model.stiffness + _HELD * held + _LOOSE)[:, None]
        )
        pull = gram[:, :joints, -1:] + (model.stiffness * (model.anchor - q))[..., None]
        whitening = np.linalg.inv(np.linalg.cholesky(normal))
        coupling = (whitening @ with_shape[:, :joints]).reshape(-1, len(self.shape))
        sums, weights = with_shape[:, joints:].sum(axis=0), self._shape_weights()
        direct = np.diag(np.pad((roots**2).sum(axis=0), (lengths, 0)))
        direct[:lengths], direct[:, :lengths] = sums[:-1], sums[:-1].T
        reduced = (direct - coupling.T @ coupling) / len(rows)
        slope = (sums[-1] - (whitening @ pull).ravel() @ coupling) / len(rows)
        slope += weights * (self._expected() - self.shape)
        ruled = self._rules[:, :-1]
        slope -= ruled.T @ (self._rules @ np.append(self.shape, 1.0))
        return np.linalg.solve(reduced + ruled.T @ ruled + np.diag(weights + damping), slope)

    def _rows(self) -> tuple[Array, Array]:
        """The weighted equations, in the axes of each marker's link, and their weights' roots `(K, 3M)`.

        They are `(K, 3M, ...)`: how a marker moves with the posture and with the lengths, and then its error.
        """
        body, model, errors = usual_body(), self.model, self.errors()
        links, joints = model.goals["link"], len(model.q)
        axes = transform(pose(orientation=self.poses()[..., None, 3:]), np.eye(3))  # (K, links, axis, 3)
        rows = np.zeros((*self.frames.shape, joints + len(_USUAL) + 1))
        _posture_jacobians(model, self.postures, rows)
        for length, link, axis in np.argwhere(body.length_directions).tolist():
            along = body.length_directions[length, link, axis] * axes[:, model.table["parent"][link], axis]
            rows[:, body.moved_by[links, link], :, joints + length] = along
        rows[..., -1] = np.nan_to_num(errors)
        distances = np.maximum(np.linalg.norm(errors, axis=2), OUTLIER)
        roots = np.nan_to_num(OUTLIER / distances)  # The weights are robust, and zero for a hidden marker.
        rows = (roots[..., None, None] * axes[:, links]) @ rows
        return rows.reshape(len(rows), -1, rows.shape[-1]), roots.repeat(3, axis=1)


def posture_jacobians(model: MarkerModel, postures: Array) -> Array:
    """`(K, M, 3, 6 + joints)`: how the markers move in the world as each of `postures` changes."""
    out = np.empty((len(postures), len(model.goals), 3, len(model.q)))
    _posture_jacobians(model, postures, out)
    return out


@kernel
def _posture_jacobians(model: MarkerModel, postures: Array, out: Array) -> None:
    rows = np.empty((6, len(model.q)))
    for frame in range(len(postures)):
        place(model, postures[frame])
        for marker in range(len(model.goals)):
            goal = model.goals[marker]
            jacobian(model.table, model.poses, goal["link"], vec.load(goal["at"]), rows)
            for axis in range(3):
                for joint in range(len(model.q)):
                    out[frame, marker, axis, joint] = rows[axis, joint]
