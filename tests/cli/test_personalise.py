"""`avatar personalise`, with a wearer on a fast clock of their own, and through the WebXR page."""

import itertools
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from avatar import Avatar, AvatarError, Recording, User
from avatar.cli import personalise
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, ROLES, SHOULDER, SIDES
from avatar.data.tour import LEG, Tour
from avatar.formats.user import read_user, write_user
from avatar.geometry.poses import IDENTITY, compose, invert, pose, transform
from avatar.learning.plan import make_plan
from avatar.trackers.driver import RELEASED, Driver, DriverSettings, Sample, with_button
from avatar.trackers.mounting import GRIPS, Mounting, exactly, offset
from avatar.trackers.overlay import Overlay
from avatar.trackers.rig import Rig
from avatar.trackers.simulated import rest_frame
from tests.body.people import NO_CHEST, RATE, session
from tests.cli.wearers import Follower
from tests.trackers.headset import headset, move
from tests.trackers.motion import until
from tests.trackers.senders import Y_UP, in_axes

PERSON = session(200, NO_CHEST)
SIZED = User(*PERSON.truth.size)
CALIBRATED = replace(SIZED, offsets={"left_hand": IDENTITY, "right_hand": IDENTITY})


def as_worn(frames, truth):
    """What the trackers of someone with this true calibration report."""
    mounts = [truth.offsets.get(role, IDENTITY) for role in ROLES]
    return compose(invert(truth.world), compose(frames, invert(mounts)))


def errors(user, truth):
    """The right elbow's on other motion, with the shipped model and with the user's."""
    times, frames = Follower(SIZED).wander(10)
    trackers = Recording(times, as_worn(frames, truth)).withheld()
    trackers.frames[:, CHEST] = np.nan
    elbows = transform(compose(user.world, invert(truth.world)), frames[:, ELBOW + 1, :3])
    solved = (Avatar(user, model).solve(trackers) for model in ("default", None))
    return [np.linalg.norm(poses.elbows[:, 1] - elbows, axis=1).mean() for poses in solved]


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


# In the page, so that it keeps up with the frames: the arm takes whichever of `poses` is nearest to the ball.
FOLLOW = """([poses, hanging]) => {
    const put = (side, pose) => {
        quest.controllers[side].position.set(...pose.slice(0, 3));
        quest.controllers[side].quaternion.set(...pose.slice(3));
    };
    const follow = (ball) => {
        const gap = ([place]) => Math.hypot(...place.map((x, axis) => x - ball[axis]));
        const [, hand, strap] = poses.reduce((best, each) => (gap(each) < gap(best) ? each : best));
        put("right", hand);
        put("left", strap);
    };
    const parse = JSON.parse;
    JSON.parse = (text) => {
        const news = parse(text);
        if (news.prompt?.startsWith("Strap the left")) {
            follow([0.3, -0.2, 1.2]);
            quest.controllers.right.updateButtonValue("trigger", 1);
        }
        news.balls?.forEach(follow);
        return news;
    };
    put("right", poses[0][1]);
    put("left", hanging);
}"""


def controllers(page):
    """The arguments of `FOLLOW`. iwer places a controller by its ray, from which the grip is offset."""

    def ray(side, T_world_grip):
        return in_axes(Y_UP, compose(T_world_grip, T_grip_rays[side]))

    T_grip_rays, follower, poses = {}, Follower(SIZED), []
    for side in SIDES:
        columns = page.evaluate(f"IWER.metaQuest3.controllerConfig.layout.{side}.gripOffsetMatrix")
        matrix = np.reshape(columns, (4, 4)).T
        turn = Rotation.from_matrix(Y_UP.T @ matrix[:3, :3] @ Y_UP)
        T_grip_rays[side] = invert(pose(matrix[:3, 3] @ Y_UP, turn.as_quat()))
    for step in itertools.product(range(1, 7), range(-6, 7), range(-6, 7)):
        if np.linalg.norm(step) <= 6:
            follower.towards(follower.frame[SHOULDER + 1, :3] + 0.09 * np.array(step), np.inf)
            hand = follower.frame[HAND + 1]
            grip = compose(hand, invert(GRIPS.offsets["right_hand"]))
            poses.append([hand[:3].tolist(), ray("right", grip), ray("left", follower.strap)])
    return [poses, ray("left", follower.frame[HAND])]


@contextmanager
def command(folder, *arguments):
    """The command in a process of its own, and a function that gives what it has printed."""
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "avatar", *arguments], cwd=folder, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        yield process, log.read_text
    finally:
        process.kill()
        process.wait()


def test_through_the_webxr_page(tmp_path):
    write_user(tmp_path / "calibrated.yaml", GRIPS.applied_to(SIZED))
    options = "--tracker webxr --tracker-port 0 --port 0 --user calibrated.yaml --seconds 20 -o me.yaml"
    with command(tmp_path, "personalise", *options.split()) as (process, printed):
        address = until(lambda: re.search(r"http://localhost:\d+", printed()))[0]
        with headset(address, (64, 48)) as page:
            move(page, rest_frame(SIZED)[HEAD])
            page.evaluate(FOLLOW, controllers(page))
            page.click("#enter")
            while "You can rest" not in printed() and process.poll() is None:
                page.wait_for_timeout(200)
            assert process.poll() is None, printed()
            assert not page.errors
        assert process.wait(300) == 0, printed()
    assert "cm before" in printed()
    before, after = errors(read_user(tmp_path / "me.yaml"), GRIPS.applied_to(SIZED))
    assert after < 0.6 * before
