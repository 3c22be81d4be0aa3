"""The shipped limit maps on recorded people, beside the Euler box that accepts as many of their frames.

Usage: python -m benchmarks.limits_shipped BAGS [FOLDER]. BAGS is the imported training data, and FOLDER has
tracker CSV files with true elbows. Without it, each margin is tried on the people that the split holds out.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from avatar import read_recording
from avatar.body.joint_rotations import joint_rotations
from avatar.learning.shipped_limits import learn_shipped, recorded_rotations
from avatar.learning.split import apply_split, find_recordings
from avatar.limits.joints import LIMITED, kind_of, shipped_limit
from avatar.limits.sphere import unit
from benchmarks.limit_peers import box_volume_accepting
from benchmarks.limits import row, table

TRIALS = {"shoulder": (10, (10, 15, 20)), "wrist": (10, (10, 15, 20)), "neck": (0, (5, 7.5, 10))}
"""Degrees by which the held-out frames are turned askew, and the margins to try."""


def acceptance(bags, folder):
    people = [read_recording(path) for path in sorted(folder.glob("*.csv"))]
    rotations = {
        joint: [joint_rotations(person, joint, least_bend=0.0) for person in people] for joint in LIMITED
    }
    table(
        "Per cent.", "Joint", "Accepted (target 99)", "Worst person", "Volume", "Box's volume (target: more)"
    )
    for kind, training in recorded_rotations(find_recordings([bags])).items():
        sides = [rotations[joint] for joint in LIMITED if kind_of(joint) == kind]
        each, limit = [np.vstack(person) for person in zip(*sides, strict=True)], shipped_limit(kind)
        share, worst = limit.contains(np.vstack(each)).mean(), min(limit.contains(q).mean() for q in each)
        box = box_volume_accepting(training[::50], np.vstack(each), share)
        row(kind, 100 * share, 100 * worst, 100 * limit.volume(), 100 * box)
    valid = [shipped_limit(kind_of(joint)).contains(np.vstack(rotations[joint])) for joint in LIMITED]
    print(f"\nAll five joints at once: {np.all(valid, axis=0).mean():.2%} of frames.")


def margins(bags):
    training, held = apply_split(Path(__file__).parents[1] / "datasets/split.yaml", find_recordings([bags]))
    people, rng = [recorded_rotations([bag]) for bag in held], np.random.default_rng(0)
    table("Held-out people, per cent.", "Joint", "Margin", "Accepted", "Worst bag", "Volume")
    for kind, recorded in recorded_rotations(training).items():
        askew, trials = TRIALS[kind]
        each = [Rotation.from_quat(person[kind]) for person in people if len(person[kind])]
        turns = [Rotation.from_rotvec(askew * unit(rng.normal(size=(len(r), 3))), degrees=True) for r in each]
        for margin in trials:
            limit = learn_shipped(kind, recorded, margin)
            valid = [limit.contains((r * turn).as_quat()) for r, turn in zip(each, turns, strict=True)]
            row(
                kind,
                f"{margin}°",
                100 * np.concatenate(valid).mean(),
                100 * min(map(np.mean, valid)),
                100 * limit.volume(),
            )


def main():
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    (margins if len(sys.argv) == 2 else acceptance)(*map(Path, sys.argv[1:]))


if __name__ == "__main__":
    main()
