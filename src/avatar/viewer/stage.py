"""The page that every display draws on: a lit, chequered floor, a panel, and the loop that animates them."""

import io
import os
import sys
import time
import webbrowser
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from threading import Event
from typing import Any, TypeVar

import numpy as np
import viser
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.scene.floor import COLOURS, TILE, tile_centres
from avatar.viewer.hud import Hud
from avatar.viewer.server import start_server
from avatar.web.gate import LOOPBACK, Gate

FRAME_RATE = 60.0
PANEL_PERIOD = 0.2
"""Seconds between changes to the panel, which costs the page more to redraw than the scene."""
SCENERY = "/scenery"
"""The scene path of the floor and what stands on it. Walking moves this, so the camera keeps up."""

VIEWPOINT = (0.87, -0.45, 0.2)
"""From a thing that faces +x to the camera: in front, a little to one side and above."""
FIELD_OF_VIEW = 0.7
"""Radians from the bottom of the picture to its top."""
STANDING = (0.0, 0.0, 1.3)
"""The middle of the upper body of a person at the origin."""

_STANDING_DISTANCE = 2.7  # m from which outstretched and raised arms are in the picture
_FILL = 0.8  # the strength of a light from all round, since viser's sun leaves one side black
_FLOOR_RADIUS = 12.0  # m
_FLOOR_FADE = 1.4  # opacity at the centre, before clipping: the nearest 3.4 m stay solid
_GAMMA = 2.2  # sRGB's
_NOTICE_LASTS = 10.0  # s
_LEAST_SLEEP = 0.001  # s, so that the server's thread runs even when frames are late
_Event = TypeVar("_Event")


def place(handle: viser.SceneNodeHandle, pose: ArrayLike) -> None:
    """Move a viser node to a pose `x y z qx qy qz qw` in its parent's frame. NaN leaves it where it is."""
    x, y, z, qx, qy, qz, qw = values = np.asarray(pose, dtype=float)
    if np.isfinite(values).all():
        handle.position, handle.wxyz = (x, y, z), (qw, qx, qy, qz)


def pose_of(handle: viser.SceneNodeHandle) -> Array:
    """A viser node's pose, as `place` takes it."""
    return np.array([*handle.position, *np.roll(handle.wxyz, -1)])


def set_value(control: Any, value: object) -> None:
    """Change what a control on the panel shows. mypy takes viser's `value` for read-only."""
    control.value = value


@dataclass
class _Animation:
    callback: Callable[[float], None]
    period: float
    last: float = -np.inf


