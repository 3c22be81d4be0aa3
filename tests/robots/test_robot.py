import re
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.core.errors import AvatarError
from avatar.geometry.poses import IDENTITY, compose, transform
from avatar.kinematics.source import xacro_arguments
from avatar.kinematics.tree import Tree
from avatar.resources import resource
from avatar.robots import Robot, load_robot
from avatar.robots.collision.contacts import least_gap
from avatar.robots.model.limits import LOWER, UPPER
from avatar.robots.model.profile import ArmProfile, Profile
from tests.kinematics.robots import description

DEMO = resource("urdf/demo_arm.urdf.xacro")


@cache
def robot_named(name):
    if name == "xarm7":
        return load_robot(description(name), tip="link_eef")
    return load_robot(name, None if name == "demo" else description(name))


def example(path):
    return description("panda").parents[2] / path


def serial(*joints, more=""):
    """Links 0, 1 and so on. Each joint is its origin, then its axis unless it is fixed."""
    elements = [
        f'<link name="{n + 1}"/><joint name="j{n}" type="{"continuous" if axis else "fixed"}">'
        f'<parent link="{n}"/><child link="{n + 1}"/><origin xyz="{xyz}"/><axis xyz="{axis}"/></joint>'
        for n, (xyz, axis) in enumerate(joints)
    ]
    return f'<robot><link name="0"/>{"".join(elements)}{more}</robot>'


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
    arm = robot_named(name).arms[-1]
    hand = arm.tool
    assert arm.approach == pytest.approx(np.eye(3)[axis])
    assert transform(hand, (1, 0, 0)) - hand[:3] == pytest.approx(np.eye(3)[axis], abs=1e-9)


def test_a_waist_that_both_arms_share_is_not_driven():
    robot = load_robot(description("g1"), tip="right_rubber_hand", left_tip="left_rubber_hand")
    assert robot.joints == robot_named("g1").joints
    assert len(robot.joints) == 14


def test_only_a_shoulder_with_little_room_beyond_its_pole_is_kept_from_it():
    g1, iiwa = (load_robot(name, description(name), mapping="body").arms[-1] for name in ("g1", "iiwa"))
    assert g1.lower[1] == pytest.approx(-1.65, abs=0.01)
    assert iiwa.lower[1] == pytest.approx(-2.09, abs=0.01)


def test_a_sliding_finger_may_be_the_tip():
    assert load_robot(DEMO, tip="finger").joints == robot_named("demo").joints


def test_a_long_gripper_in_the_elbows_plane_is_not_taken_for_a_forearm():
    ends = [("0 0 0.1", "0 0 1"), ("0 0 0.3", "0 1 0"), ("0.2 0 0", "0 1 0"), ("0.2 0 0", "0 1 0")]
    tree = Tree.from_text(serial(*ends, ("0.27 0 0", "")))
    assert Robot(tree, Profile(right=ArmProfile(("5",)))).arms[0].hinge == 2


def written(tmp_path, text):
    (tmp_path / "robot.yaml").write_text(f"urdf: {DEMO}\n{text}")
    return tmp_path / "robot.yaml"


def test_a_robot_file_overrides_the_model_but_cannot_raise_its_speed(tmp_path):
    left = "{tip: tool, reach: 0.5, shoulder: [0, -0.2, 1.4], fingers: [1, 0, 0]}"
    robot = load_robot(written(tmp_path, f"speed: 7\nacceleration: 5\njerk: 90\ntable: none\nleft: {left}"))
    (arm,) = robot.arms
    assert (arm.side, arm.reach, *arm.shoulder, robot.table) == ("left", 0.5, 0, -0.2, 1.4, -np.inf)
    assert transform(arm.tool, (1, 0, 0)) == pytest.approx((1, 0, 0))
    assert robot.limits[2:].tolist() == [[6, 6, 6, 6, 7, 7, 7], [5] * 7, [90] * 7]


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
        ("right: {tip: tool}\nmapping: hand", "line 3: mapping is 'hand', but must be one of"),
        ("right: {tip: tool}\nwaist: true", "found no waist"),
        ("right: {tip: tool}\nneck: true", "name its link in a robot file with `head: LINK`"),
        ("right: {tip: tool, mount: [0, 0, 1]}", "line 2: an arm with its own mount is a separate one"),
        ("right: {tip: tool, position: [0, 0, 0]}\nleft: {tip: tool}", "line 3: left needs a position"),
        ("version: 2", "has version 2"),
    ],
)
def test_a_mistake_in_a_robot_file_is_named(tmp_path, text, cause):
    with pytest.raises(AvatarError, match=re.escape(cause)):
        load_robot(written(tmp_path, text))


