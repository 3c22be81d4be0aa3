"""Everything but the robot, in a MuJoCo specification: the table, the objects, the light and a camera."""

import re
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from avatar.core.errors import FileError
from avatar.geometry.poses import pose, transform
from avatar.kinematics.description import Shape
from avatar.kinematics.meshes import Mesh, shape_meshes
from avatar.simulation.robot_model import (
    SEEN,
    STIFF_CONTACT,
    looking,
    placement,
    primitive_form,
)
from avatar.simulation.task import Task
from avatar.simulation.workspace import Workspace

TABLE, SCENE_CAMERA = "table", "scene"

_WOOD = (0.72, 0.6, 0.46, 1.0)
_SKY, _SKY_PIXELS = (0.55, 0.6, 0.66), 8
_TABLE_THICKNESS = 0.04  # m
# In reaches: how far the table goes behind the spots, if the robot stands on it and if not, and elsewhere.
_BEHIND_ROBOT, _BEHIND_SPOTS, _AROUND = 1.2, 0.28, 0.8
_EYE, _GAZE = (1.0, 0.55, 0.8), (-0.05, 0.0, 0.12)  # in reaches from the centre: facing the robot
_SCENE_VIEW = 50.0  # degrees, top to bottom
_NEAREST, _FARTHEST = 0.01, 30.0  # m that a camera sees
_AMBIENT, _HEADLIGHT, _SUNLIGHT = 0.4, 0.3, 0.45  # shares of white
_SUN = (-0.3, 0.4, -1.0)  # Slanted, so that each side of a cube has a shade of its own.
_FRICTION = (1.0, 0.005, 0.0001)  # sliding, and in metres twisting and rolling: rubber pads on wood
_WITH_TWIST = 4  # A contact's dimensions: a pad resists twisting, as a point would not.
_PLANE = 2.0  # m across, for drawing a plane that has no edge


def add_scenery(spec: Any, task: Task, workspace: Workspace) -> None:
    """Add the task's scene, with its origin at the centre of the workspace, and its own objects.

    A scene may bring its own `table` and its own `scene` camera.
    """
    if task.scene:
        try:
            scene = mujoco.MjSpec.from_file(task.scene)
            for camera in (camera for camera in scene.cameras if camera.name):  # Each becomes a topic's name.
                camera.name = re.sub(r"\W|^(?=\d)", "_", camera.name, flags=re.ASCII)
            spec.attach(scene, prefix="", frame=spec.worldbody.add_frame(pos=workspace.centre))
        except ValueError as error:
            raise FileError(task.scene, str(error).strip()) from error
    if spec.body(TABLE) is None:
        _add_table(spec, workspace)
    for name, item in task.objects.items():
        if shape := item.shape:
            body = spec.worldbody.add_body(name=name)
            body.add_freejoint()
            body.add_geom(
                **primitive_form(shape.kind, shape.size),
                rgba=shape.rgba,
                mass=item.mass,
                friction=_FRICTION,
                condim=_WITH_TWIST,
                solref=STIFF_CONTACT,
            )
    if spec.camera(SCENE_CAMERA) is None:
        eye, gaze = workspace.centre + workspace.reach * np.array([_EYE, _GAZE])
        view = looking(eye, gaze, up=np.array([0, 0, 1]))
        spec.worldbody.add_camera(name=SCENE_CAMERA, fovy=_SCENE_VIEW, **placement(view))
    sky = {"type": mujoco.mjtTexture.mjTEXTURE_SKYBOX, "builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT}
    spec.add_texture(name="avatar/sky", **sky, rgb1=_SKY, rgb2=_SKY, width=_SKY_PIXELS, height=_SKY_PIXELS)
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1.0, _NEAREST, _FARTHEST
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [_AMBIENT] * 3, [_HEADLIGHT] * 3
    spec.visual.headlight.specular = np.zeros(3)
    sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    spec.worldbody.add_light(type=sun, dir=_SUN, diffuse=[_SUNLIGHT] * 3, specular=np.zeros(3))


def _add_table(spec: Any, workspace: Workspace) -> None:
    spots = np.array(list(workspace.spots.values()))[:, :2]
    behind = (_BEHIND_ROBOT, _BEHIND_ROBOT) if workspace.standing else (_BEHIND_SPOTS, _AROUND)
    low = spots.min(axis=0) - workspace.reach * np.array(behind)
    high = spots.max(axis=0) + workspace.reach * np.array([_AROUND, behind[1]])
    table = spec.worldbody.add_body(
        name=TABLE, pos=(*(low + high) / 2, workspace.height - _TABLE_THICKNESS / 2)
    )
    form = primitive_form("box", (*(high - low), _TABLE_THICKNESS))
    table.add_geom(**form, rgba=_WOOD, solref=STIFF_CONTACT)


def body_meshes(model: Any, body: int) -> Iterator[Mesh]:
    """What the cameras see of a compiled body, in its frame, without textures."""
    for geom in map(model.geom, np.flatnonzero((model.geom_bodyid == body) & (model.geom_group <= SEEN))):
        rgba = model.mat_rgba[geom.matid[0]] if geom.matid[0] >= 0 else geom.rgba
        origin = pose(geom.pos, np.roll(geom.quat, -1))
        for mesh in _geom_meshes(model, geom) if rgba[3] else ():
            red, green, blue = (round(255 * part) for part in rgba[:3].tolist())
            yield mesh._replace(vertices=transform(origin, mesh.vertices), colour=(red, green, blue))


def _geom_meshes(model: Any, geom: Any) -> list[Mesh]:
    kind, size = mujoco.mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower(), geom.size
    if kind == "mesh":
        mesh = model.mesh(geom.dataid[0])
        vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        return [Mesh(vertices, model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]].copy(), flat=True)]
    if kind == "ellipsoid":
        return [ball._replace(vertices=ball.vertices * size) for ball in shape_meshes(Shape("sphere", (1,)))]
    if kind == "plane":
        return shape_meshes(Shape("box", (*(2 * half or _PLANE for half in size[:2]), 0.0)))
    if kind in ("sphere", "cylinder", "capsule"):
        return shape_meshes(Shape(kind, (size[0], 2 * size[1])))
    return shape_meshes(Shape("box", tuple(2 * size))) if kind == "box" else []
