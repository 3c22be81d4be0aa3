import pytest

from avatar import AvatarError
from avatar.robots import load_robot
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
