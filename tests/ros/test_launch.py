"""These need a whole ROS install: there are no wheels of launch, robot_state_publisher or rosbag2."""

import os
import re
import shutil
import signal
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from avatar.body.description import body_urdf
from avatar.core.roles import ELBOW, HAND
from avatar.core.user import User
from avatar.formats.bag import write_bag
from avatar.formats.read import read_recording
from avatar.formats.user import write_user
from avatar.geometry.poses import IDENTITY, compose
from avatar.nodes.support.messages import from_transform
from avatar.nodes.support.streams import LATCHED
from tests.ros.body import MOTION, Body, stamp_of

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is missing")
TALL = User.from_height(1.95)


def pids(launched, name=r"\w+"):
    return [
        int(pid) for pid in re.findall(rf"\[{name}-\d+\]: process started with pid \[(\d+)", launched.output)
    ]


def described(urdfs, user):
    """Whether the newest is that user's. A comment before the robot names the file that it came from."""
    return urdfs and urdfs[-1].data.endswith(body_urdf(user, "avatar/").partition("<robot")[2])


def assert_stops_cleanly(launched):
    assert not re.findall(r".*(?:WARN|ERROR|Traceback).*", launched.output)
    assert launched.interrupt() == 0
    assert "Traceback" not in launched.output
    assert not [pid for pid in pids(launched) if os.access(f"/proc/{pid}", os.F_OK)]


def test_two_avatars_make_one_tf_tree_with_the_wrists_on_the_trackers(graph, launch, tmp_path):
    write_bag(tmp_path / "a: 1.10", MOTION[::6].withheld())
    write_user(tmp_path / "bob.yaml", TALL)
    (tmp_path / "slow.yaml").write_text("/bob/simulated_tracker: {ros__parameters: {rate: 10}}")
    tf = graph.listen("/tf", TFMessage)
    static = graph.listen(
        "/tf_static", TFMessage, QoSProfile(depth=9, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    launched = [
        launch("normal", "tracker:=a: 1.10"),
        launch("normal", "namespace:=bob", "user:=bob.yaml", "params:=slow.yaml"),
    ]

    def hand_and_tracker(name):
        """Their poses in `world`, in the newest frame for which all of both chains has come."""
        recent = [t for message in static + tf[-100:] for t in message.transforms]
        hands = [t for t in recent if t.child_frame_id == f"{name}/right_hand"]
        if not hands:
            return None
        edges = {t.child_frame_id: t for t in sorted(recent, key=lambda t: stamp_of(t) == stamp_of(hands[0]))}
        poses = []
        for frame in (f"{name}/right_hand", f"{name}/tracker/right_hand"):
            pose = IDENTITY
            while frame in edges:
                pose, frame = compose(from_transform(edges[frame]), pose), edges[frame].header.frame_id
            poses += [pose] * (frame == "world")
        return poses

    for name in ("avatar", "bob"):

        def coincide(name=name):
            graph.spin(0.5)
            poses = hand_and_tracker(name) or ()
            return len(poses) == 2 and np.allclose(poses[0][:3], poses[1][:3], atol=1e-4)

        graph.wait(coincide)
    edges = {(t.child_frame_id, t.header.frame_id) for message in static + tf for t in message.transforms}
    children, parents = zip(*edges, strict=True)
    assert len(children) == len(set(children))
    assert set(parents) - set(children) == {"world"}
    for each in launched:
        assert_stops_cleanly(each)


def test_the_description_follows_the_user_also_after_a_restart(graph, launch, tmp_path):
    write_user(tmp_path / "me.yaml", TALL)
    urdfs = graph.listen("robot_description", String, LATCHED)
    (tmp_path / "mine.yaml").write_text(
        "/**/elbow_predictor: {ros__parameters: {method: correction, model: 2002}}"
    )
    launched = launch("normal", "params:=mine.yaml", "method:=rule")
    given = graph.call("elbow_predictor/get_parameters", GetParameters, names=["method", "model"]).values
    assert (given[0].string_value, given[1].integer_value) == ("rule", 2002)
    graph.wait(lambda: described(urdfs, User.from_height()))
    assert graph.set("elbow_predictor", user="me.yaml").successful
    graph.wait(lambda: described(urdfs, TALL))
    urdfs.clear()
    for name in ("elbow_predictor", "ik_correction", "robot_state_publisher"):
        os.kill(pids(launched, name)[0], signal.SIGKILL)
    graph.wait(lambda: described(urdfs, TALL))
    assert launched.interrupt() == 0


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("user:=nobody.yaml", "nobody.yaml"),
        ("tracker:=fastrack", "one of fastrak, "),
        ("traker:=webxr", "Did you mean tracker?"),
        ("port:=/dev/ttyUSB0", "needs a first tracker"),
        ("namespace:=/", "own world frame"),
        ("launch-prefix:=env no-such-program", "cannot run"),
    ],
)
def test_a_mistake_stops_the_launch(launch, argument, words):
    launched = launch("normal", argument)
    assert launched.wait() == 1
    assert words in launched.output


def test_testing_records_a_bag_that_the_ros_tools_accept(graph, launch, tmp_path):
    errors = graph.listen("elbow_error", Float64)
    launched = launch("testing", "output:=take")
    graph.wait(lambda: errors)
    assert graph.call("record", SetBool, data=True).success
    enough = len(errors) + 200
    graph.wait(lambda: len(errors) > enough)
    assert 0.003 < np.mean([error.data for error in errors]) < 0.15  # so the solver has not seen the elbow
    assert_stops_cleanly(launched)

    info = graph.run("ros2", "bag", "info", "take")
    assert info.wait() == 0
    for topic in ("trackers", "calibration", "targets", "joint_states", "elbow_error"):
        assert re.search(rf"/avatar/{topic} .* Count: [1-9]", info.output)
    recorded = read_recording(tmp_path / "take")
    assert np.isnan(recorded.frames[:, HAND]).all()
    assert np.isfinite(recorded.frames[:, ELBOW + 1]).all()


def test_our_bags_play_and_those_of_ros2_bag_record_solve(graph, tmp_path):
    write_bag(tmp_path / "ours", replace(MOTION[30:90], user=TALL))
    body = Body(graph)
    recorder = graph.run("ros2", "bag", "record", "--regex", "/avatar/", "--output", "theirs")
    graph.wait(lambda: "'/avatar/trackers'" in recorder.output and "'/avatar/calibration'" in recorder.output)
    graph.run("ros2", "bag", "play", "--loop", "ours")
    graph.wait(lambda: sum(stamp_of(message) == 10**9 for message in body.joints) > 2)
    recorder.interrupt()

    theirs = read_recording(tmp_path / "theirs")
    assert theirs.user == body.user == TALL
    assert_allclose(theirs.takes()[-2].frames[-1], MOTION.frames[89])
