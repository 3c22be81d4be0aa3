"""Makes `walk.trc` and `standing.trc` from generated motion: `python -m datasets.make_walk FOLDER`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.formats.capture.points import Capture
from avatar.formats.capture.trc import write_trc
from avatar.geometry.poses import pose
from avatar.markers.model.body import Body
from tests.markers.performer import LENGTHS, in_markers

RATE, STRIDE, SPEED, HIP_HEIGHT = 60.0, 1.1, 1.2, 0.96  # Hz, seconds, m/s and metres
STANDING = {"shoulder_raise": -78, "elbow": 10}  # degrees
# Degrees: each joint's mean, and its waves as (size, cycles in a stride, share of the stride at the peak).
WALKING = {
    "hip_flexion": (10, [(22, 1, 0.97), (3, 2, 0.3)]),
    "hip_adduction": (0, [(4, 1, 0.2)]),
    "knee": (25, [(20, 1, 0.77), (16, 2, 0.7)]),
    "ankle_flexion": (0, [(5, 1, 0.3), (7, 2, 0.42)]),
    "shoulder_raise": (-76, []),
    "shoulder_swing": (0, [(10, 1, 0.5)]),
    "elbow": (28, [(12, 1, 0.52)]),
}


def capture(seconds: float, walking: bool) -> Capture:
    """The same person in the same markers, walking along x or standing."""
    time, joints = np.arange(round(seconds * RATE)) / RATE, Body(LENGTHS).joints
    angles = np.zeros((len(time), len(joints)))
    for column, joint in enumerate(joints):
        side, _, name = joint.partition("_")
        phase = time / STRIDE + 0.5 * (side == "left")
        mean, waves = WALKING.get(name, (0, [])) if walking else (STANDING.get(name, 0), [])
        degrees = mean + sum(size * np.cos(2 * np.pi * n * (phase - peak)) for size, n, peak in waves)
        angles[:, column] = np.radians(degrees)
    turn = walking * np.radians(4) * np.cos(2 * np.pi * time / STRIDE)
    angles[:, joints.index("lumbar_twist")] = -turn
    places = np.outer(time, (SPEED * walking, 0, 0)) + np.array((0, 0, HIP_HEIGHT))
    root = pose(places, Rotation.from_rotvec(np.outer(turn, (0, 0, 1))).as_quat())
    return in_markers(time, root, angles, np.random.default_rng(1)).capture


walk = capture(3 * STRIDE, walking=True)
column = walk.names.index
walk.points[60:85, column("LWRA")] = np.nan  # hidden behind the hip
walk.points[:, column("RTIB"), 2] += 0.02 * np.exp(-(((walk.time - 2.3) / 0.2) ** 2))  # loose on the skin
for name, trial in (("walk", walk), ("standing", capture(0.6, walking=False))):
    write_trc(Path(sys.argv[1], f"{name}.trc"), replace(trial, points=trial.points.round(4), units="mm"))
