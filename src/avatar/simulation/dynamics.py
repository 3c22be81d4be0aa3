"""A robot with real dynamics, in MuJoCo: inertias, limited torques, and position servos that lag."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat

from avatar.core.errors import require
from avatar.core.types import Array
from avatar.kinematics.tree import Tree
from avatar.robots.model.robot import Robot

TIME_STEP = 0.002
_ROTOR = 0.05  # kg m², or kg: a motor's own inertia, which descriptions leave out


class Simulation:
    """The arms and grippers move, starting from `start` or home. Gravity is compensated; nothing collides.

    `lag` is the time by which a joint trails a steadily moving command.
    """

    def __init__(self, robot: Robot, lag: float = 0.05, start: Array | None = None) -> None:
        require("mujoco", "Simulating a robot")
        import mujoco

        driven = {*robot.joints, *(joint for gripper in robot.grippers for joint in gripper)}
        self._tree = tree = robot.tree.locked(set(robot.tree.joints) - driven)
        self._mujoco, self._model = mujoco, _model(tree, robot.mount)
        self._data = mujoco.MjData(self._model)
        self._wanted = {joint: ends[0] for gripper in robot.grippers for joint, ends in gripper.items()}
        self.command(dict(zip(robot.joints, robot.home if start is None else start, strict=True)))
        self._data.qpos[:] = self._data.ctrl
        mujoco.mj_forward(self._model, self._data)
        # Critically damped, for each joint's inertia in the description's zero pose.
        rate, inertia = 2.0 / lag, self._model.dof_M0
        self._model.actuator_gainprm[:, 0] = inertia * rate**2
        self._model.actuator_biasprm[:, 1:3] = np.outer(inertia, (-(rate**2), -2.0 * rate))
        self._owed = 0.0

    def command(self, positions: Mapping[str, float]) -> None:
        """Set the servos' targets. Unknown names and values that are not finite are ignored."""
        self._wanted |= {
            name: value
            for name, value in positions.items()
            if name in self._tree.joints and math.isfinite(value)
        }
        q = np.clip(self._tree.configuration(self._wanted), self._tree.lower, self._tree.upper)
        values = self._tree.values(q)
        self._data.ctrl[:] = [values[joint.name] for joint in self._tree.moving]

    def advance(self, seconds: float) -> None:
        """Run the dynamics."""
        steps, self._owed = divmod(self._owed + seconds, TIME_STEP)
        if steps > 0:
            self._mujoco.mj_step(self._model, self._data, int(steps))

    @property
    def joints(self) -> list[str]:
        """The joints that move, in the order of `state`."""
        return [joint.name for joint in self._tree.moving]

    @property
    def state(self) -> tuple[Array, Array, Array]:
        """Their positions, velocities and efforts."""
        return self._data.qpos.copy(), self._data.qvel.copy(), self._data.actuator_force.copy()

    @property
    def positions(self) -> dict[str, float]:
        """Their positions by name."""
        return dict(zip(self.joints, self._data.qpos.tolist(), strict=True))


def _model(tree: Tree, mount: Array) -> Any:
    import mujoco

    spec = mujoco.MjSpec()
    spec.compiler.degree, spec.compiler.balanceinertia = False, True
    spec.option.timestep, spec.option.integrator = TIME_STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    bodies = {tree.links[0]: spec.worldbody.add_body(quat=np.roll(mount[3:], 1))}
    for joint, link in zip(tree.edges, tree.parts[1:], strict=True):
        body = bodies[link.name] = bodies[joint.parent].add_body(
            pos=joint.origin[:3], quat=np.roll(joint.origin[3:], 1)
        )
        turn = quat2mat(np.roll(link.centre[3:], 1))
        moments, axes = np.linalg.eigh(turn @ link.inertia @ turn.T)
        body.mass, body.ipos, body.explicitinertial, body.gravcomp = (
            max(link.mass, 1e-3),
            link.centre[:3],
            True,
            1.0,
        )
        body.inertia, body.iquat = moments.clip(1e-7), mat2quat(axes * np.linalg.det(axes))
        if joint.kind == "fixed":
            continue
        kind = mujoco.mjtJoint.mjJNT_HINGE if joint.kind == "revolute" else mujoco.mjtJoint.mjJNT_SLIDE
        stops = (
            (joint.lower, joint.upper)
            if not joint.mimic and 0 < joint.upper - joint.lower < math.inf
            else (0, 0)
        )
        body.add_joint(name=joint.name, type=kind, axis=joint.axis, armature=_ROTOR, range=stops)
        effort = joint.effort if math.isfinite(joint.effort) else 0.0
        spec.add_actuator(
            target=joint.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-effort, effort),
        )
    return spec.compile()
