"""Real robots' descriptions, from the PyPI packages example-robot-data and pybullet."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

_EXAMPLES = "cmeel.prefix/share/example-robot-data/robots"
FILES = {
    "panda": ("example-robot-data", f"{_EXAMPLES}/panda_description/urdf/panda.urdf"),
    "ur5": ("example-robot-data", f"{_EXAMPLES}/ur_description/urdf/ur5_robot.urdf"),
    "xarm7": ("example-robot-data", f"{_EXAMPLES}/xarm_description/urdf/xarm7.urdf"),
    "g1": ("example-robot-data", f"{_EXAMPLES}/g1_description/urdf/g1_29dof_rev_1_0.urdf"),
    "iiwa": ("pybullet", "pybullet_data/kuka_iiwa/model.urdf"),
}
TIPS = {"panda": "panda_hand", "iiwa": "lbr_iiwa_link_7", "ur5": "tool0", "xarm7": "link_eef"}


def description(robot):
    """The robot's URDF file. Skips the test if its package is not installed."""
    package, file = FILES[robot]
    try:
        return Path(distribution(package).locate_file(file))
    except PackageNotFoundError:
        import pytest

        pytest.skip(f"the description of {robot} comes with: pip install {package}")
