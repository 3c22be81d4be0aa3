import re
import signal
import subprocess
import sys

import pytest

from avatar.formats.read import read_recording
from tests.trackers.emulators import Fastrak, Liberty
from tests.trackers.motion import assert_same, until, waving

SENT = waving()


def listen(*arguments):
    command = [sys.executable, "-m", "avatar", "listen", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_it_writes_a_row_for_each_cycle_and_shows_each_roles_health(tmp_path):
    sent = SENT.copy()
    sent[20, 3, 0] += 8.0
    with Fastrak(tmp_path, sent) as device:
        process = listen("fastrak", "--port", device.port, "--frames", 40, "-o", tmp_path / "out.csv")
        output, _ = process.communicate(timeout=200)
    assert process.returncode == 0, output
    assert_same(read_recording(tmp_path / "out.csv").frames, sent[:40])
    assert re.search(r"right_hand +\w+ +\S+ +\S+ +1 ", output)  # one rejected
    assert all(word in output for word in ("right_hand", "Hz", "age ms", "Wrote 40 frames"))


def test_ctrl_c_keeps_what_has_come(tmp_path):
    with Liberty(tmp_path, SENT) as device:
        process = listen("liberty", "--port", device.port, "-o", tmp_path / "out.csv")
        until(lambda: device.index > 400)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=200)
    assert process.returncode == 0, output
    assert_same(read_recording(tmp_path / "out.csv").frames[0], SENT[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["flock", "--port", "absent"], "cannot open absent"),
        (["vmc", "--port", 0, "--wait", 0.2], "no poses arrived"),
    ],
)
def test_failure_is_one_line_and_leaves_no_file(arguments, message, tmp_path):
    process = listen(*arguments, "-o", tmp_path / "out.csv")
    output, _ = process.communicate(timeout=200)
    assert process.returncode == 1
    assert output.splitlines()[-1].startswith(f"avatar listen: {message}")
    assert not list(tmp_path.iterdir())


def test_an_output_that_cannot_be_written_is_refused_before_the_take(tmp_path):
    (tmp_path / "file").touch()
    process = listen("vmc", "--port", 0, "--wait", 0, "-o", tmp_path / "file" / "out.csv")
    (line,) = process.communicate(timeout=200)[0].splitlines()
    assert process.returncode == 1
    assert "out.csv: cannot be written" in line
