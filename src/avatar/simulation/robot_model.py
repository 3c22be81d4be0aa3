"""A robot in a MuJoCo specification: its bodies, servos, shapes and wrist cameras."""

import math
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.types import Array
from avatar.geometry.poses import pose
from avatar.kinematics.description import Joint, Link, Shape
from avatar.kinematics.meshes import Mesh
from avatar.kinematics.tree import Tree
from avatar.robots import Robot
from avatar.robots.collision.hulls import shape_hulls
from avatar.simulation.gripper import Gripper
from avatar.simulation.shapes import has_volume, solid_shapes

PREFIX = "robot/"
"""Before the name of each of the robot's bodies and joints, which keeps them apart from a scene's."""
SEEN, UNSEEN = 2, 3
"""MuJoCo's customary groups for shapes that are only drawn, and for those that only collide."""
STIFF_CONTACT = (0.005, 1.0)
"""A contact's time constant in seconds, and its damping ratio. MuJoCo's own lets fingers sink in by mm."""

_ROTOR = 0.05  # kg m², or kg at a fingertip: a motor's own inertia, which descriptions leave out
_LEAST_MASS, _LEAST_INERTIA = 1e-3, 1e-7  # kg and kg m²: MuJoCo refuses a moving body without them
_FINGER_STIFFNESS = 1000.0  # N/m: a 3 cm cube is squeezed by 15 to 30 N
_SCENERY = 1  # The collision bit that MJCF shapes have by default. Each arm has one of the next two.
_CAMERA_GAP = 0.04  # m between the wrist camera and the side of the gripper
_CAMERA_BACK = 0.08  # m from the fingertips
_WRIST_VIEW = 75.0  # degrees, top to bottom


def add_robot(spec: Any, robot: Robot, tree: Tree, levers: dict[str, float]) -> None:
    """Add `tree`, the robot with its idle joints locked, and its servos. Joints with `levers` are fingers."""
    root = spec.worldbody.add_body(name=PREFIX + tree.links[0], **placement(robot.mount))
    bodies = {tree.links[0]: root}
    for joint, link in zip(tree.edges, tree.parts[1:], strict=True):
        body = bodies[joint.parent].add_body(name=PREFIX + link.name, **placement(joint.origin))
        bodies[link.name] = body
        _set_inertia(body, link)
        if joint.kind != "fixed":
            _add_joint(spec, body, joint, _ROTOR * levers.get(joint.driver, 1.0) ** 2)


def tune_servos(model: Any, joints: Iterable[str], levers: dict[str, float], lag: float) -> None:
    """Make each of `joints` trail a steady command by `lag` seconds. Those with `levers` are fingers."""
    for joint in joints:
        critical = model.joint(PREFIX + joint).M0[0] * (2 / lag) ** 2  # for its inertia at the zero pose
        stiffness = _FINGER_STIFFNESS * levers[joint] ** 2 if joint in levers else critical
        servo = model.actuator(PREFIX + joint)
        servo.gainprm[0], servo.biasprm[1:3] = stiffness, (-stiffness, -stiffness * lag)


def add_solids(spec: Any, robot: Robot, tree: Tree) -> None:
    """Let the arms touch the scene and each other. The controller keeps an arm off its own body."""
    bits = [_SCENERY << (1 + index) for index in range(len(robot.arms))]
    for arm, bit in zip(robot.arms, bits, strict=True):
        upper_arm = tree.index(next(joint.child for joint in tree.edges if joint.name == arm.joints[1]))
        contact = {"contype": bit, "conaffinity": _SCENERY | sum(bits) - bit, "group": UNSEEN}
        for link in (link for link in tree.parts if upper_arm in tree.path(link.name)):
            for shape in solid_shapes(link):
                for form in _convex_forms(spec, shape):
                    spec.body(PREFIX + link.name).add_geom(**form, **contact, solref=STIFF_CONTACT)


def add_looks(spec: Any, link: str, meshes: list[Mesh]) -> None:
    """Let the cameras see a link."""
    for mesh in meshes:
        vertices, faces = mesh.vertices, mesh.faces
        if mesh.flat:  # MuJoCo smooths across the vertices that faces share.
            vertices, faces = vertices[faces].reshape(-1, 3), np.arange(faces.size)
        form = _mesh_form(
            spec, vertices, userface=faces.ravel(), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        )
        rgba = (*np.divide(mesh.colour, 255), 1)
        spec.body(PREFIX + link).add_geom(**form, rgba=rgba, contype=0, conaffinity=0, group=SEEN)