@pytest.mark.parametrize("name", ["panda", "iiwa", "ur5", "xarm7", "so101"])
def test_a_table_arm_maps_the_tool_and_rests_with_it_down(name):
    robot = robot_named(name)
    (arm,), poses = robot.arms, robot.chain.poses(robot.home)
    assert (robot.mapping, robot.table) == ("tool", 0)
    assert transform(poses[-1], arm.approach) - poses[-1, :3] == pytest.approx((0, 0, -1), abs=0.06)
    assert poses[-1, 0] > 0.5 * arm.reach
    assert robot.elbows(robot.home)[0, 2] > max(arm.shoulder[2], poses[-1, 2])
    assert least_gap(robot.obstacles(), poses, 0.0) == 0.0
    assert np.array_equal([arm.lower, arm.upper], robot.limits[[LOWER, UPPER]])
    assert robot.hands(robot.home)[0, :3] == pytest.approx(poses[-1, :3])


def test_an_arm_on_a_body_maps_the_body_unless_told():
    assert robot_named("demo").mapping == robot_named("g1").mapping == "body"
    assert load_robot("demo", mapping="tool").mapping == "tool"
    with pytest.raises(AvatarError, match="must be tool or body"):
        load_robot("demo", mapping="hand")


def test_a_lift_still_means_the_body_mapping():
    assert load_robot("ur5", description("ur5"), lift=0.5).mapping == "body"
    assert (
        "lift and offset do nothing" in load_robot("ur5", description("ur5"), lift=0.5, mapping="tool").caveat
    )


def test_a_stored_wrist_is_still_the_point_that_follows_the_hand(tmp_path):
    (old,) = load_robot(written(tmp_path, "right: {tip: tool, wrist: [0, 0, -0.08]}")).arms
    (new,) = load_robot(written(tmp_path, "right: {tip: tool, tool: [0, 0, 0.05]}")).arms
    assert [*old.tool[:3], *old.wrist] == [0, 0, -0.08] * 2
    assert [*new.tool[:3], *new.wrist] == pytest.approx([0, 0, 0.05, 0, 0, -0.085])


def test_a_safety_controller_narrows_the_limits(tmp_path):
    text = description("panda").read_text()
    assert 'lower="-2.8973"' in text
    (tmp_path / "wide.urdf").write_text(text.replace(' lower="-2.8973"', ' lower="-2.9671"'))
    robot = load_robot("panda", tmp_path / "wide.urdf")
    assert (robot.tree.lower[0], robot.limits[LOWER, 0], robot.arms[0].lower[0]) == (
        -2.9671,
        -2.8973,
        -2.8973,
    )


def test_continuous_joints_are_marked_and_face_forwards():
    robot = load_robot(example("kinova_description/robots/kinova.urdf"), tip="*end_effector")
    assert robot.continuous.tolist() == [True, False, False, True, False, True]
    assert robot.hands(robot.home)[0, :2] == pytest.approx((0.43, 0), abs=0.02)


def test_a_humanoid_arm_may_have_five_joints():
    shoulder = [("0 -0.2 1", "0 1 0"), ("0 0 0", "1 0 0"), ("0 0 -0.1", "0 0 1")]
    tree = Tree.from_text(serial(*shoulder, ("0 0 -0.2", "0 1 0"), ("0.1 0 0", "1 0 0"), ("0.18 0 0", "")))
    robot = Robot(tree, Profile(right=ArmProfile(("6",))))
    (arm,) = robot.arms
    assert (robot.mapping, arm.hinge, arm.reach, *arm.approach) == ("body", 3, pytest.approx(0.58), 1, 0, 0)
    assert robot.caveat == "The description has no shapes, so they are guessed."


def test_one_short_arm_of_a_humanoid_leaves_the_waist_alone():
    wrist = [f"right_wrist_{axis}_joint" for axis in ("pitch", "yaw")]
    robot = Robot(robot_named("g1").tree.locked(wrist), Profile(right=ArmProfile(("right_rubber_hand",))))
    assert robot.joints == robot_named("g1").arms[1].joints[:5]


