import contextlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rosbags.typesys import Stores, get_typestore

from avatar.core.errors import AvatarError
from avatar.core.recording import empty_frames
from avatar.core.roles import ROLES
from avatar.formats.bag.transforms import decode, encode, encode_all

CHILDREN = [f"avatar/{'estimate' if row % 2 else 'target'}/{role}" for row, role in enumerate(ROLES)]
FRAME = np.arange(56.0).reshape(8, 7)
MESSAGE = encode(1_700_000_000_123_456_789, "avatar/world", CHILDREN, FRAME)


def test_an_independent_library_writes_the_same_bytes():
    store = get_typestore(Stores.ROS2_JAZZY)
    message = store.deserialize_cdr(MESSAGE, "tf2_msgs/msg/TFMessage")
    assert [transform.child_frame_id for transform in message.transforms] == CHILDREN
    assert message.transforms[7].transform.rotation.w == 55.0
    assert message.transforms[7].header.stamp.nanosec == 123_456_789
    assert bytes(store.serialize_cdr(message, "tf2_msgs/msg/TFMessage")) == MESSAGE


def test_estimates_are_read_but_do_not_count_as_tracked():
    stamp, frame, tracked = decode(MESSAGE)
    assert stamp == 1_700_000_000_123_456_789
    assert_array_equal(frame, FRAME)
    assert tracked.tolist() == [True, False] * 4


def test_a_message_with_no_role_has_no_stamp():
    stamp, frame, tracked = decode(encode(5, "world", CHILDREN, empty_frames()))
    assert stamp is None
    assert np.isnan(frame).all()
    assert not tracked.any()


def test_every_truncation_is_refused():
    for length in range(len(MESSAGE)):
        with pytest.raises(AvatarError):
            decode(MESSAGE[:length])


def test_damaged_bytes_give_a_frame_or_our_error():
    random, read = np.random.default_rng(0), 0
    for _ in range(3000):
        data = np.frombuffer(MESSAGE, np.uint8).copy()
        data[random.integers(len(data), size=4)] = random.integers(256, size=4)
        with contextlib.suppress(AvatarError):
            read += decode(data.tobytes())[1].shape == (8, 7)
    assert 0 < read < 3000


def test_messages_of_one_length_may_hold_different_roles():
    pose = np.array([[1, 2, 3, 0, 0, 0, 1.0]])
    messages = [encode(7, "world", [name], pose) for name in ("a/left_elbow", "a/right_hand", "a/other_hand")]
    assert len(set(map(len, messages))) == 1
    for data, rows in zip(messages * 2, [[4], [3], []] * 2, strict=True):
        stamp, frame, tracked = decode(data)
        assert np.flatnonzero(np.isfinite(frame[:, 0])).tolist() == np.flatnonzero(tracked).tolist() == rows
        assert stamp == (7 if rows else None)
        tracked.fill(True)  # The caller owns what it is given.


def test_many_frames_at_once_give_the_same_bytes_as_one_at_a_time():
    frames = np.random.default_rng(0).normal(size=(5000, 8, 7))
    frames[20:60, 0], frames[40:43, 3], frames[100:130] = np.nan, np.nan, np.nan
    stamps = list(range(1_700_000_000_123_456_789, 2**62, 10**9 // 60)[: len(frames)])
    expected = [encode(stamp, "world", CHILDREN, frame) for stamp, frame in zip(stamps, frames, strict=True)]
    assert list(encode_all(stamps, "world", CHILDREN, frames)) == expected
