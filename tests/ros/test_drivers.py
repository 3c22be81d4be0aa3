"""The driver nodes as processes, each on its emulated device."""

import json
import re
import struct

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import Joy
from std_msgs.msg import String

from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.formats.user import user_from_yaml
from avatar.geometry.poses import compose, invert
from avatar.nodes.support.streams import LATCHED
from avatar.trackers.mounting import GRIPS, SENSORS, exactly, offset
from tests.ros.body import MOTION, SECOND, Body, frames_on, known_user
from tests.trackers import emulators
from tests.trackers.motion import assert_same, difference, waving
from tests.trackers.senders import Y_UP, bundle, exchange, page_socket, send_udp, slimevr, webxr_message

STILL = waving(1)


def status(diagnostics, name):
    """The newest status with this name, or an empty one."""
    found = (
        each for message in diagnostics[::-1] for each in message.status if each.name == f"avatar/{name}"
    )
    return next(found, DiagnosticStatus())


def port_of(graph, process):
    return int(graph.wait(lambda: re.search(r"(?:localhost|127\.0\.0\.1):(\d+)", process.output))[1])


@pytest.mark.parametrize("kind", [emulators.Fastrak, emulators.Flock])
def test_a_serial_node_streams_and_stops_its_device_on_ctrl_c(graph, tmp_path, kind):
    with kind(tmp_path, STILL, rate=60) as device:
        frames = frames_on(graph, "trackers")
        node = graph.start(f"{kind.__name__.lower()}_tracker", port=device.port)
        graph.wait(lambda: len(frames) > 20)
        assert node.interrupt() == 0
        graph.wait(lambda: not device.streaming)
    assert_same(frames[10][1], STILL[0])
    stamps = [stamp for stamp, *_ in frames]
    assert np.all(np.diff(stamps) > 0)
    assert abs(stamps[-1] - graph.node.now()) < 120 * SECOND


def test_it_waits_for_its_device_and_reports_unplugging(graph, tmp_path):
    device = emulators.Liberty(tmp_path, STILL, rate=60)
    diagnostics, buttons = graph.listen("/diagnostics", DiagnosticArray), graph.listen("buttons", Joy)
    graph.start("liberty_tracker", port=device.port)
    graph.wait(lambda: "cannot open" in status(diagnostics, "liberty_tracker: device").message)
    assert status(diagnostics, "liberty_tracker: head").message == "missing"
    with device:
        graph.wait(lambda: buttons)  # even when idle, so that the first press is seen to be one
        device.button = {4: 1}
        graph.wait(lambda: status(diagnostics, "liberty_tracker: head").message == "ok")
        graph.wait(lambda: any(buttons[-1].buttons))
        values = {pair.key: pair.value for pair in status(diagnostics, "liberty_tracker: head").values}
        assert {"rate", "age"} <= values.keys()
        assert list(buttons[-1].buttons) == [0, 0, 0, 1, 0, 0]
    graph.wait(lambda: status(diagnostics, "liberty_tracker: head").level == DiagnosticStatus.ERROR)
    graph.wait(lambda: not any(buttons[-1].buttons))
    with device:
        graph.wait(lambda: status(diagnostics, "liberty_tracker: head").message == "ok")


def test_the_vmc_node(graph):
    frames, port = frames_on(graph, "trackers"), port_of(graph, graph.start("vmc_tracker", port=0))
    graph.wait(lambda: send_udp(port, bundle(*slimevr(STILL[0]))) or frames)
    assert_same(frames[0][1], STILL[0])


def test_a_restarted_webxr_node_keeps_its_pairing_code(graph):
    graph.environment["XDG_CACHE_HOME"] = str(graph.folder)

    def code(node):
        return graph.wait(lambda: re.search(r"pairing code is (\d{6})", node.output))[1]

    first = graph.start("webxr_tracker", port=0, secure=True)
    assert code(first) == code(graph.restart(first))


def test_the_openvr_node_waits_for_steamvr(graph):
    pytest.importorskip("openvr")
    graph.environment["VR_PATHREG_OVERRIDE"] = str(graph.folder / "no-steamvr")
    node = graph.start("openvr_tracker")
    graph.wait(lambda: "cannot reach SteamVR" in node.output)
    assert node.interrupt() == 0


def test_a_headset_and_a_chest_sensor_share_a_body_and_the_wearer_sees_its_arms(graph, tmp_path):
    parts, mounting = MOTION.frames[0], GRIPS | exactly("head") | SENSORS.only(["chest"])
    raw = parts.copy()
    for row, role in enumerate(("head", "chest", "left_hand", "right_hand")):
        raw[row] = compose(parts[row], invert(mounting.offsets[role]))
    T_shared_transmitter = offset(-0.5, 0.1, 1.0, yaw=15)

    with emulators.Liberty(tmp_path, compose(invert(T_shared_transmitter), raw[None]), rate=60) as liberty:
        graph.start(
            "liberty_tracker", port=liberty.port, roles=["chest"], transform=list(T_shared_transmitter)
        )
        graph.start("elbow_predictor", user=known_user(graph))
        graph.start("ik_correction")
        targets, calibrations = frames_on(graph, "targets"), graph.listen("calibration", String, LATCHED)
        with page_socket(port_of(graph, graph.start("webxr_tracker", port=0))) as page:

            def arms_seen():
                reply = exchange(page, webxr_message(graph.node.now() / SECOND, raw))
                settled = (
                    targets
                    and targets[-1][2][:4].all()
                    and difference(targets[-1][1], parts)[:4].max() < 0.01
                )
                return settled and reply

            for _ in range(20):
                reply = graph.wait(arms_seen)
                graph.spin(0.01)
            arms = np.reshape(struct.unpack("<18f", reply), (2, 3, 3)) @ Y_UP
            graph.publisher("prompt", String, LATCHED).publish(String(data="Look up"))
            graph.wait(lambda: json.loads(page.recv()).get("prompt") == "Look up")

    assert user_from_yaml(calibrations[-1].data).offsets.keys() == mounting.offsets.keys()
    for joint, (row, tolerance) in enumerate(((SHOULDER, 0.05), (ELBOW, 0.15), (HAND, 0.01))):
        np.testing.assert_allclose(arms[:, joint], parts[row : row + 2, :3], atol=tolerance)


def test_an_aligned_driver_stops_and_says_why_when_the_headset_recentres(graph, tmp_path):
    with emulators.Liberty(tmp_path, STILL, rate=60) as liberty:
        diagnostics, moved = graph.listen("/diagnostics", DiagnosticArray), list(offset(0, 0, 0.1))
        node = graph.start("liberty_tracker", port=liberty.port, roles=["chest"], transform=moved)
        with page_socket(port_of(graph, graph.start("webxr_tracker", port=0))) as page:
            for origin, words, state in ((0.25, "has no `origins`", "ok"), (0.5, "origin has moved", "lost")):
                exchange(page, webxr_message(0.0, STILL[0], origin=origin))
                graph.wait(lambda words=words: words in node.output)
                graph.wait(lambda state=state: status(diagnostics, "liberty_tracker: chest").message == state)
    assert "--align" in status(diagnostics, "liberty_tracker: device").message


def test_a_jump_from_any_publisher_does_not_reach_the_body(graph):
    body, take = Body(graph), MOTION[:40].withheld()
    clean = body.play(take)
    take.frames[20, HAND, 0] += 3.0
    assert np.abs(body.play(take) - clean).max() < 0.1
