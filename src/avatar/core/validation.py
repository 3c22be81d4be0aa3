"""Values checked against their declarations, by pydantic's validator.

Its schemas are built here from the dataclasses, since `pydantic` itself takes 0.1 s longer to start.
"""

from collections.abc import Collection, Mapping
from dataclasses import MISSING, Field, field, fields, is_dataclass
from difflib import get_close_matches
from functools import partial
from types import UnionType
from typing import Any, get_args, get_origin

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from avatar.core.files.text import LARGEST
from avatar.core.parameter import Key, SettingError, constraint, plain_key

_SCALARS: dict[type, tuple[CoreSchema, str]] = {
    bool: (schema.bool_schema(), "true or false"),
    int: (schema.int_schema(), "a whole number"),
    float: (schema.float_schema(gt=-LARGEST, lt=LARGEST, allow_inf_nan=False), "a number"),
    str: (schema.str_schema(strip_whitespace=True), "text"),
}
_LONGEST_QUOTE = 40  # Characters of a wrong value or key that a message repeats.


def checked(declared: Field, value: Any) -> Any:
    """`value`, which may be text, in the declared type; or else a `SettingError` that says what would do."""
    return _validate(_schema(declared.type, declared), value, declared.name)


def checked_as(kind: Any, value: Any) -> Any:
    """Like `checked`, for a type, such as a whole dataclass."""
    return _validate(_schema(kind, field()), value)


def with_known_keys(values: Any, known: Collection[str] | None = None) -> dict[str, Any]:
    """A mapping with its keys spelt as in `known`. Letter case, spaces and hyphens do not matter."""
    if not isinstance(values, Mapping | None):
        raise SettingError("expected lines of the form `key: value`")
    if known is None:
        return dict(values or {})
    spellings, found = {plain_key(name): name for name in known}, {}
    for key, value in (values or {}).items():
        if (name := key if key in known else spellings.get(plain_key(key))) is None:
            close = get_close_matches(plain_key(key), spellings, 1)
            hint = f"did you mean {spellings[close[0]]}?" if close else f"the keys are {', '.join(known)}"
            raise SettingError(f"unknown key {key[:_LONGEST_QUOTE]!r}; {hint}", key)
        if name in found:
            raise SettingError(f"{name} is given twice", key)
        found[name] = value
    return found


def _validate(expected: CoreSchema, value: Any, *outer: Key) -> Any:
    try:
        return SchemaValidator(expected).validate_python(value)
    except ValidationError as errors:
        error = errors.errors()[0]
    keys, given = (*outer, *error["loc"]), error["input"]
    name = next((key for key in reversed(keys) if isinstance(key, str)), "it")
    if isinstance(own := error.get("ctx", {}).get("error"), SettingError):
        raise SettingError(str(own), *keys, *own.keys)
    if error["type"] == "missing":
        cause = "is missing"
    elif given is None:
        cause = "has no value; if it starts with #, it must be in quotes"
    elif error["type"] == "count":
        cause = f"needs a list of {error['msg']}, but has {len(given)}"
    elif isinstance(given, dict | list):
        cause = "must be a single value"
    else:
        shown = f"{given:.10g}" if isinstance(given, float) else repr(given)[:_LONGEST_QUOTE]
        cause = f"is {shown}, but must be {error['msg']}"
    raise SettingError(f"{name} {cause}", *keys)


def _schema(kind: Any, declared: Field) -> CoreSchema:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:  # `X | None`, where None is only ever the default.
        return _schema(arguments[0], declared)
    if origin is tuple:
        return _tuple(arguments[0], declared)
    if origin in (Mapping, dict):
        known = declared.metadata.get("keys")
        mapping = schema.dict_schema(values_schema=_schema(arguments[1], declared))
        return schema.no_info_before_validator_function(
            lambda values: with_known_keys(values, known and known()), mapping
        )
    return _dataclass(kind) if is_dataclass(kind) else _scalar(kind, declared)


def _dataclass(kind: Any) -> CoreSchema:
    keys = {
        key.name: schema.typed_dict_field(
            _schema(key.type, key), required=key.default is key.default_factory is MISSING
        )
        for key in fields(kind)
        if not key.name.startswith("_")
    }
    return schema.no_info_wrap_validator_function(
        lambda values, check: kind(**check(with_known_keys(values, keys))), schema.typed_dict_schema(keys)
    )


def _tuple(item: Any, declared: Field) -> CoreSchema:
    """A single value counts as a list of one. A blank is an empty list only where that can do no harm."""
    blank: list | None = [] if declared.default == () and item is not float else None
    count = declared.metadata.get("count")

    def as_list(value: Any) -> Any:
        return blank if value is None else [value] if isinstance(value, str | int | float | dict) else value

    steps = [
        schema.no_info_plain_validator_function(as_list),
        _saying(schema.list_schema(min_length=count, max_length=count), f"{count} numbers", "count"),
        schema.tuple_schema([_schema(item, declared)], variadic_item_index=0),
    ]
    return schema.chain_schema(steps)


def _scalar(kind: type, declared: Field) -> CoreSchema:
    steps, about = [_saying(*_SCALARS[kind])], declared.metadata
    if bounds := about.get("bounds"):
        number: Any = schema.int_schema if kind is int else schema.float_schema
        steps.append(_saying(number(ge=bounds[0], le=bounds[1]), constraint(declared)))
    if choices := about.get("choices"):
        steps.append(_saying(schema.literal_schema(list(choices)), constraint(declared)))
    words = {choice.casefold(): choice for choice in choices or ()} | (about.get("words") or {})
    return schema.no_info_wrap_validator_function(partial(_read, kind, words), schema.chain_schema(steps))


def _read(kind: type, words: Mapping[str, Any], value: Any, check: Any) -> Any:
    """One value as people write it: perhaps alone in a list, or with a decimal comma."""
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if isinstance(value, int) and not (kind is str and isinstance(value, bool)):
        value = str(value)  # So that 60 is good text, and true is no number.
    if not isinstance(value, str):
        return check(value)
    if (word := value.strip().casefold()) in words:
        return words[word]
    return check(value if kind is str else value.strip().replace(",", "."))


def _saying(inner: CoreSchema, message: str, kind: str = "value") -> CoreSchema:
    return schema.custom_error_schema(inner, kind, custom_error_message=message)
