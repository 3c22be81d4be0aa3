"""The documented functions in CPU time, on a usual input and on ten times as much. Arguments name groups."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from avatar import Avatar, read_recording
from avatar.data.segmentation import discover_activities, hand_motion, segment
from avatar.exports.animation import write_animation
from avatar.kinematics.ik import SOLVERS, Follower, Task, lasting_start, make_solver, solve_tasks
from avatar.kinematics.tree import Tree
from avatar.limits import learn_limit
from avatar.markers import LiveFit, fit_capture, read_capture
from avatar.markers.results.opensim import write_fit_mot
from avatar.robots import load_robot, retarget
from avatar.simulation.operator import ScriptedOperator
from avatar.simulation.session import Session
from avatar.simulation.task import load_task
from avatar.trackers.simulated import simulate
from benchmarks.inputs import write_captures, write_layouts, write_motion
from tests.data import gestures
from tests.kinematics.robots import TIPS, description
from tests.markers.performer import perform, stand

_FILES = {
    "CSV": "take.csv",
    "a Unity log": "log.csv",
    "a row for each device": "stacked.csv",
    "a vector in each cell": "vectors.csv",
    "bag": "bag",
    "ROS 1 bag": "take.bag",
    "MVNX": "take.mvnx",
    "BVH": "take.bvh",
}


def each(function, *columns):
    return lambda: [function(*row) for row in zip(*columns, strict=True)]


def body(scale, folder):
    """A minute at 120 Hz."""
    yield "simulate", (make := partial(simulate, seed=7, duration=60 * scale))
    recording = make().withheld()
    write_layouts(folder, write_motion(folder, len(recording)))
    for kind, name in _FILES.items():
        yield f"read_recording, {kind}", partial(read_recording, folder / name)
    yield "Avatar.for_recording", partial(Avatar.for_recording, read_recording(folder / "take.csv"))
    yield "Avatar.step, frame by frame", each(Avatar(recording.user).step, recording.time, recording.frames)
    yield "Avatar.step, learning the user", each(Avatar().step, recording.time, recording.frames)
    yield "Avatar.solve", partial(Avatar().solve, recording)
    yield "Avatar.solve, smooth", partial(Avatar().solve, recording, smooth=True)
    poses = Avatar().solve(recording)
    for suffix in ("bvh", "glb"):
        path = folder / f"out.{suffix}"
        yield f"write_animation, {suffix}", partial(write_animation, path, recording.user, [poses])
    for name in ("g1", "panda"):
        robot = load_robot(name, description(name))
        yield f"retarget, {name}", partial(retarget, robot, recording.user, recording.time, poses.targets)


def activities(scale, folder):
    """Twelve gestures, or one episode."""
    recording = gestures.perform(gestures.shuffled(1, 2 * scale), 1)[0]
    yield "hand_motion", partial(hand_motion, recording)
    yield "discover_activities", (discover := partial(discover_activities, hand_motion(recording)))
    yield "segment", partial(segment, discover(), hand_motion(recording))
    yield "Session.step, panda, no cameras", partial(_play, load_robot("panda", description("panda")), scale)


def _play(robot, episodes):
    with Session(robot, load_task("pick"), seed=1, cameras=False, episodes=episodes) as session:
        session.source = ScriptedOperator(session, session.seed)
        while not session.finished.is_set():
            session.step()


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
    write_captures(folder, scale)
    for name in ("take.trc", "vicon.csv", "motive.csv", "qualisys.tsv"):
        yield (
            f"read_capture, {name.removeprefix('take.').partition('.')[0]}",
            partial(read_capture, folder / name),
        )
    yield "fit_capture", partial(fit_capture, capture)
    yield "fit_capture, with a static trial", partial(fit_capture, capture, static=stand())
    fit = fit_capture(capture)
    yield "fit_capture, calibrated", partial(fit_capture, capture, fit.calibration)
    yield "write_fit_mot", partial(write_fit_mot, folder / "out.mot", fit)
    frames = [dict(zip(capture.names, points, strict=True)) for points in capture.points.tolist()]
    yield "LiveFit.step", each(LiveFit(fit.calibration).step, capture.time, frames)


def timings(group, scale):
    """The better of two runs, as the first may have to load kernels."""
    with tempfile.TemporaryDirectory() as folder:
        return {name: min(seconds(job), seconds(job)) for name, job in group(scale, Path(folder))}


def seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def main():
    print("| Function | Usual, ms | Ten times as much, ms |\n|---|---|---|")
    groups = {group.__name__: group for group in (body, activities, kinematics, limits, markers)}
    for group in map(groups.get, sys.argv[1:] or groups):
        print(f"| **{group.__doc__.rstrip('.')}** | | |")
        with threadpool_limits(1):  # As the commands run. More threads would only spin.
            usual, large = timings(group, 1), timings(group, 10)
        for name in usual:
            print(f"| {name} | {1e3 * usual[name]:,.1f} | {1e3 * large[name]:,.1f} |", flush=True)


if __name__ == "__main__":
    main()
