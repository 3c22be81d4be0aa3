"""The view from the avatar's eyes, or from outside."""

import numpy as np
import viser

from avatar.core.roles import CHEST, HEAD
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import transform
from avatar.viewer.stage import FIELD_OF_VIEW, STANDING, VIEWPOINT, Stage

_SLACK = 0.35  # metres that the body may stray before the outside view follows
_BELOW_CHEST = (0.0, 0.0, -0.1)  # m: the middle of the upper body
_EYES_FIELD_OF_VIEW = 1.65  # rad: about a headset's, so that the hands show


class Camera:
    """Aims each open page's camera. From outside it only follows the body, and the mouse orbits it."""

    def __init__(self, stage: Stage) -> None:
        self.from_the_eyes = False
        self._stage = stage
        self._outside: set[int] = set()
        self._centre: Array | None = None

    def update(self, frame: Array) -> None:
        """Keep up with the body's frame `(8, 7)`."""
        wanted = frame[CHEST, :3] + _BELOW_CHEST + self._stage.target - STANDING
        centre = wanted if self._centre is None else self._centre
        shift = (wanted - centre) * (1.0 - _SLACK / max(float(np.linalg.norm(wanted - centre)), _SLACK))
        self._centre = centre + shift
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

    @staticmethod
    def _look_out(camera: viser.CameraHandle, T_world_head: Array) -> None:
        camera.position, camera.look_at = T_world_head[:3], transform(T_world_head, vec.X)
        camera.up_direction = quat.rotate(quat.load(T_world_head), vec.Z)
        camera.fov = _EYES_FIELD_OF_VIEW

    def _look_on(self, camera: viser.CameraHandle, centre: Array, T_world_chest: Array) -> None:
        _, heading = quat.swing_twist(quat.load(T_world_chest), vec.Z)
        heading = 0.5 * np.pi * round(heading / (0.5 * np.pi))  # the way it stands, not a passing twist
        camera.up_direction, camera.fov = vec.Z, FIELD_OF_VIEW
        camera.position = centre + self._stage.distance * np.array(
            quat.rotate(quat.about(vec.Z, heading), VIEWPOINT)
        )
        camera.look_at = centre
