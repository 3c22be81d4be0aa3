"""What users of other teleoperation tools run into."""

import numpy as np
import pytest

from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.pipeline import Predictor
from avatar.robots import load_robot
from tests.kinematics.robots import description
from tests.robots.bench import (
    DT,
    FORWARD,
    USER,
    Bench,
    eased,
    frame,
    least_gap,
    robot_named,
    top_speed,
    travel,
    wrists,
)


def swivels(robot, q):
    """`(N, arms)` radians from elbow down, positive towards the right."""
    shoulders = [arm.shoulder for arm in robot.arms]
    ends = np.stack([wrists(robot, q, arm) for arm in range(len(shoulders))], axis=-2)
    line, upper = ends - shoulders, robot.elbows(q) - shoulders
    right = np.cross(line, (0, 0, 1))
    down = np.cross(line, right) / np.linalg.norm(line, axis=-1, keepdims=True)
    return np.arctan2((upper * right).sum(-1), (upper * down).sum(-1))


@pytest.mark.parametrize("robot", ["demo", "g1", "iiwa", "panda", "xarm7"])
def test_one_hand_pose_with_two_swivels_moves_only_the_elbow(robot):
    hand, low, high = (0.38, -0.05, 0.0), 0.5, 1.6
    bench = Bench(robot_named(robot, "body")).engaged(frame(hand, low))
    q = bench.run([frame(hand, swivel) for swivel in eased(low, high, 2)] + [frame(hand, high)] * 100)
    hands = bench.robot.hands(q)
    assert travel(bench.robot.elbows(q)) > 0.1 * bench.robot.arms[0].reach
    assert travel(hands) < 3e-4
    assert np.abs(hands[..., 3:] - hands[0, :, 3:]).max() < 2e-3


def test_the_robots_swivel_equals_the_operators():
    bench = Bench().engaged(frame((0.4, 0, 0), 1.1))
    _, y, z = bench.robot.elbows(bench.q)[0] - bench.robot.arms[0].shoulder
    assert np.arctan2(-y, -z) == pytest.approx(1.1, abs=0.01)


def test_the_elbow_comes_down_promptly_past_the_shoulders_singularity():
    hand = (0.32, -0.19, 0.06)
    bench = Bench().engaged(frame(hand, 2.2))
    assert swivels(bench.robot, bench.hold(frame(hand, 1.0), 1.5))[-1, 0] == pytest.approx(1.0, abs=0.05)


def test_engaging_again_unwinds_a_shoulder():
    wound_up = [2.0, 2.5, -1.9, 1.7, -1.5, -0.2, -0.7]
    bench = Bench(start=wound_up).engaged(seconds=10)
    assert swivels(bench.robot, bench.q[None])[0, 0] == pytest.approx(0.7, abs=0.05)


def test_a_distant_first_target_is_ramped_to_from_the_measured_pose():
    start = [0.9, 0.2, -0.5, 0.4, 1.0, 0.0, 0.5]
    bench = Bench(start=start).engaged(frame((0.3, -0.1, 0.35)), 0.0)
    q = bench.hold(frame((0.3, -0.1, 0.35)), 10)
    assert q[0] == pytest.approx(start, abs=0.01)
    assert top_speed(q[:200]) <= 0.601
    assert top_speed(q) < 2
    assert bench.miss() < 1e-5
    bench.assert_safe()


def spoilt(role, values):
    bad = frame((0.2, -0.3, 0.2))
    bad[role, -len(values) :] = values
    return bad


@pytest.mark.parametrize(
    "bad",
    [
        spoilt(HAND + 1, [0] * 4),
        spoilt(HAND + 1, [0] * 6 + [1]),
        spoilt(HAND + 1, [np.nan]),
        spoilt(CHEST, [np.inf] * 7),
        np.zeros((8, 7)),
        None,
    ],
    ids=["zero quaternion", "at the origin", "nan", "infinite chest", "all zeros", "silence"],
)
def test_bad_poses_and_silence_brake_and_hold(bad):
    bench, path = Bench().engaged(), eased(FORWARD, (0.2, -0.3, 0.2), 1)
    assert top_speed(bench.run([frame(hand) for hand in path[:50]])[-2:]) > 1
    q = bench.run([bad] * 100)
    assert top_speed(q[25:]) == 0
    assert travel(bench.robot.hands(q)) < 0.04
    assert bench.teleop.status == "right holding"
    back = bench.hold(frame(path[-1]), 5)
    assert top_speed(back[:20]) < 1
    assert bench.miss() < 1e-5
    bench.assert_safe()


def test_bunched_packets_give_smooth_motion():
    steady, bunched = Bench().engaged(), Bench().engaged()
    frames = [frame(hand) for hand in eased(FORWARD, (0.3, -0.25, 0.1), 2)] + [frame((0.3, -0.25, 0.1))] * 200
    for first in range(0, len(frames), 8):
        bunched.run([None] * 7)
        for late, each in enumerate(frames[first : first + 7]):
            bunched.teleop.observe(bunched.now + (late - 6) * DT, each, np.ones(8, bool))
        bunched.run(frames[first + 7 : first + 8])
    assert top_speed(np.array(bunched.log[-400:])) < 1.5 * top_speed(steady.run(frames))
    assert bunched.q == pytest.approx(steady.q, abs=1e-3)
    bunched.assert_safe()


