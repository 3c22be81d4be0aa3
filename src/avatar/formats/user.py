"""User files: YAML, or the 2002 form of three lengths on three lines."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import yaml

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import writing
from avatar.core.files.text import number, read_text
from avatar.core.roles import ROLES
from avatar.core.settings import MAX_BYTES, Settings, parse_settings
from avatar.core.types import PathName
from avatar.core.user import User, check_pose

VERSION = 1
_LENGTHS = ("shoulder", "upper_arm", "forearm")
_KEYS = ("version", "height", *_LENGTHS, "offsets", "world", "limits")
_MAX_OFFSET = 1.0  # Metres from a tracker to its body part.


def read_user(path: PathName) -> User:
    """Read either form. Paths of limit maps are relative to the file."""
    text = read_text(path, MAX_BYTES)
    rows = [row.partition("#")[0].strip(' \t;,"') for row in text.split("\n")]
    lengths = {line: row for line, row in enumerate(rows, 1) if re.match(r"[-+]?[.,]?\d", row)}
    if lengths and not re.search(r"(?im)^ *(height|shoulder) *:", text):
        return _from_lengths(path, lengths)
    user = user_from_yaml(text, path)
    folder = Path(path).resolve().parent
    return replace(user, limits={joint: (folder / file).resolve() for joint, file in user.limits.items()})


def write_user(path: PathName, user: User) -> None:
    """Write YAML, whole or not at all."""
    folder = Path(path).resolve().parent
    limits = {joint: Path(os.path.relpath(file, folder)) for joint, file in user.limits.items()}
    with writing(path) as temporary:
        temporary.write_text(user_to_yaml(replace(user, limits=limits)), encoding="utf-8")


def user_to_yaml(user: User) -> str:
    """The text of a user file, which is also what the `calibration` topic carries."""
    poses: dict[str, object] = {}
    if user.offsets:
        poses["offsets"] = {role: list(map(float, pose)) for role, pose in user.offsets.items()}
    if tuple(user.world) != User.world:
        poses["world"] = list(map(float, user.world))
    if user.limits:
        poses["limits"] = {joint: str(file) for joint, file in user.limits.items()}
    text = yaml.safe_dump(
        {"version": VERSION, **dict(zip(_LENGTHS, user.size, strict=True))}, sort_keys=False
    )
    return text + (
        yaml.safe_dump(poses, sort_keys=False, default_flow_style=None, width=200) if poses else ""
    )


def user_from_yaml(text: str, source: PathName = "calibration") -> User:
    """The inverse of `user_to_yaml`. `height` stands in for any length that is left out."""
    parse_settings(text, source).check_version(VERSION)  # Before the keys, which a later version adds to.
    settings = parse_settings(text, source, _KEYS)
    if "height" not in settings and (missing := [name for name in _LENGTHS if name not in settings]):
        raise FileError(source, f"needs either height or {', '.join(missing)}, in metres")
    user = User.from_height()
    for key in (key for key in ("height", *_LENGTHS) if key in settings):
        user = _with_length(user, key, settings.number(key), partial(settings.error, key))
    offsets, limits = settings.section("offsets", ROLES), settings.section("limits")
    return replace(
        user,
        offsets={role: _pose(offsets, role, _MAX_OFFSET) for role in offsets},
        world=_pose(settings, "world", math.inf) if "world" in settings else user.world,
        limits={joint: Path(limits.text(joint)) for joint in limits},
    )


def _from_lengths(path: PathName, rows: dict[int, str]) -> User:
    words = [(line, word) for line, row in rows.items() for word in re.split(r"[,;]?\s+|;", row) if word]
    if len(words) != len(_LENGTHS):
        raise FileError(path, "expected YAML, or just three lengths in metres: shoulder, upper arm, forearm")
    user = User.from_height()
    for name, (line, word) in zip(_LENGTHS, words, strict=True):
        user = _with_length(user, name, number(path, word, line), partial(FileError, path, line=line))
    return user


def _with_length(user: User, name: str, value: float, blame: Callable[[str], FileError]) -> User:
    try:
        return User.from_height(value) if name == "height" else replace(user, **{name: value})  # type: ignore[arg-type]
    except AvatarError as error:
        raise blame(str(error)) from None


def _pose(settings: Settings, key: str, farthest: float) -> tuple[float, ...]:
    values = settings.numbers(key, 7)
    distance, length = math.hypot(*values[:3]), math.hypot(*values[3:])
    try:
        check_pose(key, values)
    except AvatarError as error:
        raise settings.error(key, str(error)) from None
    if distance > farthest:
        raise settings.error(key, f"{key} is {distance:.3g} from its tracker; offsets must be in metres")
    return values if abs(length - 1) < 1e-12 else (*values[:3], *(value / length for value in values[3:]))
