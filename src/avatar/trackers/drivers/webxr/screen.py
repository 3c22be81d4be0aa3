"""What the page should draw, sent to it as JSON objects that hold only what has changed."""

import json
import math
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from avatar.geometry.poses import IDENTITY
from avatar.kinematics.meshes import Mesh
from avatar.trackers.overlay import Overlay

_DECIMALS = 4  # a tenth of a millimetre


class Screen:
    """Anyone may replace its attributes at any time. The encoding is left to the server's threads.

    Attributes:
        shown: An overlay, and `T_device_world` `(7,)`.
        prompt: Shown while the overlay has none.
        hint: A prompt and its progress, shown above all others while a button or a sign is being held.
        facts: For the page itself, such as how to get into a headset.
    """

    def __init__(self) -> None:
        self.shown: tuple[Overlay, ArrayLike] = (Overlay(), IDENTITY)
        self.prompt = ""
        self.hint: tuple[str, float] | None = None
        self.facts: dict[str, Any] = {}

    def changes(self, sent: dict[str, Any], drawing: bool) -> str | None:
        """The message that brings a page up to date, given what it was `sent` so far, which this updates.

        A page that is not `drawing` yet gets the meshes, which may take a while, but nothing that moves.
        """
        overlay, T_device_world = self.shown
        prompt, progress = self.hint or (overlay.prompt or self.prompt, overlay.progress)
        state = {**self.facts, "prompt": prompt, "progress": None if math.isnan(progress) else progress}
        if drawing:
            state |= {
                "world": _numbers(T_device_world),
                "poses": _numbers(overlay.poses),
                "balls": [_numbers([*np.asarray(at), r, *rgb, alpha]) for at, r, rgb, alpha in overlay.balls],
                "board": _numbers(overlay.board),
                "status": overlay.status,
                "engaged": overlay.engaged,
                "choices": overlay.choices,
                "images": dict(overlay.images),
            }
        news = {key: value for key, value in state.items() if key not in sent or sent[key] != value}
        sent |= news
        if sent.get("parts") is not overlay.parts:
            sent["parts"], news["parts"] = overlay.parts, _meshes(overlay.parts)
        return json.dumps(news, default=lambda data: b64encode(data).decode()) if news else None


def _numbers(values: ArrayLike) -> list:
    """JSON has no NaN, so a row that has one is all zeros. The page draws no pose or ball like that."""
    array = np.asarray(values, float)
    return np.where(np.isfinite(array).all(axis=-1, keepdims=True), array, 0).round(_DECIMALS).tolist()


def _meshes(parts: Sequence[Sequence[Mesh]]) -> list[list[dict[str, Any]]]:
    return [
        [
            {
                "vertices": mesh.vertices.astype("<f4").tobytes(),
                "faces": mesh.faces.astype("<u4").tobytes(),
                "colour": [int(part) for part in mesh.colour],
                "flat": bool(mesh.flat),
            }
            for mesh in meshes
        ]
        for meshes in parts
    ]
