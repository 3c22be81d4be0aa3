"""Parameters, declared once as the fields of a frozen dataclass. Checks and descriptions follow from it."""

from dataclasses import Field, field
from typing import Any, TypeVar, get_args, get_origin

from avatar.core.errors import AvatarError

_Value = TypeVar("_Value")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def parameter(
    default: _Value,
    description: str,
    *,
    bounds: tuple[float, float] | None = None,
    choices: tuple[str, ...] | None = None,
    live: bool = False,
) -> _Value:
    """A field of type bool, int, float, str or a tuple of one of these. Only `live` ones can change."""
    about = {"description": description, "bounds": bounds, "choices": choices, "live": live}
    return field(default=default, metadata=about)


def checked(declared: Field, value: Any) -> Any:
    """`value` in the declared type, or an error that says what would do."""
    if get_origin(declared.type) is not tuple:
        return _checked_item(declared, declared.type, value)
    items = [value] if isinstance(value, str | int | float) else value or ()
    return tuple(_checked_item(declared, get_args(declared.type)[0], item) for item in items)


def _checked_item(declared: Field, kind: Any, value: Any) -> Any:
    if type(value) is int and kind in (float, str):
        value = kind(value)
    if type(value) is not kind:
        raise AvatarError(f"{declared.name} is {value!r}, but must be {_KINDS[kind]}")
    bounds, choices = declared.metadata["bounds"], declared.metadata["choices"]
    if (bounds and not bounds[0] <= value <= bounds[1]) or (choices and value not in choices):
        raise AvatarError(f"{declared.name} is {value!r}, but must be {constraint(declared)}")
    return value


def constraint(declared: Field) -> str:
    """The bounds or choices in words, if there are any."""
    if bounds := declared.metadata["bounds"]:
        return f"from {bounds[0]:g} to {bounds[1]:g}"
    choices = declared.metadata["choices"]
    return f"one of {', '.join(map(repr, choices))}" if choices else ""
