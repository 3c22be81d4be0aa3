"""A link's shapes as a simulation needs them: solids to touch, and few triangles to draw."""

import numpy as np

from avatar.core.types import Array
from avatar.kinematics.description import Link, Shape
from avatar.kinematics.meshes import Mesh, merge, shape_meshes

_LEAST_THICKNESS = 1e-4  # m: a flatter piece has no hull
_CELLS = 36  # across a link, when it is simplified: about a cell to a pixel or two of the cameras
_FEW_TRIANGLES = 600  # A mesh this small costs nothing to draw as it is.


def solid_shapes(link: Link) -> list[Shape]:
    """Its collision shapes or, if it has none that can be found, its visuals."""
    collisions, visuals = (
        [shape for shape in shapes if shape.kind != "mesh" or shape.mesh]
        for shapes in (link.collisions, link.visuals)
    )
    return collisions or visuals


def has_volume(points: Array) -> bool:
    """Whether points `(N, 3)` do not all lie in one plane."""
    return len(points) > 3 and np.linalg.eigvalsh(np.cov(points.T))[0] > _LEAST_THICKNESS**2


def appearance(link: Link) -> list[Mesh]:
    """Its visuals, or else its collision shapes, in its own frame: a simplified mesh for each colour."""
    meshes = [mesh for shape in link.visuals or link.collisions for mesh in shape_meshes(shape)]
    if not meshes:
        return []
    cell = np.linalg.norm(np.ptp(np.vstack([mesh.vertices for mesh in meshes]), axis=0)) / _CELLS
    simple = (
        _simplified(mesh, cell) if mesh.flat and len(mesh.faces) > _FEW_TRIANGLES else mesh
        for mesh in merge(meshes)
    )
    return [mesh for mesh in simple if len(mesh.faces) > 1]


def _simplified(mesh: Mesh, cell: float) -> Mesh:
    """Join the vertices that share a cell of a grid. Makers' meshes are too fine to draw without a GPU."""
    cells = ((mesh.vertices - mesh.vertices.min(axis=0)) / cell).astype(int)
    _, cluster = np.unique(np.ravel_multi_index(tuple(cells.T), (_CELLS + 1,) * 3), return_inverse=True)
    sums = np.column_stack([np.bincount(cluster, coordinate) for coordinate in mesh.vertices.T])
    faces = cluster[mesh.faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return mesh._replace(vertices=sums / np.bincount(cluster)[:, None], faces=np.unique(faces, axis=0))
