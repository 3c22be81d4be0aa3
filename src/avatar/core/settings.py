"""YAML settings, read with their line numbers so that every mistake can be pointed at."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

import yaml

from avatar.core.errors import FileError
from avatar.core.files.text import number, read_text
from avatar.core.types import PathName

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 50_000
Keys = Collection[str] | None
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Settings:
    """One YAML mapping. A key that is asked for without a default is required.

    If `keys` is given, no other key may appear, and letter case, spaces and hyphens do not matter.
    `null` asks for the default. A blank is an error, except for a section or an optional list of texts.
    """

    def __init__(self, source: PathName, node: yaml.Node | None, keys: Keys = None) -> None:
        self.source = source
        self._nodes: dict[str, yaml.Node] = {}
        self._lines: dict[str, int] = {}
        if node is not None and not isinstance(node, yaml.MappingNode):
            raise FileError(source, "expected lines of the form `key: value`", _line(node))
        for key, value in node.value if node else ():
            name = self._name(key, keys)
            if name in self._lines:
                raise FileError(source, f"{name} is given twice", _line(key))
            self._lines[name] = _line(key)
            if _is_blank(value) or not value.tag.endswith(":null"):
                self._nodes[name] = value

    def __contains__(self, key: str) -> bool:
        return key in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def error(self, key: str, cause: str) -> FileError:
        """An error that names the line of `key`."""
        return FileError(self.source, cause, self._lines.get(key))

    def check_version(self, newest: int) -> None:
        """Refuse a file from a later release. One without a `version` is taken to be current."""
        if (version := self.number("version", newest)) not in range(1, newest + 1):
            raise self.error("version", f"has version {version:g}, but this release reads up to {newest}")

    def text(self, key: str, default: str | None = None) -> str:
        """A single value, as it was written."""
        if key not in self and default is not None:
            return default
        return self._scalar(key, self._node(key))

    def texts(self, key: str, default: tuple[str, ...] | None = None) -> tuple[str, ...]:
        """A list of values. A single value counts as a list of one."""
        if not self._filled(key) and default is not None:
            return default
        return tuple(self._scalar(key, item) for item in self._items(key))

    def number(self, key: str, default: float | None = None) -> float:
        """A finite number."""
        if key not in self and default is not None:
            return default
        return self._number(key, self.text(key))

    def numbers(
        self, key: str, count: int | None = None, default: tuple[float, ...] | None = None
    ) -> tuple[float, ...]:
        """A list of finite numbers, `count` of them if that is given."""
        if key not in self and default is not None:
            return default
        values = tuple(self._number(key, word) for word in self.texts(key))
        if count not in (None, len(values)):
            raise self.error(key, f"{key} needs a list of {count} numbers, but has {len(values)}")
        return values

    def flag(self, key: str, default: bool | None = None) -> bool:
        """True or false."""
        word = self.text(key, None if default is None else str(default))
        if word.lower() not in _FLAGS:
            raise self.error(key, f"{key} must be true or false, not {word!r}")
        return _FLAGS[word.lower()]

    def section(self, key: str, keys: Keys = None) -> "Settings":
        """The mapping under `key`, which is empty if the key is absent."""
        return Settings(self.source, self._nodes[key] if self._filled(key) else None, keys)

    def sections(self, key: str, keys: Keys = None) -> list["Settings"]:
        """The list of mappings under `key`, which is empty if the key is absent."""
        return [Settings(self.source, item, keys) for item in self._items(key)] if self._filled(key) else []

    def _name(self, key: yaml.Node, keys: Keys) -> str:
        name = self._scalar("a key", key)
        if keys is None or name in keys:
            return name
        known = {_plain(known): known for known in keys}
        if _plain(name) in known:
            return known[_plain(name)]
        close = get_close_matches(_plain(name), known, 1)
        hint = f"did you mean {known[close[0]]}?" if close else f"the keys are {', '.join(keys)}"
        raise FileError(self.source, f"unknown key {name[:40]!r}; {hint}", _line(key))

    def _filled(self, key: str) -> bool:
        return key in self and not _is_blank(self._nodes[key])

    def _node(self, key: str) -> yaml.Node:
        if key not in self:
            raise self.error(key, f"{key} is missing")
        if _is_blank(self._nodes[key]):
            raise self.error(key, f"{key} has no value; if it starts with #, it must be in quotes")
        return self._nodes[key]

    def _items(self, key: str) -> list[yaml.Node]:
        node = self._node(key)
        return node.value if isinstance(node, yaml.SequenceNode) else [node]

    def _scalar(self, key: str, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise FileError(self.source, f"{key} must be a single value", _line(node))
        return node.value.strip()

    def _number(self, key: str, word: str) -> float:
        try:
            return number(self.source, word, None)
        except FileError:
            raise self.error(key, f"{key} is {word[:40]!r}, which is not a number") from None


def read_settings(path: PathName, keys: Keys = None) -> Settings:
    """Read a YAML file whose top level is a mapping."""
    return parse_settings(read_text(path, MAX_BYTES), path, keys)


def parse_settings(text: str, source: PathName, keys: Keys = None) -> Settings:
    """Like `read_settings`, for text. `source` names it in errors."""
    if len(text) > MAX_BYTES:
        raise FileError(source, f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    text = text.expandtabs(4).replace("\xa0", " ")
    try:
        _check_size(text, source)
        return Settings(source, yaml.compose(text, yaml.SafeLoader), keys)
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


def _is_blank(node: yaml.Node) -> bool:
    return node.tag.endswith(":null") and not node.value


def _line(part: yaml.Node | yaml.Event) -> int:
    return part.start_mark.line + 1 if part.start_mark else 1


def _plain(name: str) -> str:
    return re.sub(r"[ _-]", "", name.casefold())
