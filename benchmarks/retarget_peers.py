"""A robot as other libraries see it: Pinocchio, which judges the motion, and mink, which competes."""

import time
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from avatar.kinematics.source import find_file, urdf_source
from avatar.robots.model.limits import SPEED

ORIENTATION_COST = 0.2  # m for each radian, beside a position cost of 1
ELBOW_COST, POSTURE_COST = 0.1, 0.01
DETECTION = 0.05  # m: mink constrains the pairs that are nearer
APPROACH = 0.5  # the share of a gap that one step may close
SETTLING_STEPS, SETTLING_DT = 300, 0.01  # to reach a take's first pose, which is not scored


def plain_urdf(robot, arguments):
    """The description with its undriven joints fixed, and with its visuals, the real meshes, for collision.

    A link keeps its own collision shapes only if a visual's file is missing.
    """
    root = ElementTree.fromstring(urdf_source(robot.urdf, arguments).strip())
    for element in list(root):
        if element.tag not in ("link", "joint"):
            root.remove(element)
    for joint in root.findall("joint"):
        if joint.get("name") not in robot.joints:
            joint.set("type", "fixed")
            for mimic in joint.findall("mimic"):
                joint.remove(mimic)
    for mesh in root.iter("mesh"):
        mesh.set("filename", str(find_file(mesh.get("filename"), robot.urdf.parent.resolve()) or ""))
    for link in root.findall("link"):
        visuals, collisions = link.findall("visual"), link.findall("collision")
        kept = visuals if visuals and all(map(_found, visuals)) else list(filter(_found, collisions))
        for shape in (*visuals, *collisions):
            link.remove(shape)
        for shape in kept:
            parts = [*shape.findall("origin"), *shape.findall("geometry")]
            ElementTree.SubElement(link, "collision").extend(parts)
    return root


def _found(shape):
    return all(mesh.get("filename") for mesh in shape.iter("mesh"))


class Judge:
    """Pinocchio's kinematics, and Coal's test of the meshes' triangles, in the frame of the root link.

    Links that one joint joins are not tested, nor neighbours whose meshes intersect at home.
    """

    def __init__(self, robot, urdf):
        self.robot, text = robot, ElementTree.tostring(urdf, encoding="unicode")
        self.model = model = pin.buildModelFromXML(text)
        self.columns = [model.joints[model.getJointId(name)].idx_v for name in robot.joints]
        self.shapes = pin.buildGeomFromUrdfString(model, text, pin.COLLISION)
        self.data, carriers = model.createData(), [shape.parentJoint for shape in self.shapes.geometryObjects]
        between = {}
        for a, b in combinations(range(len(carriers)), 2):
            between[a, b] = len(set(model.supports[carriers[a]]) ^ set(model.supports[carriers[b]]))
            if between[a, b] > 1:
                self.shapes.addCollisionPair(pin.CollisionPair(a, b))
        self.state = self.shapes.createData()
        pin.computeCollisions(
            model, self.data, self.shapes, self.state, self._configuration(robot.home), False
        )
        for index, pair in enumerate(self.shapes.collisionPairs):
            if self.state.collisionResults[index].isCollision() and between[pair.first, pair.second] <= 3:
                self.state.deactivateCollisionPair(index)

    def _configuration(self, q):
        step = np.zeros(self.model.nv)
        step[self.columns] = q
        return pin.integrate(self.model, pin.neutral(self.model), step)

    def poses(self, motion, links):
        """`(N, links, 4, 4)` for the joints `motion` `(N, joints)`."""
        frames, out = [self.model.getFrameId(link, pin.BODY) for link in links], []
        for q in motion:
            pin.framesForwardKinematics(self.model, self.data, self._configuration(q))
            out.append([self.data.oMf[frame].homogeneous for frame in frames])
        return np.array(out)

    def collisions(self, motion):
        """For each row of `motion`, the names of two meshes that intersect, or None."""
        return [self._collision(q) for q in motion]

    def _collision(self, q):
        if not pin.computeCollisions(
            self.model, self.data, self.shapes, self.state, self._configuration(q), True
        ):
            return None
        results = zip(
            self.shapes.collisionPairs,
            self.state.collisionResults,
            self.state.activeCollisionPairs,
            strict=True,
        )
        pair = next(pair for pair, result, active in results if active and result.isCollision())
        return tuple(self.shapes.geometryObjects[at].name for at in (pair.first, pair.second))


