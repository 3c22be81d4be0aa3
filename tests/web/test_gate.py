"""TLS and the pairing code, on both of our servers."""

import ssl
import stat
from http.client import HTTPSConnection

import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from avatar.trackers.rig import open_rig
from avatar.viewer.stage import Stage
from avatar.web.gate import Gate


class Visitor:
    def __init__(self, gate, port, sockets, key):
        self.gate, self.port, self.sockets, self.cookie = gate, port, sockets, ""
        assert stat.S_IMODE(key.stat().st_mode) == 0o600
        self.trust = ssl.create_default_context(cafile=key)
        self.trust.check_hostname = False

    def get(self, path, **headers):
        connection = HTTPSConnection("127.0.0.1", self.port, context=self.trust)
        connection.request("GET", path, headers={"Cookie": self.cookie, **headers})
        response = connection.getresponse()
        self.cookie = response.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        return response.status, response.read().decode()

    def connects(self, path):
        address = f"127.0.0.1:{self.port}"
        try:
            with connect(
                f"wss://{address}{path}",
                origin=f"https://{address}",
                additional_headers={"Cookie": self.cookie},
                subprotocols=[f"viser-v{viser.__version__}"],
                ssl=self.trust,
                proxy=None,
                max_queue=None,
            ) as page:
                return bool(page.recv(60))
        except InvalidStatus:
            return False


@pytest.fixture(params=["browser", "headset"])
def visitor(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    key = tmp_path / "avatar" / "webxr.pem"
    if request.param == "browser":
        with Stage("test", port=0, secure=True) as stage:
            yield Visitor(stage.gate, stage.server.get_port(), ("/", "/hud"), key)
    else:
        with open_rig("webxr", 0, ["secure=true"]) as rig:
            server = rig.devices["webxr"].driver.server
            yield Visitor(server.gate, server.port, ("/poses",), key)


def test_nothing_is_served_before_the_code_is_typed(visitor):
    assert "pairing code" in visitor.get("/")[1]
    assert visitor.gate.code not in visitor.get("/")[1]
    assert visitor.get("/index.html")[0] == 403
    visitor.get("/pair?code=%ff")
    assert not any(map(visitor.connects, visitor.sockets))
    visitor.get(f"/pair?code={visitor.gate.code}")
    assert all(map(visitor.connects, visitor.sockets))
    visitor.cookie += "x"
    assert not any(map(visitor.connects, visitor.sockets))


def test_ten_wrong_codes_lock_the_pairing_and_the_page_says_so(visitor):
    for code in [*["wrong"] * 10, visitor.gate.code]:
        visitor.get(f"/pair?code={code}")
    assert not any(map(visitor.connects, visitor.sockets))
    assert "Pairing is locked" in visitor.get("/")[1]


def test_neither_another_site_nor_an_old_cookie_uses_up_the_tries(visitor):
    visitor.cookie = f"__Host-avatar-{visitor.port}=old"
    for _ in range(10):
        assert visitor.get("/pair?code=wrong", **{"Sec-Fetch-Site": "cross-site"})[0] == 403
        visitor.get("/")
    visitor.get(f"/pair?code={visitor.gate.code}")
    assert all(map(visitor.connects, visitor.sockets))


def test_beyond_loopback_the_addresses_are_https():
    assert Gate("127.0.0.1").network_urls(80) == []
    assert Gate("robot.example").network_urls(80) == ["https://robot.example:80"]
    assert not any("127.0.0.1" in url or "0.0.0.0" in url for url in Gate("0.0.0.0").network_urls(80))
