"""From a preset's name, a robot file or a description to a `Robot`."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from avatar.core.errors import AvatarError, FileError
from avatar.geometry import vector as vec
from avatar.kinematics.description import Joint, Link, pose_from_rpy
from avatar.kinematics.source import find_file
from avatar.kinematics.tree import Tree
from avatar.robots.model.profile import MAPPINGS, ArmProfile, Profile, presets, read_profile
from avatar.robots.model.robot import Robot

MOUNTING = "mounting"
"""The root link that separately mounted arms are fixed to."""

_MOST_LIFT = 5  # m


def load_robot(
    robot: str | PathLike[str] = "demo",
    urdf: str | PathLike[str] | None = None,
    *,
    base: str | None = None,
    tip: str | None = None,
    left_tip: str | None = None,
    lift: float = 0.0,
    mapping: str | None = None,
    arguments: Mapping[str, str] | None = None,
    waist: bool = False,
    neck: bool = False,
) -> Robot:
    """A robot from a preset's name, a robot file, or a URDF, xacro or MJCF file. The rest override the file.

    Args:
        urdf: Your own description of a preset's robot, in any of those formats.
        base: The link that the arms are mounted on.
        tip, left_tip: The links that follow the operator's right hand and left.
        lift: Metres to raise the hands' targets by, in the body mapping, which it makes the default.
        mapping: `tool` or `body`.
        arguments: For xacro.
        waist, neck: Whether these follow the avatar's chest and head.
    """
    check_lift(lift)
    if mapping and mapping not in MAPPINGS:
        raise AvatarError(f"mapping is {mapping!r}, but must be {' or '.join(MAPPINGS)}")
    path = presets().get(str(robot), Path(robot))
    if not path.is_file():
        raise AvatarError(f"the robot {robot} is neither a file nor a preset ({', '.join(presets())})")
    profile = read_profile(path) if path.suffix.lower() in (".yaml", ".yml") else Profile(urdf=(path.name,))
    profile = replace(
        profile,
        left=_overridden(profile.left, left_tip, lift),
        right=_overridden(profile.right, tip, lift),
        base=base or profile.base,
        mapping=mapping or profile.mapping,
        waist=waist or profile.waist,
        neck=neck or profile.neck,
    )

    def read(arm: ArmProfile) -> tuple[Path, Tree]:
        file = Path(urdf) if urdf else _description(arm.urdf or profile.urdf, path)
        return file, Tree.from_file(file, {**profile.arguments, **arm.arguments, **(arguments or {})})

    if not any(arm.position for arm in profile.arms.values()):
        file, tree = read(ArmProfile(()))
        return Robot(tree, profile, file)
    files, trees = zip(*map(read, profile.arms.values()), strict=True)
    return Robot(*_mounted(trees, profile), files[0])


def check_lift(lift: float) -> None:
    """Refuse one that cannot be in metres."""
    if not abs(lift) <= _MOST_LIFT:
        raise AvatarError(f"lift must be in metres, from -{_MOST_LIFT} to {_MOST_LIFT}")


def _overridden(arm: ArmProfile | None, tip: str | None, lift: float) -> ArmProfile | None:
    if tip:
        arm = replace(arm or ArmProfile(()), tip=(tip,))
    return arm and replace(arm, offset=(*arm.offset[:2], arm.offset[2] + lift))


def _description(addresses: tuple[str, ...], path: Path) -> Path:
    if found := next(filter(None, (find_file(address, path.parent) for address in addresses)), None):
        return found
    tried = f" (tried {', '.join(addresses)})" if addresses else ""
    raise FileError(path, f"found no description{tried}; give the path of your robot's URDF, xacro or MJCF")


def _mounted(trees: tuple[Tree, ...], profile: Profile) -> tuple[Tree, Profile]:
    """One tree that holds each arm's own, and the profile in its names. Names that clash get their side."""
    parts, edges, arms = [Link(MOUNTING)], [], {}
    names = [{*tree.links, *(joint.name for joint in tree.edges)} for tree in trees]
    clash = sum(map(len, names)) > len(set().union(*names))
    for (side, arm), tree in zip(profile.arms.items(), trees, strict=True):
        prefix = f"{side}_" if clash else ""
        origin = pose_from_rpy(arm.position, arm.mount or vec.ZERO)
        parts += [replace(link, name=prefix + link.name) for link in tree.parts]
        edges.append(Joint(f"{side}_{MOUNTING}", "fixed", MOUNTING, prefix + tree.links[0], origin))
        edges += [joint.prefixed(prefix) for joint in tree.edges]
        arms[side] = replace(
            arm,
            tip=tuple(prefix + tip for tip in arm.tip),
            elbow=arm.elbow and prefix + arm.elbow,
            gripper=arm.gripper and {prefix + joint: ends for joint, ends in arm.gripper.items()},
        )
    profile = replace(profile, left=arms.get("left"), right=arms.get("right"), base=profile.base or MOUNTING)
    return Tree(trees[0].name, parts, edges), profile
