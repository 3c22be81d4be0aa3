"""`avatar listen`: check a tracking device, without ROS."""

import math
import time
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from avatar.cli.support.options import new_app
from avatar.cli.support.tracking import DRIVER_HELP, Params, Port, Settings
from avatar.core.errors import AvatarError
from avatar.core.files.output import check_writable, refuse_overwrite
from avatar.core.roles import BUTTONS, ROLES
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.pipeline.guard import jump_detector
from avatar.trackers.driver import Sample, recording_of
from avatar.trackers.drivers.magnetic import SerialDriver
from avatar.trackers.rig import Rig, open_rig

app = new_app()

_COLOURS = {"ok": "green", "glitching": "yellow", "lost": "red", "missing": "red"}
_SERIAL_PATIENCE = 15.0  # a Polhemus unit takes this long to start up


@app.command()
def listen(
    driver: Annotated[str, typer.Argument(metavar="DRIVER", help=DRIVER_HELP)],
    port: Port = None,
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many frames.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Write the uncalibrated poses as a tracker CSV."),
    ] = None,
    settings: Settings = None,
    params: Params = None,
    wait: Annotated[
        float | None,
        typer.Option(min=0, help="Give up if no first pose comes in this many seconds (serial: 15)."),
    ] = None,
) -> None:
    """Show each tracker's position, rate and state until Ctrl-C."""
    if output:
        refuse_overwrite(output, params, port)
        check_writable(output)
    rig = open_rig(driver, port, settings or (), params)
    for device in rig.devices.values():
        device.health.jumps = jump_detector()
    if wait is None:
        serial = all(isinstance(device.driver, SerialDriver) for device in rig.devices.values())
        wait = _SERIAL_PATIENCE if serial else math.inf
    watcher = _Watcher(rig, keep=output is not None)
    with suppress(KeyboardInterrupt), rig:
        print(rig.notice, flush=True)
        with Live(get_renderable=watcher.view, console=Console(), refresh_per_second=4):
            watcher.run(frames or math.inf, wait)
    if not watcher.count:
        raise AvatarError(f"no poses arrived. {watcher.last_status}".strip())
    if output:
        write_tracker_csv(output, recording_of(watcher.kept))
        print(f"Wrote {len(watcher.kept)} frames to {output}")


class _Watcher:
    def __init__(self, rig: Rig, keep: bool) -> None:
        self.count, self.last_status = 0, ""
        self.kept: list[Sample] = []
        self._rig, self._keep = rig, keep
        self._latest: Sample | None = None

    def run(self, frames: float, wait: float) -> None:
        deadline = time.monotonic() + wait
        while self.count < frames and (self.count or time.monotonic() < deadline):
            for sample in self._rig.read():
                if self.count < frames and not np.isnan(sample.frame[:, 0]).all():
                    self.count, self._latest = self.count + 1, sample
                    self.kept += [sample] * self._keep
            self.last_status = self._rig.status or self.last_status

    def view(self) -> Group:
        table = Table("role", "state", box=None)
        for heading in ("Hz", "age ms", "rejected", "x", "y", "z"):
            table.add_column(heading, justify="right", min_width=6)
        for role, state, rate, age, rejected in self._rig.report():
            position = self._latest.frame[ROLES.index(role), :3] if self._latest else [math.nan] * 3
            numbers = [(rate, ".1f"), (1000 * age, ".0f"), (rejected, "d"), *((x, ".3f") for x in position)]
            cells = (format(value, style) if math.isfinite(value) else "-" for value, style in numbers)
            table.add_row(role, Text(state, _COLOURS[state]), *cells)
        down = ", ".join(compress(BUTTONS, self._latest.buttons if self._latest else ())) or "none"
        return Group(
            table, Text(f" {self.count} frames; buttons down: {down}"), Text(self._rig.status, "yellow")
        )
