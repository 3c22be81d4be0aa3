import numpy as np
import pytest

from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND
from avatar.data.defects import without_defects
from avatar.formats.skeleton.zeroing import forearm_in_hand
from avatar.geometry.poses import compose, pose, transform
from tests.formats import actor

HALF_TURN = pose(orientation=(0, 0, 1, 0))


@pytest.fixture
def clips():
    return {name: Recording(np.arange(actor.COUNT) / 30, actor.expected()) for name in "abc"}


def straighten(clip, side):
    clip.frames[:, ELBOW + side, :3] = transform(clip.frames[:, HAND + side], (-0.26, 0, 0))


def test_good_clips_only_have_their_hands_zeroed_and_all_by_one_turn(clips):
    for clip, y in zip(clips.values(), (0.1, 0.2, 0.3), strict=True):
        clip.frames[:, HAND] = compose(clip.frames[:, HAND], pose(orientation=(0, np.sin(y), 0, np.cos(y))))
    kept, notes = without_defects(clips)
    assert not notes
    actor.assert_same_poses(kept["b"].frames, actor.expected())
    assert forearm_in_hand(kept["a"].frames, 0)[:, 2].mean() == pytest.approx(-0.2, abs=0.03)


def test_a_dead_hand_is_lost_unless_the_person_has_no_wrists_at_all(clips):
    straighten(clips["a"], 0)
    for clip in clips.values():
        straighten(clip, 1)
    kept, notes = without_defects(clips)
    assert notes == ["a: left hand left out, as its wrist never moves"]
    assert np.isnan(kept["a"].frames[:, HAND]).all()
    assert np.isfinite(kept["a"].frames[:, HAND + 1]).all()


def test_flips_and_jumps_are_lost_with_their_neighbours(clips):
    clips["a"].frames[20, HAND] = compose(clips["a"].frames[20, HAND], HALF_TURN)
    clips["b"].frames[20:, :, 0] += 1
    kept, _ = without_defects(clips)
    for lost in (np.isnan(kept["a"].frames[:, HAND, 0]), np.isnan(kept["b"].frames[:, ELBOW + 1, 0])):
        assert lost[18:23].all()
        assert lost.sum() <= 8


def test_a_clip_whose_world_is_turned_over_is_left_out(clips):
    clips["b"].frames[:] = compose(pose(orientation=(0.6, 0, 0, 0.8)), clips["b"].frames)
    kept, notes = without_defects(clips)
    assert (list(kept), notes) == (["a", "c"], ["b: left out, as the body is never upright"])
