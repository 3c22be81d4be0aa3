"""How well a robot follows people, from their head and hands alone: at the tip, and over all frames.

Pinocchio does the kinematics and tests the real meshes. In the body mapping, mink with collision avoidance
gets the same targets and the same elbows, the avatar's. Needs benchmarks/requirements-retarget.txt.
"""

import argparse
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.recording import TAKE_GAP
from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER, SIDES
from avatar.formats.read import read_recording
from avatar.geometry.poses import compose, invert, transform
from avatar.kinematics.source import xacro_arguments
from avatar.pipeline import Avatar
from avatar.robots import load_robot, retarget
from avatar.robots.recorded import Player, warm_up
from benchmarks.retarget_peers import ELBOW_COST, SETTLING_DT, SETTLING_STEPS, Judge, Mink, plain_urdf

CHECK = Path(__file__).resolve().parents[2] / "shared" / "data" / "check"
LEAST_BEND = 0.03  # m: a straighter arm has no swivel to speak of


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def across(v, line):
    return v - line * np.sum(v * line, axis=-1, keepdims=True)


def bends(frames, robot):
    """`(N, arms, 3)` from a person's shoulder-wrist line to the elbow, in the chest's axes."""
    sides, T_chest_world = np.array([SIDES.index(arm.side) for arm in robot.arms]), invert(frames[:, [CHEST]])
    shoulder, elbow, wrist = (
        transform(T_chest_world, frames[:, role + sides, :3]) for role in (SHOULDER, ELBOW, HAND)
    )
    return across(elbow - shoulder, unit(wrist - shoulder))


def elbow_targets(robot, tips, bend):
    """`(N, arms, 3)`: where the robot's elbows would be with its tips on target, bent the way of `bend`."""
    shoulders, wrists = np.array([arm.shoulder for arm in robot.arms]), [arm.wrist for arm in robot.arms]
    T_room_tip = robot.chain.poses(robot.home)[[robot.chain.index(arm.tip) for arm in robot.arms]]
    ends = shoulders, transform(T_room_tip, wrists)
    upper, fore = (np.linalg.norm(robot.elbows(robot.home) - end, axis=-1, keepdims=True) for end in ends)
    line = transform(tips, wrists) - shoulders
    length = np.linalg.norm(line, axis=-1, keepdims=True)
    along = np.clip((upper**2 - fore**2 + length**2) / (2 * length), -upper, upper)
    return shoulders + along * unit(line) + np.sqrt(upper**2 - along**2) * unit(across(bend, unit(line)))


def points_on(poses, points):
    return np.einsum("naij,aj->nai", poses[..., :3, :3], points) + poses[..., :3, 3]


def measure(judge, q, stamps, tips, true_bend):
    """Each frame's errors of the tips (mm, degrees) and elbows (degrees), its jerk and its collisions."""
    arms, known = judge.robot.arms, np.isfinite(tips[..., 0])
    poses = judge.poses(q, [*(arm.tip for arm in arms), *(arm.elbow_link for arm in arms)])
    at_tips, at_elbows = np.split(poses, 2, axis=1)
    wanted, reached = Rotation.from_quat(tips[known, 3:]), Rotation.from_matrix(at_tips[known, :3, :3])
    angles = np.zeros(known.shape)
    angles[known] = (wanted.inv() * reached).magnitude()
    for index, arm in enumerate(arms):
        if not arm.turns:  # With under six joints, the direction of approach is all that can be asked.
            rows = known[:, index]
            ours, theirs = (
                at_tips[rows, index, :3, :3] @ arm.approach,
                Rotation.from_quat(tips[rows, index, 3:]),
            )
            angles[rows, index] = np.arccos(np.sum(ours * theirs.apply(arm.approach), axis=-1).clip(-1, 1))
    shoulders = np.array([arm.shoulder for arm in arms])
    line = unit(points_on(at_tips, [arm.wrist for arm in arms]) - shoulders)
    ours = across(points_on(at_elbows, [arm.elbow for arm in arms]) - shoulders, line)
    swivel = np.arctan2(np.sum(np.cross(ours, true_bend) * line, axis=-1), np.sum(ours * true_bend, axis=-1))
    bent = (np.linalg.norm(true_bend, axis=-1) > LEAST_BEND) & (judge.robot.mapping == "body")
    within_take = stamps[3:] - stamps[:-3] < TAKE_GAP
    return {
        "mm": 1000 * np.linalg.norm(at_tips[known, :3, 3] - tips[known, :3], axis=-1),
        "degrees": np.degrees(angles[known]),
        "elbow": np.degrees(np.abs(swivel[bent])),
        "jerk": (np.diff(q, 3, axis=0) / ((stamps[3:] - stamps[:-3])[:, None] / 3) ** 3)[within_take].ravel(),
        "collisions": judge.collisions(q),
    }


