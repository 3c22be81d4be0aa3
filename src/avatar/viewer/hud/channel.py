"""The server's end of hud.js. It has a WebSocket of its own, since viser draws only in its panel."""

import asyncio
import json
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from avatar.kinematics.meshes import Colour

_PERIOD = 1 / 30  # s between messages: a camera's usual rate


class Hud:
    """Change it from the stage's thread. Every open page follows.

    Args:
        on_key: Called in the server's thread with a key's name, and whether the key is repeating.
    """

    def __init__(self, title: str, on_key: Callable[[str, bool], None]) -> None:
        self._on_key = on_key
        self._shown: dict[str, Any] = {"title": title, "about": "", "legend": {}, "controls": {}}

    def show(self, **values: object) -> None:
        """Set any of `prompt`, `progress`, `status`, `engaged`, `images` and `directions`."""
        self._shown = self._shown | values

    def explain(self, colour: Colour, meaning: str) -> None:
        """Add a line to the legend, unless it is there."""
        self.show(legend=self._shown["legend"] | {meaning: [int(part) for part in colour]})

    def describe(self, sentence: str) -> None:
        """Add to what the page says that it shows."""
        self.show(about=f"{self._shown['about']} {sentence}".strip())

    def list_control(self, key: str, meaning: str) -> None:
        """Add a key or a mouse action to the list that `h` opens. Those with one meaning share a line."""
        controls = self._shown["controls"]
        self.show(controls=controls | {meaning: [*controls.get(meaning, ()), key]})

    async def talk(self, page: ServerConnection) -> None:
        """Serve one page until it closes."""
        sending = asyncio.create_task(self._send(page))
        with suppress(ConnectionClosed):
            async for message in page:
                key, _, repeating = str(message).partition(" ")
                self._on_key(key, bool(repeating))
        sending.cancel()

    async def _send(self, page: ServerConnection) -> None:
        sent: dict[str, Any] = {}
        with suppress(ConnectionClosed):
            while True:
                shown = self._shown
                if news := {key: value for key, value in shown.items() if sent.get(key) != value}:
                    await page.send(json.dumps(news, default=lambda data: b64encode(data).decode()))
                sent = shown
                await asyncio.sleep(_PERIOD)
