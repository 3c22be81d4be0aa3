import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.core.errors import AvatarError
from avatar.geometry.poses import transform
from avatar.kinematics.tree import Tree
from avatar.resources import resource
from avatar.robots import Robot, load_robot
from avatar.robots.model.profile import ArmProfile, Profile
from tests.kinematics.robots import description
from tests.robots.bench import robot_named

DEMO = resource("urdf/demo_arm.urdf.xacro")


@pytest.mark.parametrize(
    ("name", "elbow", "height", "reach"),
    [
        ("demo", "elbow", 1.404, 0.6),
        ("panda", "panda_joint4", 0.333, 0.77),
        ("iiwa", "lbr_iiwa_joint_4", 0.36, 0.82),
        ("ur5", "elbow_joint", 0.089, 0.82),
        ("g1", "right_elbow_joint", 0.289, 0.37),
    ],
)
def test_shoulder_elbow_and_reach_are_found(name, elbow, height, reach):
    arm = robot_named(name).arms[-1]
    assert arm.joints[arm.hinge] == elbow
    assert (arm.shoulder[2], arm.reach) == pytest.approx((height, reach), abs=0.015)


@pytest.mark.parametrize(("name", "axis"), [("demo", 2), ("iiwa", 2), ("ur5", 2), ("xarm7", 2), ("g1", 0)])
def test_the_fingers_point_along_the_tool(name, axis):
    hand = robot_named(name).arms[-1].tool
    assert transform(hand, (1, 0, 0)) - hand[:3] == pytest.approx(np.eye(3)[axis], abs=1e-9)


def test_a_waist_that_both_arms_share_is_not_driven():
    robot = load_robot(description("g1"), tip="right_rubber_hand", left_tip="left_rubber_hand")
    assert robot.joints == robot_named("g1").joints
    assert len(robot.joints) == 14


def test_only_a_shoulder_with_little_room_beyond_its_pole_is_kept_from_it():
    g1, iiwa, panda = (robot_named(name).arms[-1] for name in ("g1", "iiwa", "panda"))
    assert g1.lower[1] == pytest.approx(-1.65, abs=0.01)
    assert iiwa.lower[1] == pytest.approx(-2.09, abs=0.01)
    assert (panda.lower[1], panda.upper[1]) == pytest.approx((-1.76, 1.76), abs=0.01)


def test_a_sliding_finger_may_be_the_tip():
    assert load_robot(DEMO, tip="finger").joints == robot_named("demo").joints


def test_a_long_gripper_in_the_elbows_plane_is_not_taken_for_a_forearm():
    ends = [("0 0 0.1", "0 0 1"), ("0 0 0.3", "0 1 0"), ("0.2 0 0", "0 1 0"), ("0.2 0 0", "0 1 0")]
    joints = "".join(
        f'<link name="{n + 1}"/><joint name="j{n}" type="{"revolute" if n < 4 else "fixed"}">'
        f'<parent link="{n}"/><child link="{n + 1}"/><origin xyz="{xyz}"/><axis xyz="{axis}"/></joint>'
        for n, (xyz, axis) in enumerate([*ends, ("0.27 0 0", "1 0 0")])
    )
    tree = Tree.from_text(f'<robot><link name="0"/>{joints}</robot>')
    assert Robot(tree, Profile(right=ArmProfile(("5",)))).arms[0].hinge == 2


def written(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(f"urdf: {DEMO}\n{text}")
    return tmp_path / "robot.yaml"


def test_a_robot_file_overrides_the_model_but_cannot_raise_its_speed(tmp_path):
    left = "{tip: tool, reach: 0.5, shoulder: [0, -0.2, 1.4], fingers: [1, 0, 0]}"
    robot = load_robot(written(tmp_path, f"speed: 7\nacceleration: 5\ntable: none\nleft: {left}"))
    (arm,) = robot.arms
    assert (arm.side, arm.reach, *arm.shoulder, robot.table) == ("left", 0.5, 0, -0.2, 1.4, -np.inf)
    assert transform(arm.tool, (1, 0, 0)) - arm.tool[:3] == pytest.approx((1, 0, 0))
    assert robot.limits[2:].tolist() == [[6, 6, 6, 6, 7, 7, 7], [5] * 7]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "name the link at the tip of each arm, such as: finger"),
        ("right: {tip: hand}", "no link hand. It has: stand"),
        ("right: {tip: '*arm'}", "could be any of upper_arm, forearm"),
        ("right: {tip: shoulder}", "three or more"),
        ("right: {tip: tool, reach: 600}", "line 2: reach is 600, but must be in metres"),
        ("right: {tip: tool, elbow: knee}", "knee is not one of the arm's joints"),
        ("right: {tip: tool, home: [0, 0]}", "home needs a value"),
        ("right: {tip: tool, gripper: {claw: [0, 1]}}", "no spare joint claw"),
        ("right: {tip: tool}\nspeed: [1, 2]", "speed needs one value, or one for each"),
        ("right: {tip: tool}\ntabel: 0", "line 3: unknown key 'tabel'; did you mean table"),
        ("right: {tip: tool}\ntable: 2", "above the table"),
        ("version: 2", "has version 2"),
    ],
)
def test_a_mistake_in_a_robot_file_is_named(tmp_path, text, cause):
    with pytest.raises(AvatarError, match=re.escape(cause)):
        load_robot(written(tmp_path, text))


WORDS = re.split(
    r"([][ ,\n])",
    "speed: 2\nmount: [0, 0, 0.1]\ntable: 0.2\nswivel: mirror\nright:\n tip: tool\n reach: 0.6"
    "\n palm: [0, 1, 0]\n shoulder: [0, 0, 1.4]\n gripper:\n  finger: [0, 0.03]",
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from([at for at, word in enumerate(WORDS) if word.strip()]),
    st.floats().map(str) | st.text(max_size=5),
)
def test_a_damaged_robot_file_gives_an_error_or_a_sound_robot(tmp_path_factory, place, word):
    try:
        robot = load_robot(
            written(tmp_path_factory.mktemp("robot"), "".join([*WORDS[:place], word, *WORDS[place + 1 :]]))
        )
    except AvatarError:
        return
    assert np.isfinite(robot.hands(robot.home)).all()
    assert (robot.limits[2:] > 0).all()
