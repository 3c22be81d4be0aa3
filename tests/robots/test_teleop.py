import numpy as np
import pytest

from avatar.core.errors import AvatarError
from avatar.core.roles import BUTTONS, HAND
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, pose
from avatar.robots import Teleop
from tests.robots.bench import FORWARD, Bench, eased, frame, top_speed, travel, wrists

AWAY = (0.25, -0.25, 0.15)


def moving(start=FORWARD, end=AWAY, seconds=1.5):
    return [frame(hand) for hand in eased(start, end, seconds)]


def press(bench, *names):
    bench.teleop.press(bench.now, [name in names for name in BUTTONS])


def test_nothing_is_sent_before_engage():
    bench = Bench()
    bench.teleop.grip(1.0)
    bench.run(moving())
    assert (bench.sent, bench.teleop.grippers()) == (0, {})


def test_engage_needs_a_fresh_whole_state_and_a_tracked_hand():
    bench = Bench()
    teleop, names = bench.teleop, bench.robot.joints
    bench.run([frame()], state=False)
    teleop.measure(bench.now, dict(zip(names[:-1], bench.q, strict=False)))
    with pytest.raises(AvatarError, match=r"no fresh state for wrist_yaw$"):
        teleop.engage(bench.now)
    teleop.measure(bench.now, {"wrist_yaw": 3.0})
    with pytest.raises(AvatarError, match="wrist_yaw is outside"):
        teleop.engage(bench.now)
    bench.run([None] * 20)
    with pytest.raises(AvatarError, match="not being tracked"):
        teleop.engage(bench.now)
    bench.run([frame()] * 30, state=False)
    with pytest.raises(AvatarError, match="no fresh state for shoulder_pitch"):
        teleop.engage(bench.now)
    assert bench.sent == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda teleop: teleop.measure(np.nan, np.zeros(7)), "finite number of seconds"),
        (lambda teleop: teleop.engage(np.nan), "finite number of seconds"),
        (lambda teleop: teleop.step(np.nan), "finite number of seconds"),
        (lambda teleop: teleop.measure(0.0, 0.0), "a value for each of shoulder_pitch"),
        (lambda teleop: teleop.clutch(True, "Right"), "must be left, right"),
        (lambda teleop: teleop.press(0.0, [1]), "a value for each of left_trigger"),
        (lambda teleop: Teleop(teleop.robot, User.from_height(), state_timeout=np.nan), "above zero"),
    ],
)
def test_a_slip_that_would_switch_a_guard_off_is_refused(call, words):
    with pytest.raises(AvatarError, match=words):
        call(Bench().teleop)


def test_the_hand_is_scaled_shoulder_to_shoulder_and_followed_without_lag():
    bench, path = Bench().engaged(), eased(FORWARD, AWAY, 1.5)
    q = bench.run([frame(hand) for hand in path])
    expected = bench.robot.arms[0].shoulder + path * 0.96 * 0.6 / 0.56
    np.testing.assert_allclose(wrists(bench.robot, q), expected, atol=2e-3)
    assert np.abs(bench.robot.hands(q)[:, 0, 3:] @ frame()[HAND + 1, 3:]).min() > np.cos(2e-3)


def test_a_hand_that_is_only_carried_is_not_followed_but_the_other_is():
    bench, tracked = Bench("g1").engaged(), np.arange(8) != HAND + 1
    left, right = np.split(np.ptp(bench.run(moving(), tracked), axis=0), 2)
    assert left.max() > 0.3
    assert right.max() < 1e-4
    assert bench.teleop.status == "left following, right holding"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda bench: bench.run(moving()[60:], state=False), "state is stale"),
        (lambda bench: bench.run([None] * 1030), "tracking was lost"),
        (lambda bench: bench.teleop.set_user(User.from_height(1.5)), "calibration changed"),
        (lambda bench: setattr(bench, "now", 5.0), "clock went backwards"),
    ],
)
def test_a_fault_brakes_and_stays_disengaged(fault, reason):
    bench = Bench().engaged()
    bench.run(moving()[:60])
    fault(bench)
    bench.hold(frame(), 0.5)
    sent = bench.sent
    bench.run(moving())
    assert bench.sent == sent
    assert reason in bench.teleop.status
    if "clock" not in reason:
        bench.assert_safe()


def test_a_jump_in_tracking_is_ramped_to():
    bench = Bench().engaged()
    assert 0.5 < top_speed(bench.hold(frame(AWAY), 5)) <= 0.601
    assert bench.miss() < 1e-4


def test_a_jump_in_orientation_is_ramped_to():
    bench = Bench().engaged()
    assert 0.5 < top_speed(bench.hold(frame(roll=1.0), 3)) <= 0.601
    assert abs(bench.robot.hands(bench.q)[0, 3:] @ frame(roll=1.0)[HAND + 1, 3:]) > np.cos(1e-3)


def test_each_device_has_its_own_buttons():
    bench, thumb = Bench(), [name == "right_thumb" for name in BUTTONS]
    bench.run([frame()])
    bench.teleop.press(bench.now, np.zeros(6), "headset")
    for _ in range(2):
        bench.teleop.press(bench.now, thumb, "headset")
        bench.teleop.press(bench.now, np.zeros(6), "idle")
    assert bench.teleop.engaged


def test_the_clutch_lets_the_operator_reposition():
    bench = Bench().engaged()
    before = bench.robot.hands(bench.q)[0]
    press(bench, "right_grip")
    assert np.ptp(bench.run(moving()), axis=0).max() < 1e-4
    press(bench)
    hands = bench.robot.hands(bench.hold(frame(AWAY, roll=0.5), 3))[:, 0]
    np.testing.assert_allclose(hands, np.tile(before, (300, 1)), atol=1e-3)
    bench.run([frame(hand, roll=0.5) for hand in eased(AWAY, np.add(AWAY, (0.1, 0, 0)), 1)])
    assert bench.robot.hands(bench.q)[0, :3] - before[:3] == pytest.approx((0.103, 0, 0), abs=1e-3)


def test_buttons_engage_and_grip():
    bench = Bench()
    bench.run([frame()])
    press(bench, "right_thumb")
    assert not bench.teleop.engaged
    press(bench)
    press(bench, "right_thumb", "right_trigger")
    bench.hold(frame(), 1)
    assert bench.teleop.grippers() == {"finger": 0.036}
    press(bench)
    bench.hold(frame(), 0.2)
    assert bench.teleop.grippers()["finger"] == pytest.approx(0.018)
    press(bench, "left_thumb")
    bench.hold(frame(), 1)
    assert not bench.teleop.engaged
    assert bench.teleop.grippers()["finger"] == pytest.approx(0.018)


def test_walking_and_turning_do_not_move_the_robot():
    bench = Bench().engaged()
    steps = [pose((x, 0.3 * x, 0), quat.about(vec.Z, x)) for x in eased(0.0, 3.0, 3)]
    assert (
        travel(
            bench.robot.hands(
                bench.run([compose(step, frame()) for step in steps] + [compose(steps[-1], frame())] * 50)
            )
        )
        < 0.01
    )


def test_a_gripper_that_was_opened_while_disengaged_does_not_close_on_engaging():
    bench = Bench().engaged()
    bench.teleop.grip(1.0)
    bench.hold(frame(), 0.5)
    bench.teleop.disengage()
    bench.teleop.grip(0.0)
    bench.hold(frame(), 0.2)
    bench.teleop.measure(bench.now, {"finger": 0.0})
    assert bench.engaged(seconds=0.01).teleop.grippers() == {"finger": 0.0}
