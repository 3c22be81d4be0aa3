"""A robot, ready to be driven: its arms, its limits and what it must not hit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, compose, invert, pose, transform
from avatar.kinematics.axes import axis_lines
from avatar.kinematics.description import Joint, Link, Shape, pose_from_rpy
from avatar.kinematics.tree import Tree
from avatar.robots.collision.contacts import Obstacles
from avatar.robots.collision.shapes import RobotShapes
from avatar.robots.model.anatomy import RobotArm, measure_arm, study_arm
from avatar.robots.model.grippers import find_gripper, named_gripper
from avatar.robots.model.home import Skeleton
from avatar.robots.model.joints import arm_joints, first_match, neck_joints, waist_joints
from avatar.robots.model.limits import joint_limits
from avatar.robots.model.profile import Profile

ROOM = "room"

_UPRIGHT = 0.98  # the cosine within which an axis counts as vertical
_FOOT = 0.03  # m: a base's cables and locating pins may reach this far below the surface that it stands on
_WOOD = (0.62, 0.5, 0.38, 1.0)
_ASIDE, _ASIDE_PER_REACH = 0.7, 0.8  # from the avatar to a drawn robot: metres, and reaches more
_WORKING_HEIGHT = 1.05  # m: of a drawn robot's shoulder, unless it stands on the floor
_TABLE_LENGTH, _TABLE_AHEAD = 1.3, 0.35  # of the reach: a drawn table's length, and where its middle is
_THINNEST_TABLE = 0.01  # m


@dataclass(frozen=True, eq=False)
class BodyPart:
    """A driven waist or neck.

    Attributes:
        link: The chain's link that follows the avatar's chest or head.
        columns: The slice of `Robot.joints` that `joints` are.
        T_link_room: `(7,)` at the neutral pose. So `T_room_link @ T_link_room` is the part's motion from
            there: its turn in the room's axes, and what carries the arms' shoulders along.
    """

    link: str
    joints: tuple[str, ...]
    columns: slice
    T_link_room: Array


class Robot:
    """One arm or two. The room frame has the root link's origin and the operator's axes.

    Attributes:
        tree: The whole description, with its hard limits. `mount` is `T_room_root`.
        chain: The driven joints alone, in the room frame, with every other joint at its neutral value.
        joints: The names of the driven joints, in the order of every command.
        arms: A `RobotArm` for each. `columns` holds each one's slice of `joints`.
        waist, neck: A `BodyPart` if it is driven, and otherwise None.
        mapping: `tool` or `body`.
        home: `(joints,)` a bent, clear pose, in rad.
        limits: `(5, joints)`: lower, upper, speed, acceleration and jerk. `model.limits` names the rows.
        continuous: `(joints,)` whether a joint turns without end, so that its state may wrap.
        grippers: For each arm, the open and the closed value `(2,)` of each gripper joint.
        table: The height of the plane that the arms stay above, in metres; minus infinity for none.
    """

    def __init__(self, tree: Tree, profile: Profile, urdf: Path | None = None) -> None:
        self.tree, self.profile, self.urdf = tree, profile, urdf
        tips = _tips(tree, profile)
        arms = arm_joints(tree, list(tips.values()), profile.base)
        waist = waist_joints(tree, arms) if profile.waist else []
        neck = neck_joints(tree, arms, profile.head) if profile.neck else []
        names = [[joint.driver for joint in joints] for joints in arms]
        in_arms = {name for own in names for name in own}

        self.mount = np.array(pose_from_rpy(vec.ZERO, profile.mount))
        mounting = Joint(ROOM, "fixed", "", tree.links[0], tuple(self.mount))
        whole = Tree(
            tree.name, [Link(""), *tree.parts], [mounting, *(joint.softened() for joint in tree.edges)]
        )
        only_arms = whole.locked(set(tree.joints) - in_arms)
        driven = whole.locked(set(tree.joints) - in_arms - {joint.driver for joint in (*waist, *neck)})
        skeletons = {side: measure_arm(only_arms, tip, profile.arms[side]) for side, tip in tips.items()}
        self.chain = chain = driven.chain(*tips.values(), *(joint.child for joint in neck[-1:]))
        self.joints, self.continuous = chain.joints, np.isinf(chain.lower) & np.isinf(chain.upper)
        self.waist, self.neck = self._body_part(waist), self._body_part(neck)
        self.base = profile.base or only_arms.moving[0].parent
        self.T_base_room = invert(whole.pose(whole.neutral, self.base))

        self._shapes = RobotShapes(whole, chain, names, profile.clearance)
        ground = self._ground(list(skeletons.values()))
        self.table = ground if math.isnan(profile.table) else profile.table
        stands = all(_stands(only_arms, arm, ground) for arm in skeletons.values())
        shifted = any(any(arm.offset) for arm in profile.arms.values())  # which only the body mapping heeds
        self.mapping = profile.mapping or ("tool" if stands and not shifted else "body")
        tool_down = stands and self.mapping == "tool"
        settled = replace(
            profile, mapping=self.mapping, table=max(self.table, ground) if tool_down else self.table
        )
        self.arms = tuple(
            study_arm(only_arms, self._shapes.outlines, arm, side, settled, tool_down)
            for side, arm in skeletons.items()
        )
        self.columns = tuple(self._columns(arm.joints) for arm in self.arms)
        self.home = chain.configuration(
            {joint: value for arm in self.arms for joint, value in zip(arm.joints, arm.home, strict=True)}
        )
        self._check_placing()
        self.limits = joint_limits(chain, self.columns, profile)
        self.grippers = tuple(self._gripper(whole, arm) for arm in self.arms)

    def _columns(self, joints: Sequence[str]) -> slice:
        return slice(self.joints.index(joints[0]), self.joints.index(joints[-1]) + 1)

    def _body_part(self, joints: Sequence[Joint]) -> BodyPart | None:
        if not joints:
            return None
        link, names = joints[-1].child, tuple(dict.fromkeys(joint.driver for joint in joints))
        return BodyPart(link, names, self._columns(names), invert(self.chain.pose(self.chain.neutral, link)))

    def _ground(self, arms: Sequence[Skeleton]) -> float:
        """The height of the base, or of whatever hangs below it; none for an arm on a wall or ceiling."""
        base = float(invert(self.T_base_room)[2])
        lowest = self._shapes.lowest if self._shapes.lowest < base - _FOOT else base
        upright = transform(self.mount, vec.Z)[2] > _UPRIGHT
        above = all(arm.shoulder[2] > lowest + _FOOT for arm in arms)
        return float(lowest) if upright and above else -math.inf

    def _check_placing(self) -> None:
        shoulders = {arm.side: arm.shoulder[1] for arm in self.arms}
        if shoulders.get("left", math.inf) < shoulders.get("right", -math.inf):
            raise AvatarError(
                "the left arm is on the right: swap the tips or, if the robot faces backwards,"
                " turn it round in a robot file with `mount: [0, 0, 3.1416]`"
            )
        if self.hands(self.home)[:, 2].min() < self.table:
            raise AvatarError(f"the hand's home is not above the table at {self.table:g} m")

    def _gripper(self, whole: Tree, arm: RobotArm) -> dict[str, Array]:
        if (named := self.profile.arms[arm.side].gripper) is not None:
            return named_gripper(whole, self.joints, named)
        return find_gripper(whole, arm, self._shapes.outlines)

    def with_table(self, height: float) -> "Robot":
        """This robot over a table at `height` metres in the room frame, with a home that is above it."""
        return Robot(self.tree, replace(self.profile, table=height, mapping=self.mapping), self.urdf)

    def obstacles(self) -> Obstacles:
        """What the kernels of `collision.contacts` take. They write to it, so a controller needs its own."""
        return self._shapes.obstacles(self.table)

    def set_undriven(self, obstacles: Obstacles, joints: Mapping[str, float]) -> None:
        """Take measured values of undriven joints, such as legs, in rad or m. Others are ignored."""
        self._shapes.set_undriven(obstacles, joints)

    def describe_pair(self, pair: int) -> str:
        """What is in the way in the contact with this id: `the table`, or the name of a link."""
        return self._shapes.describe_pair(pair)

    @property
    def caveat(self) -> str:
        """What the user should be told about this robot, if anything."""
        guessed, notes = self._shapes.guessed, []
        if not any(link.visuals or link.collisions for link in self.tree.parts):
            notes.append("The description has no shapes, so they are guessed.")
        elif guessed:
            notes.append(
                f"Found no mesh for {len(guessed)} links, such as {guessed[0]}, so their shapes are guessed."
            )
        if self.mapping == "tool" and any(any(arm.offset) for arm in self.profile.arms.values()):
            notes.append("Live, the tool mapping follows changes, so lift and offset do nothing.")
        return " ".join(notes)

    @property
    def beside_avatar(self) -> Array:
        """`T_world_room` `(7,)` for drawing: to the avatar's right, on the floor or at a working height."""
        arm, lowest = self.arms[0], self.table if math.isfinite(self.table) else math.inf
        return pose(
            (0.0, -_ASIDE - _ASIDE_PER_REACH * arm.reach, max(-lowest, _WORKING_HEIGHT - arm.shoulder[2]))
        )

    @property
    def furniture(self) -> list[Shape]:
        """The table that the robot stands on, if any, in the world of `beside_avatar`."""
        _, y, z = self.beside_avatar[:3]
        height, reach = z + self.table, self.arms[0].reach
        width = reach + np.ptp([arm.shoulder[1] for arm in self.arms])
        centre = (_TABLE_AHEAD * reach, y, height / 2, *IDENTITY[3:])
        top = Shape("box", (_TABLE_LENGTH * reach, width, height), centre, rgba=_WOOD)
        return [top] if height > _THINNEST_TABLE else []

    def hands(self, q: Array) -> Array:
        """`T_room_tool` `(..., arms, 7)` for `q` `(..., joints)`: what follows the operator's hands."""
        tips = self.chain.poses(q)[..., [self.chain.index(arm.tip) for arm in self.arms], :]
        return compose(tips, [arm.tool for arm in self.arms])

    def elbows(self, q: Array) -> Array:
        """`(..., arms, 3)` in the room frame, in metres, for `q` `(..., joints)`."""
        links = self.chain.poses(q)[..., [self.chain.index(arm.elbow_link) for arm in self.arms], :]
        return transform(links, [arm.elbow for arm in self.arms])


