"""The rotations that limit maps describe. Learning and solving both get them from here.

Each is the identity with the arm held out sideways, palm down, and the head looking ahead.

| Joint | Of | In | x |
|---|---|---|---|
| shoulder | the upper arm | the chest, turned to face along that arm | down the bone |
| wrist | the hand | the forearm, before it twists | along the fingers |
| neck | the head | the chest | the gaze |
"""

import math

import numpy as np

from avatar.body.arm import Arm
from avatar.body.arm_space import R_CHEST_SIDEWAYS, Size, point_to_arm, pose_to_arm, relaxed_shoulder
from avatar.body.calibrated import calibrated
from avatar.body.joints import bone_frames
from avatar.body.size import guess_user
from avatar.core.jit import kernel
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER, SIDES
from avatar.core.types import Array
from avatar.geometry import Quat
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert
from avatar.limits.joints import kind_of

CLEAR_BEND = math.radians(12.0)
"""A straighter elbow does not show which way its hinge lies, and so hides both joints' twist."""


@kernel
def arm_rotations(arm: Arm, size: Size, R_chest_hand: Quat) -> tuple[Quat, Quat, float]:
    """The shoulder's rotation, the wrist's, and the elbow's angle. Everything is in arm space."""
    R_chest_upper, bend = bone_frames(arm, size)
    R_chest_forearm = quat.multiply(R_chest_upper, quat.about(vec.Z, bend))
    return quat.relative(R_CHEST_SIDEWAYS, R_chest_upper), quat.relative(R_chest_forearm, R_chest_hand), bend


def joint_rotations(recording: Recording, joint: str, least_bend: float = CLEAR_BEND) -> Array:
    """A joint's rotation in each frame `(N, 4)`; for `shoulder` or `wrist`, the left's and then the right's.

    A row is NaN where the chest or another part that it needs is lost, or the elbow is bent by less than
    `least_bend`. A shoulder that is not measured is taken to be relaxed.
    """
    kind, frames = kind_of(joint), np.ascontiguousarray(calibrated(recording).frames)
    if kind == "neck":
        return compose(invert(frames[:, CHEST]), frames[:, HEAD])[:, 3:]
    size = guess_user(recording).size
    sides = [i for i, side in enumerate(SIDES) if joint in (kind, f"{side}_{kind}")]
    return np.vstack([_measured(frames, side, size, least_bend)[:, int(kind == "wrist")] for side in sides])


@kernel
def _measured(frames: Array, side: int, size: Size, least_bend: float) -> Array:
    rotations = np.full((len(frames), 2, 4), np.nan)
    for row in range(len(frames)):
        frame, chest = frames[row], frames[row, CHEST]
        wrist, R_chest_hand = pose_to_arm(chest, side, frame[HAND + side])
        elbow = point_to_arm(chest, side, vec.load(frame[ELBOW + side]))
        shoulder = point_to_arm(chest, side, vec.load(frame[SHOULDER + side]))
        if not math.isfinite(vec.norm(shoulder)):
            shoulder = relaxed_shoulder(size)
        upper, reach = vec.sub(elbow, shoulder), vec.sub(wrist, shoulder)
        line, bones = vec.unit(reach), (size[0], vec.norm(upper), vec.norm(vec.sub(wrist, elbow)))
        arm = Arm(shoulder, line, vec.norm(reach), vec.perpendicular(line, upper))
        at_shoulder, at_wrist, bend = arm_rotations(arm, bones, R_chest_hand)
        if bend >= least_bend:
            quat.store(rotations[row, 0], at_shoulder, 0)
            quat.store(rotations[row, 1], at_wrist, 0)
    return rotations
