"""What `webxr_tracker` shows of a robot, and what its wearer can ask for."""

import base64
import io
import time
from array import array

import numpy as np
from PIL import Image as Pillow
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String

from avatar.core.user import User
from avatar.geometry.poses import compose, invert
from avatar.nodes.support.streams import LATCHED, STREAM_OUT, FramePublisher
from avatar.robots import load_robot
from avatar.trackers.simulated import rest_frame
from tests.ros.test_drivers import port_of
from tests.trackers.motion import difference
from tests.trackers.senders import exchange, page_socket, webxr_message

FRAME = rest_frame(User.from_height())


def watch(graph, page, condition, each=lambda: None, **message):
    """What the page has been sent, once `condition` holds of it."""
    shown, body = page.shown, FramePublisher(graph.node, "body")

    def step():
        each()
        body.publish(graph.node.now(), FRAME)
        exchange(page, webxr_message(time.monotonic(), FRAME, **message), shown)
        return "status" in shown and condition(shown)

    graph.wait(step)
    return shown


def test_a_real_robots_joints_status_and_camera_are_shown_and_a_held_button_keeps_the_episode(graph):
    robot, kept = load_robot("demo"), []
    node = graph.start("webxr_tracker", port=0, robot="demo", cameras=["top=/top/image_raw"])
    states, images = (
        graph.publisher("/joint_states", JointState),
        graph.publisher("/top/image_raw", Image, STREAM_OUT),
    )
    graph.publisher("robot_status", String, LATCHED).publish(String(data="right following"))
    graph.publisher("episode_status", String, LATCHED).publish(String(data="Episode 1."))
    graph.node.offer("episode/keep", lambda: kept.append(True))
    q = robot.home + 0.2

    def publish():
        states.publish(JointState(name=list(robot.joints), position=q.tolist()))
        images.publish(Image(height=2, width=2, step=6, encoding="bgr8", data=array("B", [0, 0, 255] * 4)))

    with page_socket(port_of(graph, node)) as page:
        watch(graph, page, lambda shown: "Nothing has come on /top/image_raw" in shown["status"])
        shown = watch(
            graph,
            page,
            lambda shown: (
                shown["images"] and any(shown["poses"][-1]) and len(shown["status"]) < 30 and shown["choices"]
            ),
            publish,
        )
        watch(graph, page, lambda shown: shown["engaged"], publish)
        links = robot.tree.poses(robot.tree.configuration(dict(zip(robot.joints, q, strict=True))))
        assert difference(compose(invert(shown["poses"][0]), shown["poses"]), links).max() < 1e-3
        assert Pillow.open(io.BytesIO(base64.b64decode(shown["images"]["top"]))).getpixel((0, 0))[0] > 240
        watch(graph, page, lambda _: kept, upper=(1, 0))
        watch(
            graph, page, lambda shown: "The top camera has stopped" in shown["status"] and not shown["images"]
        )


def test_a_simulated_tasks_objects_and_cameras_are_shown(graph):
    task = {"robot": "demo", "task": "pick"}
    graph.start("robot_simulator", **task)
    with page_socket(port_of(graph, graph.start("webxr_tracker", port=0, **task))) as page:
        shown = watch(
            graph, page, lambda shown: len(shown["images"]) == 2 and np.any(shown["poses"], axis=1).all()
        )
    red = next(
        row for row, meshes in enumerate(shown["parts"]) if meshes and meshes[0]["colour"] == [217, 38, 31]
    )
    ahead, _, up = shown["poses"][red][:3] - FRAME[0, :3]
    assert 0.2 < ahead < 1
    assert -1 < up < -0.2
