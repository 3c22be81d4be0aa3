"""Which way a skeleton's world, chest, head and hands point, whatever axes its exporter chose.

Most files have a rest pose that is a person standing, in which the directions can be read off. In the
rest, each bone lies along one of its own axes and the rest pose is a heap, so the motion has to tell.

Only choices among a few axes rest on the motion. All that is measured comes from the rest pose or the first
frame, so that later frames never change earlier poses.
"""

import re

import numpy as np
from transforms3d.quaternions import mat2quat

from avatar.core.roles import ROLES, SIDES
from avatar.core.types import Array
from avatar.formats.skeleton.clip import Clip
from avatar.formats.skeleton.joint_names import name_parts, unmapped
from avatar.geometry.poses import invert, pose, transform

AXES = dict(zip(("x", "y", "z", "-x", "-y", "-z"), np.vstack([np.eye(3), -np.eye(3)]), strict=True))
_PRONATION = np.radians(35)  # The forearm's usual turn from thumb-up.
_FLOOR = 0.12  # Metres from zero within which the lowest joint counts as on the floor.
_UNDERGROUND = -0.6  # Metres. Joints this low show that an axis is not the height.
_MOSTLY = 0.8  # The share of frames in which someone who stands is on the floor.
_TALL = 2.4  # Arm lengths from the lowest joint to the highest, which only a standing person spans.
_ALONG = 0.9  # The cosine (26°) above which two directions count as one.
_ROUGHLY_ALONG = 0.7  # The same (46°) for a spine, which leans.
_APART = 0.05  # Shoulder widths from the chest's joint at which a joint gives the spine a direction.
_BACKWARDS = -0.5  # The mean cosine between the feet and the chest's front that no twist of the spine gives.
_SAMPLE = 50  # Frames that are enough to see how someone usually stands.
_TINY = 1e-12  # A length that keeps a zero vector from being divided by zero.


