"""User files: YAML, or the 2002 form of three lengths on three lines."""

import base64
import logging
import math
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import yaml

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import writing
from avatar.core.files.text import number, read_text
from avatar.core.parameter import SettingError, parameter
from avatar.core.roles import ROLES, SIDES
from avatar.core.settings import MAX_BYTES, SettingsFile
from avatar.core.types import PathName
from avatar.core.user import User, check_pose

VERSION = 2
_LENGTHS = ("shoulder", "upper_arm", "forearm")
_MAX_OFFSET = 1.0  # Metres from a tracker to its body part.
_HELD = "data:;base64,"
_HELD_MAP = re.compile(_HELD + r"((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)")
_MAP_MARK, _MAP_HEADER = b"avatar-limit-map", 2**10  # Every limit map has these words in its first bytes.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Lengths:
    shoulder: float | None = None
    upper_arm: float | None = None
    forearm: float | None = None


@dataclass(frozen=True)
class _UserFile(_Lengths):
    height: float | None = None
    left: _Lengths | None = None
    right: _Lengths | None = None
    model: str | None = None
    estimated: bool = False
    offsets: Mapping[str, tuple[float, ...]] = parameter({}, "`T_tracker_part`.", count=7, keys=lambda: ROLES)
    world: tuple[float, ...] = parameter(User.world, "`T_world_source`.", count=7)
    limits: Mapping[str, str] = field(default_factory=dict)


def read_user(path: PathName) -> User:
    """Read either form. Paths of limit maps and of the model are relative to the file."""
    text = read_text(path, MAX_BYTES)
    rows = [row.partition("#")[0].strip(' \t;,"') for row in text.split("\n")]
    lengths = {line: row for line, row in enumerate(rows, 1) if re.match(r"[-+]?[.,]?\d", row)}
    if lengths and not re.search(r"(?im)^ *(height|shoulder|left) *:", text):
        return _from_lengths(path, lengths)
    user = user_from_yaml(text, path)
    folder = Path(path).resolve().parent
    return _with_files(user, lambda file: (folder / file).resolve())


def write_user(path: PathName, user: User) -> None:
    """Write YAML, whole or not at all. A size that was `estimated` is fixed from then on."""
    user, folder = replace(user, estimated=False), Path(path).resolve().parent
    text = user_to_yaml(_with_files(user, lambda file: Path(os.path.relpath(file, folder))))
    with writing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def user_beside(path: Path) -> Path | None:
    """The user file `NAME.user` beside the file `NAME.EXT`, if there is one."""
    return beside if path.is_file() and (beside := path.with_suffix(".user")).is_file() else None


def standalone(user: User) -> User:
    """`user` with each limit map in place of its path, as a bag holds it.

    A map that is gone is left out, and so is the model.
    """
    return _with_files(replace(user, model=None), _map_bytes)


def _with_files(user: User, change: Callable[[Path], Path | bytes | None]) -> User:
    maps = {joint: change(file) if isinstance(file, Path) else file for joint, file in user.limits.items()}
    limits = {joint: file for joint, file in maps.items() if file is not None}
    model = user.model and change(user.model)
    return replace(user, limits=limits, model=model if isinstance(model, Path) else None)


def _map_bytes(file: Path) -> bytes | None:
    """A stranger's bag can name any file, so nothing but a limit map is ever taken in."""
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as stream:
                if _MAP_MARK in (header := stream.read(_MAP_HEADER)):
                    return header + stream.read()
    _log.warning("There is no longer a limit map at %s; the shipped map stands in for it.", file)
    return None


def user_to_yaml(user: User) -> str:
    """The text of a user file, which is also what the `calibration` topic carries."""
    poses: dict[str, object] = {
        side: dict(zip(_LENGTHS, map(float, size), strict=True)) for side, size in user.sides.items()
    }
    if user.offsets:
        poses["offsets"] = {role: list(map(float, pose)) for role, pose in user.offsets.items()}
    if tuple(user.world) != User.world:
        poses["world"] = list(map(float, user.world))
    if user.limits:
        poses["limits"] = {
            joint: _HELD + base64.b64encode(file).decode() if isinstance(file, bytes) else str(file)
            for joint, file in user.limits.items()
        }
    numbers = {"version": VERSION, **dict(zip(_LENGTHS, user.size, strict=True))}
    text = "".join(f"{key}: {value}\n" for key, value in numbers.items())
    text += yaml.safe_dump({"model": str(user.model)}) if user.model else ""
    text += "estimated: true\n" * user.estimated
    return text + (
        yaml.safe_dump(poses, sort_keys=False, default_flow_style=None, width=200) if poses else ""
    )


