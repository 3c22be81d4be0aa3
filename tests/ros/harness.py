"""Nodes as real processes, on a private DDS domain, with a node of our own to talk to them."""

import contextlib
import itertools
import os
import re
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from avatar.nodes import MEMORY_VARIABLE
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.streams import STREAM_OUT

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 120.0  # seconds; the first node may have to compile
EVERYTHING = QoSProfile(depth=5000)
_turn = itertools.count(os.getpid())


def _claim_domain():
    """A domain id that no other test here is using, and the socket that holds the claim."""
    for _ in range(32):
        domain, claim = 70 + next(_turn) % 32, socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0avatar-test-domain-{domain}")
            return domain, claim
        except OSError:
            claim.close()
    raise RuntimeError("all test domains are in use")


class Process:
    def __init__(self, command, environment, log, lifetime):
        self.log, self.expected_to_end, self.memory = log, False, environment[MEMORY_VARIABLE]
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                command,
                env=environment,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.pid = self.popen.pid
        # It ends the process when time is up or its own input closes, so also if the test dies.
        self._watchdog = subprocess.Popen(
            ["bash", "-c", f"read -t {lifetime}; kill -KILL -- -{self.pid} 2> /dev/null"],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    @property
    def output(self):
        """What it has printed, but for Cyclone DDS's notice about loopback."""
        return re.sub(r".*: disabling multicast\n", "", self.log.read_text())

    def wait(self):
        """The exit status."""
        self.expected_to_end = True
        return self.popen.wait(PATIENCE)

    def interrupt(self):
        """Ctrl-C. Returns the exit status."""
        os.killpg(self.pid, signal.SIGINT)
        return self.wait()

    def kill(self):
        """SIGKILL, for its children too."""
        self._watchdog.stdin.close()
        self._watchdog.wait()
        self.wait()


@dataclass(frozen=True)
class NoParameters:
    pass


class Graph(contextlib.AbstractContextManager):
    """Callbacks of `node` run only inside `wait` and `spin`, so tests need no locks."""

    def __init__(self, folder, lifetime=600):
        self.folder, self.lifetime, self.processes = folder, lifetime, []
        domain, self._claim = _claim_domain()
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_LOG_DIR=str(folder / "ros-log"))
        if os.environ.get("ROS_DISTRO") == "humble":  # which knows no discovery range
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        self.environment = {**os.environ, "ROS_DOMAIN_ID": str(domain), "OPENBLAS_NUM_THREADS": "1"}
        self.context = rclpy.Context()
        rclpy.init(
            args=[], context=self.context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = AvatarNode("test", NoParameters, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def __exit__(self, *_):
        # Ask first: a killed process leaves Fast DDS's files in /dev/shm, which may be small.
        for process in self.processes:
            process.popen.send_signal(signal.SIGINT)
        for process in self.processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.popen.wait(5)
            process.kill()
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()
        self._claim.close()

    def run(self, *command, memory=None):
        """Start any program in this graph."""
        log = self.folder / f"process-{len(self.processes)}.log"
        environment = {**self.environment, MEMORY_VARIABLE: memory or str(log.with_suffix(".memory"))}
        self.processes.append(Process([str(part) for part in command], environment, log, self.lifetime))
        return self.processes[-1]

    def restart(self, process):
        """SIGKILL, and then the same command with the same memory, as a launch does."""
        process.kill()
        return self.run(*process.popen.args, memory=process.memory)

    def start(self, executable, *ros_arguments, **parameters):
        """Start one of our nodes, or the `main` of a module given by its dotted name."""
        module, name = (executable, "") if "." in executable else ("avatar.nodes", repr(executable))
        values = {name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in parameters.items()}
        if values:
            file = self.folder / f"process-{len(self.processes)}.yaml"
            file.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
            ros_arguments += ("--params-file", file)
        code = f"import sys; sys.path.append({str(ROOT)!r}); from {module} import main; main({name})"
        return self.run(sys.executable, "-c", code, "--ros-args", *ros_arguments)

    def wait(self, condition, timeout=PATIENCE):
        """Handle messages until `condition()` is true, and return it. Fails at once if a node crashes."""
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            crashed = any(not p.expected_to_end and p.popen.poll() for p in self.processes)
            if crashed or time.monotonic() > deadline:
                logs = "\n".join(process.output for process in self.processes)
                raise AssertionError(f"{'a node crashed' if crashed else 'timed out'}:\n{logs}")
            self.executor.spin_once(0.02)
        return result

    def spin(self, seconds):
        """Handle messages for a while: to pace a stream, or to see that nothing happens."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            # With each new timeout rclpy starts again at the timers, which can starve the subscriptions.
            self.executor.spin_once(min(left, 0.02))

    def drain(self, *streams):
        """Handle messages until these lists stop growing: on a loaded machine, they can be seconds behind."""

        def still():
            before = [*map(len, streams)]
            self.spin(0.3)
            return [*map(len, streams)] == before

        self.wait(still)

    def listen(self, topic, kind, qos=EVERYTHING):
        """A list that fills with the topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def publisher(self, topic, kind, qos=STREAM_OUT):
        """A publisher that has a subscriber."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def call(self, service, kind, **request):
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        self.wait(future.done)
        self.node.destroy_client(client)
        return future.result()

    def set(self, node, **parameters):
        """Change a node's parameters. The result has `successful` and `reason`."""
        self.wait(self.node.remote(node).service_is_ready)
        future = self.node.set_remote(node, **parameters)
        self.wait(future.done)
        return future.result().result
