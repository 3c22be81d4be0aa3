"""Capsules that enclose a link's shapes. A capsule is `(7,)`: both ends of its axis, then its radius."""

import hashlib
import itertools
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.output import writing
from avatar.core.types import Array
from avatar.geometry.poses import transform
from avatar.kinematics.description import Link, Shape

_VERSION = 1
_MOST_STRIPS = 8


def link_capsules(link: Link, width: float) -> Array:
    """`(N, 7)` in the link's frame, around its collision shapes or else its visuals.

    A shape wider than `width` is cut into strips, since one capsule would bulge too far.
    """
    found = [np.empty((0, 7))]
    for shape in _usable(link.collisions) or _usable(link.visuals):
        capsules = _shape_capsules(shape, width)
        ends = transform(shape.origin, capsules[:, :6].reshape(-1, 3))
        found.append(np.column_stack([ends.reshape(-1, 6), capsules[:, 6]]))
    return np.concatenate(found)


def _usable(shapes: tuple[Shape, ...]) -> list[Shape]:
    return [shape for shape in shapes if shape.kind != "mesh" or shape.mesh]


def _shape_capsules(shape: Shape, width: float) -> Array:
    if shape.mesh:
        return _mesh_capsules(shape.mesh, shape.size, width)
    if shape.kind == "sphere":
        return np.array([[0, 0, 0, 0, 0, 0, *shape.size]], float)
    if shape.kind == "box":
        grid = np.array(list(itertools.product(np.linspace(-0.5, 0.5, 17), repeat=3)))
        return enclose(grid * shape.size, width)
    radius, length = shape.size
    if shape.kind == "capsule" or length > radius:
        return np.array([[0, 0, -length / 2, 0, 0, length / 2, radius]])
    ring = np.exp(2j * np.pi * np.arange(64) / 64)
    disc = np.outer(np.linspace(0, radius, 9), ring).ravel()
    return enclose(np.array([(at.real, at.imag, z) for at in disc for z in (-length / 2, length / 2)]), width)


def _mesh_capsules(mesh: Path, scale: tuple[float, ...], width: float) -> Array:
    """Kept in the user's cache, because importing the mesh reader takes longer than all else together."""
    key = hashlib.sha256(repr((_VERSION, scale, width)).encode() + mesh.read_bytes()).hexdigest()
    cached = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "avatar", "hulls", f"{key}.npy")
    with suppress(OSError, ValueError, EOFError):
        return np.load(cached)
    import trimesh

    try:
        surface = trimesh.load_mesh(mesh, process=False, skip_materials=True)
        points = np.vstack([surface.vertices, trimesh.sample.sample_surface(surface, 4000, seed=0)[0]])
    except Exception as error:  # Each format's reader has errors of its own.
        raise FileError(mesh, f"cannot be read as a mesh: {error}") from error
    capsules = enclose(points * scale * _unit(surface.units), width)
    with suppress(OSError), writing(cached) as temporary:
        np.save(temporary, capsules)
    return capsules


def _unit(units: str | None) -> float:
    from trimesh.units import unit_conversion

    return unit_conversion(units, "meters") if units else 1.0


def enclose(points: Array, width: float) -> Array:
    """Capsules `(N, 7)` that hold all `points`, lying along their longest principal axis."""
    axes = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
    # Where two spreads are alike their directions are arbitrary, and the shape's own axes fit better.
    own = np.eye(3)[:, np.argsort(-np.ptp(points, axis=0))]
    axes = min(own, axes, key=lambda frame: np.ptp(points @ frame, axis=0).prod())
    local = points @ axes
    widths = np.ptp(local[:, 1:], axis=0) + 1e-9
    counts = np.clip(np.ceil(widths / width), 1, _MOST_STRIPS)
    strips = np.floor((local[:, 1:] - local[:, 1:].min(axis=0)) / widths * counts) @ (1, _MOST_STRIPS)
    return np.array([_capsule(local[strips == strip], axes) for strip in np.unique(strips)])


def _capsule(local: Array, axes: Array) -> Array:
    centre = (local[:, 1:].min(axis=0) + local[:, 1:].max(axis=0)) / 2
    squares = ((local[:, 1:] - centre) ** 2).sum(axis=1)
    cap = np.sqrt(squares.max() - squares)
    ends = sorted([(local[:, 0] + cap).min(), (local[:, 0] - cap).max()])
    return np.array([*(axes @ (ends[0], *centre)), *(axes @ (ends[1], *centre)), np.sqrt(squares.max())])
