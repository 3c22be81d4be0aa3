"""The simulation's cameras, drawn off screen in a thread of their own, with or without a GPU."""

import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.formats.image import Image, to_jpeg
from avatar.geometry.poses import pose
from avatar.simulation.dynamics import Simulation

WIDTH, HEIGHT, FRAME_RATE = 320, 240, 30
DISTORTION = "plumb_bob"
"""ROS's usual model, with all five coefficients zero."""

_MOST_SHAPES = 5000
_BACKLOG = 3  # frames that may wait to be drawn, to ride out a busy moment
_INSTALL = "sudo apt install libegl1 libgl1 libgl1-mesa-dri"


class Cameras:
    """Calls `receive(images)`, from its own thread, with every camera's view of each `capture`.

    Attributes:
        dropped: How many captures were skipped because the drawing had fallen behind.
    """

    def __init__(self, simulation: Simulation, receive: Callable[[dict[str, Image]], object]) -> None:
        self._simulation, self._receive, self.dropped = simulation, receive, 0
        self._thread = ThreadPoolExecutor(1, "cameras")  # An OpenGL context belongs to one thread.
        self._waiting: list[Future[None]] = []
        self._renderer = self._thread.submit(_Renderer, simulation.model).result()

    def capture(self, time: float, wait: bool = False) -> None:
        """Photograph the simulation as it is now. If the drawing is behind, `wait` for it or else skip."""
        while self._waiting and (self._waiting[0].done() or (wait and len(self._waiting) >= _BACKLOG)):
            self._waiting.pop(0).result()
        if len(self._waiting) < _BACKLOG:
            self._waiting.append(self._thread.submit(self._draw, time, self._simulation.data.qpos.copy()))
        else:
            self.dropped += 1

    def finish(self) -> None:
        """Wait until every capture has been received."""
        while self._waiting:
            self._waiting.pop(0).result()

    def close(self) -> None:
        """Stop, and free the renderer."""
        self._thread.submit(self._renderer.close)
        self._thread.shutdown()

    def _draw(self, time: float, positions: Array) -> None:
        self._renderer.move(positions)
        views = {name: self._renderer.view(name) for name in self._simulation.cameras}
        self._receive({name: Image(time, rgb, to_jpeg(rgb)) for name, rgb in views.items()})


def lens_matrices(simulation: Simulation, camera: str) -> dict[str, Array]:
    """The flat `d`, `k`, `r` and `p` of a `sensor_msgs/CameraInfo`: an ideal pinhole, with square pixels."""
    focal = HEIGHT / 2 / math.tan(math.radians(simulation.model.camera(camera).fovy[0]) / 2)
    projection = np.array([[focal, 0, (WIDTH - 1) / 2, 0], [0, focal, (HEIGHT - 1) / 2, 0], [0, 0, 1, 0]])
    return {"d": np.zeros(5), "k": projection[:, :3].ravel(), "r": np.eye(3).ravel(), "p": projection.ravel()}


def camera_poses(simulation: Simulation) -> Array:
    """`T_room_camera` `(cameras, 7)`, in ROS's optical axes: z ahead and y down."""
    own = [simulation.data.camera(name) for name in simulation.cameras]
    axes = np.reshape([camera.xmat for camera in own], (-1, 3, 3)) * (1, -1, -1)
    return pose([camera.xpos for camera in own], Rotation.from_matrix(axes).as_quat())


class _Renderer:
    """`mujoco.Renderer` picks its backend on import, and by default one that needs a screen."""

    def __init__(self, model: Any) -> None:
        self._model, self._data, self._gl = model, mujoco.MjData(model), _open_gl()
        model.vis.global_.offwidth, model.vis.global_.offheight = WIDTH, HEIGHT
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0  # Each is slow without a GPU.
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene, self._options = mujoco.MjvScene(model, _MOST_SHAPES), mujoco.MjvOption()
        for effect in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self._scene.flags[effect] = False
        self._camera, self._frame = mujoco.MjvCamera(), mujoco.MjrRect(0, 0, WIDTH, HEIGHT)
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def move(self, positions: Array) -> None:
        self._data.qpos = positions
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)

    def view(self, camera: str) -> np.ndarray:
        self._camera.fixedcamid, everything = self._model.camera(camera).id, mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, self._camera, everything, self._scene
        )
        mujoco.mjr_render(self._frame, self._scene, self._context)
        rgb = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        mujoco.mjr_readPixels(rgb, None, self._frame, self._context)
        return rgb[::-1].copy()

    def close(self) -> None:
        self._context.free()
        self._gl.free()


def _open_gl() -> Any:
    backend = "mujoco.egl" if sys.platform == "linux" and not os.environ.get("MUJOCO_GL") else "mujoco"
    try:
        context = import_module(backend).GLContext(WIDTH, HEIGHT)
        context.make_current()
    except Exception as error:  # PyOpenGL fails in many ways when a library is missing.
        raise AvatarError(
            f"The cameras need OpenGL through EGL ({error}). Install it with: {_INSTALL}"
        ) from error
    return context
