"""How well robots follow the people in ../shared/data/check, or in the files given, with predicted elbows.

`reachable` decides which targets count. It knows the robot's limits, but nothing of the controller.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER, SIDES
from avatar.formats.read import read_recording
from avatar.geometry.poses import invert, transform
from avatar.pipeline import Avatar
from avatar.robots import Robot, load_robot, retarget
from avatar.robots.control.controller import SAFE_HURRY
from avatar.robots.recorded import warm_up
from benchmarks.reachable import time_on_target
from tests.kinematics.robots import description

CHECK = Path(__file__).resolve().parents[2] / "shared" / "data" / "check"
SETTLING = 0.5  # s: no arm can be on a target the moment that it comes back within reach
LEAST_BEND = 0.03  # m: a straighter arm has no swivel to speak of


def variant(robot, **changes):
    return Robot(robot.tree, replace(robot.profile, **changes))


def people(paths):
    for path in paths:
        recording, user = read_recording(path), path.with_suffix(".user")
        avatar = Avatar.for_recording(recording, user if user.exists() else None)
        yield recording, avatar.user, avatar.solve(recording.withheld()).targets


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
    """By frame and arm: time on target, distance, angle, two swivel errors and the live distance. And µs."""
    wrist_only, rows, seconds = variant(robot, swivel="free", arms=_same_arms(robot)), [], 0.0
    for recording, user, targets in recordings:
        start = time.process_time()
        motion = retarget(robot, user, recording.time, targets)
        seconds += time.process_time() - start
        plain = replace(retarget(wrist_only, user, recording.time, targets), robot=robot)
        live = retarget(robot, user, recording.time, targets, hurry=SAFE_HURRY).errors[0]
        for index in range(len(robot.arms)):
            errors = (error[:, index] for error in motion.errors)
            swivels = (swivel_errors(each, index, recording) for each in (motion, plain))
            rows.append([time_on_target(motion, index), *errors, *swivels, live[:, index]])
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
    (age, distance, angle, swivel, plain, live), cost = score(robot, recordings)
    good, mm = age >= SETTLING, 1000 * distance
    ours, theirs = np.nanmean(swivel[good]), np.nanmean(plain[good])
    return {
        "Robot": name,
        "Reachable": f"{good.mean():.0%}",
        "Under 1 mm": f"{np.mean(mm[good] < 1):.1%}",
        "Median mm": f"{np.median(mm[good]):.3f}",
        "Mean mm": f"{np.mean(mm[good]):.2f}",
        "Mean mm, live": f"{1000 * np.mean(live[good]):.2f}",
        "Mean °": f"{np.degrees(np.mean(angle[good])):.1f}",
        "Swivel °": f"{ours:.1f}",
        "Wrist-only °": f"{theirs:.1f}",
        "Ratio": f"{ours / theirs:.2f}",
        "Has a posture": f"{np.mean(age >= 0):.0%}",
        "Mean mm there": f"{np.mean(mm[age >= 0]):.1f}",
        "µs a frame": f"{cost:.0f}",
    }


def main():
    recordings = list(people(map(Path, sys.argv[1:] or sorted(CHECK.glob("*.csv")))))
    warm_up(load_robot("demo"))
    print("Targets, on G1 and iiwa: hand error under 1 mm, and a swivel ratio of at most 0.5.\n")
    rows = [report(name, robot, recordings) for name, robot in robots()]
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("| " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
