import json
import shutil
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from avatar import AvatarError
from avatar.cli.data import app
from avatar.episodes.export import export
from tests.episodes.bags import NOTES, SPEED, load, write_episode


@pytest.mark.parametrize(("camera_clock", "late"), [(0, 0), (-(10**18), 0.04)])
def test_each_frame_has_the_image_state_and_command_of_one_moment(tmp_path, camera_clock, late):
    export([write_episode(tmp_path / "bag", camera_clock=camera_clock)], tmp_path / "set")
    ((row, table, videos),) = load(tmp_path / "set")
    (now, _), (command, _, gripper) = table["observation.state"].to_numpy().T, table["action"].to_numpy().T
    assert (row["outcome"], row["bag"], row["length"]) == ("kept", "bag", 30)
    assert np.diff(now) == pytest.approx(1 / 30, abs=1e-5)
    assert command - 1 == pytest.approx(now - 0.005, abs=0.0051)
    assert gripper.tolist() == (now > 0.51).tolist()
    red, green, blue = videos["top"].mean(axis=(1, 2)).T
    assert (red[2:] - 20) / SPEED == pytest.approx(now[2:] - late, abs=0.5 / 30)
    assert (green.mean(), blue.mean()) == pytest.approx((90, 30), abs=3)


def test_a_set_grows_and_its_statistics_cover_every_episode(tmp_path):
    bags, folder = tmp_path / "bags", tmp_path / "set"
    export([write_episode(bags / "one")], folder)
    write_episode(bags / "two", notes=replace(NOTES, instruction="=Grüße 👋: null"), seconds=2)
    write_episode(bags / "open", "unfinished")
    shutil.copytree(bags / "one", bags / "one-again")
    result = CliRunner().invoke(app, ["export", str(bags), "-o", str(folder)])
    assert "Added 1 episode" in result.output
    assert "open, which was never kept" in result.output
    episodes = load(folder)
    assert [row["tasks"] for row, *_ in episodes] == [["Wave."], ["=Grüße 👋: null"]]
    stats = json.loads((folder / "meta/stats.json").read_text())
    actions = np.vstack([table["action"].to_numpy() for _, table, _ in episodes])
    for name in ("min", "max", "mean", "std"):
        assert stats["action"][name] == pytest.approx(getattr(actions, name)(axis=0), abs=1e-5)
    colours = np.vstack([videos["top"] for *_, videos in episodes]).mean(axis=(0, 1, 2)) / 255
    assert np.array(stats["observation.images.top"]["mean"]) == pytest.approx(
        colours[:, None, None], abs=0.02
    )


def test_phases_become_subtasks(tmp_path):
    for name, phases in (("one", ("reach", "hold")), ("two", ("hold", "carry"))):
        bag = write_episode(tmp_path / name)
        export([bag], tmp_path / "set", edit=lambda episode, own=phases: replace(episode[3:5], phases=own))
    names = pl.read_parquet(tmp_path / "set/meta/subtasks.parquet")["subtask"]
    found = [names[table["subtask_index"]].to_list() for _, table, _ in load(tmp_path / "set")]
    assert found == [["reach", "hold"], ["hold", "carry"]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"notes": replace(NOTES, joints=("b", "a"))}, "with the joints"),
        ({"notes": replace(NOTES, cameras={"side": "/image"})}, "with the cameras"),
        ({"notes": replace(NOTES, fps=15)}, "frame rate 30, not 15"),
        ({"notes": replace(NOTES, state="/elsewhere")}, "no message on /elsewhere"),
        ({"notes": replace(NOTES, joints=("a", "c"))}, "c was neither measured nor commanded"),
        ({"size": (24, 32)}, "[48, 64, 3], not [24, 32, 3]"),
        ({"encoding": "16UC1"}, "is in 16UC1"),
        ({"camera_stops": 0.5, "seconds": 2}, "/image was silent"),
    ],
)
def test_a_bag_that_does_not_suit_is_named_and_the_rest_go_in(tmp_path, options, words):
    bags = [
        write_episode(tmp_path / "a"),
        write_episode(tmp_path / "b", **options),
        write_episode(tmp_path / "c"),
    ]
    (fault,) = export(bags, tmp_path / "set").faults
    assert words in fault
    assert str(bags[1]) in fault
    assert [row["bag"] for row, *_ in load(tmp_path / "set")] == ["a", "c"]


def test_a_stop_before_any_file_appears_leaves_a_set_that_opens_and_goes_on(tmp_path, monkeypatch):
    first, second = write_episode(tmp_path / "a"), write_episode(tmp_path / "b", seconds=0.5)
    for moves in range(6):
        folder, left, move = tmp_path / f"set{moves}", iter(range(moves)), Path.replace
        export([first], folder)

        def stop_in_time(path, target, left=left, move=move):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return move(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", stop_in_time)
            with pytest.raises(KeyboardInterrupt):
                export([second], folder)
        assert len(load(folder)) == 1
        export([first, second], folder)
        assert [row["length"] for row, *_ in load(folder)] == [30, 15]


def test_what_is_not_ours_is_never_written_to(tmp_path):
    bag = write_episode(tmp_path / "bag")
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis.tex").touch()
    export([bag], tmp_path / "theirs")
    table = tmp_path / "theirs/meta/episodes/chunk-000/file-000.parquet"
    pl.read_parquet(table.read_bytes()).drop("writer").write_parquet(table)
    refusals = {
        "papers": "neither empty",
        "theirs": "another program",
        "out.h5": "not a .h5",
        "bag/set": "input",
    }
    for name, words in refusals.items():
        with pytest.raises(AvatarError, match=words):
            export([bag], tmp_path / name)


def test_a_missing_encoder_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr(av, "codecs_available", av.codecs_available - {"libx264"})
    with pytest.raises(AvatarError, match=r"pip install .* av"):
        export([write_episode(tmp_path / "bag")], tmp_path / "set")
    assert not (tmp_path / "set").exists()
