"""The panel and the keys of the avatar's page."""

import html
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import viser

from avatar.core.errors import FileError
from avatar.core.roles import ROLES
from avatar.core.user import User
from avatar.elbow.model import SHIPPED, Model, load_model
from avatar.formats.user import read_user
from avatar.pipeline import METHODS
from avatar.trackers.synthetic.manual import CONTROLS, KEYS
from avatar.viewer.camera import Camera
from avatar.viewer.session import Session
from avatar.viewer.stage import PANEL_PERIOD, Stage, set_value

_VIEWS = ("outside", "from the eyes")
_PARTS = [role.replace("_", " ") for role in ROLES]
_ARROWS = {"↑": "arrowup", "↓": "arrowdown", "←": "arrowleft", "→": "arrowright"}
_PAGE_CONTROLS = (
    ("m", "next method"),
    ("t", "tracking on, off"),
    ("v", "view from the eyes, from outside"),
    ("space", "play, pause"),
    ("b n", "previous, next frame"),
    ("h", "show, hide this list"),
)
_MOUSE = (
    "Drag a hand to move it, or the arrows and rings on the chosen part. Posing switches tracking off. "
    "Drag the background to orbit, with the right button to pan, and scroll to zoom."
)
_SHORTEST, _TALLEST, _HEIGHT_STEP = 0.8, 2.5, 0.01  # m
_Loaded = TypeVar("_Loaded")


class Panel:
    """Changes the session while it runs, and shows the changes that keys and drags make."""

    def __init__(self, stage: Stage, session: Session, camera: Camera, model_name: str) -> None:
        self._stage, self._session, self._camera = stage, session, camera
        self._close_help: Callable[[], None] | None = None
        self._models = {name: load_model(name) for name in SHIPPED} | {
            model_name: session.avatar.predictor.model
        }
        with stage.gui.add_folder("Elbows"):
            self._add_elbows(model_name)
        with stage.gui.add_folder("Person"):
            self._add_person()
        stage.gui.add_button("Controls (h)", icon=viser.Icon.KEYBOARD).on_click(
            stage.queued(lambda _: self._toggle_help())
        )
        self._add_keys()
        stage.every_frame(self._redraw, period=PANEL_PERIOD)

    def _add_elbows(self, model_name: str) -> None:
        gui, session = self._stage.gui, self._session
        self._method = gui.add_dropdown("Method", METHODS, initial_value=session.avatar.method)
        self._stage.on_change(self._method, lambda method: session.configure(method=method))
        self._model = gui.add_dropdown("Model", list(self._models), initial_value=model_name)
        self._stage.on_change(self._model, lambda name: session.configure(model=self._models[name]))
        self._add_upload("Load a model", load_model, self._offer)
        self._error = gui.add_text(
            "Elbow error", "", disabled=True, hint="From each solved elbow to the true one"
        )
        self._fuse = gui.add_checkbox(
            "Use true elbows", session.fuse, hint="Give the true elbows to the solver"
        )
        self._stage.on_change(self._fuse, self._set_fuse)

    def _add_person(self) -> None:
        gui, session = self._stage.gui, self._session
        self._tracking = gui.add_checkbox("Tracking", True, hint="Off: pose with the keyboard and mouse")
        self._stage.on_change(self._tracking, session.track)
        self._part = gui.add_dropdown("Part to pose", _PARTS, initial_value=_PARTS[session.manual.chosen])
        self._stage.on_change(self._part, self._choose)
        self._view = gui.add_dropdown("View", _VIEWS)
        self._stage.on_change(self._view, lambda view: self._look(view != _VIEWS[0]))
        self._height = gui.add_slider(
            "Height (m)", _SHORTEST, _TALLEST, _HEIGHT_STEP, _height(session.user), marks=()
        )
        self._stage.on_change(self._height, self._resize)
        self._add_upload("Load a user file", read_user, lambda _, user: session.configure(user=user))

    def _add_upload(
        self, label: str, read: Callable[[Path], _Loaded], use: Callable[[str, _Loaded], None]
    ) -> None:
        """A button that has the browser send a file, to be `read` and then used under its own name."""

        def load(upload: viser.UploadedFile) -> None:
            with TemporaryDirectory() as folder:
                path = Path(folder, "upload")
                path.write_bytes(upload.content)
                try:
                    use(upload.name, read(path))
                except FileError as error:
                    name = upload.name if Path(error.path) == path else Path(error.path).name
                    raise FileError(name, error.cause, error.line) from None

        button = self._stage.gui.add_upload_button(label, icon=viser.Icon.UPLOAD, color="gray")
        button.on_upload(self._stage.queued(lambda _: load(button.value)))

    def _add_keys(self) -> None:
        session, command = self._session, self._stage.command
        for key in KEYS:
            meaning = next(meaning for keys, meaning in CONTROLS if key in keys.split())
            command(f"{key}: {meaning}", _ARROWS.get(key, key), partial(session.press, key))
        command("Next method", "m", self._next_method)
        command("Tracking on or off", "t", lambda: session.track(not session.tracking))
        command("Change the view", "v", lambda: self._look(not self._camera.from_the_eyes))
        command("List the controls", "h", self._toggle_help)

    def _offer(self, name: str, model: Model) -> None:
        self._session.configure(model=model)
        self._models[name] = model
        self._model.options = tuple(self._models)
        set_value(self._model, name)

    def _next_method(self) -> None:
        self._session.configure(method=METHODS[METHODS.index(self._session.avatar.method) + 1 - len(METHODS)])

    def _set_fuse(self, fuse: bool) -> None:
        self._session.fuse = fuse
        self._session.configure()

    def _choose(self, part: str) -> None:
        self._session.track(False)
        self._session.manual.chosen = _PARTS.index(part)

    def _look(self, from_the_eyes: bool) -> None:
        self._camera.from_the_eyes = from_the_eyes

    def _resize(self, height: float) -> None:
        self._session.configure(self._session.user.resized(User.from_height(height).size))

    def _toggle_help(self) -> None:
        if self._close_help is not None:
            self._close_help()
            self._close_help = None
            return
        rows = "".join(
            f"<tr><td style='padding-right: 1em'><b>{html.escape(keys)}</b></td><td>{meaning}</td></tr>"
            for keys, meaning in (*CONTROLS, *_PAGE_CONTROLS)
        )
        with self._stage.gui.add_modal("Controls") as modal:
            self._close_help = modal.close
            self._stage.gui.add_html(f"<div style='font-size: 0.8em'>{_MOUSE}<table>{rows}</table></div>")
            self._stage.gui.add_button("Close").on_click(self._stage.queued(lambda _: self._toggle_help()))

    def _redraw(self, _now: float) -> None:
        session = self._session
        set_value(self._method, session.avatar.method)
        set_value(self._tracking, session.tracking)
        set_value(self._part, _PARTS[session.manual.chosen])
        set_value(self._view, _VIEWS[self._camera.from_the_eyes])
        set_value(self._height, _height(session.user))
        errors = 100 * np.linalg.norm(session.poses.elbows - session.true_elbows, axis=1)
        known = [
            f"{side} {error:.1f}" for side, error in zip("LR", errors, strict=True) if np.isfinite(error)
        ]
        set_value(self._error, f"{'   '.join(known)} cm" if known else "no true elbow")


def _height(user: User) -> float:
    return min(max(round(user.height, 2), _SHORTEST), _TALLEST)
