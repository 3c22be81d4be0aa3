"""The WebXR page in headless Chromium, and who its server lets in."""

import http.client
import io
import json

import numpy as np
import pytest
from matplotlib.image import imread
from PIL import Image
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from avatar.core.errors import FileError
from avatar.core.roles import ELBOW
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY, compose, invert, transform
from avatar.kinematics.description import Shape
from avatar.kinematics.meshes import shape_meshes
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.drivers.webxr.server import REPLACED
from avatar.trackers.mounting import offset
from avatar.trackers.overlay import Ball, Overlay
from avatar.trackers.rig import open_rig
from avatar.viewer.displays.trackers import TrackersDisplay
from avatar.viewer.stage import Stage
from tests.trackers.headset import headset, move
from tests.trackers.motion import await_sample, collect, difference, until, waving
from tests.trackers.senders import Y_UP, exchange, in_axes, page_socket, webxr_message
from tests.viewer.browser import UNDRAWN, open_page

HEAD = np.array(offset(0.0, 0.0, 1.6, pitch=35))
HANDS = np.array([offset(0.4, 0.2, 1.3), offset(0.4, -0.2, 1.3)])
FRAME = waving(1)[0]


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def server_of(rig):
    return rig.devices["webxr"].driver.server


def blue_share(page):
    red, _, blue = np.moveaxis(imread(io.BytesIO(page.screenshot()))[..., :3], 2, 0)
    return np.mean(blue - red > 0.2)


def test_a_paired_headset_sends_controllers_then_hands_and_sees_its_arms():
    with open_rig("webxr", 0, ["secure=true"]) as rig:
        server = server_of(rig)
        with headset(address := f"https://localhost:{server.port}/") as page:
            for code in (f"{(int(server.gate.code) + 1) % 10**6:06}", server.gate.code):
                page.fill("#code", code)
                page.press("#code", "Enter")
                page.wait_for_selector("text=Connected" if code == server.gate.code else "text=not the code")
            page.click("#enter")

            move(page, HEAD)
            for side, hand in zip(("left", "right"), HANDS, strict=True):
                move(page, hand, "controllers", side)
                move(page, hand, "hands", side)
            page.evaluate("quest.controllers.left.updateButtonValue('trigger', 0.75)")
            page.evaluate("quest.controllers.right.updateButtonValue('a-button', 1)")
            await_sample(rig, lambda sample: sample.buttons == (0.75, 0, 0, 0, 0, 1))
            frame = await_sample(rig, lambda sample: not np.isnan(sample.frame[[0, 2, 3]]).any()).frame
            assert difference(frame[0], HEAD) < 1e-5
            # With the rays level, the default offsets give wrists behind them, palms inwards.
            for side, role in enumerate(("left_hand", "right_hand")):
                wrist = compose(frame[2 + side], rig.mounting.offsets[role])
                fingers, back = transform(wrist, [(1, 0, 0), (0, 0, 1)]) - wrist[:3]
                assert 0.08 < HANDS[side, 0] - wrist[0] < 0.16
                assert fingers[0] > 0.95
                assert back[1] * (1 - 2 * side) > 0.95

            assert blue_share(page) == 0
            joints = [[(x, y, 1.3) for y in (0.15, -0.15)] for x in (0.1, 0.4, 0.6)]
            until(lambda: rig.show(*np.array(joints), User.from_height()) or blue_share(page) > 0.02)

            page.evaluate("quest.primaryInputMode = 'hand'")
            until(lambda: rig.mounting.exact == {"head", "left_hand", "right_hand"})
            rig.read(0)
            wrists = await_sample(rig, lambda sample: not np.isnan(sample.frame[2:4]).any()).frame[2:4]
            assert np.all(np.linalg.norm(wrists[:, :3] - HANDS[:, :3], axis=1) < 0.15)
            assert wrists[0, 1] > 0.2 > -0.2 > wrists[1, 1]
            calibrated = User(0.2, 0.3, 0.25, offsets={"left_hand": offset(0.1, 0, 0)})
            assert rig.mounting.applied_to(calibrated).offsets["left_hand"] == IDENTITY

            assert not page.errors
            assert all(url.startswith((address, "data:")) for url in page.requests_made)


def tracked(sample):
    return not np.isnan(sample.frame[[0, 2, 3]]).any()


def lost(sample):
    return np.isnan(sample.frame).all()


def newest(rig):
    rig.read(0)
    return collect(rig, 3)[-1].frame


def test_on_loopback_the_page_needs_no_code_and_outlasts_a_restart():
    with open_rig("webxr", 0) as rig, headset(f"http://localhost:{server_of(rig).port}/") as page:
        port = server_of(rig).port
        assert f"adb reverse tcp:{port} tcp:{port}" in rig.notice
        page.click("#enter")
        collect(rig, 2)
        server_of(rig).stop()
        with open_rig("webxr", port) as again:
            await_sample(again, tracked)


