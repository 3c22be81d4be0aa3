"""Whether a task has been done, from the simulation's contacts and poses alone."""

from collections.abc import Mapping

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.simulation.dynamics import Simulation
from avatar.simulation.robot_model import PREFIX
from avatar.simulation.scenery import TABLE
from avatar.simulation.task import Goal

_STILL, _STILL_SPIN = 0.02, 0.2  # m/s and rad/s under which an object is at rest
_RUN_ON = 0.25  # s that a replay holds its last action, since a recording ends at the very moment of success


class Judge:
    """Follows one episode, from the simulation as it is now.

    An object that is held in two goals running may not touch anything but the robot between them.

    Attributes:
        reached: How many of the task's goals have been reached.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self.goals = simulation, simulation.task.goals if simulation.task else ()
        self._hands = {
            arm.side: {PREFIX + link for link in gripper.links}
            for arm, gripper in zip(simulation.robot.arms, simulation.grippers, strict=True)
            if any(gripper.opening)
        }
        for goal in self.goals:
            if goal.held_by and goal.held_by not in self._hands:
                cause = f"the task needs a {goal.held_by} arm with a gripper whose fingers have shapes."
                raise AvatarError(f"{cause} {simulation.robot.caveat}".strip())
            if goal.rests_on:
                simulation.body(goal.rests_on)
        self._bodies = {goal.object: simulation.body(goal.object, free=True) for goal in self.goals}
        self._heights = {name: self._height(name) for name in self._bodies}
        self.reached, self._lasted = 0, 0.0

    @property
    def succeeded(self) -> bool:
        """Whether there are goals, and all have been reached."""
        return 0 < self.reached == len(self.goals)

    def watch(self, seconds: float) -> None:
        """Look again, this long after the last look."""
        if self.reached == len(self.goals):
            return
        goal = self.goals[self.reached]
        touching = self._simulation.touching(goal.object)
        if self._dropped(goal, touching):
            self.reached, self._lasted = self.reached - 1, 0.0
        elif not self._holds(goal, touching):
            self._lasted = 0.0
        elif self._lasted >= goal.seconds:
            self.reached, self._lasted = self.reached + 1, 0.0
        else:
            self._lasted += seconds

    def _dropped(self, goal: Goal, touching: set[str]) -> bool:
        last = self.goals[self.reached - 1]
        passing = self.reached and last.object == goal.object and last.held_by and goal.held_by
        return bool(passing) and not all(name.startswith(PREFIX) for name in touching)

    def _holds(self, goal: Goal, touching: set[str]) -> bool:
        if goal.above and self._height(goal.object) - self._heights[goal.object] < goal.above:
            return False
        if goal.held_by:
            return bool(touching) and touching <= self._hands[goal.held_by]
        others = touching - {goal.rests_on}
        if others == touching or any(name == TABLE or name.startswith(PREFIX) for name in others):
            return False
        joint = self._simulation.data.joint(self._simulation.model.body_jntadr[self._bodies[goal.object]])
        return bool(np.linalg.norm(joint.qvel[:3]) < _STILL and np.linalg.norm(joint.qvel[3:]) < _STILL_SPIN)

    def _height(self, name: str) -> float:
        return float(self._simulation.data.xipos[self._bodies[name], 2])


def replay(simulation: Simulation, seed: int, actions: Mapping[str, Array], fps: int) -> bool:
    """Whether `actions`, `(N,)` by joint and each held for a frame, do the task as `seed` lays it out."""
    simulation.reset(seed)
    judge, rows = Judge(simulation), np.column_stack(list(actions.values())).tolist()
    for row in rows + rows[-1:] * int(_RUN_ON * fps):
        simulation.command(dict(zip(actions, row, strict=True)))
        simulation.advance(1 / fps)
        judge.watch(1 / fps)
    return judge.succeeded
