"""YAML settings, read with their line numbers so that every mistake can be pointed at."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import yaml

from avatar.core.errors import FileError
from avatar.core.files.text import read_text
from avatar.core.parameter import Key, SettingError, plain_key
from avatar.core.types import PathName

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 50_000
_Declared = TypeVar("_Declared")


class SettingsFile:
    """A YAML mapping, from the file `source` or from `text`, which `source` then names in errors.

    Attributes:
        values: Dictionaries, lists, and text as it was written. A blank is None. A key that is `null` is
            left out, and so takes its default.
    """

    def __init__(self, source: PathName, text: str | None = None) -> None:
        from avatar.core.validation import with_known_keys  # Only those who read settings wait for it.

        self.source = source
        self._lines: dict[tuple[str, ...], int] = {}
        root = _compose(read_text(source, MAX_BYTES) if text is None else text, source)
        with self.locating():
            self.values = with_known_keys(root and self._value(root, ()))

    def read(self, kind: type[_Declared], version: int | None = None) -> _Declared:
        """The whole file as `kind`, a dataclass as `parameter` describes it, or a mapping.

        Args:
            version: The newest that this release reads, if the format has a `version` key. A file without
                one is taken to be current.
        """
        from avatar.core.validation import checked_as

        values = dict(self.values)
        if version:  # Before the other keys, which a later version adds to.
            key = next((key for key in values if plain_key(key) == "version"), "version")
            with self.locating():
                given = checked_as(Mapping[str, int], {key: values.pop(key, version)})[key]
            if not 1 <= given <= version:
                raise self.error(f"has version {given}, but this release reads up to {version}", key)
        with self.locating():
            return checked_as(kind, values)

    def error(self, cause: str, *keys: Key) -> FileError:
        """An error that names the line of the value that `keys` lead to, or else of its section."""
        places = (_place(keys[:depth]) for depth in range(len(keys), 0, -1))
        return FileError(self.source, cause, next(filter(None, map(self._lines.get, places)), None))

    @contextmanager
    def locating(self, *keys: Key) -> Iterator[None]:
        """Turn a `SettingError` about the section at `keys` into an error with its line."""
        try:
            yield
        except SettingError as error:
            raise self.error(str(error), *keys, *error.keys) from None

    def _value(self, node: yaml.Node, keys: tuple[Key, ...]) -> Any:
        self._lines.setdefault(_place(keys), _line(node))
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") and not node.value else node.value.strip()
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*keys, index)) for index, item in enumerate(node.value)]
        values, names = {}, set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise FileError(self.source, "a key must be a single value", _line(key))
            if (name := key.value.strip()) in names:
                raise FileError(self.source, f"{name} is given twice", _line(key))
            names.add(name)
            self._lines[_place((*keys, name))] = _line(key)
            if not (value.tag.endswith(":null") and value.value):
                values[name] = self._value(value, (*keys, name))
        return values


def _compose(text: str, source: PathName) -> yaml.Node | None:
    """The tree of nodes, which builds no objects, whatever the tags."""
    if len(text) > MAX_BYTES:
        raise FileError(source, f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    text = text.expandtabs(4).replace("\xa0", " ")
    try:
        _check_size(text, source)
        return yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise FileError(source, f"is not valid YAML: {error.problem}", line) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise FileError(source, "is not valid YAML: it has a character that is not allowed") from error


def _check_size(text: str, source: PathName) -> None:
    """Count the values, each alias as all that it stands for, without building anything."""
    count, sizes = 0, {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.AliasEvent) and event.anchor in dict(opened):
            raise FileError(source, "has an alias inside the value that it stands for", _line(event))
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise FileError(source, f"is nested deeper than the limit of {MAX_DEPTH}", _line(event))
        if count > MAX_VALUES:
            cause = f"has more than the limit of {MAX_VALUES:,} values, with its aliases written out"
            raise FileError(source, cause, _line(event))


def _line(part: yaml.Node | yaml.Event) -> int:
    return part.start_mark.line + 1 if part.start_mark else 1


def _place(keys: tuple[Key, ...]) -> tuple[str, ...]:
    return tuple(map(plain_key, keys))
