"""ASF, the skeleton of Acclaim motion capture."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import number, read_text
from avatar.core.types import Array, PathName
from avatar.formats.skeleton.clip import MAX_CHANNELS, MAX_JOINTS, SkeletonJoint, euler

_MAX_BYTES = 2 * 2**20
_INCH = 0.0254
_LEAST_SCALE = 1e-9  # A smaller `length` would overflow, and counts as none.
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Asf:
    """A skeleton. `columns` gives the channels of each bone, and `unit` is in metres."""

    joints: tuple[SkeletonJoint, ...]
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


def read_asf(path: PathName) -> Asf:
    """Read a skeleton. Names are put in lower case."""
    sections: dict[str, list[_Row]] = {}
    rows: list[_Row] = []
    for line, row in enumerate(read_text(path, _MAX_BYTES).lower().split("\n"), 1):
        if words := row.partition("#")[0].split():
            if words[0].startswith(":"):
                rows = sections.setdefault(words[0][1:], [])
            else:
                rows.append((line, words))
    for name in sorted({"root", "bonedata", "hierarchy"} - set(sections)):
        raise FileError(path, f"is not ASF: it has no :{name} section")
    units, root = _Fields(path, sections.get("units", [])), _Fields(path, sections["root"])
    degrees = not units.words("angle", ["deg"])[0].startswith("rad")
    (length,) = units.numbers("length", 1) if "length" in units.rows else (1.0,)
    joints, columns = _joints(path, root, _bones(path, sections["bonedata"]), sections["hierarchy"], degrees)
    return Asf(tuple(joints), columns, _INCH / length if length > _LEAST_SCALE else _INCH, degrees)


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
) -> tuple[list[SkeletonJoint], dict[str, range]]:
    """A joint at the start of each bone, parents first."""
    children: dict[str, list[tuple[int, str]]] = {}
    for line, (parent, *names) in hierarchy:
        children.setdefault(parent, []).extend((line, name) for name in names)
    joints: list[SkeletonJoint] = []
    columns: dict[str, range] = {}
    waiting = [("root", root, -1, np.zeros(3))]
    for name, fields, above, offset in waiting:
        dof = fields.words("order") if fields is root else fields.words("dof", [])
        if len(dof) > MAX_CHANNELS:
            raise FileError(path, f"{name[:40]} has more than {MAX_CHANNELS} channels", fields.line)
        first = sum(map(len, columns.values()))
        columns[name] = range(first, first + len(dof))
        joints.append(_joint(SkeletonJoint(name, above, tuple(offset.tolist())), fields, dof, first, degrees))
        end = offset if fields is root else fields.numbers("direction", 3) * fields.numbers("length", 1)
        for line, child in children.get(name, []):
            if child not in bones:
                raise FileError(path, f"{child[:40]} is not a bone, or has two parents", line)
            waiting.append((child, bones.pop(child), len(joints) - 1, end))
    return joints, columns


def _joint(joint: SkeletonJoint, fields: _Fields, dof: list[str], first: int, degrees: bool) -> SkeletonJoint:
    """Add the channels. Acclaim lists rotations innermost first."""
    order = fields.words("axis")[-1]
    if sorted(order) != list("xyz"):
        raise FileError(fields.path, "axis must end with an order, such as XYZ", fields.rows["axis"][0])
    angles = fields.numbers("orientation" if joint.parent < 0 else "axis", 3)
    angles = np.radians(angles) if degrees else angles
    axes = euler([(axis, angles[axis : axis + 1]) for axis in map("xyz".index, order[::-1])], 1)[0]

    def channels(kind: str) -> tuple[tuple[int, int], ...]:
        names = [kind + axis for axis in "xyz"]
        return tuple((names.index(word), column) for column, word in enumerate(dof, first) if word in names)

    shifts = channels("t") if joint.parent < 0 else ()
    return replace(joint, turns=channels("r")[::-1], shifts=shifts, axes=tuple(axes.tolist()))
