"""Serves the page and its WebSocket."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from http import HTTPStatus
from threading import Thread
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from avatar.trackers.drivers.webxr.screen import Screen
from avatar.web.gate import EVERYWHERE, QUIET, Gate, file_response, is_loopback

REPLACED = 4002
"""The reason for closing a connection when another headset begins to send."""

_FILES = {"/": "index.html"} | {
    f"/{name}.js": f"{name}.js" for name in ("page", "input", "poses", "draw", "gl", "signs")
}
_LONGEST_MESSAGE = 2048  # bytes: two bare hands take 1,512
_IDLE = 0.25  # s between updates of a page that sends no poses


class Server:
    """Any number of pages may be open. The headset is the one that began to send poses last.

    Everything goes out in reply to the page's own messages, so a slow headset holds up nobody.

    Args:
        answer: Takes a message from the headset, and returns the reply.

    Attributes:
        port: The port, which is chosen at the start if 0 was asked for.
    """

    def __init__(self, gate: Gate, port: int, screen: Screen, answer: Callable[[bytes], bytes]) -> None:
        self.gate, self.port, self._screen, self._answer = gate, port, screen, answer
        self._stop = ExitStack()
        self._pages: set[ServerConnection] = set()
        self._headset: ServerConnection | None = None

    def start(self) -> None:
        """Listen."""
        host, context = self.gate.host, self.gate.tls()
        options: dict[str, Any] = {
            "compression": None,
            "max_size": _LONGEST_MESSAGE,
            "close_timeout": 1.0,
            "logger": QUIET,
        }
        try:
            server = serve(self._talk, host, self.port, ssl=context, process_request=self._route, **options)
        except OSError as error:
            raise OSError(f"cannot listen on {host}:{self.port}: {error.strerror}") from error
        self.port = server.socket.getsockname()[1]
        Thread(target=server.serve_forever, daemon=True).start()
        self._stop.callback(server.shutdown)

    def stop(self) -> None:
        """Close the port and the pages' connections."""
        self._stop.close()
        for page in list(self._pages):
            page.close()

    def directions(self) -> str:
        """How to get into the headset: each way's numbered steps, with what is typed between backticks."""
        gate, port = self.gate, self.port

        def way(name: str, first: list[str], urls: list[str]) -> list[str]:
            steps = [*first, "In the headset's browser, open " + " or ".join(f"`{url}`" for url in urls)]
            steps += [f"Accept the certificate. The pairing code is {gate.code}."] * gate.secure
            steps += ["Press Enter VR."]
            return [f"Over {name}:", *(f"{number}. {step}" for number, step in enumerate(steps, 1))]

        plug = [
            "Plug the headset in, in developer mode.",
            f"On the computer, run `adb reverse tcp:{port} tcp:{port}`",
        ]
        usb, urls = way("USB", plug, [gate.url("localhost", port)]), gate.network_urls(port)
        if is_loopback(gate.host):
            lines = [
                *usb,
                "Over Wi-Fi:",
                "Start again with `--set host=0.0.0.0` (in ROS, the parameter `host`).",
            ]
        else:
            wifi = way("Wi-Fi", ["Put the headset on the computer's network."], urls)
            lines = wifi * bool(urls) + usb * (gate.host in EVERYWHERE)
        return "\n".join(lines)

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        refusal, path = self.gate.check(connection, request), request.path.partition("?")[0]
        if refusal or path == "/poses":
            return refusal
        if path not in _FILES:
            return connection.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        return file_response(connection, __package__, _FILES[path])

    def _talk(self, page: ServerConnection) -> None:
        self._pages.add(page)
        sent: dict[str, Any] = {}
        began = False
        with ExitStack() as ending, suppress(ConnectionClosed):
            ending.callback(self._pages.discard, page)
            while True:
                if news := self._screen.changes(sent, drawing=began):
                    page.send(news)
                try:
                    message = page.recv(timeout=_IDLE)
                except TimeoutError:
                    continue
                if isinstance(message, bytes) and not began:
                    began, earlier, self._headset = True, self._headset, page
                    if earlier:
                        Thread(target=earlier.close, args=(REPLACED,), daemon=True).start()
                if isinstance(message, bytes) and self._headset is page:
                    page.send(self._answer(message))