def summary(name, parts):
    """A row of the table, from the measures of one or more recordings."""
    mm, degrees, elbow, jerk, seconds = (
        np.concatenate([part[key] for part in parts]) for key in ("mm", "degrees", "elbow", "jerk", "seconds")
    )
    hits = [hit for part in parts for hit in part["collisions"]]
    pairs = Counter(filter(None, hits))

    def spread(values):
        return " / ".join(f"{x:.1f}" for x in (values.mean(), *np.percentile(values, (95, 100))))

    return {
        "Solver": name,
        "Tip mm": spread(mm),
        "Tip °": spread(degrees),
        "Elbow °": spread(elbow) if len(elbow) else "",
        "Jerk rad/s³, RMS / worst": f"{np.sqrt(np.mean(jerk**2)):.0f} / {np.abs(jerk).max():.0f}",
        "Frames colliding": f"{sum(pairs.values())} of {len(hits)}"
        + "".join(f" ({' and '.join(pair)}: {count})" for pair, count in pairs.most_common(2)),
        "Step, CPU µs, mean / p99": f"{1e6 * seconds.mean():.0f} / {1e6 * np.percentile(seconds, 99):.0f}",
    }


def step_times(robot, user, stamps, poses):
    """The CPU seconds of `Teleop`'s `observe`, `step` and `measure`, for each frame within a take."""
    player, seconds = Player(robot, user), []
    for gap, *row in zip(np.diff(stamps, prepend=-np.inf).tolist(), poses.frame, poses.tracked, strict=True):
        if gap > TAKE_GAP:
            player.settle(SETTLING_STEPS * SETTLING_DT, *row)
        else:
            began = time.thread_time()
            player.play(gap, *row)
            seconds.append(time.thread_time() - began)
    return seconds


def run(robot, judge, peers, path):
    """Each solver's measures on one recording."""
    recording = read_recording(path)
    avatar = Avatar.for_recording(recording)
    worn = recording.withheld()
    worn.frames[:, CHEST] = np.nan
    targets, stamps = avatar.solve(worn), recording.time
    motion = retarget(robot, avatar.user, stamps, targets)
    solved = {"avatar": (motion.q, step_times(robot, avatar.user, stamps, targets))}
    tips = compose(motion.aims, invert([arm.tool for arm in robot.arms]))
    gaps, elbows = np.diff(stamps, prepend=-np.inf), elbow_targets(robot, tips, bends(targets.frame, robot))
    solved |= {name: peer.follow(gaps, gaps > TAKE_GAP, tips, elbows) for name, peer in peers.items()}
    true_bend = bends(recording.frames, robot)
    return {
        name: measure(judge, q, stamps, tips, true_bend) | {"seconds": seconds}
        for name, (q, seconds) in solved.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=Path, default=sorted(CHECK.glob("*.csv")))
    parser.add_argument("--robot", default="g1", help="a preset, a URDF or a xacro file")
    for option in ("--tip", "--left-tip", "--mapping"):
        parser.add_argument(option)
    parser.add_argument("--xacro", action="append", default=[], metavar="NAME:=VALUE")
    parser.add_argument("--alone", action="store_true", help="without mink")
    parser.add_argument("--each", action="store_true", help="with rows for each recording too")
    args = parser.parse_args()
    arguments = xacro_arguments(args.xacro)
    robot = load_robot(
        args.robot, tip=args.tip, left_tip=args.left_tip, mapping=args.mapping, arguments=arguments
    )
    urdf, alone = plain_urdf(robot, arguments), args.alone or robot.mapping == "tool"
    costs = {} if alone else {"mink": ELBOW_COST, "mink, tips only": 0.0}
    judge, peers = Judge(robot, urdf), {name: Mink(robot, urdf, cost) for name, cost in costs.items()}
    warm_up(robot)
    results, rows = defaultdict(list), []
    for path in args.recordings:
        for name, part in run(robot, judge, peers, path).items():
            results[name].append(part)
            rows += [summary(f"{name}, {path.stem}", [part])] * args.each
    rows += [summary(name, parts) for name, parts in results.items()]
    print(f"{robot.tree.name}, {robot.mapping} mapping. Errors are mean / p95 / worst.\n")
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("| " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
