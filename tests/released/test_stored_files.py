"""What users stored with release 0.1.0 opens whole, and means what it meant. Never change those files."""

import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from avatar import Avatar, Recording, User, read_recording
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND
from avatar.data.split import apply_split
from avatar.formats.user import read_user
from avatar.limits import Limit
from avatar.markers import fit_capture, read_capture
from avatar.markers.calibration.subject import read_calibration
from avatar.robots import load_robot
from avatar.scene.layout import read_layout

STORED = Path(__file__).parent / "0.1.0"
EXPECTED = dict(np.load(STORED / "expected.npz"))
OFFSETS = {"head": (0.08, 0, -0.05, 0, 0.6, 0, 0.8), "left_hand": (-0.04, 0, 0.02, 0.28, 0, 0, 0.96)}
USER = User(0.19, 0.3, 0.26, OFFSETS, (1, -2, 0.1, 0, 0, 0.6, 0.8))


def calibration(user):
    return user.size, dict(user.offsets), user.world


def test_a_bag():
    bag = read_recording(STORED / "session")
    assert_allclose(bag.time, EXPECTED["time"], rtol=0, atol=1e-6)
    assert_allclose(bag.frames, EXPECTED["frames"], atol=1e-12)
    assert_allclose(bag.buttons, EXPECTED["buttons"])
    assert [len(take) for take in bag.takes()] == [16, 8]
    assert calibration(bag.user) == calibration(USER)
    assert_allclose(Avatar.for_recording(bag).solve(bag).wrists[:5], EXPECTED["wrists"], atol=1e-3)


@pytest.mark.filterwarnings("ignore:.*shoulder.map")
@pytest.mark.parametrize("limits", [True, False])
def test_a_bag_whose_limit_map_is_gone(limits):
    bag = read_recording(STORED / "with-limits.mcap")
    assert_allclose(bag.frames, EXPECTED["frames"][:8], atol=1e-12)
    assert calibration(bag.user) == calibration(USER)
    wrists = Avatar.for_recording(bag, limits=limits).solve(bag).wrists
    assert_allclose(wrists[:5], EXPECTED["wrists"], atol=1e-3)


def test_user_files():
    user = read_user(STORED / "calibrated.yaml")
    assert calibration(user) == calibration(USER)
    assert user.limits == {"right_shoulder": (STORED / "shoulder.map").resolve()}
    assert read_user(STORED / "typed.yaml").size == tuple(EXPECTED["typed size"])
    assert read_user(STORED / "2002.user").size == (0.2, 0.31, 0.27)


def predicted(model, chest):
    """What the stored networks alone decide: the targets, before the limits and the IK correction."""
    frames = empty_frames(len(EXPECTED["clip"]))
    frames[:, :ELBOW] = EXPECTED["clip"]
    if not chest:
        frames[:, CHEST] = np.nan
    clip = Recording(np.arange(len(frames)) / 30, frames)
    return Avatar(User(*USER.size), STORED / model, limits=False).solve(clip).targets.frame


@pytest.mark.parametrize("name", ["network", "2002"])
def test_a_models_elbows(name):
    elbows = predicted(f"{name}.model", chest=True)[:, ELBOW : ELBOW + 2, :3]
    assert_allclose(elbows, EXPECTED[f"{name} elbows"], atol=2e-3)


def test_a_models_chest():
    assert_allclose(predicted("network.model", chest=False)[:, CHEST], EXPECTED["chest"], atol=5e-3)


def test_a_limit_map():
    limit, queries = Limit.load(STORED / "shoulder.map"), EXPECTED["queries"]
    assert (limit.kind, limit.samples) == ("shoulder", 3000)
    assert limit.contains(queries).tolist() == EXPECTED["valid"].tolist()
    assert_allclose(limit.distance(queries), EXPECTED["distance"], atol=1e-4)
    assert_allclose(limit.correct(queries), EXPECTED["corrected"], atol=1e-4)
    assert_allclose(limit.correct(queries, "winner"), EXPECTED["winner"], atol=1e-6)


def test_a_marker_calibration():
    person, written = (
        read_calibration(STORED / "markers.yaml"),
        yaml.safe_load((STORED / "markers.yaml").read_text()),
    )
    assert written["lengths"].items() <= dict(person.lengths).items()
    assert list(person.markers) == list(written["markers"])
    fit = fit_capture(read_capture(STORED / "markers.trc"), person)
    assert_allclose(fit.markers, EXPECTED["markers"], atol=2e-3)
    assert_allclose(fit.root, EXPECTED["pelvis"], atol=5e-3)
    bends = [fit.joints[f"{side}_{joint}"] for side in ("left", "right") for joint in ("knee", "elbow")]
    assert_allclose(bends, EXPECTED["bends"], atol=math.radians(0.5))


def test_a_roles_file():
    skeleton = read_recording(STORED / "skeleton.bvh")
    assert_allclose(skeleton.time, EXPECTED["skeleton time"])
    assert_allclose(skeleton.frames[:, HAND:, :3], EXPECTED["skeleton arms"], atol=1e-9)


def test_a_robot_file():
    robot = load_robot(STORED / "robot.yaml")
    assert robot.joints == tuple(f"joint{number}" for number in range(1, 8))
    assert robot.home.tolist() == [0.1, 0.2, 0, 1.4, 0, 0.1, 0]
    assert_allclose(robot.tree.pose([*robot.home, 0.0], "tool"), EXPECTED["robot tip"], atol=1e-12)
    assert robot.limits[2:4].tolist() == [[1, *[1.5] * 6], [10, 10, 10, 12, 15, 20, 20]]
    assert {joint: list(ends) for joint, ends in robot.grippers[0].items()} == {"finger": [0.04, 0]}
    written = yaml.safe_load((STORED / "robot.yaml").read_text()) | {"table": -math.inf}
    for profile, values, keys in (
        (robot.profile, written, "base mount swivel table clearance ramp_speed"),
        (
            robot.profile.arms["right"],
            written["right"],
            "elbow shoulder wrist fingers palm reach scale offset",
        ),
    ):
        for key in keys.split():
            assert np.array_equal(getattr(profile, key), values[key]), key


def test_a_scene_file():
    layout = read_layout(STORED / "scene.yaml")
    assert (layout.floor, layout.gravity) == (8, False)
    assert [(item.name, item.shape.kind, item.shape.size, item.fixed) for item in layout.items] == [
        ("bench", "box", (0.7, 1.2, 0.04), True),
        ("cylinder", "cylinder", (0.035, 0.14), False),
        ("ball", "sphere", (0.05,), False),
    ]
    assert_allclose(layout.items[0].start, (2.2, 0.9, 0.93, 0, 0, math.sin(0.2), math.cos(0.2)))
    assert_allclose(layout.items[2].shape.rgba, np.array([0xE2, 0x57, 0x4C, 0xFF]) / 0xFF)


def test_a_split_file():
    people = [Path(name) for name in ("03_01.amc", "08", "17", "Ana", "bo")]
    training, validation = apply_split(STORED / "split.yaml", people)
    assert ([path.name for path in training], len(validation)) == (["08", "bo"], 3)
