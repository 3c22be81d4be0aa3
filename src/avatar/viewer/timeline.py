"""Playback controls: play and pause, a slider, speed, and single steps."""

import numpy as np
import viser

from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array
from avatar.viewer.stage import PANEL_PERIOD, Stage, set_value

_SPEEDS = {"1/10": 0.1, "1/4": 0.25, "1/2": 0.5, "1": 1.0, "2": 2.0, "4": 4.0}
_STEP = 0.01  # s: the slider's


class Timeline:
    """Chooses which of a recording's frames to show. It loops, and skips the pauses between takes.

    Attributes:
        index: The frame to show now.
    """

    def __init__(self, stage: Stage, time: Array) -> None:
        self._time = time - time[0]
        self._clock, self._last = 0.0, np.nan
        self._playing, self.index = True, 0
        with stage.gui.add_folder("Playback"):
            self._slider = stage.gui.add_slider(
                "Seconds", 0.0, max(round(float(self._time[-1]), 2), _STEP), _STEP, 0.0, marks=()
            )
            self._speed = stage.gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1")
            self._button = stage.gui.add_button("Pause", icon=viser.Icon.PLAYER_PAUSE)
        stage.on_change(self._slider, self._slide)
        self._button.on_click(stage.queued(lambda _: self.play(not self._playing)))
        stage.command("Play or pause", "space", lambda: self.play(not self._playing))
        stage.command("Previous frame", "b", lambda: self.step(-1))
        stage.command("Next frame", "n", lambda: self.step(1))
        stage.every_frame(self._advance)
        stage.every_frame(self._redraw, period=PANEL_PERIOD)

    def play(self, playing: bool) -> None:
        """Play, or pause."""
        self._playing = playing
        self._button.label = "Pause" if playing else "Play"
        self._button.icon = viser.Icon.PLAYER_PAUSE if playing else viser.Icon.PLAYER_PLAY
        set_value(self._slider, round(float(self._time[self.index]), 2))

    def seek(self, seconds: float) -> None:
        """Go to the last frame at or before `seconds` from the start."""
        self._clock = seconds
        self.index = max(0, int(np.searchsorted(self._time, seconds, side="right")) - 1)

    def step(self, frames: int) -> None:
        """Pause, and move by whole frames."""
        self.index = (self.index + frames) % len(self._time)
        self._clock = float(self._time[self.index])
        self.play(False)

    def _slide(self, seconds: float) -> None:
        self.seek(seconds + 0.5 * _STEP)  # the slider rounds to hundredths
        self.play(False)

    def _advance(self, now: float) -> None:
        elapsed, self._last = now - self._last, now
        if not (self._playing and elapsed > 0):
            return
        if self.index == len(self._time) - 1:
            self.seek(0.0)
        elif self._time[self.index + 1] - self._time[self.index] > TAKE_GAP:
            self.seek(float(self._time[self.index + 1]))
        else:
            self.seek(self._clock + elapsed * _SPEEDS[self._speed.value])

    def _redraw(self, _now: float) -> None:
        if self._playing:
            set_value(self._slider, round(float(self._time[self.index]), 2))
