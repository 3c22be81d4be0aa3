"""Reading and writing an hour of 120 Hz motion, beside the usual libraries. Each job has its own process."""

import resource
import struct
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from avatar.core.roles import HAND, HEAD, ROLES
from avatar.formats.bag import write_bag
from avatar.formats.logs.conventions import to_axes
from avatar.formats.read import read_recording
from avatar.formats.table.sheet import write_table
from avatar.formats.table.tracker_csv import write_tracker_csv

ROWS = int(sys.argv[1]) if sys.argv[1:] else 432_000
WORN = [HEAD, HAND, HAND + 1]
POSE = "geometry_msgs/msg/PoseStamped"


def make_files(folder):
    from avatar.trackers.simulated import simulate
    from tests.formats import actor

    loop = simulate(duration=30.0, rate=120.0)
    frames = np.tile(loop.frames.round(5), (ROWS // len(loop), 1, 1))
    hour = replace(loop, time=np.arange(ROWS) / 120, frames=frames)
    write_tracker_csv(folder / "hour.csv", hour)
    (folder / "commas.csv").write_text((folder / "hour.csv").read_text().replace(",", ";").replace(".", ","))
    write_bag(folder / "bag", hour)
    _write_log(folder / "log.csv", hour)
    _write_ros1(folder / "hour.bag", hour)
    (folder / "hour.mvnx").write_text(actor.mvnx(ROWS))
    head, _, rest = actor.bvh(fingers=True).partition(f"Frames: {actor.COUNT}\n")
    period, _, rows = rest.partition("\n")
    (folder / "hour.bvh").write_text(f"{head}Frames: {ROWS}\n{period}\n{rows * (ROWS // actor.COUNT)}")


def _write_log(path, hour):
    poses = to_axes(hour.frames[:, WORN], "RUF") * [100, 100, 100, 1, 1, 1, 1]
    parts = ("pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z", "rot_w")
    names = [
        f"{device}_{part}" for device in ("hmd", "left_controller", "right_controller") for part in parts
    ]
    write_table(
        path, {"timestamp": 1000 * hour.time, **dict(zip(names, poses.reshape(ROWS, -1).T, strict=True))}
    )


def _write_ros1(path, hour):
    from rosbags.rosbag1 import Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC)
    with Writer(path) as bag:
        topics = [bag.add_connection(f"/{ROLES[row]}", POSE, typestore=store) for row in WORN]
        for stamp, frame in zip(range(10**9, 10**18, 10**9 // 120), hour.frames[:, WORN], strict=False):
            for topic, pose in zip(topics, frame, strict=True):
                bag.write(topic, stamp, struct.pack("<4I3s7d", 0, *divmod(stamp, 10**9), 3, b"map", *pose))


def rosbags_read_ros1(path):
    from rosbags.highlevel import AnyReader

    poses = np.empty((ROWS * len(WORN), 7))
    with AnyReader([path]) as bag:
        for row, (topic, _, data) in zip(poses, bag.messages(), strict=True):
            pose = bag.deserialize(data, topic.msgtype).pose
            p, q = pose.position, pose.orientation
            row[:] = (p.x, p.y, p.z, q.x, q.y, q.z, q.w)


def etree_read(path):
    """As the Python readers of MVNX do it."""
    frames = ElementTree.parse(path).iterfind(".//{*}frame")
    np.array([[float(word) for part in frame for word in part.text.split()] for frame in frames])


def table():
    return np.random.default_rng(0).normal(size=(ROWS, 60))


def our_write(folder):
    write_table(folder / "out.csv", {f"c{k}": column for k, column in enumerate(table().T)})


def numpy_write(folder):
    np.savetxt(folder / "out.csv", table(), "%.8f", ",")


def numpy_read(path):
    np.loadtxt(path, delimiter=",", skiprows=1)


def polars_read(path):
    pl.read_csv(path, separator=";", decimal_comma=True).to_numpy()


def rosbags_read(path):
    from rosbags.highlevel import AnyReader

    frames = np.empty((ROWS, 8, 7))
    with AnyReader([path]) as bag:
        for frame, (topic, _, data) in zip(
            frames, bag.messages(bag.topics["/avatar/trackers"].connections), strict=True
        ):
            parts = (
                (t.transform.translation, t.transform.rotation)
                for t in bag.deserialize(data, topic.msgtype).transforms
            )
            frame[:] = [(p.x, p.y, p.z, q.x, q.y, q.z, q.w) for p, q in parts]


def timed(job, path):
    start = time.process_time()
    job(path)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{time.process_time() - start:.2f} s, {megabytes:.0f} MB"


def alone(job, path):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(timed, job, path).result()


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        alone(make_files, folder)
        jobs = {
            "read tracker CSV": (folder / "hour.csv", read_recording, numpy_read, "numpy.loadtxt"),
            "the same, with decimal commas": (folder / "commas.csv", read_recording, polars_read, "polars"),
            "read a Unity log of three devices": (
                folder / "log.csv",
                read_recording,
                numpy_read,
                "numpy.loadtxt",
            ),
            "read MVNX": (folder / "hour.mvnx", read_recording, etree_read, "ElementTree"),
            "read BVH": (folder / "hour.bvh", read_recording, None, ""),
            "write 60 columns": (folder, our_write, numpy_write, "numpy.savetxt"),
            "read a bag": (folder / "bag", read_recording, rosbags_read, "rosbags"),
            "read a ROS 1 bag of three topics": (
                folder / "hour.bag",
                read_recording,
                rosbags_read_ros1,
                "rosbags",
            ),
        }
        print(f"| {ROWS:,} rows | avatar: CPU time, peak memory | peer |\n|---|---|---|")
        for title, (path, ours, theirs, peer) in jobs.items():
            other = f"{peer}: {alone(theirs, path)}" if theirs else ""
            print(f"| {title} | {alone(ours, path)} | {other} |", flush=True)


if __name__ == "__main__":
    main()
