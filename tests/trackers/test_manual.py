import random

import numpy as np
import pytest

from avatar.core.roles import BUTTONS, CHEST, ELBOW, HAND, HEAD, ROLES, SHOULDER
from avatar.core.user import User
from avatar.geometry.poses import compose, invert, pose
from avatar.trackers.simulated import rest_frame
from avatar.trackers.synthetic.manual import CONTROLS, KEYS, ManualBody
from avatar.trackers.synthetic.terminal import split_keys

USER = User.from_height()
REST = rest_frame(USER)


def after(keys, body=None):
    body = body or ManualBody(USER)
    body.step(0.0)
    for key in keys:
        body.press(key)
    return body.step(10.0)[0]


def test_the_list_of_controls_has_every_key():
    assert sorted(key for keys, _ in CONTROLS for key in keys.split()) == sorted(KEYS)


@pytest.mark.parametrize("role", range(len(ROLES)))
def test_every_part_moves_forward_left_and_up(role):
    assert after(f"{role + 1}wwaeeq")[role, :3] == pytest.approx(REST[role, :3] + (0.04, 0.02, 0.02))


@pytest.mark.parametrize(("key", "axis", "sign"), [("j", 2, 1), ("i", 1, -1), ("o", 0, 1)])
@pytest.mark.parametrize("role", [HEAD, CHEST])
def test_parts_turn_as_the_list_says(role, key, axis, sign):
    turn = compose(invert(REST[role]), after(f"{role + 1}{key * 5}")[role])
    assert sign * turn[3 + axis] == pytest.approx(np.sin(np.radians(10)), abs=0.003)


def test_the_chest_takes_head_and_hands_along_and_rest_brings_all_back():
    body = ManualBody(USER)
    frame = after("2jjjkkwe", body)
    assert compose(invert(frame[CHEST]), frame[:ELBOW]) == pytest.approx(
        compose(invert(REST[CHEST]), REST[:ELBOW])
    )
    assert after("0", body)[:ELBOW] == pytest.approx(REST[:ELBOW])


def test_a_full_turn_of_the_chest_brings_everything_back():
    frame = after("2" + "j" * 180)
    assert frame[:ELBOW] == pytest.approx(REST[:ELBOW], abs=1e-9)


def test_an_elbow_is_the_solvers_until_moved_and_again_when_its_hand_moves():
    assert np.isnan(after("")[ELBOW:]).all()
    assert np.isfinite(after("5a")[ELBOW]).all()
    assert np.isnan(after("5a3w")[ELBOW]).all()


def test_a_held_key_cannot_send_a_hand_far_away():
    frame = after("4" + "w" * 100)
    assert np.linalg.norm(frame[HAND + 1, :3] - REST[SHOULDER + 1, :3]) == pytest.approx(0.72, abs=0.01)


@pytest.mark.parametrize("bad", [np.zeros(7), pose((np.nan, 0, 0))])
def test_an_impossible_drag_is_ignored(bad):
    body = ManualBody(USER)
    body.place(HAND, bad)
    assert after("", body)[HAND] == pytest.approx(REST[HAND])


def test_a_button_shows_at_least_once_and_then_lets_go():
    body = ManualBody(USER)
    body.step(0.0)
    body.press("x")
    assert body.step(5.0)[1].tolist() == [name == "right_thumb" for name in BUTTONS]
    assert not body.step(5.1)[1].any()


def test_arrows_are_read_and_other_escape_sequences_are_skipped():
    assert split_keys("W\x1b[A\x1bOD\x1b[15~\n\x1b[3~h\x1b[") == (["w", "↑", "←", "h"], "\x1b[")


def test_keys_are_the_same_however_the_reads_are_split():
    chance = random.Random(0)
    for _ in range(500):
        text = "".join(chance.choices("\x1b\x1b[[OABw1;~ \n\0", k=16))
        cut = chance.randrange(len(text))
        first, unfinished = split_keys(text[:cut])
        second, unfinished = split_keys(unfinished + text[cut:])
        assert (first + second, unfinished) == split_keys(text)
