import time

import numpy as np
import pytest
from typer.testing import CliRunner

from avatar.cli import calibrate
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.user import User
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.formats.user import read_user
from avatar.geometry.poses import compose, invert
from avatar.trackers.driver import Driver, DriverSettings, Sample
from avatar.trackers.mounting import offset
from avatar.trackers.rig import Rig
from tests.body.people import errors, session
from tests.trackers.motion import assert_same

PERSON = session(200)


def run(*arguments):
    return CliRunner().invoke(calibrate.app, list(map(str, arguments)), catch_exceptions=False).output


class Obedient(Driver):
    """A wearer who stands until the first prompt and then does the steps, on a fast clock of their own."""

    def __init__(self):
        super().__init__(DriverSettings())
        self.prompts, self.ticks, self.row = [], 0, 0

    def connect(self):
        pass

    def close(self):
        pass

    def prompt(self, text):
        self.prompts.append(text)

    def read(self):
        time.sleep(0.001)
        self.ticks, self.row = self.ticks + 1, min(self.row + 3 * bool(self.prompts), len(PERSON.raw) - 1)
        return [Sample(self.ticks / 20, PERSON.raw.frames[self.row].copy())]


def test_a_guided_session_and_its_saved_poses_give_the_same_person(tmp_path, monkeypatch):
    wearer = Obedient()
    monkeypatch.setattr(calibrate, "open_rig", lambda *_: Rig({"wearer": wearer}))
    output = run("--tracker", "wearer", "-o", tmp_path / "live.yaml", "--save", tmp_path / "raw.csv")
    assert all(words in output for words in ("6/6 Let your arms hang", "upper arm", "Residuals: left wrist"))
    assert wearer.prompts[0].endswith("shoulders relaxed. Get ready: 5")
    live = read_user(tmp_path / "live.yaml")
    error = errors(PERSON.truth, live)
    assert abs(error["upper arm"]) < 0.015
    assert error["wrist"] < 0.01

    run(tmp_path / "raw.csv", "-o", tmp_path / "again.yaml")
    assert read_user(tmp_path / "again.yaml").size == pytest.approx(live.size, abs=1e-3)


def test_height_alone_gives_a_user(tmp_path):
    run("--height", 1.9, "-o", tmp_path / "me.yaml")
    assert read_user(tmp_path / "me.yaml") == User.from_height(1.9)


def test_align_prints_the_setting(tmp_path):
    frames, T_shared_device = PERSON.raw.frames.copy(), np.array(offset(1, 2, 0, yaw=30))
    frames[:, 1] = compose(invert(T_shared_device), frames[:, 3])
    write_tracker_csv(tmp_path / "both.csv", Recording(PERSON.raw.time, frames))
    numbers = run(tmp_path / "both.csv", "--align", "right_hand,chest").split("transform=")[1]
    assert_same(np.array(numbers.split(","), float), T_shared_device)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o me.yaml", "give --tracker"),
        ("--height 180 -o me.yaml", "must be in metres"),
        ("--height 1.8", "give either -o"),
        ("short.csv -o short.csv", "overwrite an input"),
        ("short.csv -o me.yaml", r"short\.csv: the left hand must circle"),
        ("--tracker vmc -o short.csv/me.yaml", "cannot be written"),
        ("--height 1.8 -o me.yaml --save raw.csv", "neither --align nor --save"),
        ("short.csv --align head", "takes two of"),
    ],
)
def test_a_mistake_writes_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tracker_csv("short.csv", PERSON.raw[:600])
    with pytest.raises(AvatarError, match=message):
        run(*arguments.split())
    assert [path.name for path in tmp_path.iterdir()] == ["short.csv"]
