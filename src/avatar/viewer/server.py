"""A viser server behind our gate, with the HUD added to its page.

viser takes a WebSocket from any origin, so any site open in the browser could watch the motion and
work the controls. It has no hook for requests, so ours stands in for `websockets`' `serve` while it starts.
A proxy in front would not do, since viser's own port would stay open.
"""

import errno
import io
import socket
from collections.abc import Awaitable, Callable
from contextlib import redirect_stdout
from importlib.resources import files
from typing import Any

import viser
from websockets.asyncio import server as sockets
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from avatar.core.errors import AvatarError
from avatar.viewer.hud import Hud
from avatar.web.gate import QUIET, Gate, file_response

DEFAULT_PORT = 8080

_HUD = "avatar.viewer.hud"
# No other site may frame the page, or point it at a server that would send it code.
_POLICY = "frame-ancestors 'none'; connect-src 'self' blob: data:"

_Responder = Callable[[ServerConnection, Request], Response | None]
_Handler = Callable[[ServerConnection], Awaitable[None]]


def start_server(gate: Gate, port: int | None, hud: Hud) -> viser.ViserServer:
    """Serve the page. With no `port`, take the default or, if that is in use, any that is free."""
    context, listener, guarded = gate.tls(), _listen(gate.host, port), []

    def guard(handler: _Handler, *_address: object, process_request: _Responder, **options: Any) -> serve:
        async def talk(page: ServerConnection) -> None:
            await (hud.talk if page.request and page.request.path == "/hud" else handler)(page)

        guarded.append(True)
        route = _router(gate, process_request)
        return serve(talk, sock=listener, ssl=context, process_request=route, logger=QUIET, **options)

    vars(sockets)["serve"] = guard
    try:
        with redirect_stdout(io.StringIO()):
            server = viser.ViserServer(gate.host, listener.getsockname()[1], verbose=False)
    finally:
        vars(sockets)["serve"] = serve
    if not guarded:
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


def _router(gate: Gate, respond: _Responder) -> _Responder:
    def route(connection: ServerConnection, request: Request) -> Response | None:
        if answer := gate.check(connection, request):
            return answer
        if request.path == "/hud.js":
            return file_response(connection, _HUD, "hud.js")
        request.headers.pop("Accept-Encoding", None)
        response = respond(connection, request)
        if response is not None and "html" in response.headers.get("Content-Type", ""):
            response.body = bytes(response.body) + (files(_HUD) / "hud.html").read_bytes()
            del response.headers["Content-Length"]
            response.headers["Content-Length"] = str(len(response.body))
            response.headers["Content-Security-Policy"] = _POLICY
        return response

    return route
