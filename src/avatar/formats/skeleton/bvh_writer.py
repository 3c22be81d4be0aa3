"""Writing a skeleton's motion as BVH, in centimetres with y up and the body facing +z."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from avatar.core.files.output import writing
from avatar.core.types import Array, PathName
from avatar.geometry import Vec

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
    rows = pl.DataFrame([column for values in channels for column in values.T], orient="col")
    with writing(path) as temporary, temporary.open("wb") as file:
        file.write("\n".join(["HIERARCHY", *hierarchy, *motion, ""]).encode())
        for part in rows.iter_slices():
            file.write(part.write_csv(include_header=False, separator=" ", float_precision=4).encode())


def _hierarchy(bones: Mapping[str, Bone], name: str, channels: list[Array]) -> list[str]:
    """The lines of a bone and all below it. Their channels are appended in the same order."""
    bone = bones[name]
    inside = [_offset(bone.offset), f"CHANNELS 3 {_TURNS}"]
    if bone.positions is not None:
        inside[1] = f"CHANNELS 6 Xposition Yposition Zposition {_TURNS}"
        channels.append(100 * bone.positions[:, Y_UP])
    channels.append(np.degrees(_angles(bone.turns)))
    children = [child for child, other in bones.items() if other.parent == name]
    for child in children:
        inside += _hierarchy(bones, child, channels)
    if not children:
        inside += ["End Site", "{", f"\t{_offset(bone.tip)}", "}"]
    return [f"{'JOINT' if bone.parent else 'ROOT'} {name}", "{", *(f"\t{line}" for line in inside), "}"]


def _angles(turns: Array) -> Array:
    """`(N, 3)` Euler angles without jumps, which animation tools would interpolate through."""
    from scipy.spatial.transform import Rotation  # Slow to import.

    angles = Rotation.from_quat(turns[:, [*Y_UP, 3]]).as_euler("ZXY")
    twins = angles * (1, -1, 1) + np.pi
    direct, crossed = (np.cos(other[1:] - angles[:-1]).sum(axis=1) for other in (angles, twins))
    on_twin = np.cumsum(np.append(False, crossed > direct)) % 2 == 1
    return np.unwrap(np.where(on_twin[:, None], twins, angles), axis=0)


def _offset(offset: Sequence[float]) -> str:
    return "OFFSET " + " ".join(f"{100 * offset[axis] + 0.0:.4f}" for axis in Y_UP)
