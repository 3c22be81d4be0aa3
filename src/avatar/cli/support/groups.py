"""Groups of options that several commands take."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass that `command` takes as its fields, and gather them again for the call."""
    own = signature(command).parameters
    groups: dict[str, Any] = {
        name: own[name].annotation for name in own if is_dataclass(own[name].annotation)
    }
    options = [
        option.replace(kind=Parameter.KEYWORD_ONLY)
        for name in own
        for option in (signature(groups[name]).parameters.values() if name in groups else [own[name]])
    ]

    @wraps(command)
    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    gathered.__annotations__ = {option.name: option.annotation for option in options}
    vars(gathered)["__signature__"] = signature(command).replace(parameters=options)
    return gathered
