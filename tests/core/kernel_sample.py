"""A little work for each family of kernels. Run as a program, it saves the results."""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from avatar import Avatar, read_recording
from avatar.kinematics.ik import SOLVERS, dls, make_solver
from avatar.kinematics.tree import Tree
from avatar.limits import Limit
from avatar.markers import fit_capture, read_capture
from avatar.markers.calibration.subject import read_calibration

STORED = Path(__file__).parents[1] / "released" / "0.1.0"


@patch.object(dls, "RESTARTS", 1)  # Placing all its seeds would take plain Python five seconds.
def results():
    bag = read_recording(STORED / "session").withheld()[:10]
    bag.frames[8:, 1] = np.nan  # The chest is estimated, after a hand was lost.
    found = {"solve": Avatar.for_recording(bag).solve(bag).joints}

    tree = Tree.from_file(STORED / "arm.urdf.xacro")
    target, start = tree.pose([0.2, 0.3, 0, 1.2, 0, 0.1, 0, 0], "tool"), [0.1, 0.2, 0, 1.3, 0, 0, 0]
    for name in SOLVERS:
        found[name] = (
            make_solver(tree, "tool", name, tolerance=0.01, angle_tolerance=0.05).solve(target, start).q
        )

    limit, queries = Limit.load(STORED / "shoulder.map"), np.load(STORED / "expected.npz")["queries"]
    found |= {method: limit.correct(queries, method) for method in ("boundary", "geometric")}

    person, capture = read_calibration(STORED / "markers.yaml"), read_capture(STORED / "markers.trc")
    thigh = {name: person.markers[name] for name in ("LASI", "RASI", "LPSI", "RPSI", "LTHI", "LKNE")}
    capture = replace(capture, time=capture.time[:2], points=capture.points[:2])
    found["fit"] = fit_capture(capture, replace(person, markers=thigh), up="z").markers
    return found


if __name__ == "__main__":
    np.savez(sys.argv[1], **results())
