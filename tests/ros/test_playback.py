from dataclasses import replace

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from numpy.testing import assert_allclose
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Joy
from std_msgs.msg import String

from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.core.user import User
from avatar.formats.bag import write_bag
from avatar.formats.user import user_from_yaml, user_to_yaml
from avatar.nodes.support.messages import to_time
from avatar.nodes.support.streams import LATCHED
from tests.ros.body import MOTION, SECOND, frames_on

UNSTEADY = Recording(np.array([7.0, 7.01, 7.04, 7.05, 60.0]), MOTION.frames[:500:100], User.from_height(1.6))


def run_clock(graph, publisher, start, seconds):
    for stamp in range(start, start + int(seconds * SECOND), SECOND // 100):
        publisher.publish(Clock(clock=to_time(stamp)))
        graph.spin(0.002)


def test_replay_loops_on_the_ros_clock_with_the_files_person_and_no_buttons(graph, tmp_path):
    write_bag(tmp_path / "bag", replace(UNSTEADY, buttons=np.ones((5, 6))))
    frames, buttons = frames_on(graph, "trackers"), graph.listen("buttons", Joy)
    users, started = graph.listen("tracker_calibration", String, LATCHED), graph.node.now()
    health = graph.listen("/diagnostics", DiagnosticArray)
    node = graph.start("replay_tracker", file=tmp_path / "bag", speed=2)
    graph.wait(lambda: len(frames) >= 8 and users)

    assert_allclose([frame for _, frame, _ in frames[:8]], UNSTEADY.frames[[0, 1, 2, 3, 4, 0, 1, 2]])
    stamps = np.array([stamp for stamp, _, _ in frames[:8]])
    assert started < stamps[0] < stamps[-1] <= graph.node.now()
    steps, expected = np.diff(stamps) * 1e-9, np.array([0.005, 0.015, 0.005, 1.1, 1.1, 0.005, 0.015])
    assert (np.isclose(steps, expected) | (steps > expected + 0.0009)).all()  # only a stall adds time
    assert np.isclose(steps, expected).sum() >= 3
    assert user_from_yaml(users[0].data) == UNSTEADY.user
    assert not buttons
    graph.wait(lambda: "avatar/replay_tracker: head" in [s.name for m in health for s in m.status])
    assert node.interrupt() == 0


def test_replay_once_with_some_roles_and_the_buttons(graph, tmp_path):
    write_bag(tmp_path / "bag", replace(UNSTEADY[:4], buttons=np.eye(6)[:4]))
    frames, buttons = frames_on(graph, "trackers"), graph.listen("buttons", Joy)
    node = graph.start("replay_tracker", file=tmp_path / "bag", loop=False, roles=["head"], buttons=True)
    graph.wait(lambda: "ended" in node.output and len(frames) == len(buttons) == 4)
    assert all(tracked.tolist() == [True] + [False] * 7 for _, _, tracked in frames)
    assert [list(message.buttons) for message in buttons] == np.eye(6)[:4].tolist()


def test_replay_names_the_line_that_it_cannot_read(graph, tmp_path):
    (tmp_path / "take.csv").write_text("time,speed\n0,1\n")
    node = graph.start("replay_tracker", file=tmp_path / "take.csv")
    assert node.wait() == 1
    assert "take.csv" in node.output
    assert "Traceback" not in node.output


def test_the_simulated_person_follows_simulated_time_and_the_users_size(graph):
    roles = ["right_hand", "right_elbow", "right_shoulder"]
    node = graph.start("simulated_tracker", use_sim_time=True, rate=50, duration=5, roles=roles)
    frames, clock = frames_on(graph, "trackers"), graph.publisher("/clock", Clock)
    graph.publisher("calibration", String, LATCHED).publish(String(data=user_to_yaml(User(0.2, 0.4, 0.3))))

    for start in (500 * SECOND, 20 * SECOND):  # the second is a jump back
        times = iter(range(start, start + 200 * SECOND, SECOND))
        graph.wait(
            lambda start=start, times=times: (
                run_clock(graph, clock, next(times), 1)
                or sum(start <= stamp < start + 200 * SECOND for stamp, _, _ in frames) > 40
            )
        )
    assert np.median(np.diff([stamp for stamp, _, _ in frames])) == SECOND / 50
    wrist, elbow, shoulder = frames[-1][1][[HAND + 1, ELBOW + 1, SHOULDER + 1], :3]
    assert_allclose(np.linalg.norm([shoulder - elbow, elbow - wrist], axis=1), (0.4, 0.3), atol=1e-3)
    assert node.interrupt() == 0  # with the clock stopped
