"""The second half of the step: from targets to joints, with exact wrists and rigid bones."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.body.arm import Arm, correct, elbow_of, elbow_towards, wrist_of
from avatar.body.arm_space import Size, point_to_arm, point_to_world, pose_to_arm, relaxed_shoulder
from avatar.body.joints import (
    ARM_JOINTS,
    JOINTS,
    NECK_JOINTS,
    arm_angles,
    joint_bounds,
    neck_angles,
    neck_shape,
)
from avatar.body.solids import Head, arm_depth, head_solid
from avatar.body.swivel_limits import eased, swivelled, valid_turn
from avatar.core.errors import AvatarError
from avatar.core.jit import compiled_for, kernel
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, ROLES, SHOULDER, SIDES
from avatar.core.types import Array
from avatar.elbow.rules import fixed_rule, unwound
from avatar.geometry import vector as vec
from avatar.limits.joints import limits_for
from avatar.pipeline.inputs import (
    BOTH,
    NO_SIZES,
    FrameLike,
    UserLike,
    as_frames,
    as_sizes,
    as_user,
    time_step,
)
from avatar.pipeline.results import Poses, Targets

_LAST_BEND = 0.1  # metres: the weight of the last bend, which decides the swivel of a straight arm


class _Body(NamedTuple):
    sizes: Array
    neck: Array
    bounds: Array
    clock: Array
    joints: Array
    elbows: Array  # this and `bends` are the last pose, in arm space
    bends: Array
    turns: Array  # the swivel that the limits have added
    faces: tuple[Array, ...]  # of each side's shoulder map, then each side's wrist map


class Corrector:
    """Poses the body on calibrated targets. An arm without an elbow target goes on from its last pose.

    Attributes:
        limits: Whether an elbow that is not measured swivels to keep its shoulder and wrist within their
            limit maps. It may change between any two frames. The elbow keeps out of the body either way.
    """

    def __init__(self, user: UserLike = None, limits: bool = True) -> None:
        self.user, self.limits = as_user(user), limits
        size, (elbows, bends), maps = self.user.size, np.zeros((2, 2, 3)), limits_for(self.user)
        faces = tuple(maps[f"{side}_{kind}"].faces for kind in ("shoulder", "wrist") for side in SIDES)
        clock, joints = np.full(1, np.nan), np.zeros(len(JOINTS))
        self._body = _Body(
            as_sizes(self.user),
            neck_shape(size),
            joint_bounds(),
            clock,
            joints,
            elbows,
            bends,
            np.zeros(2),
            faces,
        )
        self._correct = compiled_for(
            _correct_all, self._body, True, np.empty(0), empty_frames(0), NO_SIZES, *_room(0)
        )

    def step(self, time: ArrayLike, targets: Targets | FrameLike, tracked: ArrayLike | None = None) -> Poses:
        """Solve one frame, or one for each of many times. The head, chest and hands must be present.

        `tracked` `([N,] 8)` says which rows of a plain frame were measured. Without it, its elbows were not.
        """
        given = targets if isinstance(targets, Targets) else None
        times, frames, many = as_frames(time, targets.frame if isinstance(targets, Targets) else targets)
        sizes = NO_SIZES if given is None or given.size is None else _as_rows(given.size, len(times))
        measured, joints, arms = _room(len(times))
        measured[:] = given.tracked if given else False if tracked is None else tracked
        if not self._correct(self._body, bool(self.limits), times, frames, sizes, measured, joints, arms):
            raise AvatarError("The IK correction needs targets for the head, the chest and both hands")
        if many:
            return Poses(times, joints, arms, given or _plain_targets(frames))
        return Poses(times.item(), joints[0], arms[0], given or _plain_targets(frames[0]))


def _room(count: int) -> tuple[NDArray[np.bool_], Array, Array]:
    return np.empty((count, len(ROLES)), bool), np.empty((count, len(JOINTS))), np.empty((count, 3, 2, 3))


def _as_rows(size: Array, count: int) -> Array:
    return np.ascontiguousarray(size, dtype=float).reshape(count, 3)


def _plain_targets(frame: Array) -> Targets:
    return Targets(frame, np.isfinite(frame[..., 0]), np.full((*frame.shape[:-2], 2, 3, 3), np.nan))


@kernel
def _correct_all(
    body: _Body,
    limits: bool,
    times: Array,
    frames: Array,
    sizes: Array,
    measured: NDArray[np.bool_],
    joints: Array,
    arms: Array,
) -> bool:
    for row in range(len(times)):
        frame = frames[row]
        if not math.isfinite(frame[:ELBOW].sum()):
            return False
        dt = time_step(body.clock, times[row])
        if math.isinf(dt):
            for i in range(len(body.joints)):
                body.joints[i] = 0.5 * (body.bounds[i, 0] + body.bounds[i, 1])
        if len(sizes):
            _resize(body, vec.load(sizes[row]))
        eyes, R_chest_head = pose_to_arm(frame[CHEST], 1, frame[HEAD])
        neck_angles(eyes, R_chest_head, body.neck, body.bounds, body.joints)
        for side in range(2):
            _correct_arm(body, frame, side, measured[row, ELBOW + side], limits, dt, arms[row])
        for i in range(len(body.joints)):
            joints[row, i] = body.joints[i]
    return True


@kernel
def _resize(body: _Body, size: Size) -> None:
    _, upper, fore = vec.load(body.sizes[BOTH])
    for i in range(len(body.neck)):
        body.neck[i] *= (size[1] + size[2]) / (upper + fore)
    for row in range(len(body.sizes)):
        vec.store(body.sizes[row], size)


@kernel
def _correct_arm(
    body: _Body, frame: Array, side: int, measured: bool, limits: bool, dt: float, points: Array
) -> None:
    chest, size = frame[CHEST], vec.load(body.sizes[side])
    wrist, R_chest_hand = pose_to_arm(chest, side, frame[HAND + side])
    eyes, R_chest_head = pose_to_arm(chest, side, frame[HEAD])
    head = head_solid(eyes, R_chest_head, size)
    shoulder = point_to_arm(chest, side, vec.load(frame[SHOULDER + side]))
    elbow = point_to_arm(chest, side, vec.load(frame[ELBOW + side]))
    if not math.isfinite(vec.norm(shoulder)):
        shoulder = relaxed_shoulder(size)
    if math.isinf(dt):
        vec.store(body.elbows[side], fixed_rule(wrist, size))
        vec.store(body.bends[side], vec.ZERO)
        body.turns[side] = 0.0
    bend, turn = vec.load(body.bends[side]), body.turns[side]
    aimless = not math.isfinite(vec.norm(elbow))
    if aimless:
        hint = vec.along(vec.sub(vec.load(body.elbows[side]), shoulder), bend, _LAST_BEND)
        elbow = elbow_towards(shoulder, wrist, unwound(hint, vec.unit(vec.sub(wrist, shoulder)), dt), size)

    free = correct(shoulder, elbow, wrist, size, bend, dt)
    faces = body.faces
    maps = (faces[side], faces[2 + side])
    wanted = 0.0 if measured else valid_turn(maps, limits, free, size, R_chest_hand, head, turn)
    if aimless and wanted != 0.0:
        wanted = _homeward(free, head, size, wanted)
    turn = eased(turn, wanted, dt)
    arm = free if turn == 0.0 else swivelled(free, turn)
    # With no target to go back to, the limited pose is the one to go on from.
    last, body.turns[side] = (arm, 0.0) if aimless else (free, turn)
    vec.store(body.elbows[side], elbow_of(last, size))
    vec.store(body.bends[side], last.bend)

    first = NECK_JOINTS + side * ARM_JOINTS
    arm_angles(arm, R_chest_hand, size, body.bounds[first:], body.joints[first:])
    for i, point in enumerate((arm.shoulder, elbow_of(arm, size), wrist_of(arm))):
        vec.store(points[i, side], point_to_world(chest, side, point))


@kernel
def _homeward(arm: Arm, head: Head, size: Size, turn: float) -> float:
    """`turn`, unless it leaves the body on the side away from the rule's elbow, and would wind the arm up."""
    wrist = wrist_of(arm)
    usual = fixed_rule(wrist, size)
    home = vec.angle_about(arm.line, arm.bend, vec.sub(usual, arm.shoulder))
    inside = arm_depth(arm.shoulder, elbow_of(arm, size), wrist, head, size) > 0.0
    clear = arm_depth(arm.shoulder, usual, wrist, head, size) <= 0.0
    return home if inside and clear and turn * home < 0.0 else turn
