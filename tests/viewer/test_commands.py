import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.trackers.simulated import simulate
from tests.commands import started
from tests.trackers.emulators import Fastrak
from tests.trackers.motion import waving
from tests.viewer.browser import UNDRAWN, explains_itself, open_page, reads

WITHOUT_TORCH = """
import atexit, sys
from avatar.cli.main import main
atexit.register(lambda: "torch" in sys.modules and print("torch was imported"))
main()
"""


def start(*arguments):
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments), "--port", "0"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def assert_serves(*arguments):
    with start(*arguments) as process:
        try:
            said = []
            while not said or not said[-1].startswith("Open "):
                said.append(process.stdout.readline())
                assert said[-1], "".join(said)
            address = urlsplit(said[-1].split()[1])
            assert address.hostname == "127.0.0.1"
            connection = HTTPConnection(address.hostname, address.port)
            connection.request("GET", "/")
            assert b"<html" in connection.getresponse().read()
            connection.close()  # or the server waits for that before it stops
            process.send_signal(signal.SIGINT)
            assert (process.stdout.read(), process.wait()) == ("", 0)
        finally:
            process.kill()


def test_the_demo_serves_on_loopback_without_torch_and_stops_quietly():
    assert_serves("demo")


def test_the_solvers_page_explains_its_numbers_and_colours(tmp_path):
    with (
        started(tmp_path, "avatar demo --solvers --port 0") as demo,
        open_page(demo.page, script=UNDRAWN) as page,
    ):
        explains_itself(page, "each IK solver", "A target that was missed", "move the target")
        page.get_by_text("time, iterations, miss").wait_for()
        reads(page, "ccd", "mm off")


def test_the_demo_explains_its_robot_and_its_cages(tmp_path):
    command = "avatar demo --robot --limits --port 0"
    with started(tmp_path, command) as demo, open_page(demo.page, script=UNDRAWN) as page:
        explains_itself(page, "The robot follows", "A cage whose joint is beyond", "better posture")
        page.get_by_text("Robot: right following").wait_for()


def test_the_demo_opens_a_tracker(tmp_path):
    with Fastrak(tmp_path, waving()) as device:
        assert_serves("demo", "--tracker", "fastrak", "--tracker-port", device.port)


def test_view_serves_a_file(tmp_path):
    write_tracker_csv(tmp_path / "take.csv", simulate(duration=1))
    assert_serves("view", tmp_path / "take.csv", "--limits")


def test_view_serves_a_marker_file(shared_data):
    assert_serves("view", shared_data / "markers" / "85_02.c3d")


@pytest.mark.parametrize(
    "arguments",
    [
        "demo --solvers --limits",
        "demo --solvers --waist",
        "demo --tracker webxr --seed 3",
        "teleop --no-browser",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(arguments):
    with start(*arguments.split()) as process:
        assert arguments.split()[1] in process.stdout.read()
        assert process.wait() == 1


@pytest.mark.parametrize("arguments", [("view", "missing.csv"), ("demo", "--scene", "missing.yaml")])
def test_a_missing_file_is_one_line(arguments):
    with start(*arguments) as process:
        assert process.stdout.read() == f"avatar {arguments[0]}: {arguments[-1]}: No such file or directory\n"
        assert process.wait() == 1
