"""Restarts, clock jumps, floods and stalls. `test_respawn.py` kills every node of each launch file."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from numpy.testing import assert_allclose
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from avatar.core.user import User
from avatar.formats.read import read_recording
from avatar.formats.user import write_user
from avatar.nodes.support.messages import to_time
from avatar.nodes.support.streams import LATCHED, FramePublisher
from avatar.pipeline import Avatar
from avatar.trackers.mounting import GRIPS, offset
from tests.robots.bench import FORWARD, frame, robot_named
from tests.ros.body import MOTION, SECOND, Body, stamp_of
from tests.ros.test_graph import SHORT_TAKE, assert_solves_like
from tests.ros.test_recorder import wait_for_frame
from tests.ros.test_robot import AWAY


def test_restarted_nodes_keep_live_changes_and_never_announce_another_user(graph, tmp_path):
    body = Body(graph, method="correction")
    tall = replace(User.from_height(1.95), offsets={"head": offset(0.1, 0, 0, 3, 14, 15)})
    write_user(tmp_path / "me.yaml", tall)
    assert graph.set("elbow_predictor", user="me.yaml", method="rule").successful
    assert not graph.set("elbow_predictor", method="network", model="missing").successful
    mounting = graph.publisher("mounting", String, LATCHED)
    mounting.publish(String(data=GRIPS.to_text()))
    graph.wait(lambda: len(body.user.offsets) == 3 and body.user.size == tall.size)
    graph.node.destroy_publisher(mounting)
    (tmp_path / "me.yaml").unlink()
    calibrations = graph.listen("calibration", String, LATCHED)
    graph.wait(lambda: calibrations)

    for node in (body.corrector, body.predictor):
        graph.restart(node)
    body.connect()
    graph.wait(lambda: len(calibrations) > 1)
    assert len({message.data for message in calibrations}) == 1
    assert_solves_like(body, Avatar(body.user, method="rule"))


def test_the_graph_recovers_from_clock_jumps_nonsense_floods_and_stalls(graph, tmp_path):
    (tmp_path / "me.yaml").write_text("height: 1.72")
    body, avatar = Body(graph, user=tmp_path / "me.yaml"), Avatar(tmp_path / "me.yaml")
    for start in (2 * 10**18, 0, 0):  # far ahead, far back, and a bag that loops
        stamps = (start + np.rint(MOTION.time[: len(SHORT_TAKE)] * 1e9).astype(int)).tolist()
        live = [body.step(*row) for row in zip(stamps, SHORT_TAKE.frames, strict=True)]
        assert_allclose(live, avatar.solve(SHORT_TAKE).joints, atol=1e-3)

    now = graph.node.now()
    for _ in range(2):  # a driver that does not stamp its messages
        body.trackers.publish(0, MOTION.frames[0])
    graph.wait(lambda: stamp_of(body.joints[-1]) > now)

    body.trackers.publisher.publish(b"\0\1\0\0\1\0\0\0")
    graph.wait(lambda: "cut short" in body.predictor.output)

    start = body.new_take()
    for step in range(1000):
        body.trackers.publish(start + step * 10**6, MOTION.frames[step // 16])
        graph.spin(0.001)
    body.connect()
    assert np.isfinite([message.position for message in body.joints]).all()

    start, before = body.new_take(), len(body.joints)
    os.kill(body.predictor.pid, signal.SIGSTOP)
    for step in range(200):
        body.trackers.publish(start + step * 10**7, MOTION.frames[step])
    os.kill(body.predictor.pid, signal.SIGCONT)
    body.connect()
    assert sum(start <= stamp_of(message) < start + 2 * SECOND for message in body.joints[before:]) < 100
    assert_solves_like(body, avatar)


def test_a_restarted_recorder_records_on_and_a_bag_keeps_its_order_when_the_clock_jumps(graph, tmp_path):
    recorder = graph.start("recorder", output=tmp_path / "take", use_sim_time=True)
    assert graph.call("record", SetBool, data=True).success
    recorder = graph.restart(recorder)
    graph.wait(lambda: "take-2" in recorder.output)
    trackers, clock = FramePublisher(graph.node), graph.node.create_publisher(Clock, "/clock", 10)
    bag = tmp_path / "take-2" / "take-2_0.mcap"
    graph.wait(
        lambda: (
            trackers.publish(5000 * SECOND, MOTION.frames[0])
            or graph.spin(0.05)
            or bag.stat().st_size > 20_000
        )
    )
    for row, seconds in enumerate((5000, 10**6, 20)):
        for _ in range(10):
            clock.publish(Clock(clock=to_time(seconds * SECOND)))
            trackers.publish(seconds * SECOND, MOTION.frames[100 * row])
            graph.spin(0.05)
        wait_for_frame(graph, tmp_path / "take-2", MOTION.frames[100 * row])
    assert recorder.interrupt() == 0

    assert len(read_recording(tmp_path / "take-2").takes()) == 3
    with bag.open("rb") as file:
        times = [message.log_time for *_, message in make_reader(file).iter_messages(log_time_order=False)]
    assert times == sorted(times)
    assert times[-1] - times[0] < 600 * SECOND


@pytest.mark.parametrize("jump", [3600, -3600])
def test_a_moving_robot_brakes_and_disengages_when_the_clock_jumps(graph, jump):
    robot, now = robot_named("demo"), 5000 * SECOND
    graph.start("robot_bridge", output="joint_state", use_sim_time=True, timeout=2.0, state_timeout=2.0)
    commands, statuses = graph.listen("/joint_command", JointState), graph.listen("robot_status", String)
    clock, states = graph.publisher("/clock", Clock), graph.publisher("/joint_states", JointState)
    targets = FramePublisher(graph.node, "body")

    def send(hand):
        """The clock, the robot and the operator, all 10 ms on."""
        nonlocal now
        now += SECOND // 100
        clock.publish(Clock(clock=to_time(now)))
        state = JointState(
            name=robot.joints, position=commands[-1].position if commands else robot.home.tolist()
        )
        state.header.stamp = to_time(now)
        states.publish(state)
        targets.publish(now, frame(hand))

    def tick(hand):
        send(hand)
        graph.spin(0.005)

    ticker = graph.node.create_timer(0.02, lambda: send(FORWARD))
    graph.wait(lambda: graph.call("engage", SetBool, data=True).success)
    ticker.cancel()
    graph.wait(lambda: tick(FORWARD) or len(commands) > 20)
    now += jump * SECOND
    graph.wait(lambda: tick(AWAY) or statuses[-1].data.startswith("disengaged"))
    for _ in range(100):
        tick(AWAY)
    sent = len(commands)
    for _ in range(30):
        tick(AWAY)
    assert len(commands) == sent
    steps = np.abs(np.diff([command.position[:7] for command in commands], axis=0))
    assert 0 < steps.max() <= 0.04 * robot.limits[2].max()
