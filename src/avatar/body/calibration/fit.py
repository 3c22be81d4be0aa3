"""From a recording of the guided steps to a user."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from avatar.body.calibration.arms import JointCentres, fit_arms
from avatar.body.calibration.pivots import Rows, Turn, Windows, thinned
from avatar.body.calibration.stance import find_stance, mean_pose, trunk_poses
from avatar.body.joints import neck_shape
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, ROLES, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, compose, invert, pose, transform

_NO_NOD = "The head was not both nodded and shaken, so its offset is unchanged."
_EYE_HEIGHT = 0.935  # share of standing height
_LEAST_NOD, _LEAST_CIRCLE = 0.05, 0.08  # radians of `Turn.narrowness`, below which noise sets the pivot
_BOTH_STILL = 0.8  # share of a held pose through which the other hand must be still too
_OWN_FLOOR = 0.25  # metres: if the neck is this near its usual height, the source's zero is the floor
# Metres RMS that a joint may stray, beyond which the lengths miss their targets.
_WORST = {"wrist": 0.02, "elbow": 0.025, "shoulder": 0.025, "neck": 0.04, "elbow tracker": 0.03}


@dataclass(frozen=True)
class UserFit:
    """A fit and its quality.

    Attributes:
        user: What to write to the user file.
        residuals: By joint, how far it strayed from the fit, in metres RMS.
        notes: What could not be measured.
    """

    user: User
    residuals: dict[str, float]
    notes: tuple[str, ...]

    def summary(self) -> str:
        """The figures, for people."""
        lengths = zip(("shoulder", "upper arm", "forearm"), self.user.size, strict=True)
        shifts = ((role, float(np.linalg.norm(offset[:3]))) for role, offset in self.user.offsets.items())
        lines = {"Lengths": lengths, "Offsets": shifts, "Residuals": self.residuals.items()}
        listed = (
            f"{title + ':':11}" + ", ".join(f"{name} {100 * metres:.1f} cm" for name, metres in values)
            for title, values in lines.items()
        )
        return "\n".join((*listed, *self.notes))


def calibrate(recording: Recording, start: User | None = None, exact: Collection[str] = ()) -> UserFit:
    """Fit a person to raw tracker poses that hold the guide's steps, in any order and at any pace.

    Args:
        recording: The head and at least one hand. A chest or elbow tracker is calibrated if it is there.
        start: Whose limits and model to keep, and whose offsets for the roles that cannot be measured.
        exact: Roles that the device reports exactly. They get no offset.
    """
    start = start or User.from_height()
    time, frames, present = thinned(recording)
    if HEAD not in present or not present & {HAND, HAND + 1}:
        seen = ", ".join(ROLES[row] for row in sorted(present)) or "nothing"
        raise AvatarError(f"calibration needs the head and a hand. Tracked for long enough: {seen}")
    present -= {row for row in (ELBOW, ELBOW + 1) if ROLES[row] in exact}
    chest = frames[:, CHEST] if CHEST in present else None
    steadied = frames if chest is None else compose(invert(chest)[:, None], frames)
    hands = {side: Windows(time, steadied[:, HAND + side]) for side in (0, 1) if HAND + side in present}
    joints = {side: _joints(windows, SIDES[side]) for side, windows in hands.items()}
    nod = None if "head" in exact else _nod(Windows(time, steadied[:, HEAD]))

    usual_neck = transform(start.offsets.get("head", IDENTITY), -_eyes(start))
    neck = transform(frames[:, HEAD], nod.pivot if nod else usual_neck)
    wrists = {side: transform(frames[:, HAND + side], turns.wrist.pivot) for side, turns in joints.items()}
    stance = find_stance(_all_still(list(hands.values())), neck, wrists)
    T_body_source = invert(trunk_poses(stance, neck, chest))
    arms = fit_arms(compose(T_body_source[:, None], frames), joints, stance, present)

    T_source_chest = compose(stance.T_source_body, pose(arms.chest))
    offsets: dict[str, ArrayLike] = {**start.offsets, **arms.offsets}
    residuals = arms.residuals
    if chest is not None:
        offsets["chest"] = compose(invert(mean_pose(chest[stance.stand])), T_source_chest)
    if nod:
        level = compose(invert(mean_pose(frames[stance.stand, HEAD])), stance.T_source_body)[3:]
        offsets["head"] = compose(pose(nod.pivot, level), pose(_eyes(arms.user)))
        residuals["neck"] = nod.residual
    _check_residuals(residuals)

    user = replace(
        arms.user,
        offsets={role: _rounded(offsets[role]) for role in ROLES if role in offsets and role not in exact},
        world=_rounded(_world(T_source_chest, stance.T_source_body[:3], arms.user)),
        limits=start.limits,
        model=start.model,
    )
    return UserFit(user, residuals, () if nod or "head" in exact else (_NO_NOD,))


def _nod(head: Windows) -> Turn | None:
    return next((turn for turn in head.turns() if turn.narrowness > _LEAST_NOD), None)


def _eyes(user: User) -> Array:
    """From the top of the neck."""
    return neck_shape(user.size)[3:6]


def _joints(windows: Windows, side: str) -> JointCentres:
    """The shoulder is the pivot furthest from the tracker, and the wrist is the one furthest from that."""
    turns = windows.turns()[:3]
    if len(turns) < 3:
        found = ", ".join(f"{100 * np.linalg.norm(turn.pivot):.0f} cm" for turn in turns) or "none"
        raise AvatarError(
            f"the {side} hand must circle about the wrist, the elbow and the shoulder in turn, with the "
            f"other two still. The joints found, by distance from its tracker: {found}"
        )
    shoulder = max(turns, key=lambda turn: float(np.linalg.norm(turn.pivot)))
    joints = JointCentres(
        *sorted(turns, key=lambda turn: -float(np.linalg.norm(turn.pivot - shoulder.pivot)))
    )
    for name, turn in joints._asdict().items():
        if turn.narrowness < _LEAST_CIRCLE:
            raise AvatarError(f"the {side} {name} moved too nearly in one plane. Draw round circles")
    return joints


def _all_still(hands: list[Windows]) -> list[Rows]:
    """The first hand's still windows during which the other hand was still too."""
    others = [np.concatenate([np.empty(0, int), *hand.still()]) for hand in hands[1:]]
    return [
        rows
        for rows in hands[0].still()
        if all(np.isin(rows, other).mean() > _BOTH_STILL for other in others)
    ]


def _check_residuals(residuals: dict[str, float]) -> None:
    for name, residual in residuals.items():
        worst = _WORST[name.removeprefix("left ").removeprefix("right ")]
        if not residual <= worst:
            raise AvatarError(
                f"the {name} strayed by {100 * residual:.1f} cm, and {100 * worst:g} is the most allowed. "
                "Keep it stiller, and check that the tracker is not slipping"
            )


def _world(T_source_chest: Array, neck: Array, user: User) -> Array:
    """`T_world_source`, with the origin below the chest. A source that has a floor of its own keeps it."""
    up = transform(pose(orientation=T_source_chest[3:]), vec.Z)
    neck_height = user.height * _EYE_HEIGHT - _eyes(user)[2]
    floor = 0.0 if abs(neck @ up - neck_height) < _OWN_FLOOR else neck @ up - neck_height
    return invert(pose(T_source_chest[:3] + (floor - T_source_chest[:3] @ up) * up, T_source_chest[3:]))


def _rounded(numbers: ArrayLike) -> tuple[float, ...]:
    return tuple((np.asarray(numbers).round(5) + 0.0).tolist())
