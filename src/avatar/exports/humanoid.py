"""The body as the skeleton that animation tools expect: a bone for each limb, all unrotated in a T-pose."""

import numpy as np

from avatar.body.description import body_urdf
from avatar.body.joints import JOINTS
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import compose, invert, pose, transform
from avatar.kinematics.tree import Tree

_ARM = {"Shoulder": "collar", "Arm": "upper_arm", "ForeArm": "forearm", "Hand": "hand"}
LINKS = {
    "Spine1": "chest",
    "Neck": "neck",
    "Head": "head_pitch_link",
    **{side.title() + bone: f"{side}_{link}" for side in SIDES for bone, link in _ARM.items()},
}
"""The link that each bone from the chest up turns with."""
BONES = ("Hips", "Spine", *LINKS)
PARENTS = (-1, 0, 1, 2, 3, 2, 5, 6, 7, 2, 9, 10, 11)
"""Of each of `BONES`, by index."""

# As shares of standing height: from the hips to the waist, from there to the ribs, and on to the chest.
_SPINE = (0.06, 0.09, 0.12)
_CHEST = BONES.index("Spine1")
_ARM_BONES = [BONES.index(side.title() + bone) for bone in ("Arm", "ForeArm", "Hand") for side in SIDES]


class Humanoid:
    """One person's skeleton. Nothing tracks the hips: they stay upright, and the waist takes half the lean.

    Attributes:
        tree: The body's links.
        rest: `(len(BONES), 3)` metres from the hips to each bone in the T-pose.
        T_bone_link: `(len(LINKS), 7)`, which is constant.
    """

    def __init__(self, user: User) -> None:
        self.tree = Tree.from_text(body_urdf(user))
        self._joints = [JOINTS.index(joint) for joint in self.tree.joints]
        self._links = [self.tree.index(link) for link in LINKS.values()]
        self._spine = np.outer(_SPINE, (0.0, 0.0, user.height))
        self.T_bone_link = pose(orientation=self.tree.poses(np.zeros(len(self._joints)))[self._links, 3:])
        self.T_bone_link[0, :3] = self._spine[-1]
        self._T_link_bone = invert(self.T_bone_link)
        self.rest = self.world(pose(self._spine.sum(axis=0)), np.zeros(len(JOINTS)))[:, :3]

    def world(self, root: Array, joints: Array) -> Array:
        """`T_world_bone` `(..., len(BONES), 7)`, for `Poses.root` `(..., 7)` and `Poses.joints`."""
        bones = np.empty((*root.shape[:-1], len(BONES), 7))
        links = self.tree.poses(joints[..., self._joints], root)[..., self._links, :]
        bones[..., _CHEST:, :] = compose(links, self._T_link_bone)
        heading = _unit(root[..., 3:] * (0, 0, 1, 1))
        for bone, turn in ((_CHEST - 1, _unit(heading + root[..., 3:])), (0, heading)):
            bones[..., bone, :] = pose(bones[..., bone + 1, :3], turn)
            bones[..., bone, :3] = transform(bones[..., bone, :], -self._spine[bone])
        return bones

    def local(self, root: Array, joints: Array, arms: Array) -> Array:
        """Like `world`, but `T_parent_bone` for all but the hips.

        The arms' bones start at `Poses.arms` `(..., 3, 2, 3)`, since a size that is being learnt changes.
        """
        bones = self.world(root, joints)
        bones[..., _ARM_BONES, :3] = arms.reshape(*root.shape[:-1], -1, 3)
        bones[..., 1:, :] = compose(invert(bones[..., PARENTS[1:], :]), bones[..., 1:, :])
        return bones


def _unit(turns: Array) -> Array:
    """A chest that is exactly upside down has no heading, and gets the world's."""
    lengths = np.linalg.norm(turns, axis=-1, keepdims=True)
    return np.divide(
        turns, lengths, out=np.broadcast_to(quat.IDENTITY, turns.shape).copy(), where=lengths > 0
    )
