"""Playback controls: play and pause, a slider, speed, and single steps."""

import numpy as np
import viser

from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array
from avatar.viewer.stage import PANEL_PERIOD, Stage, set_value

_SPEEDS = {"1/10": 0.1, "1/4": 0.25, "1/2": 0.5, "1": 1.0, "2": 2.0, "4": 4.0}
_STEP = 0.01  # s: the slider's
_STEPS = {"◀ Frame": -1, "Frame ▶": 1}


class Timeline:
    """Chooses which of a recording's frames to show. It loops, and skips the pauses between takes.

    Times are the file's own, and frames are counted from 0.

    Attributes:
        index: The frame to show now.
    """

    def __init__(self, stage: Stage, time: Array) -> None:
        self._time = time
        self._clock, self._last = float(time[0]), np.nan
        self._playing, self.index = True, 0
        start, end, gui = round(float(time[0]), 2), round(float(time[-1]), 2), stage.gui
        with gui.add_folder("Playback"):
            self._slider = gui.add_slider("Seconds", start, max(end, start + _STEP), _STEP, start, marks=())
            self._frame = gui.add_number("Frame", 0, step=1)
            gui.add_text("Length", f"{end - start:.2f} s, {len(time):,} frames", disabled=True)
            self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1")
            steps = gui.add_button_group("Step", list(_STEPS))
            self._button = gui.add_button("Pause", icon=viser.Icon.PLAYER_PAUSE)
        stage.on_change(self._slider, self._slide)
        stage.on_change(self._frame, self._pick)
        stage.on_typing(lambda: self._set_playing(False))  # or each frame would overwrite what is typed
        steps.on_click(stage.queued(lambda _: self.step(_STEPS[steps.value])))
        self._button.on_click(stage.queued(lambda _: self.play(not self._playing)))
        stage.command("play, pause", "space", lambda: self.play(not self._playing))
        stage.command("previous, next frame", "b", lambda: self.step(-1), repeats=True)
        stage.command("previous, next frame", "n", lambda: self.step(1), repeats=True)
        stage.every_frame(self._advance)
        stage.every_frame(lambda _: self._write() if self._playing else None, period=PANEL_PERIOD)

    def play(self, playing: bool) -> None:
        """Play, or pause."""
        self._set_playing(playing)
        self._write()

    def seek(self, seconds: float) -> None:
        """Go to the last frame at or before `seconds`."""
        self._clock = seconds
        self.index = max(0, int(np.searchsorted(self._time, seconds, side="right")) - 1)

    def step(self, frames: int) -> None:
        """Pause, and move by whole frames."""
        self._go((self.index + frames) % len(self._time))
        self.play(False)

    def _go(self, index: int) -> None:
        self.index, self._clock = index, float(self._time[index])

    def _set_playing(self, playing: bool) -> None:
        self._playing = playing
        self._button.label = "Pause" if playing else "Play"
        self._button.icon = viser.Icon.PLAYER_PAUSE if playing else viser.Icon.PLAYER_PLAY

    def _slide(self, seconds: float) -> None:
        self.seek(seconds + 0.5 * _STEP)  # the slider rounds
        self._set_playing(False)
        self._write(but=self._slider)

    def _pick(self, frame: float) -> None:
        self._go(int(np.clip(frame, 0, len(self._time) - 1)))
        self._set_playing(False)
        self._write(but=self._frame)

    def _write(self, but: object = None) -> None:
        """Show where we are, `but` not in a box that someone may be halfway through typing into."""
        for control, value in (
            (self._slider, round(float(self._time[self.index]), 2)),
            (self._frame, self.index),
        ):
            if control is not but:
                set_value(control, value)

    def _advance(self, now: float) -> None:
        elapsed, self._last = now - self._last, now
        if not (self._playing and elapsed > 0):
            return
        if self.index == len(self._time) - 1:
            self.seek(float(self._time[0]))
        elif self._time[self.index + 1] - self._time[self.index] > TAKE_GAP:
            self.seek(float(self._time[self.index + 1]))
        else:
            self.seek(self._clock + elapsed * _SPEEDS[self._speed.value])
