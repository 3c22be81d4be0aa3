"""How the shipped limit maps are made: recorded motion, the reaches that it lacks, and a margin."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.body.arm import elbow_towards
from avatar.body.arm_space import relaxed_shoulder
from avatar.body.joint_rotations import joint_rotations
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording, empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND
from avatar.core.types import Array
from avatar.core.user import User
from avatar.data.defects import STILL_WRIST
from avatar.formats.read import read_recording
from avatar.formats.skeleton.zeroing import forearm_in_hand
from avatar.geometry.poses import IDENTITY, pose
from avatar.limits import Limit, learn_limit
from avatar.limits.limit import KINDS
from avatar.limits.sphere import angle_between, heading, travel, unit
from avatar.limits.surface import Cloud, find_surface


class Recipe(NamedTuple):
    """The share of frames to leave out, which are mostly skeletons fitted badly, and degrees to widen by."""

    trim: float
    margin: float


RECIPES = {"shoulder": Recipe(0.005, 15.0), "wrist": Recipe(0.005, 20.0), "neck": Recipe(0.01, 5.0)}
"""Chosen by cross-validation over people, in `benchmarks/limits_shipped.py`."""

# A right wrist in the chest's frame, for a person of 1.72 m, and the way that the elbow points.
_REACHES = {
    "back pocket": ((-0.15, -0.15, -0.45), (-1.0, -1.0, 0.0)),
    "small of the back": ((-0.17, -0.07, -0.36), (-0.5, -1.0, 0.0)),
    "between the shoulder blades": ((-0.17, -0.04, -0.18), (-0.3, -0.7, -1.0)),
    "nape, elbow out": ((-0.10, -0.08, 0.15), (0.0, -1.0, 0.4)),
    "nape, elbow forward": ((-0.10, -0.08, 0.15), (1.0, -0.2, 0.7)),
    "over the shoulder": ((-0.14, -0.12, 0.08), (0.4, -0.2, 1.0)),
    "overhead": ((0.02, -0.15, 0.50), (0.5, -1.0, 0.0)),
    "other shoulder": ((0.10, 0.12, 0.02), (1.0, -0.3, -0.3)),
    "across the body": ((0.30, 0.18, 0.0), (0.3, -0.5, -1.0)),
}
# What a healthy adult manages in daily life, in degrees each way about x, y and z.
_EVERYDAY = {"wrist": ((-85, 85), (-65, 70), (-35, 20)), "neck": ((-35, 35), (-50, 55), (-70, 70))}
_PATHS = 60  # for each reach


def recorded_rotations(bags: Iterable[Path]) -> dict[str, Array]:
    """The rotations `(N, 4)` of each kind of joint. Wrists that never bend are left out.

    Nearly straight elbows count, although they show the twist badly: the solve meets the maps with them too.
    """
    found: dict[str, list[Array]] = {kind: [np.empty((0, 4))] for kind in KINDS}
    for recording in map(read_recording, bags):
        bends = np.vstack([forearm_in_hand(recording.frames, side) for side in range(2)])
        for kind in KINDS:
            if kind != "wrist" or np.nanstd(bends, axis=0).max() > 2 * STILL_WRIST:
                found[kind].append(joint_rotations(recording, kind, least_bend=0.0))
    joined = {kind: np.vstack(parts) for kind, parts in found.items()}
    return {kind: rows[np.isfinite(rows[:, 0])] for kind, rows in joined.items()}


def learn_shipped(kind: str, recorded: Array, recipe: Recipe) -> Limit:
    """A map for everyone, from one kind's `recorded_rotations`."""
    if not len(recorded):
        raise AvatarError(f"None of the recordings shows a moving {kind}")
    if kind == "neck":  # arms are mirrored onto one side; the neck is mirrored onto itself
        recorded = np.vstack([recorded, recorded * (-1, 1, -1, 1)])
    usual = recorded[find_surface(recorded, 0.0, recipe.trim).kept]
    goals = _shoulder_goals() if kind == "shoulder" else _everyday_goals(kind)
    # Each goal is reached by a smooth path from the recorded range, or it would be taken for a bad frame.
    starts = usual[Cloud(usual).nearest(goals)[1], None]
    angles = angle_between(starts, goals[:, None]) * np.linspace(0, 1, 20)
    paths = travel(starts, heading(starts, goals[:, None]), angles).reshape(-1, 4)
    return learn_limit(np.vstack([usual, paths]), margin=np.radians(recipe.margin), kind=kind)


def _shoulder_goals() -> Array:
    user, random = User.from_height(), np.random.default_rng(0)
    wrists, hints = np.repeat(np.array(list(_REACHES.values())), _PATHS, axis=0).transpose(1, 0, 2)
    wrists, hints = (
        wrists + random.uniform(-0.05, 0.05, wrists.shape),
        hints + random.uniform(-0.35, 0.35, hints.shape),
    )
    shoulder = relaxed_shoulder(user.size)
    elbows = [
        elbow_towards(shoulder, tuple(w), tuple(h), user.size) for w, h in zip(wrists, hints, strict=True)
    ]
    frames = empty_frames(len(wrists))
    frames[:, CHEST], frames[:, HAND + 1], frames[:, ELBOW + 1] = IDENTITY, pose(wrists), pose(elbows)
    return joint_rotations(
        Recording(np.arange(len(frames), dtype=float), frames, user), "right_shoulder", 0.0
    )


def _everyday_goals(kind: str) -> Array:
    """The surface of an egg with those extents. A wrist bends as far at any twist, so its is a barrel."""
    directions = unit(np.random.default_rng(0).normal(size=(20 * _PATHS, 3)))
    if kind == "wrist":
        directions[:, 1:] = unit(directions[:, 1:]) * (1 - directions[:, :1] ** 4) ** 0.25
    low, high = np.array(_EVERYDAY[kind]).T
    angles = directions * np.where(directions < 0, -low, high)
    return Rotation.from_euler("XYZ" if kind == "wrist" else "xyz", angles, degrees=True).as_quat()
