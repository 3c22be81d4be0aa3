import itertools

import numpy as np
import polars as pl

from avatar.episodes.phases import episode_takes, with_phases
from avatar.formats.lerobot.episode import Episode
from tests.cli.test_data import run
from tests.episodes.bags import write_episode

PICK = ["rest", "reach", "grasp", "carry", "release", "return", "rest"]


def pick(seed):
    """An episode, and the times between its phases."""
    random = np.random.default_rng(seed)
    times = np.cumsum([0, *random.uniform((1, 1, 0.4, 1, 0.4, 1, 1), (3, 2, 0.5, 2, 0.5, 2, 3))])
    cube, goal = random.uniform(0.5, 1, (2, 3)) * [[1], [-1]]
    stops = np.array([[0] * 3, [0] * 3, cube, cube, goal, goal, [0.2] * 3, [0.2] * 3])
    time = np.arange(0, times[-1], 1 / 30)
    action = {name: np.interp(time, times, column) for name, column in zip("abc", stops.T, strict=True)}
    action["finger"] = np.interp(time, times, [0.04, 0.04, 0.04, 0, 0, 0.04, 0.04, 0.04])
    return Episode("arm", "Pick.", 30, action, action, grippers=("finger",)), times


def test_a_pick_gets_its_phases_and_loses_only_its_idle_ends():
    episodes, times = zip(*map(pick, range(4)), strict=True)
    for episode, takes, truth in zip(episodes, episode_takes(episodes), times, strict=True):
        whole, trimmed = (with_phases(episode, takes, trim) for trim in (False, True))
        assert [name for name, _ in itertools.groupby(whole.phases)] == PICK
        expected = np.array(PICK)[np.searchsorted(truth, np.arange(len(episode)) / 30, "right") - 1]
        assert np.mean(expected == whole.phases) > 0.9
        assert 0 < len(trimmed) / 30 - (truth[-2] - truth[1]) < 0.8
        assert trimmed.phases[0] == trimmed.phases[-1] == "rest"


def test_the_command_writes_a_model_labelled_data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_episode(tmp_path / "demos/bags/a")
    write_episode(tmp_path / "demos/bags/b", outcome="unfinished")
    run("segment demos -o labelled -o phases.csv")
    names = pl.read_parquet("labelled/meta/subtasks.parquet")["subtask"]
    assert "grasp" in names.gather(pl.read_parquet("labelled/data/*/*.parquet")["subtask_index"])
    assert pl.read_parquet("labelled/meta/episodes/*/*.parquet")["phases"].to_list() == ["model-labelled"]
