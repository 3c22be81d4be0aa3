"""docs/tutorials/ros.md. Its `ros2` commands need a whole ROS install, and its others only the nodes."""

import re
import shlex

import numpy as np
import pytest
from std_msgs.msg import Float64
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from avatar.nodes.support.messages import from_pose
from avatar.trackers.simulated import simulate
from tests.commands import run, tutorial
from tests.ros.body import SECOND, Body, known_user
from tests.ros.test_recorder import TESTING, TRAINING, one_arm, status, wait_for_frame

pytest.importorskip("torch")
LAUNCH_TRAINING, RECORD, STOP, CHECK, TRAIN, LAUNCH_TESTING, LOAD, EVALUATE = tutorial("ros")
LESSON, EXAM = 20, 5  # seconds, where the tutorial says a minute


def mean_errors(report):
    """In cm: the new model's, and the shipped one's."""
    return [float(re.search(rf"(?m)^{name} +([\d.]+)", report)[1]) for name in ("network", "shipped network")]


def test_every_command_as_written(graph, inside, tmp_path):
    def launch(command):
        return graph.run(*inside, *shlex.split(command), "rviz:=false")

    def finish(command):
        shell = graph.run(*inside, "bash", "-c", command)
        assert shell.wait() == 0, shell.output
        return shell.output

    def record(seconds):
        assert "success=True" in finish(RECORD)
        graph.spin(seconds)
        assert "success=True" in finish(STOP)

    markers = graph.listen("training_markers", MarkerArray)
    launched = launch(LAUNCH_TRAINING)
    graph.wait(lambda: "of the reach" in status(markers))
    record(LESSON)
    assert launched.interrupt() == 0
    run(tmp_path, CHECK)
    run(tmp_path, TRAIN)

    launched = launch(LAUNCH_TESTING)
    graph.wait(lambda: "Elbow error" in status(markers))
    assert "successful" in finish(LOAD)
    record(EXAM)
    assert launched.interrupt() == 0
    own, shipped = mean_errors(run(tmp_path, EVALUATE))
    assert own < shipped


def test_record_kill_train_load_live_and_evaluate(graph, tmp_path):
    recorder = graph.start("recorder", *TRAINING, output=tmp_path / "take", recording=True)
    graph.start("training_monitor", *TESTING)
    body = Body(graph, *TESTING, user=known_user(graph))  # or it has learnt more than the second bag shows
    errors, markers = graph.listen("elbow_error", Float64), graph.listen("training_markers", MarkerArray)
    graph.wait(lambda: body.trackers.publisher.get_subscription_count() == 3 and markers)
    lesson = one_arm(simulate(seed=1, duration=40, rate=20))
    exam = one_arm(simulate(seed=2, duration=15, rate=20))

    def live_error():
        """The mean, in cm, with the monitor given time for every frame."""
        graph.spin(0.5)
        start, first = body.new_take(), len(errors)
        for row, frame in enumerate(exam.frames):
            body.step(start + row * SECOND // 20, frame)
            graph.wait(lambda row=row: len(errors) > first + row)
        return 100 * np.mean([error.data for error in errors[first:]])

    body.play(lesson)
    wait_for_frame(graph, tmp_path / "take", lesson.frames[-1], body.user)
    recorder.kill()
    before = live_error()

    run(tmp_path, CHECK)
    run(tmp_path, TRAIN, "--epochs 4")
    assert graph.set("elbow_predictor", model=str(tmp_path / "mine.model")).successful
    subscribers = body.trackers.publisher.get_subscription_count
    graph.wait(lambda: subscribers() == 2)  # DDS takes 20 s to miss the one that was killed
    graph.start("recorder", *TESTING, output=tmp_path / "test", recording=True)
    graph.wait(lambda: subscribers() == 3)
    after = live_error()
    wait_for_frame(graph, tmp_path / "test", exam.frames[-1], body.user)
    assert graph.call("record", SetBool, data=False).success

    assert after < 0.8 * before
    shown = next(shown.markers for shown in reversed(markers) if "Elbow error" in status([shown]))
    (elbow,) = (m for m in shown if m.ns == "measured" and m.action == m.ADD)
    assert elbow.header.frame_id == "avatar/right_elbow"
    assert f"Elbow error {100 * np.linalg.norm(from_pose(elbow.pose)[:3]):.1f} cm" in shown[0].text
    assert mean_errors(run(tmp_path, EVALUATE))[0] == pytest.approx(after, rel=0.05)
    assert "The best method is “network”" in (tmp_path / "report.html").read_text()