class Mink:
    """One `solve_ik` a frame, within the same limits of position and speed, and at the same clearance.

    It has tasks for the tips and a posture and, with an `elbow_cost`, for the elbows.
    """

    def __init__(self, robot, urdf, elbow_cost):
        import mink
        import mujoco

        options = '<mujoco><compiler fusestatic="false" strippath="false" boundmass="0.001"'
        options += ' boundinertia="1e-6" balanceinertia="true"/></mujoco></robot>'
        spec = mujoco.MjSpec.from_string(
            ElementTree.tostring(urdf, encoding="unicode").replace("</robot>", options)
        )
        for arm in robot.arms:
            spec.body(arm.elbow_link).add_site(name=f"{arm.side}_elbow", pos=arm.elbow)
        for joint, lower, upper in zip(robot.joints, robot.chain.lower, robot.chain.upper, strict=True):
            spec.joint(joint).range = lower, upper
        model = spec.compile()
        self.mink, self.robot, self.configuration = mink, robot, mink.Configuration(model)
        self.columns = [model.joint(name).qposadr[0] for name in robot.joints]
        self.tips = [
            mink.FrameTask(arm.tip, "body", 1.0, ORIENTATION_COST, lm_damping=1.0) for arm in robot.arms
        ]
        self.elbows = [mink.FrameTask(f"{arm.side}_elbow", "site", elbow_cost, 0.0) for arm in robot.arms]
        self.posture = mink.PostureTask(model, POSTURE_COST)
        self.tasks = [*self.tips, self.posture, *(self.elbows if elbow_cost else [])]
        # From the upper arm's last link outwards: the hulls of the shoulder's links are inside the torso's.
        roots = [model.joint(arm.joints[arm.hinge - 1]).bodyid[0] for arm in robot.arms]
        arms = [mink.get_subtree_geom_ids(model, root) for root in roots]
        body = np.flatnonzero(model.body_weldid[model.geom_bodyid] == 0).tolist()
        pairs, clearance = [*((arm, body) for arm in arms), *combinations(arms, 2)], robot.profile.clearance
        self.limits = [
            mink.ConfigurationLimit(model),
            mink.VelocityLimit(model, dict(zip(robot.joints, robot.limits[SPEED], strict=True))),
            mink.CollisionAvoidanceLimit(
                model,
                pairs,
                minimum_distance_from_collisions=clearance,
                collision_detection_distance=DETECTION,
            ),
        ]

    def follow(self, gaps, firsts, tips, elbows):
        """The joints `(N, joints)`, and the CPU seconds of each scored step.

        Args:
            gaps, firsts: `(N,)` the seconds since the last frame, and whether each starts a take.
            tips, elbows: Targets `(N, arms, 7)` and `(N, arms, 3)`.
        """
        start = np.zeros(self.configuration.nq)
        start[self.columns] = self.robot.home
        self.configuration.update(start)
        self.posture.set_target(start)
        for task in (*self.tips, *self.elbows):
            task.set_target_from_configuration(self.configuration)
        motion, seconds = [], []
        for gap, first, *targets in zip(gaps, firsts, tips, elbows, strict=True):
            for _ in range(SETTLING_STEPS * first):
                self._step(SETTLING_DT, *targets)
            began = time.thread_time()
            self._step(SETTLING_DT if first else gap, *targets)
            seconds.append(time.thread_time() - began)
            motion.append(self.configuration.q[self.columns])
        return np.array(motion), seconds

    def _step(self, dt, tips, elbows):
        mink = self.mink
        for tip_task, elbow_task, tip, elbow in zip(self.tips, self.elbows, tips, elbows, strict=True):
            if np.isfinite(tip[0]):
                tip_task.set_target(mink.SE3(tip[[6, 3, 4, 5, 0, 1, 2]]))
                elbow_task.set_target(mink.SE3.from_translation(elbow))
        self.limits[-1].gain = APPROACH * dt  # mink 1.3 divides this bound on a step by dt, and so collides.
        velocity = mink.solve_ik(self.configuration, self.tasks, dt, "daqp", damping=1e-6, limits=self.limits)
        self.configuration.integrate_inplace(velocity, dt)
