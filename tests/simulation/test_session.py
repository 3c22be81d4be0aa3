import subprocess
import sys

import numpy as np
import pytest

from avatar import AvatarError, read_recording
from avatar.core.roles import ELBOW, HAND, HEAD
from avatar.episodes.reading import read_episode
from avatar.formats.bag.storage import Storage
from avatar.formats.bag.transforms import decode
from avatar.robots import load_robot
from avatar.simulation.dynamics import Simulation
from avatar.simulation.judge import Judge, replay
from avatar.simulation.operator import ScriptedOperator
from avatar.simulation.session import PERIOD, Session
from avatar.simulation.task import load_task
from tests.episodes.bags import load


def scripted(robot="demo", task="pick", **options):
    if not robot.startswith("demo"):
        pytest.importorskip("pinocchio", reason="the makers' descriptions come with example-robot-data")
    session = Session(load_robot(robot), load_task(task), seed=7, cameras=False, **options)
    session.source = ScriptedOperator(session)
    return session


def until(session, condition, seconds=45):
    for _ in range(round(seconds / PERIOD)):
        session.step()
        if condition():
            return
    raise AssertionError(f"after {seconds} s: {session.snapshot.status}")


@pytest.mark.parametrize(
    ("robot", "task"), [("panda", "stack"), ("so101", "pick"), ("demo_pair", "handover")]
)
def test_the_scripted_operator_does_each_task(robot, task):
    with scripted(robot, task) as session:
        until(session, lambda: session.outcomes)
        assert session.outcomes == ["success"]
        assert (session.seed, session.snapshot.engaged) == (8, False)
        assert session.snapshot.joints == pytest.approx(session.robot.home)


def test_a_bar_that_is_put_down_has_not_been_handed_over():
    with scripted("demo_pair", "handover") as session:
        until(session, lambda: session.snapshot.reached)
        session.source = None
        until(session, lambda: session.teleop.step(session.time) is None)
        session.simulation.command({"right_finger": 0})
        until(session, lambda: not session.snapshot.reached, 2)
        assert "table" in session.simulation.touching("bar")


def test_one_command_makes_bags_and_a_data_set_whose_actions_repeat_the_success(tmp_path):
    command = ["teleop", "--no-browser", "--episodes=1", "--seed=3", "--record", tmp_path]
    done = subprocess.run(
        [sys.executable, "-m", "avatar", *command], capture_output=True, text=True, check=True
    )
    assert "1 of 1 episodes succeeded" in done.stderr
    ((row, table, videos),) = load(tmp_path)
    assert (row["seed"], row["outcome"], row["tasks"]) == (3, "success", ["Pick up the red cube."])
    red, green, _ = videos["right_wrist"][-1].astype(int).transpose(2, 0, 1)
    assert (red > 2 * green).mean() > 0.02

    bag = tmp_path / "bags" / row["bag"]
    assert np.isfinite(read_recording(bag).frames[:, [HEAD, HAND, HAND + 1]]).all()
    _, _, body = next(Storage(bag).messages(lambda topic, _: topic == "/avatar/body"))
    assert np.isfinite(decode(body)[1][ELBOW]).all()

    simulation = Simulation(load_robot("demo"), task=load_task("pick"))
    actions = dict(zip(read_episode(bag).action, table["action"].to_numpy().T, strict=True))
    assert replay(simulation, 3, actions, 30)
    assert not replay(simulation, 4, actions, 30)
    assert not replay(simulation, 3, actions | {"finger": 0 * actions["finger"]}, 30)
    assert not Judge(simulation).succeeded


def test_requests_keep_discard_and_refuse(tmp_path):
    with scripted(record=tmp_path) as session:
        for request in ("start", "keep"):
            session.request(request)
        session.step()
        assert "nothing to keep" in session.snapshot.episode
        for request in ("discard", "keep"):
            until(session, lambda: session.snapshot.engaged)
            session.request(request)
            session.step()
            assert not session.snapshot.engaged
        with pytest.raises(AvatarError, match="there are engage"):
            session.request("dance")
    assert session.outcomes == ["discarded", "failure"]
    assert [(row["seed"], row["outcome"]) for row, *_ in load(tmp_path)] == [(8, "failure")]
    assert [path.name for path in tmp_path.glob("*/episode_*")] == ["episode_000000"]


def test_the_scripted_operator_discards_by_its_buttons_what_it_cannot_do(tmp_path):
    (tmp_path / "heavy.yaml").write_text(
        "instruction: Lift.\nobjects: {lead: {box: [.03, .03, .03], mass: 20}}\n"
        "goals: [{object: lead, held_by: right, above: 0.05}]"
    )
    with scripted(task=tmp_path / "heavy.yaml") as session:
        until(session, lambda: session.outcomes, 50)
    assert session.outcomes == ["discarded"]


def test_an_error_in_the_control_thread_reaches_the_caller():
    class Unplugged:
        def read(self, timeout):
            raise AvatarError("unplugged")

    with scripted() as session:
        session.source = Unplugged()
        with pytest.raises(AvatarError, match="unplugged"), session.running():
            session.finished.wait()
