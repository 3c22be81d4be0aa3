"""Scene files: the floor's size, and the objects that stand on it."""

import math
import re
from dataclasses import dataclass

from avatar.core.parameter import FULL_TURN, REQUIRED, SettingError, parameter
from avatar.core.settings import SettingsFile
from avatar.core.types import PathName
from avatar.geometry import Vec
from avatar.kinematics.description import Shape
from avatar.resources import resource

VERSION = 1
MAX_OBJECTS = 500
MAX_FLOOR = 60.0

_SIZES = {"box": 3, "cylinder": 2, "sphere": 1}  # How many numbers give each shape's size.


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


@dataclass(frozen=True)
class _Object:
    size: tuple[float, ...]
    shape: str = parameter(REQUIRED, "Its kind.", choices=tuple(_SIZES))
    position: tuple[float, ...] = parameter(REQUIRED, "Its centre, in metres.", count=3)
    name: str = ""
    heading: float = parameter(0.0, "Its turn about z.", bounds=FULL_TURN, unit="radians")
    colour: str = "#bec2c8"
    fixed: bool = False

    def item(self, floor: float) -> Item:
        if len(self.size) != (count := _SIZES[self.shape]):
            raise SettingError(f"size needs a list of {count} numbers, but has {len(self.size)}", "size")
        if not all(0 < side <= floor for side in self.size):
            raise SettingError(f"size must be in metres, above 0 and at most the floor's {floor:g}", "size")
        if max(map(abs, self.position)) > floor / 2:
            cause = f"position is off the floor, which ends {floor / 2:g} m from the origin"
            raise SettingError(cause, "position")
        if not (digits := re.fullmatch("#?([0-9a-fA-F]{6})", self.colour)):
            raise SettingError('colour must be six hexadecimal digits in quotes, such as "#e2574c"', "colour")
        rgba = (*(part / 255 for part in bytes.fromhex(digits[1])), 1.0)
        start = (*self.position, 0.0, 0.0, math.sin(self.heading / 2), math.cos(self.heading / 2))
        return Item(self.name or self.shape, Shape(self.shape, self.size, rgba=rgba), start, self.fixed)


@dataclass(frozen=True)
class _SceneFile:
    floor: float = parameter(Layout.floor, "The side of the square.", bounds=(1, MAX_FLOOR), unit="metres")
    gravity: bool = Layout.gravity
    objects: tuple[_Object, ...] = ()


def read_layout(path: PathName | None = None) -> Layout:
    """Read a scene file; by default, the one that ships."""
    file = SettingsFile(path or resource("config/scene.yaml"))
    if not file.values:
        raise file.error("is empty; for a bare floor, write `objects: []`")
    given = file.read(_SceneFile, VERSION)
    if len(given.objects) > MAX_OBJECTS:
        raise file.error(f"has {len(given.objects)} objects, but the limit is {MAX_OBJECTS}", "objects")
    items = []
    for index, entry in enumerate(given.objects):
        with file.locating("objects", index):
            items.append(entry.item(given.floor))
    return Layout(tuple(items), given.floor, given.gravity)
