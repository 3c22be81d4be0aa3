import bz2
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from avatar.body.calibrated import calibrated
from avatar.core.errors import FileError
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, HAND, HEAD, ROLES
from avatar.core.user import User
from avatar.formats.bag import BagWriter, write_bag
from avatar.formats.bag.messages import JOY, STRING, TF, header, serialise, typestore
from avatar.formats.bag.poses import stamped_poses
from avatar.formats.bag.transforms import encode
from avatar.formats.logs.conventions import to_axes
from avatar.formats.read import read_recording
from avatar.formats.user import user_to_yaml
from avatar.geometry.poses import compose, invert
from avatar.limits import learn_limit
from avatar.pipeline import Avatar
from tests.formats import actor
from tests.formats.damage import survivors

START, STEP = 1_800_000_000 * 10**9, 10**7
FRAMES = actor.expected()
USER = User(*actor.SIZE, {"head": (0.1, 0, 0, 0, 0.6, 0, 0.8)})
TURNED = (1, 2, 0, 0, 0, 0.6, 0.8)
POSE = "geometry_msgs/msg/PoseStamped"


def trackers(row, roles=range(8), topic="/avatar/trackers", stamp=None):
    stamp, frame = stamp or START + row * STEP, FRAMES[row % len(FRAMES)]
    data = encode(stamp, "world", [f"a/tracker/{ROLES[k]}" for k in roles], frame[list(roles)])
    return topic, TF, START + row * STEP, data


def calibration(row, user):
    return "/avatar/calibration", STRING, START + row * STEP, serialise(STRING, data=user_to_yaml(user))


def made(kind, *fields):
    return typestore().types[f"geometry_msgs/msg/{kind}"](*fields)


def tf(row, parent, child, pose, topic="/tf"):
    transform = made("Transform", made("Vector3", *pose[:3]), made("Quaternion", *pose[3:]))
    stamped = made("TransformStamped", header(START + row * STEP, parent), child, transform)
    return topic, TF, START + row * STEP, serialise(TF, transforms=[stamped])


def pose_message(row, topic, parent, pose):
    place = made("Pose", made("Point", *pose[:3]), made("Quaternion", *pose[3:]))
    return (
        topic,
        POSE,
        START + row * STEP,
        serialise(POSE, header=header(START + row * STEP, parent), pose=place),
    )


def recorded(path, messages, storage=StoragePlugin.MCAP, compression=None):
    """A bag from another library's writer."""
    bag = Writer(path, version=9, storage_plugin=storage)
    if compression:
        bag.set_compression(compression, CompressionFormat.ZSTD)
    with bag:
        kinds = {topic: kind for topic, kind, _, _ in messages}
        topics = {
            topic: bag.add_connection(topic, kind, typestore=typestore()) for topic, kind in kinds.items()
        }
        for topic, _, stamp, data in messages:
            bag.write(topics[topic], stamp, data)
    return path


@pytest.mark.parametrize("name", ["bag", "bare.mcap"])
def test_a_recording_comes_back(tmp_path, name):
    frames = FRAMES.copy()
    frames[3:6, HAND] = frames[9] = np.nan
    time = np.arange(len(frames)) / 60 + 5 * (np.arange(len(frames)) > 20)
    write_bag(tmp_path / name, Recording(time, frames, USER, np.eye(len(frames), 6)))
    found = read_recording(tmp_path / name)
    np.testing.assert_allclose(found.time, time, atol=1e-9)
    np.testing.assert_array_equal(found.frames, frames)
    np.testing.assert_array_equal(found.buttons, np.eye(len(frames), 6))
    assert found.user == USER
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_any_dropouts_at_any_times_come_back(tmp_path):
    rng, frames = np.random.default_rng(0), np.tile(FRAMES, (12, 1, 1))
    frames[rng.random(frames.shape[:2]) < 0.6] = np.nan
    write_bag(tmp_path / "bag", Recording(np.cumsum(rng.exponential(0.01, len(frames))), frames))
    np.testing.assert_array_equal(read_recording(tmp_path / "bag").frames, frames)


