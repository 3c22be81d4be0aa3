"""A robot with real dynamics, in MuJoCo: inertias, limited torques, servos that lag, and contacts."""

import logging
import math
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.meshes import Mesh, merge
from avatar.robots import Robot
from avatar.simulation import robot_model
from avatar.simulation.gripper import open_fingers, study_gripper
from avatar.simulation.robot_model import PREFIX
from avatar.simulation.scenery import SCENE_CAMERA, add_scenery, body_meshes
from avatar.simulation.shapes import appearance
from avatar.simulation.task import Task, TaskObject
from avatar.simulation.workspace import find_workspace

TIME_STEP = 1 / 480
"""Seconds. A whole number of them fills a control period and a camera's frame."""
SEEDS = 2**31
"""How many layouts a random seed is drawn from."""

_GRIP_OVER_SLIP = 10.0  # MuJoCo's `impratio`, as its manual advises for grasps that must not creep
_ROUNDING = 1e-6  # of a step, so that a period that holds whole steps never loses one
_MOST_DRAWS = 100  # of the objects' places, to find some at which they do not overlap
_OVERLAP = 1e-4  # m


class Part(NamedTuple):
    """A rigid thing to draw: a robot's link, the table or an object. Its meshes are in its own frame."""

    name: str
    meshes: list[Mesh]


