import numpy as np
import pytest

from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.data.defects import without_defects
from avatar.formats.skeleton.zeroing import forearm_in_hand, zero_torso
from avatar.geometry.poses import compose, invert, pose, transform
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


def test_a_hand_that_rests_while_the_other_works_is_kept(clips):
    clips["a"].frames[:, [HAND, ELBOW]] = clips["a"].frames[0, [HAND, ELBOW]]
    kept, notes = without_defects(clips)
    assert not notes
    assert np.isfinite(kept["a"].frames).all()


def test_someone_who_stoops_throughout_is_kept(clips):
    clips["b"].frames[:] = compose(pose(orientation=(0, 0.5, 0, np.sqrt(0.75))), clips["b"].frames[0])
    assert "b" in without_defects({"b": clips["b"]})[0]


def test_a_clip_that_is_all_shrug_keeps_it_and_does_not_set_the_width(clips):
    rest = {name: clip.frames.copy() for name, clip in clips.items()}
    for side, inward in enumerate((-0.03, 0.03)):
        shrug = transform(rest["a"][:, CHEST], (0, inward, 0.08)) - rest["a"][:, CHEST, :3]
        clips["a"].frames[:, HAND + side :: 2, :3] += shrug[:, None]
    zeroed = zero_torso(list(clips.values()))
    np.testing.assert_allclose(zeroed[0].frames[:, CHEST], rest["a"][:, CHEST], atol=1e-9)
    assert [clip.user.size for clip in zeroed] == [actor.SIZE] * 3


def test_a_skeletons_low_eyes_are_raised_to_where_real_ones_are(clips):
    frames = zero_torso(list(clips.values()))[0].frames
    eyes = transform(invert(frames[:, CHEST]), frames[:, HEAD, :3])
    assert np.median(eyes[:, 2]) / sum(actor.SIZE[1:]) == pytest.approx(0.41, abs=0.01)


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
