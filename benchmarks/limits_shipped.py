"""The shipped limit maps on recorded people, beside the Euler box that accepts as many of their frames.

Usage: python -m benchmarks.limits_shipped BAGS [FOLDER]. BAGS is the imported training data, and FOLDER has
tracker CSV files with true elbows. Without it, the recipes are cross-validated over the people in BAGS.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml

from avatar import read_recording
from avatar.body.joint_rotations import joint_rotations
from avatar.data.split import find_recordings
from avatar.learning.shipped_limits import Recipe, learn_shipped, recorded_rotations
from avatar.limits.joints import LIMITED, kind_of, shipped_limit
from benchmarks.limit_peers import box_volume_accepting
from benchmarks.limits import row, table

TRIALS = {
    "shoulder": [(0.005, 15), (0.001, 10), (0.005, 20)],
    "wrist": [(0.005, 20)],
    "neck": [(0.01, 5), (0.02, 4), (0.02, 7.5)],
}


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


def cross_validation(bags):
    """Each third of the people is scored by a map learnt from the others, on every fourth frame."""
    groups = yaml.safe_load((Path(__file__).parents[1] / "datasets/split.yaml").read_text())["same_person"]
    first_number = {int(number): int(group.split()[0]) for group in groups for number in group.split()}
    recorded = defaultdict(lambda: defaultdict(list))
    for bag in find_recordings([bags]):
        for kind, rotations in recorded_rotations([bag]).items():
            if len(rotations):
                recorded[kind][first_number.get(int(bag.name), int(bag.name))].append(rotations[::4])
    table("Held-out people, per cent.", "Joint", "Trim, margin", "Accepted", "Volume", "Box's volume")
    for kind, recipes in TRIALS.items():
        people = [np.vstack(parts) for _, parts in sorted(recorded[kind].items())]
        for recipe in recipes:
            scores = np.mean([_fold(kind, Recipe(*recipe), people, fold) for fold in range(3)], axis=0)
            row(kind, "{}, {}°".format(*recipe), *(100 * scores).tolist())


def _fold(kind, recipe, people, fold):
    training = np.vstack([person for index, person in enumerate(people) if index % 3 != fold])
    held = np.vstack([p[np.linspace(0, len(p) - 1, 400).astype(int)] for p in people[fold::3]])
    limit = learn_shipped(kind, training, recipe)
    share = limit.contains(held).mean()
    return share, limit.volume(), box_volume_accepting(training[::20], held, share)


def main():
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    (cross_validation if len(sys.argv) == 2 else acceptance)(*map(Path, sys.argv[1:]))


if __name__ == "__main__":
    main()