class Simulation:
    """The arms and grippers move, from `start` or home, with gravity compensated.

    With a `task` there are a table, objects, contacts and cameras. Without one nothing collides.
    `lag` is the seconds by which a joint trails a steadily moving command. Poses are in the room frame.

    Attributes:
        robot: The robot, which with a task knows of the table.
        joints: The robot's joints that move, in the order of `state`.
        parts: What there is to draw, in the order of `poses`. Empty without a task.
        cameras: The cameras' names: the scene's, each wrist's, then any others of the task's scene.
        model, data: MuJoCo's own.
    """

    def __init__(
        self, robot: Robot, lag: float = 0.05, start: Array | None = None, task: Task | None = None
    ) -> None:
        self.grippers = [study_gripper(robot, index) for index in range(len(robot.arms))]
        self.workspace = find_workspace(robot, self.grippers[0])
        self.robot = robot = self.workspace.told_to(robot) if task else robot
        self.task = task
        opened = open_fingers(robot)
        self._start = dict(zip(robot.joints, robot.home if start is None else start, strict=True)) | opened
        self._tree = tree = robot.tree.locked(set(robot.tree.joints) - set(self._start))
        spec = _new_spec()
        levers = {joint: lever for gripper in self.grippers for joint, lever in gripper.levers.items()}
        robot_model.add_robot(spec, robot, tree, levers)
        try:
            looks = self._furnish(spec, task) if task else {}
            with warnings.catch_warnings():
                warnings.filterwarnings(
                    "ignore", "Attaching a spec with an empty prefix"
                )  # We never save it.
                self.model = model = spec.compile()
        except ValueError as error:
            raise AvatarError(f"MuJoCo refuses the robot or the task: {error}") from error
        self.data = mujoco.MjData(model)
        robot_model.tune_servos(model, tree.joints, levers, lag)

        self.joints = [joint.name for joint in tree.moving]
        self._places = [model.joint(PREFIX + joint).qposadr[0] for joint in self.joints]
        self._freedoms = [model.joint(PREFIX + joint).dofadr[0] for joint in self.joints]
        self._servos = {
            joint: (model.actuator(PREFIX + joint).id, float(lower), float(upper))
            for joint, lower, upper in zip(tree.joints, tree.lower, tree.upper, strict=True)
        }
        parts = {body: self._part(body, looks) for body in range(model.nbody if task else 0)}
        self._drawn = [body for body, part in parts.items() if part.meshes]
        self.parts = [parts[body] for body in self._drawn]
        names = [model.camera(index).name for index in range(model.ncam)]
        self.cameras = sorted(filter(None, names), key=lambda name: name != SCENE_CAMERA)
        self.reset()

    def _furnish(self, spec: mujoco.MjSpec, task: Task) -> dict[str, list[Mesh]]:
        robot, tree = self.robot, self._tree
        robot_model.add_solids(spec, robot, tree)
        looks = {link.name: appearance(link) for link in tree.parts}
        for link, meshes in looks.items():
            robot_model.add_looks(spec, link, meshes)
        poses = tree.poses(tree.configuration(self._start), robot.mount)
        for arm, gripper in zip(robot.arms, self.grippers, strict=True):
            R_room_tip = tuple(poses[tree.index(arm.tip), 3:])
            outwards = np.array(quat.unrotate(R_room_tip, vec.add(vec.X, vec.Z)))  # ahead, or on top
            robot_model.add_wrist_camera(spec, f"{arm.side}_wrist", arm.tip, gripper, outwards)
        add_scenery(spec, task, self.workspace)
        return {PREFIX + link: meshes for link, meshes in looks.items()}

    def _part(self, body: int, looks: dict[str, list[Mesh]]) -> Part:
        name = self.model.body(body).name or f"body_{body}"
        return Part(name, looks[name] if name in looks else list(merge(list(body_meshes(self.model, body)))))

    def reset(self, seed: int = 0) -> None:
        """Begin again: the robot at its start, its grippers open, and the objects placed by `seed`."""
        model, data, rng = self.model, self.data, np.random.default_rng(seed)
        mujoco.mj_resetData(model, data)
        self._owed = 0.0
        self.command(self._start)
        values = self._tree.values(self._tree.configuration(self._start))
        data.qpos[self._places] = [values[joint] for joint in self.joints]
        objects = self.task.objects if self.task else {}
        for _ in range(_MOST_DRAWS):
            for name, item in objects.items():
                self._place(name, item, rng)
            mujoco.mj_forward(model, data)
            overlaps = [(name, *self.touching(name, _OVERLAP)) for name in objects]
            if not (clash := max(overlaps, key=len, default=()))[1:]:
                return
        raise AvatarError(f"the task leaves no room for {clash[0]}, which starts inside {clash[1]}")

    def _place(self, name: str, item: TaskObject, rng: np.random.Generator) -> None:
        body, workspace = self.body(name, free=True), self.workspace
        x, y, yaw = (rng.uniform(min(ends), max(ends)) for ends in (item.x, item.y, item.yaw))
        spot = workspace.spots.get(item.near, workspace.centre) + workspace.reach * np.array([x, y, 0])
        spot[2] -= self.bounds(name)[0, 2]
        placed = robot_model.placement((*spot, *quat.about(vec.Z, math.radians(yaw))))
        self.data.joint(self.model.body_jntadr[body]).qpos = np.r_[placed["pos"], placed["quat"]]

    def command(self, positions: Mapping[str, float]) -> None:
        """Set the servos' targets. Unknown names and values that are not finite are ignored."""
        targets = self.data.ctrl
        for name, value in positions.items():
            if name in self._servos and math.isfinite(value):
                servo, lower, upper = self._servos[name]
                targets[servo] = min(max(value, lower), upper)

    def advance(self, seconds: float) -> None:
        """Run the dynamics."""
        steps = int((self._owed + seconds) / TIME_STEP + _ROUNDING)
        self._owed += seconds - steps * TIME_STEP
        if steps > 0:
            mujoco.mj_step(self.model, self.data, steps)
        if self.data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            self.reset()  # MuJoCo has already put everything somewhere else.
            raise AvatarError("the simulation became unstable; check the robot's and the scene's masses")

    @property
    def state(self) -> tuple[Array, Array, Array]:
        """The positions, velocities and efforts of `joints`."""
        data = self.data
        return data.qpos[self._places], data.qvel[self._freedoms], data.qfrc_actuator[self._freedoms]

    @property
    def positions(self) -> dict[str, float]:
        """Their positions by name."""
        return dict(zip(self.joints, self.data.qpos[self._places].tolist(), strict=True))

    @property
    def targets(self) -> dict[str, float]:
        """What each servo was last told."""
        return {name: float(self.data.ctrl[servo]) for name, (servo, *_) in self._servos.items()}

    @property
    def poses(self) -> Array:
        """`T_room_part` `(parts, 7)`."""
        positions, wxyz = self.data.xpos, self.data.xquat
        return np.concatenate([positions, wxyz[:, 1:], wxyz[:, :1]], axis=1)[self._drawn]

    def body(self, name: str, free: bool = False) -> int:
        """MuJoCo's number for a part of the scene, which with `free` must be able to move freely."""
        model, loose = self.model, int(mujoco.mjtJoint.mjJNT_FREE)
        known = {
            part.name: body
            for part, body in zip(self.parts, self._drawn, strict=True)
            if not part.name.startswith(PREFIX)
            and (not free or loose in model.jnt_type[model.jnt_bodyid == body])
        }
        if name not in known:
            kind = "free body" if free else "body"
            raise AvatarError(f"the task's scene has no {kind} {name}. It has: {', '.join(known) or 'none'}")
        return known[name]

    def bounds(self, name: str) -> Array:
        """`(2, 3)` the lowest and highest corner of the box around a part, in its own frame."""
        points = np.vstack(
            [mesh.vertices for part in self.parts if part.name == name for mesh in part.meshes]
        )
        return np.array([points.min(axis=0), points.max(axis=0)])

    def touching(self, body: str, depth: float = 0.0) -> set[str]:
        """The names of the bodies that touch this one, or are over `depth` metres inside it."""
        contact, own = self.data.contact, self.model.body(body).id
        pairs = self.model.geom_bodyid[contact.geom[contact.dist <= -depth]].tolist()
        others = {first + second - own for first, second in pairs if own in (first, second)}
        return {self.model.body(other).name for other in others}


def _new_spec() -> mujoco.MjSpec:
    mujoco.set_mju_user_warning(logging.getLogger(__name__).info)  # or it leaves a file of them
    spec = mujoco.MjSpec()
    spec.compiler.degree, spec.compiler.balanceinertia = False, True
    spec.option.timestep, spec.option.integrator = TIME_STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, _GRIP_OVER_SLIP
    return spec
