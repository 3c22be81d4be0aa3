"""One hop of an empty rclpy relay: it answers each message with a ready-made one of the real graph's size.

Usage: ros_relay.py messages|bytes targets|joint_states. With `bytes` it does not even parse what it gets.
"""

import sys

import rclpy
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from avatar.core.roles import ROLES
from avatar.formats.bag.transforms import encode
from avatar.nodes.support.streams import STREAM_IN, STREAM_OUT
from avatar.pipeline import JOINTS
from avatar.trackers.simulated import simulate


def main():
    style, topic = sys.argv[1:]
    rclpy.init(args=[])
    node = rclpy.create_node(topic, namespace=style)
    if topic == "targets":
        children = [f"avatar/target/{role}" for role in ROLES]
        reply = deserialize_message(encode(0, "avatar/world", children, simulate().frames[0]), TFMessage)
        source, header, stamp_at = "trackers", reply.transforms[0].header, 8
    else:
        reply = JointState(name=list(JOINTS), position=[0.0] * len(JOINTS))
        source, header, stamp_at = "targets", reply.header, 4
    publisher, ready = node.create_publisher(type(reply), topic, STREAM_OUT), serialize_message(reply)

    def relay_message(message):
        header.stamp = message.transforms[0].header.stamp
        publisher.publish(reply)

    def relay_bytes(data):
        publisher.publish(ready[:stamp_at] + data[8:16] + ready[stamp_at + 8 :])

    raw = style == "bytes"
    node.create_subscription(TFMessage, source, relay_bytes if raw else relay_message, STREAM_IN, raw=raw)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
