"""Real robots' descriptions, from the PyPI packages example-robot-data and pybullet."""

from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

_EXAMPLES = "cmeel.prefix/share/example-robot-data/robots"
FILES = {
    "panda": ("example-robot-data", f"{_EXAMPLES}/panda_description/urdf/panda.urdf"),
    "ur5": ("example-robot-data", f"{_EXAMPLES}/ur_description/urdf/ur5_robot.urdf"),
    "xarm7": ("example-robot-data", f"{_EXAMPLES}/xarm_description/urdf/xarm7.urdf"),
    "so101": ("example-robot-data", f"{_EXAMPLES}/so_arm_description/urdf/so101.urdf"),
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


def _joint(name, kind, parent, child, xyz="0 0 0", more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}" rpy="0.3 -0.2 0.5"/>'
    return f'<link name="{child}"/>\n<joint name="{name}" type="{kind}">{ends}{more}</joint>'


def _moves(axis, lower, upper, speed=3):
    return f'<axis xyz="{axis}"/><limit lower="{lower}" upper="{upper}" velocity="{speed}" effort="9"/>'


MIXED = "\n".join(
    [
        '<robot name="mixed">\n<link name="root"/>',
        _joint("mount", "fixed", "root", "post", "0 0 0.2"),
        _joint("hang", "fixed", "post", "sign", "0.1 0 0"),
        _joint("slide", "prismatic", "post", "carriage", "0 0.1 0", _moves("0 0 1", 0, 0.4)),
        _joint("spin", "continuous", "carriage", "upper", "0.1 0 0", _moves("0 1 1", 0, 0)),
        _joint("bend", "revolute", "upper", "lower", "0.3 0 0", _moves("0 1 0", -2, 2)),
        _joint(
            "echo",
            "revolute",
            "lower",
            "last",
            "0.3 0 0",
            _moves("0 -1 0", -2, 2) + '<mimic joint="bend" multiplier="-2" offset="0.1"/>',
        ),
        _joint("grip", "fixed", "last", "tool", "0.1 0 0"),
        _joint("aside", "revolute", "post", "other", "0 -0.2 0", _moves("1 0 0", 0.2, 1)),
        "</robot>",
    ]
)
"""Every kind of joint, on two branches."""
