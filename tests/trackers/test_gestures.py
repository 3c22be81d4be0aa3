"""Bare hands and held buttons, as the WebXR driver reads them."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.geometry.poses import IDENTITY
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.overlay import Overlay
from tests.trackers.motion import waving
from tests.trackers.senders import webxr_message

RATE = 72
FRAME = waving(1)[0]
BONES = np.array([0.065, 0.042, 0.026, 0.022])
FIST = np.radians([0, 85, 100, 60])  # of each joint, from the one in the wrist


def hand(curls=(0.25,) * 4, gap=None, thumb=(0, 0.5, -0.87)):
    """Fingers along -z with the thumb's side up, each curled from 0 to 1. A `gap` sets the thumb's tip."""
    joints = [np.zeros(3), *(np.array([0, 0.02, -0.02]) + 0.032 * n * np.array(thumb) for n in range(4))]
    for place, curl in enumerate(curls):
        angles = np.cumsum(curl * FIST)
        bones = BONES[:, None] * np.stack([-np.sin(angles), 0 * angles, -np.cos(angles)], axis=1)
        joints += list(np.cumsum([(0, 0.02 - 0.018 * place, -0.02), *bones], axis=0))
    if gap is not None:
        joints[4] = joints[9] + (0, gap, 0)
    return np.array(joints)


RELAXED, UNSEEN = hand(), hand() * np.nan
THUMB_UP = hand((1,) * 4, thumb=(0, 1, 0))


class Wearer:
    def __init__(self, **overlay):
        self.driver, self.now = make_drivers(["webxr"])["webxr"], 0.0
        self.see(**overlay)

    def see(self, **overlay):
        self.driver.display(Overlay(**overlay), IDENTITY)

    def keep(self, seconds, left=RELAXED, right=RELAXED, **message):
        """The buttons `(N, 6)` meanwhile."""
        buttons = []
        for _ in range(round(seconds * RATE)):
            self.now += 1 / RATE
            packet = webxr_message(self.now, FRAME, bare=(1, 1), hands=[left, right], **message)
            buttons.append(self.driver.feed(packet, self.now)[0].buttons)
        return np.array(buttons)


def test_the_gap_grips_and_a_pinch_engages_nothing():
    wearer = Wearer()
    for gap, closed in ((0.09, 0), (0.045, 0.5), (0.015, 1)):
        buttons = wearer.keep(2, right=hand(gap=gap), buttons=(0, 0, 0, 0, 0, 1))
        assert buttons[:, 3] == pytest.approx(closed)
        assert not buttons[:, [1, 2, 4, 5]].any()


def test_with_no_robot_a_pinch_grasps_and_does_not_walk():
    buttons = Wearer(walking=True).keep(0.1, right=hand(gap=0.01), buttons=(0, 0, 0, 0, 0, 1))
    assert (buttons == (0, 0, 0, 0, 0, 1)).all()


def test_the_clutch_works_while_holding_and_outlasts_a_lost_hand():
    wearer, sign = Wearer(engaged=True), hand((0.5, 1, 1, 0), gap=0.01)
    assert not wearer.keep(0.15, right=sign)[:, 4].any()
    wearer.keep(0.15, right=sign)
    for seconds, right in ((1, UNSEEN), (0.1, sign), (0.05, hand(gap=0.01)), (0.1, sign)):
        assert (wearer.keep(seconds, right=right)[:, 3:] == (1, 1, 0)).all()
    assert not wearer.keep(0.3)[-1, 4]


@pytest.mark.parametrize("engaged", [False, True])
def test_both_thumbs_up_for_a_second_press_once_and_hold_a_moving_robot_at_once(engaged):
    buttons = Wearer(engaged=engaged).keep(3, THUMB_UP, THUMB_UP)
    assert np.flatnonzero(np.diff(buttons[:, 5])) / RATE == pytest.approx([1.0], abs=0.03)
    assert (buttons[1:, [1, 4]] == engaged).all()


def test_everyday_hands_neither_engage_nor_clutch():
    rng, wearer = np.random.default_rng(0), Wearer()
    sideways = Rotation.from_euler("z", 90, degrees=True).apply(THUMB_UP)
    pointing, fist, flat = hand((0, 1, 1, 1)), hand((1,) * 4), hand((0,) * 4, thumb=(0, 1, 0))
    cup, pinch = hand((0.5,) * 4, thumb=(0, 1, 0)), hand((0.5, 1, 1, 1), gap=0.01)
    for shape in (RELAXED, pointing, fist, flat, cup, pinch, sideways, UNSEEN, 0 * RELAXED):
        for left in (shape, THUMB_UP):
            noise = rng.normal(0, 0.001, shape.shape)
            assert not wearer.keep(1.2, left, shape + noise)[:, [1, 2, 4, 5]].any()


def test_a_choice_is_made_once_after_a_hold_and_not_if_it_changed_meanwhile():
    wearer = Wearer(choices=("Keep", "Discard"))
    wearer.keep(0.3, upper=(0, 1))
    wearer.keep(0.3)
    wearer.keep(2, upper=(1, 0))
    assert wearer.driver.chosen() == ["Keep"]
    wearer.keep(0.3, upper=(0, 1))
    wearer.see(choices=("Start", "Reset"))
    wearer.keep(1, upper=(0, 1))
    assert wearer.driver.chosen() == []
