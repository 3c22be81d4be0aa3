import itertools
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from avatar import read_recording
from avatar.core.errors import AvatarError
from avatar.formats.bag import write_bag
from tests.cli.test_data import run
from tests.data.gestures import perform, shuffled

ORDER = shuffled(1, times=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording, starts = perform(order := shuffled(0), seed=0)
    write_bag("ana", type(recording)(recording.time + 1.7e9, recording.frames, recording.user))
    write_bag("bo.mcap", perform(ORDER, seed=1)[0])
    rows = [
        f"ana,{a},{b},{name}" for (name, _), (a, b) in zip(order, itertools.pairwise(starts), strict=True)
    ]
    Path("labels.csv").write_text("\n".join(["input,start,end,activity", *rows]))


def test_labels_on_one_person_cut_another_into_takes():
    run("segment ana --labels labels.csv -o daily.model")
    run("segment bo.mcap --model daily.model -o phases.csv -o takes")
    run("segment bo.mcap --model daily.model -o whole.mcap --no-trim")
    table, original = pl.read_csv("phases.csv"), read_recording("bo.mcap")
    assert table.unique("take", maintain_order=True).select("activity", "side").rows() == ORDER
    assert set(table["source"]) == {"model-labelled"}
    trimmed, whole = read_recording("takes"), read_recording("whole.mcap")
    assert len(trimmed.takes()) == len(whole.takes()) == len(ORDER)
    np.testing.assert_allclose(whole.frames, original.frames, atol=1e-9)
    assert 0.4 * len(original) < len(trimmed) < 0.8 * len(original)


def test_with_no_options_it_lists_what_it_finds():
    lines = [line for line in run("segment ana").splitlines() if line.startswith("ana: ")]
    assert len(lines) == 12
    assert lines[0].startswith("ana: 0.0 to ")
    assert ": rest, reach, " in lines[0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ana -o phases.pdf", "must end in .csv, .model, .safetensors or .mcap"),
        ("ana --labels labels.csv -o labels.csv", "would overwrite an input"),
        ("bo.mcap -o ana", "not empty"),
        ("ana --labels labels.csv --activities 2", "give only one of"),
        ("ana --model labels.csv", "not an activity model"),
        ("bo.mcap --activities 50", "50 activities cannot be told apart in 6 bouts"),
    ],
)
def test_mistakes_are_named(command, message):
    with pytest.raises(AvatarError, match=message):
        run(f"segment {command}")
