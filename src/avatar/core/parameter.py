"""Settings, declared once as the fields of a frozen dataclass. Checks and descriptions follow from that.

The same declaration serves a ROS parameter, a command line's `key=value` and a key in a YAML file.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, Field, field
from typing import Any, TypeVar

from avatar.core.errors import AvatarError

_Value = TypeVar("_Value")

REQUIRED: Any = MISSING
"""The default of a parameter that has none."""

FULL_TURN = (-6.3, 6.3)
"""Bounds in radians: a whole turn either way, rounded up. An angle in degrees is usually beyond them."""

Key = str | int
"""A key in a mapping, or a place in a list."""


class SettingError(AvatarError, ValueError):
    """A value will not do. `keys` lead to it, so that a file's reader can name the line.

    A dataclass raises it in `__post_init__`, with a field's name, for a rule that no declaration states.
    """

    def __init__(self, cause: str, *keys: Key) -> None:
        super().__init__(cause)
        self.keys = keys


def parameter(
    default: _Value,
    description: str,
    *,
    bounds: tuple[float, float] | None = None,
    unit: str = "",
    choices: tuple[str, ...] | None = None,
    words: Mapping[str, object] | None = None,
    count: int | None = None,
    keys: Callable[[], Collection[str]] | None = None,
    live: bool = False,
) -> _Value:
    """A field with more to it than a type and a default.

    A field is a bool, int, float, str or dataclass, or a `tuple[X, ...]`, `Mapping[str, X]` or `X | None` of
    those. One whose name starts with `_` cannot be set.

    Args:
        default: `REQUIRED` if there is none.
        description: A sentence for the user.
        bounds: The lowest and highest value, of each item if there are several.
        unit: Of the bounds, for messages.
        choices: The texts that are allowed, in any letter case.
        words: Texts that stand for a value, such as `none`, in lower case.
        count: The length of a tuple.
        keys: Gives the keys that a mapping may have.
        live: Whether a node's parameter can change while it runs.
    """
    about: dict[str, Any] = {"description": description, "live": live, "bounds": bounds, "unit": unit}
    about |= {"choices": choices, "words": words, "count": count, "keys": keys}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=about)  # type: ignore[return-value]
    return field(default=default, metadata=about)


def plain_key(key: Key) -> str:
    """What all spellings of a key have in common: letter case, spaces and hyphens do not matter."""
    return re.sub(r"[ _-]", "", str(key).casefold())


def constraint(declared: Field) -> str:
    """The bounds or choices in words, if there are any."""
    if bounds := declared.metadata.get("bounds"):
        unit = declared.metadata["unit"]
        return f"in {unit}, " * bool(unit) + f"from {bounds[0]:g} to {bounds[1]:g}"
    choices = declared.metadata.get("choices")
    return f"one of {', '.join(map(repr, choices))}" if choices else ""
