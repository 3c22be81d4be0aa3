"""The page in a real browser. The test steps the stage itself, so the browser draws only when it must."""

import io
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from threading import Thread

import numpy as np
import pytest
import viser
from PIL import Image
from scipy.spatial.transform import Rotation

from avatar.core.roles import ELBOW, HAND, HEAD, SHOULDER
from avatar.core.user import User
from avatar.geometry.poses import compose, transform
from avatar.pipeline import Avatar
from avatar.scene.layout import read_layout
from avatar.scene.props import PALM
from avatar.trackers.simulated import simulate
from avatar.viewer.displays.robot import RobotDisplay
from avatar.viewer.page import AvatarPage
from avatar.viewer.sources import Generated, Recorded
from avatar.viewer.stage import Stage
from avatar.viewer.state import AvatarState
from tests.robots.bench import robot_named
from tests.viewer.browser import UNDRAWN, explains_itself, field, open_page


def until(stage, page, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        page.wait_for_timeout(100)
        stage.tick(time.monotonic())


def pixel_of(page, camera, point):
    x, y, depth = Rotation.from_quat(np.roll(camera.wxyz, -1)).inv().apply(point - camera.position)
    box = page.locator("canvas").first.bounding_box()
    focal = 0.5 * box["height"] / np.tan(0.5 * camera.fov)
    return np.array(
        [box["x"] + box["width"] / 2 + focal * x / depth, box["y"] + box["height"] / 2 + focal * y / depth]
    )


def drag_up(stage, page, pixel):
    """`pixel()` gives where. What is dragged reaches the page some frames late, and the cursor shows when."""

    def grabbable():
        page.mouse.move(page.viewport_size["width"] - 1, 0)  # off the picture, to enter it anew
        page.mouse.move(*pixel())
        return page.locator('canvas[style*="cursor: pointer"]').count()

    until(stage, page, grabbable)
    page.mouse.down()
    page.mouse.move(*pixel() - (0, 80), steps=4)
    page.mouse.up()


def drag_the_right_hand_up(stage, page, state, camera):
    start = state.poses.wrists[1]
    drag_up(stage, page, lambda: pixel_of(page, camera, transform(state.body[HAND + 1], PALM)))
    until(stage, page, lambda: state.poses.wrists[1, 2] > start[2] + 0.15)
    assert not state.tracking


def load_user_files(stage, page, state):
    neck = (files("avatar.limits") / "maps" / "neck.safetensors").read_bytes()
    for name, content, said in (
        ("<b>me</b>.yaml", b"height: 190", "<b>me</b>.yaml, line 1: height is 190"),
        ("me.yaml", b"height: 1.9\nlimits: {neck: maps/mine.safetensors}", "also needs mine.safetensors"),
        ("mine.safetensors", neck, "The user is loaded"),
    ):
        assert state.user == User.from_height()
        file = {"name": name, "mimeType": "text/plain", "buffer": content}
        page.locator("input[type=file]").last.set_input_files(file)
        until(stage, page, page.get_by_text(said).count)
        assert not page.get_by_text("uploaded successfully").filter(visible=True).count()
    assert (state.user.size, state.user.limits["neck"].read_bytes()) == (User.from_height(1.9).size, neck)


def look_from_the_eyes(stage, page, state, camera):
    page.evaluate("window.drawing = true")
    page.keyboard.press("v")
    until(stage, page, lambda: np.allclose(camera.position, state.body[HEAD, :3], atol=0.01))
    box = page.locator("canvas").first.bounding_box()
    for wrist in state.poses.wrists:
        assert 0 < pixel_of(page, camera, wrist)[1] < box["height"]

    def floor_shows():
        strip = page.screenshot(clip={"x": box["width"] - 60, "y": 150, "width": 50, "height": 60})
        return np.asarray(Image.open(io.BytesIO(strip)).convert("L")).mean() < 235

    until(stage, page, floor_shows)
    page.evaluate("window.drawing = false")
    before = (camera.look_at - camera.position)[2]
    drag_up(stage, page, lambda: np.array((box["width"] - 20.0, 100.0)))
    until(stage, page, lambda: (camera.look_at - camera.position)[2] < before - 0.1)


def hold_the_grasp_key(stage, page, state):
    state.scene.props.poses[-1, :3] = transform(
        compose(state.scene.T_scene_world, state.body[HAND + 1]), PALM
    )
    state.scene.props._unsettled = False
    ball = stage.scene.get_handle_by_name("/handles/1")
    stage.tick(time.monotonic())
    near = ball.color
    page.keyboard.down("x")
    until(stage, page, lambda: state.scene.props.grips)
    for repeating in (False, False, False, True, False):  # as a keyboard pauses before it repeats
        stage.tick(time.monotonic())
        page.wait_for_timeout(150)
        if repeating:
            page.keyboard.down("x")
    page.keyboard.up("x")
    page.keyboard.press("m")
    until(stage, page, lambda: state.avatar.method != "rule")
    assert state.scene.props.grips
    assert ball.color != near


@contextmanager
def avatar_page(size, source=Generated):
    with Stage("test", port=0) as stage:
        state = AvatarState(source(stage), read_layout(), User.from_height(), None, "network")
        AvatarPage(stage, state)
        state.source.timeline.play(False)
        with open_page(stage.url, size, UNDRAWN) as page:
            until(stage, page, lambda: stage.server.get_clients() and page.get_by_text("Playback").count())
            yield stage, page, state
            assert not page.errors
            assert all(
                url.removeprefix("blob:").startswith((stage.url, "data:")) for url in page.requests_made
            )


def test_mouse_keys_and_panel_work_the_avatar():
    with avatar_page((700, 420)) as (stage, page, state):
        (camera,) = (client.camera for client in stage.server.get_clients().values())
        until(stage, page, page.get_by_text("The true elbow").count)
        page.add_style_tag(
            content="#hud-card, .mantine-Notification-root { pointer-events: none !important }"
        )
        drag_the_right_hand_up(stage, page, state, camera)

        outside = camera.position.copy()
        page.keyboard.press("ArrowUp", delay=300)
        until(stage, page, lambda: state.scene.T_scene_world[0] > 0.05)
        page.keyboard.press("m")
        until(stage, page, lambda: page.locator("input[value=rule]").count())
        assert state.avatar.method == "rule"
        assert camera.position == pytest.approx(outside, abs=1e-3)

        hold_the_grasp_key(stage, page, state)
        look_from_the_eyes(stage, page, state, camera)
        load_user_files(stage, page, state)
        explains_itself(page, "A generated person", "A hand that holds something", "walk forward, back")


def test_on_a_phone_the_panel_starts_folded_and_after_each_control_the_keys_still_work():
    with avatar_page((340, 420)) as (stage, page, state):
        timeline = state.source.timeline
        seconds, frame = (page.locator("input[inputmode]").nth(place) for place in range(2))
        page.get_by_text("Playback").wait_for(state="hidden")
        page.get_by_text("avatar", exact=True).click()

        timeline.play(True)
        seconds.click()
        until(stage, page, page.get_by_role("button", name="Play", exact=True).count)
        page.keyboard.press("Control+a")
        for typed, key in enumerate("16.5", 1):
            page.keyboard.press(key)
            until(stage, page, lambda end=typed: abs(timeline.index / 120 - float("16.5"[:end])) < 0.01)
        assert seconds.input_value() == "16.5"
        until(stage, page, lambda: frame.input_value() == str(timeline.index))

        def choose_a_speed():
            page.locator("input[aria-haspopup]:visible").first.click()
            page.get_by_role("option", name="1/4").click()

        for use in (frame.click, choose_a_speed, page.get_by_text("Use true elbows").click):
            use()
            expected = timeline.index + 1
            page.keyboard.press("n")
            until(stage, page, lambda index=expected: timeline.index == index)
        page.get_by_text("◀ Frame").click()
        until(stage, page, lambda: timeline.index == expected - 1)


def test_a_frame_reads_as_solved_however_it_is_reached_and_a_robot_stays_behind():
    motion = simulate(duration=6, rate=60)
    motion.frames[300:, HAND] = np.nan
    solved = Avatar(User.from_height()).solve(motion.withheld())
    errors = 100 * np.linalg.norm(solved.elbows - motion.frames[:, ELBOW:SHOULDER, :3], axis=2)
    with avatar_page((700, 420), lambda stage: Recorded(stage, motion)) as (stage, page, state):

        def shows(frame, left=None):
            words = f"L {left or f'{errors[frame, 0]:.1f} cm'}, R {errors[frame, 1]:.1f} cm"
            until(stage, page, lambda: state.source.timeline.index == frame)
            until(stage, page, lambda: field(page, "Elbow error").input_value() == words)

        assert field(page, "Length").input_value() == "5.98 s, 360 frames"
        for typed, left in ((200, None), (350, "hand lost"), (201, None)):
            field(page, "Frame").fill(str(typed))
            shows(typed, left)
        page.keyboard.press("b")
        shows(200)

        robot = RobotDisplay(stage, state, robot_named("demo"))
        page.keyboard.press("ArrowUp", delay=300)
        until(stage, page, lambda: state.scene.T_scene_world[0] > 0.05)
        assert stage.scenery.position[0] < -0.05  # the person is drawn where they were, so the room goes back
        assert all(link.name.startswith(f"{stage.scenery.name}/") for link in robot.figure.links.values())


def test_another_site_in_the_same_browser_cannot_connect(tmp_path):
    connects = """([url, protocol]) => new Promise((done) => {
        const socket = new WebSocket(url, protocol);
        socket.onopen = () => done(true);
        socket.onerror = () => done(false);
    })"""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with Stage("test", port=0) as stage, ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        Thread(target=site.serve_forever, daemon=True).start()
        target = [stage.url.replace("http", "ws"), f"viser-v{viser.__version__}"]
        with open_page(f"http://127.0.0.1:{site.server_port}", (200, 200), UNDRAWN) as page:
            assert not page.evaluate(connects, target)
            page.goto(stage.url)
            assert page.evaluate(connects, target)
        site.shutdown()
