"""A long run of every streaming node at once: each one's memory, and the latency, minute by minute.

Poses come over UDP to the VMC driver, a bag is recorded, and the simulated robot follows. An empty relay runs
beside them, to tell a busier machine from a slower graph.
Run it where rclpy is: `python -m benchmarks.soak [--minutes 30] [--rate 120]`.
"""

import argparse
import itertools
import re
import socket
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from avatar.core.roles import ELBOW, ROLES
from avatar.formats.bag.transforms import encode
from avatar.formats.read import read_recording
from avatar.geometry.poses import IDENTITY, compose, invert
from avatar.nodes.support.streams import LATCHED, LATEST, STREAM_OUT
from avatar.trackers.drivers.vmc.names import SLIMEVR
from avatar.trackers.simulated import simulate
from benchmarks.ros import CHILDREN, FRAMES, age, usage
from tests.ros.harness import EVERYTHING, Graph
from tests.ros.test_drivers import port_of
from tests.trackers.senders import bundle, placed, slimevr

NODES = {
    "vmc_tracker": {"port": 0},
    "elbow_predictor": {"use_elbows": False},
    "ik_correction": {},
    "calibrator": {},
    "scene": {},
    "limit_markers": {},
    "training_monitor": {"compare": True},
    "recorder": {"output": "bag", "recording": True},
    "robot_bridge": {"state_timeout": 2.0},
    "robot_simulator": {},
}


def datagrams(rate):
    T_part_tracker = invert([SLIMEVR.offsets.get(role, IDENTITY) for role in ROLES])
    frames = compose(simulate(duration=15.0, rate=rate, seed=7).frames, T_part_tracker)
    return [
        bundle(*slimevr(frame), placed("Tra/Pos", "human://RIGHT_ELBOW", frame[ELBOW + 1])).dgram
        for frame in frames
    ]


def own_memory(process):
    """Megabytes of heap. Pages of shared libraries come and go, and would hide a leak."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024e-6


def timed(graph, topic):
    """A list that fills with each message's age."""
    delays = []
    graph.node.create_subscription(
        JointState, topic, lambda data: delays.append(age(data)), EVERYTHING, raw=True
    )
    return delays


def start_relay(graph, rate):
    for topic in ("targets", "joint_states"):
        graph.run(sys.executable, Path(__file__).with_name("ros_relay.py"), "bytes", topic)
    source = graph.node.create_publisher(TFMessage, "/bytes/trackers", STREAM_OUT)
    graph.node.every(4.1 / rate, lambda: source.publish(encode(time.time_ns(), "world", CHILDREN, FRAMES[0])))
    return timed(graph, "/bytes/joint_states")


def soak(graph, sender, minutes, rate):
    nodes = {name: graph.start(name, **parameters) for name, parameters in NODES.items()}
    sender.connect(("127.0.0.1", port_of(graph, nodes["vmc_tracker"])))
    packets, sent = itertools.cycle(datagrams(rate)), []
    graph.node.every(1 / rate, lambda: sent.append(sender.send(next(packets))))
    delays, relayed = timed(graph, "joint_states"), start_relay(graph, rate)
    for topic in ("training_markers", "limit_markers"):
        graph.node.create_subscription(MarkerArray, topic, len, LATEST, raw=True)
    statuses = graph.listen("robot_status", String, LATCHED)
    graph.wait(lambda: graph.spin(1.0) or graph.call("engage", SetBool, data=True).success, timeout=600)
    graph.spin(10.0)

    def measure():
        return [(usage([node])[0], own_memory(node)) for node in nodes.values()]

    print(f"Minute | Sent, Hz | Delivered | Median, ms | p99, ms | Relay's median | MB: {' | '.join(nodes)}")
    began, first = time.monotonic(), measure()
    for minute in range(1, minutes + 1):
        for counted in (sent, delays, relayed):
            counted.clear()
        graph.spin(60.0)
        last, (median, p99) = measure(), np.percentile(delays, (50, 99))
        cells = f"{len(sent) / 60:.1f} | {len(delays) / len(sent):.2%} | {median:.2f} | {p99:.2f}"
        memories = " | ".join(f"{memory:.1f}" for _, memory in last)
        print(f"{minute} | {cells} | {np.median(relayed):.2f} | {memories}", flush=True)

    print("\n| Node | Cores | MB at the start | MB at the end |\n|---|---|---|---|")
    for name, (cpu, memory), (more_cpu, more_memory) in zip(nodes, first, last, strict=True):
        cores = (more_cpu - cpu) / (time.monotonic() - began)
        print(f"| `{name}` | {cores:.2f} | {memory:.1f} | {more_memory:.1f} |")
    nodes["recorder"].interrupt()
    print(f"\nThe robot: {statuses[-1].data}. The bag: {len(read_recording(graph.folder / 'bag'))} frames.")


def main(minutes=1, rate=120):
    with (
        tempfile.TemporaryDirectory() as folder,
        Graph(Path(folder), lifetime=900 + 60 * minutes) as graph,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
    ):
        soak(graph, sender, minutes, rate)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=1)
    parser.add_argument("--rate", type=int, default=120, help="frames a second")
    main(**vars(parser.parse_args()))
