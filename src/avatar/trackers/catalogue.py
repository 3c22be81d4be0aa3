"""The drivers by name, and their settings from a command line or a ROS parameter file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import Field, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args

from avatar.core.errors import AvatarError, FileError
from avatar.core.settings import SettingsFile
from avatar.core.validation import checked, with_known_keys
from avatar.trackers.driver import Driver

DRIVERS = {
    "fastrak": "fastrak:Fastrak",
    "liberty": "liberty:Liberty",
    "flock": "flock:Flock",
    "webxr": "webxr:WebXr",
    "openvr": "steamvr:OpenVr",
    "vmc": "vmc.driver:Vmc",
}
_PARAMETERS = "ros__parameters"


def driver_class(name: str) -> type[Driver]:
    """Only the driver that is asked for is imported."""
    if name not in DRIVERS:
        raise AvatarError(f"there is no driver {name!r}; the drivers are {', '.join(DRIVERS)}")
    return resolve_name(f"avatar.trackers.drivers.{DRIVERS[name]}")


def make_drivers(
    names: Sequence[str], options: Iterable[str] = (), params: Path | None = None
) -> dict[str, Driver]:
    """Drivers that have not connected yet.

    Args:
        names: From `DRIVERS`.
        options: Each `key=value`, with commas in a list. `driver.key=value` is for any but the first driver.
        params: A ROS parameter file with sections for nodes such as `fastrak_tracker`. Options override it.
    """
    kinds = {name: driver_class(name) for name in names}
    declared = {name: {field.name: field for field in fields(kind.Settings)} for name, kind in kinds.items()}
    values = {name: _from_file(params, name, declared[name]) if params else {} for name in kinds}
    if params and not any(values.values()):
        raise FileError(
            params, f"has no settings under {' or '.join(f'/**/{name}_tracker' for name in names)}"
        )
    for option in options:
        target, equals, text = option.partition("=")
        name, _, key = target.strip().rpartition(".")
        name = name or names[0]
        if not equals or name not in kinds:
            raise AvatarError(f"{option!r} must be key=value, or {names[0]}.key=value")
        if key not in declared[name]:
            raise AvatarError(f"{name} has no setting {key!r}; it has {', '.join(declared[name])}")
        field = declared[name][key]
        values[name][key] = checked(field, text.strip("[]").split(",") if get_args(field.type) else text)
    return {name: kind(kind.Settings(**values[name])) for name, kind in kinds.items()}


def _from_file(path: Path, name: str, declared: dict[str, Field]) -> dict[str, Any]:
    """A node's parameters, in any namespace. Those under a wildcard may be meant for other nodes too."""
    file = SettingsFile(path)
    values: dict[str, Any] = {}
    known = {f"{name}_tracker": [*declared, "use_sim_time"], "*": None, "**": None}
    for keys, section in _nodes(file, (), file.values):
        if (node := keys[-1].rpartition("/")[2].lower()) in known:
            with file.locating(*keys):
                parameters = with_known_keys(section, known[node] and [_PARAMETERS]).get(_PARAMETERS)
            with file.locating(*keys, _PARAMETERS):
                given = with_known_keys(parameters, known[node])
                values |= {key: checked(declared[key], given[key]) for key in given if key in declared}
    return values


def _nodes(
    file: SettingsFile, keys: tuple[str, ...], namespace: Any
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each node's section below `namespace`, after the keys that lead to it."""
    for pattern, value in namespace.items():
        with file.locating(*keys, pattern):
            section = with_known_keys(value)
        if _PARAMETERS in section or pattern.lower().endswith("_tracker"):
            yield (*keys, pattern), section
        else:
            yield from _nodes(file, (*keys, pattern), section)
