"""Each limited joint's range as a wire cage, for RViz and the viewer to draw round it."""

from collections.abc import Mapping

import numpy as np

from avatar.body.arm_space import handedness
from avatar.body.description import body_urdf
from avatar.body.joint_rotations import R_CHEST_SIDEWAYS
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import compose, invert, pose
from avatar.kinematics.tree import Tree
from avatar.limits.joints import LIMITED, kind_of, limits_for
from avatar.limits.range_of_motion import RangeOfMotion

WITHIN, BEYOND = (0.0, 0.62, 0.45), (0.9, 0.2, 0.1)
"""The colours of a joint that is within its limit, and of one that is not."""

ANCHORS = {joint: joint.replace("wrist", "forearm").replace("neck", "neck_top") for joint in LIMITED}
"""The link that carries each joint. An outline tied to it keeps up with the body between redraws."""

_RADII = {"shoulder": 0.075, "wrist": 0.06, "neck": 0.11}  # as shares of the person's height


class LimitOutlines:
    """A net on a sphere round each joint, over the directions in which its limb can point at some twist.

    Attributes:
        segments: For each of `LIMITED`, lines `(N, 2, 3)` in metres, in the frame that `place` gives.
    """

    def __init__(self, user: User) -> None:
        self._tree, self._limits = Tree.from_text(body_urdf(user)), limits_for(user)
        cages = {limit: _cage(RangeOfMotion(limit)) for limit in set(self._limits.values())}
        self.segments = {
            joint: cages[limit] * (1, _sign(joint), 1) * _RADII[kind_of(joint)] * user.height
            for joint, limit in self._limits.items()
        }

    def place(self, angles: Mapping[str, float], anchored: bool = False) -> dict[str, tuple[Array, bool]]:
        """For each joint, its outline's pose and whether it is valid, given the body's angles by name.

        The pose is in the chest's frame or, if `anchored`, in that of the joint's link in `ANCHORS`.
        """
        links = dict(zip(self._tree.links, self._tree.poses(self._tree.configuration(angles)), strict=True))
        placed = {joint: self._place(joint, links) for joint in LIMITED}
        if not anchored:
            return placed
        return {j: (compose(invert(links[ANCHORS[j]]), T), valid) for j, (T, valid) in placed.items()}

    def _place(self, joint: str, links: Mapping[str, Array]) -> tuple[Array, bool]:
        side, sign = joint.partition("_")[0], _sign(joint)
        if joint == "neck":
            centre, limb, parent = links["neck_top"], links["head"], quat.IDENTITY
        elif kind_of(joint) == "shoulder":
            centre, limb, parent = (
                links[joint],
                links[f"{side}_upper_arm"],
                quat.mirror(R_CHEST_SIDEWAYS, sign),
            )
        else:
            centre, limb, parent = (
                links[f"{side}_hand"],
                links[f"{side}_hand"],
                quat.load(links[f"{side}_elbow"], 3),
            )
        rotation = quat.mirror(quat.relative(parent, quat.load(limb, 3)), sign)
        # The wrist's outline twists with the forearm.
        frame = links[f"{side}_forearm"][3:] if kind_of(joint) == "wrist" else parent
        return pose(centre[:3], frame), bool(self._limits[joint].contains(rotation))


def _sign(joint: str) -> float:
    return handedness(int(not joint.startswith("left")))


def _cage(motion: RangeOfMotion) -> Array:
    rims = [np.stack([curve[:-1], curve[1:]], axis=1) for curve in motion.outlines()]
    return np.concatenate([motion.net(), *rims])
