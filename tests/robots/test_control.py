"""Limits of every order, joints that wrap, joints that are not driven, and the waist and neck."""

import numpy as np
import pytest
from scipy.optimize import nnls

from avatar.core.roles import CHEST, HEAD
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose
from avatar.robots import load_robot
from avatar.robots.control.constrained import solve_constrained
from tests.kinematics.robots import description
from tests.robots import scenes
from tests.robots.bench import FORWARD, Bench, assert_within_limits, eased, frame, top_speed, travel
from tests.robots.test_tool import START, stroke


@pytest.mark.parametrize("seed", range(5))
def test_the_constrained_step_is_the_optimum(seed):
    rng = np.random.default_rng(seed)
    rows, root, pull = rng.normal(size=(12, 5)), rng.normal(size=(7, 5)), 5 * rng.normal(size=5)
    normal, least, step = root.T @ root, -rng.uniform(0, 1, 12), np.empty(5)
    solve_constrained(normal, pull, rows, least, step)
    slack = rows @ step - least
    assert slack.min() > -2e-3
    assert nnls(rows[slack < 1e-9].T, normal @ step - pull)[1] < 1e-6


@pytest.mark.parametrize("robot", ["demo", "panda"])
def test_speed_acceleration_and_jerk_hold_at_any_pace(robot):
    bench, rng, last = Bench(robot).engaged(), np.random.default_rng(0), np.array([*FORWARD, 0.7, 0])
    teleop, now, log = bench.teleop, bench.now, [(bench.now, bench.q)]
    for _ in range(12):
        goal = rng.uniform((0.1, -0.3, -0.3, 0, -2), (0.5, 0.2, 0.3, 1.5, 2))
        teleop.clutch(bool(rng.random() < 0.2))
        for row in eased(last, goal, 0.6):
            now += rng.uniform(0.002, 0.035)
            teleop.observe(now, frame(row[:3], *row[3:]), np.ones(8, bool))
            teleop.measure(now, log[-1][1])
            log.append((now, teleop.step(now)))
        last = goal
    time, q = map(np.array, zip(*log, strict=True))
    assert np.ptp(q, axis=0).max() > 2
    assert_within_limits(bench.robot, time, q)


def test_a_continuous_joint_whose_state_wraps_turns_on(tmp_path):
    text = (
        description("ur5")
        .read_text()
        .replace('"wrist_3_joint" type="revolute"', '"wrist_3_joint" type="continuous"')
    )
    (tmp_path / "arm.urdf").write_text(text)
    bench = Bench(load_robot(tmp_path / "arm.urdf", tip="tool0")).engaged(START, 0.1)
    assert bench.robot.continuous.tolist() == [False] * 5 + [True]
    for each in stroke(spin=(0, 0, 9.0), seconds=8):
        bench.teleop.measure(bench.now, [*bench.q[:5], (bench.q[5] + np.pi) % (2 * np.pi) - np.pi])
        bench.run([each], state=False)
    assert abs(bench.q[5] - bench.robot.home[5]) == pytest.approx(9.0, abs=0.01)
    assert bench.teleop.status == "right following"


def test_a_leg_that_is_measured_to_be_raised_is_kept_clear_of():
    def reach_down(hip):
        bench, low = Bench("g1").engaged(), (0.22, 0.02, -0.45)
        bench.teleop.measure(bench.now, {"right_hip_pitch_joint": hip})
        bench.run([frame(hand) for hand in eased(FORWARD, low, 1)] + [frame(low)] * 100)
        return bench.teleop.arms[1]

    assert reach_down(0.0).state == "following"
    assert reach_down(-1.9).cause.startswith(("right_hip", "right_knee"))


def test_on_request_the_waist_follows_the_chest_and_carries_the_arms():
    robot = load_robot("g1", description("g1"), waist=True)
    bench = Bench(robot).engaged()
    before = bench.q
    frames = scenes.carried(frame(), slice(None), np.zeros(3), 0.6, 2, pitch=0.3)
    bench.run(frames + frames[-1:] * 50)
    torso = compose(robot.chain.pose(bench.q, robot.waist.link), robot.waist.T_link_room)
    assert abs(torso[3:] @ frames[-1][CHEST, 3:]) > np.cos(0.01)
    assert bench.q[robot.columns[0]] == pytest.approx(before[robot.columns[0]], abs=0.05)
    left_behind = scenes.carried(frames[-1], [HEAD, CHEST], np.zeros(3), -1.0, 2)
    assert travel(robot.hands(bench.run(left_behind))) < 0.005
    bench.teleop.clutch(True, "left")
    assert top_speed(bench.run([left_behind[-1]] * 50 + frames[::-1])[:, robot.waist.columns]) < 0.01
    bench.assert_safe()


def test_on_request_the_neck_follows_the_head():
    talos = description("panda").parents[2] / "talos_data/robots/talos_reduced.urdf"
    robot = load_robot(talos, tip="arm_right_7_link", left_tip="arm_left_7_link", neck=True)
    bench, looking = Bench(robot).engaged(), frame()
    for yaw in [*eased(0, 0.5, 1), *[0.5] * 100]:
        looking[HEAD, 3:] = quat.about(vec.Z, float(yaw))
        bench.run([looking])
    head = compose(robot.chain.pose(bench.q, robot.neck.link), robot.neck.T_link_room)
    assert abs(head[3:] @ looking[HEAD, 3:]) > np.cos(0.01)
