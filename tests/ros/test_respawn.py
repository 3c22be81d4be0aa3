"""Every node of every launch file is killed in mid-stream, under the real `ros2 launch`."""

import os
import re
import signal

import numpy as np
import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from avatar.formats.bag import write_bag
from avatar.formats.capture.trc import write_trc
from avatar.formats.read import read_recording
from avatar.nodes.support.streams import LATCHED, STREAM_IN
from tests.markers.performer import perform
from tests.robots.bench import robot_named
from tests.ros.body import MOTION, stamp_of
from tests.ros.test_launch import pids
from tests.trackers.emulators import Liberty
from tests.trackers.motion import waving

# Patient enough for a loaded machine, and for DDS's stall of a second after a kill.
BUSY = "/**/robot_bridge: {ros__parameters: {state_timeout: 3.0, patience: 100}}"


def names(launched):
    return list(dict.fromkeys(re.findall(r"\[(\w+)-\d+\]: process started", launched.output)))


def kill(graph, launched, name):
    """Returns when the launch has started it again."""
    before = pids(launched, name)
    os.kill(before[-1], signal.SIGKILL)
    graph.wait(lambda: pids(launched, name) != before)


def flowing(graph, *streams):
    """Wait for new messages in each."""
    for messages in streams:
        messages.clear()
    graph.wait(lambda: all(len(messages) > 3 for messages in streams))


def on_tf(graph, frame=b"avatar/right_hand"):
    """A list that fills with the TF messages that name this frame."""
    messages = []

    def receive(data):
        if b"\0" + frame + b"\0" in data:
            messages.append(data)

    graph.node.create_subscription(TFMessage, "/tf", receive, STREAM_IN, raw=True)
    return messages


def moving(statuses):
    return statuses and re.search("following|ramping", statuses[-1].data)


def assert_at_rest(graph, states):
    graph.spin(1.0)
    flowing(graph, states)
    graph.spin(0.5)
    assert np.ptp([state.position[:7] for state in states], axis=0).max() < 1e-3


def assert_each_died_once(launched):
    assert launched.output.count("process has died") == len(names(launched))
    assert launched.interrupt() == 0
    assert "Traceback" not in launched.output
    assert not [pid for pid in pids(launched) if os.access(f"/proc/{pid}", os.F_OK)]


def test_testing_mode_recovers_and_every_bag_opens(graph, launch, tmp_path):
    streams = (
        on_tf(graph),
        on_tf(graph, b"world"),
        graph.listen("elbow_error", Float64),
        graph.listen("limit_markers", MarkerArray),
    )
    drawn, prompts = graph.listen("training_markers", MarkerArray), graph.listen("prompt", String, LATCHED)
    launched = launch("testing", "output:=take", "limits:=true")
    flowing(graph, *streams)
    assert graph.call("record", SetBool, data=True).success
    graph.wait(lambda: drawn and not re.search(r": [0-2]% of", drawn[-1].markers[0].text))
    graph.spin(1.0)
    for name in names(launched):
        kill(graph, launched, name)
        flowing(graph, *streams)
    assert not [shown for shown in drawn[-4:] if re.search(r": [0-2]% of", shown.markers[0].text)]
    graph.wait(lambda: "take-2" in launched.output and len(prompts) == 2)
    graph.spin(2.0)
    assert_each_died_once(launched)
    for bag in ("take", "take-2"):
        assert len(read_recording(tmp_path / bag)) > 50
        assert graph.run("ros2", "bag", "info", bag).wait() == 0


def test_the_marker_fit_recovers(graph, launch, tmp_path):
    write_trc(tmp_path / "take.trc", perform().capture)
    (tmp_path / "quick.yaml").write_text("/**/marker_fit: {ros__parameters: {seconds: 1.5}}")
    hands, launched = on_tf(graph), launch("markers", "file:=take.trc", "params:=quick.yaml")
    flowing(graph, hands)
    for name in names(launched):
        kill(graph, launched, name)
        flowing(graph, hands)
    assert launched.output.count("Calibrated on") == 1
    assert_each_died_once(launched)


