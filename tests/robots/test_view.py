import numpy as np
import pytest

from avatar.core.recording import empty_frames
from avatar.core.roles import HEAD
from avatar.geometry.poses import compose, invert, transform
from avatar.robots.view import OperatorView
from avatar.trackers.mounting import offset
from tests.robots.bench import robot_named


def test_the_robot_is_put_before_the_operator_and_stays_put_while_engaged():
    robot, frame = robot_named("panda"), empty_frames()
    view = OperatorView(robot)

    def tool_seen_from(head, engaged):
        frame[HEAD] = head
        view.follow(frame, np.isfinite(frame[:, 0]), engaged)
        return transform(compose(invert(head), view.T_world_room), robot.hands(robot.home)[0, :3])

    first = tool_seen_from(offset(3, 1, 1.2, yaw=100), False)
    assert abs(np.degrees(np.arctan2(first[1], first[0]))) < 40  # within a headset's view
    before = view.T_world_room
    tool_seen_from(offset(3, 1, 1.2, yaw=130), False)
    assert view.T_world_room is before  # looking about moves nothing
    assert tool_seen_from(offset(3, 1, 1.2, yaw=130), True) == pytest.approx(first, abs=1e-5)
    before, elsewhere = view.T_world_room, offset(0, 0, 1.7, yaw=-60)
    tool_seen_from(elsewhere, True)
    assert view.T_world_room is before
    assert tool_seen_from(elsewhere, False) == pytest.approx(first, abs=1e-5)
