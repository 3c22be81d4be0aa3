"""Runs the avatar and the demo robot once, so that an image starts with their kernels compiled."""

import subprocess
import sys
import tempfile

from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.pipeline.guard import jump_detector
from avatar.trackers.health import Health
from avatar.trackers.simulated import simulate

Health().jumps = jump_detector()
with tempfile.TemporaryDirectory() as folder:
    write_tracker_csv(f"{folder}/take.csv", simulate(duration=2.0).withheld())
    for command in ("solve take.csv -o poses.csv", "retarget take.csv --robot demo -o joints.csv"):
        subprocess.run([sys.executable, "-m", "avatar", *command.split()], cwd=folder, check=True)
