"""The OpenVR driver, with the real `openvr` module and a stand-in for SteamVR."""

import numpy as np
import pytest

from avatar.core.errors import AvatarError
from avatar.trackers.rig import open_rig
from tests.trackers.motion import assert_same, await_sample, collect, frames_of, until, waving
from tests.trackers.senders import SteamVr

openvr = pytest.importorskip("openvr")
SENT = waving(30)


@pytest.fixture
def steamvr(monkeypatch):
    return SteamVr(openvr, monkeypatch, SENT)


def test_trackers_are_chosen_by_serial_number(steamvr):
    with open_rig("openvr", options=["chest=lhr-chest"]) as rig:
        assert_same(frames_of(collect(rig, len(SENT))), SENT, 1e-5)
        assert "LHR-SPARE, LHR-CHEST" in rig.notice


def test_a_tracker_that_is_switched_on_later_is_found(steamvr):
    everything = steamvr.devices
    steamvr.devices = {slot: device for slot, device in everything.items() if slot != 9}
    with open_rig("openvr", options=["chest=LHR-CHEST"]) as rig:
        assert np.isnan(collect(rig, 1)[0].frame[1, 0])
        steamvr.devices = everything
        await_sample(rig, lambda sample: not np.isnan(sample.frame[1, 0]))


@pytest.mark.parametrize("result", [1, 101, 201, 300])
def test_a_pose_that_steamvr_is_unsure_of_is_lost(steamvr, result):
    steamvr.results = {6: result}
    with open_rig("openvr") as rig:
        assert np.isnan(collect(rig, 1)[0].frame[:4, 0]).tolist() == [False, True, True, False]


def test_buttons(steamvr):
    steamvr.pressed = {6: 1 << 33 | 1 << 1, 3: 1 << 2 | 1 << 32}
    with open_rig("openvr") as rig:
        assert collect(rig, 1)[0].buttons == (1, 0, 0, 0, 1, 1)


def test_on_an_index_a_is_the_thumb_and_only_a_squeeze_is_the_grip(steamvr):
    assert openvr.k_EButton_IndexController_A == openvr.k_EButton_Grip
    steamvr.controllers, steamvr.squeezed = "knuckles", {3: 0.9}
    steamvr.pressed = dict.fromkeys((6, 3), 1 << openvr.k_EButton_IndexController_A)
    with open_rig("openvr") as rig:
        assert collect(rig, 1)[0].buttons == (0, 0, 1, 0, 1, 0)


def test_recentring_the_room_changes_the_origin(steamvr):
    with open_rig("openvr") as rig:
        assert rig.origins == "openvr:room"
        steamvr.events = [openvr.VREvent_StandingZeroPoseReset]
        until(lambda: rig.origins != "openvr:room")


def test_it_follows_steamvr_quitting_and_coming_back(steamvr):
    with open_rig("openvr") as rig:
        steamvr.running, steamvr.events = False, [openvr.VREvent_Quit]
        until(lambda: "start it first" in rig.status)
        rig.read(0)
        steamvr.running = True
        await_sample(rig, lambda sample: not np.isnan(sample.frame[0, 0]))


def test_without_steamvr_it_says_so(steamvr):
    steamvr.running = False
    with pytest.raises(AvatarError, match="cannot reach SteamVR"), open_rig("openvr"):
        pass