# iwer lacks these, so they are added as specified. A bound function looks like a real headset's.
AS_A_REAL_HEADSET = """() => {
    window.estimated = {head: false, others: true};
    Object.defineProperty(XRPose.prototype, "emulatedPosition",
        {get() { return this instanceof XRViewerPose ? estimated.head : estimated.others; }});
    const [request, refer] = [navigator.xr.requestSession, XRSession.prototype.requestReferenceSpace];
    navigator.xr.requestSession = ((mode, features) =>
        request.call(navigator.xr, mode, (window.features = features))).bind();
    XRSession.prototype.requestReferenceSpace = async function (kind) {
        return (window.space = await refer.call(this, kind));
    };
    const rightRay = (frame) => [...frame.session.inputSources].find((each) => each.handedness == "right");
    Object.defineProperty(XRFrame.prototype, "body",
        {get() { return new Map([["left-arm-lower", rightRay(this)?.targetRaySpace]]); }});
}"""
RECENTRE = """([origin, head]) => {
    const [x, y, z, qx, qy, qz, w] = origin ?? [];
    const transform = origin && new XRRigidTransform({x, y, z}, {x: qx, y: qy, z: qz, w});
    space.dispatchEvent(new XRReferenceSpaceEvent("reset", {referenceSpace: space, transform}));
    quest.position.set(...head.slice(0, 3));
    quest.quaternion.set(...head.slice(3));
}"""


def test_only_what_the_headset_measures_is_tracked_and_a_recentre_moves_nothing():
    with (
        open_rig("webxr", 0, ["body=true"]) as rig,
        headset(f"http://localhost:{server_of(rig).port}/") as page,
    ):
        driver = rig.devices["webxr"].driver
        page.evaluate(AS_A_REAL_HEADSET)
        move(page, HEAD)
        move(page, HANDS[1], "controllers", "right")
        page.click("#enter")
        assert np.isnan(newest(rig)[1:]).all()  # estimated from the start, as on a table out of sight
        page.evaluate("estimated.others = false")
        elbows = await_sample(rig, tracked).frame[ELBOW : ELBOW + 2]
        assert "body-tracking" in page.evaluate("features.optionalFeatures")
        assert difference(elbows[0], HANDS[1]) < 1e-5
        assert np.isnan(elbows[1]).all()

        for stop, resume in (
            ("estimated.head = true", "estimated.head = false"),
            ("quest.updateVisibilityState('visible-blurred')", "quest.updateVisibilityState('visible')"),
            ("quest.updateVisibilityState('hidden')", "quest.updateVisibilityState('visible')"),
        ):
            page.evaluate(stop)
            await_sample(rig, lost)
            page.evaluate(resume)
            await_sample(rig, tracked)

        head = HEAD
        for origin in (offset(0.3, -0.2, 0, yaw=70), offset(-0.1, 0.4, 0, yaw=-20)):
            head = compose(invert(origin), head)
            page.evaluate(RECENTRE, [in_axes(Y_UP, np.array(origin)), in_axes(Y_UP, head)])
            assert difference(newest(rig)[0], HEAD) < 1e-5
        first = driver.origin
        assert "origin may have moved" not in driver.complaint[0]
        page.evaluate(RECENTRE, [None, in_axes(Y_UP, HEAD)])
        await_sample(rig, lost)
        assert driver.origin != first
        assert "origin may have moved" in driver.complaint[0]
        await_sample(rig, tracked)
        assert not page.errors


def colour_at(page, across, down):
    pixels = imread(io.BytesIO(page.screenshot()))[..., :3]
    return pixels[round(down * len(pixels)), round(across * pixels.shape[1])]


@pytest.mark.parametrize("button", ["#enter", "#passthrough"])
def test_the_headset_draws_an_overlay_where_the_users_world_puts_it(button):
    world, file = offset(1.0, 2.0, 0.0, yaw=90), io.BytesIO()
    Image.new("RGB", (8, 8), (0, 0, 255)).save(file, "jpeg")
    overlay = Overlay(
        parts=[shape_meshes(Shape("box", (0.3, 0.3, 0.3), rgba=(1, 0, 0, 1)))] * 2,
        poses=compose(world, [offset(1, 0.6, 1.6), [np.nan] * 7]),
        balls=[Ball(transform(world, (1, -0.6, 1.6)), 0.15, (0, 255, 0))],
        board=compose(world, offset(1, 0, 1.3)),
        images={"camera": file.getvalue()},
        choices=("Keep", "Discard"),
    )
    with open_rig("webxr", 0) as rig, headset(f"http://localhost:{server_of(rig).port}/") as page:
        rig.display(overlay, User(0.2, 0.3, 0.25, world=world))
        move(page, np.array(offset(0, 0, 1.6)))
        page.click(button)
        until(lambda: colour_at(page, 0.5, 0.5)[2] > 0.9)
        for across, channel in ((0.27, 0), (0.73, 1)):
            assert list(colour_at(page, across, 0.5) > 0.3) == [n == channel for n in range(3)]
        floor = colour_at(page, 0.05, 0.95)
        assert (np.ptp(floor) < 0.03 and floor[0] > 0.18) == (button == "#enter")
        page.evaluate("quest.controllers.left.updateButtonValue('y-button', 1)")
        assert until(rig.chosen) == ["Discard"]
        assert not page.errors


