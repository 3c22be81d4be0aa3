"""Several drivers at once, their settings, and their default offsets."""

import json
import time
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from avatar.core.errors import AvatarError
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY, compose, invert
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.device import Device
from avatar.trackers.mounting import GRIPS, SENSORS, Mounting, exactly, offset
from avatar.trackers.rig import open_rig
from tests.trackers.emulators import Liberty
from tests.trackers.motion import assert_same, until, waving
from tests.trackers.senders import exchange, page_socket, webxr_message


def test_a_magnetic_tracker_in_another_frame_adds_the_chest_to_a_headset(tmp_path):
    sent, T_shared_transmitter = waving(1), offset(-1.0, 0.2, 0.8, yaw=20)
    with Liberty(tmp_path, compose(invert(T_shared_transmitter), sent)) as liberty:
        (tmp_path / "rig.yaml").write_text(
            f"/**/liberty_tracker:\n  ros__parameters:\n    port: {liberty.port}\n    roles: [chest]\n"
            f"    transform: {list(T_shared_transmitter)}\n"
            "/**/elbow_predictor:\n  ros__parameters:\n    method: rule\n"
        )
        with open_rig("webxr,liberty", 0, params=tmp_path / "rig.yaml") as rig:
            with page_socket(rig.devices["webxr"].driver.server.port) as page:

                def whole():
                    exchange(page, webxr_message(time.monotonic(), sent[0], buttons=(0, 0, 1, 0, 0, 0)))
                    return next((each for each in rig.read() if not np.isnan(each.frame[:4]).any()), None)

                sample = until(whole)
            assert_same(sample.frame, sent[0])
            assert sample.buttons == (0, 0, 1, 0, 0, 0)
            assert rig.mounting == GRIPS | exactly("head") | SENSORS.only(["chest"])
            assert [role.role for role in rig.report()] == ["head", "left_hand", "right_hand", "chest"]


def test_an_alignment_is_dropped_when_the_headsets_origin_is_another(tmp_path):
    sent = waving(1)
    with Liberty(tmp_path, sent) as liberty:

        def session(saved, *origins):
            """Whether the chest is used after the headset's `origins`, the status, and what to save."""
            options = [f"port={liberty.port}", "roles=chest", "transform=0,0,0.1,0,0,0,1", f"origins={saved}"]
            with open_rig("webxr,liberty", 0, [f"liberty.{option}" for option in options]) as rig:
                with page_socket(rig.devices["webxr"].driver.server.port) as page:
                    for origin in origins:

                        def settled(origin=origin):
                            exchange(page, webxr_message(time.monotonic(), sent[0], origin=origin))
                            frames = [each.frame for each in rig.read() if not np.isnan(each.frame[0, 0])]
                            stale = "not used" in rig.status
                            return frames and np.isnan(frames[-1][1, 0]) == stale and frames

                        chest = until(settled)[-1][1, 0]
                return not np.isnan(chest), rig.status, rig.origins

        used, status, saved = session("", 0.25)
        assert used
        assert "has no `origins`" in status
        assert session(saved, 0.25) == (True, "", saved)
        for used, status, _ in (session(saved, 0.5), session(saved, 0.25, 0.5), session("", 0.25, 0.5)):
            assert not used
            assert "liberty: not used, since webxr's origin has moved" in status


@pytest.mark.parametrize(
    ("driver", "option", "message"),
    [
        ("fasttrack", "", "no driver 'fasttrack'; the drivers are fastrak"),
        ("fastrak", "baud", "must be key=value"),
        ("fastrak", "vmc.port=1", "must be key=value"),
        ("fastrak", "buad=9600", "no setting 'buad'; it has .*baud"),
        ("fastrak", "baud=fast", "must be a whole number"),
        ("fastrak", "stations=head,nose", "must be one of"),
        ("fastrak", "stations=head,head", "none twice"),
        ("fastrak", "stations=none,none,none,none,head", "at most 4"),
        ("fastrak", "transform=0,0,1", "unit quaternion"),
        ("fastrak", "transform=nan,0,0,0,0,0,1", "must be a number"),
        ("flock", "range=40", "36, 72 or 144"),
        ("vmc", "port=70000", "from 0 to 65535"),
    ],
)
def test_a_bad_setting_says_what_would_do(driver, option, message):
    with pytest.raises(AvatarError, match=message):
        make_drivers([driver], [option])


def test_a_misspelt_key_in_a_file_names_its_line(tmp_path):
    (tmp_path / "rig.yaml").write_text("/**/flock_tracker:\n  ros__parameters:\n    hemispere: below\n")
    with pytest.raises(AvatarError, match=r"rig\.yaml, line 3: .*did you mean hemisphere"):
        make_drivers(["flock"], params=tmp_path / "rig.yaml")
    with pytest.raises(AvatarError, match=r"no settings under /\*\*/fastrak_tracker"):
        make_drivers(["fastrak"], params=tmp_path / "rig.yaml")


def test_a_parameter_file_may_use_wildcards_and_nested_namespaces(tmp_path):
    (tmp_path / "rig.yaml").write_text(
        "/**: {ros__parameters: {baud: 9600, method: rule}}\n"
        "lab: {avatar: {flock_tracker: {ros__parameters: {range: 72}}, other: {ros__parameters: {baud: 1}}}}"
    )
    flock = make_drivers(["flock"], params=tmp_path / "rig.yaml")["flock"].settings
    assert (flock.baud, flock.range) == (9600, 72)


def test_defaults_fill_in_only_what_the_user_lacks():
    own = offset(0.01, 0.02, 0.03)
    user = User(0.2, 0.3, 0.25, offsets={"head": own, "left_hand": own})
    mounting = Mounting.from_text((GRIPS | exactly("head")).to_text())
    expected = {"head": IDENTITY, "left_hand": own, "right_hand": GRIPS.offsets["right_hand"]}
    assert mounting.applied_to(user).offsets == expected
    assert (mounting | SENSORS).applied_to(user).offsets["head"] == own
    with pytest.raises(AvatarError, match="version"):
        Mounting.from_text('{"version": 2}')


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["head", "nose"]) | st.just(IDENTITY),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.sampled_from(["head", "nose"]), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, database=None)
@given(JSON, JSON)
@example(IDENTITY, ["head"])
@example(5, [])
@example([0] * 7, [])
def test_any_mounting_message_is_usable_or_refused(head, exact):
    with suppress(AvatarError):
        mounting = Mounting.from_text(json.dumps({"version": 1, "offsets": {"head": head}, "exact": exact}))
        assert np.linalg.norm(mounting.offsets["head"][3:]) == pytest.approx(1, abs=0.02)
        assert mounting.exact <= {"head"}


def test_a_device_that_cannot_start_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "avatar").mkdir()
    (tmp_path / "avatar" / "webxr.pem").write_text("spoilt")
    device = Device(make_drivers(["webxr"], ["port=0", "secure=true"])["webxr"])
    assert device.read() == []
    assert "webxr.pem: must be a PEM file" in device.status
