import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from avatar import JOINTS, Avatar, Recording, User, read_recording
from avatar.core.roles import ELBOW, SHOULDER
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.trackers.simulated import simulate

USER = User(0.2, 0.31, 0.27)


def avatar(*arguments, python=()):
    command = [sys.executable, *python, "-m", "avatar", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def take(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tracker_csv("take.csv", simulate(USER, duration=10, rate=60))
    Path("me.txt").write_text("0.2\n0.31\n0.27\n")
    return tmp_path / "take.csv"


def test_solve_writes_what_the_api_gives_and_needs_no_torch(take):
    write_tracker_csv(take, simulate(USER, duration=10, rate=1000))  # more than one block
    run = avatar("solve", take, "--user", "me.txt", "-o", "poses", python=["-X", "importtime"])
    assert run.returncode == 0, run.stderr
    assert "| numba" in " ".join(run.stderr.split())
    assert "| torch" not in " ".join(run.stderr.split())
    table, poses = np.genfromtxt("poses", delimiter=",", names=True), Avatar(USER).solve(read_recording(take))
    np.testing.assert_allclose(np.column_stack([table[name] for name in JOINTS]), poses.joints, atol=1e-7)
    np.testing.assert_allclose(table["right_elbow_z"], poses.elbows[:, 1, 2], atol=1e-7)
    np.testing.assert_allclose(table["root_qw"], poses.root[:, 6], atol=1e-7)


def test_solve_saves_what_it_learnt_of_a_seated_child(take):
    child = simulate(User.from_height(1.25), duration=30, rate=30).withheld()
    child.frames[..., 2] -= 0.25
    write_tracker_csv(take, Recording(child.time, child.frames))
    run = avatar("solve", take, "-o", "poses.csv", "--save-user", "me.yaml")
    assert run.returncode == 0, run.stderr
    assert Avatar("me.yaml").user.height == pytest.approx(1.25, rel=0.06)


def test_solve_writes_the_format_of_the_suffix_for_the_user_beside_the_input(take):
    Path("take.user").write_text("height: 1.9")
    assert avatar("solve", take, "-o", "poses.BVH").returncode == 0
    assert read_recording("poses.BVH").user.size[1:] == pytest.approx(User.from_height(1.9).size[1:])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["solve", "take.csv", "-o", "take.csv"], "would overwrite an input"),
        (["solve", "absent.csv", "--smooth", "-o", "out.pdf"], "must end in .csv, .bvh, .glb or .gltf"),
        (["solve", "take.csv", "--model", "me.txt", "-o", "out"], "not an avatar model"),
        (["solve", "take.csv", "--save-user", "me.csv", "-o", "out"], ".yaml"),
        (["train", "take.csv", "--hidden", "8", "-o", "out"], "need --scratch"),
    ],
)
def test_a_mistake_gets_one_line_and_no_output(take, arguments, words):
    before, run = take.read_bytes(), avatar(*arguments)
    assert run.returncode == 1
    assert words in run.stderr
    assert "Traceback" not in run.stderr
    assert take.read_bytes() == before
    assert not Path("out").exists()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_solve_that_is_terminated_leaves_nothing(take, stop):
    frames = np.tile(read_recording(take).frames, (200, 1, 1))
    write_tracker_csv(take, Recording(np.arange(len(frames)) / 60, frames))
    command = [sys.executable, "-m", "avatar", "solve", take, "-o", "out"]
    # The tests may themselves run under nohup.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as run:
        while run.poll() is None and len(list(take.parent.iterdir())) == 2:
            time.sleep(0.01)
        run.send_signal(stop)
    assert run.returncode != 0
    assert {path.name for path in take.parent.iterdir()} == {"take.csv", "me.txt"}


def test_the_version_is_the_packages():
    declared = (Path(__file__).parents[2] / "package.xml").read_text()
    assert f"<version>{avatar('--version').stdout.split()[1]}</version>" in declared


def test_train_writes_a_better_model_and_its_curves(take):
    pytest.importorskip("torch")
    run = avatar("train", take, "--user", "me.txt", "--epochs", 3, "-o", "mine")
    assert run.returncode == 0, run.stderr
    assert re.search(r"held-out motion: [\d.]+ cm before, [\d.]+ cm after", run.stderr)
    assert sorted(path.name for path in Path().glob("mine*")) == [
        "mine",
        "mine.curves.csv",
        "mine.curves.png",
    ]
    assert Path("mine.curves.csv").read_text().count("\narm,") == 3
    recording = read_recording(take)
    before, after = (
        np.abs(
            Avatar(USER, model).solve(recording.withheld()).elbows - recording.frames[:, ELBOW:SHOULDER, :3]
        ).mean()
        for model in (None, "mine")
    )
    assert after < 0.8 * before


def test_train_refuses_a_tracker_that_was_left_on_a_table(take):
    pytest.importorskip("torch")
    recording = read_recording(take)
    recording.frames[:, ELBOW + 1, :3] = (0.3, -0.3, 0.9)
    write_tracker_csv("table.csv", recording)
    run = avatar("train", "table.csv", "--user", "me.txt", "-o", "mine")
    assert run.returncode == 1
    assert "table.csv: the right elbow's tracker lies still" in run.stderr
    assert not list(Path().glob("mine*"))


def test_the_shipped_model_meets_its_targets_on_unseen_people(shared_data):
    scorer = [sys.executable, shared_data.parent / "tools" / "score-elbows", "--condition", "chest"]
    run = subprocess.run(
        [*scorer, "--solver", f"{sys.executable} -m avatar solve"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    row = next(line for line in run.stdout.splitlines() if line.startswith("all"))
    elbow, _, shoulder, *_, hand, stretch, shake, pops = map(float, row.split()[1:])
    assert elbow <= 3.4
    assert shoulder <= 2.5
    assert hand <= 0.5
    assert stretch <= 0.1
    assert shake <= 1.5
    assert pops <= 1.0


INTERRUPTED_IN_LLVM = """
import signal
from llvmlite.binding import ExecutionEngine as Engine
from avatar.cli.main import main

def once(engine, pointer, find=Engine._find_module_ptr):
    Engine._find_module_ptr = find
    signal.raise_signal(signal.SIGINT)
    return find(engine, pointer)

Engine._find_module_ptr = once
main()
"""


def test_ctrl_c_while_a_kernel_loads_is_quiet():
    command = [sys.executable, "-c", INTERRUPTED_IN_LLVM, "demo", "--port", "0", "--no-browser"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert run.returncode in (0, 130)
    assert "Traceback" not in run.stderr
