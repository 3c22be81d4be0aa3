"""Writing a skeleton's motion as BVH, in centimetres with y up and the body facing +z."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from avatar.core.files.output import writing
from avatar.core.jit import kernel
from avatar.core.types import Array, PathName
from avatar.geometry import Vec
from avatar.geometry import vector as vec

Y_UP = [1, 2, 0]
"""The x, y and z of animation tools are our y, z and x."""
_TURNS = "Zrotation Xrotation Yrotation"


@dataclass(frozen=True, eq=False)
class Bone:
    """One joint of a skeleton, in our axes and units. At rest every bone has the world's orientation.

    Attributes:
        parent: The name of the bone above, or None for the root.
        offset: From the parent at rest.
        turns: `(N, 4)`, each `R_parent_bone`.
        positions: `(N, 3)` in the parent's frame, for a bone that does not stay at `offset`.
        tip: The far end of a bone that has no children.
    """

    parent: str | None
    offset: Vec
    turns: Array
    positions: Array | None = None
    tip: Vec = (0.0, 0.0, 0.0)


def write_bvh(path: PathName, bones: Mapping[str, Bone], period: float) -> None:
    """Write `bones`, the root first, with `period` seconds between frames."""
    channels: list[Array] = []
    hierarchy = _hierarchy(bones, next(iter(bones)), channels)
    motion = ["MOTION", f"Frames: {len(channels[0])}", f"Frame Time: {period:.9f}"]
    # Polars writes rounded numbers several times as fast as it writes a fixed number of decimals.
    rows = pl.DataFrame([column.round(4) + 0.0 for values in channels for column in values.T], orient="col")
    with writing(path) as temporary, temporary.open("wb") as file:
        file.write("\n".join(["HIERARCHY", *hierarchy, *motion, ""]).encode())
        for part in rows.iter_slices():
            file.write(part.write_csv(include_header=False, separator=" ").encode())


def _hierarchy(bones: Mapping[str, Bone], name: str, channels: list[Array]) -> list[str]:
    """The lines of a bone and all below it. Their channels are appended in the same order."""
    bone = bones[name]
    inside = [_offset(bone.offset), f"CHANNELS 3 {_TURNS}"]
    if bone.positions is not None:
        inside[1] = f"CHANNELS 6 Xposition Yposition Zposition {_TURNS}"
        channels.append(100 * bone.positions[:, Y_UP])
    channels.append(np.degrees(_angles(np.ascontiguousarray(bone.turns[:, [*Y_UP, 3]]))))
    children = [child for child, other in bones.items() if other.parent == name]
    for child in children:
        inside += _hierarchy(bones, child, channels)
    if not children:
        inside += ["End Site", "{", f"\t{_offset(bone.tip)}", "}"]
    return [f"{'JOINT' if bone.parent else 'ROOT'} {name}", "{", *(f"\t{line}" for line in inside), "}"]


@kernel
def _angles(turns: Array) -> Array:
    """`(N, 3)` Euler angles, as in `_TURNS`. They never jump, since tools would interpolate through that."""
    angles, last = np.empty((len(turns), 3)), vec.ZERO
    for row in range(len(turns)):
        x, y, z, w = turns[row, 0], turns[row, 1], turns[row, 2], turns[row, 3]
        # Half the sum and half the difference of the outer angles. Gimbal lock spoils only the idle one.
        plus, minus = math.atan2(z + y, w + x), math.atan2(z - y, w - x)
        middle = 2 * math.atan2(math.hypot(z + y, w + x), math.hypot(z - y, w - x)) - math.pi / 2
        step = _shortest(last, (plus + minus, middle, plus - minus))
        twin = _shortest(last, (plus + minus + math.pi, math.pi - middle, plus - minus + math.pi))
        last = vec.add(last, twin if row and vec.norm(twin) < vec.norm(step) else step)
        vec.store(angles[row], last)
    return angles


@kernel
def _shortest(start: Vec, end: Vec) -> Vec:
    a, b, c = way = vec.sub(end, start)
    return vec.along(way, (np.rint(a / math.tau), np.rint(b / math.tau), np.rint(c / math.tau)), -math.tau)


def _offset(offset: Sequence[float]) -> str:
    return "OFFSET " + " ".join(f"{100 * offset[axis] + 0.0:.4f}" for axis in Y_UP)
