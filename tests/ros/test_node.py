import signal
import sys
from dataclasses import dataclass

import pytest
from rcl_interfaces.srv import DescribeParameters
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from avatar.core.errors import AvatarError
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import LATCHED
from tests.ros.harness import ROOT


@dataclass(frozen=True)
class Parameters:
    rate: float = parameter(10.0, "Ticks a second.", bounds=(1, 100), live=True)
    colour: str = parameter("red", "The paint.", choices=("red", "green", "blue"), live=True)
    axis: tuple[float, ...] = parameter((1.0, 0.0, 0.0), "Which way.")


class Example(AvatarNode[Parameters]):
    def __init__(self):
        super().__init__("example", Parameters)
        self.offer("report", lambda: f"{self.world} {self.params}")
        self.create_subscription(Float64, "divisor", lambda message: 1 / message.data, 10)

    def reconfigure(self, new):
        if new.colour == "blue":
            raise AvatarError("out of blue")

    def close(self):
        print("closed")


def main():
    run(Example)


def test_parameters_are_described_converted_and_checked(graph):
    node = graph.start("tests.ros.test_node", rate=60, axis=[0, 0, 1])
    described = graph.call("example/describe_parameters", DescribeParameters, names=["rate"]).descriptors[0]
    assert (described.description, described.additional_constraints) == ("Ticks a second.", "from 1 to 100")

    assert graph.set("example", colour="green").successful
    assert graph.set("example", rate=500).reason == "rate is 500, but must be from 1 to 100"
    assert graph.set("example", rate="fast").reason == "rate is 'fast', but must be a number"
    assert graph.set("example", rate=2.0, colour="blue").reason == "out of blue"
    assert "read-only" in graph.set("example", axis=[0.0, 1.0, 0.0]).reason
    expected = "avatar/world Parameters(rate=60.0, colour='green', axis=(0.0, 0.0, 1.0))"
    assert graph.call("report", Trigger).message == expected

    assert node.interrupt() == 0
    assert node.output == "closed\n"


def test_a_node_that_hangs_as_it_leaves_is_ended(graph):
    hang = "Example.destroy_node = lambda self: time.sleep(600); avatar.nodes.support.node._LEAVING = 1"
    imports = f"import sys, time, avatar; sys.path.append({str(ROOT)!r}); from {__name__} import *"
    node = graph.run(sys.executable, "-uc", f"{imports}; {hang}; main()")
    graph.call("report", Trigger)
    assert node.interrupt() == -signal.SIGALRM
    assert node.output == "closed\n"


def test_a_crash_closes_the_node_and_asks_for_a_restart(graph):
    node = graph.start("tests.ros.test_node")
    graph.publisher("divisor", Float64, LATCHED).publish(Float64(data=0.0))
    assert node.wait() not in (0, 1)
    assert "ZeroDivisionError" in node.output
    assert "closed" in node.output


@pytest.mark.parametrize(("module", "advice"), [("rclpy", "apt install ros-"), ("numba", "-m pip install")])
def test_a_missing_dependency_gives_the_command_that_installs_it(graph, module, advice):
    code = f"import sys; sys.modules[{module!r}] = None; sys.argv = ['scene']"
    node = graph.run(sys.executable, "-c", f"{code}; from avatar.nodes import main; main()")
    assert node.wait() == 1
    (line,) = node.output.splitlines()
    assert line.startswith(f"scene needs {module}")
    assert advice in line


def test_the_namespace_gives_the_prefix_and_sigterm_closes(graph):
    node = graph.start("tests.ros.test_node", "-r", "__ns:=/lab/bob")
    assert graph.call("/lab/bob/report", Trigger).message.startswith("lab/bob/world ")
    node.popen.send_signal(signal.SIGTERM)
    assert node.wait() == 0
    assert node.output == "closed\n"


@pytest.mark.parametrize(
    ("given", "words"),
    [({"color": "red"}, "no parameter color. Did you mean colour?"), ({"colour": "pink"}, "one of 'red', ")],
)
def test_a_bad_parameter_stops_the_node_with_one_line(graph, given, words):
    node = graph.start("tests.ros.test_node", **given)
    assert node.wait() == 1
    assert words in node.output
    assert node.output.count("\n") == 1


def test_simulated_time_with_no_clock_is_pointed_out(graph):
    node = graph.start("calibrator", use_sim_time=True)
    graph.wait(lambda: "nothing has come on /clock" in node.output)
