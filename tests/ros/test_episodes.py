import json
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64MultiArray, Header, String
from std_srvs.srv import SetBool, Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from avatar.geometry.poses import compose, invert
from avatar.nodes.support.messages import from_time, from_transform, to_nanoseconds, to_seconds, to_time
from avatar.nodes.support.streams import LATCHED, LATEST, STREAM_OUT, ButtonPublisher, FramePublisher
from avatar.robots import load_robot
from avatar.simulation.dynamics import Simulation
from avatar.simulation.operator import ScriptedOperator
from avatar.simulation.task import load_task
from tests.episodes.bags import load
from tests.ros.test_robot import PATIENT, Operator


class Watcher:
    """What the scripted operator needs of a session, all seen on the graph's topics."""

    def __init__(self, graph, robot):
        self.simulation = Simulation(
            load_robot(robot), task=load_task("pick")
        )  # for its shapes; never stepped
        self.robot, self.time, self.cube, self.joints = self.simulation.robot, 1.0, None, None
        self.heard, self.sent, self.done, self._since = {}, 0.0, False, time.monotonic()
        self.statuses = graph.listen("robot_status", String, LATCHED)
        graph.node.create_subscription(TFMessage, "/tf", self._see, LATEST)
        graph.node.create_subscription(JointState, "robot/joint_states", self._measure, LATEST)
        for topic in ("robot/joint_states", "robot/joint_command", "joint_states"):
            graph.node.create_subscription(JointState, topic, partial(self._hear, topic), LATEST)

    def _hear(self, topic, message):
        self.heard[topic] = to_seconds(from_time(message.header.stamp))

    @property
    def ready(self):
        return self.statuses and self.cube is not None and self.joints is not None and not self.done

    @property
    def caught_up(self):
        """Whether every stream is within a few frames, or has had time enough to be one that has ended."""
        engaged = self.ready and self.snapshot.engaged
        due = {
            "robot/joint_states": self.time,
            "joint_states": self.sent,
            "robot/joint_command": engaged and self.time,
        }
        behind = any(self.heard.get(topic, 0) < (stamp or 0) - 0.06 for topic, stamp in due.items())
        if behind and time.monotonic() - self._since < 0.5:
            return False
        self._since = time.monotonic()
        return True

    def _see(self, message):
        for each in message.transforms:
            if each.child_frame_id == "avatar/robot/objects/cube":
                self.cube = compose(invert(self.robot.beside_avatar), from_transform(each))

    def _measure(self, message):
        self.joints = np.array(message.position[: len(self.robot.joints)])

    @property
    def snapshot(self):
        status, poses = self.statuses[-1].data, [self.cube] * len(self.simulation.parts)
        engaged = not status.startswith("disengaged")
        seen = {
            "time": self.time,
            "poses": poses,
            "joints": self.joints,
            "robot": self.robot,
            "status": status,
        }
        return SimpleNamespace(**seen, engaged=engaged, recording=engaged, reached=0)


