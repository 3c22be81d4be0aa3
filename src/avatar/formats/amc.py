"""Acclaim motion capture: a skeleton in ASF, and its motion in AMC."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from avatar.errors import FileError
from avatar.formats.output import PathName
from avatar.formats.skeleton import MAX_JOINTS, Clip, Joint, euler, to_radians
from avatar.formats.text import LARGEST, number
from avatar.geometry import Array

RATE = 120.0
"""Frames per second, which the format seldom states. CMU and HDM05 both use this."""
_INCH = 0.0254
_BLOCK = 2048  # Frames split into words at a time, which bounds the memory.
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Asf:
    """A skeleton. `columns` gives the channels of each bone, and `unit` is in metres."""

    joints: tuple[Joint, ...]
    columns: dict[str, range]
    unit: float
    degrees: bool


def skeleton_for(amc: Path) -> Path:
    """The ASF beside `amc` with the longest name that begins the AMC's; or else the only one there."""
    beside = [file for file in amc.parent.iterdir() if file.suffix.lower() == ".asf"]
    named = [file for file in beside if amc.stem.lower().startswith(file.stem.lower())]
    if not named and len(beside) != 1:
        raise FileError(amc, f"needs its skeleton beside it, in a file such as {amc.stem.split('_')[0]}.asf")
    return max(named or beside, key=lambda file: len(file.stem))


def parse_asf(path: PathName, text: str) -> Asf:
    """Parse the text of the skeleton file at `path`."""
    sections: dict[str, list[_Row]] = {}
    rows: list[_Row] = []
    for line, row in enumerate(text.lower().split("\n"), 1):
        if words := row.partition("#")[0].split():
            if words[0].startswith(":"):
                rows = sections.setdefault(words[0][1:], [])
            else:
                rows.append((line, words))
    for name in {"root", "bonedata", "hierarchy"} - set(sections):
        raise FileError(path, f"is not ASF: it has no :{name} section")
    units, root = _Fields(path, sections.get("units", [])), _Fields(path, sections["root"])
    degrees = not units.words("angle", ["deg"])[0].startswith("rad")
    (length,) = units.numbers("length", 1) if "length" in units.rows else (1.0,)
    joints, columns = _joints(path, root, _bones(path, sections["bonedata"]), sections["hierarchy"], degrees)
    return Asf(tuple(joints), columns, _INCH / length if length > 0 else _INCH, degrees)


def parse_amc(path: PathName, text: str, asf: Asf) -> Clip:
    """Parse the text of the motion file at `path`. Every frame must list the bones that the first does."""
    head, *frames = re.split(r"\n[ \t]*\d+[ \t]*(?=\n)", "\n" + re.sub(r"#.*", "", text.lower()))
    if not frames:
        raise FileError(path, "is not AMC: it has no numbered frames")
    line = head.count("\n") + 1
    layout = _layout(path, frames[0], line, asf)
    blocks = []
    for start in range(0, len(frames), _BLOCK):
        blocks.append(_channels(path, frames[start : start + _BLOCK], line, layout, asf))
        line += sum(frame.count("\n") + 1 for frame in frames[start : start + _BLOCK])
    channels = np.concatenate(blocks)
    if ":degrees" in head or (asf.degrees and ":radians" not in head):
        to_radians(channels, asf.joints)
    stated = re.search(r":samples-per-second\s+([1-9][\d.]*)", head)
    return Clip(path, asf.joints, channels, 1 / (number(path, stated[1], None) if stated else RATE), asf.unit)


class _Fields:
    """Lines that each begin with a keyword."""

    def __init__(self, path: PathName, rows: list[_Row]) -> None:
        self.path, self.line = path, rows[0][0] if rows else None
        self.rows = {words[0]: (line, words[1:]) for line, words in rows if len(words) > 1}

    def words(self, key: str, default: list[str] | None = None) -> list[str]:
        if key in self.rows:
            return self.rows[key][1]
        if default is None:
            raise FileError(self.path, f"{key} is missing here", self.line)
        return default

    def numbers(self, key: str, count: int) -> Array:
        words, line = self.words(key)[:count], self.rows[key][0]
        if len(words) < count:
            raise FileError(self.path, f"{key} needs {count} numbers", line)
        return np.array([number(self.path, word, line) for word in words])


