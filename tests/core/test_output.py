import errno
import os
import subprocess
import sys

import pytest

from avatar.core.errors import FileError
from avatar.core.files.output import check_output, check_output_folder, refuse_overwrite, writing


@pytest.mark.parametrize("name", ["out", "new/folder/out"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, name):
    (tmp_path / "out").write_text("old")

    def fail():
        with writing(tmp_path / name) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


INTERRUPT_AT_EACH_STEP = """
import itertools, sys
from pathlib import Path
from avatar.core.files.output import writing

def interrupt(*_):
    if next(steps_left) == 0:
        raise KeyboardInterrupt
    return interrupt

for step in itertools.count():
    steps_left = itertools.count(step, -1)
    try:
        sys.settrace(interrupt)
        with writing(f"{step}.txt") as temporary:
            temporary.write_text("whole")
        sys.settrace(None)
    except (KeyboardInterrupt, OSError):  # an interrupted rmtree can close a descriptor twice
        pass
    if next(steps_left) >= 0:
        break
"""


def test_ctrl_c_at_any_step_leaves_a_whole_file_or_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", INTERRUPT_AT_EACH_STEP], cwd=tmp_path, check=True)
    assert not list(tmp_path.glob(".*"))
    assert {path.read_text() for path in tmp_path.iterdir()} == {"whole"}
    assert min(int(path.stem) for path in tmp_path.iterdir()) > 100


def test_a_folder_with_contents_is_never_replaced(tmp_path):
    (tmp_path / "keep").touch()
    with pytest.raises(FileError, match="not empty"), writing(tmp_path):
        pass


@pytest.mark.parametrize("output", ["in/a.amc", "in/../in/a.amc", "link", "hard", "in", "in/a.asf"])
def test_an_input_is_recognised_under_any_name(tmp_path, output):
    source = tmp_path / "in" / "a.amc"
    source.parent.mkdir()
    source.touch()
    source.with_suffix(".asf").touch()
    (tmp_path / "link").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    with pytest.raises(FileError, match="would overwrite an input"):
        refuse_overwrite(tmp_path / output, None, source)
    refuse_overwrite(tmp_path / "new", source)


@pytest.mark.parametrize("source", ["bag", "bag/metadata.yaml", "."])
@pytest.mark.parametrize("output", ["bag/a.mcap", "bag/b.mcap", "bag/new/b.csv", "link/b.csv", "elsewhere"])
def test_nothing_is_written_into_an_input_bag(tmp_path, source, output):
    (tmp_path / "bag").mkdir()
    for name in ("bag/metadata.yaml", "elsewhere"):
        (tmp_path / name).touch()
    (tmp_path / "bag" / "a.mcap").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "link").symlink_to(tmp_path / "bag")
    with pytest.raises(FileError, match="an input"):
        refuse_overwrite(tmp_path / output, tmp_path / source)
    refuse_overwrite(tmp_path / "new.csv", tmp_path / source)


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "out").touch(0o600)
    with writing(tmp_path / "out") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


def test_an_impossible_place_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FileError, match="file/out: cannot be written"), writing(tmp_path / "file" / "out"):
        pass


@pytest.mark.parametrize(
    ("name", "suffix"), [("a.CSV", ".csv"), ("new/a.b.bvh", ".bvh"), ("a", ".csv"), (os.devnull, ".csv")]
)
def test_the_suffix_decides_the_format_and_checking_leaves_nothing(tmp_path, name, suffix):
    assert check_output(tmp_path / name, [".csv", ".bvh"]) == suffix
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.pdf", "cannot be written as .pdf; the name must end in .csv, .bvh or .mot"),
        ("in.csv", "would overwrite an input"),
        ("in.csv/a.csv", "cannot be written: Not a directory"),
        (".", "would overwrite an input"),
    ],
)
def test_a_hopeless_output_is_refused_before_the_work(tmp_path, name, message):
    (tmp_path / "in.csv").touch()
    with pytest.raises(FileError, match=message):
        check_output(tmp_path / name, [".csv", ".bvh", ".mot"], tmp_path / "in.csv")


def test_a_folder_is_checked_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    check_output_folder(tmp_path / "new")
    for name, message in (("file", "is already a file"), (".", "not empty"), ("file/a", "cannot be written")):
        with pytest.raises(FileError, match=message):
            check_output_folder(tmp_path / name)


def test_a_full_disk_names_the_output(tmp_path):
    with pytest.raises(FileError, match="out: cannot be written: No space"), writing(tmp_path / "out"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
