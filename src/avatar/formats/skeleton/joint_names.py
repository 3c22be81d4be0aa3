"""Which joints of a skeleton are the head, chest, shoulders, elbows and hands.

Only the head and the wrists are found by name, since exporters disagree on the rest: `LeftShoulder` is
the collar bone in one file and the upper arm in the next. The others follow from the hierarchy.
"""

import re
from functools import lru_cache

import numpy as np

from avatar.core.errors import FileError
from avatar.core.parameter import SettingError
from avatar.core.roles import SIDES
from avatar.formats.roles_file import Roles, roles_path
from avatar.formats.skeleton.clip import Clip

_FILLER = {"jnt", "joint", "bone", "bind", "jt", "def", "skin"}
_GLUED = re.compile(r"^(left|right|[lr](?=hand|wrist))")


def find_joints(clip: Clip, roles: Roles) -> dict[str, int]:
    """The index of the joint for each of `ROLES`. Those named in `roles` are taken as given."""
    names = [joint.name.casefold() for joint in clip.joints]
    for role, name in roles.named.items():
        if name.casefold() not in names:
            raise SettingError(f"{clip.path} has no joint {name!r}. {_listed(clip)}", role)
    found = {role: names.index(name.casefold()) for role, name in roles.named.items()}
    parts = [name_parts(joint.name) for joint in clip.joints]
    if "head" not in found:
        found["head"] = _head(clip, parts)
    for side in SIDES:
        if f"{side}_hand" not in found:
            # Where a forearm is called the radius, the `wrist` is only its twisting half.
            order = ("hand", "wrist") if any("radius" in name for name in names) else ("wrist", "hand")
            found[f"{side}_hand"] = _named(clip, parts, side, order, f"{side} hand")
        for role, below in ((f"{side}_elbow", f"{side}_hand"), (f"{side}_shoulder", f"{side}_elbow")):
            if role not in found:
                found[role] = _bone_above(clip, parts, found[below], role)
    shared = set(clip.chain(found["left_shoulder"])[:-1]) & set(clip.chain(found["right_shoulder"])[:-1])
    if not shared:
        raise unmapped(clip, "its arms do not hang from one chest")
    return {"chest": max(shared), **found}


def unmapped(clip: Clip, cause: str) -> FileError:
    """The error that says how to name the joints."""
    lines = "".join(f"  {role}: JOINT\n" for role in ("head", "left_hand", "right_hand"))
    advice = (
        f"Name the joints in {roles_path(clip.path)}, like this:\n{lines}"
        "A hand's joint is its wrist. You may also name chest, left_shoulder, left_elbow and so on."
    )
    return FileError(clip.path, f"{cause}. {advice} {_listed(clip)}")


@lru_cache(maxsize=4096)
def name_parts(name: str) -> tuple[str, str]:
    """The side, or "", and the rest in lower case: `rig:LeftForeArm_01` gives `left` and `forearm`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", re.split("[:|]", name)[-1])]
    words = [part for word in words for part in _GLUED.sub(r"\1 ", word).split()]
    sides = {word: side for side in SIDES for word in (side, side[0]) if word in words}
    return next(iter(sides.values()), ""), "".join(w for w in words if w not in sides and w not in _FILLER)


def _named(clip: Clip, parts: list[tuple[str, str]], side: str, endings: tuple[str, ...], what: str) -> int:
    for ending in endings:
        for index, (its_side, core) in enumerate(parts):
            if its_side == side and core.endswith(ending) and not core.endswith(f"ik{ending}"):
                return index
    raise unmapped(clip, f"no joint has a name that means the {what}")


def _head(clip: Clip, parts: list[tuple[str, str]]) -> int:
    """The joint of that name, or else the end of the neck."""
    try:
        return _named(clip, parts, "", ("head", "skull"), "head")
    except FileError:
        necks = [index for index, (side, core) in enumerate(parts) if not side and core.endswith("neck")]
        ends = [k for k, joint in enumerate(clip.joints) if joint.parent in necks and not parts[k][0]]
        if not ends:
            raise
        return max(ends, key=lambda end: len(clip.chain(end)))


def _bone_above(clip: Clip, parts: list[tuple[str, str]], below: int, role: str) -> int:
    """The start of the bone that ends at `below`, passing over joints that only share out its twist."""
    chain = clip.chain(below)
    for index, parent in zip(chain[-2:0:-1], chain[-3::-1], strict=True):
        core = parts[index][1]
        continues = parts[index][0] != "" and parts[index] == parts[parent] and re.search("arm|elbow", core)
        helps = re.search("twist|roll|wrist", core)
        if not helps and not continues and not np.allclose(clip.rest(index), clip.rest(below)):
            return index
    raise unmapped(clip, f"no joint is where the {role.replace('_', ' ')} should be")


def _listed(clip: Clip) -> str:
    names = [joint.name for joint in clip.joints if joint.name]
    return f"Its joints are {', '.join(names[:150])}{', ...' * (len(names) > 150)}."
