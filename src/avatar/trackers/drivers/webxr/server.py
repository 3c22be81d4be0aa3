"""Serves the page and its WebSocket, and decides who may send poses."""

import hmac
import ipaddress
import logging
import secrets
from contextlib import ExitStack, suppress
from http import HTTPStatus
from importlib.resources import files
from threading import Lock, Thread
from typing import Any, Protocol

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from avatar.trackers.drivers.webxr.tls import tls_context

_FILES = {"/": "index.html", "/page.js": "page.js", "/draw.js": "draw.js"}
_POLICY = "default-src 'self'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
_LOCAL_NAMES = ("localhost", "127.0.0.1")
_TRIES = 10
WRONG_CODE, REPLACED = 4001, 4002
"""Reasons for closing a connection, after which the page does not try again."""

# Each visit before the certificate is accepted is a failed handshake, which is not worth a traceback.
_QUIET = logging.getLogger(__name__)
_QUIET.setLevel(logging.CRITICAL)


class Listener(Protocol):
    """Whom the server reports to."""

    def answer(self, message: bytes) -> bytes:
        """Take a message from the page, and return the reply."""

    def complain(self, text: str) -> None:
        """Note that someone was refused."""


class Server:
    """A page's first message is the pairing code. After that, it sends poses and gets arms and prompts.

    Attributes:
        secure: Whether it uses TLS and the pairing code. Beyond loopback it always does.
        code: The pairing code.
        port: The port, which is chosen at the start if 0 was asked for.
        prompt: The text to show the wearer.
    """

    def __init__(self, host: str, port: int, secure: bool, certificate: str, listener: Listener) -> None:
        self.secure = secure or bool(certificate) or not _is_loopback(host)
        self.code = f"{secrets.randbelow(10**6):06}"
        self.port, self.prompt = port, ""
        self._host, self._listener = host, listener
        self._given = tls_context(certificate) if certificate else None  # a bad one is refused at once
        self._stop = ExitStack()
        self._headset: ServerConnection | None = None
        self._pairing, self._wrong = Lock(), 0

    def start(self) -> str:
        """Listen, and return what the user must do next."""
        context = (self._given or tls_context("")) if self.secure else None
        options: dict[str, Any] = {
            "compression": None,
            "max_size": 1024,
            "close_timeout": 1.0,
            "logger": _QUIET,
        }
        try:
            server = serve(
                self._talk, self._host, self.port, ssl=context, process_request=self._route, **options
            )
        except OSError as error:
            raise OSError(f"cannot listen on {self._host}:{self.port}: {error.strerror}") from error
        self.port = server.socket.getsockname()[1]
        Thread(target=server.serve_forever, daemon=True).start()
        self._stop.callback(server.shutdown)
        if not self.secure:
            tunnel = f"adb reverse tcp:{self.port} tcp:{self.port}"
            return f"Open http://localhost:{self.port} in the headset. Over USB, first run: {tunnel}"
        host = "<this computer's address>" if self._host in ("", "0.0.0.0") else self._host
        return f"Open https://{host}:{self.port} in the headset. The pairing code is {self.code}."

    def stop(self) -> None:
        """Close the port and the headset's connection."""
        self._stop.close()
        if self._headset:
            self._headset.close()

    def _route(self, connection: ServerConnection, request: Request) -> Response | None:
        host, origin = (",".join(request.headers.get_all(name)) for name in ("Host", "Origin"))
        # With no pairing code, the name stops a site that points its own domain at this computer.
        if not self.secure and host.split(":")[0] not in (*_LOCAL_NAMES, self._host):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open this page as localhost.\n")
        if request.path == "/poses":
            if origin == f"{'https' if self.secure else 'http'}://{host}":
                return None
            self._listener.complain("refused a connection from another site's page")
            return connection.respond(HTTPStatus.FORBIDDEN, "Only our own page may connect.\n")
        name = _FILES.get(request.path.partition("?")[0])
        if name is None:
            return connection.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        response = connection.respond(HTTPStatus.OK, (files(__package__) / name).read_text("utf-8"))
        del response.headers["Content-Type"]
        kind = "html" if name.endswith("html") else "javascript"
        response.headers.update(
            {"Content-Type": f"text/{kind}; charset=utf-8", "Content-Security-Policy": _POLICY}
        )
        return response

    def _talk(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed, TimeoutError):
            if not self._paired(connection.recv(timeout=10.0)):
                connection.close(WRONG_CODE)
                return
            earlier, self._headset = self._headset, connection
            if earlier:
                Thread(target=earlier.close, args=(REPLACED,), daemon=True).start()
            shown = self.prompt
            connection.send(shown)
            for message in connection:
                if isinstance(message, bytes) and self._headset is connection:
                    connection.send(self._listener.answer(message))
                if self.prompt != shown:
                    connection.send(shown := self.prompt)

    def _paired(self, code: str | bytes) -> bool:
        if not self.secure:
            return True
        with self._pairing:
            if self._wrong < _TRIES and hmac.compare_digest(str(code).encode(), self.code.encode()):
                return True
            self._wrong += 1
            locked = self._wrong >= _TRIES
        self._listener.complain(
            "too many wrong pairing codes; start again" if locked else "wrong pairing code"
        )
        return False


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
