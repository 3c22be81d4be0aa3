import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from avatar.robots.setpoints import Setpoints

PERIOD = 0.01


def fed(commands, times=None):
    curve = Setpoints(PERIOD, 1.0, 0.0, commands[0])
    for time, q in zip(times or PERIOD * np.arange(1, len(commands)), commands[1:], strict=True):
        curve.add(time, q)
    return curve


def test_the_curve_keeps_the_commands_limits_and_is_the_cubic_of_its_knots():
    commands = np.cumsum(np.random.default_rng(0).uniform((0, -0.01), (0.01, 0.01), (60, 2)), axis=0)
    curve, step = fed(commands), PERIOD / 10
    times = np.arange(-0.1, curve.time + PERIOD / 2, step)
    q, held = np.array([curve.at(time) for time in times]), np.pad(commands, ((1, 1), (0, 0)), "edge")
    for order in (1, 2):
        most = np.abs(np.diff(held, order, axis=0)).max(axis=0) / PERIOD**order
        assert (np.abs(np.diff(q, order, axis=0)).max(axis=0) / step**order <= most * (1 + 1e-6)).all()
    assert np.diff(q[:, 0]).min() >= 0
    positions, velocities = curve.knots()
    knots = curve.time + PERIOD * (np.arange(len(positions)) - len(positions) + 1.5)
    assert CubicHermiteSpline(knots, positions, velocities)(times) == pytest.approx(q)
    assert curve.at(99.0) == pytest.approx(commands[-1])


def test_a_late_command_leaves_what_was_played_meanwhile_as_it_was():
    commands = np.arange(4.0)[:, None]
    before, after = fed(commands[:3], [0.01, 0.02]), fed(commands, [0.01, 0.02, 0.1])
    for time in np.arange(0, 0.085, 0.001):
        assert after.at(time) == pytest.approx(before.at(time))
    assert after.at(0.105) == pytest.approx(3)
