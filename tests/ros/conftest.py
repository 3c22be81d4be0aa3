import shutil
from importlib.util import find_spec

import pytest


class _NeedsRos(pytest.File):
    def collect(self):
        pytest.skip("rclpy is missing: source a ROS install, or build one with tests/ros/setup")


def pytest_pycollect_makemodule(module_path, parent):
    return None if find_spec("rclpy") else _NeedsRos.from_parent(parent, path=module_path)


@pytest.fixture(scope="session")
def inside(tmp_path_factory):
    from tests.ros.workspace import build

    if not shutil.which("ros2"):
        pytest.skip("the ros2 command is missing")
    return build(tmp_path_factory.mktemp("workspace"))


@pytest.fixture
def launch(graph, inside):
    """Starts a launch file, by a name such as `normal`, from a colcon build."""
    return lambda name, *arguments: graph.run(
        *inside, "ros2", "launch", "avatar", f"{name}.launch.py", "rviz:=false", *arguments
    )


@pytest.fixture
def graph(tmp_path):
    from tests.ros.harness import Graph

    with Graph(tmp_path) as graph:
        yield graph
