"""Playback controls: play and pause, a slider, speed, and single steps."""

import numpy as np
import viser

from avatar.formats.recording import TAKE_GAP
from avatar.geometry import Array
from avatar.viewer.stage import Stage

_SPEEDS = {"1/10": 0.1, "1/4": 0.25, "1/2": 0.5, "1": 1.0, "2": 2.0, "4": 4.0}
_SLIDER_PERIOD = 0.1  # seconds between the slider's redraws, which cost the page more than the scene's


class Timeline:
    """Chooses which of a recording's frames to show. It loops, and skips the pauses between takes.

    Attributes:
        index: The frame to show now.
    """

    def __init__(self, stage: Stage, time: Array) -> None:
        self._time = time - time[0]
        self._clock, self._last, self._drawn = 0.0, np.nan, -np.inf
        self._playing, self.index = True, 0
        with stage.gui.add_folder("Playback"):
            self._slider = stage.gui.add_slider(
                "Seconds", 0.0, max(round(float(self._time[-1]), 2), 0.01), 0.01, 0.0, marks=()
            )
            self._speed = stage.gui.add_dropdown("Speed", list(_SPEEDS), "1")
            self._button = stage.gui.add_button("Pause", icon=viser.Icon.PLAYER_PAUSE)
        self._slider.on_update(stage.queued(self._slid))
        self._button.on_click(stage.queued(lambda _: self.play(not self._playing)))
        for label, key, action in (
            ("Play or pause", "space", lambda _: self.play(not self._playing)),
            ("Previous frame", "B", lambda _: self.step(-1)),
            ("Next frame", "N", lambda _: self.step(1)),
        ):
            stage.gui.add_command(label, hotkey=key).on_trigger(stage.queued(action))  # type: ignore[arg-type]
        stage.every_frame(self._advance)

    def play(self, playing: bool) -> None:
        """Play, or pause."""
        self._playing = playing
        self._button.label = "Pause" if playing else "Play"
        self._button.icon = viser.Icon.PLAYER_PAUSE if playing else viser.Icon.PLAYER_PLAY
        self._slider.value = round(self._clock, 2)

    def seek(self, seconds: float) -> None:
        """Go to the last frame at or before `seconds` from the start."""
        self._clock = seconds
        self.index = max(0, int(np.searchsorted(self._time, seconds, side="right")) - 1)

    def step(self, frames: int) -> None:
        """Pause, and move by whole frames."""
        self.index = (self.index + frames) % len(self._time)
        self._clock = float(self._time[self.index])
        self.play(False)

    def _slid(self, event: viser.GuiEvent) -> None:
        if event.client is not None:  # and not our own redraw
            self.seek(self._slider.value)
            self.play(False)

    def _advance(self, now: float) -> None:
        elapsed, self._last = now - self._last, now
        if not (self._playing and elapsed > 0):
            return
        following = float(self._time[(self.index + 1) % len(self._time)])
        waits = 0 < following - self._clock <= TAKE_GAP or following == self._clock != 0
        self.seek(self._clock + elapsed * _SPEEDS[self._speed.value] if waits else following)
        if now - self._drawn >= _SLIDER_PERIOD:
            self._drawn, self._slider.value = now, min(round(self._clock, 2), self._slider.max)