def _bones(path: PathName, rows: list[_Row]) -> dict[str, _Fields]:
    starts = [k for k, (_, words) in enumerate(rows) if words[0] == "begin"]
    if len(starts) > MAX_JOINTS:
        raise FileError(path, f"has more than the limit of {MAX_JOINTS} bones")
    bones = [_Fields(path, rows[a:b]) for a, b in zip(starts, [*starts[1:], len(rows)], strict=False)]
    return {bone.words("name")[0]: bone for bone in bones}


def _joints(
    path: PathName, root: _Fields, bones: dict[str, _Fields], hierarchy: list[_Row], degrees: bool
) -> tuple[list[Joint], dict[str, range]]:
    """A joint at the start of each bone, parents first."""
    children: dict[str, list[tuple[int, str]]] = {}
    for line, (parent, *names) in hierarchy:
        children.setdefault(parent, []).extend((line, name) for name in names)
    joints: list[Joint] = []
    columns: dict[str, range] = {}
    waiting = [("root", root, -1, np.zeros(3))]
    for name, fields, above, offset in waiting:
        dof = fields.words("order") if fields is root else fields.words("dof", [])
        first = sum(map(len, columns.values()))
        columns[name] = range(first, first + len(dof))
        joints.append(_joint(Joint(name, above, tuple(offset.tolist())), fields, dof, first, degrees))
        end = offset if fields is root else fields.numbers("direction", 3) * fields.numbers("length", 1)
        for line, child in children.get(name, []):
            if child not in bones:
                raise FileError(path, f"{child[:40]} is not a bone, or has two parents", line)
            waiting.append((child, bones.pop(child), len(joints) - 1, end))
    return joints, columns


def _joint(joint: Joint, fields: _Fields, dof: list[str], first: int, degrees: bool) -> Joint:
    """Add the channels. Acclaim lists rotations innermost first."""
    order = fields.words("axis")[-1]
    if sorted(order) != list("xyz"):
        raise FileError(fields.path, "axis must end with an order, such as XYZ", fields.rows["axis"][0])
    angles = fields.numbers("orientation" if joint.parent < 0 else "axis", 3) * (
        np.pi / 180 if degrees else 1
    )
    axes = euler([(axis, angles[axis : axis + 1]) for axis in map("xyz".index, order[::-1])], 1)[0]

    def channels(kind: str) -> tuple[tuple[int, int], ...]:
        names = [kind + axis for axis in "xyz"]
        return tuple((names.index(word), column) for column, word in enumerate(dof, first) if word in names)

    shifts = channels("t") if joint.parent < 0 else ()
    return replace(joint, turns=channels("r")[::-1], shifts=shifts, axes=tuple(axes.tolist()))


def _layout(path: PathName, frame: str, line: int, asf: Asf) -> list[str]:
    """The bones of one frame, which starts at `line`, having checked every word."""
    names = []
    for at, row in enumerate(frame.split("\n"), line):
        for name, *words in filter(None, [row.split()]):
            if name not in asf.columns:
                raise FileError(path, f"its skeleton has no bone {name[:40]}", at)
            if len([number(path, word, at) for word in words]) != len(asf.columns[name]):
                raise FileError(path, f"{name} needs {len(asf.columns[name])} numbers", at)
            names.append(name)
    return names


def _channels(path: PathName, frames: list[str], line: int, layout: list[str], asf: Asf) -> Array:
    channels = np.zeros((len(frames), sum(map(len, asf.columns.values()))))
    words = "".join(frames).replace(",", ".").split()
    stride = sum(1 + len(asf.columns[name]) for name in layout)
    places = iter(range(stride))
    with suppress(ValueError):
        for name in layout:
            if words[next(places) :: stride] != [name] * len(frames):
                raise ValueError(name)
            for column, place in zip(asf.columns[name], islice(places, len(asf.columns[name])), strict=True):
                channels[:, column] = words[place::stride]
        if layout and len(words) == stride * len(frames) and np.abs(channels).max(initial=0) < LARGEST:
            return channels
    for frame in frames:
        if _layout(path, frame, line, asf) != layout or not layout:
            break
        line += frame.count("\n") + 1
    raise FileError(path, "this frame is cut short, or does not list the same bones as the first", line)
