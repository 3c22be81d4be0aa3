"""The page in a real browser. The test steps the stage itself, so the browser draws only when it must."""

import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
import viser
from scipy.spatial.transform import Rotation

from avatar.core.roles import HAND, HEAD
from avatar.core.user import User
from avatar.geometry.poses import transform
from avatar.scene.layout import read_layout
from avatar.scene.props import PALM
from avatar.viewer.page import AvatarPage
from avatar.viewer.session import Session
from avatar.viewer.sources import Generated
from avatar.viewer.stage import Stage
from tests.viewer.browser import open_page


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


def drag_the_right_hand_up(stage, page, session, camera):
    start = session.poses.wrists[1]
    pixel = pixel_of(page, camera, transform(session.body[HAND + 1], PALM))
    page.mouse.move(*pixel)
    page.mouse.down()
    page.mouse.move(*pixel - (0, 80), steps=3)
    page.mouse.up()
    until(stage, page, lambda: session.poses.wrists[1, 2] > start[2] + 0.15)
    assert not session.tracking


def load_user_files(stage, page, session):
    for content, done in (
        (b"height: 190", page.get_by_text("<b>me</b>.yaml, line 1: height is 190").count),
        (b"height: 1.9", lambda: session.user == User.from_height(1.9)),
    ):
        file = {"name": "<b>me</b>.yaml", "mimeType": "text/plain", "buffer": content}
        page.locator("input[type=file]").last.set_input_files(file)
        until(stage, page, done)


def test_mouse_keys_and_panel_work_the_avatar():
    with Stage("test", port=0) as stage:
        source = Generated(stage)
        session = Session(source, read_layout(), User.from_height(), None, "network")
        AvatarPage(stage, session)
        source.timeline.play(False)
        stage.scene.configure_default_lights(cast_shadow=False)  # shadows are slow without a GPU
        with open_page(stage.url, (700, 420)) as page:
            until(
                stage, page, lambda: stage.server.get_clients() and page.get_by_text("Controls (h)").count()
            )
            (camera,) = (client.camera for client in stage.server.get_clients().values())
            page.screenshot()  # waits for a drawn frame
            drag_the_right_hand_up(stage, page, session, camera)

            outside = camera.position.copy()
            page.keyboard.press("ArrowUp", delay=300)
            until(stage, page, lambda: session.scene.T_scene_world[0] > 0.05)
            page.keyboard.press("m")
            until(stage, page, lambda: page.locator("input[value=rule]").count())
            assert session.avatar.method == "rule"
            assert camera.position == pytest.approx(outside, abs=1e-3)

            page.keyboard.press("v")
            until(stage, page, lambda: np.allclose(camera.position, session.body[HEAD, :3], atol=0.01))
            load_user_files(stage, page, session)
            page.keyboard.press("h")
            until(stage, page, page.get_by_text("walk forward, back").count)
            assert not page.errors
            assert all(
                url.removeprefix("blob:").startswith((stage.url, "data:")) for url in page.requests_made
            )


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
        with open_page(f"http://127.0.0.1:{site.server_port}", (200, 200)) as page:
            assert not page.evaluate(connects, target)
            page.goto(stage.url)
            assert page.evaluate(connects, target)
        site.shutdown()
