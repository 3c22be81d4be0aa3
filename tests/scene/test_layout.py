import random

import numpy as np
import pytest

from avatar.core.errors import FileError
from avatar.resources import resource
from avatar.scene.layout import MAX_OBJECTS, read_layout
from avatar.scene.props import Props

BALL = "objects:\n  - shape: sphere\n    size: 0.05\n    position: [1, 0, 1]\n"


def read(tmp_path, text):
    (tmp_path / "scene.yaml").write_bytes(text.encode())
    return read_layout(tmp_path / "scene.yaml")


def test_the_default_scene_has_things_to_grasp_and_is_at_rest():
    props = Props(read_layout())
    start = props.poses.copy()
    for _ in range(20):
        props.fall(0.05)
    assert sum(not item.fixed for item in props.items) >= 3
    assert props.poses == pytest.approx(start)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    saved = "\ufeff" + BALL.replace("\n", "\r\n").replace("shape: sphere", "Shape: Sphere")
    assert read(tmp_path, saved) == read(tmp_path, BALL)


def test_colour_and_heading_are_read(tmp_path):
    (item,) = read(tmp_path, BALL + '    colour: "#ff0033"\n    heading: 3.14159265\n').items
    assert item.shape.rgba == (1.0, 0.0, 0.2, 1.0)
    assert item.start == pytest.approx((1, 0, 1, 0, 0, 1, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("version: 2", "line 1: has version 2"),
        ("floor: 20000", "line 1: floor is 20000, but must be in metres"),
        (BALL.replace("sphere", "cone"), "line 2: shape is 'cone'"),
        (BALL.replace("0.05", "50"), "line 3: size must be in metres"),
        (BALL.replace("0.05", "-1"), "line 3: size must be in metres"),
        (BALL.replace("sphere", "box"), "line 3: size needs a list of 3"),
        (BALL.replace("[1,", "[1000,"), "line 4: position is off the floor"),
        (BALL + "    heading: 90", "line 5: heading is 90, but must be in radians"),
        (BALL + "    colour: #ff0000", "line 5: colour has no value.* must be in quotes"),
        (BALL + "    color: red", "line 5: .*did you mean colour"),
        (BALL + BALL.removeprefix("objects:") * MAX_OBJECTS, "the limit is 500"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, text)


def test_a_damaged_file_gives_a_usable_scene_or_a_file_error(tmp_path):
    chance, text, outcomes = random.Random(0), resource("config/scene.yaml").read_text(), set()
    for _ in range(80):
        at = chance.randrange(len(text))
        damage = chance.choice(["", "nan", "-", "[", "{", ": ", "\n", "1e999", "9", "*a", "\0", "null"])
        try:
            props = Props(read(tmp_path, text[:at] + damage + text[at + chance.randrange(6) :]))
        except FileError:
            outcomes.add("refused")
        else:
            props.fall(0.1)
            assert np.isfinite(props.poses).all()
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
