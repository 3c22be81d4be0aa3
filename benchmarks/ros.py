"""The live graph beside empty relays with the same hops and messages, and a minute at 240 Hz.

Run it where rclpy is: `python -m benchmarks.ros [--minutes N]`.
"""

import argparse
import os
import struct
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from avatar.formats.recording import ROLES
from avatar.formats.transforms import encode
from avatar.nodes._streams import STREAM_OUT
from avatar.trackers.simulated import simulate
from tests.ros.harness import EVERYTHING, Graph

RATE, ROUNDS = 240, 12
FRAMES = simulate(duration=20.0, rate=RATE, seed=7).withheld().frames
CHILDREN = [f"avatar/tracker/{role}" for role in ROLES]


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
        seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
        self.delays.append((time.time_ns() - seconds * 10**9 - nanoseconds) * 1e-6)

    def stream(self, seconds):
        """The milliseconds that each delivered frame took."""
        self.delays, start = [], time.monotonic()
        for step in range(1, round(seconds * RATE) + 1):
            self.sent += 1
            self.publisher.publish(
                encode(time.time_ns(), "avatar/world", CHILDREN, FRAMES[self.sent % len(FRAMES)])
            )
            self.graph.spin(max(start + step / RATE - time.monotonic(), 0.5 / RATE))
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


def hold(ours, nodes, minutes):
    print("\n| Minute | Sent, Hz | Delivered (target 99%) | Median, ms | p99, ms | Cores | Memory, MB |")
    print("|---|---|---|---|---|---|---|")
    for minute in range(1, minutes + 1):
        before, _ = usage(nodes)
        delays = ours.stream(60.0)
        cpu, memory = usage(nodes)
        median, p99 = np.percentile(delays, (50, 99))
        cells = f"{60 * RATE / ours.seconds:.1f} | {len(delays) / (60 * RATE):.2%} | {median:.2f} | {p99:.2f}"
        print(f"| {minute} | {cells} | {(cpu - before) / ours.seconds:.2f} | {memory:.0f} |", flush=True)


def main(minutes=1):
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), lifetime=600 + 90 * minutes) as graph:
        nodes = [graph.start("elbow_predictor"), graph.start("ik_correction")]
        ours = Route(graph, "avatar")
        compare(graph, ours)
        hold(ours, nodes, minutes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=1, help="how long to hold 240 Hz")
    main(parser.parse_args().minutes)
