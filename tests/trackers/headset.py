"""Our page in a real browser, with Meta's iwer emulating a Quest 3."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.trackers.senders import Y_UP, in_axes
from tests.viewer.browser import open_page

IWER = Path(__file__).parent / "node_modules" / "iwer" / "build" / "iwer.min.js"
INSTALL = "window.quest = new IWER.XRDevice(IWER.metaQuest3); quest.installRuntime({forceInstall: true});"
MOVE = """([path, pose]) => {
    const part = path.reduce((parent, key) => parent[key], quest);
    part.position.set(...pose.slice(0, 3));
    part.quaternion.set(...pose.slice(3));
}"""


@contextmanager
def headset(url, size=(320, 240)):
    """The page. `page.problems` collects its errors, and `page.urls` what it fetched."""
    if not IWER.exists():
        pytest.skip("the headset emulator is missing: run `npm ci --prefix tests/trackers`")
    with open_page("about:blank") as blank:
        viewport = {"width": size[0], "height": size[1]}
        page = blank.context.browser.new_page(viewport=viewport, ignore_https_errors=True)
        page.set_default_timeout(120_000)
        page.problems, page.urls = [], []
        page.on("pageerror", lambda error: page.problems.append(error))
        page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
        page.on("request", lambda request: page.urls.append(request.url))
        page.add_init_script(f"{IWER.read_text()}\n{INSTALL}")
        page.goto(url)
        yield page


def move(page, pose, *path):
    """Put the headset, or the part of it at `path`, at a pose in ROS axes."""
    page.evaluate(MOVE, [list(path), in_axes(Y_UP, pose)])
