"""How the tracking devices are doing, and how to get into the headset."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from avatar.viewer.stage import PANEL_PERIOD, Stage, set_value

if TYPE_CHECKING:
    from avatar.trackers.rig import Rig


class TrackersDisplay:
    """Each role's state on the panel. While nothing is tracked, the page says how to begin."""

    def __init__(self, stage: Stage, rig: "Rig", wanted: Callable[[], bool] = lambda: True) -> None:
        self._stage, self._rig, self._wanted = stage, rig, wanted
        with stage.gui.add_folder("Trackers"):
            self._health = stage.gui.add_text("State", "", multiline=True, disabled=True)
        stage.every_frame(self._report, period=PANEL_PERIOD)

    def _report(self, _now: float) -> None:
        rig, roles = self._rig, self._rig.report()
        lines = (f"{health.role}: {health.state}, {health.rate:.0f} Hz" for health in roles)
        set_value(self._health, "\n".join([rig.status, *lines]).strip())
        waiting = "\n".join(filter(None, ["Nothing is being tracked.", rig.status, rig.notice]))
        self._stage.hud.show(
            directions=waiting if self._wanted() and not any(health.rate for health in roles) else ""
        )
