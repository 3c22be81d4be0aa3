"""A robot, ready to be driven: its arms, its limits and what it must not hit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import dropwhile
from os import PathLike
from pathlib import Path

import numpy as np
from transforms3d.euler import euler2quat

from avatar.core.errors import AvatarError, FileError
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.geometry.poses import IDENTITY, compose, invert, pose, transform
from avatar.kinematics.description import Joint, Link, Shape
from avatar.kinematics.source import find_file
from avatar.kinematics.tree import Tree
from avatar.robots.collision.clearance import robot_capsules, watched_pairs
from avatar.robots.model.anatomy import study_arm
from avatar.robots.model.profile import ArmProfile, Profile, presets, read_profile

ROOM = "room"
_WOOD = (0.62, 0.5, 0.38, 1.0)
_MOST_JOINTS, _MOST_LIFT = 7, 5
_UNSTATED_SPEED = 3.0
_TIME_TO_SPEED, _MOST_ACCELERATION = 0.1, 100.0


class Robot:
    """One arm or two. The room frame has the root link's origin and the operator's axes.

    Attributes:
        tree: The whole description. `mount` is `T_room_root`.
        chain: The arms alone, in the room frame. Every other joint is taken to be at its neutral value.
        joints: The names of the arms' joints, in the order of every command.
        columns: Each arm's slice of `joints`.
        limits: `(4, joints)`: lower, upper, speed and acceleration.
        grippers: For each arm, the open and the closed value of each gripper joint.
        table: The height of the plane that the arms stay above.
    """

    def __init__(self, tree: Tree, profile: Profile, urdf: Path | None = None) -> None:
        self.tree, self.profile, self.urdf = tree, profile, urdf
        if not profile.arms:
            leaves = [link for link in tree.links if link not in {joint.parent for joint in tree.edges}]
            raise AvatarError(f"name the link at the tip of each arm, such as: {', '.join(leaves)}")
        tips = {side: _first_match(arm.tip, tree.links, "link") for side, arm in profile.arms.items()}
        if len(set(tips.values())) < len(tips):
            raise AvatarError("the left and right hands need a tip each")
        driven = _arm_joints(tree, list(tips.values()), profile.base)
        self.mount = np.r_[0.0, 0.0, 0.0, np.roll(euler2quat(*profile.mount), -1)]
        mounting = Joint(ROOM, "fixed", "", tree.links[0], tuple(self.mount))
        placed = Tree(tree.name, [Link(""), *tree.parts], [mounting, *tree.edges])
        placed = placed.locked(set(tree.joints) - driven)
        self.chain = chain = placed.chain(*tips.values())
        self.joints = chain.joints
        self.base = profile.base or placed.moving[0].parent
        self.T_base_room = invert(placed.pose(placed.neutral, self.base))

        self.capsules = robot_capsules(placed, chain)
        self.table = self._ground() if math.isnan(profile.table) else profile.table
        self.arms = tuple(
            study_arm(placed, tip, side, profile.arms[side], self.table, profile.swivel == "mirror")
            for side, tip in sorted(tips.items(), key=lambda item: chain.index(item[1]))
        )
        shoulders = {arm.side: arm.shoulder[1] for arm in self.arms}
        if shoulders.get("left", math.inf) < shoulders.get("right", -math.inf):
            raise AvatarError(
                "the left arm is on the right: swap the tips or, if the robot faces backwards,"
                " turn it round in a robot file with `mount: [0, 0, 3.1416]`"
            )
        firsts = [self.joints.index(arm.joints[0]) for arm in self.arms]
        self.columns = tuple(map(slice, firsts, [*firsts[1:], len(self.joints)]))
        self.home = np.concatenate([arm.home for arm in self.arms])
        if self.hands(self.home)[:, 2].min() < self.table:
            raise AvatarError(f"the hand's home is not above the table at {self.table:g} m")
        self.limits = self._limits()
        self.pairs = watched_pairs(chain, self.capsules, self.table, self.home, profile.clearance)
        self.grippers = tuple(self._gripper(profile.arms[arm.side]) for arm in self.arms)

    def _ground(self) -> float:
        """The height of the base, or of whatever hangs below it; none for an arm on a wall or ceiling."""
        fixed = self.capsules["ends"][self.capsules["link"] == 0]
        lowest = min(invert(self.T_base_room)[2], fixed[:, 2::3].min(initial=math.inf))
        shoulder = self.chain.poses(self.chain.middle)[2, 2]
        upright = math.hypot(*self.mount[3:5]) < 0.1
        return float(lowest) if shoulder > lowest + 0.02 and upright else -math.inf

    def _limits(self) -> Array:
        profile, stated = self.profile, self.chain.speed
        unstated = math.inf if profile.speed else _UNSTATED_SPEED
        speed = np.where(np.isinf(stated), unstated, stated)
        speed = np.minimum(speed, self._per_joint("speed", profile.speed or (math.inf,)))
        acceleration = np.minimum(speed / _TIME_TO_SPEED, _MOST_ACCELERATION)
        if profile.acceleration:
            acceleration = self._per_joint("acceleration", profile.acceleration)
        return np.array([self.chain.lower, self.chain.upper, speed, acceleration])

    def _per_joint(self, key: str, values: Sequence[float]) -> Array:
        if len(values) not in (1, len(self.joints)) and any(
            len(values) != len(arm.joints) for arm in self.arms
        ):
            raise AvatarError(f"{key} needs one value, or one for each of {', '.join(self.joints)}")
        return np.resize(values, len(self.joints))

    def _gripper(self, arm: ArmProfile) -> dict[str, Array]:
        """A pattern that matches nothing is no error, so that a preset serves with or without the gripper."""
        tree, found = self.tree, {}
        for pattern, values in arm.gripper.items():
            if "*" in pattern and not any(fnmatchcase(joint, pattern) for joint in tree.joints):
                continue
            joint = _first_match(
                [pattern], [joint for joint in tree.joints if joint not in self.joints], "spare joint"
            )
            found[joint] = np.clip(
                values, *(limit[tree.joints.index(joint)] for limit in (tree.lower, tree.upper))
            )
        return found

    @property
    def caveat(self) -> str:
        """What the user should be told about this robot's collision shapes, if anything."""
        shapes = {link.name: link.collisions or link.visuals for link in self.tree.parts}
        lost = [
            name
            for name, own in shapes.items()
            if any(shape.kind == "mesh" and not shape.mesh for shape in own)
        ]
        if lost:
            return f"Found no mesh for {len(lost)} links, such as {lost[0]}, so their shapes are guessed."
        return "" if any(shapes.values()) else "The description has no shapes, so they are guessed."

    @property
    def beside_avatar(self) -> Array:
        """`T_world_room` for drawing: to the avatar's right, on the floor or else at a working height."""
        arm, lowest = self.arms[0], self.table if math.isfinite(self.table) else math.inf
        return pose((0.0, -0.7 - 0.8 * arm.reach, max(-lowest, 1.05 - arm.shoulder[2])))

    @property
    def furniture(self) -> list[Shape]:
        """The table that the robot stands on, if any, in the world of `beside_avatar`."""
        _, y, z = self.beside_avatar[:3]
        height, reach = z + self.table, self.arms[0].reach
        centre = (0.35 * reach, y, height / 2, *IDENTITY[3:])
        return [Shape("box", (1.3 * reach, reach, height), centre, rgba=_WOOD)] if height > 0.01 else []

    def hands(self, q: Array) -> Array:
        """`T_room_hand` `(..., arms, 7)` for `q` `(..., joints)`: what follows the operator's hands."""
        tips = self.chain.poses(q)[..., [self.chain.index(arm.tip) for arm in self.arms], :]
        return compose(tips, [arm.hand for arm in self.arms])

    def elbows(self, q: Array) -> Array:
        """`(..., arms, 3)` in the room frame."""
        links = self.chain.poses(q)[..., [self.chain.index(arm.elbow_link) for arm in self.arms], :]
        return transform(links, [arm.elbow for arm in self.arms])


