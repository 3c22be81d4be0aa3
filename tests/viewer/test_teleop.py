"""Picking the cube from the page and from a headset. The tests step the session, so time is theirs."""

import io
import math
from contextlib import contextmanager

import numpy as np
from matplotlib.image import imread
from scipy.spatial.transform import Rotation
from websockets.sync.client import connect

from avatar.core.roles import HAND, HEAD
from avatar.core.user import User
from avatar.geometry.poses import compose, invert
from avatar.robots import load_robot
from avatar.simulation.operator import ScriptedOperator
from avatar.simulation.session import PERIOD, Session
from avatar.simulation.task import load_task
from avatar.trackers.mounting import offset
from avatar.trackers.rig import open_rig
from avatar.viewer.stage import Stage
from avatar.viewer.teleop.page import TeleopPage
from tests.trackers.headset import headset, move
from tests.trackers.motion import await_sample, difference, until
from tests.trackers.senders import Y_UP, in_axes

USER = User.from_height()


@contextmanager
def picking():
    with (
        Session(load_robot("demo"), load_task("pick"), seed=2, cameras=False) as session,
        Stage("test", port=0) as stage,
    ):
        yield session, stage


def wait(session, stage, seconds):
    for step in range(round(seconds / PERIOD)):
        session.step()
        if not step % 12:
            stage.tick(session.time)


def cube_of(session):
    return session.snapshot.poses[[part.name for part in session.parts].index("cube")]


def test_keys_take_over_from_the_scripted_operator_and_pick_the_cube():
    with picking() as (session, stage):
        session.source = ScriptedOperator(session)
        controls = TeleopPage(stage, session, USER).controls
        wait(session, stage, 1.5)
        assert session.snapshot.recording
        with connect(
            f"{stage.url.replace('http', 'ws')}/hud", origin=stage.url, proxy=None, max_queue=None
        ) as page:

            def press(key, times=1, seconds=1.5):
                for _ in range(times):
                    page.send(key)
                page.ping().wait(60)
                until(lambda: len(stage._events) == times)
                wait(session, stage, seconds)

            def nudge(keys, amount, step=0.01):
                press(keys[int(amount < 0)], round(abs(amount) / step))

            press("enter")
            assert (session.outcomes, session.snapshot.engaged) == (["discarded"], True)
            press("p")
            target, cube = controls.steering.targets[0], cube_of(session)
            closing = Rotation.from_quat(target[3:]).apply(session.simulation.grippers[0].closing)
            edge = Rotation.from_quat(cube[3:]).apply((1, 0, 0))
            askew = math.atan2(edge[1], edge[0]) - math.atan2(closing[1], closing[0])
            nudge("jl", math.remainder(askew, math.pi / 2), math.radians(5))
            for keys, distance in zip(("ws", "ad", "eq"), cube[:3] - target[:3], strict=True):
                nudge(keys, distance)
            press("space")
            press("e", 10, seconds=2.5)
        assert session.outcomes == ["discarded", "success"]
        assert not session.snapshot.engaged


WEAR = """([head, hands, buttons]) => {
    [quest, quest.controllers.left, quest.controllers.right].forEach((part, n) => {
        const pose = [head, ...hands][n];
        part.position.set(...pose.slice(0, 3));
        part.quaternion.set(...pose.slice(3));
    });
    ["trigger", "squeeze", "x-button", "trigger", "squeeze", "a-button"].forEach((name, n) =>
        quest.controllers[n < 3 ? "left" : "right"].updateButtonValue(name, buttons[n]));
}"""
STANDING = offset(0.4, -1.1, 0.0, yaw=115)  # nowhere near the headset's origin, nor facing its way


class ThroughTheHeadset:
    """The scripted operator wears the emulated headset, and the session gets only what the page sends."""

    def __init__(self, session, rig, page):
        self._operator, self._rig, self._page = ScriptedOperator(session), rig, page
        self.mounting, rays = rig.mounting, np.array([offset(0.3, side, 1.2) for side in (0.2, -0.2)])
        for side, ray in zip(("left", "right"), rays, strict=True):
            move(page, ray, "controllers", side)
        page.click("#enter")
        grips = await_sample(rig, lambda sample: not np.isnan(sample.frame[HAND : HAND + 2]).any()).frame
        self._T_hand_grip = invert([rig.mounting.offsets[f"{side}_hand"] for side in ("left", "right")])
        self._T_grip_ray = compose(invert(grips[HAND : HAND + 2]), rays)

    def read(self, _timeout):
        return [self._wear(meant)._replace(time=meant.time) for meant in self._operator.read()]

    def _wear(self, meant):
        frame = compose(STANDING, meant.frame)
        grips = compose(frame[HAND : HAND + 2], self._T_hand_grip)
        rays = [in_axes(Y_UP, ray) for ray in compose(grips, self._T_grip_ray)]
        self._page.evaluate(WEAR, [in_axes(Y_UP, frame[HEAD]), rays, meant.buttons])
        return await_sample(
            self._rig,
            lambda got: (
                got.buttons == meant.buttons and difference(got.frame[HAND : HAND + 2], grips).max() < 1e-5
            ),
        )


def test_the_cube_is_picked_through_the_webxr_page():
    with picking() as (session, stage), open_rig("webxr", 0) as rig:
        TeleopPage(stage, session, USER, rig)
        with headset(f"http://localhost:{rig.devices['webxr'].driver.server.port}/", (160, 120)) as page:
            session.source = ThroughTheHeadset(session, rig, page)
            wait(session, stage, 1.2)
            assert session.snapshot.engaged

            def sees_the_cube():
                red, green, _ = np.moveaxis(imread(io.BytesIO(page.screenshot()))[..., :3], 2, 0)
                return ((red > 4 * green) & (red > 0.3)).any()

            move(page, compose(STANDING, offset(0.1, 0, 1.6, pitch=45)))
            until(sees_the_cube)
            for _ in range(200):
                if not session.outcomes:
                    wait(session, stage, 0.1)
            assert session.outcomes == ["success"]

            session.source = None  # so that the test's own finger is on the button
            page.evaluate("quest.controllers.right.updateButtonValue('b-button', 1)")
            until(lambda: wait(session, stage, PERIOD) or session.snapshot.recording)
            assert not page.errors
