"""Remakes the manual's pictures from generated motion: `python -m docs.make_pictures [NAME ...]`.

It needs what the browser tests need. Each function makes the pictures that it names.
"""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Page

from avatar.core.roles import HEAD
from avatar.core.user import User
from avatar.formats.user import write_user
from avatar.robots import load_robot
from avatar.scene.layout import Layout
from avatar.trackers.mounting import GRIPS, offset
from avatar.trackers.simulated import rest_frame
from avatar.viewer.displays.body import BodyDisplay
from avatar.viewer.displays.robot import RobotDisplay
from avatar.viewer.sources import Generated
from avatar.viewer.stage import FRAME_RATE, Stage
from avatar.viewer.state import AvatarState
from tests.commands import ROOT, run, started, tutorial
from tests.trackers.headset import headset, move
from tests.trackers.motion import until
from tests.tutorials.wearer import FOLLOW, SIZED, controllers
from tests.viewer.browser import UNDRAWN, field, open_page

PICTURES = ROOT / "docs" / "pictures"
PAGE, HEADSET, REPORT, FILM = (1000, 620), (720, 450), (900, 600), (600, 340)  # pixels
FILM_SECONDS, FILM_RATE = (3.0, 12.0), 12  # of the generated motion, and frames a second
NO_NOTICES = ".mantine-Notifications-root { display: none }"  # such as that there is no GPU
AHEAD = "(({ x, y, z }) => z < -0.4 && y > 1.3 && Math.abs(x) < 0.35)(quest.controllers.right.position)"
SETTLE = 2000  # ms in which a browser with no GPU draws what it was sent


def save(name: str, picture: bytes) -> None:
    """With a palette, which makes the file a third of the size."""
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    image.quantize(256, Image.Quantize.FASTOCTREE).save(PICTURES / f"{name}.png", optimize=True)


@contextmanager
def page_of(folder: Path, command: str, name: str) -> Iterator[Page]:
    """The command's page, whose picture is taken at the end."""
    with (
        started(folder, command, "--port 0") as process,
        open_page(f"{process.page}/?fixedDpr=1", PAGE, UNDRAWN) as page,
    ):
        page.add_style_tag(content=NO_NOTICES)
        page.wait_for_selector("#hud-about")
        yield page
        page.evaluate("document.activeElement.blur(); window.drawing = true")
        page.mouse.move(PAGE[0] / 2, PAGE[1] / 2)
        page.mouse.wheel(0, 1)  # a still scene is drawn again only if the camera moves
        page.wait_for_timeout(SETTLE)
        save(name, page.screenshot())


def go_to(page: Page, frame: int) -> None:
    """Pause a file's page at a frame."""
    field(page, "Frame").click()
    page.get_by_role("button", name="Play", exact=True).wait_for()
    field(page, "Frame").fill(str(frame))


def top_of(report: Path, name: str) -> None:
    """A report's first screen."""
    with open_page(report.as_uri(), REPORT) as page:
        save(name, page.screenshot())


def film(_folder: Path) -> None:
    """demo.gif."""
    with Stage("film", port=0) as stage, open_page(stage.url, FILM) as page:
        state = AvatarState(Generated(stage), Layout(), User.from_height(), None, "network")
        body, frames = BodyDisplay(stage, state.user), []
        stage.every_frame(lambda now: (state.step(now), body.update(state.poses)))
        RobotDisplay(stage, state, load_robot("demo"))
        page.wait_for_selector("canvas")
        (client,) = until(stage.server.get_clients).values()
        client.camera.position, client.camera.look_at = (2.3, -1.05, 1.6), (0.0, -0.5, 1.38)
        for tick in range(round(FILM_SECONDS[1] * FRAME_RATE)):
            stage.tick(tick / FRAME_RATE)
            if tick >= FILM_SECONDS[0] * FRAME_RATE and not tick % round(FRAME_RATE / FILM_RATE):
                drawn = Image.fromarray(client.get_render(*FILM[::-1], transport_format="png"))
                frames.append(Image.alpha_composite(Image.new("RGBA", FILM, "white"), drawn).convert("RGB"))
    palette = Image.fromarray(np.vstack(frames[::FILM_RATE])).quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(PICTURES / "demo.gif", save_all=True, append_images=rest, duration=1000 / FILM_RATE, loop=0)


def demo(folder: Path) -> None:
    """demo.png."""
    with page_of(folder, "avatar demo", "demo") as page:
        go_to(page, 1546)


def wearing(folder: Path) -> None:
    """getting-in.png and personalise.png."""
    first, personalise, *_ = tutorial("headset")
    with page_of(folder, first, "getting-in"):
        pass
    write_user(folder / "known.yaml", GRIPS.applied_to(SIZED))
    with (
        started(folder, personalise, "--port 0 --user known.yaml") as process,
        headset(process.headset_page, HEADSET) as page,
    ):
        move(page, np.r_[rest_frame(SIZED)[HEAD, :3], offset(0, 0, 0, pitch=20, yaw=-15)[3:]])
        page.evaluate(FOLLOW, controllers(page))
        page.click("#enter")
        process.says("Follow the ball")
        until(lambda: page.evaluate(AHEAD))
        save("personalise", page.screenshot())
        process.kill()
        process.wait()


def teleop(folder: Path) -> None:
    """teleop.png and headset.png."""
    watch, wear, *_ = tutorial("robot")
    with page_of(folder, f"{watch} --seed 1", "teleop") as page:
        page.get_by_text("right following").wait_for()
    with (
        started(folder, wear, "--port 0 --seed 1") as process,
        headset(process.headset_page, HEADSET) as page,
    ):
        move(page, np.array(offset(0, 0, 1.6, pitch=25, yaw=-10)))
        for side, y in (("left", 0.25), ("right", -0.2)):
            move(page, np.array(offset(0.35, y, 1.2)), "controllers", side)
        page.click("#enter")
        for pressed in (0, 1, 0):
            page.evaluate(f"quest.controllers.right.updateButtonValue('a-button', {pressed})")
            page.wait_for_timeout(SETTLE)
        save("headset", page.screenshot())


def markers(folder: Path) -> None:
    """marker-report.png and markers.png."""
    fit, view, _ = tutorial("markers")
    run(folder, fit)
    top_of(folder / "walk.html", "marker-report")
    with page_of(folder, view, "markers") as page:
        go_to(page, 138)


def learning(folder: Path) -> None:
    """curves.png, elbow-report.png and limits.png."""
    run(folder, "avatar data split datasets/example -o take --validation test")
    run(folder, "avatar train take -o mine.model")
    save("curves", (folder / "mine.model.curves.png").read_bytes())
    run(folder, tutorial("ros")[-1])
    top_of(folder / "report.html", "elbow-report")
    run(folder, "avatar limits learn datasets/example --joint shoulder -o own.map")
    run(folder, "avatar limits show own.map -o own.png")
    save("limits", (folder / "own.png").read_bytes())


MAKERS = {maker.__name__: maker for maker in (film, demo, wearing, teleop, markers, learning)}

for chosen in sys.argv[1:] or MAKERS:
    with TemporaryDirectory() as scratch:
        Path(scratch, "datasets").symlink_to(ROOT / "datasets")
        MAKERS[chosen](Path(scratch))
