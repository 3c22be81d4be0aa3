"""How well robots follow the people in ../shared/data/check, with predicted elbows only.

A target counts as one that the robot can reach at its speed if, from 0.5 s before to 0.25 s after,
the IK solver (with restarts) found a clear pose for it, and the joint speeds and accelerations that
the target's motion needed there were within the robot's limits.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avatar.formats.read import read_recording
from avatar.formats.recording import CHEST, ELBOW, HAND, SHOULDER, SIDES, TAKE_GAP
from avatar.formats.user_file import read_user
from avatar.geometry.poses import compose, invert, transform
from avatar.kinematics.ik import make_solver
from avatar.pipeline import Avatar
from avatar.robots import Robot, load_robot, retarget
from avatar.robots.clearance import measure_gaps
from avatar.robots.recorded import warm_up
from tests.kinematics.robots import description

CHECK = Path(__file__).resolve().parents[2] / "shared" / "data" / "check"
SETTLING, BRAKING = 0.5, 0.25
LEAST_BEND = 0.03  # m: a straighter arm has no swivel to speak of


def variant(robot, **changes):
    return Robot(robot.tree, replace(robot.profile, **changes))


def people():
    for path in sorted(CHECK.glob("*.csv")):
        recording, user = read_recording(path), read_user(path.with_suffix(".user"))
        yield recording, user, Avatar(user).solve(recording.withheld()).targets


def exact_postures(motion, index):
    """The arm's joints exactly on each target, and whether there are any that are clear."""
    robot, arm, columns = motion.robot, motion.robot.arms[index], motion.robot.columns[index]
    solver, q = make_solver(robot.chain, arm.tip, tolerance=1e-6, angle_tolerance=1e-5), motion.q.copy()
    own = [robot.chain.index(joint.child) for joint in robot.chain.moving[columns]]
    links = np.r_[robot.capsules["link"], 0]
    pairs = robot.pairs[np.isin(links[robot.pairs["a"]], own) | np.isin(links[robot.pairs["b"]], own)]
    good, gaps, ends = np.zeros(len(q), bool), np.empty(len(pairs)), np.empty((len(robot.capsules), 6))
    for row, target in enumerate(compose(motion.aims[:, index], invert(arm.hand))):
        if np.isfinite(target).all():
            q[row, columns], converged, *_ = solver.solve(target, q[row, columns])
            measure_gaps(robot.capsules, pairs, robot.chain.poses(q[row]), ends, gaps)
            good[row] = converged and gaps.min() > robot.profile.clearance * 1.2
    return solver, q[:, columns], good


def reachable(motion, index):
    robot, arm = motion.robot, motion.robot.arms[index]
    solver, q, good = exact_postures(motion, index)
    tips, dt = compose(motion.aims[:, index], invert(arm.hand)), np.diff(motion.time)
    speed, acceleration = robot.limits[2:, robot.columns[index]]
    for row in np.flatnonzero(good[1:-1]) + 1:
        if max(dt[row - 1], dt[row]) > TAKE_GAP or not np.isfinite(tips[row - 1 : row + 2]).all():
            good[row] = False
            continue
        before, after = (solver.solve(tips[row + way], q[row]).q for way in (-1, 1))
        rates = (q[row] - before) / dt[row - 1], (after - q[row]) / dt[row]
        good[row] = (abs(rates[1]) <= speed).all() and (
            abs(rates[1] - rates[0]) <= acceleration * dt[row]
        ).all()
    good[[0, -1]] = False
    before, after = (round(seconds / np.median(dt)) for seconds in (SETTLING, BRAKING))
    return sliding_window_view(np.pad(good, (before, after)), before + after + 1).all(axis=1)


def bend(shoulder, elbow, wrist):
    line = (wrist - shoulder) / np.linalg.norm(wrist - shoulder, axis=-1, keepdims=True)
    return elbow - shoulder - line * np.sum((elbow - shoulder) * line, axis=-1, keepdims=True), line


def swivel_errors(motion, index, recording):
    """Degrees between the robot's elbow and the person's true one, about the line to the wrist."""
    robot, side = motion.robot, SIDES.index(motion.robot.arms[index].side)
    T_chest_world = invert(recording.frames[:, CHEST])
    theirs, line = bend(
        *(transform(T_chest_world, recording.frames[:, role + side, :3]) for role in (SHOULDER, ELBOW, HAND))
    )
    ours, line = bend(
        robot.arms[index].shoulder, robot.elbows(motion.q)[:, index], robot.hands(motion.q)[:, index, :3]
    )
    angle = np.arctan2(np.sum(np.cross(ours, theirs) * line, axis=-1), np.sum(ours * theirs, axis=-1))
    return np.where(np.linalg.norm(theirs, axis=-1) > LEAST_BEND, np.degrees(abs(angle)), np.nan)


def score(robot, recordings):
    """Per frame and arm: reachable, distance, angle, our swivel error and wrist-only IK's. And µs a frame."""
    wrist_only, rows, seconds = variant(robot, swivel="free", arms=_same_arms(robot)), [], 0.0
    for recording, user, targets in recordings:
        start = time.process_time()
        motion = retarget(robot, user, recording.time, targets)
        seconds += time.process_time() - start
        plain = replace(retarget(wrist_only, user, recording.time, targets), robot=robot)
        for index in range(len(robot.arms)):
            errors = (error[:, index] for error in motion.errors())
            swivels = (swivel_errors(each, index, recording) for each in (motion, plain))
            rows.append([reachable(motion, index), *errors, *swivels])
    return np.hstack(rows), 1e6 * seconds / sum(len(recording) for recording, *_ in recordings)


def _same_arms(robot):
    return {arm.side: replace(robot.profile.arms[arm.side], home=tuple(arm.home)) for arm in robot.arms}


def robots():
    iiwa = load_robot("iiwa", description("iiwa"))
    yield "G1", load_robot("g1", description("g1"))
    yield "iiwa on a table", iiwa
    yield "iiwa on a wall", variant(iiwa, mount=(np.pi / 2, 0, 0))
    yield "Demo arm", load_robot("demo")


def report(name, robot, recordings):
    (good, distance, angle, swivel, plain), cost = score(robot, recordings)
    good, mm = good > 0, 1000 * distance
    ours, theirs = np.nanmean(swivel[good]), np.nanmean(plain[good])
    row = {
        "Robot": name,
        "Reachable frames": f"{good.sum()} ({good.mean():.0%})",
        "Under 1 mm": f"{np.mean(mm[good] < 1):.1%}",
        "Median mm": f"{np.median(mm[good]):.4f}",
        "Mean mm": f"{np.mean(mm[good]):.2f}",
        "Median °": f"{np.degrees(np.median(angle[good])):.3f}",
        "Swivel °": f"{ours:.1f}",
        "Wrist-only °": f"{theirs:.1f}",
        "Ratio": f"{ours / theirs:.2f}",
        "All frames under 1 mm": f"{np.mean(mm < 1):.0%}",
        "µs a frame": f"{cost:.0f}",
    }
    if name == "G1":
        print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
    print("| " + " | ".join(row.values()) + " |", flush=True)


def main():
    recordings = list(people())
    warm_up(load_robot("demo"))
    print("Targets, on G1 and iiwa: hand error under 1 mm, and a swivel ratio of at most 0.5.\n")
    for name, robot in robots():
        report(name, robot, recordings)


if __name__ == "__main__":
    main()
