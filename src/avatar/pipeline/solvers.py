"""The IK correction, with each arm posed by one of the general solvers."""

from numpy.typing import ArrayLike

from avatar.body.description import body_urdf
from avatar.body.joints import JOINTS
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.kinematics.ik import make_solver
from avatar.kinematics.tree import Tree
from avatar.pipeline.corrector import Corrector
from avatar.pipeline.inputs import FrameLike
from avatar.pipeline.results import Poses, Targets

_STUCK = 0.02  # m from the wrist's or the elbow's goal


class SolverCorrector:
    """Wraps `corrector`, and has the named solver pose each arm from the shoulder on, from its last pose.

    The neck, the collar bones and the goals for hand and elbow are the corrector's. `analytic` is the
    corrector alone, which is the closed form for this arm. A solver that gets stuck starts again there.
    """

    def __init__(self, corrector: Corrector, solver: str = "analytic") -> None:
        self._corrector, self.user = corrector, corrector.user
        self._arms = []
        if solver != "analytic":
            self._tree = Tree.from_text(body_urdf(self.user))
            self._columns = [JOINTS.index(joint) for joint in self._tree.joints]
            self._arms = [_Arm(self._tree, side, solver) for side in SIDES]
            self._points = [
                [self._tree.index(f"{side}_{part}") for side in SIDES] for part in ("elbow", "hand")
            ]

    def step(self, time: ArrayLike, targets: Targets | FrameLike) -> Poses:
        """As `Corrector.step`."""
        poses = self._corrector.step(time, targets)
        if self._arms:
            for joints in poses.joints.reshape(-1, len(JOINTS)):
                for arm in self._arms:
                    arm.solve(joints)
            links = self._tree.poses(poses.joints[..., self._columns], poses.root)
            poses.arms[..., 1:, :, :] = links[..., self._points, :3]
        return poses


class _Arm:
    def __init__(self, tree: Tree, side: str, solver: str) -> None:
        hand, elbow = f"{side}_hand", f"{side}_elbow"
        self._solver = make_solver(tree, hand, solver, base=f"{side}_shoulder", elbow=elbow)
        self._chain = chain = self._solver.chain
        self._links = [chain.index(hand), chain.index(elbow)]
        self._columns = [JOINTS.index(joint) for joint in chain.joints]
        self._last: Array | None = None

    def solve(self, joints: Array) -> None:
        """Replace this arm's part of `joints`."""
        exact = joints[self._columns]
        goals = self._chain.poses(exact)[self._links]
        q = self._solver.solve(goals[0], exact if self._last is None else self._last, goals[1, :3]).q
        stuck = abs(self._chain.poses(q)[self._links] - goals)[:, :3].max() > _STUCK
        self._last = exact if stuck else q
        for joint, value in self._chain.values(self._last).items():
            joints[JOINTS.index(joint)] = value
