"""The body's URDF, sized for a person."""

import xacro

from avatar.core.user import User
from avatar.resources import resource

_LENGTHS = ("shoulder", "upper_arm", "forearm")


def body_urdf(user: User, prefix: str = "") -> str:
    """The URDF text of the upper body. `prefix` goes before each link's name, but no joint's."""
    lengths = dict(zip(_LENGTHS, map(repr, user.size), strict=True))
    for side, size in user.sides.items():
        lengths |= {f"{side}_{name}": repr(length) for name, length in zip(_LENGTHS, size, strict=True)}
    path = resource("urdf/avatar.urdf.xacro")
    document = xacro.process_file(str(path), mappings={"prefix": prefix, **lengths})
    return document.documentElement.toxml()  # without xacro's banner, which shows where we are installed
