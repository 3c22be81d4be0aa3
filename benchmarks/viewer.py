"""How soon `avatar demo` and `avatar view` are ready, and what a drawn frame and generated motion cost."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

from avatar.core.user import User
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.scene.layout import read_layout
from avatar.trackers.simulated import simulate
from avatar.viewer.page import AvatarPage
from avatar.viewer.sources import Generated
from avatar.viewer.stage import FRAME_RATE, Stage
from avatar.viewer.state import AvatarState


def seconds_to_serve(*arguments):
    """On the clock, and of CPU."""
    start, before = time.perf_counter(), os.times()
    command = [sys.executable, "-m", "avatar", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        if not any(line.startswith("Open ") for line in process.stderr):
            raise RuntimeError(f"{command} failed")
        seconds = time.perf_counter() - start
        process.terminate()
    after = os.times()
    return (
        seconds,
        after.children_user + after.children_system - before.children_user - before.children_system,
    )


def seconds_per_frame():
    with Stage("benchmark", port=0) as stage:
        AvatarPage(stage, AvatarState(Generated(stage), read_layout(), User.from_height(), None, "network"))
        stage.tick(0.0)
        start = time.process_time()
        for frame in range(1, 601):
            stage.tick(frame / FRAME_RATE)
        return (time.process_time() - start) / 600


def main():
    print("| Job | Time | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        commands = {"`avatar demo`": ["demo"]}
        for minutes in (1, 60):
            path = Path(folder, f"{minutes}.csv")
            write_tracker_csv(path, simulate(duration=60 * minutes))
            commands[f"`avatar view`, {minutes} min of 120 Hz CSV"] = ["view", path]
        for (name, arguments), target in zip(commands.items(), ("2 s", "2 s", "none"), strict=True):
            seconds, cpu = min(seconds_to_serve(*arguments) for _ in range(3))
            print(f"| Start {name} | {seconds:.1f} s ({cpu:.1f} s of CPU) | {target} |")
    print(f"| Solve and send one drawn frame | {1e3 * seconds_per_frame():.1f} ms of CPU | 17 ms |")
    print(f"| Generate 30 s of motion | {1e3 * min(timeit.repeat(simulate, number=1)):.0f} ms | 1 s |")


if __name__ == "__main__":
    main()
