"""Solve a recording with each method, and compare the elbows with its measured ones."""

import sys
from pathlib import Path

import numpy as np

from avatar import ROLES, Avatar, read_recording

recording = read_recording(sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "datasets/example")
measured = recording.frames[:, [ROLES.index("left_elbow"), ROLES.index("right_elbow")], :3]

for method in ("network", "rule", "correction"):
    poses = Avatar.for_recording(recording, method=method).solve(recording.withheld())
    print(f"{method}: {100 * np.nanmean(np.linalg.norm(poses.elbows - measured, axis=-1)):.1f} cm")
