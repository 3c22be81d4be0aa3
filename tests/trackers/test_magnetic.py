"""The serial drivers against emulators on pseudo-terminals."""

import time
from itertools import pairwise

import numpy as np
import pytest

from avatar.core.errors import AvatarError
from avatar.core.roles import BUTTONS, ROLES
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.drivers import magnetic
from avatar.trackers.rig import open_rig
from tests.trackers import emulators
from tests.trackers.motion import assert_same, await_sample, collect, difference, frames_of, until, waving

KINDS = {"fastrak": emulators.Fastrak, "liberty": emulators.Liberty, "flock": emulators.Flock}
every_kind = pytest.mark.parametrize("name", KINDS)


def rig_for(name, device, *options):
    return open_rig(name, device.port, [*options, *["settle=0", "wake=0"] * (name == "flock")])


@every_kind
def test_frames_arrive_whole_however_the_bytes_are_split(name, tmp_path):
    random, sent = np.random.default_rng(0), waving()

    def split(_, records):
        data = b"".join(records)
        edges = [0, *sorted(random.integers(0, len(data), 5)), len(data)]
        return [data[start:end] for start, end in pairwise(edges)]

    with KINDS[name](tmp_path, sent, spoil=split) as device:
        with rig_for(name, device) as rig:
            samples = collect(rig, len(sent))
        until(lambda: not device.streaming)
    assert_same(frames_of(samples), sent)
    assert np.all(np.diff([sample.time for sample in samples]) > 0)


