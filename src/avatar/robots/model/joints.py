"""Which of a robot's joints are driven: those of its arms and, on request, of its waist and neck."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile

from avatar.core.errors import AvatarError
from avatar.kinematics.description import Joint
from avatar.kinematics.tree import Tree

_MOST_JOINTS = 7  # in an arm, unless its base is named; then twice as many
_FEWEST_JOINTS = 4  # in a row, for a branch to count as a limb
_HEAD = re.compile("head|neck", re.IGNORECASE)


def first_match(patterns: Sequence[str], names: Sequence[str], kind: str) -> str:
    """The one of `names` that the first pattern to match anything means. `kind` is for messages."""
    for pattern in patterns:
        matches = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
        if len(matches) > 1:
            raise AvatarError(f"{pattern} could be any of {', '.join(matches)}; name one")
        if matches:
            return matches[0]
    raise AvatarError(f"the robot has no {kind} {' or '.join(patterns)}. It has: {', '.join(names)}")


def joints_above(tree: Tree, link: str) -> list[Joint]:
    """The moving joints from the root down to `link`."""
    return [joint for index in tree.path(link)[1:] if (joint := tree.edges[index - 1]).kind != "fixed"]


def arm_joints(tree: Tree, tips: Sequence[str], base: str) -> list[list[Joint]]:
    """For each tip, its arm: not a waist that carries another limb, a lift or rail, or a sliding finger."""
    chains = [tree.chain(tip, base=base or None).moving for tip in tips]
    arms = []
    for tip, chain in zip(tips, chains, strict=True):
        shared = {joint for other in chains if other is not chain for joint in other}
        own = [joint for joint in chain if joint not in shared]
        own = list(
            dropwhile(lambda joint: joint.kind == "prismatic", own if base else _below_fork(tree, own))
        )
        while own and own[-1].kind == "prismatic":
            own.pop()
        if not own:
            raise AvatarError(f"no joint moves {tip} alone")
        if base and len(own) > 2 * _MOST_JOINTS:
            raise AvatarError(f"an arm may have {2 * _MOST_JOINTS} joints, but has {len(own)} from {base}")
        arms.append(own if base else own[-_MOST_JOINTS:])
    return arms


def _below_fork(tree: Tree, chain: list[Joint]) -> list[Joint]:
    """The end of `chain`, after the last of its joints that carries another limb as well."""
    names, start = [joint.name for joint in chain], 0
    for other in tree.moving:
        path = [joint.name for joint in joints_above(tree, other.child)]
        common = [name for name in path if name in names]
        if common and min(len(path) - 1 - path.index(common[-1]), len(names) - len(common)) >= _FEWEST_JOINTS:
            start = max(start, len(common))
    return chain[start:]


def waist_joints(tree: Tree, arms: Sequence[Sequence[Joint]]) -> list[Joint]:
    """The revolute joints that carry all of `arms`."""
    above = [joints_above(tree, arm[0].child)[:-1] for arm in arms]
    waist = [joint for joint in above[0] if joint.kind == "revolute" and all(joint in own for own in above)]
    if not waist:
        raise AvatarError("found no waist: no revolute joint carries the arms")
    return waist


def neck_joints(tree: Tree, arms: Sequence[Sequence[Joint]], head: str) -> list[Joint]:
    """The revolute joints that move the link `head` and no arm. By default, a head or neck by name."""
    taken = {joint.name for arm in arms for joint in joints_above(tree, arm[-1].child)}
    named = [joint.child for joint in tree.moving if _HEAD.search(joint.name + joint.child)]
    heads = [first_match([head], tree.links, "link")] if head else named
    necks = (
        [joint for joint in joints_above(tree, link) if joint.kind == "revolute" and joint.name not in taken]
        for link in heads
    )
    if not (neck := max(necks, key=len, default=[])):
        raise AvatarError("found no joint that turns a head; name its link in a robot file with `head: LINK`")
    return neck
