"""Other ROS sources, over real DDS."""

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Joy
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from avatar.core.recording import Recording
from avatar.geometry.poses import compose, invert
from avatar.nodes.support.messages import to_pose, to_transform
from avatar.nodes.support.streams import LATCHED, STREAM_IN
from avatar.pipeline import Avatar
from avatar.trackers.mounting import offset
from tests.ros.body import MOTION, frames_on
from tests.trackers.motion import assert_same, difference, waving
from tests.trackers.senders import Y_UP, in_axes

ROLES = ("head", "chest", "left_hand", "right_hand")


def arrival(graph, frames, send, frame):
    """Keep sending until this frame's four roles come out together."""
    graph.wait(
        lambda: (
            send(frame) or graph.spin(0.01) or (frames and difference(frames[-1][1], frame)[:4].max() < 1e-6)
        )
    )
    return frames[-1][1]


def test_best_effort_poses_in_other_axes_and_units_give_the_same_joints(graph):
    topics = {role: f"/vrpn_mocap/{role}/pose" for role in ROLES}
    graph.start("ros_tracker", axes="y_up", scale=0.001, **topics)
    publishers = [graph.publisher(topic, PoseStamped, STREAM_IN) for topic in topics.values()]
    frames, take = frames_on(graph, "trackers"), MOTION[100:160:3].withheld()

    def send(frame):
        for publisher, pose in zip(publishers, frame, strict=False):
            publisher.publish(
                PoseStamped(pose=to_pose(np.multiply(in_axes(Y_UP, pose), [1000] * 3 + [1] * 4)))
            )

    got = Recording(take.time, np.array([arrival(graph, frames, send, frame) for frame in take.frames]))
    np.testing.assert_allclose(Avatar().solve(got).joints, Avatar().solve(take).joints, atol=1e-4)
    assert frames[-1][0] > 0  # the source's stamps were zero

    # The hands go on without the head and the chest, which count until they are stale.
    publishers[0] = publishers[1] = graph.node.create_publisher(PoseStamped, "nowhere", STREAM_IN)
    graph.wait(
        lambda: send(take.frames[-1]) or np.isnan(frames[-1][1][:4, 0]).tolist() == [True, True, False, False]
    )


def test_tf_frames_are_followed_through_the_tree_and_guarded(graph):
    graph.start("ros_tracker", base_frame="room", **{role: f"tf:LHR-{role}" for role in ROLES})
    T_world_room, T_puck_head, frame = offset(1, 2, 0, yaw=50), offset(0.1, 0, 0, pitch=10), waving(1)[0]
    fixed = [to_transform(0, "world", "room", T_world_room), to_transform(0, "puck", "LHR-head", T_puck_head)]
    graph.publisher("/tf_static", TFMessage, LATCHED).publish(TFMessage(transforms=fixed))
    tf, frames = graph.publisher("/tf", TFMessage), frames_on(graph, "trackers")

    def send(frame):
        poses = compose(T_world_room, frame[:4])
        poses[0] = compose(poses[0], invert(T_puck_head))
        names = ["puck", *(f"LHR-{role}" for role in ROLES[1:])]
        tf.publish(
            TFMessage(transforms=[to_transform(0, "world", *link) for link in zip(names, poses, strict=True)])
        )

    assert_same(arrival(graph, frames, send, frame), frame)
    spoilt = frame.copy()
    spoilt[2, 3:] = 0
    graph.wait(lambda: send(spoilt) or np.isnan(frames[-1][1][2, 0]))
    assert not np.isnan(frames[-1][1][[0, 1, 3]]).any()


def test_any_joy_gives_the_buttons(graph):
    controls = ["2", "none", "axis1", "0", "-axis0", "9"]
    graph.start("ros_tracker", joy="/joy", buttons=controls, left_hand="tf:LHR-L")
    joy, buttons = graph.publisher("/joy", Joy), graph.listen("buttons", Joy)
    for message, expected in [
        (Joy(buttons=[0, 1, 1], axes=[-1.0, 0.9]), [1, 0, 1, 0, 1, 0]),
        (Joy(header=Header(frame_id="LHR-L"), buttons=[1, 0, 0]), [0, 0, 0, 0, 1, 0]),
    ]:
        graph.wait(lambda: joy.publish(message) or (buttons and list(buttons[-1].buttons) == expected))  # noqa: B023


def test_a_tf_frame_given_as_a_topic_is_explained(graph):
    node = graph.start("ros_tracker", head="LHR-1234")
    assert node.wait() == 1
    assert "write tf:LHR-1234" in node.output
