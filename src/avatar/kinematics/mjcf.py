"""MuJoCo's MJCF to links and joints. MuJoCo itself resolves the includes, defaults and frames."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from avatar.core.errors import FileError, require
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose
from avatar.kinematics.description import Joint, Link, Shape


def parse_mjcf(path: Path) -> tuple[str, list[Link], list[Joint]]:
    """The model's name, links and joints, as `parse_urdf` gives them.

    Each body and each named site is a link. Free and ball joints are fixed, and a joint that a linear
    equality or a closed linkage ties to another mimics it. Planes and height fields are left out.
    """
    require("mujoco", "Reading MJCF")
    import mujoco

    from avatar.kinematics.linkages import passive_joints

    try:
        spec = mujoco.MjSpec.from_file(str(path))
        model = spec.compile()
    except ValueError as error:
        raise FileError(path, f"MuJoCo: {' '.join(str(error).split())}") from error
    reader = _Reader(mujoco, spec, model, path)
    reader.add_contents(0, model.body(0).name)
    joints = {joint.name: joint for joint in reader.joints}
    for passive, driver, multiplier, offset in passive_joints(model):
        joint = replace(joints[reader.joint_name(passive)], multiplier=multiplier, offset=offset)
        joints[joint.name] = joint.following(joints[reader.joint_name(driver)])
    return spec.modelname, reader.links, [*joints.values()]


def _pose(position: Array, wxyz: Array) -> Array:
    return pose(position, np.roll(wxyz, -1))


class _Reader:
    def __init__(self, mujoco: Any, spec: Any, model: Any, path: Path) -> None:
        self.model, self.mujoco = model, mujoco
        self.files = [path.parent / spec.meshdir / mesh.file if mesh.file else None for mesh in spec.meshes]
        self.references = [
            invert(_pose(mesh.refpos * mesh.scale, mesh.refquat / np.linalg.norm(mesh.refquat)))
            for mesh in spec.meshes
        ]
        self.links, self.joints = [self.link(0, model.body(0).name)], list[Joint]()
        self.taken = {model.body(body).name for body in range(model.nbody)}

    def unique(self, name: str) -> str:
        """A link's name for what is not a named body. Sites may share their names with bodies."""
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def add(self, link: Link, joint: Joint) -> None:
        self.links.append(link)
        self.joints.append(joint)

    def add_contents(self, body: int, name: str) -> None:
        """The sites and bodies within `body`, depth first."""
        model = self.model
        for site in map(model.site, np.flatnonzero(model.site_bodyid == body)):
            if site.name:
                link = Link(self.unique(site.name))
                self.add(link, _fixed(name, link.name, _pose(site.pos, site.quat)))
        for child in (np.flatnonzero(model.body_parentid[1:] == body) + 1).tolist():
            self.add_contents(child, self.add_body(child, name))

    def add_body(self, body: int, parent: str) -> str:
        """A URDF joint turns about its link's origin, so a joint that is elsewhere gets a link of its own."""
        model, kinds = self.model, self.mujoco.mjtJoint
        name = model.body(body).name or self.unique(f"body_{body}")
        origin = _pose(model.body_pos[body], model.body_quat[body])
        own = np.flatnonzero(
            (model.jnt_bodyid == body)
            & np.isin(model.jnt_type, [int(kinds.mjJNT_HINGE), int(kinds.mjJNT_SLIDE)])
        )
        for index in own.tolist():
            anchor = pose(model.jnt_pos[index])
            direct = index == own[-1] and not model.jnt_pos[index].any()
            link = self.link(body, name) if direct else Link(self.unique(f"{name}_axis"))
            self.add(link, self.joint(index, parent, link.name, compose(origin, anchor)))
            parent, origin = link.name, invert(anchor)
        if parent != name:
            self.add(self.link(body, name), _fixed(parent, name, origin))
        return name

    def joint(self, index: int, parent: str, child: str, origin: Array) -> Joint:
        model = self.model
        turns, axis = (
            model.jnt_type[index] == int(self.mujoco.mjtJoint.mjJNT_HINGE),
            vec.load(model.jnt_axis[index]),
        )
        drawn = self.drawn_at(index)
        to_zero = pose(orientation=quat.about(axis, -drawn)) if turns else pose(vec.scale(axis, -drawn))
        lower, upper = model.jnt_range[index] if model.jnt_limited[index] else (-math.inf, math.inf)
        kind, origin = "revolute" if turns else "prismatic", compose(origin, to_zero)
        joint = Joint(
            self.joint_name(index), kind, parent, child, tuple(origin), axis, float(lower), float(upper)
        )
        return self.tied(index, replace(joint, effort=self.effort(index)))

    def joint_name(self, index: int) -> str:
        return self.model.joint(index).name or f"joint_{index}"

    def drawn_at(self, joint: int) -> float:
        """The joint's value in the pose that the file describes."""
        return float(self.model.qpos0[self.model.jnt_qposadr[joint]])

    def effort(self, joint: int) -> float:
        model = self.model
        on_joint = model.actuator_trntype == int(self.mujoco.mjtTrn.mjTRN_JOINT)
        motors = on_joint & (model.actuator_trnid[:, 0] == joint) & model.actuator_forcelimited.astype(bool)
        efforts = [*np.abs(model.actuator_forcerange[motors, 1] * model.actuator_gear[motors, 0])]
        if model.jnt_actfrclimited[joint]:
            efforts.append(model.jnt_actfrcrange[joint, 1])
        return float(min(efforts, default=math.inf))

    def tied(self, index: int, joint: Joint) -> Joint:
        """`joint`, as a mimic of the first earlier joint that a linear equality ties it to."""
        model = self.model
        ties = (model.eq_type == int(self.mujoco.mjtEq.mjEQ_JOINT)) & model.eq_active0.astype(bool)
        for first, second, data in zip(
            model.eq_obj1id[ties], model.eq_obj2id[ties], model.eq_data[ties], strict=True
        ):
            offset, multiplier, *curved = data[
                :5
            ]  # first = offset + multiplier * second, from where they are drawn
            if max(first, second) != index or second < 0 or any(curved) or not multiplier:
                continue
            if first != index:
                offset, multiplier = -offset / multiplier, 1 / multiplier
            other = min(first, second)
            offset += self.drawn_at(index) - multiplier * self.drawn_at(other)
            for leader in self.joints:
                if leader.name == self.joint_name(other):
                    return replace(joint, multiplier=float(multiplier), offset=float(offset)).following(
                        leader
                    )
        return joint

    def link(self, body: int, name: str) -> Link:
        model = self.model
        geoms = np.flatnonzero(model.geom_bodyid == body).tolist()
        shapes = [
            (shape, model.geom_contype[geom] or model.geom_conaffinity[geom])
            for geom in geoms
            if (shape := self.shape(geom))
        ]
        collisions = tuple(shape for shape, collides in shapes if collides)
        visuals = tuple(shape for shape, collides in shapes if not collides) or collisions
        centre = tuple(_pose(model.body_ipos[body], model.body_iquat[body]))
        return Link(
            name, float(model.body_mass[body]), centre, np.diag(model.body_inertia[body]), visuals, collisions
        )

    def shape(self, geom: int) -> Shape | None:
        model = self.model
        kind = self.mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        origin, (x, y, z) = _pose(model.geom_pos[geom], model.geom_quat[geom]), model.geom_size[geom].tolist()
        material = model.geom_matid[geom]
        rgba = tuple((model.geom_rgba[geom] if material < 0 else model.mat_rgba[material]).tolist())
        if kind == "mesh":  # MuJoCo has moved it to its centre of mass, and we read the file itself.
            mesh = model.geom_dataid[geom]
            origin = compose(origin, invert(_pose(model.mesh_pos[mesh], model.mesh_quat[mesh])))
            origin = compose(origin, self.references[mesh])
            return Shape(kind, tuple(model.mesh_scale[mesh].tolist()), tuple(origin), self.files[mesh], rgba)
        kind = "box" if kind == "ellipsoid" else kind
        sizes = {"sphere": (x,), "capsule": (x, 2 * y), "cylinder": (x, 2 * y), "box": (2 * x, 2 * y, 2 * z)}
        return Shape(kind, sizes[kind], tuple(origin), rgba=rgba) if kind in sizes else None


def _fixed(parent: str, child: str, origin: Array) -> Joint:
    return Joint(f"{child}_fixed", "fixed", parent, child, tuple(origin))
