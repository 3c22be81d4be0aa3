"""The VMC driver over real UDP, with python-osc as the sender."""

import numpy as np
import pytest

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.user import User
from avatar.geometry.poses import compose, pose
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.drivers.vmc.names import SLIMEVR
from avatar.trackers.mounting import VIVE, exactly
from avatar.trackers.rig import open_rig
from tests.trackers.motion import assert_same, await_sample, collect, frames_of, until, waving
from tests.trackers.senders import bundle, message, placed, send_udp, skeleton, slimevr

SENT = waving(50)[:20]


def received(packets, count, *options):
    with open_rig("vmc", 0, options) as rig:
        send_udp(rig.devices["vmc"].driver.port, *packets)
        return collect(rig, count), rig


@pytest.mark.parametrize(
    "pack",
    [
        lambda frame: [bundle(message("T", 1.5), message("OK", 1), *skeleton(SENT[0]), *slimevr(frame))],
        lambda frame: [bundle(bundle(*slimevr(frame)[:2]), bundle(*slimevr(frame)[2:]))],
        lambda frame: [bundle(*slimevr(frame)[:1]), bundle(*slimevr(frame)[1:])],
        lambda frame: [*slimevr(frame), message("Blend/Apply")],
        lambda frame: [bundle(*skeleton(frame))],
    ],
    ids=["devices before bones", "nested", "two bundles", "lone messages", "bones alone"],
)
def test_each_way_of_sending_gives_whole_frames(pack):
    samples, _ = received([packet for frame in SENT for packet in pack(frame)], len(SENT))
    assert_same(frames_of(samples), SENT, 1e-5)


@pytest.mark.parametrize("order", [1, -1])
def test_real_scale_is_preferred_and_extra_arguments_are_ignored(order):
    both = [placed("Hmd/Pos/Local", "LHR-1", SENT[0, 0], 7, "more"), placed("Hmd/Pos", "LHR-1", SENT[9, 0])]
    (sample,), _ = received([bundle(*both[::order])], 1)
    assert_same(sample.frame[0], SENT[0, 0], 1e-5)


def test_controllers_with_serial_numbers_are_told_apart_by_the_way_the_head_faces():
    frame = SENT[0].copy()
    frame[0, 3:], frame[1] = (0, 0, 0, 1), np.nan
    frame = compose(pose(orientation=(0, 0, 1, 0)), frame)
    devices = [("Con/Pos", "LHR-B", frame[3]), ("Con/Pos", "LHR-A", frame[2]), ("Hmd/Pos", "LHR-C", frame[0])]
    (sample,), rig = received([bundle(*(placed(*device) for device in devices))], 1)
    assert_same(sample.frame, frame, 1e-5)
    assert rig.mounting.exact == {"head"}


def slimevr_standing():
    """Its default skeleton, with hanging arms, under a headset at 1.6 m."""
    points = {"HEAD": (-0.1, 0, 1.5), "CHEST": (-0.1, 0, 1.18)}
    for side, y in (("LEFT", 0.175), ("RIGHT", -0.175)):
        points |= {f"{side}_ELBOW": (-0.1, y, 1.16), f"{side}_HAND": (0.03, y, 0.865)}
    kinds = {"HEAD": "Hmd", "HAND": "Con"}
    return [
        placed(f"{kinds.get(name[-4:], 'Tra')}/Pos", f"human://{name}", pose(at))
        for name, at in points.items()
    ]


def test_slimevrs_points_are_moved_onto_the_body_and_its_elbows_must_be_chosen():
    (sample,), rig = received([bundle(*slimevr_standing())], 1, "right_elbow=human://RIGHT_ELBOW")
    body = calibrated(Recording(np.zeros(1), sample.frame[None], rig.mounting.applied_to(User.from_height())))
    eyes, between_shoulders, lost = (0, 0, 1.6), (-0.1, 0, 1.42), [np.nan] * 3
    expected = [eyes, between_shoulders, (-0.1, 0.175, 0.9), (-0.1, -0.175, 0.9), lost, (-0.1, -0.175, 1.16)]
    np.testing.assert_allclose(body.frames[0, :6, :3], expected, atol=1e-5)
    assert not rig.mounting.exact


def test_the_devices_that_slimevr_forwards_count_before_its_own_points_even_when_lost():
    head, left, right = pose((0, 0, 1.6)), pose((0.4, 0.2, 1.3)), pose((0.4, -0.2, 1.3))
    real = [
        placed("Hmd/Pos", "LHR-1", head),
        placed("Con/Pos", "LHR-2", right),
        placed("Con/Pos", "LHR-3", left),
    ]
    own, driver = [*skeleton(SENT[0]), *slimevr_standing()], make_drivers(["vmc"])["vmc"]

    def last(now, *contents):
        return [sample for _ in range(3) for sample in driver.feed(bundle(*contents).dgram, now)][-1].frame

    assert last(0.0, *own)[2, 2] == pytest.approx(0.865)
    assert_same(last(0.1, *own, *real)[[0, 2, 3]], np.array([head, left, right]))
    assert driver.mounting == VIVE.only(["left_hand", "right_hand"]) | exactly("head") | SLIMEVR.only(
        ["chest"]
    )
    assert np.isnan(last(5.0, *own, real[0])[2:4]).all()


def test_names_can_be_chosen():
    packet = bundle(*(placed("Tra/Pos", f"LHR-{row}", SENT[0, row]) for row in range(4)))
    names = ("head=LHR-0", "chest=LHR-1", "left_hand=LHR-2", "right_hand=LHR-3")
    assert_same(received([packet], 1, *names)[0][0].frame, SENT[0], 1e-5)
    with open_rig("vmc", 0) as rig:
        until(lambda: send_udp(rig.devices["vmc"].driver.port, packet) or "'LHR-0', 'LHR-1'" in rig.status)


def test_a_button_stays_down_until_it_is_released():
    def button(state, name, left, touch=0):
        return message("Con", state, name, left, touch, 0, 0.0, 0.0, 0.0)

    events = [button(1, "ClickTrigger", 1), button(1, "ClickAbutton", 0), button(1, "TouchTrigger", 0, 1)]
    with open_rig("vmc", 0) as rig:
        port, frame = rig.devices["vmc"].driver.port, bundle(*slimevr(SENT[0]))
        send_udp(port, *events, frame, frame)
        assert [sample.buttons for sample in collect(rig, 2)] == [(1, 0, 0, 0, 0, 1)] * 2
        send_udp(port, button(0, "ClickTrigger", 1), frame)
        await_sample(rig, lambda sample: sample.buttons == (0, 0, 0, 0, 0, 1))


def test_nonsense_is_kept_from_the_body_and_counted():
    frames = [slimevr(frame) for frame in SENT[:6]]
    frames[2][0] = message("Hmd/Pos", "human://HEAD", *[0.0] * 7)
    frames[3][2] = message("Con/Pos", "human://LEFT_HAND", float("nan"), *[0.0] * 5, 1.0)
    samples, rig = received([bundle(*frame) for frame in frames], 6)
    expected = SENT[:6].copy()
    expected[[2, 3], [0, 2]] = np.nan
    assert_same(frames_of(samples), expected, 1e-5)
    assert [role.rejected for role in rig.report()] == [1, 0, 1, 0]


def test_it_listens_on_loopback_and_says_when_the_port_is_taken():
    with open_rig("vmc", 0) as rig:
        port = rig.devices["vmc"].driver.port
        with (
            pytest.raises(AvatarError, match=f"127.0.0.1:{port}: Address already in use"),
            open_rig("vmc", port),
        ):
            pass
