import numpy as np
import pytest

from avatar.core.merge import HOLD, Merger
from avatar.core.recording import empty_frames

LETTERS = "HCLRlr"  # head, chest, hands, elbows


def merged(*messages, period=0.01, times=None):
    """For each message of roles, the number of the message that each merged role came from."""
    merger, results = Merger(), []
    for number, roles in enumerate(messages):
        frame = empty_frames()
        frame[[LETTERS.index(role) for role in roles]] = number
        out = merger.add(number * period if times is None else times[number], frame)
        rows = [] if out is None else zip(LETTERS, out[:, 0], strict=False)
        results.append(
            None if out is None else " ".join(f"{role}{x:.0f}" for role, x in rows if not np.isnan(x))
        )
    return results


@pytest.mark.parametrize(
    "messages",
    [
        ("HCLR", "HCR", "HC", "", "HCLR"),
        ("H", "HL", "HLR", "H", "R", "HCLR"),
        ("HL", "HL", "HR", "HR", "HL"),
        ("L", "L", "R", "R"),
        ("HCLR", "HCLR", "C", "C", "HCLR", "C", "HCLR"),
    ],
)
def test_one_driver_passes_through_so_a_lost_role_is_lost_at_once(messages):
    assert merged(*messages) == [" ".join(f"{role}{n}" for role in roles) for n, roles in enumerate(messages)]


def test_one_driver_passes_through_whatever_it_loses():
    rng = np.random.default_rng(0)
    messages = ["HL", "HL", *("".join(role for role in LETTERS if rng.random() < 0.4) for _ in range(500))]
    assert merged(*messages) == [" ".join(f"{role}{n}" for role in roles) for n, roles in enumerate(messages)]


def test_a_change_off_the_beat_costs_one_frame():
    times = [0, 0.01, 0.02, 0.022, 0.04, 0.05]
    assert merged("HL", "HL", "HL", "HR", "HR", "HR", times=times)[3:] == [None, "H4 R4", "H5 R5"]


@pytest.mark.parametrize(("first", "roles"), [("HLR", "C"), ("HLR", "HC"), ("HCLR", "C")])
@pytest.mark.parametrize("phase", [0.1, 0.5, 0.9])
def test_a_driver_that_joins_at_any_phase_is_told_apart(first, roles, phase):
    times = np.array([0, 1, 2, *np.add.outer([3, 4, 5, 6], [0, phase]).ravel()]) * 0.01
    *_, last, other = merged(*[first] * 3, *[first, roles] * 4, times=times)
    assert (last, other) == (f"H9 C{9 if 'C' in first else 8} L9 R9", None)


def test_the_hands_set_the_pace():
    assert merged("C", "HLR", "C", "C", "HLR", "HL") == [
        "C0",
        "H1 C0 L1 R1",
        None,
        None,
        "H4 C3 L4 R4",
        "H5 C3 L5",
    ]


def test_the_hands_driver_keeps_the_pace_while_it_sees_no_hand():
    assert merged("HLR", "Cr", "H", "Cr", "H")[2:] == ["H2 C1 r1", None, "H4 C3 r3"]


def test_drivers_that_share_a_role_do_not_erase_each_other():
    assert merged("HLR", "HC", "HLR", "HC")[1:] == [None, "H2 C1 L2 R2", None]
    assert merged("HCLR", "C", "HLR")[1:] == [None, "H2 C1 L2 R2"]


def test_of_two_drivers_with_a_hand_each_only_one_sets_the_pace():
    assert merged("HR", "L", "HR", "L")[1:] == [None, "H2 L1 R2", None]


def test_a_silent_driver_expires():
    assert merged("C", "HLR", "HLR", period=0.6 * HOLD)[1:] == ["H1 C0 L1 R1", "H2 L2 R2"]
    assert merged("HLR", "C", "C", period=0.6 * HOLD)[1:] == [None, "C2"]


def test_a_clock_that_jumps_back_forgets_the_other_drivers():
    assert merged("C", "HLR", period=-5.0) == ["C0", "H1 L1 R1"]