@pytest.fixture
def limited(tmp_path):
    """A user whose wrists may hardly bend."""
    learn_limit(
        Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.2, (200, 3))).as_quat(), side=4
    ).save(tmp_path / "stiff.map")
    return User(*actor.SIZE, limits={"wrist": tmp_path / "stiff.map"})


def test_a_bag_holds_its_limit_maps_and_no_path(tmp_path, limited):
    recording = Recording(np.arange(len(FRAMES)) / 60, FRAMES, limited).withheld()
    wanted = Avatar(limited).solve(recording).elbows
    assert np.abs(wanted - Avatar(User(*actor.SIZE)).solve(recording).elbows).max() > 0.005
    write_bag(tmp_path / "bag", recording)
    (tmp_path / "stiff.map").unlink()
    found = read_recording(tmp_path / "bag")
    np.testing.assert_allclose(Avatar.for_recording(found).solve(found).elbows, wanted, atol=1e-6)
    assert tmp_path.name not in user_to_yaml(found.user)


def test_an_older_bag_takes_its_map_in_or_does_without(tmp_path, limited, caplog):
    bag = recorded(tmp_path / "bag", [calibration(0, limited), trackers(0)])
    assert read_recording(bag).user.limits == {"wrist": (tmp_path / "stiff.map").read_bytes()}
    (tmp_path / "stiff.map").write_text("a secret")
    assert read_recording(bag).user.limits == {}
    (tmp_path / "stiff.map").unlink()
    assert read_recording(bag).user == User(*actor.SIZE)
    assert "no longer a limit map" in caplog.text


def test_another_library_reads_our_bag(tmp_path):
    write_bag(tmp_path / "bag", Recording(np.arange(len(FRAMES)) / 60, FRAMES, USER))
    with AnyReader([tmp_path / "bag"]) as bag:
        messages = [bag.deserialize(data, topic.msgtype) for topic, _, data in bag.messages()]
        assert bag.message_count == len(messages) == len(FRAMES) + 1
        (latched,) = bag.topics["/avatar/calibration"].connections[0].ext.offered_qos_profiles
    assert latched.durability.name == "TRANSIENT_LOCAL"
    hand = messages[-1].transforms[HAND]
    assert (hand.child_frame_id, hand.transform.translation.y) == (
        "avatar/tracker/left_hand",
        FRAMES[-1, HAND, 1],
    )


@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
def test_we_read_another_librarys_bag_whole_or_bare(tmp_path, storage, compression):
    bag = recorded(tmp_path / "bag", [calibration(0, USER), *map(trackers, range(40))], storage, compression)
    for path in (bag, *bag.iterdir()):
        np.testing.assert_array_equal(read_recording(path).frames, FRAMES)
        assert read_recording(path).user == USER


def test_a_split_bag_is_read_in_numerical_order(tmp_path):
    (tmp_path / "split").mkdir()
    for k in range(12):
        (part,) = recorded(tmp_path / f"p{k}", [trackers(k)]).glob("*.mcap")
        part.rename(tmp_path / "split" / f"split_{k}.mcap")
    np.testing.assert_array_equal(read_recording(tmp_path / "split").frames, FRAMES[:12])


def test_a_truncated_database_gives_its_first_frames(tmp_path, caplog):
    (file,) = recorded(tmp_path / "bag", list(map(trackers, range(400))), StoragePlugin.SQLITE3).glob("*.db3")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    frames = read_recording(file).frames
    assert 100 < len(frames) < 400
    np.testing.assert_array_equal(frames[:40], FRAMES)
    assert "cut short" in caplog.text