def user_from_yaml(text: str, source: PathName = "calibration") -> User:
    """The inverse of `user_to_yaml`. `height` stands in for any length that is left out."""
    maps: dict[str, bytes] = {}

    def set_aside(match: re.Match[str]) -> str:
        maps[name := f"{_HELD}{len(maps)}"] = base64.b64decode(match[1])
        return name

    file = SettingsFile(source, _HELD_MAP.sub(set_aside, text))  # Maps may be larger than YAML's limit.
    given = file.read(_UserFile, VERSION)
    user = _sized(file, given)
    with file.locating("offsets"):
        offsets = {role: _pose(role, pose, _MAX_OFFSET) for role, pose in given.offsets.items()}
    with file.locating():
        world = _pose("world", given.world, math.inf)
    limits = {joint: maps.get(name, Path(name)) for joint, name in given.limits.items()}
    return replace(
        user, offsets=offsets, world=world, limits=limits, model=Path(given.model) if given.model else None
    )


def _sized(file: SettingsFile, given: _UserFile) -> User:
    """A length comes from its side's section, or else from the top level, or else from the height."""

    def apply(user: User, lengths: _Lengths, keys: tuple[str, ...], *section: str) -> User:
        for key in keys:
            if (value := getattr(lengths, key)) is not None:
                with file.locating(*section, key):
                    user = _with_length(user, key, value, SettingError)
        return user

    owns = {side: own for side in SIDES if (own := getattr(given, side))}
    sided = [name for name in _LENGTHS if all(getattr(owns.get(side), name, None) for side in SIDES)]
    missing = [name for name in _LENGTHS if getattr(given, name) is None]
    if given.height is None and (needed := [name for name in missing if name not in sided]):
        raise FileError(file.source, f"needs either height or {', '.join(needed)}, in metres")
    user = apply(User.from_height(), given, ("height", *_LENGTHS))
    sides = {side: apply(user, own, _LENGTHS, side).size for side, own in owns.items()}
    for k, name in enumerate(_LENGTHS):  # What has one size for both arms, as a robot does, takes the mean.
        if name in missing and name in sided:
            user = _with_length(user, name, sum(size[k] for size in sides.values()) / 2, SettingError)
    return replace(user, sides=sides, estimated=given.estimated)


def _from_lengths(path: PathName, rows: dict[int, str]) -> User:
    words = [(line, word) for line, row in rows.items() for word in re.split(r"[,;]?\s+|;", row) if word]
    if len(words) != len(_LENGTHS):
        raise FileError(path, "expected YAML, or just three lengths in metres: shoulder, upper arm, forearm")
    user = User.from_height()
    for name, (line, word) in zip(_LENGTHS, words, strict=True):
        user = _with_length(user, name, number(path, word, line), partial(FileError, path, line=line))
    return user


def _with_length(user: User, name: str, value: float, blame: Callable[[str], AvatarError]) -> User:
    try:
        return User.from_height(value) if name == "height" else replace(user, **{name: value})  # type: ignore[arg-type]
    except AvatarError as error:
        raise blame(str(error)) from None


def _pose(key: str, values: tuple[float, ...], farthest: float) -> tuple[float, ...]:
    distance, length = math.hypot(*values[:3]), math.hypot(*values[3:])
    try:
        check_pose(key, values)
    except AvatarError as error:
        raise SettingError(str(error), key) from None
    if distance > farthest:
        raise SettingError(f"{key} is {distance:.3g} from its tracker; offsets must be in metres", key)
    return values if abs(length - 1) < 1e-12 else (*values[:3], *(value / length for value in values[3:]))
