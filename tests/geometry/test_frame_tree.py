import pytest

from avatar.core.errors import AvatarError
from avatar.geometry.frame_tree import locate
from avatar.geometry.poses import compose, invert
from tests.trackers.motion import assert_same, waving


def test_branches_are_joined_and_a_loop_is_refused():
    parents = {"room": "world", "puck": "world", "tip": "puck"}
    poses = dict(zip(parents, waving(1)[0], strict=False))
    T_world_tip = compose(poses["puck"], poses["tip"])
    assert_same(locate(parents, poses.get, "tip"), T_world_tip)
    assert_same(locate(parents, poses.get, "tip", "room"), compose(invert(poses["room"]), T_world_tip))
    assert locate(parents, poses.get, "tip", "elsewhere") is None
    with pytest.raises(AvatarError, match="loop above tip"):
        locate(parents | {"world": "tip"}, poses.get, "tip")