class Stage:
    """A served page. Use it in a `with` block, add displays, and `run` it.

    Beyond loopback, or if `secure`, it uses TLS and asks for a pairing code.

    Attributes:
        scene, gui: viser's own interfaces.
        hud: What lies over the picture, such as the legend.
        gate: Who may come in.
        url: Where a browser finds the page.
        target, distance: As last given to `look_at`.
    """

    def __init__(
        self, title: str, host: str = LOOPBACK, port: int | None = None, secure: bool = False
    ) -> None:
        self._events: deque[tuple[Callable[[Any], object], Any]] = deque()
        self._commands: dict[str, tuple[Callable[[], object], bool]] = {}
        self.gate, self.hud = Gate(host, secure), Hud(title, self._on_key)
        self.server = start_server(self.gate, port, self.hud)
        self.scene, self.gui = self.server.scene, self.server.gui
        name = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        self.url = self.gate.url(name, self.server.get_port())
        self._animations: list[_Animation] = []
        self.hud.list_control("drag", "orbit; with the right button, pan")
        self.hud.list_control("scroll", "zoom")
        self.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(46, 116, 150))
        self.gui.set_panel_label("avatar")
        self.gui.main_panel.dock_right()
        self.scenery = self.scene.add_frame(SCENERY, show_axes=False)
        self.scene.add_light_ambient("/fill", intensity=_FILL)
        self._floor = self._lay_floor()
        self.look_at(STANDING, _STANDING_DISTANCE)

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        with redirect_stdout(io.StringIO()):
            self.server.stop()

    def look_at(self, point: ArrayLike, distance: float, viewpoint: ArrayLike = VIEWPOINT) -> None:
        """Start the camera `distance` metres from the world point `(3,)`, along `viewpoint` `(3,)`."""
        target = np.asarray(point, dtype=float)
        self.target, self.distance = target, distance
        camera = self.server.initial_camera
        camera.position, camera.look_at = target + distance * np.array(viewpoint), target
        camera.fov = FIELD_OF_VIEW

    def set_floor(self, point: ArrayLike) -> None:
        """Put the middle of the floor at `point`."""
        self._floor.position = np.asarray(point, dtype=float)

    def every_frame(self, callback: Callable[[float], None], period: float = 0.0) -> None:
        """Have `callback(now)` called for each drawn frame, in the order of asking. `now` is in seconds.

        With a `period` in seconds, such as `PANEL_PERIOD`, it is called no more often than that.
        """
        self._animations.append(_Animation(callback, period))

    def queued(self, callback: Callable[[_Event], object]) -> Callable[[_Event], Coroutine[None, None, None]]:
        """Wrap a viser callback so that it runs in `tick`, in order, and so needs no lock."""

        async def enqueue(event: _Event) -> None:
            self._events.append((callback, event))

        return enqueue

    def on_change(self, control: viser.GuiInputHandle[Any], callback: Callable[[Any], object]) -> None:
        """Run `callback(value)` in `tick` when someone changes a control, but not when we set it."""

        async def enqueue(event: viser.GuiEvent) -> None:
            if event.client is not None:
                self._events.append((callback, control.value))

        control.on_update(enqueue)

    def command(self, label: str, key: str, action: Callable[[], object], repeats: bool = False) -> None:
        """Run `action` when `key` is pressed and, if it `repeats`, again while the key is held.

        A key is a small letter, a digit, `space`, `enter` or an arrow such as `↑`. `h` lists its label.
        """
        self._commands[key] = (action, repeats)
        self.hud.list_control(key, label)

    def button(
        self, label: str, key: str, meaning: str, action: Callable[[], object]
    ) -> viser.GuiButtonHandle:
        """A button on the panel, and a key that does the same unless the button is disabled."""
        button = self.gui.add_button(f"{label} ({key})", hint=meaning.capitalize())
        button.on_click(self.queued(lambda _: action()))
        self.command(meaning, key, lambda: button.disabled or action())
        return button

    def on_typing(self, action: Callable[[], object]) -> None:
        """Run `action` when someone enters one of the panel's boxes for a number."""
        self._commands["typing"] = (action, False)

    def _on_key(self, key: str, repeating: bool) -> None:
        action, repeats = self._commands.get(key, (None, False))
        if action and (repeats or not repeating):
            self._events.append((lambda _: action(), None))

    def notify(self, title: str, text: str = "") -> None:
        """Show a passing notice on every open page."""
        for client in self.server.get_clients().values():
            client.add_notification(title, text, auto_close_seconds=_NOTICE_LASTS)

    def tick(self, now: float) -> None:
        """Answer what was done on the page, and draw one frame. A user's mistake there becomes a notice."""
        while self._events:
            callback, event = self._events.popleft()
            try:
                callback(event)
            except AvatarError as error:
                self.notify("Nothing was changed", str(error))
        with self.server.atomic():
            for animation in self._animations:
                if abs(now - animation.last) >= animation.period:
                    animation.last = now
                    animation.callback(now)
        self.server.flush()

    def run(self, open_browser: bool = False, until: Event | None = None) -> None:
        """Animate until Ctrl-C, or until the event is set."""
        with suppress(KeyboardInterrupt):
            self._open(open_browser)
            self._animate(until or Event())

    @contextmanager
    def running(self, open_browser: bool = False) -> Iterator[None]:
        """Animate in another thread, for as long as a `with` block lasts."""
        self._open(open_browser)
        ended = Event()
        with ThreadPoolExecutor(1) as thread:
            animation = thread.submit(self._animate, ended)
            try:
                yield
            finally:
                ended.set()
            animation.result()

    def _open(self, open_browser: bool) -> None:
        self.tick(time.monotonic())
        urls = dict.fromkeys([self.url, *self.gate.network_urls(self.server.get_port())])
        code = f" Its pairing code is {self.gate.code}." * self.gate.secure
        print(f"Open {' or '.join(urls)} in a browser.{code} Ctrl-C stops.", file=sys.stderr, flush=True)
        if open_browser and _on_a_desktop():
            webbrowser.open(self.url)

    def _animate(self, until: Event) -> None:
        while not until.is_set():
            now = time.monotonic()
            self.tick(now)
            time.sleep(max(_LEAST_SLEEP, now + 1.0 / FRAME_RATE - time.monotonic()))

    def _lay_floor(self) -> viser.BatchedMeshHandle:
        """Tiles that fade with distance. viser's fog would do that, but it breaks the drawing of lines."""
        light, dark = tile_centres(2 * _FLOOR_RADIUS)
        centres = np.concatenate([light, dark])
        opacities = np.clip(_FLOOR_FADE * (1 - np.linalg.norm(centres, axis=1) / _FLOOR_RADIUS), 0, 1) ** 2
        shown = opacities > 0
        linear = 255 * (np.array(COLOURS) / 255) ** _GAMMA  # viser takes no gamma off these
        return self.scene.add_batched_meshes_simple(
            f"{SCENERY}/floor",
            0.5 * TILE * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]),
            np.array([(0, 1, 2), (0, 2, 3)]),
            batched_wxyzs=np.tile((1.0, 0.0, 0.0, 0.0), (shown.sum(), 1)),
            batched_positions=centres[shown],
            batched_colors=np.repeat(linear.astype(np.uint8), (len(light), len(dark)), axis=0)[shown],
            batched_opacities=opacities[shown],
            lod="off",
            cast_shadow=False,
        )


def _on_a_desktop() -> bool:
    """Elsewhere, `webbrowser` would start a text browser in our terminal, or a window unasked."""
    screen = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return screen and sys.stderr.isatty()
