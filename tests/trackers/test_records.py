"""The decoders on bytes worked out from the formats, and on arbitrary bytes."""

import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.trackers.catalogue import make_drivers
from avatar.trackers.cycle import Cycle

# Station 1 at (11, -20, 5) in, with w x y z = (0.8, 0.2, -0.4, 0.4) and its button down.
FLOATS = "00003041 0000a0c1 0000a040 cdcc4c3f cdcc4c3e cdccccbe cdcccc3e"
EXPECTED = (0.2794, 0.508, -0.127, 0.2, 0.4, -0.4, 0.8)
RECORDS = {
    "fastrak": bytes.fromhex(f"30 31 20 {FLOATS} 20 31 0d 0a"),
    "liberty": bytes.fromhex(f"4c 59 01 43 00 00 2400 {FLOATS} e8030000 01000000"),
    # In 8192ths of full scale: 2503, -4551, 1138, then the conjugate 6554, -1638, 3277, -3277.
    "flock": bytes.fromhex("c713 395c 7208 1a33 1a73 4d19 3366 10 01"),
}
serial_kinds = pytest.mark.parametrize("name", RECORDS)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def decoder(name, *options):
    return make_drivers([name], [*options, *["stations=left_hand"] * (name in RECORDS)])[name]


@serial_kinds
def test_the_worked_example(name):
    (sample,) = decoder(name).feed(RECORDS[name], 0.0)
    np.testing.assert_allclose(sample.frame[2], EXPECTED, atol=1e-4)
    assert sample.buttons == (1, 0, 0, 0, 0, 0)


def test_flock_words_scale_with_the_range():
    record = bytes.fromhex("8020 0060 0000 7f3f 0000 0000 0000 01")  # half scale, minus half scale, zero
    for inches in (36, 72):
        (sample,) = decoder("flock", f"range={inches}").feed(record, 0.0)
        np.testing.assert_allclose(
            sample.frame[2], (0.0127 * inches, 0.0127 * inches, 0, 0, 0, 0, 1), atol=2e-4
        )


def test_fastrak_floats_may_hold_a_line_end():
    record = RECORDS["fastrak"].replace(bytes.fromhex("00003041"), b"\r\n\x30\x41")
    assert len(decoder("fastrak").feed(3 * record, 0.0)) == 3


@pytest.mark.parametrize("name", ["fastrak", "liberty"])
@pytest.mark.parametrize(
    "numbers", [(1, 2, 3, 0, 0, 0, 0), (np.nan, 2, 3, 1, 0, 0, 0), (1e9, 2, 3, 1, 0, 0, 0)]
)
def test_a_well_framed_record_of_nonsense_is_dropped(name, numbers):
    record = RECORDS[name].replace(bytes.fromhex(FLOATS), struct.pack("<7f", *numbers))
    assert decoder(name).feed(record, 0.0) == []


def junk(record):
    """Arbitrary bytes, mixed with pieces of a real record so that they often look like one."""
    ends = st.integers(0, len(record))
    pieces = st.builds(lambda start, end: record[start:end], ends | st.just(0), ends)
    return st.lists(st.binary(max_size=60) | pieces, max_size=12).map(b"".join)


@serial_kinds
@seeded
@given(st.data())
def test_any_bytes_give_only_sound_poses_however_they_are_split(name, data):
    stream = data.draw(junk(RECORDS[name])) + 3 * RECORDS[name]
    size = data.draw(st.integers(1, 50))
    whole, split = decoder(name).feed(stream, 0.0), decoder(name)
    pieces = [
        sample for at in range(0, len(stream), size) for sample in split.feed(stream[at : at + size], 0.0)
    ]
    np.testing.assert_array_equal([s.frame for s in whole], [s.frame for s in pieces])

    poses = np.array([sample.frame[2] for sample in whole])
    poses = poses[~np.isnan(poses).all(axis=1)]
    assert len(poses) >= 3
    assert np.all(np.abs(poses[:, :3]) < 11)
    np.testing.assert_allclose(np.linalg.norm(poses[:, 3:], axis=1), 1, atol=0.011)
    np.testing.assert_allclose(poses[-1], EXPECTED, atol=1e-4)


def test_a_vmc_message_worked_out_by_hand():
    floats = bytes.fromhex("3f800000 40000000 40400000 3e4ccccd becccccd 3ecccccd 3f4ccccd")
    message = b"/VMC/Ext/Hmd/Pos\0\0\0\0,sfffffff\0\0\0head\0\0\0\0" + floats
    driver = decoder("vmc")
    sample, _ = driver.feed(message, 0.0) + driver.feed(message, 0.0)
    np.testing.assert_allclose(sample.frame[0], (3, -1, 2, -0.4, 0.2, 0.4, 0.8), atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_a_signalling_nan_in_a_bone_loses_it_quietly():
    message = b"/VMC/Ext/Bone/Pos\0\0\0,sfffffff\0\0\0Hips\0\0\0\0" + bytes.fromhex("7fa00000") * 7
    driver = decoder("vmc")
    sample, _ = driver.feed(message, 0.0) + driver.feed(message, 0.0)
    assert np.isnan(sample.frame).all()


def test_a_source_that_never_repeats_a_name_cannot_fill_the_memory():
    cycle = Cycle()
    assert max(len(done) for name in range(5000) for done in cycle.add({name: None})) == 1001


VMC = b"#bundle\0" + bytes(8)
for address, name in [(b"Con/Pos\0", b"A"), (b"Con/Pos\0", b"B"), (b"Bone/Pos", b"Hips\0")]:
    element = b"/VMC/Ext/%b\0\0\0,sfffffff\0\0\0%b\0\0\0" % (address, name)
    VMC += struct.pack(f">i{len(element)}s7f", len(element) + 28, element, 1, 2, 3, 0, 0, 0, 1)


def test_a_garbled_bundle_is_reported_and_does_not_hang():
    driver = decoder("vmc")
    assert driver.feed(VMC[:16] + struct.pack(">i", -4) + b"\xff" * 8, 0.0) == []
    assert driver.complaint[0] == "a datagram is not OSC"


@pytest.mark.parametrize(
    ("name", "packets"), [("vmc", junk(VMC)), ("webxr", st.binary(min_size=312, max_size=312) | st.binary())]
)
@seeded
@given(st.data())
def test_any_packets_give_well_formed_samples(name, packets, data):
    driver, last = decoder(name), -np.inf
    for now, packet in enumerate(data.draw(st.lists(packets, max_size=6))):
        for time, frame, buttons in driver.feed(packet, now / 10):
            assert last <= time <= now / 10
            assert frame.shape == (8, 7)
            assert all(0 <= button <= 1 for button in buttons)
            last = time