def test_a_waist_and_a_neck_are_driven_on_request():
    talos, tips = example("talos_data/robots/talos_reduced.urdf"), {"tip": "arm_right_7_link"}
    plain, robot = load_robot(talos, **tips), load_robot(talos, waist=True, neck=True, **tips)
    assert (plain.waist, plain.neck, plain.mapping) == (None, None, "body")
    assert robot.joints[robot.waist.columns] == ("torso_1_joint", "torso_2_joint")
    assert robot.joints[robot.neck.columns] == ("head_1_joint", "head_2_joint")
    assert robot.joints[robot.columns[0]] == plain.joints
    assert robot.limits.shape == (5, 11)
    assert robot.hands(robot.home) == pytest.approx(plain.hands(plain.home))
    turned = robot.chain.pose(robot.chain.configuration({"torso_1_joint": 0.4}), robot.neck.link)
    assert compose(turned, robot.neck.T_link_room) == pytest.approx((*IDENTITY[:5], np.sin(0.2), np.cos(0.2)))


@pytest.mark.parametrize(
    ("name", "tip", "gripper"),
    [
        ("panda", "panda_hand_tcp", {"panda_finger_joint1": [0.04, 0]}),
        ("so101", "gripper_frame_link", {"gripper": [1.745, -0.175]}),
        ("demo", "tool", {"finger": [0, 0.036]}),
        ("ur5", "tool0", {}),
    ],
)
def test_a_gripper_and_its_open_end_are_found(name, tip, gripper):
    (found,) = load_robot(DEMO if name == "demo" else description(name), tip=tip).grippers
    assert {joint: ends.round(3).tolist() for joint, ends in found.items()} == gripper


def test_a_hands_fingers_curl_but_do_not_spread():
    ranges = {"index": (0, 1.5), "middle": (-1.6, 0.1), "ring": (0.2, 1.4), "spread": (-0.4, 0.5)}
    fingers = "".join(
        f'<link name="{name}"/><joint name="{name}" type="revolute"><parent link="3"/><child link="{name}"/>'
        f'<limit lower="{lower}" upper="{upper}"/></joint>'
        for name, (lower, upper) in ranges.items()
    )
    arm = [("0 0 0.1", "0 0 1"), ("0 0 0.1", "0 1 0"), ("0.3 0 0", "0 1 0"), ("0.3 0 0", "")]
    (found,) = Robot(Tree.from_text(serial(*arm, more=fingers)), Profile(right=ArmProfile(("4",)))).grippers
    assert {joint: ends.tolist() for joint, ends in found.items()} == {
        "index": [0, 1.5],
        "middle": [0, -1.6],
        "ring": [0.2, 1.4],
    }


def test_an_empty_gripper_key_means_none(tmp_path):
    assert load_robot(written(tmp_path, "right: {tip: tool, gripper: {}}")).grippers == ({},)


def test_two_separate_arms_make_one_robot(tmp_path):
    (tmp_path / "pair.yaml").write_text(
        f"urdf: {description('so101')}\n"
        "left: {tip: gripper_frame_link, position: [0, 0.4, 0], mount: [0, 0, -1.5708]}\n"
        "right: {tip: gripper_frame_link, position: [0, -0.4, 0], mount: [0, 0, 1.5708]}"
    )
    pair, one = load_robot(tmp_path / "pair.yaml"), robot_named("so101")
    assert pair.joints == tuple(f"{side}_{joint}" for side in ("left", "right") for joint in one.joints)
    assert (pair.mapping, [*pair.grippers[0], *pair.grippers[1]]) == (
        "tool",
        ["left_gripper", "right_gripper"],
    )
    ahead = one.hands(one.home)[0, 0]
    assert pair.hands(pair.home)[:, 1] == pytest.approx((0.4 - ahead, ahead - 0.4), abs=0.005)
    stretched = pair.chain.poses(np.zeros(10))
    assert least_gap(pair.with_table(-1.0).obstacles(), stretched, 1.0) < 0.01


def test_xacro_arguments_override_the_files(tmp_path):
    arm = serial(("0 0 $(arg height)", "0 0 1"), ("0 0 0", "0 1 0"), ("0.3 0 0", "0 1 0"), ("$(arg end)", ""))
    (tmp_path / "arm.xacro").write_text(arm)
    (tmp_path / "arm.yaml").write_text(
        "urdf: arm.xacro\narguments: {height: 0.1, end: 1 0 0}\nright: {tip: 4}"
    )
    (found,) = load_robot(tmp_path / "arm.yaml", arguments=xacro_arguments(["end:=0.2 0 0"])).arms
    assert (found.shoulder[2], found.reach) == pytest.approx((0.1, 0.5))
    with pytest.raises(AvatarError, match="name:=value, but got 'end'"):
        xacro_arguments(["end"])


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
