"""Writing a skeleton's motion as glTF 2.0: a skinned mesh in metres, with y up and the body facing +z."""

import base64
import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.core.errors import FileError
from avatar.core.files.output import writing
from avatar.core.types import Array, PathName
from avatar.formats.skeleton.bvh_writer import Y_UP, Bone

_COMPONENTS = {"<f4": 5126, "<u4": 5125, "<u2": 5123}
_TYPES = {(): "SCALAR", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}
_VERTICES, _INDICES = 34962, 34963
_LARGEST = 2**32 - 2**24  # Bytes: what a length of 32 bits leaves for the buffer.
_GAMMA = 2.2  # Colours are given in sRGB, and glTF's are linear.
_ROUGHNESS = 0.8


class Surface(NamedTuple):
    """Triangles that move with `bone`. `vertices` `(N, 3)` are in the rest pose, from the root's parent."""

    bone: str
    vertices: Array
    faces: NDArray[np.int_]
    colour: tuple[int, int, int]


@dataclass
class _Buffer:
    data: bytearray = field(default_factory=bytearray)
    views: list[dict[str, int]] = field(default_factory=list)
    accessors: list[dict[str, Any]] = field(default_factory=list)

    def add(self, values: ArrayLike, kind: str = "<f4", target: int = 0, bounded: bool = False) -> int:
        """The index of a new accessor for these rows."""
        rows = np.ascontiguousarray(values, kind)
        accessor = {"bufferView": len(self.views), "componentType": _COMPONENTS[kind], "count": len(rows)}
        bounds = {"min": rows.min(0).ravel().tolist(), "max": rows.max(0).ravel().tolist()} if bounded else {}
        self.accessors.append({**accessor, "type": _TYPES[rows.shape[1:]], **bounds})
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": rows.nbytes}
        self.views.append(view | ({"target": target} if target else {}))
        self.data += rows.data
        return len(self.views) - 1


def write_gltf(path: PathName, bones: Mapping[str, Bone], period: float, surfaces: Sequence[Surface]) -> None:
    """Write `bones`, parents first, with `period` seconds between frames. It is all in one file."""
    buffer, names, colours = _Buffer(), list(bones), list(dict.fromkeys(s.colour for s in surfaces))
    primitives = [
        _primitive(buffer, names, [surface for surface in surfaces if surface.colour == colour])
        | {"material": k}
        for k, colour in enumerate(colours)
    ]
    document = {
        "asset": {"version": "2.0", "generator": "avatar"},
        "scene": 0,
        "scenes": [{"nodes": [0, len(names)]}],
        "nodes": [*(_node(name, bones) for name in names), {"name": "Body", "mesh": 0, "skin": 0}],
        "meshes": [{"name": "Body", "primitives": primitives}],
        "materials": [_material(colour) for colour in colours],
        "skins": [_skin(buffer, bones)],
        "animations": [_animation(buffer, bones, period)],
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
    }
    if len(buffer.data) > _LARGEST:
        raise FileError(path, "would be larger than glTF's limit of 4 GiB")
    with writing(path) as temporary:
        _save(temporary, document, buffer.data, binary=Path(path).suffix.lower() != ".gltf")


def _node(name: str, bones: Mapping[str, Bone]) -> dict[str, Any]:
    children = [index for index, bone in enumerate(bones.values()) if bone.parent == name]
    node = {"name": name, "translation": [float(bones[name].offset[axis]) for axis in Y_UP]}
    return node | ({"children": children} if children else {})


def _skin(buffer: _Buffer, bones: Mapping[str, Bone]) -> dict[str, Any]:
    places: dict[str | None, Array] = {None: np.zeros(3)}
    for name, bone in bones.items():
        places[name] = places[bone.parent] + bone.offset
    inverses = np.tile(np.eye(4), (len(bones), 1, 1))  # Column after column.
    inverses[:, 3, :3] = [-places[name][Y_UP] for name in bones]
    return {"name": "Avatar", "joints": list(range(len(bones))), "inverseBindMatrices": buffer.add(inverses)}


def _animation(buffer: _Buffer, bones: Mapping[str, Bone], period: float) -> dict[str, Any]:
    times = buffer.add(np.arange(len(next(iter(bones.values())).turns)) * period, bounded=True)
    samplers: list[dict[str, int]] = []
    channels = []
    for node, bone in enumerate(bones.values()):
        moved = {} if bone.positions is None else {"translation": bone.positions[:, Y_UP]}
        for name, values in {"rotation": bone.turns[:, [*Y_UP, 3]], **moved}.items():
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": name}})
            samplers.append({"input": times, "output": buffer.add(values)})
    return {"name": "Motion", "samplers": samplers, "channels": channels}


def _primitive(buffer: _Buffer, names: list[str], surfaces: list[Surface]) -> dict[str, Any]:
    counts = [len(surface.vertices) for surface in surfaces]
    vertices = np.concatenate([surface.vertices for surface in surfaces])[:, Y_UP]
    starts = np.cumsum([0, *counts])
    faces = np.concatenate([surface.faces + start for surface, start in zip(surfaces, starts, strict=False)])
    first, second, third = vertices[faces.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces.T, np.cross(second - first, third - first))
    normals[~normals.any(axis=1)] = (0, 1, 0)  # Of a vertex whose faces have no area.
    weights = np.tile((1, 0, 0, 0), (len(vertices), 1))
    joints = weights * np.repeat([names.index(surface.bone) for surface in surfaces], counts)[:, None]
    attributes = {
        "POSITION": buffer.add(vertices, target=_VERTICES, bounded=True),
        "NORMAL": buffer.add(normals / np.linalg.norm(normals, axis=1, keepdims=True), target=_VERTICES),
        "JOINTS_0": buffer.add(joints, "<u2", _VERTICES),
        "WEIGHTS_0": buffer.add(weights, target=_VERTICES),
    }
    return {"attributes": attributes, "indices": buffer.add(faces.ravel(), "<u4", _INDICES)}


def _material(colour: tuple[int, int, int]) -> dict[str, Any]:
    linear = [(part / 255) ** _GAMMA for part in colour]
    look = {"baseColorFactor": [*linear, 1], "metallicFactor": 0, "roughnessFactor": _ROUGHNESS}
    return {"pbrMetallicRoughness": look}


def _save(path: Path, document: dict[str, Any], data: bytearray, binary: bool) -> None:
    inline = (
        {} if binary else {"uri": f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"}
    )
    text = json.dumps(document | {"buffers": [{"byteLength": len(data), **inline}]}).encode()
    if not binary:
        path.write_bytes(text)
        return
    text += b" " * (-len(text) % 4)
    chunks: list[bytes | bytearray] = [
        struct.pack("<I4s", len(text), b"JSON"),
        text,
        struct.pack("<I4s", len(data), b"BIN"),
        data,
    ]
    header = struct.Struct("<4sII")
    with path.open("wb") as file:
        file.writelines([header.pack(b"glTF", 2, header.size + sum(map(len, chunks))), *chunks])
