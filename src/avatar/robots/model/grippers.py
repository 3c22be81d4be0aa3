"""Finding a gripper's joints, and which end of each is open."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from avatar.core.types import Array
from avatar.geometry.poses import compose, invert, transform
from avatar.kinematics.tree import Tree
from avatar.robots.model.anatomy import RobotArm
from avatar.robots.model.joints import first_match, joints_above
from avatar.robots.model.profile import Numbers

_MOST_JAWS = 3  # independent joints; more make it a hand, whose fingers curl
_LEAST_STROKE = 0.002  # m: a joint that parts the jaws by less is a motor or a screw
_ONE_SIDED = (
    0.5  # A finger bends back by less than this share of its curl. A joint that does more spreads it.
)


def named_gripper(tree: Tree, driven: Sequence[str], named: Mapping[str, Numbers]) -> dict[str, Array]:
    """The open and closed value `(2,)` of each joint that a robot file names, within its limits.

    A pattern that matches nothing is no error, so that a preset serves with or without the gripper.
    """
    spare, found = [joint for joint in tree.joints if joint not in driven], {}
    for pattern, values in named.items():
        if "*" not in pattern or any(fnmatchcase(joint, pattern) for joint in tree.joints):
            column = tree.joints.index(first_match([pattern], spare, "spare joint"))
            found[tree.joints[column]] = np.clip(values, tree.lower[column], tree.upper[column])
    return found


def find_gripper(tree: Tree, arm: RobotArm, outlines: Sequence[Array]) -> dict[str, Array]:
    """The open and closed value `(2,)` of each independent joint with limits that lies beyond `arm`.

    Args:
        outlines: For each link, points `(N, 3)` of its shape, in its own frame.
    """
    carried = [
        link
        for link in tree.links
        if arm.joints[-1] in [joint.name for joint in joints_above(tree, link)[:-1]]
    ]
    fingers = {link: joints_above(tree, link)[-1].driver for link in carried}
    ends = {
        joint: np.array([tree.lower[column], tree.upper[column]])
        for column, joint in enumerate(tree.joints)
        if joint in fingers.values() and joint not in arm.joints
    }
    ends = {joint: both for joint, both in ends.items() if 0.0 < np.ptp(both) < np.inf}
    if len(ends) > _MOST_JAWS:
        ordered = {joint: both[np.argsort(np.abs(both))] for joint, both in ends.items()}
        return {
            joint: np.array([np.clip(0.0, *ends[joint]), curled])
            for joint, (back, curled) in ordered.items()
            if abs(back) < _ONE_SIDED * abs(curled) or back * curled > 0.0
        }
    found, shapes = {}, zip(outlines, tree.parts, strict=True)
    centres = np.array([points.mean(axis=0) if len(points) else link.centre[:3] for points, link in shapes])
    for joint, both in ends.items():
        links = [tree.index(link) for link, driver in fingers.items() if driver == joint]
        poses = tree.poses(tree.configuration({joint: both}))
        T_tip_link = compose(invert(poses[:, [tree.index(arm.tip)]]), poses[:, links])
        offsets = np.cross(transform(T_tip_link, centres[links]) - arm.wrist, arm.approach)
        spread = np.linalg.norm(offsets, axis=-1).mean(
            axis=-1
        )  # from the line along which the hand approaches
        if np.ptp(spread) > _LEAST_STROKE:
            found[joint] = both[np.argsort(-spread)]
    return found
