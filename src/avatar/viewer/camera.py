"""The view from the avatar's eyes, or from outside."""

import math
from collections import deque

import numpy as np
import viser

from avatar.core.roles import CHEST, HEAD
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.viewer.stage import FIELD_OF_VIEW, STANDING, VIEWPOINT, Stage

_SLACK = 0.35  # metres that the body may stray before the outside view follows
_BELOW_CHEST = (0.0, 0.0, -0.1)  # m: the middle of the upper body
_EYES_FIELD_OF_VIEW = 1.9  # rad: about what eyes take in from top to bottom
_EYES_TILT = math.radians(35)  # below the head's direction, so that the hands and all that they reach show
_STEEPEST = math.radians(85)  # short of straight down, where a heading has no meaning
_DOME_RADIUS = 100.0  # m: beyond any floor, since even unseen it hides the translucent things behind it
_SAME = 0.002  # m within which a page reports the place that it was sent
_ECHOES = 64  # places that may be on their way to a page and back


class Orbit:
    """Where one page's camera is from its target, which only the mouse changes.

    A page reports its camera late, and first as viser starts it. To follow such reports would repeat them
    for ever, so they count only once the page has caught up, and only if they are no echo.
    """

    def __init__(self, camera: viser.CameraHandle) -> None:
        self._camera, self._sent = camera, deque[Array](maxlen=_ECHOES)
        self.offset: Array | None = None
        self._caught_up = False
        camera.on_update(self._hear)

    def begin(self, offset: Array) -> None:
        """Start again from `offset` `(3,)`."""
        self.offset, self._caught_up = offset, _same(offset, self._camera.position - self._camera.look_at)
        self._sent.clear()

    def aim(self, target: Array, moved: bool) -> None:
        """Look at `target` `(3,)` if it has `moved` or the page is not there yet. Else the mouse may pan."""
        offset = self.offset
        if offset is not None and (moved or not self._caught_up):
            if not self._sent or offset is not self._sent[-1]:
                self._sent.append(offset)
            self._camera.position, self._camera.look_at = target + offset, target

    async def _hear(self, camera: viser.CameraHandle) -> None:
        offset, reported = self.offset, camera.position - camera.look_at
        if offset is None:
            return
        if not self._caught_up:
            self._caught_up = _same(reported, offset)
        elif not any(_same(reported, sent) for sent in self._sent):
            self.offset = reported


def _same(one: Array, other: Array) -> bool:
    return bool(np.abs(one - other).max() < _SAME)


class Camera:
    """Aims each open page's camera. From outside it only follows the body, and the mouse orbits it.

    From the eyes, the mouse drags an unseen dome round the head, and so looks about.
    """

    def __init__(self, stage: Stage, viewpoint: vec.Vec = VIEWPOINT) -> None:
        self.from_the_eyes = False
        self._stage, self._viewpoint = stage, viewpoint
        self._glance, self._pointer = np.array([0.0, _EYES_TILT]), np.zeros(2)  # rad left and down
        self._dome = stage.scene.add_icosphere(
            "/dome", _DOME_RADIUS, subdivisions=1, opacity=0.0, side="back", cast_shadow=False, visible=False
        )
        self._dome.on_drag(stage.queued(self._look_about))
        self._orbits: dict[int, Orbit] = {}
        self._centre: Array | None = None

    def update(self, frame: Array) -> None:
        """Keep up with the body's frame `(8, 7)`."""
        wanted = frame[CHEST, :3] + _BELOW_CHEST + self._stage.target - STANDING
        centre = wanted if self._centre is None else self._centre
        shift = (wanted - centre) * (1.0 - _SLACK / max(float(np.linalg.norm(wanted - centre)), _SLACK))
        self._centre = centre + shift
        self._dome.visible = self.from_the_eyes
        if self.from_the_eyes:
            self._dome.position = frame[HEAD, :3]
        # In the thread that takes the pages' reports, so that none arrives between two changes to a camera.
        loop = self._stage.server.get_event_loop()
        loop.call_soon_threadsafe(self._aim, frame, self._centre, bool(shift.any()))

    def _aim(self, frame: Array, centre: Array, moved: bool) -> None:
        clients = self._stage.server.get_clients()
        self._orbits = {n: self._orbits.get(n) or Orbit(client.camera) for n, client in clients.items()}
        for client, orbit in zip(clients.values(), self._orbits.values(), strict=True):
            with client.atomic():
                if self.from_the_eyes:
                    orbit.offset = None
                    self._look_out(client.camera, frame[HEAD])
                elif orbit.offset is None:
                    client.camera.up_direction, client.camera.fov = vec.Z, FIELD_OF_VIEW
                    orbit.begin(self._before(frame[CHEST]))
                    orbit.aim(centre, moved=True)
                else:
                    orbit.aim(centre, moved)
            client.flush()

    def _look_about(self, event: viser.SceneNodeDragEvent) -> None:
        pointer = np.array(event.end_screen_pos)
        if event.phase != "start":
            self._glance += _EYES_FIELD_OF_VIEW * (pointer - self._pointer) * (1, -1)
            self._glance[1] = np.clip(self._glance[1], -_STEEPEST, _STEEPEST)
        self._pointer = pointer

    def _look_out(self, camera: viser.CameraHandle, T_world_head: Array) -> None:
        x, y, z = quat.rotate(quat.load(T_world_head), vec.X)
        heading, tilt = self._glance + np.arctan2((y, -z), (x, math.hypot(x, y)))
        turn = quat.multiply(
            quat.about(vec.Z, heading), quat.about(vec.Y, np.clip(tilt, -_STEEPEST, _STEEPEST))
        )
        camera.position, camera.look_at = T_world_head[:3], T_world_head[:3] + quat.rotate(turn, vec.X)
        camera.up_direction, camera.fov = vec.Z, _EYES_FIELD_OF_VIEW

    def _before(self, T_world_chest: Array) -> Array:
        _, heading = quat.swing_twist(quat.load(T_world_chest), vec.Z)
        heading = 0.5 * np.pi * round(heading / (0.5 * np.pi))  # the way it stands, not a passing twist
        return self._stage.distance * np.array(quat.rotate(quat.about(vec.Z, heading), self._viewpoint))