def test_on_the_computer_the_page_gives_directions_and_leaves_the_headset_alone():
    with open_rig("webxr", 0) as rig, page_socket(port := server_of(rig).port) as wearer:
        exchange(wearer, webxr_message(0.0, FRAME))
        with open_page(f"http://localhost:{port}/", (320, 240)) as page:
            page.wait_for_selector(f"code:text('adb reverse tcp:{port} tcp:{port}')")
            assert page.get_by_text("--set host=0.0.0.0").is_visible()
            assert not page.locator("#enter").is_visible()
            exchange(wearer, webxr_message(0.1, FRAME))
        assert len(collect(rig, 2)) == 2


def test_both_pages_give_the_code_and_say_when_pairing_is_locked():
    with open_rig("webxr", 0, ["secure=true"]) as rig, Stage("test", port=0) as stage:
        TrackersDisplay(stage, rig)
        address, code = f"https://localhost:{server_of(rig).port}", server_of(rig).gate.code
        with stage.running(), open_page(f"{address}/pair?code={code}", script=UNDRAWN) as page:
            for url in (address, stage.url):
                page.goto(url)
                for words in (address, f"The pairing code is {code}", "Press Enter VR"):
                    page.get_by_text(words).wait_for()
            page.context.clear_cookies()
            page.goto(address)
            for _ in range(10):
                page.fill("#code", f"{(int(code) + 1) % 10**6:06}")
                with page.expect_navigation():
                    page.press("#code", "Enter")
            assert page.get_by_text("Pairing is locked").is_visible()
            assert not page.locator("#code").is_visible()
            rig.devices["webxr"].driver.complaint = ("", 0.0)  # as when it has passed
            page.goto(stage.url)
            page.locator("#hud-directions", has_text="Pairing is locked").wait_for()


def test_arms_come_back_in_the_headsets_own_frame():
    shift, world = offset(1, 2, 0, yaw=40), offset(0, -1, 0.5, yaw=-100)
    joints = np.arange(18).reshape(3, 2, 3) / 10
    with open_rig("webxr", 0, [f"transform={list(shift)}"]) as rig, page_socket(server_of(rig).port) as page:

        def reply():
            rig.show(*transform(compose(world, shift), joints), User(0.2, 0.3, 0.25, world=world))
            return exchange(page, webxr_message(0.0, FRAME))

        arms = np.frombuffer(until(reply), "<f4").reshape(2, 3, 3)
        np.testing.assert_allclose(arms, joints.swapaxes(0, 1) @ Y_UP.T, atol=1e-4)
        rig.prompt("<b>Stand</b>")
        until(lambda: json.loads(page.recv()).get("prompt") == "<b>Stand</b>")


def test_bunched_messages_keep_the_pages_spacing():
    driver = make_drivers(["webxr"])["webxr"]
    arrivals = [50.0, 50.06, 50.06, 50.06, 50.08]
    times = [driver.feed(webxr_message(7 + 0.02 * n, FRAME), now)[0].time for n, now in enumerate(arrivals)]
    np.testing.assert_allclose(np.diff(times), 0.02, atol=1e-4)


@pytest.mark.parametrize("origin", [None, "https://elsewhere.example", "http://127.0.0.1:1", "null"])
def test_another_sites_page_is_refused(origin):
    with open_rig("webxr", 0) as rig, pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{server_of(rig).port}/poses", origin=origin, proxy=None)


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [("/", "localhost", 200), ("/", "rebound.example", 403), ("/tls.py", "localhost", 404)],
)
def test_only_the_page_is_served_and_only_under_a_local_name(path, host, status):
    with open_rig("webxr", 0) as rig:
        client = http.client.HTTPConnection("127.0.0.1", server_of(rig).port)
        client.request("GET", path, headers={"Host": host})
        assert client.getresponse().status == status


def test_the_headset_that_entered_last_takes_over():
    with (
        open_rig("webxr", 0) as rig,
        page_socket(server_of(rig).port) as old,
        page_socket(server_of(rig).port) as new,
    ):
        for page in (old, new):
            exchange(page, webxr_message(0.0, FRAME, origin=id(page)))
        with pytest.raises(ConnectionClosed) as closed:
            until(lambda: not old.recv())
        assert closed.value.rcvd.code == REPLACED
        assert "origin may have moved" in rig.devices["webxr"].driver.complaint[0]


@pytest.mark.parametrize(
    ("host", "secure"), [("127.0.0.1", False), ("localhost", False), ("", True), ("0.0.0.0", True)]
)
def test_any_address_but_loopback_needs_tls_and_the_code(host, secure):
    assert make_drivers(["webxr"], [f"host={host}"])["webxr"].server.gate.secure == secure


def test_a_bad_certificate_is_named(tmp_path):
    (tmp_path / "mine.pem").write_text("not a certificate")
    with pytest.raises(FileError, match=r"mine\.pem: must be a PEM file"):
        open_rig("webxr", 0, [f"certificate={tmp_path / 'mine.pem'}"])