def add_wrist_camera(spec: Any, name: str, tip: str, gripper: Gripper, outwards: Array) -> None:
    """Put a camera beside the gripper, looking at its fingertips, on the side of `outwards` in `tip`."""
    across = gripper.axes[:, 0]
    side = int(across @ outwards > 0)
    aside = gripper.extent[side, 0] + (_CAMERA_GAP if side else -_CAMERA_GAP)
    eye = gripper.fingertips + aside * across - _CAMERA_BACK * gripper.approach
    view = looking(eye, gripper.fingertips, up=aside * across)
    spec.body(PREFIX + tip).add_camera(name=name, fovy=_WRIST_VIEW, **placement(view))


def looking(eye: Array, target: Array, up: Array) -> Array:
    """The pose `(7,)` of a MuJoCo camera, which looks along its -z with y up."""
    back = (eye - target) / np.linalg.norm(eye - target)
    right = np.cross(up, back) / np.linalg.norm(np.cross(up, back))
    return pose(eye, Rotation.from_matrix(np.column_stack([right, np.cross(back, right), back])).as_quat())


def placement(T_parent_child: Any) -> dict[str, Array]:
    """A pose as MuJoCo's `pos` and `quat`, whose order is `w x y z`."""
    return {"pos": np.array(T_parent_child[:3]), "quat": np.roll(T_parent_child[3:], 1)}


def primitive_form(kind: str, size: tuple[float, ...]) -> dict[str, Any]:
    """The `type` and `size` of a geom, from a `Shape`'s. MuJoCo halves all but a radius."""
    halves = np.divide(size, 2) if kind == "box" else (size[0], size[-1] / 2, 0)
    return {"type": getattr(mujoco.mjtGeom, f"mjGEOM_{kind.upper()}"), "size": halves}


def _convex_forms(spec: Any, shape: Shape) -> list[dict[str, Any]]:
    """MuJoCo collides a mesh's hull, which would fill a gripper's jaws, so it gets convex pieces."""
    if shape.kind != "mesh":
        return [primitive_form(shape.kind, shape.size) | placement(shape.origin)]
    return [_mesh_form(spec, hull.vertices) for hull in shape_hulls(shape) if has_volume(hull.vertices)]


def _mesh_form(spec: Any, vertices: Array, **more: Any) -> dict[str, Any]:
    mesh = spec.add_mesh(name=f"{PREFIX}{len(spec.meshes)}", uservert=vertices.ravel(), **more)
    return {"type": mujoco.mjtGeom.mjGEOM_MESH, "meshname": mesh.name}


def _set_inertia(body: Any, link: Link) -> None:
    turn = Rotation.from_quat(link.centre[3:]).as_matrix()
    moments, axes = np.linalg.eigh(turn @ link.inertia @ turn.T)
    body.explicitinertial, body.gravcomp = True, 1.0
    body.mass, body.ipos = max(link.mass, _LEAST_MASS), link.centre[:3]
    body.inertia = moments.clip(_LEAST_INERTIA)
    body.iquat = np.roll(Rotation.from_matrix(axes * np.linalg.det(axes)).as_quat(), 1)


def _add_joint(spec: Any, body: Any, joint: Joint, rotor: float) -> None:
    name = PREFIX + joint.name
    kind = mujoco.mjtJoint.mjJNT_HINGE if joint.kind == "revolute" else mujoco.mjtJoint.mjJNT_SLIDE
    limited = not joint.mimic and 0 < joint.upper - joint.lower < math.inf
    stops = (joint.lower, joint.upper) if limited else (0, 0)
    body.add_joint(name=name, type=kind, axis=joint.axis, armature=rotor, range=stops)
    if joint.mimic:
        link = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=PREFIX + joint.mimic)
        link.data[:2], link.solref = (joint.offset, joint.multiplier), STIFF_CONTACT
    else:
        effort = joint.effort if math.isfinite(joint.effort) else 0.0
        spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-effort, effort),
        )
