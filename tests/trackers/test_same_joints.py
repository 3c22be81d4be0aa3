"""One motion, sent in each device's axes and units from trackers where it usually has them."""

from dataclasses import replace

import numpy as np
import pytest

from avatar.core.recording import Recording
from avatar.core.roles import ROLES
from avatar.core.user import User
from avatar.geometry.poses import compose, invert, pose
from avatar.pipeline import Avatar
from avatar.trackers.drivers.vmc.names import SLIMEVR
from avatar.trackers.mounting import GRIPS, SENSORS, VIVE, exactly
from avatar.trackers.rig import open_rig
from avatar.trackers.simulated import simulate
from tests.trackers import emulators, senders
from tests.trackers.motion import collect, frames_of

USER = User.from_height(1.7)
MOTION = simulate(USER, seed=1, duration=8.0, rate=30.0).withheld()[:120]
T_WORLD_SOURCE = pose((-0.5, 0.1, 1.3), (0, 0, np.sin(0.1), np.cos(0.1)))


def worn(mounting):
    frames = MOTION.frames.copy()
    for role, offset in mounting.offsets.items():
        frames[:, ROLES.index(role)] = compose(frames[:, ROLES.index(role)], invert(offset))
    return compose(invert(T_WORLD_SOURCE), frames)


def through_serial(name, kind, folder, *options):
    with kind(folder, worn(SENSORS)) as device, open_rig(name, device.port, options) as rig:
        return collect(rig, len(MOTION)), rig


def through_vmc(*_):
    with open_rig("vmc", 0) as rig:
        samples = []
        for frame in worn(SLIMEVR):
            senders.send_udp(rig.devices["vmc"].driver.port, senders.bundle(*senders.slimevr(frame)))
            samples += collect(rig, 1)
        return samples, rig


def through_webxr(*_):
    with open_rig("webxr", 0) as rig, senders.page_socket(rig.devices["webxr"].driver.server.port) as page:
        for time, frame in zip(MOTION.time, worn(GRIPS | exactly("head")), strict=True):
            senders.exchange(page, senders.webxr_message(time, frame))
        return collect(rig, len(MOTION)), rig


def through_openvr(_, monkeypatch):
    senders.SteamVr(pytest.importorskip("openvr"), monkeypatch, worn(VIVE))
    with open_rig("openvr", options=["chest=LHR-CHEST", "rate=500"]) as rig:
        return collect(rig, len(MOTION)), rig


@pytest.mark.parametrize(
    ("send", "radians"),
    [
        (lambda folder, _: through_serial("fastrak", emulators.Fastrak, folder), 1e-4),
        (lambda folder, _: through_serial("liberty", emulators.Liberty, folder), 1e-4),
        (
            lambda folder, _: through_serial(
                "flock", emulators.Flock, folder, "range=72", "settle=0", "wake=0"
            ),
            0.01,
        ),
        (through_vmc, 1e-4),
        (through_webxr, 1e-4),
        (through_openvr, 1e-4),
    ],
    ids=["fastrak", "liberty", "flock", "vmc", "webxr", "openvr"],
)
def test_every_device_gives_the_same_joints(send, radians, tmp_path, monkeypatch):
    samples, rig = send(tmp_path, monkeypatch)
    user = rig.mounting.applied_to(replace(USER, world=tuple(T_WORLD_SOURCE)))
    got = Avatar(user).solve(Recording(MOTION.time, frames_of(samples)))

    direct = MOTION.frames.copy()
    if "chest" not in rig.mounting.offsets:
        direct[:, 1] = np.nan
    expected = Avatar(USER).solve(Recording(MOTION.time, direct))
    assert np.ptp(expected.joints, axis=0).max() > 0.5
    np.testing.assert_allclose(got.joints, expected.joints, atol=radians)
