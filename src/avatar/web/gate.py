"""Who may reach one of our pages. On loopback, this computer; beyond it, whoever has paired."""

import hmac
import ipaddress
import logging
import secrets
import socket
import ssl
from collections.abc import Callable
from http import HTTPStatus
from importlib.resources import files
from string import Template
from threading import Lock
from typing import Protocol
from urllib.parse import parse_qs

from websockets.http11 import Request, Response

LOOPBACK = "127.0.0.1"
EVERYWHERE = ("", "0.0.0.0", "::")
"""The hosts that mean all of this computer's addresses."""
QUIET = logging.getLogger(__name__)
"""For the servers. Each visit before the certificate is accepted fails, which is not worth a traceback."""
QUIET.setLevel(logging.CRITICAL)

_TRIES = 10  # of a million codes
_KINDS = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_POLICY = "default-src 'self'; img-src data:; frame-ancestors 'none'"
_ASK = "Type the six-digit pairing code. It is in the terminal where avatar runs."
_WRONG = "That is not the code. Type the one in the terminal where avatar runs."
LOCKED = f"Pairing is locked, after {_TRIES} wrong codes. Start avatar again to get a new code."
"""What the page, and whoever runs the server, are then told."""


class Connection(Protocol):
    """A connection of `websockets`, threaded or asynchronous."""

    @property
    def local_address(self) -> tuple:
        """Our host and port."""

    def respond(self, status: HTTPStatus, text: str) -> Response:
        """A plain response."""


class Gate:
    """Stands before a server's own requests. A browser that types the code gets a cookie, which lets it in.

    Args:
        host: The address that the server listens on.
        secure: Use TLS and the code on loopback too.
        certificate: A PEM file with a key and a certificate, which implies `secure`. Ours is self-signed.
        complain: Told when someone is refused.

    Attributes:
        code, token: What a person types, and what their cookie then holds.
    """

    def __init__(
        self,
        host: str,
        secure: bool = False,
        certificate: str = "",
        complain: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.host, self._complain = host, complain
        self.secure = secure or bool(certificate) or not is_loopback(host)
        self.code, self.token = f"{secrets.randbelow(10**6):06}", secrets.token_urlsafe()
        self._certificate, self._pairing, self._wrong = certificate, Lock(), 0
        if certificate:
            self.tls()  # a bad one is refused at once

    @property
    def locked(self) -> bool:
        """Whether too many codes were wrong for anyone else to pair."""
        return self._wrong >= _TRIES

    def tls(self) -> ssl.SSLContext | None:
        """What the server must encrypt with, if anything."""
        if not self.secure:
            return None
        from avatar.web.tls import tls_context  # slow to import

        return tls_context(self._certificate)

    def url(self, host: str, port: int) -> str:
        """The page's address under one of this computer's names."""
        return f"{'https' if self.secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"

    def network_urls(self, port: int) -> list[str]:
        """The page's addresses from other devices. On loopback there are none."""
        hosts = _own_addresses() if self.host in EVERYWHERE else [self.host]
        return [self.url(host, port) for host in hosts if not is_loopback(host)]

    def check(self, connection: Connection, request: Request) -> Response | None:
        """Our own answer to a request, or None if the server may answer it."""
        host, origin, site = (_header(request, name) for name in ("Host", "Origin", "Sec-Fetch-Site"))
        path, _, query = request.path.partition("?")
        # With no cookie to ask for, the name stops a site that points its own domain at this computer.
        if not (self.secure or self._is_ours(host)):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that avatar printed.\n")
        foreign = origin not in (f"http://{host}", f"https://{host}")
        if (foreign and (origin or "Upgrade" in request.headers)) or (
            path == "/pair" and site not in ("", "none", "same-origin")
        ):
            self._complain("refused a connection from another site's page")
            return connection.respond(HTTPStatus.FORBIDDEN, "Only our own page may connect.\n")
        if path in ("/style.css", "/text.js"):
            return file_response(connection, __package__, path[1:])
        cookie = f"__Host-avatar-{connection.local_address[1]}={self.token}"  # cookies know no ports
        given = _header(request, "Cookie").split(";")
        if not self.secure or any(_same(each.strip(), cookie) for each in given):
            return None
        if path == "/pair":
            return self._pair(connection, parse_qs(query).get("code", [""])[0], cookie)
        if path != "/" or "Upgrade" in request.headers:
            return connection.respond(HTTPStatus.FORBIDDEN, "Pair first.\n")
        message = LOCKED if self.locked else _WRONG if query == "wrong" else _ASK
        return file_response(
            connection, __package__, "pairing.html", message=message, hidden="hidden" * self.locked
        )

    def _pair(self, connection: Connection, code: str, cookie: str) -> Response:
        """Either way the browser is sent on, so that reloading does not use up a try."""
        with self._pairing:
            right = not self.locked and _same(code, self.code)
            self._wrong += not right
        response = connection.respond(HTTPStatus.SEE_OTHER, "")
        response.headers["Location"] = "/" if right else "/?wrong"
        if right:
            response.headers["Set-Cookie"] = f"{cookie}; Path=/; Secure; HttpOnly; SameSite=Strict"
        else:
            self._complain(LOCKED if self.locked else "wrong pairing code")
        return response

    def _is_ours(self, host: str) -> bool:
        """Whether a `Host` header is an address or a name of ours, and not a stranger's name."""
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        own = socket.gethostname().lower()
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name.lower() in ("localhost", own, f"{own}.local")
        return True


def file_response(connection: Connection, package: str, name: str, **fields: str) -> Response:
    """A package's HTML, script or style sheet, with any `$fields` filled in."""
    text = (files(package) / name).read_text("utf-8")
    response = connection.respond(HTTPStatus.OK, Template(text).substitute(fields) if fields else text)
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = f"{_KINDS[name.rpartition('.')[2]]}; charset=utf-8"
    response.headers["Content-Security-Policy"] = _POLICY
    response.headers["Cache-Control"] = "no-store"
    return response


def is_loopback(host: str) -> bool:
    """Whether only this computer can reach an address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _header(request: Request, name: str) -> str:
    return ";".join(request.headers.get_all(name))


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _own_addresses() -> list[str]:
    import psutil

    running = [name for name, state in psutil.net_if_stats().items() if state.isup]
    addresses = (each for name in running for each in psutil.net_if_addrs().get(name, ()))
    return [each.address for each in addresses if each.family == socket.AF_INET]
