"""`avatar personalise`, with a wearer on a fast clock of their own. The tutorial's test uses WebXR."""

import re
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from avatar import AvatarError, User
from avatar.cli import personalise
from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER
from avatar.data.tour import LEG, Tour
from avatar.formats.user import read_user, write_user
from avatar.geometry.poses import IDENTITY, compose, transform
from avatar.learning.plan import make_plan
from avatar.trackers.driver import RELEASED, Driver, DriverSettings, Sample, with_button
from avatar.trackers.mounting import Mounting, exactly, offset
from avatar.trackers.overlay import Overlay
from avatar.trackers.rig import Rig
from avatar.trackers.simulated import rest_frame
from tests.body.people import NO_CHEST, RATE, session
from tests.cli.wearers import Follower, as_worn, errors

PERSON = session(200, NO_CHEST)
SIZED = User(*PERSON.truth.size)
CALIBRATED = replace(SIZED, offsets={"left_hand": IDENTITY, "right_hand": IDENTITY})


class Obedient(Driver):
    """Does what the overlay says, with one frame for each time that the command looks."""

    def __init__(self, truth, elbow=None, lost=lambda seconds: False):
        super().__init__(DriverSettings())
        self.truth, self.elbow, self.lost = truth, elbow, lost
        self.mounting = Mounting(dict.fromkeys(NO_CHEST, IDENTITY)) | exactly(
            *["right_elbow"] * (elbow == "body")
        )
        self.overlay, self.T_device_world, self.prompts = Overlay(), IDENTITY, []
        self.follower, self.ticks, self.row, self.toured = Follower(SIZED), 0, 0, 0

    def connect(self):
        pass

    def close(self):
        pass

    def display(self, overlay, T_device_world):
        self.overlay, self.T_device_world = overlay, T_device_world
        self.prompts.append(overlay.prompt)

    def read(self):
        time.sleep(0.1)
        return []

    def sample(self):
        self.ticks += 1
        if re.match(r"\d/6", self.overlay.prompt):
            self.row = min(self.row + RATE // 20, len(PERSON.raw) - 1)
            return Sample(self.ticks / 20, PERSON.raw.frames[self.row].copy())
        for ball in self.overlay.balls:
            self.toured += 1
            self.follower.towards(
                transform(compose(self.truth.world, self.T_device_world), ball.position), 0.06
            )
        frame = self.follower.frame.copy()
        frame[[CHEST, ELBOW, SHOULDER, SHOULDER + 1]] = np.nan
        if self.elbow is None:
            frame[ELBOW + 1] = np.nan
            if self.toured or self.overlay.prompt.startswith("Strap the left"):
                frame[HAND] = np.nan if self.lost(self.toured / 20) else self.follower.strap
        elif self.elbow == "table":
            frame[ELBOW + 1] = offset(0.2, -0.3, 1.0)
        else:
            frame[ELBOW + 1, 3:] = IDENTITY[3:]
        return Sample(self.ticks / 20, as_worn(frame, self.truth), with_button(RELEASED, 1, 0))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(personalise, "_FAREWELL", 0.0)
    monkeypatch.setattr(personalise, "make_plan", partial(make_plan, epochs=5))
    write_user("calibrated.yaml", CALIBRATED)

    def command(wearer, options=""):
        rig = Rig({"wearer": wearer})
        rig.read = lambda _: [wearer.sample()]
        monkeypatch.setattr(personalise, "open_rig", lambda *_: rig)
        arguments = f"--tracker wearer -o me.yaml --port 0 --no-browser --seconds 30 {options}".split()
        return CliRunner().invoke(personalise.app, arguments, catch_exceptions=False).output

    return command


def test_from_nothing_with_a_strapped_controller_that_is_lost_for_a_while(run):
    wearer = Obedient(PERSON.truth, lost=lambda seconds: 5 < seconds < 15)
    output = run(wearer, "--save tour.csv")
    assert all(
        words in output for words in ("6/6", "Strap the left controller", "cm off the elbow", "cm before")
    )
    assert any("The elbow is not tracked" in prompt for prompt in wearer.prompts)
    assert any("Once more" in prompt for prompt in wearer.prompts)
    assert wearer.toured / 20 == pytest.approx(40, abs=LEG + 1)
    user = read_user("me.yaml")
    assert user.size == pytest.approx(SIZED.size, abs=0.015)
    assert user.offsets.keys() == {*NO_CHEST}
    before, after = errors(user, PERSON.truth)
    assert after < min(0.03, before / 2)


def test_elbows_from_body_tracking_need_no_strap_and_a_calibration_is_not_repeated(run):
    output = run(Obedient(CALIBRATED, "body"), "--user calibrated.yaml")
    assert "Strap" not in output
    assert "1/6" not in output
    assert errors(read_user("me.yaml"), CALIBRATED)[1] < 0.025


def test_a_tracker_on_a_table_gives_no_model(run, tmp_path):
    with pytest.raises(AvatarError, match="lies still while the arm moves"):
        run(Obedient(CALIBRATED, "table"), "--user calibrated.yaml --seconds 10")
    assert [path.name for path in tmp_path.iterdir()] == ["calibrated.yaml"]


def test_a_failure_after_the_calibration_keeps_that(run, tmp_path):
    with pytest.raises(AvatarError, match=r"reached only 0 of 4 targets.*--user me\.calibration\.yaml"):
        run(Obedient(PERSON.truth, lost=lambda seconds: seconds > 0), "--seconds 10")
    assert read_user("me.calibration.yaml").is_calibrated
    assert not (tmp_path / "me.yaml").exists()


def test_bare_hands_alone_are_refused_before_any_work(run):
    wearer = Obedient(PERSON.truth)
    wearer.mounting = exactly(*NO_CHEST)
    with pytest.raises(AvatarError, match="nothing can measure the right elbow"):
        run(wearer)
    assert wearer.row == 0


@pytest.mark.parametrize(
    ("options", "message"), [("-o me.csv", "must end in"), ("--user me.yaml", "overwrite an input")]
)
def test_a_bad_output_is_refused_before_any_work(run, options, message):
    write_user("me.yaml", CALIBRATED)
    with pytest.raises(AvatarError, match=message):
        run(Obedient(CALIBRATED), options)


def test_a_hand_that_does_not_follow_is_asked_again_and_then_given_up():
    tour, body, steps = Tour(SIZED, 0, 10.0), rest_frame(SIZED), 0
    body[HAND, :3] = (-0.3, 0.3, 0.8)
    while not tour.done:
        tour.step((steps := steps + 1) / 8, body, np.ones(8, bool))
    assert (tour.reached, round(steps / 8)) == (0, 30)
