"""What the commands that read a device share."""

from pathlib import Path
from typing import Annotated

import typer

DRIVER_HELP = "fastrak, liberty, flock, webxr, openvr or vmc. For several, put commas between them."

Port = Annotated[str | None, typer.Option("--port", help="The serial port, or a network port's number.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A driver's setting, such as baud=57600. Repeatable."),
]
Params = Annotated[Path | None, typer.Option("--params", help="Drivers' settings, as a ROS parameter file.")]
