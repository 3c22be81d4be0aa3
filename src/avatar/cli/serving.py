"""Options of the commands that serve a page."""

from typing import Annotated

import typer

Host = Annotated[
    str, typer.Option("--host", help="The address to listen on. Whoever can reach it can watch and steer.")
]
WebPort = Annotated[
    int | None,
    typer.Option(
        "--port", min=0, max=65535, help="The page's port. By default 8080, or any if that is taken."
    ),
]
OpenBrowser = Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page, on a desktop.")]
ShowLimits = Annotated[bool, typer.Option("--limits", help="Draw the range of each limited joint.")]
