from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from avatar.body.joint_rotations import joint_rotations
from avatar.cli.limits import app
from avatar.core.errors import AvatarError
from avatar.formats.bag import write_bag
from avatar.formats.table.sheet import read_table, write_table
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.limits import Limit
from avatar.limits.joints import shipped_limit
from avatar.trackers.simulated import simulate
from tests.limits.shapes import Cone, degrees_between, turned

COLUMNS = ("qx", "qy", "qz", "qw")
CONE = Cone(50, 30)


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("samples.csv", dict(zip(COLUMNS, CONE.sample(3000, np.random.default_rng(0)).T, strict=True)))


def test_learn_apply_and_show():
    rng = np.random.default_rng(1)
    queries = turned(CONE.sample(200, rng), 50, rng)
    write_table("queries.csv", {"time": np.arange(200.0), **dict(zip(COLUMNS, queries.T, strict=True))})
    run("learn samples.csv -o map")
    run("apply map queries.csv --details -o out.csv")
    table, valid = read_table("out.csv", ["time", *COLUMNS, "valid", "distance"]), CONE.contains(queries)
    answers, kept = table.stack(COLUMNS), table["valid"] == 1
    assert np.mean(kept == valid) > 0.97
    np.testing.assert_allclose(answers[kept], queries[kept], atol=1e-7)
    assert degrees_between(answers, CONE.nearest(queries))[~valid].mean() < 2
    np.testing.assert_allclose(
        np.degrees(table["distance"][~kept]), degrees_between(answers, queries)[~kept], atol=1e-3
    )

    words = run("show map -o range.html").stdout.split("twist right")[1].split()
    assert (int(words[0]), int(words[3])) == pytest.approx((30, 30), abs=2)
    assert "data:image/png" in Path("range.html").read_text()


def test_a_shipped_map_is_shown_by_name():
    assert "supination" in run("show wrist -o wrist.png").stdout
    assert Path("wrist.png").read_bytes().startswith(b"\x89PNG")


def test_a_persons_own_range_is_learnt_from_a_bag():
    motion = simulate(duration=20, rate=60)
    write_bag("take", motion)
    run("learn take --joint left_shoulder -o map")
    limit = Limit.load("map")
    assert limit.kind == "shoulder"
    assert limit.contains(joint_rotations(motion, "left_shoulder")).mean() > 0.98
    assert limit.volume() < shipped_limit("shoulder").volume() / 3


def test_rebuilt_maps_admit_the_reaches_that_the_recordings_lack():
    write_bag("bags/someone", simulate(duration=10, rate=30))
    run("rebuild bags -o maps")
    behind_the_back, looking_left, upside_down = (-0.45, 0.5, -0.1, 0.73), (0, 0, 0.57, 0.82), (1, 0, 0, 0)
    assert Limit.load("maps/shoulder.safetensors").contains(behind_the_back)
    assert Limit.load("maps/neck.safetensors").contains([looking_left, upside_down]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("learn samples.csv -o samples.csv", "would overwrite an input"),
        ("learn take.csv -o out", "--joint right_shoulder"),
        ("learn take.csv --joint wrist -o out", "measured, bent elbow"),
        ("learn take.csv --joint knee -o out", "The joints are"),
        ("learn samples.csv --user me.yaml -o out", "need --joint too"),
        ("learn gap.csv -o out", "gap.csv: a limit needs at least 30"),
        ("apply samples.csv samples.csv -o out", "not a limit map"),
        ("apply neck long.csv -o out", "line 3: .* not a unit quaternion"),
        ("apply neck gap.csv -o out", "no row has all"),
        ("show neck -o out.gif", "must end in .html"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(command, words):
    write_tracker_csv("take.csv", simulate(duration=2, rate=30).withheld())
    Path("gap.csv").write_text("qx,qy,qz,qw\n0,0,0,\n")
    Path("long.csv").write_text("qx,qy,qz,qw\n0,0,0,1\n0,0,90,1\n")
    with pytest.raises(AvatarError, match=words):
        run(command)
    assert not Path("out").exists()
