import numpy as np

from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, HAND
from avatar.data.coverage import ENOUGH, Coverage
from avatar.geometry.poses import pose, transform

SIZE = (0.2, 0.33, 0.29)


def reaching(side, wrist_in_chest):
    frame = empty_frames()
    frame[CHEST] = pose((3.0, -1.0, 1.4), (0.0, 0.0, 0.6, 0.8))
    frame[HAND + side] = pose(transform(frame[CHEST], wrist_in_chest))
    return frame


def test_visiting_each_cell_with_either_arm_covers_it_and_no_other():
    coverage, count = Coverage(), len(Coverage.centres(0, SIZE))
    for cell in range(count):
        frame = reaching(cell % 2, Coverage.centres(cell % 2, SIZE)[cell] + 0.03)
        for visits in range(2):
            coverage.visit(frame, cell % 2, SIZE, 0.6 * ENOUGH)
            assert np.flatnonzero(coverage.covered).tolist() == list(range(cell + visits))


def test_cells_are_within_reach_and_a_hand_far_from_all_counts_for_none():
    assert np.linalg.norm(Coverage.centres(0, SIZE) - (0.0, 0.2, 0.0), axis=1).max() < 0.62
    coverage = Coverage()
    coverage.visit(reaching(1, (2.0, 0.0, 0.0)), 1, SIZE, 10.0)
    assert not coverage.covered.any()
