"""Arrays of orientations `(..., 4)` as points on a sphere, with q and -q as one. Angles are radians."""

import numpy as np

from avatar.core.types import SMALLEST, Array

_PSI = 1.533751168755204  # The root of x⁴ = x + 4, which with √2 keeps the spiral from ever lining up.


def unit(rows: Array) -> Array:
    """Each row at unit length."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), SMALLEST)


def flatten(rows: Array, directions: Array) -> Array:
    """Unit rows with no part along any of the orthonormal `directions`."""
    return unit(rows - rows @ directions.T @ directions)


def angle_between(a: Array, b: Array) -> Array:
    """The angle of the rotation from each `a` to its `b`."""
    cosine = np.sum(a * b, axis=-1, keepdims=True)
    return 2 * np.arctan2(np.linalg.norm(b - cosine * a, axis=-1), np.abs(cosine[..., 0]))


def heading(start: Array, towards: Array) -> Array:
    """The unit direction in which the short way from `start` to `towards` sets out."""
    cosine = np.sum(start * towards, axis=-1, keepdims=True)
    return unit(np.copysign(1.0, cosine) * (towards - cosine * start))


def travel(start: Array, direction: Array, angle: Array | float) -> Array:
    """`start` turned by `angle` along a direction from `heading`."""
    half = 0.5 * np.asarray(angle)[..., None]
    return np.cos(half) * start + np.sin(half) * direction


def spread_evenly(count: int) -> Array:
    """Orientations that cover all rotations evenly: Alexa's super-Fibonacci spiral (2022)."""
    steps = np.arange(count) + 0.5
    inner, outer = np.sqrt(steps / count), np.sqrt(1 - steps / count)
    a, b = 2 * np.pi * steps / np.sqrt(2), 2 * np.pi * steps / _PSI
    return np.column_stack([inner * np.sin(a), inner * np.cos(a), outer * np.sin(b), outer * np.cos(b)])


def cells(points: Array, size: float) -> np.ndarray:
    """For each row, the number of its cell in a grid about `size` wide."""
    largest = np.take_along_axis(points, np.abs(points).argmax(axis=1)[:, None], axis=1)
    indices = np.rint(points * np.copysign(2 / size, largest)).astype(np.int16, order="C")
    return indices.view(np.int64).ravel()


def one_per_cell(points: Array, size: float) -> np.ndarray:
    """The first row in each of the `cells`."""
    return np.unique(cells(points, size), return_index=True)[1]
