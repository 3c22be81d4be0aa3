import re
import runpy
import sys
from pathlib import Path

import pytest

PRINTS = {
    "01_one_frame": r"elbow is at \[",
    "02_a_recording": r"network: \d\.\d cm",
    "03_inverse_kinematics": "Converged: True",
    "04_joint_limits": r"Valid: False\. The nearest valid yaw is (5[89]|6[0-2]) degrees",
}


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "examples").glob("*.py")), ids=lambda p: p.stem
)
def test_an_example_runs(path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(path)])
    runpy.run_path(str(path))
    assert re.search(PRINTS[path.stem], capsys.readouterr().out)