def _tips(tree: Tree, profile: Profile) -> dict[str, str]:
    """Each side's tip, in the description's order."""
    if not profile.arms:
        leaves = [link for link in tree.links if link not in {joint.parent for joint in tree.edges}]
        raise AvatarError(f"name the link at the tip of each arm, such as: {', '.join(leaves)}")
    tips = {side: first_match(arm.tip, tree.links, "link") for side, arm in profile.arms.items()}
    if len(set(tips.values())) < len(tips):
        raise AvatarError("the left and right hands need a tip each")
    return dict(sorted(tips.items(), key=lambda item: tree.index(item[1])))


def _stands(tree: Tree, arm: Skeleton, ground: float) -> bool:
    """Whether `arm` turns about a vertical on a table or a pedestal, and does not hang from a body.

    A body rises above the shoulder and holds it out of reach of the ground. `tree` moves only the arms.
    """
    if math.isinf(ground) or abs(axis_lines(arm.chain, arm.chain.middle)[1][0, 2]) < _UPRIGHT:
        return False
    moving = {tree.index(joint.child) for joint in tree.moving}
    fixed = [moving.isdisjoint(tree.path(link)) for link in tree.links]
    return arm.shoulder[2] - ground < arm.reach or tree.poses(tree.neutral)[fixed, 2].max() < arm.shoulder[2]