@pytest.mark.parametrize("robot", ["demo", "g1", "iiwa", "panda", "ur5", "xarm7"])
def test_no_shaking_from_90_to_130_percent_of_reach(robot):
    way = 0.56 * np.array([0.98, -0.17, 0.1])
    bench = Bench(robot).engaged(frame(0.9 * way))
    out = bench.run([frame(share * way) for share in eased(0.9, 1.3, 3)] + [frame(1.3 * way)] * 400)
    back = bench.run([frame(share * way) for share in eased(1.3, 0.9, 3)] + [frame(0.9 * way)] * 100)
    for q in (out, back):
        moved = np.abs(np.diff(q, axis=0)).sum(axis=0)
        assert (moved < 2 * np.ptp(q, axis=0) + 0.02).all()
    assert top_speed(out[-50:]) < 0.01
    assert bench.miss() < 1e-3 or robot == "ur5"  # Its offset puts this beyond it.
    bench.assert_safe()


@pytest.mark.parametrize("robot", ["demo", "g1", "iiwa", "panda", "ur5", "xarm7"])
def test_a_start_from_all_zeros(robot):
    bench = Bench(robot, start=np.zeros(len(robot_named(robot).joints))).engaged(seconds=12)
    assert bench.miss() < 1e-4
    bench.log.pop(0), bench.log.pop(0)  # Zero is just outside the Panda's limits.
    bench.assert_safe()


def test_a_lagging_robot_neither_runs_away_nor_oscillates_at_a_limit():
    pytest.importorskip("mujoco")
    from avatar.simulation.dynamics import Simulation

    simulation = Simulation(robot_named("demo"), lag=0.4)
    bench, leads = Bench(simulation=simulation, leash=0.3).engaged(), []
    for roll in [*eased(0, 2.6, 0.5), *[2.6] * 400]:
        bench.run([frame(roll=roll)])
        leads.append(np.abs(bench.q - simulation.state[0][:7]).max())
    assert 0.2 < max(leads) <= 0.3
    folded = bench.run(
        [frame(hand, roll=2.6) for hand in eased(FORWARD, (0.08, -0.05, 0), 2)]
        + [frame((0.08, -0.05, 0), roll=2.6)] * 500
    )
    assert folded[-1, 3] == pytest.approx(2.55, abs=0.01)
    assert top_speed(folded[-100:]) < 0.01
    assert simulation.state[0][:7] == pytest.approx(bench.q, abs=0.01)
    bench.assert_safe()


@pytest.mark.parametrize("robot", ["demo", "g1", "iiwa"])
def test_rolling_the_wrist_leaves_the_elbow_still(robot):
    hand = (0.38, -0.05, 0.0)
    bench = Bench(robot_named(robot, "body")).engaged(frame(hand, 1.2, -0.4))
    rolls = -0.4 + np.pi / 2 * np.concatenate([eased(0, 1, 1), eased(1, -1, 2), eased(-1, 0, 1)])
    q = bench.run([frame(hand, 1.2, roll) for roll in rolls])
    assert np.ptp(q, axis=0).max() > 3
    assert np.ptp(swivels(bench.robot, q), axis=0).max() < np.radians(1)


def test_looking_around_without_a_chest_tracker_leaves_the_hands_still():
    predictor, bench, still = Predictor(USER), Bench(), frame()
    still[CHEST] = still[ELBOW:] = np.nan

    def look(yaws):
        for yaw in yaws:
            still[HEAD, 3:] = quat.about(vec.Z, float(yaw))
            targets = predictor.step(bench.now, still)
            yield bench.run([targets.frame], targets.tracked)[0]

    list(look([0] * 5))
    bench.teleop.engage(bench.now)
    list(look([0] * 800))
    q = np.array(list(look([*eased(0, 1.3, 1), *[1.3] * 200, *eased(1.3, -1.3, 1)])))
    assert bench.teleop.status == "right following"
    assert travel(bench.robot.hands(q)) < 5e-4


def test_the_xarm7_works_from_its_urdf_and_link_names_alone():
    robot = load_robot(description("xarm7"), base="link_base", tip="link7")
    (arm,) = robot.arms
    assert (arm.joints[arm.hinge], robot.table) == ("joint4", 0)
    assert arm.shoulder == pytest.approx((0, 0, 0.267), abs=1e-4)
    bench = Bench(robot).engaged()
    q = bench.run([frame(hand) for hand in eased(FORWARD, (0.3, -0.2, 0.2), 3)])
    assert bench.miss() < 1e-3
    assert travel(robot.hands(q)) > 0.35
    assert least_gap(robot, q) > 0


@pytest.mark.parametrize(
    ("file", "tip", "left_tip"),
    [
        ("baxter_description/urdf/baxter.urdf", "right_gripper", "left_gripper"),
        ("pr2_description/urdf/pr2.urdf", "r_gripper_palm_link", None),
        ("z1_description/urdf/z1.urdf", "link06", None),
        ("so_arm_description/urdf/so101.urdf", "gripper_link", None),
    ],
)
def test_other_robots_need_no_offsets_by_hand(file, tip, left_tip):
    robot = load_robot(description("panda").parents[2] / file, tip=tip, left_tip=left_tip)
    bench = Bench(robot).engaged(frame((0.38, 0, 0.1)))
    assert bench.miss() < 1e-3
    bench.assert_safe()
