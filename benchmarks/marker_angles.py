"""Joint angles against those that Plug-in Gait stored in C3D files, with no offset removed.

Give each person's static trial and then a walk: `python -m benchmarks.marker_angles STATIC WALK ...`.
"""

import argparse
from pathlib import Path

import numpy as np

from avatar.markers import fit_capture, joint_angles, read_capture
from benchmarks.markers import table

JOINTS = {"hip_flexion": "Hip", "knee": "Knee", "ankle_flexion": "Ankle", "elbow": "Elbow"}


def differences(fit):
    """For each joint and the pelvis's tilt, `(sides, N)` degrees from Plug-in Gait's."""
    capture, ours = fit.capture, joint_angles(fit, degrees=True)
    stored = {name.rpartition(":")[2].removesuffix("V"): i for i, name in enumerate(capture.names)}

    def theirs(label):  # Angles are stored as if they were millimetres.
        return 1000 * capture.points[:, stored[label], 0] if label in stored else np.nan * fit.time

    found = {
        joint: np.array(
            [
                ours[f"{side}_{joint}"] - theirs(f"{side[0].upper()}{label}Angles")
                for side in ("left", "right")
            ]
        )
        for joint, label in JOINTS.items()
    }
    return found | {"pelvis_tilt": (ours["pelvis_tilt"] - theirs("LPelvisAngles"))[None]}


def worse_side(difference):
    seen = np.ma.masked_invalid(difference)
    return f"{np.sqrt((seen**2).mean(axis=1)).max():.1f}" if seen.count() else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    files, rows = parser.parse_args().files, []
    for static, walk in zip(files[::2], files[1::2], strict=True):
        found = differences(fit_capture(read_capture(walk), static=read_capture(static)))
        rows.append([walk.stem, *map(worse_side, found.values())])
    table(["RMS on the worse side (deg)", *JOINTS, "pelvis_tilt"], [*rows, ["Target", 3, 3, 3, 5, ""]])


if __name__ == "__main__":
    main()
