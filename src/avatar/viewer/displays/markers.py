"""A fitted capture: the body, the markers and their violations."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from avatar.core.types import Array
from avatar.geometry.poses import invert, transform
from avatar.kinematics.meshes import to_colour
from avatar.markers.fit import Fit
from avatar.markers.results.summary import marker_colours
from avatar.viewer.figure import Figure
from avatar.viewer.stage import PANEL_PERIOD, SCENERY, Stage, place, set_value
from avatar.viewer.timeline import Timeline

_SIZE, _WIRE = 0.02, 0.004  # m: about a real marker's, and a line that leaves its colour in sight
_BODY_OPACITY = 0.65  # markers behind a limb still show
_MAGNIFY, _MOST_MAGNIFY = 5.0, 20.0  # a usual violation of 5 mm cannot be seen at its own size
_REJECTED, _LINES = (190, 60, 220), (30, 30, 30)
_LEGEND = {
    0.0: "A marker that fits",
    0.015: "15 mm off",
    0.03: "30 mm off or more",
    np.nan: "Hidden, and drawn at the model's place",
}
_DISTANCE = 3.2  # m from which a whole body is in the picture
_POINTS_PERIOD = 0.1  # s between redraws of the points, which cost the page more than moving their frames
_STEADY = 1.0  # s over which the pelvis's path is averaged for the view to follow: about a stride


class _Cluster:
    """One segment's markers and their lines, drawn in its frame.

    The page moves frames at once but redraws points later, so points in the world would trail the body.
    """

    def __init__(self, stage: Stage, link: int, columns: np.ndarray) -> None:
        self.link, self.columns, name = link, columns, f"{SCENERY}/markers_{link}"
        blank = np.zeros((len(columns), 3))
        self.frame = stage.scene.add_frame(name, show_axes=False)
        self.points = stage.scene.add_point_cloud(
            f"{name}/points", blank, blank, point_size=_SIZE, point_shape="circle", precision="float32"
        )
        self.lines = stage.scene.add_line_segments(
            f"{name}/lines", np.stack([blank, blank], 1), _LINES, thickness=_WIRE
        )

    def draw(self, T_world_links: Array, lines: Array, colours: Array) -> None:
        """Take all the markers' `lines` `(M, 2, 3)` in the world, each of which starts at its marker."""
        own = transform(invert(T_world_links[self.link]), lines[self.columns]).astype(np.float32)
        self.points.points, self.lines.points = own[:, 0].copy(), own
        self.points.colors = colours[self.columns].astype(np.uint8)


class FitDisplay:
    """Markers run from green to red with their violation. Hidden ones are blue, and rejected ones violet."""

    def __init__(self, stage: Stage, fit: Fit) -> None:
        self._stage, self._fit, self._posed, self._shown = stage, fit, -1, (-1, 0.0)
        self.timeline = Timeline(stage, fit.time)
        self._body = Figure(stage, f"{SCENERY}/body", fit.calibration.body.whole, opacity=_BODY_OPACITY)
        links = fit.calibration.links
        self.clusters = [_Cluster(stage, link, np.flatnonzero(links == link)) for link in np.unique(links)]
        with stage.gui.add_folder("Markers"):
            self._magnify = stage.gui.add_slider("Magnify lines", 1.0, _MOST_MAGNIFY, 1.0, _MAGNIFY, marks=())
            self._readings = {
                name: stage.gui.add_text(name, "", disabled=True)
                for name in ("Summed violation", "RMS", "Worst", "Hidden", "Swapped or ghost")
            }
            stage.on_change(
                stage.gui.add_checkbox("Body", True), lambda on: setattr(self._body, "visible", on)
            )
        stage.hud.describe(
            "A body fitted to the markers. A marker's violation is its distance from its place on the body."
        )
        for colour, meaning in zip(marker_colours(np.array(list(_LEGEND))), _LEGEND.values(), strict=True):
            stage.hud.explain(to_colour(colour), meaning)
        stage.hud.explain(_REJECTED, "Swapped or a ghost, and left out of the fit")
        stage.hud.explain(_LINES, "A line: the violation, magnified")
        frames = max(1, round(_STEADY * fit.capture.rate))
        self._path = uniform_filter1d(fit.root[:, :3], frames, axis=0, mode="nearest") * (1, 1, 0)
        self._floor = np.array((0.0, 0.0, min(0.0, float(fit.markers[..., 2].min()))))
        stage.look_at((0.0, 0.0, np.median(fit.root[:, 2])), _DISTANCE)
        stage.every_frame(self._pose)
        stage.every_frame(self._draw, period=_POINTS_PERIOD)
        stage.every_frame(self._read_out, period=PANEL_PERIOD)

    def _pose(self, _now: float) -> None:
        fit, row = self._fit, self.timeline.index
        if row == self._posed:
            return
        self._posed, T_world_links = row, fit.calibration.body.poses(fit.postures[row])
        self._body.pose(fit.calibration.body.configuration(fit.postures[row]), fit.root[row])
        for cluster in self.clusters:
            place(cluster.frame, T_world_links[cluster.link])
        self._stage.scenery.position = -self._path[row]  # so the person stays in the picture
        self._stage.set_floor(self._floor + self._path[row].round())  # the pattern repeats each metre

    def _draw(self, _now: float) -> None:
        fit, row = self._fit, self.timeline.index
        if self._shown == (row, self._magnify.value):
            return
        self._shown = (row, self._magnify.value)
        model, hidden = fit.markers[row], np.isnan(fit.measured[row, :, 0])
        points = np.where(hidden[:, None], model, fit.measured[row])
        rejected = fit.rejected[row, :, None] & ~hidden[:, None]
        colours = np.where(rejected, _REJECTED, 255 * marker_colours(fit.violations[row]))
        lines = np.stack(
            [points, points + np.where(rejected, 1.0, self._magnify.value) * (model - points)], axis=1
        )
        T_world_links = fit.calibration.body.poses(fit.postures[row])
        for cluster in self.clusters:
            cluster.draw(T_world_links, lines, colours)

    def _read_out(self, _now: float) -> None:
        violations = 1000 * self._fit.violations[self.timeline.index]
        seen, worst = violations[np.isfinite(violations)], int(np.nan_to_num(violations).argmax())
        set_value(self._readings["Summed violation"], f"{seen.sum():.0f} mm" if len(seen) else "no markers")
        set_value(self._readings["RMS"], f"{np.sqrt(np.mean(seen**2)):.1f} mm" if len(seen) else "")
        set_value(
            self._readings["Worst"], f"{self._fit.names[worst]}, {seen.max():.0f} mm" if len(seen) else ""
        )
        hidden = np.isnan(self._fit.measured[self.timeline.index, :, 0])
        set_value(self._readings["Hidden"], f"{hidden.sum()} of {len(hidden)}")
        rejected = np.compress(np.isnan(violations) & ~hidden, self._fit.names)
        set_value(self._readings["Swapped or ghost"], ", ".join(rejected) or "none")
