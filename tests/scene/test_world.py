import math

import numpy as np
import pytest

from avatar.core.recording import empty_frames
from avatar.core.roles import BUTTONS, CHEST, HAND
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY, compose, pose, transform
from avatar.kinematics.description import Shape
from avatar.scene.layout import Item, Layout
from avatar.scene.props import PALM
from avatar.scene.world import Scene
from avatar.trackers.simulated import rest_frame

QUARTER_TURN = (0, 0, math.sqrt(0.5), math.sqrt(0.5))
TABLE = Item("table", Shape("box", (1.0, 1.0, 0.1)), tuple(pose((1, 0, 0.95))), fixed=True)
CUBE = Item("cube", Shape("box", (0.1, 0.1, 0.1)), tuple(pose((1, 0, 1.05))))
CAN = Item("can", Shape("cylinder", (0.03, 0.2)), tuple(pose((1, 0, 1.2))))


class Visitor:
    def __init__(self, *items, **layout):
        self.scene, self.time = Scene(Layout(items, **layout)), 0.0
        self.frame = rest_frame(User.from_height())
        self.scene.step(0.0, self.frame)

    def hold(self, seconds, *buttons):
        for _ in range(round(seconds * 50)):
            self.time += 0.02
            self.scene.press(self.time, np.isin(BUTTONS, buttons))
            self.scene.step(self.time, self.frame)

    def click(self, button):
        self.hold(0.1, button)
        self.hold(0.02)

    def reach(self, side, point):
        self.frame[HAND + side] = pose(np.subtract(point, PALM))

    @property
    def place(self):
        return transform(self.scene.T_scene_world, self.frame[CHEST, :3])[:2]


def test_the_right_triggers_walk_the_way_the_chest_faces_and_leave_its_poses_alone():
    visitor = Visitor()
    visitor.frame = compose(pose((2, 1, 0), QUARTER_TURN), visitor.frame)
    before = visitor.frame.copy()
    visitor.hold(1.0, "right_trigger")
    assert visitor.place == pytest.approx((2, 2.2))
    visitor.hold(0.5, "right_grip")
    assert visitor.place == pytest.approx((2, 1.6))
    assert np.array_equal(visitor.frame, before)


def test_the_left_triggers_turn_on_the_spot():
    visitor = Visitor()
    visitor.frame = compose(pose((2, 1, 0)), visitor.frame)
    visitor.hold(1.0, "left_trigger")
    assert visitor.place == pytest.approx((2, 1))
    assert visitor.scene.T_scene_world[3:] == pytest.approx(QUARTER_TURN)
    visitor.hold(1.0, "left_grip")
    assert visitor.scene.T_scene_world == pytest.approx(IDENTITY)


def test_walking_stops_at_the_floors_edge():
    visitor = Visitor(floor=2)
    visitor.hold(2.0, "right_trigger")
    assert visitor.place == pytest.approx((1, 0))


def test_a_device_that_falls_silent_with_a_trigger_down_stops_walking():
    visitor = Visitor()
    visitor.hold(0.02, "right_trigger")
    for time in np.arange(0.04, 5, 0.02):
        visitor.scene.step(time, visitor.frame)
    assert 0 < visitor.place[0] < 0.7


def test_a_lost_body_neither_walks_nor_grasps():
    visitor = Visitor(CUBE)
    visitor.frame = empty_frames()
    visitor.hold(0.2, *BUTTONS[2:4])
    assert visitor.scene.T_scene_world == pytest.approx(IDENTITY)
    assert not visitor.scene.props.grips


def test_a_body_under_the_floor_is_stood_on_it_until_it_is_calibrated():
    visitor = Visitor()
    visitor.frame[:, 2] -= 1.6
    visitor.hold(0.1)
    assert visitor.scene.T_scene_world[2] == pytest.approx(1.6, abs=0.05)
    visitor.frame[:, 2] += 1.6
    visitor.hold(0.1)
    assert visitor.scene.T_scene_world[2] == 0


@pytest.mark.parametrize(("side", "thumb"), [(0, "left_thumb"), (1, "right_thumb")])
def test_a_thumb_grasps_carries_and_drops(side, thumb):
    visitor = Visitor(TABLE, CUBE)
    visitor.reach(side, (0.9, 0, 1.05))
    visitor.click(thumb)
    visitor.hold(1.0, "right_grip")
    assert visitor.scene.props.poses[1, :3] == pytest.approx((-0.2, 0, 1.05))
    visitor.frame[HAND + side, 3:] = (0.6, 0, 0, 0.8)
    visitor.click(thumb)
    visitor.hold(1.0)
    assert visitor.scene.props.poses[1, 2:] == pytest.approx((0.05, 0, 0, 0, 1))


@pytest.mark.parametrize("point", [(0.8, 0, 1.05), (1.3, 0.3, 0.95)])
def test_what_is_far_or_fixed_is_not_grasped(point):
    visitor = Visitor(TABLE, CUBE)
    visitor.reach(0, point)
    visitor.click("left_thumb")
    assert not visitor.scene.props.grips


def test_one_hand_takes_from_the_other_and_what_stood_on_it_falls():
    visitor = Visitor(TABLE, CUBE, CAN)
    for side, thumb in enumerate(("left_thumb", "right_thumb")):
        visitor.reach(side, (0.95, 0, 1.03))
        visitor.click(thumb)
        assert {hand: index for hand, (index, _) in visitor.scene.props.grips.items()} == {side: 1}
    visitor.hold(1.0)
    assert visitor.scene.props.poses[2, 2] == pytest.approx(1.1)


def test_a_press_between_two_steps_counts():
    visitor = Visitor(TABLE, CUBE)
    visitor.reach(0, (1, 0, 1.05))
    visitor.scene.press(0.0, np.isin(BUTTONS, "left_thumb"))
    visitor.hold(0.02)
    assert 0 in visitor.scene.props.grips


def test_without_gravity_an_object_stays_in_the_air():
    visitor = Visitor(CUBE, gravity=False)
    visitor.hold(1.0)
    assert visitor.scene.props.poses[0] == pytest.approx(CUBE.start)
