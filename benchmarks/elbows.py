"""On recorded people: how honest the uncertainty is, what `--smooth` gains, and adapting to a minute of each.

Usage: python -m benchmarks.elbows FOLDER, where each NAME.csv has true elbows and a NAME.user beside it.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import chi2

from avatar import Avatar, Recording
from avatar.core.roles import CHEST, ELBOW, SHOULDER
from avatar.data.files import read_example
from avatar.formats.table.tracker_csv import write_tracker_csv

MINUTE = 60.0


def solve(recording, model=None, chest=True, smooth=False):
    """Each elbow's miss, and the covariance stated for it."""
    trackers = recording.withheld()
    if not chest:
        trackers.frames[:, CHEST] = np.nan
    poses = Avatar(recording.user, model).solve(trackers, smooth)
    return poses.elbows - recording.frames[:, ELBOW:SHOULDER, :3], poses.targets.covariance


def error(recording, **options):
    return 100 * np.nanmean(np.linalg.norm(solve(recording, **options)[0], axis=-1))


def coverage(recording, **options):
    miss, covariance = solve(recording, **options)
    squared = (miss * np.linalg.solve(covariance, miss[..., None])[..., 0]).sum(axis=-1)
    return 100 * np.mean(squared[np.isfinite(squared)] < chi2.ppf(0.9, 3))


def split(recording):
    """Every other take, up to a minute of them, and the rest. A lone take is cut in the middle."""
    takes = recording.takes()
    takes = takes if len(takes) > 1 else [recording[: len(recording) // 2], recording[len(recording) // 2 :]]
    step = np.median(np.diff(recording.time))
    chosen, seconds = [], 0.0
    for index in [*range(0, len(takes), 2), *range(1, len(takes) - 1, 2)]:
        if seconds < MINUTE and (index % 2 == 0 or seconds < MINUTE / 2):
            chosen.append(index)
            seconds += len(takes[index]) * step

    def joined(parts):
        return Recording(
            *(np.concatenate([getattr(p, name) for p in parts]) for name in ("time", "frames")),
            recording.user,
        )

    taught = joined([takes[index] for index in sorted(chosen)])[: round(MINUTE / step)]
    return (
        taught,
        joined([take for index, take in enumerate(takes) if index not in chosen]),
        len(taught) * step,
    )


def adapt(path, recording, others, folder):
    taught, rest, seconds = split(recording)
    write_tracker_csv(folder / "taught.csv", taught)
    model, start = folder / "model", time.perf_counter()
    command = ["train", folder / "taught.csv", "--user", path.with_suffix(".user"), "-o", model]
    subprocess.run([sys.executable, "-m", "avatar", *command], check=True, capture_output=True)
    taken = time.perf_counter() - start
    return (
        seconds,
        taken,
        error(rest),
        error(rest, model=model),
        np.mean([error(other, model=model) - error(other) for other in others]),
    )


def table(header, rows):
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    print(f"\n| Person | {' | '.join(header)} |\n|{'---|' * (len(header) + 1)}")
    for name, row in rows.items():
        print(
            f"| {name} | {' | '.join(f'{value:.1f}' if value >= 10 else f'{value:.2f}' for value in row)} |"
        )


def main():
    people = {path: read_example(path) for path in sorted(Path(sys.argv[1]).glob("*.csv"))}
    table(
        (
            "In the 90% region, % (target 85 to 95)",
            "The same, no chest",
            "Live, cm",
            "`--smooth`, cm",
            "2002 network, cm",
        ),
        {
            path.stem: (
                coverage(one),
                coverage(one, chest=False),
                error(one),
                error(one, smooth=True),
                error(one, model="2002"),
            )
            for path, one in people.items()
        },
    )
    with tempfile.TemporaryDirectory() as folder:
        table(
            (
                "Recorded, s",
                "Training, s (target 20)",
                "Other takes before, cm",
                "After (target 2.0)",
                "Change on other people, cm",
            ),
            {
                path.stem: adapt(
                    path, one, [other for other in people.values() if other is not one], Path(folder)
                )
                for path, one in people.items()
            },
        )


if __name__ == "__main__":
    main()
