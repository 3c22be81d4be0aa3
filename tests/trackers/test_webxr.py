"""The WebXR page in headless Chromium, and who its server lets in."""

import http.client
import io
import ssl
import stat

import numpy as np
import pytest
from matplotlib.image import imread
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from avatar.core.errors import FileError
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY, compose, transform
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.drivers.webxr.server import REPLACED, WRONG_CODE
from avatar.trackers.mounting import offset
from avatar.trackers.rig import open_rig
from tests.trackers.headset import headset, move
from tests.trackers.motion import await_sample, collect, difference, until, waving
from tests.trackers.senders import Y_UP, page_socket, webxr_message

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
            for code in (f"{(int(server.code) + 1) % 10**6:06}", server.code):
                page.fill("#code", code)
                page.press("#code", "Enter")
                page.wait_for_selector("text=Connected" if code == server.code else "text=not the code")
            page.click("#enter")

            move(page, HEAD)
            for side, hand in zip(("left", "right"), HANDS, strict=True):
                move(page, hand, "controllers", side)
                move(page, hand, "hands", side)
            page.evaluate("quest.controllers.left.updateButtonValue('trigger', 1)")
            page.evaluate("quest.controllers.right.updateButtonValue('a-button', 1)")
            await_sample(rig, lambda sample: sample.buttons == (1, 0, 0, 0, 0, 1))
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

            assert not page.problems
            assert all(url.startswith((address, "data:")) for url in page.urls)


def test_on_loopback_the_page_needs_no_code_outlasts_a_restart_and_drops_estimated_positions():
    flag = "flag => { Object.defineProperty(XRPose.prototype, 'emulatedPosition', {get: () => flag}) }"
    with open_rig("webxr", 0) as rig, headset(f"http://localhost:{server_of(rig).port}/") as page:
        port = server_of(rig).port
        assert f"adb reverse tcp:{port} tcp:{port}" in rig.notice
        page.evaluate(flag, False)
        page.click("#enter")
        collect(rig, 2)
        server_of(rig).stop()
        with open_rig("webxr", port) as again:
            await_sample(again, lambda sample: not np.isnan(sample.frame[[0, 2, 3]]).any())
            page.evaluate(flag, True)
            await_sample(again, lambda sample: np.isnan(sample.frame).all())


def test_arms_come_back_in_the_headsets_own_frame():
    shift, world = offset(1, 2, 0, yaw=40), offset(0, -1, 0.5, yaw=-100)
    joints = np.arange(18).reshape(3, 2, 3) / 10
    with open_rig("webxr", 0, [f"transform={list(shift)}"]) as rig, page_socket(server_of(rig).port) as page:

        def reply():
            rig.show(*transform(compose(world, shift), joints), User(0.2, 0.3, 0.25, world=world))
            page.send(webxr_message(0.0, FRAME))
            return page.recv()

        arms = np.frombuffer(until(reply), "<f4").reshape(2, 3, 3)
        np.testing.assert_allclose(arms, joints.swapaxes(0, 1) @ Y_UP.T, atol=1e-4)
        rig.prompt("<b>Stand</b>")
        page.send(webxr_message(0.1, FRAME))
        assert "<b>Stand</b>" in (page.recv(), page.recv())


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


def test_the_newest_page_takes_over():
    with (
        open_rig("webxr", 0) as rig,
        page_socket(server_of(rig).port) as old,
        page_socket(server_of(rig).port),
    ):
        with pytest.raises(ConnectionClosed) as closed:
            old.recv()
        assert closed.value.rcvd.code == REPLACED


@pytest.mark.parametrize(
    ("host", "secure"), [("127.0.0.1", False), ("localhost", False), ("", True), ("0.0.0.0", True)]
)
def test_any_address_but_loopback_needs_tls_and_the_code(host, secure):
    assert make_drivers(["webxr"], [f"host={host}"])["webxr"].server.secure == secure


def test_ten_wrong_codes_end_the_pairing(tmp_path):
    with open_rig("webxr", 0, ["secure=true"]) as rig:
        server, key = server_of(rig), tmp_path / "avatar" / "webxr.pem"
        assert stat.S_IMODE(key.stat().st_mode) == 0o600
        trust = ssl.create_default_context(cafile=key)
        trust.check_hostname = False
        address = f"127.0.0.1:{server.port}"
        for code in [*["wrong"] * 10, server.code]:
            with connect(
                f"wss://{address}/poses", origin=f"https://{address}", ssl=trust, proxy=None
            ) as page:
                page.send(code)
                with pytest.raises(ConnectionClosed) as closed:
                    page.recv()
            assert closed.value.rcvd.code == WRONG_CODE
        assert not rig.read(0)


def test_a_bad_certificate_is_named(tmp_path):
    (tmp_path / "mine.pem").write_text("not a certificate")
    with pytest.raises(FileError, match=r"mine\.pem: must be a PEM file"):
        open_rig("webxr", 0, [f"certificate={tmp_path / 'mine.pem'}"])
