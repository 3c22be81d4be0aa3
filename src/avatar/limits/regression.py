"""Least squares for the boundary's faces: F is fitted to the signed distance from the samples' surface.

A face is held as ten coefficients, one for each product of two quaternion components.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from avatar.core.jit import simd_kernel
from avatar.core.types import Array

_ROWS, _COLUMNS = np.triu_indices(4)
_STRONGEST_PULL = 10.0  # of one demand, in units of its scale
_PRIOR_WEIGHT = 45.0  # as much as one surface point that is shut out by its scale
_FULL_PRIOR = 1200  # rows of the region; with fewer the prior would outweigh the samples
_PRIOR_SCALE = 0.9  # in units of F: faces that differ by less are drawn together
_ABOVE = 3  # a demand is its level, scale, weight below and weight above
_LIGHT_WEIGHT = 4  # lighter demands level off where one of this weight does
_FORGIVING_KNEE = 1.5  # a loss that gives up starts to do so this much later
_UNDERFLOW = -30.0  # a lower exponent would make denormal numbers, which are slow
_RIDGE = 1e-10  # keeps the metric of a flat region invertible
_FIRST_DAMPING, _LEAST_DAMPING = 1e-3, 1e-6  # in that metric
_STEP_LENGTHS = (1.0, 0.4, 0.1, 0.02)  # the line search, longest first
_AFTER_WHOLE_STEP, _SHORT_STEP_POWER = 0.3, 1.5  # the damping falls after a whole step, and rises otherwise
_SLOW_GAIN, _SLOW_SHARE = 0.3, 0.002  # two steps in a row that gain less than this, plus this share, end it
_ACTIVE_SHARE = 0.01  # a face with less of a share in a row adds nothing to the Hessian


def features(points: Array) -> Array:
    """`(N, 10)`, such that `features(q) @ coefficients(A) = q^T A q`."""
    return points[:, _ROWS] * points[:, _COLUMNS] * np.where(_ROWS == _COLUMNS, 1.0, 2.0)


def coefficients(matrices: Array) -> Array:
    """The ten numbers of each symmetric matrix `(..., 4, 4)`."""
    return matrices[..., _ROWS, _COLUMNS]


def as_matrices(faces: Array) -> Array:
    """The inverse of `coefficients`."""
    matrices = np.empty((len(faces), 4, 4))
    matrices[:, _ROWS, _COLUMNS] = matrices[:, _COLUMNS, _ROWS] = faces
    return matrices


def blend(faces: Array, rows: Array) -> tuple[np.ndarray, np.ndarray]:
    """F `(N,)` at rows of `features`, and each face's share in it `(K, N)`, in single precision."""
    shares = (faces @ rows.T).astype(np.float32)
    top = shares.max(axis=0)
    shares -= top
    np.exp(np.maximum(shares, _UNDERFLOW, out=shares), out=shares)
    total = shares.sum(axis=0)
    shares /= total
    return top + np.log(total), shares


