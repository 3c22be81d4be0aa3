"""The image's entry point. The image itself is built by the GitHub workflow."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ENTRYPOINT = Path(__file__).parents[1] / "docker" / "entrypoint"


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="only root can change user")
@pytest.mark.parametrize(
    ("distro", "setting"),
    [("humble", "ROS_LOCALHOST_ONLY=1"), ("jazzy", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST")],
)
def test_a_command_runs_as_the_folders_owner_and_on_loopback(tmp_path, distro, setting):
    os.chown(tmp_path, 1234, 5678)
    environment = {"PATH": os.environ["PATH"], "ROS_DISTRO": distro, "TMPDIR": str(tmp_path)}
    command = [ENTRYPOINT, "sh", "-c", "id -u; id -G; env"]
    lines = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).splitlines()
    assert (lines[0], lines[1].split()[0]) == ("1234", "5678")
    assert setting in lines
