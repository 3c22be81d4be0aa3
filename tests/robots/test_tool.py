"""The tool mapping, and what gives way when a tool cannot follow."""

import re

import numpy as np
import pytest

from avatar import Avatar, AvatarError
from avatar.core.roles import CHEST, ELBOW, HAND
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose, transform
from tests.robots.bench import DT, USER, Bench, eased, frame, least_gap, top_speed, travel, turn, wrists

TABLE_ARMS = ["panda", "xarm7", "ur5", "iiwa"]
SEVEN_JOINTS = ["panda", "xarm7", "iiwa"]
START = frame((0.25, 0.0, -0.05))


def moved(shift=vec.ZERO, spin=vec.ZERO, start=START):
    out = start.copy()
    out[[HAND + 1, ELBOW + 1], :3] += np.outer((1, 0.5), shift)
    out[HAND + 1, 3:] = quat.multiply(quat.exp(tuple(map(float, spin))), tuple(out[HAND + 1, 3:]))
    return out


def stroke(shift=vec.ZERO, spin=vec.ZERO, seconds=2.0, rest=1.0):
    shares = [*eased(0, 1, seconds), *[1] * round(rest / DT)]
    return [moved(share * np.array(shift), share * np.array(spin)) for share in shares]


def at_work(robot, **options):
    return Bench(robot, **options).engaged(START, 0.1)


def tools(bench, frames):
    """From where it was before them."""
    return bench.robot.hands(np.vstack([bench.q, bench.run(frames)]))[:, 0]


@pytest.mark.parametrize("robot", TABLE_ARMS)
def test_engaging_moves_nothing_and_the_tool_then_follows_changes(robot):
    bench = Bench(robot).engaged(START, 2)
    assert (bench.robot.mapping, bench.teleop.status) == ("tool", "right following")
    assert np.ptp(bench.log, axis=0).max() < 1e-6
    path = tools(bench, stroke((0.05, -0.1, -0.03), (0, 0, 0.5)))
    assert path[-1, :3] - path[0, :3] == pytest.approx((0.05, -0.1, -0.03), abs=2e-4)
    assert turn(path) == pytest.approx(np.degrees(0.5), abs=0.1)
    bench.assert_safe()


def test_the_scale_changes_while_engaged_without_moving_anything():
    bench = at_work("panda")
    bench.run(stroke((0.1, 0, 0)))
    bench.teleop.scale = 0.25
    assert travel(tools(bench, [moved((0.1, 0, 0))] * 50)) < 1e-4
    path = tools(bench, stroke((0.1, 0, 0))[::-1] + [START] * 50)
    assert path[-1, :3] - path[0, :3] == pytest.approx((-0.025, 0, 0), abs=2e-4)
    with pytest.raises(AvatarError, match=r"from 0\.02 to 20"):
        bench.teleop.scale = 0


def test_the_speed_caps_every_joint():
    bench = at_work("panda")
    bench.teleop.speed = 0.1
    assert top_speed(bench.run(stroke((0, -0.2, 0), seconds=0.5, rest=0.5))) <= 0.1 + 1e-9
    assert bench.teleop.status.endswith("off: the speed limit)")


@pytest.mark.parametrize("robot", TABLE_ARMS)
def test_at_the_table_the_tool_stops_upright_says_so_slides_and_recovers(robot):
    bench = at_work(robot)
    bench.teleop.scale, down = 2.0, stroke((0, 0, -0.3))
    path = tools(bench, down)
    assert np.ptp(path[:, :2], axis=0).max() < 0.002
    assert turn(path) < 0.5
    assert 0 < least_gap(bench.robot, bench.q[None]) < 0.003
    (arm,) = bench.teleop.arms
    assert arm.distance == pytest.approx(0.6 - (path[0, 2] - path[-1, 2]), abs=0.002)
    assert str(arm) == f"right blocked ({1000 * arm.distance:.0f} mm and 0° off: the table)"
    aside = [moved((0, -y, -0.3)) for y in eased(0, 0.05, 1)] + [moved((0, -0.05, -0.3))] * 50
    path = tools(bench, aside)
    assert path[-1, :3] - path[0, :3] == pytest.approx((0, -0.1, 0), abs=0.003)
    bench.run(aside[::-1] + down[::-1] + [START] * 200)
    assert bench.q == pytest.approx(bench.robot.home, abs=0.01)
    assert least_gap(bench.robot, np.array(bench.log[::3])) > 0
    bench.assert_safe()


def test_the_clutch_forgets_how_far_the_aim_had_sunk():
    bench = at_work("panda")
    bench.teleop.scale, low = 2.0, stroke((0, 0, -0.3))[-1]
    bench.run(stroke((0, 0, -0.3)))
    bench.teleop.clutch(True)
    bench.hold(low, 0.1)
    assert bench.teleop.status == "right clutched"
    bench.teleop.clutch(False)
    path = tools(bench, [moved((0, 0, z), start=low) for z in [*eased(0, 0.02, 0.5), *[0.02] * 50]])
    assert path[-1, 2] - path[0, 2] == pytest.approx(0.04, abs=0.001)