def test_the_cube_is_picked_and_recorded_over_dds(graph, tmp_path):
    robot = {"robot": "demo", "task": "pick", "use_sim_time": True}
    watcher, tasks = Watcher(graph, "demo"), graph.listen("robot/task", String, LATCHED)
    episodes, pictures = (
        graph.listen("episode_status", String, LATCHED),
        graph.listen("robot_markers", MarkerArray, LATCHED),
    )
    recorder = graph.start("recorder", **robot, episodes=tmp_path / "set")
    graph.start("elbow_predictor", use_sim_time=True)
    graph.start("ik_correction", use_sim_time=True)
    graph.start("robot_bridge", **robot, **PATIENT)
    graph.start("robot_simulator", **robot, seed=5)
    trackers, buttons, operator = (
        FramePublisher(graph.node),
        ButtonPublisher(graph.node),
        ScriptedOperator(watcher),
    )
    clock = graph.node.create_publisher(Clock, "/clock", STREAM_OUT)
    graph.wait(lambda: episodes and trackers.publisher.get_subscription_count() >= 2)

    def tick():
        """Simulated time waits for the graph, so that a busy machine adds no delay to what is seen."""
        if watcher.caught_up:
            watcher.time += 1 / 60
            stamp = to_nanoseconds(watcher.time)
            clock.publish(Clock(clock=to_time(stamp)))
            for sample in operator.read() if watcher.ready else ():
                trackers.publish(stamp, sample.frame)
                buttons.publish(stamp, sample.buttons)
                watcher.sent = watcher.time

    graph.node.create_timer(1 / 120, tick)
    graph.wait(lambda: any(json.loads(task.data)["succeeded"] for task in tasks))
    watcher.done = True
    graph.wait(lambda: json.loads(tasks[-1].data) == {"seed": 6, "succeeded": False})
    graph.wait(lambda: "Kept 1" in episodes[-1].data and watcher.statuses[-1].data.startswith("disengaged"))

    images = graph.listen("robot/cameras/scene/image_raw", Image, STREAM_OUT)
    lenses = graph.listen("robot/cameras/scene/camera_info", CameraInfo)
    graph.wait(
        lambda: {from_time(m.header.stamp) for m in images} & {from_time(m.header.stamp) for m in lenses}
    )
    assert (images[0].width, lenses[0].width, len(images[0].data)) == (320, 320, 320 * 240 * 3)
    assert images[0].header.frame_id == "avatar/robot/cameras/scene"
    assert "avatar/robot/objects/cube" in {m.header.frame_id for picture in pictures for m in picture.markers}
    assert graph.call("episode/reset", Trigger).success
    graph.wait(lambda: json.loads(tasks[-1].data)["seed"] == 7)

    assert recorder.interrupt() == 0
    ((row, table, videos),) = load(tmp_path / "set")
    assert (row["outcome"], row["seed"], set(videos)) == ("success", 5, {"scene", "right_wrist"})
    assert table["action"][-1][-1] == pytest.approx(0.036)
    assert table["observation.state"][-1][-1] == pytest.approx(0.021, abs=0.002)  # on a 3 cm cube


def test_a_real_robots_episodes_are_kept_and_discarded_by_service(graph, tmp_path):
    robot, statuses = load_robot("demo"), graph.listen("episode_status", String, LATCHED)
    options = {"episodes": tmp_path / "set", "instruction": "Wave.", "cameras": ["top=/camera/image_raw"]}
    recorder, _ = graph.start("recorder", **options), Operator(graph)
    graph.start("robot_bridge", output="position", **PATIENT)
    states, camera = graph.publisher("/joint_states", JointState), graph.publisher("/camera/image_raw", Image)
    commands = graph.listen("/forward_position_controller/commands", Float64MultiArray)

    def follow():
        position = commands[-1].data if commands else robot.home.tolist()
        states.publish(JointState(name=robot.joints, position=position))

    graph.node.create_timer(0.02, follow)
    assert graph.call("episode/keep", Trigger).message == "no episode is open"
    graph.wait(lambda: graph.call("engage", SetBool, data=True).success)
    graph.wait(lambda: statuses and "Episode 1." in statuses[-1].data)
    assert "/camera/image_raw" in graph.call("episode/keep", Trigger).message

    def film():
        header = Header(stamp=to_time(time.monotonic_ns()))  # a clock of its own
        camera.publish(Image(header=header, height=16, width=16, step=16, encoding="mono8", data=[99] * 256))

    graph.node.create_timer(1 / 15, film)
    assert graph.call("episode/discard", Trigger).success
    assert graph.call("episode/start", Trigger).success
    graph.spin(1)
    graph.wait(lambda: graph.call("episode/keep", Trigger).success)
    assert recorder.interrupt() == 0
    ((row, table, videos),) = load(tmp_path / "set")
    assert (row["outcome"], row["tasks"], row["bag"]) == ("kept", ["Wave."], "episode_000000")
    state, action = (table[name].to_numpy() for name in ("observation.state", "action"))
    assert state == pytest.approx(action[:, :-1], abs=0.5)  # within the bridge's leash
    assert not action[:, -1].any()  # the finger, which was neither reported nor moved
    assert videos["top"].mean() == pytest.approx(99, abs=2)