def test_the_robot_holds_and_only_its_own_nodes_need_a_new_engage(graph, launch, tmp_path):
    (tmp_path / "busy.yaml").write_text(BUSY)
    commands, states = (graph.listen(f"robot/joint_{what}", JointState) for what in ("command", "states"))
    statuses, launched = graph.listen("robot_status", String, LATCHED), launch("robot", "params:=busy.yaml")
    engage = graph.node.create_client(SetBool, "engage")

    def engaged():
        engage.call_async(SetBool.Request(data=True))
        graph.spin(0.5)
        return moving(statuses)

    graph.wait(lambda: states)
    assert not commands
    graph.wait(engaged)
    for name in names(launched):
        if name in ("simulated_tracker", "elbow_predictor"):  # Stop its successor, to see the robot hold.
            kill(graph, launched, name)
            os.kill(pids(launched, name)[-1], signal.SIGSTOP)
            graph.wait(lambda: "holding" in statuses[-1].data)
            assert_at_rest(graph, states)
            os.kill(pids(launched, name)[-1], signal.SIGCONT)
        elif name in ("robot_bridge", "robot_simulator"):
            kill(graph, launched, name)
            if name == "robot_simulator":
                os.kill(pids(launched, name)[-1], signal.SIGSTOP)
            graph.wait(lambda: statuses[-1].data.startswith("disengaged"))
            os.kill(pids(launched, name)[-1], signal.SIGCONT)
            assert_at_rest(graph, states)
            assert states[-1].position[:7] != pytest.approx(robot_named("demo").home, abs=0.01)
            graph.wait(engaged)
        else:
            kill(graph, launched, name)
        graph.wait(lambda: moving(statuses))

    seconds = np.diff([stamp_of(command) for command in commands])[:, None] * 1e-9
    steps = np.abs(np.diff([command.position[:7] for command in commands], axis=0))
    assert (steps <= robot_named("demo").limits[2] * seconds).all()
    assert_each_died_once(launched)


def test_the_robot_holds_while_a_device_is_unplugged_or_its_driver_dead(graph, launch, tmp_path):
    (tmp_path / "busy.yaml").write_text(BUSY)
    device, states = Liberty(tmp_path, waving(), rate=60), graph.listen("robot/joint_states", JointState)
    statuses = graph.listen("robot_status", String, LATCHED)
    launched = launch("robot", "tracker:=liberty", f"port:={device.port}", "params:=busy.yaml")
    with device:
        graph.wait(lambda: graph.spin(0.5) or graph.call("engage", SetBool, data=True).success)
        graph.wait(lambda: moving(statuses))
    graph.wait(lambda: "holding" in statuses[-1].data)
    assert_at_rest(graph, states)
    with device:
        graph.wait(lambda: moving(statuses))
        kill(graph, launched, "liberty_tracker")
        graph.wait(lambda: "holding" in statuses[-1].data)
        graph.wait(lambda: moving(statuses))
    assert launched.interrupt() == 0


@pytest.mark.parametrize(("tracker", "name"), [("keyboard", "keyboard_tracker"), ("take", "replay_tracker")])
def test_the_other_sources_come_back(graph, launch, tmp_path, tracker, name):
    write_bag(tmp_path / "take", MOTION[:60])
    hands, launched = on_tf(graph), launch("normal", f"tracker:={tracker}")
    flowing(graph, hands)
    kill(graph, launched, name)
    flowing(graph, hands)
    assert launched.interrupt() == 0


def test_a_kilohertz_of_frames_drives_the_robot_and_is_recorded(graph, launch, tmp_path):
    (tmp_path / "fast.yaml").write_text(f"{BUSY}\n/**/simulated_tracker: {{ros__parameters: {{rate: 1000}}}}")
    statuses, launched = graph.listen("robot_status", String, LATCHED), launch("robot", "params:=fast.yaml")
    recorder = graph.start("recorder", output="take", recording=True)
    graph.wait(lambda: graph.spin(0.5) or graph.call("engage", SetBool, data=True).success)
    graph.spin(5.0)
    graph.wait(lambda: moving(statuses))
    assert launched.interrupt() == recorder.interrupt() == 0
    assert "process has died" not in launched.output.partition("ctrl-c")[0]
    assert np.median(np.diff(read_recording(tmp_path / "take").time)) == pytest.approx(0.001, abs=1e-5)
