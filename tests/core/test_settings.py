import math
import subprocess
import sys
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, fields

import pytest

from avatar.core.errors import FileError
from avatar.core.parameter import SettingError, parameter
from avatar.core.settings import SettingsFile
from avatar.core.validation import checked


@dataclass(frozen=True)
class Box:
    size: tuple[float, ...]
    links: tuple[str, ...]

    def __post_init__(self):
        if not any(self.size):
            raise SettingError("size must not be zero", "size")


@dataclass(frozen=True)
class Example:
    name: str = ""
    frame_rate: float = parameter(60.0, "", bounds=(1, 1000), unit="hertz", words={"any": math.inf})
    port: int = parameter(1, "", bounds=(1, 65535))
    live: bool = False
    side: str = parameter("left", "", choices=("left", "right"))
    links: tuple[str, ...] = ()
    point: tuple[float, ...] = parameter((), "", count=2)
    boxes: tuple[Box, ...] = ()
    offsets: Mapping[str, float] = parameter({}, "", keys=lambda: ("head", "chest"))


DECLARED = {field.name: field for field in fields(Example)}


def read(text):
    return SettingsFile("s.yaml", text).read(Example, version=1)


def test_values_keep_their_spelling_until_they_meet_their_type():
    text = "name: 010\nFrame Rate: 1e3\nlive: Yes\nside: RIGHT\nlinks: no\nboxes:\n- {size: '1,5', links: a}"
    assert read(text) == Example("010", 1000, 1, True, "right", ("no",), boxes=(Box((1.5,), ("a",)),))
    assert read("frame_rate: Any").frame_rate == math.inf


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("live: 2", "line 1: live is '2', but must be true or false"),
        ("\nname:\n  c: 1", "line 2: name must be a single value"),
        ("offsets: 2", "line 1: expected lines of the form"),
        ("- 2", "expected lines of the form"),
        ("offsets:\n  c: 1", "line 2: unknown key 'c'; the keys are head, chest"),
        ("offsets:\n  Head: nan", "line 2: head is 'nan', but must be a number"),
        ("framerat: 1", "line 1: unknown key 'framerat'; did you mean frame_rate"),
        ("frame_rate: 1\nFrame-rate: 2", "line 2: frame_rate is given twice"),
        ("frame_rate: 0.01", "line 1: frame_rate is 0.01, but must be in hertz, from 1 to 1000"),
        ("port: 1.5", "line 1: port is '1.5', but must be a whole number"),
        ("port: 70000", "line 1: port is 70000, but must be from 1 to 65535"),
        ("side: up", "line 1: side is 'up', but must be one of 'left', 'right'"),
        ("point: [1, 2, 3]", "line 1: point needs a list of 2 numbers, but has 3"),
        ("point:\n- 1\n- x", "line 3: point is 'x', but must be a number"),
        ("boxes:\n- {size: 1, links: a}\n- size: 1", "line 3: links is missing"),
        ("boxes:\n- links: a\n  size: 0", "line 3: size must not be zero"),
        ("Version: 2\nnew: 1", "line 1: has version 2, but this release reads up to 1"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(FileError, match=message):
        read(text)


@pytest.mark.parametrize("text", ["name:", "frame_rate: # 2", "live:", "point:", "boxes: {size: 1, links: }"])
def test_a_forgotten_value_does_not_take_the_default(text):
    with pytest.raises(FileError, match=r"line 1: \w+ has no value"):
        read(text)


def test_null_takes_the_default_and_a_blank_collection_is_empty():
    assert read("frame_rate: null\nlinks:\nboxes:\n# - size: 1\noffsets:\n") == Example()


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("frame_rate", 60, 60.0),
        ("name", 7, "7"),
        ("point", array("d", [1, 2]), (1.0, 2.0)),
        ("live", True, True),
    ],
)
def test_a_ros_parameter_takes_its_declared_type(name, given, expected):
    assert repr(checked(DECLARED[name], given)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "given"), [("frame_rate", True), ("name", True), ("name", 1.1), ("port", 1.5)]
)
def test_a_ros_parameter_is_never_changed_to_fit(name, given):
    with pytest.raises(SettingError, match=f"{name} is .*{given}.*, but must be"):
        checked(DECLARED[name], given)


def test_tags_build_no_objects():
    assert read("name: !!python/name:os.getcwd x").name == "x"


def test_aliases_work_but_cannot_multiply_without_limit():
    assert read("links: &a [1, 2]\npoint: *a").point == (1, 2)
    levels = [f"k{k + 1}: &k{k + 1} [{f'*k{k}, ' * 9}]" for k in range(20)]
    with pytest.raises(FileError, match="line 6: has more than the limit of 50,000 values"):
        read("\n".join(["k0: &k0 1", *levels]))


def test_an_alias_cannot_hold_itself():
    with pytest.raises(FileError, match="line 2: has an alias inside"):
        read("a: &a\n  b: *a")


def test_the_validator_is_loaded_only_when_settings_are_read():
    check = "import sys, avatar.formats.user; sys.exit('pydantic_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
