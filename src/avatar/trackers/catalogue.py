"""The drivers by name, and their settings from a command line or a ROS parameter file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import Field, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args

from avatar.core.errors import AvatarError, FileError
from avatar.core.parameter import checked
from avatar.core.settings import Settings, read_settings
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
        values[name][key] = _typed(field, text.strip("[]").split(",") if get_args(field.type) else [text])
    return {name: kind(kind.Settings(**values[name])) for name, kind in kinds.items()}


def _from_file(path: Path, name: str, declared: dict[str, Field]) -> dict[str, Any]:
    values = {}
    for given in _sections_for(f"{name}_tracker", read_settings(path), [*declared, "use_sim_time"]):
        for key in declared.keys() & set(given):
            try:
                values[key] = _typed(declared[key], given.texts(key))
            except AvatarError as error:
                raise given.error(key, str(error)) from None
    return values


def _sections_for(node: str, namespace: Settings, keys: list[str]) -> Iterator[Settings]:
    """A node's parameters, in any namespace. Those under a wildcard may be meant for other nodes too."""
    for pattern in namespace:
        last = pattern.rpartition("/")[2].lower()
        if last == node:
            yield namespace.section(pattern, [_PARAMETERS]).section(_PARAMETERS, keys)
        elif _PARAMETERS not in (inner := namespace.section(pattern)):
            yield from _sections_for(node, inner, keys)
        elif last in ("*", "**"):
            yield inner.section(_PARAMETERS)


def _typed(field: Field, words: Sequence[str]) -> Any:
    (kind, *_) = get_args(field.type) or (field.type,)
    items = [word.strip() if kind is str else _scalar(word) for word in words]
    return checked(field, items[0] if len(items) == 1 else items)


def _scalar(word: str) -> Any:
    with suppress(ValueError):
        return int(word)
    with suppress(ValueError):
        return float(word)
    return {"true": True, "false": False}.get(word.strip().lower(), word)
