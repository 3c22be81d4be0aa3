"""The elbow model on recorded people, beside the rules, from a headset alone up to a chest tracker.

Usage: python -m benchmarks.elbows FOLDER [MODEL], where each NAME.csv has true elbows and shoulders, and a
NAME.user beside it. The solver sees neither. Every frame of every arm that was captured counts.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from avatar import Avatar, User
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.data.files import read_example
from avatar.geometry.poses import compose, pose
from benchmarks.elbow_rules import behind_the_hand, parger, plain_torso, rule_elbows

MINUTE = 60.0
POP = 5.0  # cm by which an elbow's error jumps in one frame
CONDITIONS = {
    "headset": (False, True),
    "no chest": (False, False),
    "chest": (True, False),
    "worn": (True, True),
}
"""Whether there is a chest tracker, and whether the trackers are askew. `headset` has no user file either."""
HEADER = (
    *("Elbow", "Its p95", "Shoulder", "Behind the hand", "The same on our torso", "Parger"),
    *("In the 90% region, %", "Pops a minute", "Wrist p99", "`--smooth`", "2002 network"),
)


def as_worn(name, recording, chest, askew):
    """What the trackers report, and the size that the person would give."""
    seen, size = replace(recording.withheld(), user=None), np.array(recording.user.size)
    if not chest:
        seen.frames[:, CHEST] = np.nan
    if askew:
        rng = np.random.default_rng(list(name.encode()))
        size *= 1 + 0.03 * rng.choice([-1, 1], 3)
        for role in (HEAD, HAND, HAND + 1, CHEST)[: 3 + chest]:
            metres, degrees = (0.0, 10) if role >= HAND else (0.015, 4)
            shift, noise, axis = rng.normal(size=3), rng.normal(0, 0.001, (len(seen), 3)), rng.normal(size=3)
            turn = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), degrees=True).as_quat()
            seen.frames[:, role] = compose(
                seen.frames[:, role], pose(metres * shift / np.linalg.norm(shift), turn)
            )
            seen.frames[:, role, :3] += noise
    return seen, User(*size)


def measure(name, recording, condition, model):
    """One person's row of `HEADER`. Lengths are in cm."""
    seen, user = as_worn(name, recording, *CONDITIONS[condition])
    told = None if condition == "headset" else user
    avatar = Avatar.for_recording(seen, told, model)
    poses = avatar.solve(seen)
    sides = np.flatnonzero(np.isfinite(recording.frames[:, ELBOW:SHOULDER, 0]).all(axis=0))
    truth = recording.frames[:, ELBOW + sides, :3]

    def cm(vectors):
        return 100 * np.linalg.norm(vectors, axis=-1)

    def by_rule(rule, torso):
        elbows = np.stack([rule_elbows(rule, seen.frames, torso, user.size, side) for side in sides], axis=1)
        return cm(elbows - truth).mean()

    miss, plain = poses.elbows[:, sides] - truth, plain_torso(seen.frames)
    sigmas = (miss * np.linalg.solve(poses.targets.covariance[:, sides], miss[..., None])[..., 0]).sum(
        axis=-1
    )
    periods, ours, theirs = (np.diff(values, axis=0) for values in (seen.time, poses.elbows[:, sides], truth))
    pops = ((cm(ours - theirs) > POP) & (cm(ours) > cm(theirs)))[periods < TAKE_GAP]
    return (
        cm(miss).mean(),
        np.percentile(cm(miss), 95),
        cm(poses.shoulders[:, sides] - recording.frames[:, SHOULDER + sides, :3]).mean(),
        by_rule(behind_the_hand, plain),
        by_rule(behind_the_hand, (poses.root[:, :3], Rotation.from_quat(poses.root[:, 3:]))),
        by_rule(parger, plain),
        100 * np.mean(sigmas < chi2.ppf(0.9, 3)),
        MINUTE * pops.mean() / periods[periods < TAKE_GAP].mean(),
        np.percentile(cm(poses.wrists[:, sides] - seen.frames[:, HAND + sides, :3]), 99),
        cm(avatar.solve(seen, smooth=True).elbows[:, sides] - truth).mean(),
        cm(Avatar.for_recording(seen, told, "2002").solve(seen).elbows[:, sides] - truth).mean(),
    )


def table(header, rows):
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    print(f"\n| Person | {' | '.join(header)} |\n|{'---|' * (len(header) + 1)}")
    for name, row in rows.items():
        print(
            f"| {name} | {' | '.join(f'{value:.1f}' if value >= 10 else f'{value:.2f}' for value in row)} |"
        )


def main():
    people = {path.stem: read_example(path) for path in sorted(Path(sys.argv[1]).glob("*.csv"))}
    model = sys.argv[2] if len(sys.argv) > 2 else None
    for condition in CONDITIONS:
        print(f"\n## {condition}")
        table(HEADER, {name: measure(name, one, condition, model) for name, one in people.items()})


if __name__ == "__main__":
    main()
