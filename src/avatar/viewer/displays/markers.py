"""A fitted capture: the body, the markers and their violations."""

import numpy as np

from avatar.kinematics.meshes import to_colour
from avatar.markers.fit import Fit
from avatar.markers.results.summary import marker_colours
from avatar.viewer.figure import Figure
from avatar.viewer.stage import PANEL_PERIOD, Stage, set_value
from avatar.viewer.timeline import Timeline

_SIZE = 0.02  # m: about a real marker's
_BODY_OPACITY = 0.65  # markers behind a limb still show
_MAGNIFY, _MOST_MAGNIFY = 5.0, 20.0  # a usual violation of 5 mm cannot be seen at its own size
_REJECTED, _LINES = (190, 60, 220), (200, 30, 30)
_LEGEND = {
    0.0: "A marker that fits",
    0.015: "15 mm off",
    0.03: "30 mm off or more",
    np.nan: "Hidden, and drawn at the model's place",
}
_DISTANCE = 2.6  # m from which a whole body is in the picture


class FitDisplay:
    """Markers run from green to red with their violation. Hidden ones are blue, and rejected ones violet."""

    def __init__(self, stage: Stage, fit: Fit) -> None:
        self._fit, self._shown = fit, (-1, 0.0)
        self.timeline = Timeline(stage, fit.time)
        self._body = Figure(stage, "/body", fit.calibration.body.whole, opacity=_BODY_OPACITY)
        blank = np.zeros((len(fit.names), 3))
        self.points = stage.scene.add_point_cloud(
            "/markers", blank, blank, point_size=_SIZE, point_shape="circle", precision="float32"
        )
        self.lines = stage.scene.add_line_segments("/violations", np.stack([blank, blank], 1), _LINES)
        with stage.gui.add_folder("Markers"):
            self._magnify = stage.gui.add_slider(
                "Magnify violations", 1.0, _MOST_MAGNIFY, 1.0, _MAGNIFY, marks=()
            )
            self._readings = {
                name: stage.gui.add_text(name, "", disabled=True)
                for name in ("Summed violation", "RMS", "Worst", "Hidden", "Swapped or ghost")
            }
            stage.on_change(
                stage.gui.add_checkbox("Body", True), lambda on: setattr(self._body, "visible", on)
            )
        stage.hud.show(
            about="A body fitted to the capture. A marker's violation is its distance from the model's. "
            "A line shows it, magnified."
        )
        for colour, meaning in zip(marker_colours(np.array(list(_LEGEND))), _LEGEND.values(), strict=True):
            stage.hud.explain(to_colour(colour), meaning)
        stage.hud.explain(_REJECTED, "Swapped or a ghost, and left out of the fit")
        middle = np.median(fit.root[:, :3], axis=0)
        stage.look_at(middle, _DISTANCE + float(np.linalg.norm(np.ptp(fit.root[:, :2], axis=0))) / 2)
        stage.set_floor((middle[0], middle[1], min(0.0, float(fit.markers[..., 2].min()))))
        stage.every_frame(self._draw)
        stage.every_frame(self._read_out, period=PANEL_PERIOD)

    def _draw(self, _now: float) -> None:
        fit, row = self._fit, self.timeline.index
        if self._shown == (row, self._magnify.value):
            return
        self._shown = (row, self._magnify.value)
        self._body.pose(fit.calibration.body.configuration(fit.postures[row]), fit.root[row])
        model, hidden = fit.markers[row], np.isnan(fit.measured[row, :, 0])
        points = np.where(hidden[:, None], model, fit.measured[row])
        self.points.points = points.astype(np.float32)
        rejected = fit.rejected[row, :, None] & ~hidden[:, None]
        self.points.colors = np.where(rejected, _REJECTED, 255 * marker_colours(fit.violations[row])).astype(
            np.uint8
        )
        magnify = np.where(rejected, 1.0, self._magnify.value)
        self.lines.points = np.stack([points, points + magnify * (model - points)], axis=1)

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
