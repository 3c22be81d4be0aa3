import numpy as np

from avatar.geometry.poses import transform
from avatar.markers.fit import fit_capture
from avatar.viewer.displays.markers import FitDisplay
from avatar.viewer.stage import Stage, pose_of
from tests.markers.measures import hidden
from tests.markers.performer import clean_fit, perform
from tests.viewer.browser import UNDRAWN, open_page, reads


def test_markers_and_their_violations_are_drawn():
    fit = fit_capture(hidden(perform().capture, ["C7"], slice(100, 140)), clean_fit().calibration)
    fit.rejected[120, 1] = True
    with Stage("markers", port=0) as stage:
        display = FitDisplay(stage, fit)
        display.timeline.step(120)
        stage.tick(0.0)
        points, colours, lines = np.empty((38, 3)), np.empty((38, 3)), np.empty((38, 2, 3))
        for cluster in display.clusters:
            points[cluster.columns] = transform(pose_of(cluster.frame), cluster.points.points)
            colours[cluster.columns], lines[cluster.columns] = cluster.points.colors, cluster.lines.points
        with stage.running(), open_page(stage.url, script=UNDRAWN) as page:
            reads(page, "Hidden", "1 of 38")
            reads(page, "Swapped or ghost", fit.names[1])
        assert np.linalg.norm((fit.root[120, :3] + stage.scenery.position)[:2]) < 0.05
    np.testing.assert_allclose(points, [fit.markers[120, 0], *fit.measured[120, 1:]], atol=1e-5)
    assert colours.argmax(axis=1).tolist() == [2, 2] + [1] * (len(points) - 2)
    assert colours[1, 0] > 150 > colours[0, 0]  # a ghost is violet, and a hidden marker blue
    lengths = np.linalg.norm(lines[2:, 1] - lines[2:, 0], axis=1)
    np.testing.assert_allclose(lengths, 5 * fit.violations[120, 2:], atol=1e-5)
