"""Generated files of every kind that the commands read, at any length. As a program: FOLDER SCALE."""

import struct
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from avatar.core.roles import HAND, HEAD, ROLES
from avatar.formats.bag import write_bag
from avatar.formats.logs.conventions import to_axes
from avatar.formats.table.sheet import write_table
from avatar.formats.table.tracker_csv import write_tracker_csv

WORN = [HEAD, HAND, HAND + 1]
_POSE = "geometry_msgs/msg/PoseStamped"
_DEVICES = ("hmd", "left_controller", "right_controller")
_PARTS = ("pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z", "rot_w")


def write_motion(folder, rows):
    """So many frames at 120 Hz, in each format. Returns them."""
    from avatar.trackers.simulated import simulate
    from tests.formats import actor

    loop = simulate(duration=30.0, rate=120.0)
    motion = replace(loop, time=np.arange(rows) / 120, frames=np.resize(loop.frames.round(5), (rows, 8, 7)))
    write_tracker_csv(folder / "take.csv", motion)
    (folder / "commas.csv").write_text((folder / "take.csv").read_text().replace(",", ";").replace(".", ","))
    write_bag(folder / "bag", motion)
    names = [f"{device}_{part}" for device in _DEVICES for part in _PARTS]
    columns = dict(zip(names, _in_unity(motion).reshape(rows, -1).T, strict=True))
    write_table(folder / "log.csv", {"timestamp": 1000 * motion.time, **columns})
    _write_ros1(folder / "take.bag", motion)
    (folder / "take.mvnx").write_text(actor.mvnx(rows))
    head, _, rest = actor.bvh(fingers=True).partition(f"Frames: {actor.COUNT}\n")
    period, _, lines = rest.partition("\n")
    count = rows // actor.COUNT * actor.COUNT
    (folder / "take.bvh").write_text(f"{head}Frames: {count}\n{period}\n{lines * (rows // actor.COUNT)}")
    return motion


def _in_unity(motion):
    return to_axes(motion.frames[:, WORN], "RUF") * [100, 100, 100, 1, 1, 1, 1]


def _write_ros1(path, motion):
    from rosbags.rosbag1 import Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC)
    with Writer(path) as bag:
        topics = [bag.add_connection(f"/{ROLES[row]}", _POSE, typestore=store) for row in WORN]
        for stamp, frame in zip(range(10**9, 10**18, 10**9 // 120), motion.frames[:, WORN], strict=False):
            for topic, pose in zip(topics, frame, strict=True):
                bag.write(topic, stamp, struct.pack("<4I3s7d", 0, *divmod(stamp, 10**9), 3, b"map", *pose))


def write_layouts(folder, motion):
    """Logs with a row for each device, and with a vector in each cell."""
    poses = _in_unity(motion).round(5)
    labels = {"time": motion.time.repeat(3), "device": np.tile(_DEVICES, len(motion))}
    write_table(folder / "stacked.csv", labels | dict(zip(_PARTS, poses.reshape(-1, 7).T, strict=True)))
    with (folder / "vectors.csv").open("w") as file:
        print("time", *(f"{d}_{kind}" for d in _DEVICES for kind in ("pos", "rot")), sep=",", file=file)
        for time, frame in zip(motion.time, poses.tolist(), strict=True):
            print(time, *(tuple(part) for pose in frame for part in (pose[:3], pose[3:])), sep=",", file=file)


def write_captures(folder, scale):
    """Ten seconds of markers times `scale`, in each format; a static trial; and a folder of short trials."""
    from avatar.formats.capture.trc import write_trc
    from tests.formats import exporters
    from tests.markers.performer import perform, stand

    capture = perform(1200 * scale).capture
    write_trc(folder / "take.trc", capture)
    write_trc(folder / "static.trc", stand())
    for name in ("vicon.csv", "motive.csv", "qualisys.tsv"):
        (folder / name).write_text(getattr(exporters, name.partition(".")[0])(capture))
    for start in range(0, len(capture), 240):
        write_trc(folder / "trials" / f"{start}.trc", capture[start : start + 240])


def write_lessons(folder, scale):
    """Gestures to segment, and a minute times `scale` of someone whose elbows the model does not know."""
    from tests.data import gestures
    from tests.learning.test_training import odd_grip

    write_bag(folder / "gestures", gestures.perform(gestures.shuffled(1, 2 * scale), 1)[0])
    write_bag(folder / "lesson", odd_grip(1, 60 * scale))


if __name__ == "__main__":
    place, times = Path(sys.argv[1]), int(sys.argv[2])
    write_layouts(place, write_motion(place, 7200 * times))
    write_captures(place, times)
    write_lessons(place, times)
