"""Our export beside LeRobot's own writer or, with --check, our data set in its loader and its ACT policy.

python -m benchmarks.export BAGS --lerobot PYTHON [--check]

BAGS is a folder of episodes, as from `avatar teleop --record`. PYTHON has `lerobot[dataset]` installed.
Neither side's time includes its imports.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from avatar.episodes.export import export, find_bags
from avatar.episodes.reading import read_episode
from avatar.formats.lerobot.dataset import ACTION, IMAGES, STATE

PEER = Path(__file__).with_name("export_peer.py")
WRITERS = ("its defaults", "streaming AV1", "streaming H.264", "streaming H.264, as ours")


def hand_over(bags, folder):
    """Save the episodes as the peer reads them. Returns their number of frames."""
    episodes = [read_episode(bag) for bag in bags]
    for number, episode in enumerate(episodes):
        parts = {STATE: episode.state, ACTION: episode.action}
        arrays = {key: np.column_stack(list(own.values())).astype(np.float32) for key, own in parts.items()}
        images = {IMAGES + camera: np.array(frames) for camera, frames in episode.images.items()}
        np.savez(folder / f"episode_{number:04}.npz", **arrays, **images)
    return sum(map(len, episodes))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bags", type=Path)
    parser.add_argument("--lerobot", required=True, metavar="PYTHON")
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    bags, offline = list(find_bags([arguments.bags])), os.environ | {"HF_HUB_OFFLINE": "1"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frames, peer = hand_over(bags, folder), [arguments.lerobot, "-I", PEER, folder]
        began, used = time.perf_counter(), time.process_time()
        export(bags, folder / "ours")
        times = {"ours": (time.perf_counter() - began, time.process_time() - used)}
        if arguments.check:
            subprocess.run(peer, env=offline, check=True)
            return
        for writer in WRITERS:
            done = subprocess.run([*peer, writer], env=offline, capture_output=True, text=True, check=True)
            times[writer] = json.loads(done.stdout.splitlines()[-1])
        print(f"{len(bags)} episodes, {frames} frames\n{'':26}{'seconds':>9}{'CPU s':>9}{'MB':>9}")
        for writer, (wall, cpu) in times.items():
            size = sum(path.stat().st_size for path in (folder / writer).rglob("*.*")) / 1e6
            print(f"{writer:26}{wall:9.2f}{cpu:9.2f}{size:9.1f}")


if __name__ == "__main__":
    main()