def load_robot(
    robot: str | PathLike[str] = "demo",
    urdf: str | PathLike[str] | None = None,
    *,
    base: str | None = None,
    tip: str | None = None,
    left_tip: str | None = None,
    lift: float = 0.0,
) -> Robot:
    """A robot from a preset's name, a robot file, or a URDF or xacro file.

    The other arguments override the file. `tip` follows the operator's right hand, `left_tip` the left.
    `lift` raises the hands' targets by that many metres.
    """
    if not abs(lift) <= _MOST_LIFT:
        raise AvatarError(f"lift must be in metres, from -{_MOST_LIFT} to {_MOST_LIFT}")
    path = presets().get(str(robot), Path(robot))
    if not path.is_file():
        raise AvatarError(f"the robot {robot} is neither a file nor a preset ({', '.join(presets())})")
    is_profile = path.suffix.lower() in (".yaml", ".yml")
    profile = read_profile(path) if is_profile else Profile(urdf=(path.name,))
    arms = dict(profile.arms)
    for side, name in zip(SIDES, (left_tip, tip), strict=True):
        if name:
            arms[side] = replace(arms.get(side, ArmProfile(())), tip=(name,))
    arms = {side: replace(arm, offset=(*arm.offset[:2], arm.offset[2] + lift)) for side, arm in arms.items()}
    files = (find_file(address, path.parent) for address in profile.urdf)
    description = Path(urdf) if urdf else next(filter(None, files), None)
    if description is None:
        tried = f" (tried {', '.join(profile.urdf)})" if profile.urdf else ""
        raise FileError(
            path, f"found no description{tried}; give the path of your robot's URDF or xacro file"
        )
    profile = replace(profile, left=arms.get("left"), right=arms.get("right"), base=base or profile.base)
    return Robot(Tree.from_file(description, profile.arguments), profile, description)


def _first_match(patterns: Sequence[str], names: Sequence[str], kind: str) -> str:
    for pattern in patterns:
        matches = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
        if len(matches) > 1:
            raise AvatarError(f"{pattern} could be any of {', '.join(matches)}; name one")
        if matches:
            return matches[0]
    raise AvatarError(f"the robot has no {kind} {' or '.join(patterns)}. It has: {', '.join(names)}")


def _arm_joints(tree: Tree, tips: list[str], base: str) -> set[str]:
    """The joints to drive: not a waist that both arms share, a lift or rail, or a sliding finger."""
    chains = [tree.chain(tip, base=base or None).moving for tip in tips]
    shared = set(chains[0]) & set(chains[1]) if len(chains) == 2 else set()
    driven = set()
    for chain in chains:
        own = list(dropwhile(lambda joint: joint in shared or joint.kind == "prismatic", chain))
        while own and own[-1].kind == "prismatic":
            own.pop()
        if base and len(own) > 2 * _MOST_JOINTS:
            raise AvatarError(f"an arm may have {2 * _MOST_JOINTS} joints, but has {len(own)} from {base}")
        driven |= {joint.driver for joint in own[0 if base else -_MOST_JOINTS :]}
    if not driven:
        raise AvatarError(f"no joint moves {' or '.join(tips)} alone")
    return driven