class Regression:
    """Demands on F at many orientations, and the faces that meet them best.

    A demand's residual is `(F - level) / scale`. It costs `below` when negative and `above` when
    positive, and a large one pulls no harder than a moderate one.
    """

    def __init__(self, region: Array) -> None:
        """`region` holds orientations round the boundary, over which a change of a face is measured."""
        rows = features(region)
        self._metric = rows.T @ rows / len(rows) + _RIDGE * np.eye(10)
        variances, axes = np.linalg.eigh(np.cov(rows.T))
        self._spread = (axes * np.sqrt(np.abs(variances)))[:, 1:] / _PRIOR_SCALE
        self._weight = _PRIOR_WEIGHT * min(len(rows) / _FULL_PRIOR, 1.0)
        self.rows = np.empty((0, 10))
        self._demands = np.empty((4, 0), np.float32)
        self._forgiving = False

    def demand(self, points: Array, level: ArrayLike, scale: ArrayLike, below: float, above: float) -> None:
        """Ask for F to be `level` at `points`."""
        self.rows = np.vstack([self.rows, features(points)])
        columns = [np.broadcast_to(value, len(points)) for value in (level, scale, below, above)]
        self._demands = np.hstack([self._demands, np.array(columns, np.float32)])

    def tighten(self, count: int, above: float, forgiving: bool) -> None:
        """Give the first `count` demands a new cost `above`. A `forgiving` fit gives up on hopeless ones."""
        self._demands[_ABOVE, :count], self._forgiving = above, forgiving

    def cost(self, faces: Array, levels: Array | None = None) -> float:
        """The loss. `levels` saves working F out again."""
        levels = blend(faces, self.rows)[0] if levels is None else levels
        return self._misfit(levels)[0] + self._prior(faces)[0]

    def refine(self, faces: Array, iterations: int) -> tuple[Array, float]:
        """Levenberg-Marquardt from `faces`. Gives the new faces and their loss."""
        levels, shares = blend(faces, self.rows)
        loss, damping, slow = self.cost(faces, levels), _FIRST_DAMPING, 0
        for _ in range(iterations):
            step = self._step(faces, levels, shares, damping)
            for length in _STEP_LENGTHS:
                trial = blend(faces - length * step, self.rows)
                gain = loss - self.cost(faces - length * step, trial[0])
                if gain > 0:
                    faces, loss, (levels, shares) = faces - length * step, loss - gain, trial
                    break
            damping *= _AFTER_WHOLE_STEP / length**_SHORT_STEP_POWER
            slow = slow + 1 if gain < _SLOW_GAIN + _SLOW_SHARE * loss else 0
            if slow == 2:
                break
        return faces, loss

    def _step(self, faces: Array, levels: Array, shares: Array, damping: float) -> Array:
        _, slope, stiffness = self._misfit(levels)
        prior = self._prior(faces)[1]
        gradient = (shares * slope) @ self.rows + faces @ prior
        hessian = _gauss_newton(self.rows, shares, stiffness)
        each = np.arange(len(faces))
        hessian.reshape(len(faces), 10, -1, 10)[each, :, each] += (
            prior + (damping + _LEAST_DAMPING) * self._metric
        )
        return lapack.dposv(hessian.T, gradient.ravel(), overwrite_a=True)[1].reshape(faces.shape)

    def _misfit(self, levels: Array) -> tuple[float, Array, Array]:
        """The demands' loss, and half its first and second derivatives by each F."""
        level, scale, below, above = self._demands
        residual = (levels - level) / scale
        weight = np.where(residual < 0, below, above)
        knee = (
            np.float32(_STRONGEST_PULL)
            / np.maximum(weight, _LIGHT_WEIGHT)
            * (_FORGIVING_KNEE if self._forgiving else 1)
        )
        size = 1 + (residual / knee) ** 2
        if self._forgiving:
            loss, weight = weight * knee**2 * np.log(size), weight / size
        else:
            loss, weight = 2 * weight * knee**2 * (np.sqrt(size) - 1), weight / np.sqrt(size)
        # A demand that is about to change sides is felt early, which keeps the steps from overshooting.
        early = np.maximum(below, above) * np.maximum(0.5 - np.abs(residual), 0)
        return float(loss.sum(dtype=float)), weight * residual / scale, np.maximum(weight, early) / scale**2

    def _prior(self, faces: Array) -> tuple[float, Array]:
        """A log-determinant, and the ridge that bounds it. Faces vary in few ways: a wall has no twist."""
        spread = faces @ self._spread
        scatter = np.eye(9) + spread.T @ spread
        ridge = self._spread @ np.linalg.solve(scatter, self._spread.T)
        return self._weight * np.linalg.slogdet(scatter)[1], self._weight * ridge


@simd_kernel
def _gauss_newton(rows: Array, shares: Array, stiffness: Array) -> Array:
    """The lower triangle of `J^T W J`. Only the few faces with a share in a row are visited."""
    count = len(shares)
    blocks, outer, active = np.zeros((count, count, 100)), np.empty(100), np.empty(count, np.int64)
    for row in range(len(rows)):
        if stiffness[row] == 0.0:
            continue
        for i in range(10):
            for j in range(10):
                outer[10 * i + j] = rows[row, i] * rows[row, j]
        found = 0
        for k in range(count):
            if shares[k, row] > _ACTIVE_SHARE:
                active[found] = k
                found += 1
                for other in range(found):
                    weight = np.float64(stiffness[row]) * shares[k, row] * shares[active[other], row]
                    block = blocks[k, active[other]]
                    for i in range(100):
                        block[i] += weight * outer[i]
    hessian = np.zeros((10 * count, 10 * count))
    for i in range(10 * count):
        for j in range(i + 1):
            hessian[i, j] = blocks[i // 10, j // 10, 10 * (i % 10) + j % 10]
    return hessian
