"""Faults of the machine, which every command meets in the same way."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from avatar.cli import evaluate, ik, limits, train
from avatar.core.errors import FileError
from avatar.data.split import find_recordings
from avatar.formats.bag import write_bag
from avatar.trackers.simulated import simulate
from tests.cli.test_data import run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()


@pytest.mark.parametrize(
    ("output", "message"), [("file/out", "cannot be written"), ("out.pdf", "must end in")]
)
@pytest.mark.parametrize(
    ("command", "start"), [(train, ""), (evaluate, ""), (ik, "a --tip b"), (limits, "learn")]
)
def test_a_hopeless_output_is_refused_before_any_input_is_read(command, start, output, message):
    if command is train:
        pytest.importorskip("torch")
    with pytest.raises(FileError, match=f"{output}: .*{message}"):
        run(f"{start} missing.csv -o {output}", app=command.app)


def test_a_killed_runs_scratch_folder_is_no_recording():
    for name in ("bags/ana", "bags/.avatar-0123/bo"):
        write_bag(name, simulate(duration=0.1))
    assert find_recordings([Path("bags")]) == [Path("bags/ana")]


def test_a_name_that_is_not_utf8_is_printed_and_written():
    write_bag(name := os.fsdecode(b"Jos\xe9"), simulate(duration=1, rate=30))
    for arguments in (["data", "view", name], ["evaluate", name, "-o", "errors.csv"]):
        environment = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
        subprocess.run([sys.executable, "-m", "avatar", *arguments], env=environment, check=True)
    assert "Jos" in Path("errors.csv").read_text()


def test_running_out_of_memory_is_said_in_one_line():
    program = "from avatar.cli import main, data; data.find_recordings = lambda _: bytes(2**60); main.main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "data", "view", "a"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "ran out of memory" in done.stderr