class SkeletonAxes:
    """The opening of a clip whose joints have roles. Lengths are in the file's unit.

    Attributes:
        left, top: The axes of the chest's joint that point to the person's left and up the spine.
        stands: Whether the rest pose is a person standing.
    """

    def __init__(self, clip: Clip, joints: dict[str, int]) -> None:
        self.clip, self.joints = clip, joints
        T_joint_file = invert(clip.poses(joints["chest"]))
        left, right = (transform(T_joint_file[0], self._at(f"{side}_shoulder")[0]) for side in SIDES)
        width = np.linalg.norm(left - right)
        spine = (transform(T_joint_file, clip.poses(k)[:, :3]).mean(axis=0) for k in self._above_chest())
        rising = next((point for point in spine if np.linalg.norm(point) > _APART * width), left + right)
        self.left = _nearest_axis(left - right)
        self.top = _nearest_axis(_across(rising, self.left))
        if not width > 0 or abs(self.left @ self.top) > _ALONG:
            raise unmapped(clip, "its shoulders are not on either side of its neck")
        if self._toes_point_back():
            cause = "its toes point behind it, so it is mirrored or has left and right exchanged"
            raise unmapped(clip, cause)
        self.stands = self._rest_stands()
        self._level = (
            self._rest("left_shoulder") - self._rest("right_shoulder") if self.stands else left - right
        )

    def mounts(self) -> list[tuple[int, Array]]:
        """For each of `ROLES`, a joint and `T_joint_role`, which only turns."""
        turns = {
            "chest": _orientation(np.cross(self._level, self.top), self._level),
            "head": self._head_axes(),
        }
        joints = dict(self.joints)
        for side in SIDES:
            joints[f"{side}_hand"] = self._bending_joint(self.joints[f"{side}_hand"])
            turns[f"{side}_hand"] = self._hand_axes(side, self.clip.poses(joints[f"{side}_hand"]))
        return [(joints[role], pose(orientation=turns[role]) if role in turns else pose()) for role in ROLES]

    def arm_length(self) -> float:
        """The mean length from shoulder to elbow to wrist."""
        arms = np.array(
            [[self._at(f"{s}_{part}")[0] for part in ("shoulder", "elbow", "hand")] for s in SIDES]
        )
        return float(2 * np.linalg.norm(np.diff(arms, axis=1), axis=-1).mean())

    def up(self, unit: float) -> Array:
        """The file's vertical: the rest pose's or y, unless the person clearly stands along another axis."""
        resting = self.top if self.stands else AXES["y"]
        spine = _directions(self.clip.poses(self.joints["chest"]), self.top).mean(axis=0)
        moving = max((AXES["y"], AXES["z"]), key=lambda axis: axis @ spine)
        if spine @ moving < _ROUGHLY_ALONG or moving @ resting > _ALONG:
            return resting
        if not self.stands or resting[1:].sum() < _ALONG:
            return moving
        # Someone who lies down also has their spine along another axis, but no floor under their feet.
        sample = self.clip[:: 1 + len(self.clip) // _SAMPLE]
        points = unit * np.array([sample.poses(k)[:, :3] for k in range(len(sample.joints))])
        heights, widths = points @ moving, points @ resting
        tall = np.median(np.ptp(heights, axis=0)) > _TALL * unit * self.arm_length()
        on_floor = (np.abs(heights.min(axis=0)) < _FLOOR).mean() > _MOSTLY
        return moving if (tall and on_floor) or np.median(widths.min(axis=0)) < _UNDERGROUND else resting

    def world(self, up: Array) -> Array:
        """`T_world_file`. The rest pose faces +x if it stands along `up`."""
        left = self.left if self.stands and self.top @ up > _ALONG else np.roll(np.abs(up), -1)
        return invert(pose(orientation=_orientation(np.cross(left, up), left)))

    def _at(self, role: str) -> Array:
        return self.clip.poses(self.joints[role])[:, :3]

    def _rest(self, role: str) -> Array:
        return self.clip.rest(self.joints[role])

    def _above_chest(self) -> list[int]:
        below = self.clip.chain(self.joints["chest"])
        return [index for index in self.clip.chain(self.joints["head"]) if index not in below]

    def _toes_point_back(self) -> bool:
        """Whether the feet usually point away from where the chest faces."""
        joints, sample = self.clip.joints, self.clip[:: 1 + len(self.clip) // _SAMPLE]
        feet = [k for k, joint in enumerate(joints) if re.search("foot$|ankle$", name_parts(joint.name)[1])]
        toes = [(joint.parent, k) for k, joint in enumerate(joints) if joint.parent in feet]
        forward = _directions(sample.poses(self.joints["chest"]), np.cross(self.left, self.top))
        cosines = [
            (_unit(sample.poses(toe)[:, :3] - sample.poses(foot)[:, :3]) * forward).sum(axis=1)
            for foot, toe in toes
        ]
        return bool(cosines) and bool(np.mean(cosines) < _BACKWARDS)

    def _rest_stands(self) -> bool:
        """Whether the arms rest as mirror images, out to the side or down, with the head above."""
        left, right = (_unit(self._rest(f"{s}_hand") - self._rest(f"{s}_shoulder")) for s in SIDES)
        mirrored = right - 2 * (right @ self.left) * self.left
        head = _unit(self._rest("head") - self._rest("chest"))
        return bool(
            left @ mirrored > _ALONG
            and left @ (self.left - self.top) > 0.5
            and head @ self.top > _ROUGHLY_ALONG
        )

    def _head_axes(self) -> Array:
        left, top = self.left, self.top
        if not self.stands:
            T_file_joint, T_file_chest = (self.clip.poses(self.joints[role]) for role in ("head", "chest"))
            left, top = (_usual_direction(T_file_joint, _directions(T_file_chest, v)) for v in (left, top))
            top = _nearest_axis(top)
            left = _nearest_axis(_across(left, top))
        return _orientation(np.cross(left, top), left)

    def _bending_joint(self, wrist: int) -> int:
        """Some files bend the wrist at a second joint in the same place."""
        for index, joint in enumerate(self.clip.joints):
            there = joint.parent == wrist and not any(joint.offset)
            if there and joint.turns and "thumb" not in joint.name.lower():
                wrist = index
        return wrist

    def _hand_axes(self, side: str, T_file_joint: Array) -> Array:
        if self.stands:
            fingers = _unit(self._rest(f"{side}_hand") - self._rest(f"{side}_elbow"))
            thumb = np.cross(self.left, self.top)
        else:
            forearm = self._at(f"{side}_hand") - self._at(f"{side}_elbow")
            fingers = _nearest_axis(_usual_direction(T_file_joint, forearm))
            thumb = _nearest_axis(_across(self._usual_thumb(side, T_file_joint, forearm), fingers))
        knuckles = self._knuckle_line(self.joints[f"{side}_hand"], T_file_joint)
        thumb = thumb if knuckles is None else knuckles
        return _orientation(fingers, _across(-thumb if side == "left" else thumb, fingers))

    def _knuckle_line(self, wrist: int, T_file_joint: Array) -> Array | None:
        """From the little finger to the index finger, in the hand's frame, if the skeleton has them."""
        cores = [name_parts(joint.name)[1] for joint in self.clip.joints]
        knuckles = []
        for finger in ("index", "pinky|little"):
            named = (k for k, core in enumerate(cores) if re.search(finger, core))
            knuckles += [k for k in named if wrist in self.clip.chain(k)][:1]
        if len(knuckles) < 2:
            return None
        line = self.clip.poses(knuckles[0])[0, :3] - self.clip.poses(knuckles[1])[0, :3]
        return _directions(invert(T_file_joint[0]), line) if line.any() else None

    def _usual_thumb(self, side: str, T_file_joint: Array, forearm: Array) -> Array:
        """With nothing else to go by, take the forearm's mean twist to be the usual one."""
        hinge = np.cross(self._at(f"{side}_elbow") - self._at(f"{side}_shoulder"), forearm)
        inward = hinge if side == "left" else -hinge
        thumb = np.cos(_PRONATION) * np.cross(hinge, _unit(forearm)) + np.sin(_PRONATION) * inward
        return _directions(invert(T_file_joint), thumb).mean(axis=0)


def _usual_direction(T_a_b: Array, vectors_a: Array) -> Array:
    """The mean direction `(3,)` in frame b of vectors `(N, 3)` in frame a."""
    return _unit(_directions(invert(T_a_b), _unit(vectors_a)).mean(axis=0))


def _directions(T_a_b: Array, vectors_b: Array) -> Array:
    return transform(pose(orientation=T_a_b[..., 3:]), vectors_b)


def _unit(v: Array) -> Array:
    return v / np.maximum(np.linalg.norm(v, axis=-1, keepdims=True), _TINY)


def _across(v: Array, axis: Array) -> Array:
    return v - (v @ axis) * axis


def _nearest_axis(v: Array) -> Array:
    return max(AXES.values(), key=lambda axis: axis @ v)


def _orientation(x: Array, y: Array) -> Array:
    """The quaternion of the frame with these axes, which are at right angles."""
    x, y = _unit(x), _unit(y)
    return np.roll(mat2quat(np.column_stack([x, y, np.cross(x, y)])), -1)
