"""What the name of a column, topic or frame says: `HMDPosX`, `left_controller.rot.w`, `lhand_qz`."""

import re
from dataclasses import dataclass
from functools import lru_cache

from avatar.core.roles import SIDES
from avatar.formats.logs.conventions import LENGTHS

POSITION, ROTATION, QUATERNION, ANGLE = "position", "rotation", "quaternion", "angle"
"""What a column is part of. A `ROTATION` is a quaternion if it has four columns, and otherwise angles."""
HEADERS = 16
"""How many headers' meanings are remembered. The files of a data set share a few."""
CONTROLLERS = frozenset(("controller", "ctrl", "ctl", "con", "touch", "wand", "grip"))

_KINDS = {
    **dict.fromkeys(("position", "pos", "p", "location", "loc", "translation", "trans", "t"), POSITION),
    **dict.fromkeys(("rotation", "rot", "r", "orientation", "orient", "ori", "or", "o"), ROTATION),
    **dict.fromkeys(("quaternion", "quat", "q"), QUATERNION),
    **dict.fromkeys(("euler", "eul", "angles", "angle"), ANGLE),
}
_PARTS = {
    **dict.fromkeys(("head", "hmd", "headset", "camera", "cam", "viewer"), "head"),
    **dict.fromkeys(("chest", "torso", "sternum", "thorax"), "chest"),
    **dict.fromkeys(("hand", "wrist", *CONTROLLERS), "hand"),
    "elbow": "elbow",
    "shoulder": "shoulder",
}
_SIDES = {word: side for side in SIDES for word in (side, side[0])}
_UNITS = {
    **{unit: unit for unit in LENGTHS},
    **dict.fromkeys(("metres", "meters"), "m"),
    **dict.fromkeys(("inch", "inches"), "in"),
    **dict.fromkeys(("deg", "degrees"), "degrees"),
    **dict.fromkeys(("rad", "radians"), "radians"),
}
_TURNS = ("yaw", "pitch", "roll")
_COMPONENTS = (*"xyzw", *_TURNS)
_FILLERS = frozenset(
    "anchor data device field global local main oculus ovr pose quest tracked tracker tracking transform "  # noqa: SIM905
    "unity vive vr world xr".split()
)
_OTHERS = frozenset(
    "acc accel acceleration angular ankle center centre dir direction eye finger foot force forward gaze "  # noqa: SIM905
    "heel hip hips index knee leg pelvis target thumb tip toe vel velocity waist".split()
)
_WORDS = sorted({*_KINDS, *_PARTS, *_SIDES, *_UNITS, *_COMPONENTS, *_FILLERS, *_OTHERS}, key=len)[::-1]
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_LONGEST = 120  # Characters of a name that are looked at.


@dataclass(frozen=True)
class Device:
    """The words that the columns of one pose share."""

    words: tuple[str, ...]

    @property
    def role(self) -> str | None:
        """The role that the words name, whatever else they say. A side alone means that hand."""
        sides = {_SIDES[word] for word in self.words if word in _SIDES}
        parts = {_PARTS[word] for word in self.words if word in _PARTS} or {"hand"}
        if self.is_other or len(parts) > 1 or len(sides) != (not parts & {"head", "chest"}):
            return None
        return "_".join([*sides, *parts])

    @property
    def unknown(self) -> tuple[str, ...]:
        """The words that may make it something else, as in `left_hand_ghost`."""
        return tuple(w for w in self.words if w not in _PARTS and w not in _SIDES and w not in _FILLERS)

    @property
    def is_other(self) -> bool:
        """Whether it is known to be no role's pose, such as a foot's or a velocity."""
        return not _OTHERS.isdisjoint(self.words)

    def __str__(self) -> str:
        return "_".join(self.words)


@dataclass(frozen=True)
class Name:
    """One column's name.

    Attributes:
        component: `x`, `y`, `z`, `w`, `yaw`, `pitch`, `roll` or a digit; empty if it is no part of a pose.
        unit: A key of `LENGTHS`, `degrees` or `radians`, if it names one.
    """

    device: Device
    kind: str
    component: str
    unit: str


@lru_cache(maxsize=4096)
def parse_name(name: str) -> Name:
    """Letter case, punctuation and the order of the words do not matter."""
    words = " ".join(part for word in words_of(name) for part in _split(word) or [word])
    words = re.sub(r"\bcent(er|re) eye\b", "head", words)
    device: list[str] = []
    components: list[str] = []
    kind = unit = ""
    for word in (said := words.split()):
        sided = any(other in _SIDES for other in device) or not {*said}.isdisjoint(SIDES)
        if word == "r" and not sided and not any(_PARTS.get(other) in ("head", "chest") for other in said):
            device.append(word)  # Elsewhere it is the r of `rx`.
        elif word in _KINDS:
            kind = _KINDS[word]
        elif word in _COMPONENTS or (word.isdigit() and kind and word is said[-1] and not components):
            components.append(word)
        elif word in _UNITS:
            unit = _UNITS[word]
        else:
            device.append(word)
    component = components[0] if len(components) == 1 else ""
    return Name(Device(tuple(device)), ANGLE if component in _TURNS else kind or POSITION, component, unit)


def words_of(name: str) -> list[str]:
    """In lower case, split at punctuation, digits and changes of case."""
    return [word.lower() for word in _WORD.findall(name[:_LONGEST])]


@lru_cache(maxsize=4096)
def _split(word: str) -> tuple[str, ...] | None:
    """Words that were written as one, such as `headposx`, if all of them are known."""
    for first in filter(word.startswith, _WORDS):
        if (rest := _split(word[len(first) :]) if word != first else ()) is not None:
            return (first, *rest)
    return None
