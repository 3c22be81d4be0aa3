"""The panel and the keys of the avatar's page."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from viser import GuiEvent

from avatar.core.roles import ELBOW, HAND, ROLES
from avatar.core.user import User
from avatar.elbow.model import SHIPPED, Model, load_model
from avatar.formats.user import standalone, user_to_yaml
from avatar.pipeline import METHODS
from avatar.trackers.synthetic.manual import CONTROLS
from avatar.viewer.camera import Camera
from avatar.viewer.displays.body import TRUTH
from avatar.viewer.stage import PANEL_PERIOD, Stage, set_value
from avatar.viewer.state import AvatarState
from avatar.viewer.uploads import Uploads

_VIEWS = ("outside", "from the eyes")
_PARTS = [role.replace("_", " ") for role in ROLES]
_TOGGLES = ("z", "x")  # held, they would grasp and then drop
_SHORTEST, _TALLEST, _HEIGHT_STEP = 0.8, 2.5, 0.01  # m


class Panel:
    """Changes the state while it runs, and shows the changes that keys and drags make."""

    def __init__(self, stage: Stage, state: AvatarState, camera: Camera, model_name: str) -> None:
        self._stage, self._state, self._camera = stage, state, camera
        self._uploads = Uploads(stage)
        self._models = {name: load_model(name) for name in SHIPPED} | {
            model_name: state.avatar.predictor.model
        }
        with stage.gui.add_folder("Elbows"):
            self._add_elbows(model_name)
        with stage.gui.add_folder("Person"):
            self._add_person()
        self._add_keys()
        stage.every_frame(self._redraw, period=PANEL_PERIOD)

    def _add_elbows(self, model_name: str) -> None:
        gui, state = self._stage.gui, self._state
        self._method = gui.add_dropdown("Method", METHODS, initial_value=state.avatar.method)
        self._stage.on_change(self._method, lambda method: state.configure(method=method))
        self._model = gui.add_dropdown("Model", list(self._models), initial_value=model_name)
        self._stage.on_change(self._model, lambda name: state.configure(model=self._models[name]))
        self._uploads.add_button("Load a model", self._load_model)
        self.error = gui.add_text(
            "Elbow error", "", disabled=True, hint="From each solved elbow to the true one"
        )
        self._fuse = gui.add_checkbox(
            "Use true elbows", state.fuse, hint="Give the true elbows to the solver"
        )
        self._stage.on_change(self._fuse, self._set_fuse)

    def _add_person(self) -> None:
        gui, state = self._stage.gui, self._state
        self._tracking = gui.add_checkbox("Tracking", True, hint="Off: pose with the keyboard and mouse")
        self._stage.on_change(self._tracking, state.track)
        self._part = gui.add_dropdown("Part to pose", _PARTS, initial_value=_PARTS[state.manual.chosen])
        self._stage.on_change(self._part, self._choose)
        self._view = gui.add_dropdown("View", _VIEWS)
        self._stage.on_change(self._view, lambda view: self._look(view != _VIEWS[0]))
        self._height = gui.add_slider(
            "Height (m)", _SHORTEST, _TALLEST, _HEIGHT_STEP, _height(state.user), marks=()
        )
        self._stage.on_change(self._height, self._resize)
        self._uploads.add_user_button(self._load_user)
        save = gui.add_button(
            "Save the user", color="gray", hint="With the size, neck and grip learnt so far"
        )
        save.on_click(self._stage.queued(self._save_user))

    def _save_user(self, click: GuiEvent[Any]) -> None:
        user = standalone(replace(self._state.source.learnt_user(), estimated=False))
        if click.client:
            click.client.send_file_download("me.yaml", user_to_yaml(user).encode(), save_immediately=True)

    def _add_keys(self) -> None:
        state, command = self._state, self._stage.command
        for keys, meaning in CONTROLS:
            for key in keys.split():
                command(meaning, key, partial(state.press, key), repeats=key not in _TOGGLES)
        command("next method", "m", self._next_method)
        command("tracking on, off", "t", lambda: state.track(not state.tracking))
        command("view from the eyes, from outside", "v", lambda: self._look(not self._camera.from_the_eyes))

    def _load_model(self, name: str, path: Path) -> str:
        self._configure(None, name, load_model(path))
        return "The model is loaded."

    def _load_user(self, user: User) -> None:
        if user.model:
            self._configure(user, self._uploads.name_of(user.model), load_model(user.model))
        else:
            self._state.configure(user)

    def _configure(self, user: User | None, name: str, model: Model) -> None:
        self._state.configure(user, model)
        self._models[name] = model
        self._model.options = tuple(self._models)
        set_value(self._model, name)

    def _next_method(self) -> None:
        self._state.configure(method=METHODS[METHODS.index(self._state.avatar.method) + 1 - len(METHODS)])

    def _set_fuse(self, fuse: bool) -> None:
        self._state.fuse = fuse
        self._state.configure()

    def _choose(self, part: str) -> None:
        self._state.track(False)
        self._state.manual.chosen = _PARTS.index(part)

    def _look(self, from_the_eyes: bool) -> None:
        self._camera.from_the_eyes = from_the_eyes

    def _resize(self, height: float) -> None:
        self._state.configure(self._state.user.resized(User.from_height(height).size))

    def _redraw(self, _now: float) -> None:
        state = self._state
        set_value(self._method, state.avatar.method)
        set_value(self._tracking, state.tracking)
        set_value(self._part, _PARTS[state.manual.chosen])
        set_value(self._view, _VIEWS[self._camera.from_the_eyes])
        set_value(self._height, _height(state.user))
        errors = 100 * np.linalg.norm(state.poses.elbows - state.true_elbows, axis=1)
        # With no hand to go by, an elbow's distance from the true one says nothing about the method.
        known = [
            f"{side} {error:.1f} cm" if tracked else f"{side} hand lost"
            for side, error, tracked in zip(
                "LR", errors, state.poses.targets.tracked[HAND:ELBOW], strict=True
            )
            if np.isfinite(error) or not tracked
        ]
        set_value(self.error, ", ".join(known) or "no true elbow")
        if np.isfinite(errors).any():
            self._stage.hud.explain(TRUTH, "The true elbow, to compare")


def _height(user: User) -> float:
    return min(max(round(user.height, 2), _SHORTEST), _TALLEST)
