"""Triangles for the shapes of a URDF or a scene."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.core.types import Array
from avatar.geometry.poses import transform
from avatar.kinematics.description import Shape

Colour = tuple[int, int, int]
GREY: Colour = (190, 194, 200)

_AROUND = 24
_DOME = np.linspace(0.0, 0.5 * np.pi, 7)
_BOX_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_BOX_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_QUAD = np.array([(0, 1, 2), (0, 2, 3)])


class Mesh(NamedTuple):
    """Vertices `(N, 3)` and the faces `(M, 3)` that index them. A `flat` mesh is drawn with sharp edges."""

    vertices: Array
    faces: NDArray[np.int_]
    colour: Colour = GREY
    flat: bool = False


def shape_meshes(shape: Shape) -> list[Mesh]:
    """A shape in its link's frame: one mesh for each colour, and none if its file cannot be read."""
    meshes = list(_load(shape)) if shape.kind == "mesh" else [_primitive(shape.kind, shape.size)]
    if shape.rgba is not None and len(meshes) == 1:
        meshes = [meshes[0]._replace(colour=to_colour(shape.rgba))]
    return [mesh._replace(vertices=transform(shape.origin, mesh.vertices)) for mesh in meshes]


def to_colour(shares: ArrayLike) -> Colour:
    """From red, green and blue, and perhaps opacity, each from 0 to 1."""
    red, green, blue = (round(255 * part) for part in np.clip(np.asarray(shares)[:3], 0.0, 1.0).tolist())
    return red, green, blue


def merge(meshes: list[Mesh]) -> Iterator[Mesh]:
    """Join the meshes that look alike, since the page pays for each one."""
    for look in dict.fromkeys(mesh[2:] for mesh in meshes):
        group = [mesh for mesh in meshes if mesh[2:] == look]
        starts = np.cumsum([0, *(len(mesh.vertices) for mesh in group)])
        faces = np.concatenate([mesh.faces + start for mesh, start in zip(group, starts, strict=False)])
        yield group[0]._replace(vertices=np.concatenate([mesh.vertices for mesh in group]), faces=faces)


def _primitive(kind: str, size: tuple[float, ...]) -> Mesh:
    if kind == "box":
        return Mesh(_BOX_CORNERS * size, _BOX_SIDES[:, _QUAD].reshape(-1, 3), flat=True)
    radius, half = size[0], 0.0 if kind == "sphere" else 0.5 * size[1]
    if kind == "cylinder":
        top = np.array([(radius, half), (radius, half), (0.0, half)])  # the rim twice, to keep it sharp
    else:
        top = np.stack([radius * np.cos(_DOME), half + radius * np.sin(_DOME)], axis=1)
    return _lathe(np.concatenate([top[: None if half else 0 : -1] * (1, -1), top]))


def _lathe(profile: Array) -> Mesh:
    """Turn a profile `(N, 2)` of radius and height, from the bottom up, about z."""
    angle = np.linspace(0.0, 2.0 * np.pi, _AROUND, endpoint=False)
    radius, height = profile.T[:, :, None]
    vertices = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), axis=-1)
    here = np.arange(len(profile) * _AROUND).reshape(-1, _AROUND)
    beside = np.roll(here, -1, axis=1)
    quads = np.stack([here[:-1], beside[:-1], beside[1:], here[1:]], axis=-1)
    return Mesh(vertices.reshape(-1, 3), quads[..., _QUAD].reshape(-1, 3))


def _load(shape: Shape) -> Iterator[Mesh]:
    if shape.mesh is None:
        return
    import trimesh

    try:
        scene = trimesh.load_scene(shape.mesh)
        if shape.mesh.suffix.lower() == ".dae" and scene.units:
            scene = scene.convert_units("meters")
    except Exception:  # trimesh raises whatever its many parsers do; the caller draws something simpler
        return
    for part in scene.dump():
        if isinstance(part, trimesh.Trimesh) and len(part.faces):
            paint: Any = getattr(part.visual, "material", part.visual)
            red, green, blue = map(int, paint.main_color[:3]) if part.visual and part.visual.defined else GREY
            faces = part.faces if np.prod(shape.size) > 0 else part.faces[:, ::-1]
            yield Mesh(part.vertices * shape.size, faces, (red, green, blue), flat=True)
