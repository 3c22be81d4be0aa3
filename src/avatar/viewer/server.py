"""A viser server that answers only its own page.

viser takes a WebSocket from any origin, so any site open in the browser could watch the motion and
work the controls. It has no hook for requests, so ours stands in for `websockets`' `serve` while it starts.
A proxy in front would not do, since viser's own port would stay open.
"""

import errno
import io
import ipaddress
import socket
from collections.abc import Callable
from contextlib import redirect_stdout
from http import HTTPStatus
from typing import Any

import viser
from websockets.asyncio import server as sockets
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from avatar.core.errors import AvatarError

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8080

# viser flies its camera on W, A, S, D and the arrows, which it hears on `document`. They are ours.
_SCRIPT = b"""<script>document.title = "avatar";
document.documentElement.addEventListener("keydown", (event) => {
  if (/^(Key|Arrow)/.test(event.code)) event.stopPropagation();
});</script>"""

_Responder = Callable[[ServerConnection, Request], Response | None]


def start_server(host: str, port: int | None) -> viser.ViserServer:
    """Serve the page. With no `port`, take the default or, if that is in use, any that is free."""
    listener = _listen(host, port)
    names = {"localhost", host.lower(), socket.gethostname().lower(), f"{socket.gethostname().lower()}.local"}

    guards: list[_Responder] = []

    def guarded(handler: Any, *_address: object, process_request: _Responder, **options: Any) -> serve:
        guards.append(_guard(process_request, names))
        return serve(handler, sock=listener, process_request=guards[-1], **options)

    vars(sockets)["serve"] = guarded
    try:
        with redirect_stdout(io.StringIO()):
            server = viser.ViserServer(host, listener.getsockname()[1], verbose=False)
    finally:
        vars(sockets)["serve"] = serve
    if not guards:
        server.stop()
        raise AvatarError(f"viser {viser.__version__} cannot be guarded. Install: pip install 'viser==1.1.*'")
    return server


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(host, 0)
        raise AvatarError(f"cannot listen on {host}: {error.strerror}") from error


def _guard(respond: _Responder, names: set[str]) -> _Responder:
    def process(connection: ServerConnection, request: Request) -> Response | None:
        host = request.headers.get("Host", "")
        origin = request.headers.get("Origin")
        if not _is_ours(host, names) or origin not in (None, f"http://{host}", f"https://{host}"):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that avatar printed.\n")
        request.headers.pop("Accept-Encoding", None)
        response = respond(connection, request)
        if response is not None and "html" in response.headers.get("Content-Type", ""):
            response.body = bytes(response.body) + _SCRIPT
            del response.headers["Content-Length"]
            response.headers["Content-Length"] = str(len(response.body))
            # No other site may frame the page, or point it at a server that would send it code.
            policy = "frame-ancestors 'none'; connect-src 'self' blob: data:"
            response.headers["Content-Security-Policy"] = policy
        return response

    return process


def _is_ours(host: str, names: set[str]) -> bool:
    """Whether a `Host` header is an address or a name of ours, and not a stranger's name that leads here."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return name.lower() in names
    return True
