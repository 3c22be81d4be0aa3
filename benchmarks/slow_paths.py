"""First runs, many small files and a capture of many points, in CPU seconds, beside another checkout.

Each checkout keeps its kernels in an empty folder of its own. Compiling is a first run less a second one.
"""

import argparse
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from avatar import User
from avatar.formats.capture.points import Capture
from avatar.formats.capture.trc import write_trc
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.trackers.simulated import simulate
from benchmarks.commands import cost
from tests.formats import actor
from tests.kinematics.robots import description
from tests.markers.performer import perform

FILES, FRAMES = 2000, 60  # each file is a second long


def cpu_seconds(checkout, cache, folder, *arguments):
    """Of one command, user and system time together. It writes to `out`, which is cleared away."""
    return cost(folder, *arguments, PYTHONPATH=str(checkout / "src"), NUMBA_CACHE_DIR=str(cache))[0]


def first_runs(folder, checkouts):
    write_tracker_csv(folder / "take.csv", simulate(seed=7, duration=2).withheld())
    write_trc(folder / "take.trc", perform(240).capture)
    for command in (
        ("solve", "take.csv"),
        ("fit", "take.trc"),
        ("retarget", "take.csv", "--robot", "g1", "--urdf", description("g1")),
    ):
        row = []
        for checkout in checkouts:
            with tempfile.TemporaryDirectory() as cache:
                first, second = (
                    cpu_seconds(checkout, cache, folder, *command, "-o", "out/a.csv") for _ in "12"
                )
            row.append(first - second)
        yield f"Compiling for `avatar {command[0]}`", row


def small_files(folder, checkouts):
    motion = simulate(User.from_height(1.75), seed=7, duration=FILES, rate=FRAMES)
    names = [f"{number:04}.csv" for number in range(FILES)]
    for number, name in enumerate(names):
        write_tracker_csv(folder / name, motion[number * FRAMES : (number + 1) * FRAMES])
    clips, text = [name.replace("csv", "bvh") for name in names], actor.bvh()
    for clip in clips:
        (folder / clip).write_text(text)
    for command, kind, files, options in (
        ("evaluate", "CSV", names, ()),
        ("data import", "CSV", names, ("-o", "out/bags")),
        ("train", "CSV", names, ("-o", "out/me.model")),
        ("data import", "BVH", clips, ("-o", "out/bag", "--keep-all")),
    ):
        few, many = ((*command.split(), *inputs, *options) for inputs in (files[:100], files))
        yield f"`avatar {command}` of {FILES:,} {kind} files", warmed(folder, checkouts, few, many)


def many_points(folder, checkouts):
    """The performer's 38 markers, and 69 more: all on the skin, or 12 on a bat and 24 in the room."""
    capture, rng = perform(840).capture, np.random.default_rng(7)
    points, links = capture.points, list(perform(840).links.values())
    groups = [points[:, np.equal(links, link)] for link in dict.fromkeys(links) if links.count(link) > 1]
    skin = [np.einsum("m,nmk->nk", rng.dirichlet([1] * g.shape[1]), g) for g in islice(cycle(groups), 69)]
    wrist, finger = capture.columns(["RWRA", "RFIN"]).swapaxes(0, 1)
    bat = [wrist + along * (finger - wrist) for along in np.linspace(4, 9, 12)]
    room = [0 * wrist + rng.normal(wrist.mean(axis=0), 1.0) for _ in range(24)]
    numbers = tuple(f"M{number}" for number in range(107))
    write_trc(folder / "warm.trc", Capture(capture.time, numbers[:38], points)[:240])
    for kind, names, more in (
        ("labelled, with props", capture.names + numbers[38:], skin[:33] + bat + room),
        ("unlabelled", numbers, skin),
    ):
        more = np.stack(more, axis=1) + rng.normal(0, 0.0005, (len(capture), 69, 3))
        write_trc(folder / "many.trc", Capture(capture.time, names, np.hstack([points, more])))
        warm_up, command = (("fit", name, "-o", "out/a.csv") for name in ("warm.trc", "many.trc"))
        yield f"`avatar fit` of 107 points, {kind}", warmed(folder, checkouts, warm_up, command)


def warmed(folder, checkouts, warm_up, command):
    caches = [folder / f"cache{number}" for number in range(len(checkouts))]
    return [
        [cpu_seconds(checkout, cache, folder, *arguments) for arguments in (warm_up, command)][1]
        for checkout, cache in zip(checkouts, caches, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--only", choices=("first_runs", "small_files", "many_points"))
    given = parser.parse_args()
    checkouts = [given.other.resolve(), Path(__file__).parents[1]]
    print(f"| CPU seconds | {given.other} | This checkout | Times as fast |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for group in (first_runs, small_files, many_points):
            if given.only in (None, group.__name__):
                for name, (other, ours) in group(Path(folder), checkouts):
                    print(f"| {name} | {other:.1f} | {ours:.1f} | {other / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
