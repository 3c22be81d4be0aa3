"""The live graph beside empty relays with the same hops and messages, then a minute at 240 Hz and a flood.

Run it where rclpy is: `python -m benchmarks.ros`.
"""

import os
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from avatar.core.roles import ROLES
from avatar.formats.bag.transforms import encode
from avatar.nodes.support.streams import STREAM_OUT
from avatar.trackers.simulated import simulate
from tests.ros.harness import EVERYTHING, Graph

RATE, ROUNDS = 240, 12
FRAMES = simulate(duration=20.0, rate=RATE, seed=7).withheld().frames
CHILDREN = [f"avatar/tracker/{role}" for role in ROLES]


def age(data):
    """Milliseconds since the stamp of a message that begins with its header."""
    seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
    return (time.time_ns() - seconds * 10**9 - nanoseconds) * 1e-6


class Route:
    """From `trackers` to `joint_states` in one namespace."""

    def __init__(self, graph, namespace):
        self.graph, self.sent, self.delays = graph, 0, []
        self.publisher = graph.node.create_publisher(TFMessage, f"/{namespace}/trackers", STREAM_OUT)
        graph.node.create_subscription(
            JointState, f"/{namespace}/joint_states", self.receive, EVERYTHING, raw=True
        )
        graph.wait(lambda: len(self.stream(0.5)))

    def receive(self, data):
        self.delays.append(age(data))

    def stream(self, seconds, rate=RATE):
        """The milliseconds that each delivered frame took."""
        self.delays, start = [], time.monotonic()
        for step in range(1, round(seconds * rate) + 1):
            self.sent += 1
            self.publisher.publish(
                encode(time.time_ns(), "avatar/world", CHILDREN, FRAMES[self.sent % len(FRAMES)])
            )
            self.graph.spin(max(start + step / rate - time.monotonic(), 0.5 / rate))
        self.seconds = time.monotonic() - start
        self.graph.spin(0.05)
        return self.delays


def usage(processes):
    """CPU seconds and resident megabytes, summed."""
    stats = [
        Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split() for process in processes
    ]
    ticks, pages = sum(int(s[11]) + int(s[12]) for s in stats), sum(int(s[21]) for s in stats)
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def compare(graph, ours):
    relay = Path(__file__).with_name("ros_relay.py")
    hops = [
        graph.run(sys.executable, relay, s, t)
        for s in ("messages", "bytes")
        for t in ("targets", "joint_states")
    ]
    routes = {
        "avatar": ours,
        "Empty relay": Route(graph, "messages"),
        "Empty relay that passes bytes unparsed": Route(graph, "bytes"),
    }
    delays = {name: [] for name in routes}
    for _ in range(ROUNDS):
        for name, route in routes.items():
            delays[name] += route.stream(1.0)
    for hop in hops:
        hop.interrupt()

    figures = {name: np.percentile(values, (50, 99)) for name, values in delays.items()}
    print(f"Tracker message to `joint_states` at {RATE} Hz, in {ROUNDS} interleaved rounds of a second.\n")
    print("| Graph | Median, ms | p99, ms | avatar ÷ it, median | avatar ÷ it, p99 |\n|---|---|---|---|---|")
    for name, (median, p99) in figures.items():
        ratios = [f"{ratio:.2f}" for ratio in figures["avatar"] / (median, p99)]
        if name == "Empty relay":
            ratios = [f"{ratios[0]} (target 1.3)", f"{ratios[1]} (target 1.5)"]
        print(f"| {name} | {median:.2f} | {p99:.2f} | {' | '.join(ratios)} |")


def hold(ours, nodes):
    print("\n| Seconds | Sent, Hz | Delivered | Median, ms | p99, ms | Cores | Memory, MB |")
    print("|---|---|---|---|---|---|---|")
    for seconds, rate, target in ((60, RATE, " (target 99%)"), (10, 1000, "")):
        before, _ = usage(nodes)
        delays, sent = ours.stream(seconds, rate), seconds * rate
        cpu, memory = usage(nodes)
        median, p99 = np.percentile(delays, (50, 99))
        cells = f"{sent / ours.seconds:.1f} | {len(delays) / sent:.2%}{target} | {median:.2f} | {p99:.2f}"
        print(f"| {seconds} | {cells} | {(cpu - before) / ours.seconds:.2f} | {memory:.0f} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        nodes = [graph.start("elbow_predictor"), graph.start("ik_correction")]
        ours = Route(graph, "avatar")
        compare(graph, ours)
        hold(ours, nodes)


if __name__ == "__main__":
    main()
