"""The documented functions, on a usual input and on ten times as much. The other benchmarks have peers."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from avatar import Avatar, read_recording
from avatar.formats.bag import write_bag
from avatar.formats.capture.trc import write_trc
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.kinematics.ik import SOLVERS, Follower, Task, lasting_start, make_solver, solve_tasks
from avatar.kinematics.tree import Tree
from avatar.limits import learn_limit
from avatar.markers import LiveFit, fit_capture, read_capture
from avatar.robots import load_robot, retarget
from avatar.trackers.simulated import simulate
from tests.kinematics.robots import TIPS, description
from tests.markers.performer import perform


def each(function, *columns):
    return lambda: [function(*row) for row in zip(*columns, strict=True)]


def body(scale, folder):
    """A minute at 120 Hz."""
    yield "simulate", (make := partial(simulate, seed=7, duration=60 * scale))
    recording = make().withheld()
    write_tracker_csv(folder / "take.csv", recording)
    write_bag(folder / "bag", recording)
    yield "read_recording, CSV", partial(read_recording, folder / "take.csv")
    yield "read_recording, bag", partial(read_recording, folder / "bag")
    yield "Avatar.for_recording", partial(Avatar.for_recording, read_recording(folder / "take.csv"))
    yield "Avatar.step, frame by frame", each(Avatar().step, recording.time, recording.frames)
    yield "Avatar.solve", partial(Avatar().solve, recording)
    yield "Avatar.solve, smooth", partial(Avatar().solve, recording, smooth=True)
    poses = Avatar().solve(recording)
    robot = load_robot("g1", description("g1"))
    yield "retarget, G1", partial(retarget, robot, recording.user, recording.time, poses.targets)


def kinematics(scale, folder):
    """1,000 configurations or targets."""
    count, rng = 1000 * scale, np.random.default_rng(7)
    humanoid, arm, tip = Tree.from_file(description("g1")), Tree.from_file(description("iiwa")), TIPS["iiwa"]
    q, hand = rng.uniform(*humanoid.span, (count, len(humanoid.joints))), "right_wrist_yaw_link"
    yield "Tree.poses, G1", partial(humanoid.poses, q)
    yield "Tree.pose, G1", partial(humanoid.pose, q, hand)
    yield "Tree.jacobian, G1", each(partial(humanoid.jacobian, link=hand), q)
    yield "Tree.configuration, G1", each(humanoid.configuration, [humanoid.values(q[0])] * count)
    tasks = [[Task(hand, pose), Task("head_link", (0.1, 0, 0.1), 1)] for pose in humanoid.pose(q, hand)]
    yield "solve_tasks, G1", each(partial(solve_tasks, humanoid), tasks)
    targets = arm.pose(rng.uniform(*arm.span, (count, 7)), tip)
    for name in SOLVERS:
        yield f"Solver.solve, {name}, iiwa", each(make_solver(arm, tip, name).solve, targets)
    times, solver = np.arange(count) / 100, make_solver(arm, tip)
    path = arm.pose(0.6 + 0.5 * np.sin(np.outer(times, rng.uniform(0.3, 1.5, 7))), tip)
    yield "Follower.step", lambda: each(Follower(solver).step, times, path)()
    steps = [(now, target, None) for now, target in zip(times, path, strict=True)]
    yield "lasting_start", partial(lasting_start, solver, steps)


def limits(scale, folder):
    """10,000 orientations."""
    rng, reach = np.random.default_rng(7), np.array([0.5, 0.9, 1.2])
    valid, queries = (
        Rotation.from_euler("xyz", rng.uniform(-1, 1, (10_000 * scale, 3)) * reach * wider).as_quat()
        for wider in (1.0, 1.3)
    )
    yield "learn_limit", partial(learn_limit, valid)
    limit = learn_limit(valid)
    for method in (limit.contains, limit.correct, limit.distance):
        yield f"Limit.{method.__name__}", partial(method, queries)


def markers(scale, folder):
    """Ten seconds at 120 Hz."""
    capture = perform(1200 * scale).capture
    write_trc(folder / "take.trc", capture)
    yield "read_capture, TRC", partial(read_capture, folder / "take.trc")
    yield "fit_capture", partial(fit_capture, capture)
    fit = fit_capture(capture)
    yield "fit_capture, calibrated", partial(fit_capture, capture, fit.calibration)
    frames = [dict(zip(capture.names, points, strict=True)) for points in capture.points.tolist()]
    yield "LiveFit.step", each(LiveFit(fit.calibration).step, capture.time, frames)


def timings(group, scale):
    """The better of two runs, as the first may have to load kernels."""
    with tempfile.TemporaryDirectory() as folder:
        return {name: min(seconds(job), seconds(job)) for name, job in group(scale, Path(folder))}


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main():
    print("| Function | Usual, ms | Ten times as much, ms |\n|---|---|---|")
    for group in (body, kinematics, limits, markers):
        print(f"| **{group.__doc__.rstrip('.')}** | | |")
        usual, large = timings(group, 1), timings(group, 10)
        for name in usual:
            print(f"| {name} | {1e3 * usual[name]:,.1f} | {1e3 * large[name]:,.1f} |", flush=True)


if __name__ == "__main__":
    main()
