"""What the scripted operator means to do next, from what they see: any task's goals, by grasps from above."""

import itertools
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.episodes.buttons import HOLD
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import compose, pose, transform
from avatar.simulation.dynamics import Simulation
from avatar.simulation.robot_model import PREFIX
from avatar.simulation.session import Snapshot
from avatar.simulation.task import Goal

_UP = np.array([0.0, 0.0, 1.0])
_NEAR, _EXACT = 0.008, 0.003  # m within which a move is done: in the open, and at an object
_ALIGNED = math.radians(5)
_LEAN = math.radians(25)  # from straight down, about the axis along which the fingers close
_JOINTS_TO_TILT = 6
_RISE_TO_TURN, _HIGHEST_RISE = 0.15, 0.08  # m/rad and m: a hand keeps high while its fingers swing round
_HOVER = 0.025  # m between the fingertips and an object, on the way to it
_DEEPEST, _SHORT = 0.024, 0.006  # m that the fingertips go down an object's side, and stop short of its foot
_BESIDE = 0.005  # m between a fixed jaw and the object
_FROM_END = 0.035  # m from the end of a long object to the hand that shares it
_SPARE = 0.025  # m beyond a goal's height
_LET_GO = 0.002  # m above its place at which an object is released
_PATIENCE = 5.0  # s for a move, after which the operator carries on from where they are
_SQUEEZE, _BEAT = 0.7, 0.3  # s to wait for a gripper, and for anything else
_REST = 0.9  # s for the hands to come back to where they began
_GIVE_UP = 40.0  # s for an episode
_MOST_FAILURES = 5  # episodes in a row

_Steps = Iterator[None]
"""Yields once for each sample."""


@dataclass
class Intent:
    """What the hands and fingers should be doing.

    Attributes:
        errors: By side, `(6,)` how the tool should move and turn, in metres and radians, in the room's axes.
        closed: The sides whose triggers are pulled.
        resting: Whether the hands go back to where they began.
    """

    errors: dict[str, Array] = field(default_factory=dict)
    closed: set[str] = field(default_factory=set)
    thumb: bool = False
    discarding: bool = False
    resting: bool = False


