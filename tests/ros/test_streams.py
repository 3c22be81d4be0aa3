import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Joy
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from avatar.core.roles import ROLES
from avatar.formats.bag.transforms import decode, encode
from avatar.nodes.support.messages import from_time, from_transform, marker, to_transform
from avatar.nodes.support.streams import ButtonPublisher, FramePublisher, on_press


def test_our_bytes_are_ros_bytes_for_names_of_every_length():
    random = np.random.default_rng(0)
    for _ in range(200):
        frame, stamp = random.normal(size=(8, 7)), int(random.integers(2 * 10**18))
        frame[random.random(8) < 0.3] = np.nan
        rows = np.flatnonzero(~np.isnan(frame[:, 0]))
        parent = "w" * random.integers(9)
        children = [f"{'é' * random.integers(3)}{'x' * random.integers(9)}/{role}" for role in ROLES]
        transforms = [to_transform(stamp, parent, children[row], frame[row]) for row in rows]

        assert deserialize_message(encode(stamp, parent, children, frame), TFMessage).transforms == transforms
        transforms.insert(0, to_transform(stamp + 5, "map", "a_robot", np.ones(7)))
        read_stamp, read, tracked = decode(serialize_message(TFMessage(transforms=transforms)))
        assert read_stamp == stamp
        np.testing.assert_array_equal(read, frame)
        np.testing.assert_array_equal(np.flatnonzero(tracked), rows)


def test_trackers_also_go_on_tf(graph):
    trackers, tf = graph.listen("trackers", TFMessage), graph.listen("/tf", TFMessage)
    frame = np.full((8, 7), np.nan)
    frame[3] = range(7)
    publisher = FramePublisher(graph.node)
    graph.wait(lambda: publisher.publish(12 * 10**9 + 5, frame) or (trackers and tf))

    (hand,) = tf[0].transforms
    assert (hand.header.frame_id, hand.child_frame_id) == ("avatar/world", "avatar/tracker/right_hand")
    assert from_time(hand.header.stamp) == 12 * 10**9 + 5
    assert from_transform(hand).tolist() == list(range(7))
    assert trackers[0] == tf[0]


def test_a_held_button_is_one_press_whatever_another_device_sends(graph):
    presses, sent = [], graph.listen("buttons", Joy)
    on_press(graph.node, "right_grip", lambda: presses.append(1))
    publisher, other = ButtonPublisher(graph.node), graph.node.create_publisher(Joy, "buttons", 10)
    graph.wait(lambda: graph.node.count_subscribers("buttons") == 2)
    for step, grip in enumerate((0.0, 0.9, 1.0, 0.2, 1.0), start=1):
        publisher.publish(step * 10**9, (1, 0, 0, 0, grip, 0))
        graph.wait(lambda step=step: len(sent) == 2 * step - 1)
        other.publish(Joy(buttons=[0] * 6))
        graph.wait(lambda step=step: len(sent) == 2 * step)
    graph.wait(lambda: len(presses) > 1)
    assert len(presses) == 2
    assert (sent[2].header.frame_id, list(sent[2].buttons)) == ("test", [1, 0, 0, 0, 1, 0])


def test_a_labels_degrees_are_spelt_out_for_rviz():
    label = marker("chest", "status", 0, Marker.TEXT_VIEW_FACING, 0.05, (1, 1, 1, 1), text="3° off")
    assert label.text == "3 deg off"
