"""A solved recording as BVH, or as glTF with the body's shapes."""

from collections.abc import Iterable, Iterator

import numpy as np

from avatar.core.files.output import check_output
from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array, PathName
from avatar.core.user import User
from avatar.exports.humanoid import BONES, LINKS, PARENTS, Humanoid
from avatar.formats.skeleton.bvh_writer import Bone, write_bvh
from avatar.formats.skeleton.gltf_writer import Surface, write_gltf
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, transform
from avatar.kinematics.meshes import merge, shape_meshes
from avatar.pipeline import Poses

_TIPS = {
    "Head": (0.0, 0.0, 0.1),
    "LeftHand": (0.0, 0.095, 0.0),
    "RightHand": (0.0, -0.095, 0.0),
}  # Of height.
_USUAL_PERIOD = 1 / 30  # Seconds, for poses that have no rate.
_RIGID = 1e-6  # Metres by which a bone may slide and still need no position channels.
_STEADY = 0.1  # Periods by which times may be off a steady beat, as rounded ones are, and count as on it.


def write_animation(path: PathName, user: User, solved: Poses | Iterable[Poses]) -> None:
    """Write `solved`, which may come a block at a time, as `.bvh`, `.glb` or `.gltf`.

    It starts at zero and has a steady rate, with as many frames as were solved. Pauses are cut out.
    """
    suffix = check_output(path, (".glb", ".gltf", ".bvh"))
    humanoid, blocks = Humanoid(user), [solved] if isinstance(solved, Poses) else solved
    parts = [
        (np.atleast_1d(b.time), humanoid.local(np.atleast_2d(b.root), np.atleast_2d(b.joints), b.arms))
        for b in blocks
    ]
    local, period = _steady(*map(np.concatenate, zip(*parts, strict=True)))
    offsets = humanoid.rest - humanoid.rest[np.maximum(PARENTS, 0)]
    bones = {
        name: Bone(
            BONES[parent] if index else None,
            vec.load(offsets[index]),
            local[:, index, 3:],
            local[:, index, :3]
            if not index or np.abs(local[:, index, :3] - offsets[index]).max() > _RIGID
            else None,
            vec.scale(_TIPS.get(name, vec.ZERO), user.height),
        )
        for index, (name, parent) in enumerate(zip(BONES, PARENTS, strict=True))
    }
    if suffix == ".bvh":
        write_bvh(path, bones, period)
    else:
        write_gltf(path, bones, period, list(_surfaces(humanoid)))


def _steady(time: Array, poses: Array) -> tuple[Array, float]:
    """Poses `(N, bones, 7)` at even times, and the seconds between them. Quaternions keep their sign."""
    turns = poses[..., 3:]
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=-1) < 0, -1.0, 1.0), axis=0)[..., None]
    steps = np.diff(time)
    inside = (steps >= 0) & (steps <= TAKE_GAP)
    period = float(steps[inside].mean()) if steps[inside].any() else _USUAL_PERIOD
    beats = np.append(0, np.cumsum(np.where(inside & steps[inside].any(), steps / period, 1)))
    rows = np.arange(len(time))
    if np.abs(beats - rows).max() <= _STEADY:
        return poses, period
    places = np.interp(rows, beats, rows)
    before = places.astype(int)
    share = np.where(np.append(inside, False)[before], places - before, 0)[:, None, None]
    mixed = poses[before] * (1 - share) + poses[np.minimum(before + 1, rows[-1])] * share
    mixed[..., 3:] /= np.linalg.norm(mixed[..., 3:], axis=-1, keepdims=True)
    return mixed, period


def _surfaces(humanoid: Humanoid) -> Iterator[Surface]:
    """The URDF's shapes in the T-pose, each on the nearest bone above its link."""
    tree, bones = humanoid.tree, {link: bone for bone, link in LINKS.items()}
    T_hips_chest = compose((*humanoid.rest[BONES.index("Spine1")], 0, 0, 0, 1), humanoid.T_bone_link[0])
    for part, T_hips_link in zip(
        tree.parts, tree.poses(np.zeros(len(tree.joints)), T_hips_chest), strict=True
    ):
        bone = next(bones[tree.links[k]] for k in tree.path(part.name)[::-1] if tree.links[k] in bones)
        for mesh in merge([mesh for shape in part.visuals for mesh in shape_meshes(shape)]):
            yield Surface(bone, transform(T_hips_link, mesh.vertices), mesh.faces, mesh.colour)