@pytest.mark.parametrize("robot", TABLE_ARMS)
def test_out_of_reach_the_tool_does_not_tilt_to_get_further(robot):
    bench = at_work(robot)
    bench.teleop.scale = 3.0
    assert turn(tools(bench, stroke((0.3, 0, 0), rest=2))) < 1
    assert bench.teleop.status.endswith("0° off: out of reach)")
    assert top_speed(np.array(bench.log[-30:])) < 0.02


def test_at_a_wrists_limit_the_tool_does_not_leave_its_place():
    bench = at_work("panda")
    assert travel(tools(bench, stroke(spin=(0, -2.5, 0), seconds=4))) < 0.005
    assert "the limit of panda_joint6" in bench.teleop.status


def test_another_posture_is_advised_and_taken_only_on_request():
    bench = at_work("panda")
    frames = stroke(spin=(0, 0, -5.0), seconds=4, rest=8)
    assert top_speed(bench.run(frames)[-300:]) < 0.02
    assert bench.teleop.status.endswith("; another posture would help)")
    bench.teleop.repose()
    bench.hold(frames[-1], 0.2)
    assert "changing posture" in bench.teleop.status
    assert top_speed(bench.hold(frames[-1], 10.0)) <= 1.2 + 1e-9
    assert bench.teleop.status == "right following"
    assert least_gap(bench.robot, np.array(bench.log[::3])) > 0
    bench.assert_safe()


def test_a_robot_that_does_not_move_is_not_said_to_follow():
    bench = at_work("panda")
    statuses = []
    for each in stroke((0, -0.1, 0), seconds=0.5, rest=2.0):
        bench.teleop.measure(bench.now, bench.robot.home)
        bench.run([each], state=False)
        statuses.append(bench.teleop.status)
    assert statuses[100].endswith("(100 mm and 0° off: the robot lags)")
    assert re.fullmatch(r"disengaged: panda_joint\d does not follow.*", statuses[-1])


def test_a_robot_that_rests_against_something_stays_engaged():
    bench = at_work("panda")
    bench.run(stroke((0, -0.05, 0)))
    resting = bench.q
    for each in [moved((0, -y, 0)) for y in [*eased(0.05, 0.15, 1), *[0.15] * 400]]:
        bench.teleop.measure(bench.now, resting)
        bench.run([each], state=False)
    assert bench.teleop.status.endswith("(100 mm and 0° off: the robot lags)")


def swivel(robot, q):
    shoulder = robot.arms[0].shoulder
    line, upper = wrists(robot, q) - shoulder, robot.elbows(q)[0] - shoulder
    return np.degrees(vec.angle_about(vec.unit(tuple(line)), vec.Z, tuple(upper)))


@pytest.mark.parametrize("sign", [1, -1], ids=["out", "in"])
@pytest.mark.parametrize("robot", SEVEN_JOINTS)
def test_the_elbow_follows_the_operators_and_leaves_the_tool_alone(robot, sign):
    bench, end = Bench(robot).engaged(frame(swivel=0.7), 0.1), 0.7 + sign * np.radians(30)
    path = tools(bench, [frame(swivel=angle) for angle in [*eased(0.7, end, 1), *[end] * 100]])
    assert 15 < sign * (swivel(bench.robot, bench.q) - swivel(bench.robot, bench.robot.home)) < 30
    assert travel(path) < 1e-3


@pytest.mark.parametrize("robot", SEVEN_JOINTS)
def test_a_vertical_move_hardly_swings_the_shoulder_and_repeats_itself(robot):
    bench, avatar, start = Bench(robot), Avatar(USER), frame((0.33, 0, -0.2), roll=-0.8)

    def run(heights):
        frames = np.array([moved((0, 0, z), start=start) for z in heights])
        frames[:, [CHEST, *range(ELBOW, 8)]] = np.nan
        poses = avatar.step(bench.now + DT * np.arange(1, len(frames) + 1), frames)
        return np.vstack(
            [bench.run([f], tracked) for f, tracked in zip(poses.frame, poses.tracked, strict=True)]
        )

    run([0] * 100)
    bench.teleop.engage(bench.now)
    rounds = [
        run([*eased(0, 0.3, 2), *eased(0.3, -0.05, 2), *eased(-0.05, 0, 1), *[0] * 100]) for _ in range(3)
    ]
    assert np.ptp(np.vstack(rounds)[:, 0]) < 0.6
    assert rounds[2] == pytest.approx(rounds[1], abs=0.02)


def test_five_joints_keep_the_position_and_the_approach_before_the_roll():
    bench = at_work("so101")
    (arm,) = bench.robot.arms
    path = tools(bench, stroke((0, -0.08, 0.02), (0, 0, 3.1)))
    assert path[-1, :3] - path[0, :3] == pytest.approx((0, -0.08, 0.02), abs=0.002)
    tips = bench.robot.chain.pose(np.array([bench.robot.home, bench.q]), arm.tip)
    before, after = transform(tips, arm.approach) - tips[:, :3]
    assert transform(pose(orientation=quat.about(vec.Z, 3.1)), before) @ after > np.cos(np.radians(2))
