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
    """The page, as `open_page` gives it."""
    if not IWER.exists():
        pytest.skip("the headset emulator is missing: run `npm ci --prefix tests/trackers`")
    with open_page(url, size, f"{IWER.read_text()}\n{INSTALL}") as page:
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        yield page


def move(page, pose, *path):
    """Put the headset, or the part of it at `path`, at a pose in ROS axes."""
    page.evaluate(MOVE, [list(path), in_axes(Y_UP, pose)])
