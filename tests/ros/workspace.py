"""The package as colcon builds it."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.ros.harness import ROOT


def build(folder, *options):
    """Build a copy, since a build writes into its source. Returns a prefix that runs a command there."""
    if not find_spec("colcon_ros"):
        pytest.skip("colcon is missing")
    source = folder / "src" / "avatar"
    for name in ("src", "launch", "config", "urdf", "resource"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "package.xml"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "colcon", "build", *options], cwd=folder, check=True, timeout=300)
    return ["bash", "-c", 'source "$0" && exec "$@"', folder / "install" / "setup.bash"]
