"""Scene files: the floor's size, and the objects that stand on it."""

import math
import re
from dataclasses import dataclass

from avatar.core.settings import Settings, read_settings
from avatar.core.types import PathName
from avatar.geometry import Vec
from avatar.kinematics.description import Shape
from avatar.resources import resource

VERSION = 1
MAX_OBJECTS = 500
MAX_FLOOR = 60.0

_KEYS = ("version", "floor", "gravity", "objects")
_OBJECT_KEYS = ("name", "shape", "size", "position", "heading", "colour", "fixed")
_SIZES = {"box": 3, "cylinder": 2, "sphere": 1}


@dataclass(frozen=True)
class Item:
    """An object, upright at `start`, the pose of its centre in the scene. A `fixed` one cannot be grasped."""

    name: str
    shape: Shape
    start: tuple[float, ...]
    fixed: bool = False

    @property
    def extents(self) -> Vec:
        """The sides of the box around it."""
        size = self.shape.size
        if self.shape.kind == "box":
            return (size[0], size[1], size[2])
        return (2 * size[0], 2 * size[0], size[1] if self.shape.kind == "cylinder" else 2 * size[0])


@dataclass(frozen=True)
class Layout:
    """What a scene file holds. `floor` is the side of the square floor, in metres."""

    items: tuple[Item, ...] = ()
    floor: float = 20.0
    gravity: bool = True


def read_layout(path: PathName | None = None) -> Layout:
    """Read a scene file; by default, the one that ships."""
    settings = read_settings(path or resource("config/scene.yaml"), _KEYS)
    if not list(settings):
        raise settings.error("objects", "is empty; for a bare floor, write `objects: []`")
    settings.check_version(VERSION)
    floor = settings.number("floor", Layout.floor)
    if not 1 <= floor <= MAX_FLOOR:
        raise settings.error("floor", f"floor is {floor:g}, but must be in metres, from 1 to {MAX_FLOOR:g}")
    entries = settings.sections("objects", _OBJECT_KEYS)
    if len(entries) > MAX_OBJECTS:
        raise settings.error("objects", f"has {len(entries)} objects, but the limit is {MAX_OBJECTS}")
    return Layout(tuple(_item(entry, floor) for entry in entries), floor, settings.flag("gravity", True))


def _item(entry: Settings, floor: float) -> Item:
    kind = entry.text("shape").lower()
    if kind not in _SIZES:
        raise entry.error("shape", f"shape is {kind[:40]!r}, but must be one of {', '.join(_SIZES)}")
    size = entry.numbers("size", _SIZES[kind])
    if not all(0 < side <= floor for side in size):
        raise entry.error("size", f"size must be in metres, above 0 and at most the floor's {floor:g}")
    position = entry.numbers("position", 3)
    if max(map(abs, position)) > floor / 2:
        raise entry.error(
            "position", f"position is off the floor, which ends {floor / 2:g} m from the origin"
        )
    heading = entry.number("heading", 0.0)
    if abs(heading) > math.tau + 0.01:
        raise entry.error("heading", f"heading is {heading:g}, but must be in radians")
    start = (*position, 0.0, 0.0, math.sin(heading / 2), math.cos(heading / 2))
    return Item(
        entry.text("name", kind), Shape(kind, size, rgba=_rgba(entry)), start, entry.flag("fixed", False)
    )


def _rgba(entry: Settings) -> tuple[float, ...]:
    digits = re.fullmatch("#?([0-9a-fA-F]{6})", entry.text("colour", "#bec2c8"))
    if not digits:
        raise entry.error("colour", 'colour must be six hexadecimal digits in quotes, such as "#e2574c"')
    return (*(part / 255 for part in bytes.fromhex(digits[1])), 1.0)
