from importlib.util import find_spec

import pytest


class _NeedsRos(pytest.File):
    def collect(self):
        pytest.skip("rclpy is missing: source a ROS install, or build one with tests/ros/setup")


def pytest_pycollect_makemodule(module_path, parent):
    return None if find_spec("rclpy") else _NeedsRos.from_parent(parent, path=module_path)


@pytest.fixture
def graph(tmp_path):
    from tests.ros.harness import Graph

    with Graph(tmp_path) as graph:
        yield graph
