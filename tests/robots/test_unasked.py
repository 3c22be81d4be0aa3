"""A robot never moves unless its operator asks."""

import numpy as np
import pytest

from avatar.core.roles import CHEST, HAND, HEAD
from avatar.geometry.poses import compose, pose
from tests.robots import scenes
from tests.robots.bench import FORWARD, Bench, eased, frame, robot_named, travel, turn


@pytest.mark.parametrize("chest", [True, False], ids=["chest", "no chest"])
@pytest.mark.parametrize("mapping", ["body", "tool"])
@pytest.mark.parametrize("scene", scenes.SCENES)
def test_the_tool_stays_put(scene, mapping, chest):
    for seed in range(1 if scene is scenes.keeps_still else 3):
        tools = scenes.play(robot_named("demo", mapping), scene, chest, seed)
        assert travel(tools) < 0.02
        assert turn(tools) < 5


def test_walking_away_from_the_controllers_disengages():
    bench = Bench().engaged()
    bench.run(scenes.carried(frame(), [HEAD, CHEST], np.array([-2.0, 0, 0]), 0.0, 2))
    assert bench.teleop.status == "disengaged: the right controller is out of the operator's reach"


@pytest.mark.parametrize("silence", [0, 50])
def test_forward_is_still_forward_after_a_recentre(silence):
    bench, recentre = (
        Bench(robot_named("demo", "tool")).engaged(),
        compose(pose((0.1, 0, 0)), scenes.about_z(1.2)),
    )
    before = bench.robot.hands(bench.q)[0, :3]
    bench.run([None] * silence)
    path = [FORWARD] * 50 + list(eased(FORWARD, np.add(FORWARD, (-0.1, 0, 0)), 1))
    bench.run([compose(recentre, frame(hand)) for hand in path + path[-1:] * 50])
    assert bench.robot.hands(bench.q)[0, :3] - before == pytest.approx((-0.1, 0, 0), abs=0.002)


def test_a_gaze_that_follows_the_hand_does_not_cancel_its_motion():
    bench, tracked = Bench(robot_named("demo", "tool")).engaged(), np.arange(8) != CHEST
    before, frames = bench.robot.hands(bench.q)[0, :3], []
    for yaw in [*eased(0, -0.3, 1), *[-0.3] * 50]:
        frames.append(frame())
        frames[-1][[HEAD, HAND + 1]] = compose(scenes.about_z(yaw), frames[-1][[HEAD, HAND + 1]])
    bench.run(frames[:1] * 5 + frames, tracked)
    moved = frames[-1][HAND + 1, :3] - frame()[HAND + 1, :3]
    assert bench.robot.hands(bench.q)[0, :3] - before == pytest.approx(moved, abs=0.002)
