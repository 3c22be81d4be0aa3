import contextlib
import resource
from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from sensor_msgs.msg import Joy
from std_msgs.msg import Bool
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from avatar.core.errors import FileError
from avatar.core.roles import BUTTONS, CHEST, ELBOW, HAND, HEAD
from avatar.formats.read import read_recording
from avatar.limits.joints import SHIPPED
from avatar.nodes.support.streams import LATCHED, FramePublisher
from avatar.pipeline import Avatar
from avatar.resources import resource as shipped
from tests.ros.body import MOTION, SECOND, Body, known_user

TRAINING = ("--params-file", shipped("config/training.yaml"))
TESTING = (*TRAINING, "--params-file", shipped("config/testing.yaml"))


def one_arm(recording):
    """As the training set-up sees it."""
    frames = np.full_like(recording.frames, np.nan)
    rows = [HEAD, CHEST, HAND + 1, ELBOW + 1]
    frames[:, rows] = recording.frames[:, rows]
    return replace(recording, frames=frames)


def press(graph, buttons, name):
    for down in (1, 1, 0):
        buttons.publish(Joy(buttons=[down * (button == name) for button in BUTTONS]))
        graph.spin(0.02)


def wait_for_frame(graph, bag, frame, user=None):
    """Until the bag on disk ends with `frame`, and holds `user` if one is given.

    A new recorder can find the predictor, which names the user, seconds after it has found the tracker.
    """

    def written():
        graph.spin(0.2)
        with contextlib.suppress(FileError):
            held = read_recording(bag)
            return np.array_equal(held.frames[-1], frame, equal_nan=True) and user in (None, held.user)

    graph.wait(written)


def status(markers):
    return markers[-1].markers[0].text if markers else ""


def test_the_triggers_toggle_recording_and_tracking_and_nothing_is_overwritten(graph, tmp_path):
    (tmp_path / "take").write_text("mine")
    recorder = graph.start("recorder", *TRAINING, output=tmp_path / "take")
    graph.start("training_monitor", *TRAINING)
    body = Body(graph, *TRAINING, user=known_user(graph))
    state, markers = graph.listen("recording", Bool, LATCHED), graph.listen("training_markers", MarkerArray)
    buttons = graph.publisher("buttons", Joy)
    graph.wait(lambda: buttons.get_subscription_count() == 3 and state and markers)
    motion = one_arm(MOTION[:200])
    body.play(motion[:50])
    assert status(markers).startswith("Not recording: 0% of the reach")
    assert not (tmp_path / "take-2").exists()

    press(graph, buttons, "right_trigger")
    graph.wait(lambda: status(markers).startswith("RECORDING"))
    live = body.play(motion)
    graph.wait(lambda: not status(markers).startswith("RECORDING: 0%"))
    wait_for_frame(graph, tmp_path / "take-2", motion.frames[-1], body.user)
    press(graph, buttons, "right_trigger")
    graph.wait(lambda: not state[-1].data)

    recorded = read_recording(tmp_path / "take-2").takes()[-1]
    assert recorded.user == body.user
    assert_allclose(recorded.frames, motion.frames)
    assert_allclose(Avatar.for_recording(recorded).solve(recorded).joints, live, atol=1e-5)

    assert graph.call("record", SetBool, data=True).success
    body.play(motion[:10])
    wait_for_frame(graph, tmp_path / "take-3", motion.frames[9])
    press(graph, buttons, "right_grip")
    graph.wait(lambda: "Tracking is off" in body.predictor.output and "Tracking is off" in status(markers))
    assert recorder.interrupt() == 0
    assert len(read_recording(tmp_path / "take-3")) == 10
    assert (tmp_path / "take").read_text() == "mine"


def test_a_full_disk_stops_the_recording_and_keeps_the_bag(graph, tmp_path):
    recorder = graph.start("recorder", output=tmp_path / "take", recording=True)
    trackers, state = FramePublisher(graph.node), graph.listen("recording", Bool, LATCHED)
    graph.wait(lambda: state and trackers.publisher.get_subscription_count())
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (60_000, 60_000))
    sent = iter(range(10**6))

    def send_until_full():
        row = next(sent)
        trackers.publish(SECOND + row * 10**7, MOTION.frames[row % len(MOTION)])
        graph.spin(0.005)
        return not state[-1].data

    graph.wait(send_until_full)
    assert "Recording has stopped" in recorder.output
    assert len(read_recording(tmp_path / "take")) > 20
    assert "not a writable folder" in graph.set("recorder", output=str(recorder.log / "take")).reason
    assert recorder.interrupt() == 0


def test_the_bag_holds_the_limit_maps_and_not_their_paths(graph, tmp_path):
    (tmp_path / "own.map").write_bytes(held := SHIPPED["wrist"].read_bytes())
    (tmp_path / "me.yaml").write_text("height: 1.8\nlimits: {wrist: own.map}")
    recorder = graph.start("recorder", output=tmp_path / "take", recording=True)
    body = Body(graph, user=tmp_path / "me.yaml")

    def recorded():
        body.play(MOTION[:2])
        with contextlib.suppress(FileError):
            return read_recording(tmp_path / "take").user

    graph.wait(recorded)
    assert recorder.interrupt() == 0
    (tmp_path / "own.map").unlink()
    assert read_recording(tmp_path / "take").user.limits == {"wrist": held}