class Script:
    """Knows the shapes of the gripper and the objects, and nothing else of the simulation."""

    def __init__(self, simulation: Simulation) -> None:
        self._goals = simulation.task.goals if simulation.task else ()
        if not self._goals:
            raise AvatarError("the scripted operator needs a task with goals; choose a tracker")
        arms, self._workspace = simulation.robot.arms, simulation.workspace
        self._grippers = {arm.side: gripper for arm, gripper in zip(arms, simulation.grippers, strict=True)}
        self._tips = {arm.side: simulation.robot.chain.index(arm.tip) for arm in arms}
        self._tilts = {arm.side: len(arm.joints) >= _JOINTS_TO_TILT for arm in arms}
        by_wrist = simulation.robot.mapping == "body"
        self._pivots = {
            arm.side: arm.wrist if by_wrist else arm.tool[:3] for arm in arms
        }  # what a turn leaves
        self._rows = {part.name: row for row, part in enumerate(simulation.parts)}
        self._bounds = {name: simulation.bounds(name) for name in self._rows if not name.startswith(PREFIX)}
        self._intent, self._steps = Intent(), self._work()

    def decide(self, seen: Snapshot) -> Intent:
        """Go on by one sample, having seen this."""
        self._seen, self._intent.errors = seen, {}
        next(self._steps)
        return self._intent

    def _work(self) -> _Steps:
        failures = 0
        while failures < _MOST_FAILURES:
            self._intent = Intent(resting=True)
            yield from self._wait(_REST)
            self._intent.resting = False
            yield from self._press_thumb()
            began, deadline = self._seen.recording, self._seen.time + _GIVE_UP
            for _ in self._attempt():
                if not self._seen.engaged or self._seen.time > deadline:
                    break
                yield
            failures, status = 0 if began and not self._seen.recording else failures + 1, self._seen.status
            if self._seen.recording:
                yield from self._discard()
        raise AvatarError(f"the scripted operator failed {failures} times in a row. The robot says: {status}")

    def _press_thumb(self) -> _Steps:
        for down in (True, False):
            self._intent.thumb = down
            yield from self._wait(_BEAT)

    def _discard(self) -> _Steps:
        self._intent = Intent()
        if self._seen.engaged:
            yield from self._press_thumb()
        yield from self._wait(_REST)
        self._intent.discarding = True
        yield from self._wait(HOLD + _BEAT)

    def _attempt(self) -> _Steps:
        """Each goal in turn, and from the table again after a slip."""
        while "ramping" in self._seen.status:
            yield
        while True:
            holder = ""
            for index in range(self._seen.reached, len(self._goals)):
                goal = self._goals[index]
                holder = yield from self._reach(goal, holder, self._shared(index))
                yield from self._wait(goal.seconds + _BEAT)
                if self._seen.reached <= index:
                    break
            for side in list(self._intent.closed):
                yield from self._release(side)

    def _shared(self, index: int) -> bool:
        """Whether two hands will be on this goal's object at once."""
        own = self._goals[index].object
        around = self._goals[max(index - 1, 0) : index + 2]
        return len({goal.held_by for goal in around if goal.held_by and goal.object == own}) > 1

    def _reach(self, goal: Goal, holder: str, shared: bool) -> Generator[None, None, str]:
        name, spots = goal.object, self._workspace.spots
        nearest = min(self._grippers, key=lambda side: np.linalg.norm(spots[side] - self._pose(name)[:3]))
        side, low = goal.held_by or holder or nearest, self._workspace.height - self._bounds[name][0, 2]
        if holder and holder != side:
            middle = np.r_[self._workspace.centre[:2], self._pose(name)[2]]
            yield from self._carry(holder, name, middle, _NEAR)
        if holder != side:
            yield from self._grasp(side, name, shared)
        if holder and holder != side:
            yield from self._release(holder)
        clear = self._top(goal.rests_on) - self._workspace.height if goal.rests_on else goal.above
        raised = np.r_[self._pose(name)[:2], low + clear + _SPARE]
        yield from self._carry(side, name, raised, _NEAR)
        if not goal.rests_on:
            return side
        for gap, tolerance in ((_SPARE, _NEAR), (_LET_GO, _EXACT)):
            height = self._top(goal.rests_on) - self._bounds[name][0, 2] + gap
            place = np.r_[self._middle(goal.rests_on)[:2], height]
            yield from self._carry(side, name, place, tolerance)
        yield from self._release(side)
        return ""

    def _grasp(self, side: str, name: str, shared: bool) -> _Steps:
        grasp = self._plan_grasp(side, name, shared)
        yield from self._move(side, compose(pose((_DEEPEST + _HOVER) * _UP), grasp), _NEAR)
        yield from self._move(side, self._plan_grasp(side, name, shared), _EXACT)
        self._intent.closed.add(side)
        yield from self._wait(_SQUEEZE)

    def _plan_grasp(self, side: str, name: str, shared: bool) -> Array:
        """`T_room_tip`: from above, across sides that fit, with the least turn of the wrist."""
        gripper, T_room_object = self._grippers[side], self._pose(name)
        sizes, (low, high) = np.ptp(self._bounds[name], axis=0), gripper.opening
        axes, now = (
            Rotation.from_quat(T_room_object[3:]).as_matrix().T,
            Rotation.from_quat(self._tip(side)[3:]),
        )
        upright = int(np.abs(axes[:, 2]).argmax())
        depth = max(sizes[upright] / 2 - _DEEPEST, _SHORT - sizes[upright] / 2)
        # A hand leans away from the other on the same object, and a hanging arm's leans as its forearm does.
        inwards = self._workspace.centre - self._workspace.spots[side]
        lean = _level(inwards) if shared else np.array([not self._workspace.standing, 0, 0])
        grasps = []
        for (across, along), sign in itertools.product(
            itertools.permutations({0, 1, 2} - {upright}), (1, -1)
        ):
            closing, lengthwise, room = (
                sign * _level(axes[across]),
                _level(axes[along]),
                sizes[across] / 2 + _BESIDE,
            )
            tilt = _LEAN * (lean @ lengthwise) * self._tilts[side]
            approach = math.sin(tilt) * lengthwise - math.cos(tilt) * _UP
            turn = Rotation.from_matrix(
                np.column_stack([np.cross(closing, approach), closing, approach]) @ gripper.axes.T
            )
            place = self._middle(name) + depth * _UP - closing * min(max(0, low + room), high - room)
            place -= shared * lengthwise * math.copysign(sizes[along] / 2 - _FROM_END, lengthwise @ inwards)
            effort = (2 * room > high - low, (turn * now.inv()).magnitude())
            grasps.append((effort, pose(place - turn.apply(gripper.fingertips), turn.as_quat())))
        return min(grasps, key=lambda grasp: grasp[0])[1]

    def _carry(self, side: str, name: str, place: Array, tolerance: float) -> _Steps:
        tip = self._tip(side)
        goal = pose(tip[:3] + place - self._pose(name)[:3], tip[3:])
        yield from self._move(side, goal, tolerance)

    def _release(self, side: str) -> _Steps:
        self._intent.closed.discard(side)
        yield from self._wait(_SQUEEZE)
        clear = compose(pose((_DEEPEST + _HOVER) * _UP), self._tip(side))
        yield from self._move(side, clear, _NEAR)

    def _move(self, side: str, wanted: Array, tolerance: float) -> _Steps:
        """Bring the tip to the pose `wanted`, until the fingertips are within `tolerance` metres."""
        deadline, points = self._seen.time + _PATIENCE, (self._pivots[side], self._grippers[side].fingertips)
        places = transform(wanted, points)
        while self._seen.time < deadline:
            tip = self._tip(side)
            pivot_miss, miss = places - transform(tip, points)
            twist = quat.log(quat.multiply(tuple(wanted[3:]), quat.inverse(tuple(tip[3:]))))
            if math.hypot(*miss) < tolerance and math.hypot(*twist) < _ALIGNED:
                return
            rise = min(_RISE_TO_TURN * max(math.hypot(*twist) - _ALIGNED, 0), _HIGHEST_RISE)
            self._intent.errors[side] = np.concatenate([pivot_miss + rise * _UP, twist])
            yield

    def _wait(self, seconds: float) -> _Steps:
        until = self._seen.time + seconds
        while self._seen.time < until:
            yield

    def _tip(self, side: str) -> Array:
        return self._seen.robot.chain.poses(self._seen.joints)[self._tips[side]]

    def _pose(self, name: str) -> Array:
        return self._seen.poses[self._rows[name]]

    def _middle(self, name: str) -> Array:
        return transform(self._pose(name), self._bounds[name].mean(axis=0))

    def _top(self, name: str) -> float:
        return float(transform(self._pose(name), self._bounds[name])[:, 2].max())


def _level(axis: Array) -> Array:
    return np.r_[axis[:2] / np.linalg.norm(axis[:2]), 0.0]
