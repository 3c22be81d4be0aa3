"""The avatar's limited joints, and the map in force for each."""

from functools import cache
from pathlib import Path

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.scratch import scratch_folder
from avatar.core.user import User
from avatar.limits.limit import KINDS, Limit

LIMITED = ("left_shoulder", "right_shoulder", "left_wrist", "right_wrist", "neck")
"""A left joint is mirrored onto the right before it meets its map, so any map suits either side."""

SHIPPED = {kind: Path(__file__).parent / "maps" / f"{kind}.safetensors" for kind in KINDS}


def kind_of(joint: str) -> str:
    """`shoulder`, `wrist` or `neck`. Those names are accepted too, and mean both sides."""
    if joint not in (*LIMITED, *KINDS):
        names = ", ".join(dict.fromkeys((*KINDS, *LIMITED)))
        raise AvatarError(f"There are no limits for a joint {joint!r}. The joints are {names}")
    return joint.rpartition("_")[2]


@cache
def shipped_limit(kind: str) -> Limit:
    """The map that ships for this kind of joint."""
    return Limit.load(SHIPPED[kind_of(kind)])


def limits_for(user: User) -> dict[str, Limit]:
    """The map for each of `LIMITED`: the user's own, for that side or both, or else the shipped one."""
    own = {}
    for joint, file in user.limits.items():
        path = file if isinstance(file, Path) else f"the limit map of {joint}"
        kind, own[joint] = (
            kind_of(joint),
            _held_limit(file, joint) if isinstance(file, bytes) else Limit.load(file),
        )
        if own[joint].kind not in ("", kind):
            raise FileError(
                path, f"is a map of the {own[joint].kind}, but the user file names it for {joint}"
            )
    return {j: own.get(j) or own.get(kind_of(j)) or shipped_limit(kind_of(j)) for j in LIMITED}


def _held_limit(data: bytes, joint: str) -> Limit:
    with scratch_folder() as folder:  # safetensors gives the metadata only of a file
        (folder / "map").write_bytes(data)
        try:
            return Limit.load(folder / "map")
        except FileError as error:
            raise FileError(f"the limit map of {joint}", error.cause) from None
