import socket
from http.client import HTTPConnection
from types import ModuleType

import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from avatar.core.errors import AvatarError
from avatar.viewer import server
from avatar.viewer.stage import Stage


@pytest.fixture(scope="module")
def port():
    with Stage("test", port=0) as stage:
        assert stage.url.startswith("http://127.0.0.1:")
        yield stage.server.get_port()


def get(port, host):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/", headers={"Host": host, "Accept-Encoding": "gzip"})
    response = connection.getresponse()
    return response, response.read()


def open_socket(port, origin):
    return connect(
        f"ws://127.0.0.1:{port}", origin=origin, subprotocols=[f"viser-v{viser.__version__}"], proxy=None
    )


def test_its_own_page_is_answered(port):
    with open_socket(port, f"http://127.0.0.1:{port}") as connection:
        assert connection.recv(60)


@pytest.mark.parametrize("origin", ["http://elsewhere.invalid", "http://127.0.0.1:1", "null"])
def test_a_page_from_another_origin_is_refused(port, origin):
    with pytest.raises(InvalidStatus, match="403"), open_socket(port, origin):
        pass


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:9000", 200), ("[::1]:80", 200), ("rebound.invalid", 403), ("", 403)]
)
def test_only_our_own_names_are_served(port, host, status):
    assert get(port, host)[0].status == status


def test_the_page_cannot_be_framed_or_led_elsewhere(port):
    response, body = get(port, "localhost")
    assert "frame-ancestors 'none'; connect-src 'self'" in response.headers["Content-Security-Policy"]
    assert b"/hud.js" in body


def test_a_viser_that_no_longer_starts_its_server_the_way_we_guard_is_refused(monkeypatch):
    # The other tests here fail with the first viser that does this. This one shows what users get then.
    monkeypatch.setattr(server, "sockets", ModuleType("not where viser looks"))
    monkeypatch.setattr(server, "DEFAULT_PORT", 0)
    with pytest.raises(AvatarError, match="cannot be guarded"):
        Stage("test")


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        with pytest.raises(AvatarError, match=r"cannot listen on 127\.0\.0\.1: Address already in use"):
            Stage("test", port=taken)
        monkeypatch.setattr(server, "DEFAULT_PORT", taken)
        with Stage("test") as stage:
            assert stage.server.get_port() != taken
