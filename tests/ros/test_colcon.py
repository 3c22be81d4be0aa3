import sys

import pytest
from std_msgs.msg import Bool

from avatar.nodes import EXECUTABLES
from avatar.nodes.support.streams import LATCHED
from tests.ros.workspace import build

FIND_FILES = """
import avatar.body.description as description, avatar.elbow.model as model, avatar.resources as resources
assert "<robot" in description.body_urdf(description.User.from_height()) and model.load_model(None)
print(model.__file__, resources.resource("config/avatar.rviz"), sep="\\n")
"""


@pytest.mark.parametrize("options", [(), ("--symlink-install",)], ids=["plain", "symlink"])
def test_a_colcon_build_runs_from_its_own_files(graph, tmp_path, options):
    inside, install = build(tmp_path, *options), tmp_path / "install" / "avatar"
    assert {"fastrak_tracker", "recorder", "vmc_tracker"} < set(EXECUTABLES)
    assert {path.name for path in (install / "lib/avatar").iterdir()} == {"avatar", *EXECUTABLES}
    assert (install / "share/avatar/launch/normal.launch.py").exists()

    state = graph.listen("recording", Bool, LATCHED)
    recorder = graph.run(*inside, install / "lib/avatar/recorder")
    finder = graph.run(*inside, sys.executable, "-c", FIND_FILES)
    graph.wait(lambda: state)
    assert recorder.interrupt() == 0
    assert finder.wait() == 0, finder.output
    assert [line.startswith(str(tmp_path)) for line in finder.output.splitlines()[-2:]] == [True, True]
