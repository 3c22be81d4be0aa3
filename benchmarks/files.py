"""Reading and writing an hour of 120 Hz motion, beside the usual libraries. Each job has its own process."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl

from avatar.formats.read import read_recording
from avatar.formats.table.sheet import write_table
from benchmarks.inputs import WORN, write_motion

ROWS = int(sys.argv[1]) if sys.argv[1:] else 432_000


def make_files(folder):
    write_motion(folder, ROWS)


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
            "read tracker CSV": (folder / "take.csv", read_recording, numpy_read, "numpy.loadtxt"),
            "the same, with decimal commas": (folder / "commas.csv", read_recording, polars_read, "polars"),
            "read a Unity log of three devices": (
                folder / "log.csv",
                read_recording,
                numpy_read,
                "numpy.loadtxt",
            ),
            "read MVNX": (folder / "take.mvnx", read_recording, etree_read, "ElementTree"),
            "read BVH": (folder / "take.bvh", read_recording, None, ""),
            "write 60 columns": (folder, our_write, numpy_write, "numpy.savetxt"),
            "read a bag": (folder / "bag", read_recording, rosbags_read, "rosbags"),
            "read a ROS 1 bag of three topics": (
                folder / "take.bag",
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