@every_kind
def test_noise_costs_only_the_records_that_it_touches(name, tmp_path):
    random, sent = np.random.default_rng(1), waving(120)

    def spoil(index, records):
        victim = index // 3 % 4
        if index % 3 == 1:
            records[victim] = random.bytes(random.integers(1, 90)) + records[victim]
        elif index % 3 == 2:
            records[victim] = records[victim][: random.integers(1, len(records[victim]) - 4)]
        return [b"".join(records)]

    with KINDS[name](tmp_path, sent, spoil=spoil) as device, rig_for(name, device) as rig:
        got = frames_of(collect(rig, len(sent)))
    for index in range(2, len(sent), 3):
        sent[index, index // 3 % 4] = np.nan
    assert_same(got, sent)


@every_kind
def test_crossing_the_hemisphere_and_back_does_not_flip_a_sensor(name, tmp_path):
    sent = waving()
    sent[:, 2, 0] = 0.3 * np.cos(np.linspace(0, 3 * np.pi, len(sent)))
    with KINDS[name](tmp_path, sent) as device, rig_for(name, device) as rig:
        assert_same(frames_of(collect(rig, len(sent))), sent)


def test_a_sensor_that_was_lost_on_the_far_side_comes_back_where_the_others_are(tmp_path):
    device, driver = emulators.Liberty(tmp_path, waving(1)), make_drivers(["liberty"])["liberty"]
    device.power_cycle()
    for command in (b"F1\r", b"U0\r", b"O*,2,7,8,10\r"):
        device.obey(command)
    sent = np.repeat(waving(1), 200, axis=0)
    sent[:, :4, 0] -= np.minimum(np.arange(200) / 100, 1.0)[:, None]  # all walk past the transmitter
    sent[:, :4, 1] += 0.5
    for index, frame in enumerate(sent):
        records = device.cycle(frame)
        del records[1 : 1 + (110 < index < 190)]
        samples = driver.feed(b"".join(records), index / 50)
    assert_same(samples[-1].frame, sent[-1])


def test_a_flock_is_given_time_to_start_up(tmp_path):
    class Waking(emulators.Flock):
        def obey(self, command):
            if time.monotonic() > opened + 1.9:
                super().obey(command)

    with Waking(tmp_path, waving(1)) as device:
        rig, opened = open_rig("flock", device.port, ["settle=0"]), time.monotonic()
        with rig:
            until(lambda: device.streaming)
            assert b"B" not in device.heard[1:]  # so it was not set up a second time
            assert_same(frames_of(collect(rig, 1)), waving(1))


@every_kind
def test_an_overhead_transmitter_and_the_training_stations(name, tmp_path):
    stations = ("head", "chest", "right_elbow", "right_hand")
    sent = waving(10)
    sent[..., :3] -= (0.45, 0, 0.65)
    sent[:, [2, ROLES.index("right_elbow")]] = sent[:, [ROLES.index("right_elbow"), 2]]
    options = ("hemisphere=below", f"stations={','.join(stations)}")
    with KINDS[name](tmp_path, sent, stations) as device, rig_for(name, device, *options) as rig:
        assert_same(frames_of(collect(rig, len(sent))), sent)
        assert set(rig.mounting.offsets) == set(stations)


@every_kind
def test_it_reconnects_after_the_cable_is_pulled(name, tmp_path):
    sent = waving(1)
    with KINDS[name](tmp_path, sent) as device, rig_for(name, device) as rig:
        collect(rig, 3)
        device.unplug()
        await_sample(rig, lambda sample: np.isnan(sample.frame).all())
        until(lambda: "cannot open" in rig.status and {role.state for role in rig.report()} == {"lost"})
        device.plug()
        assert_same(frames_of(collect(rig, 1)), sent)
        until(lambda: not rig.status and {role.state for role in rig.report()} == {"ok"})


def test_a_unit_that_was_switched_off_and_on_is_set_up_again(tmp_path, monkeypatch):
    monkeypatch.setattr(magnetic, "_SILENCE", 0.5)
    with emulators.Liberty(tmp_path, waving(1)) as device, rig_for("liberty", device) as rig:
        collect(rig, 3)
        device.power_cycle()
        await_sample(rig, lambda sample: np.isnan(sample.frame).all())
        await_sample(rig, lambda sample: not np.isnan(sample.frame[:4]).any())


def test_fastrak_errors_are_reported_and_their_sound_poses_kept(tmp_path):
    def spoil(index, records):
        records[2] = records[2][:2] + b"k" + records[2][3:]
        return [b"2 E*ERROR*Q*ERROR* EC-99*PS0*FL0*ST0\r\n" * (index == 3), *records]

    sent = waving(10)
    with emulators.Fastrak(tmp_path, sent, spoil=spoil) as device, rig_for("fastrak", device) as rig:
        assert_same(frames_of(collect(rig, len(sent))), sent)
        until(lambda: rig.status == "fastrak: station 3: weak signal")
    assert b"e1,0\r" in device.heard
    assert not {*b"W\x0b"} & {*device.heard}


def test_a_liberty_with_a_dead_coil_loses_that_pose(tmp_path):
    def spoil(_, records):
        records[1] = records[1][:4] + b"a" + records[1][5:]
        return [b"LY\x01Z\x01\0\x0f\0Invalid command", *records]

    sent = waving(10)
    with emulators.Liberty(tmp_path, sent, spoil=spoil) as device, rig_for("liberty", device) as rig:
        got = frames_of(collect(rig, len(sent)))
        until(lambda: "source coil" in rig.status)
    assert np.isnan(got[:, 1]).all()
    assert difference(got, sent)[:, [0, 2, 3]].max() < 1e-5


def test_a_flock_sensor_beyond_the_range_is_lost_and_not_clipped(tmp_path):
    sent = waving(1)
    sent[0, 3, 0] = 1.2
    with emulators.Flock(tmp_path, sent) as device:
        with rig_for("flock", device) as rig:
            assert np.isnan(collect(rig, 1)[0].frame[3]).all()
            until(lambda: "beyond the range of 36 inches" in rig.status)
        with rig_for("flock", device, "range=72") as rig:
            assert_same(frames_of(collect(rig, 1)), sent)


def test_an_extended_range_controller_takes_the_first_address(tmp_path):
    sent = waving(10)
    sent[..., 0] += 2.0
    with emulators.ExtendedFlock(tmp_path, sent) as device, rig_for("flock", device) as rig:
        assert_same(frames_of(collect(rig, len(sent))), sent)


def test_a_patriot_gives_frames_from_its_two_sensors(tmp_path):
    sent = waving(10)
    with emulators.Patriot(tmp_path, sent, ROLES[:2]) as device, rig_for("liberty", device) as rig:
        got = frames_of(collect(rig, len(sent)))
        assert [role.state for role in rig.report()][2:] == ["missing", "missing"]
    assert difference(got, sent)[:, :2].max() < 1e-5


@pytest.mark.parametrize(
    ("name", "down", "expected"),
    [
        ("fastrak", {1: 1}, {"right_trigger"}),
        ("liberty", {3: 1}, {"left_trigger"}),
        ("flock", {3: 48, 4: 112}, {"left_thumb", "right_grip"}),
    ],
)
def test_buttons(name, down, expected, tmp_path):
    with KINDS[name](tmp_path, waving(1)) as device, rig_for(name, device) as rig:
        device.button = down
        await_sample(rig, lambda sample: sample.buttons == tuple(name in expected for name in BUTTONS))
        device.button = {}
        await_sample(rig, lambda sample: not any(sample.buttons))


def test_a_port_that_cannot_be_used_says_why(tmp_path):
    with pytest.raises(AvatarError, match="No such file"), open_rig("fastrak", tmp_path / "absent"):
        pass
    (tmp_path / "plain").touch()
    with pytest.raises(AvatarError, match="not a serial port"), open_rig("fastrak", tmp_path / "plain"):
        pass
    with emulators.Liberty(tmp_path, waving(1)) as device, rig_for("liberty", device):
        until(lambda: device.streaming)
        with pytest.raises(AvatarError, match="Another program"), rig_for("liberty", device):
            pass
        assert device.streaming