def test_a_truncated_mcap_gives_every_whole_chunk(tmp_path):
    sizes = []
    with BagWriter(tmp_path / "bag") as bag:
        bag.add_topic("/avatar/trackers", TF)
        for row in range(10):
            bag.write("/avatar/trackers", *trackers(row)[2:])
            bag.flush()
            sizes.append((tmp_path / "bag" / "bag_0.mcap").stat().st_size)
    data = (tmp_path / "bag" / "bag_0.mcap").read_bytes()
    for cut in range(sizes[0], len(data), 97):
        (tmp_path / "cut.mcap").write_bytes(data[:cut])
        frames = read_recording(tmp_path / "cut.mcap").frames
        assert len(frames) >= sum(size <= cut for size in sizes)
        np.testing.assert_array_equal(frames, FRAMES[: len(frames)])


_RECORDER = """
import os, resource, signal, sys
import numpy as np
from avatar.formats.bag import BagWriter
from avatar.formats.bag.transforms import encode
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
with BagWriter(sys.argv[1]) as bag:
    bag.add_topic("/avatar/trackers", "tf2_msgs/msg/TFMessage")
    for row in range(1, 1026):
        bag.write("/avatar/trackers", row, encode(row, "world", ["head"], np.random.rand(1, 7)))
        if row % 50 == 0:
            bag.flush()
            print(row, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize(("room", "status"), [(2**30, -9), (30_000, 1)], ids=["killed", "out of room"])
def test_everything_flushed_survives(tmp_path, room, status):
    run = subprocess.run(
        [sys.executable, "-B", "-c", _RECORDER, tmp_path / "bag", str(room)], capture_output=True
    )
    assert run.returncode == status
    flushed = int(run.stdout.split()[-1])
    assert len(read_recording(tmp_path / "bag")) == flushed
    assert f"message_count: {flushed}\n" in (tmp_path / "bag" / "metadata.yaml").read_text()


def test_a_bag_is_never_overwritten(tmp_path):
    with pytest.raises(FileError, match="never overwritten"):
        BagWriter(tmp_path)


def test_two_drivers_merge_at_the_hands_pace(tmp_path):
    messages = []
    for row in range(20):
        messages += [trackers(row, [CHEST])] * (row % 4 == 0) + [trackers(row, [HEAD, HAND, HAND + 1])]
    frames = read_recording(recorded(tmp_path / "bag", messages)).frames[-20:]
    np.testing.assert_array_equal(frames[:, HAND], FRAMES[:20, HAND])
    np.testing.assert_array_equal(frames[:, CHEST], FRAMES[np.arange(20) // 4 * 4, CHEST])


def test_a_clock_that_jumps_back_starts_a_new_take(tmp_path):
    messages = [trackers(row, stamp=START + row % 10 * STEP) for row in range(20)]
    assert [len(take) for take in read_recording(recorded(tmp_path / "bag", messages)).takes()] == [10, 10]


def test_each_frame_keeps_the_calibration_that_it_had(tmp_path):
    later = replace(USER, offsets={"left_hand": (0, 0.05, 0, 0.6, 0, 0, 0.8)}, world=TURNED)
    messages = [calibration(0, USER), trackers(0), calibration(1, later), trackers(1)]
    frames = calibrated(read_recording(recorded(tmp_path / "bag", messages))).frames
    for row, user in enumerate((USER, later)):
        actor.assert_same_poses(
            frames[row], calibrated(Recording(np.zeros(40), FRAMES, user)).frames[row], 1e-9
        )


def test_a_button_stays_down_while_another_driver_reports_none(tmp_path):
    def joy(row, driver, down):
        buttons = np.array([down, 0], np.int32)
        data = serialise(JOY, header=header(START, driver), axes=np.zeros(0, np.float32), buttons=buttons)
        return "/avatar/buttons", JOY, START + row * STEP, data

    messages = [joy(0, "a", 1), trackers(0), joy(1, "b", 0), trackers(1), joy(2, "a", 0), trackers(2)]
    assert read_recording(recorded(tmp_path / "bag", messages)).buttons[:, 0].tolist() == [1, 1, 0]


@pytest.mark.parametrize("packed", ["file", "chunk", "message"])
def test_a_small_bag_cannot_unpack_to_fill_the_memory(tmp_path, packed):
    zeros, path = bytes(2**27), tmp_path / ("a.mcap.zstd" if packed == "file" else "a.mcap")
    with path.open("wb") as file:
        if packed == "file":
            file.write(zstandard.compress(zeros))
        else:
            writer = McapWriter(file)
            writer.start()
            channel = writer.register_channel("/trackers", "cdr", writer.register_schema(TF, "ros2msg", b""))
            writer.add_message(channel, 1, zeros if packed == "chunk" else zstandard.compress(zeros), 1)
            writer.finish()
    with pytest.raises(FileError, match="limit of 1000 times its size"):
        read_recording(path)


def test_chunks_may_be_compressed_with_lz4(tmp_path):
    with (tmp_path / "a.mcap").open("wb") as file:
        writer = McapWriter(file, compression=CompressionType.LZ4)
        writer.start()
        channel = writer.register_channel("/trackers", "cdr", writer.register_schema(TF, "ros2msg", b""))
        writer.add_message(channel, START, trackers(0)[3], START)
        writer.finish()
    np.testing.assert_array_equal(read_recording(tmp_path / "a.mcap").frames, FRAMES[:1])


def test_a_database_cannot_run_a_query_of_its_own(tmp_path):
    endless = "WITH RECURSIVE t(id, name, type) AS (SELECT 1, 2, 3 UNION ALL SELECT * FROM t) SELECT * FROM t"
    with closing(sqlite3.connect(tmp_path / "a.db3")) as database:
        database.execute(f"CREATE VIEW topics AS {endless} WHERE id = 0")
    with pytest.raises(FileError, match="not a rosbag2 database"):
        read_recording(tmp_path / "a.db3")


def test_a_loop_in_tf_is_refused(tmp_path):
    messages = [tf(0, "a", "left_hand", TURNED), tf(0, "left_hand", "a", TURNED)]
    with pytest.raises(FileError, match="TF has a loop above left_hand"):
        read_recording(recorded(tmp_path / "bag", messages))


def test_two_avatars_need_a_choice(tmp_path):
    bag = recorded(tmp_path / "bag", [trackers(0), trackers(1, topic="/other/trackers")])
    with pytest.raises(FileError, match=r"several avatars: /avatar, /other.*namespace:"):
        read_recording(bag)
    (tmp_path / "bag.roles.yaml").write_text("namespace: /other")
    np.testing.assert_array_equal(read_recording(bag).frames, FRAMES[1:2])


def test_topics_and_tf_frames_can_be_given_roles(tmp_path):
    messages = [tf(0, "map", "room", TURNED, "/tf_static")]
    in_room = compose(invert(TURNED), FRAMES)
    for row, frame in enumerate(in_room):
        messages += [
            pose_message(row, "/hmd", "map", FRAMES[row, HEAD]),
            tf(row, "room", "body", frame[CHEST]),
        ]
        messages += [tf(row, "body", "glove", compose(invert(frame[CHEST]), frame[HAND]))]
    bag = recorded(tmp_path / "bag", messages)
    with pytest.raises(
        FileError, match=r"(?s)bag\.roles\.yaml.*/hmd \(PoseStamped\).*frames are body, glove, room"
    ):
        read_recording(bag)
    (tmp_path / "bag.roles.yaml").write_text("head: /hmd\nchest: body\nleft_hand: glove\n")
    actor.assert_same_poses(read_recording(bag).frames[:, :3], FRAMES[:, :3], 1e-9)
    (tmp_path / "bag.roles.yaml").write_text("head: /hmd\nchest: body\nleft_hand: glove\nworld: room")
    actor.assert_same_poses(read_recording(bag).frames[:, :3], in_room[:, :3], 1e-9)


@pytest.mark.parametrize("scale", [100, 1000])
def test_a_bag_that_is_not_in_metres_is_refused(tmp_path, scale):
    frames = FRAMES * [*[scale] * 3, 1, 1, 1, 1]
    write_bag(tmp_path / "ours", Recording(np.arange(len(frames)) / 60, frames))
    with pytest.raises(FileError, match=r"head and left_hand are .* apart; positions must be in metres"):
        read_recording(tmp_path / "ours")


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_foreign_bag_may_have_usual_names_and_other_axes(tmp_path, scale):
    frames = to_axes(FRAMES, "RUB") * [*[scale] * 3, 1, 1, 1, 1]
    topics = {HEAD: "/vive/hmd/pose", HAND: "/vive/left_controller/pose", HAND + 1: "/controller_right"}
    messages = [
        pose_message(row, topic, "map", frames[row, role])
        for row in range(40)
        for role, topic in topics.items()
    ]
    found = read_recording(recorded(tmp_path / "bag", messages), mounting="none")
    actor.assert_same_poses(found.frames[:, list(topics)], FRAMES[:, list(topics)], 1e-9)


@pytest.mark.parametrize("parent", ["", "a", "map", "odom_1", "base_link"])
@pytest.mark.parametrize("form", ["little", "big", "ros1"])
def test_every_kind_of_pose_is_read_as_another_library_writes_it(parent, form):
    top, vector = header(START + 5, parent), made("Vector3", *TURNED[:3])
    place = made("Pose", made("Point", *TURNED[:3]), made("Quaternion", *TURNED[3:]))
    unsure = made("PoseWithCovariance", place, np.zeros(36))
    twist = made("TwistWithCovariance", made("Twist", vector, vector), np.zeros(36))
    stamped = made("TransformStamped", top, "hand", made("Transform", vector, place.orientation))
    others = [
        typestore().types["nav_msgs/msg/Odometry"](top, "hand", unsure, twist),
        typestore().types[TF]([stamped] * 3),
    ]
    for message in (
        made("PoseStamped", top, place),
        made("PoseWithCovarianceStamped", top, unsure),
        stamped,
        *others,
    ):
        kind = message.__msgtype__
        data = typestore().serialize_cdr(message, kind, little_endian=form != "big")
        data = typestore().cdr_to_ros1(data, kind) if form == "ros1" else data
        found = [
            (stamp, names[0].rstrip(b"\0"), pose)
            for stamp, names, pose in stamped_poses(kind, bytes(data), form == "ros1")
        ]
        assert found == [(START + 5, parent.encode(), TURNED)] * (3 if kind == TF else 1)


def ros1(path, messages, compression=None):
    bag, store = Ros1Writer(path), get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    if compression:
        bag.set_compression(Ros1Writer.CompressionFormat[compression])
    with bag:
        bag.chunk_threshold = 2000
        kinds = {topic: kind for topic, kind, _, _ in messages}
        topics = {topic: bag.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()}
        for topic, kind, stamp, data in messages:
            bag.write(topics[topic], stamp, typestore().cdr_to_ros1(data, kind))
    return path


def head_and_hand(count):
    heads = [pose_message(row, "/head", "map", FRAMES[row, HEAD]) for row in range(count)]
    hands = [tf(row, "/map", "/left_hand", FRAMES[row, HAND]) for row in range(count)]
    return sorted(heads + hands, key=lambda message: message[2])


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros1_bag_is_read_whole_or_up_to_where_it_was_cut(tmp_path, compression, caplog):
    bag = ros1(tmp_path / "a.bag", head_and_hand(40), compression)
    actor.assert_same_poses(read_recording(bag).frames[:, [HEAD, HAND]], FRAMES[:, [HEAD, HAND]], 1e-9)
    data = bag.read_bytes()
    (tmp_path / "a.bag.active").write_bytes(data[: data.rindex(b"compression=") + 100])
    frames = read_recording(tmp_path / "a.bag.active").frames
    assert 20 < len(frames) < 40
    actor.assert_same_poses(frames[:, HAND], FRAMES[: len(frames), HAND], 1e-9)
    assert "not closed properly" in caplog.text


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_damaged_ros1_bags_are_refused_or_in_order(tmp_path, compression):
    bag = ros1(tmp_path / "a.bag", head_and_hand(12), compression)
    for found in survivors(bag, lambda: read_recording(bag), 60):
        assert (np.diff(found.time) >= 0).all()


def test_a_small_ros1_bag_cannot_unpack_to_fill_the_memory(tmp_path):
    header = b"".join(len(field).to_bytes(4, "little") + field for field in (b"op=\5", b"compression=bz2"))
    parts = [len(part).to_bytes(4, "little") + part for part in (header, bz2.compress(bytes(2**23)) * 16)]
    (tmp_path / "a.bag").write_bytes(b"#ROSBAG V2.0\n" + b"".join(parts))
    with pytest.raises(FileError, match="limit of 1000 times its size"):
        read_recording(tmp_path / "a.bag")


def test_devices_that_are_not_yet_aligned_are_no_wrong_unit(tmp_path):
    frames = FRAMES.copy()
    frames[:, HEAD, 0] += 6
    write_bag(tmp_path / "bag", Recording(np.arange(len(frames)) / 60, frames))
    np.testing.assert_array_equal(read_recording(tmp_path / "bag").frames, frames)


def test_an_absurd_pose_is_lost(tmp_path):
    poses = [TURNED, (1e200, *TURNED[1:]), (*TURNED[:6], 1e200)]
    bag = recorded(tmp_path / "bag", [tf(row, "map", "left_hand", pose) for row, pose in enumerate(poses)])
    assert np.isnan(read_recording(bag).frames[:, HAND]).all(axis=1).tolist() == [False, True, True]


def test_a_bag_of_tf_alone_needs_no_roles_and_loses_stale_poses(tmp_path):
    messages = [tf(0, "world", "avatar/tracker/head", FRAMES[0, HEAD]), tf(0, "world", "avatar/head", TURNED)]
    messages += [tf(row, "world", "avatar/tracker/left_hand", FRAMES[row, HAND]) for row in range(40)]
    frames = read_recording(recorded(tmp_path / "bag", messages)).frames
    np.testing.assert_allclose(frames[:, HAND], FRAMES[:, HAND], atol=1e-12)
    np.testing.assert_allclose(frames[20, HEAD], FRAMES[0, HEAD], atol=1e-12)
    assert np.isnan(frames[30:, HEAD]).all()


@pytest.mark.parametrize("storage", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
@pytest.mark.parametrize("foreign", [False, True])
def test_damaged_bags_are_refused_or_in_order(tmp_path, storage, foreign):
    ours = [calibration(0, USER), *map(trackers, range(5))]
    theirs = [
        pose_message(0, "/head", "map", TURNED),
        *(tf(row, "map", "left_hand", TURNED) for row in range(5)),
    ]
    bag = recorded(tmp_path / "bag", theirs if foreign else ours, storage)
    (file,) = bag.glob("bag*")
    for found in survivors(file, lambda: read_recording(file)):
        assert (np.diff(found.time) >= 0).all()


@pytest.mark.parametrize(
    ("name", "count"), [("jazzy-mcap", 214), ("jazzy-sqlite3", 320), ("pose-stamped", 1565)]
)
def test_real_bags_with_a_roles_file(shared_data, tmp_path, name, count):
    (tmp_path / "bag").symlink_to(shared_data / "formats" / "bags" / name)
    (tmp_path / "bag.roles.yaml").write_text("right_hand: /pose")
    assert np.isfinite(read_recording(tmp_path / "bag").frames[:, HAND + 1, 0]).sum() == count


def test_a_real_bag_without_poses_lists_its_topics(shared_data):
    with pytest.raises(FileError, match=r"Its topics are AAA \(String\), BBB"):
        read_recording(shared_data / "formats" / "bags" / "split-no-poses")
