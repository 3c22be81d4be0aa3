import numpy as np

from avatar import read_recording
from avatar.core.roles import ELBOW, HAND, HEAD
from avatar.episodes.reading import read_episode
from avatar.formats.bag.storage import Storage
from avatar.formats.bag.transforms import decode
from avatar.robots import load_robot
from avatar.simulation.dynamics import Simulation
from avatar.simulation.judge import Judge, replay
from avatar.simulation.task import load_task
from tests.commands import run, started, tutorial
from tests.episodes.bags import load
from tests.viewer.browser import UNDRAWN, explains_itself, open_page


def assert_the_actions_repeat_the_success(folder):
    ((row, table, videos),) = load(folder)
    assert (row["seed"], row["outcome"], row["tasks"]) == (3, "success", ["Pick up the red cube."])
    red, green, _ = videos["right_wrist"][-1].astype(int).transpose(2, 0, 1)
    assert (red > 2 * green).mean() > 0.02

    bag = folder / "bags" / row["bag"]
    assert np.isfinite(read_recording(bag).frames[:, [HEAD, HAND, HAND + 1]]).all()
    _, _, body = next(Storage(bag).messages(lambda topic, _: topic == "/avatar/body"))
    assert np.isfinite(decode(body)[1][ELBOW]).all()

    simulation = Simulation(load_robot("demo"), task=load_task("pick"))
    actions = dict(zip(read_episode(bag).action, table["action"].to_numpy().T, strict=True))
    assert replay(simulation, 3, actions, 30)
    assert not replay(simulation, 4, actions, 30)
    assert not replay(simulation, 3, actions | {"finger": 0 * actions["finger"]}, 30)
    assert not Judge(simulation).succeeded


def test_a_robot_and_a_first_data_set(tmp_path):
    """The keys and the headset pick the cube in tests/viewer/test_teleop.py, on a clock of the test's own."""
    watch, wear, fill, view, segment = tutorial("robot")
    with open_page("about:blank", script=UNDRAWN) as page:
        with started(tmp_path, watch, "--port 0") as teleop:
            page.goto(teleop.page)
            page.get_by_text("Press Enter to take over").wait_for()
            page.keyboard.press("Enter")
            explains_itself(page, "A simulated robot", "The point on the table", "close the gripper")
            page.get_by_alt_text("right wrist").wait_for()
        with started(tmp_path, wear, "--port 0 --tracker-port 0") as teleop:
            page.goto(teleop.page)
            page.get_by_text(teleop.headset_page).wait_for()
        page.goto("about:blank")

        for kept in tmp_path.iterdir():  # on a busy machine, the script may have got there before Enter
            kept.rename(tmp_path / "earlier")
        assert "1 of 1 episodes succeeded" in run(tmp_path, fill, "--episodes 1 --seed 3")
        assert_the_actions_repeat_the_success(tmp_path / "cubes")

        with started(tmp_path, view, "--port 0") as viewer:
            page.goto(viewer.page)
            explains_itself(page, "finds for this file", "A hand whose tracker is lost", "next frame")

    run(tmp_path, segment)
    ((row, table, _),) = load(tmp_path / "labelled")
    assert row["phases"] == "model-labelled"
    assert table["subtask_index"].n_unique() >= 3
