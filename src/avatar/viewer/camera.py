"""The view from the avatar's eyes, or from outside."""

import math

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
_DOME_RADIUS = 1.5  # m: beyond the hands, so that they can still be dragged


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
        self._outside: set[int] = set()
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
        clients = self._stage.server.get_clients()
        for number, client in clients.items():
            with client.atomic():
                if self.from_the_eyes:
                    self._look_out(client.camera, frame[HEAD])
                elif number not in self._outside:
                    self._look_on(client.camera, self._centre, frame[CHEST])
                elif shift.any():
                    self._follow(client.camera, self._centre)
        self._outside = set() if self.from_the_eyes else set(clients)

    @staticmethod
    def _follow(camera: viser.CameraHandle, centre: Array) -> None:
        # Not by small shifts, since the page reports its camera late and so undoes some of them.
        camera.position = centre + camera.position - camera.look_at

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

    def _look_on(self, camera: viser.CameraHandle, centre: Array, T_world_chest: Array) -> None:
        _, heading = quat.swing_twist(quat.load(T_world_chest), vec.Z)
        heading = 0.5 * np.pi * round(heading / (0.5 * np.pi))  # the way it stands, not a passing twist
        camera.up_direction, camera.fov = vec.Z, FIELD_OF_VIEW
        camera.position = centre + self._stage.distance * np.array(
            quat.rotate(quat.about(vec.Z, heading), self._viewpoint)
        )
        camera.look_at = centre
