import numpy as np

from avatar.markers.fit import fit_capture
from avatar.viewer.displays.markers import FitDisplay
from avatar.viewer.stage import Stage
from tests.markers.measures import hidden
from tests.markers.performer import clean_fit, perform


def test_markers_and_their_violations_are_drawn():
    fit = fit_capture(hidden(perform().capture, ["C7"], slice(100, 140)), clean_fit().calibration)
    fit.rejected[120, 1] = True
    with Stage("markers", port=0) as stage:
        display = FitDisplay(stage, fit)
        display.timeline.step(120)
        stage.tick(0.0)
        points, colours, lines = display.points.points, display.points.colors, display.lines.points
    np.testing.assert_allclose(points, [fit.markers[120, 0], *fit.measured[120, 1:]], atol=1e-5)
    assert colours.argmax(axis=1).tolist() == [2, 2] + [1] * (len(points) - 2)
    assert colours[1, 0] > 150 > colours[0, 0]  # a ghost is violet, and a hidden marker blue
    lengths = np.linalg.norm(lines[2:, 1] - lines[2:, 0], axis=1)
    np.testing.assert_allclose(lengths, 5 * fit.violations[120, 2:], atol=1e-5)
