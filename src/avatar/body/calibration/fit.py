"""From a recording of the guided steps to a user."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import yaml

from avatar.body.calibration.arms import Arms, Joints
from avatar.body.calibration.pivots import Rows, Windows
from avatar.body.calibration.stance import find_stance, mean_pose, trunk_poses
from avatar.errors import AvatarError
from avatar.formats.recording import CHEST, HAND, HEAD, ROLES, SIDES, Recording
from avatar.formats.user import User
from avatar.geometry import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, compose, invert, pose, transform
from avatar.resources import resource

_RATE = 30.0
_LONGEST = 900.0
_EYE_HEIGHT = 0.935
_WORST = {"wrist": 0.02, "elbow": 0.025, "shoulder": 0.025, "neck": 0.04, "elbow tracker": 0.03}


@dataclass(frozen=True)
class Calibration:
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


def calibrate(recording: Recording, start: User | None = None, exact: Collection[str] = ()) -> Calibration:
    """Fit a person to raw tracker poses that hold the guide's steps, in any order and at any pace.

    Args:
        recording: The head and at least one hand. A chest or elbow tracker is calibrated if it is there.
        start: Whose limits to keep, and whose offset for the head if the head was never turned.
        exact: Roles that the device reports exactly. They get no offset.
    """
    start = start or User.from_height()
    time, frames, present = _thinned(recording)
    windows = {row: Windows(time, frames[:, row]) for row in (HEAD, HAND, HAND + 1) if row in present}
    joints = {side: _joints(windows[HAND + side], SIDES[side]) for side in (0, 1) if HAND + side in present}
    nod = None if "head" in exact else next((t for t in windows[HEAD].turns() if t.narrowness > 0.05), None)
    body = yaml.safe_load(resource("config/body.yaml").read_text())
    eyes = np.array(body["eyes"])
    neck = transform(
        frames[:, HEAD], nod.pivot if nod else transform(start.offsets.get("head", IDENTITY), -eyes)
    )
    wrists = {side: transform(frames[:, HAND + side], turns.wrist.pivot) for side, turns in joints.items()}
    stance = find_stance(_all_still([windows[HAND + side] for side in joints]), neck, wrists)

    T_body_source = invert(trunk_poses(stance, neck, frames[:, CHEST] if CHEST in present else None))
    arms = Arms(compose(T_body_source[:, None], frames), joints, stance, present)
    user = arms.user
    scale = (user.upper_arm + user.forearm) / body["arm"]
    T_source_chest = compose(stance.T_source_body, pose(arms.chest))

    offsets, residuals = arms.offsets, arms.residuals
    if CHEST in present:
        offsets["chest"] = compose(invert(mean_pose(frames[stance.stand, CHEST])), T_source_chest)
    if nod:
        level = compose(invert(mean_pose(frames[stance.stand, HEAD])), stance.T_source_body)[3:]
        offsets["head"], residuals["neck"] = compose(pose(nod.pivot, level), pose(scale * eyes)), nod.residual
    elif "head" in start.offsets:
        offsets["head"] = np.array(start.offsets["head"])
    _check_residuals(residuals)

    rounded = {role: _rounded(offsets[role]) for role in ROLES if role in offsets and role not in exact}
    world = _world(T_source_chest, stance.T_source_body[:3], user.height * _EYE_HEIGHT - scale * eyes[2])
    notes = (
        ()
        if nod or "head" in exact
        else ("The head was not both nodded and shaken: its offset is unchanged.",)
    )
    return Calibration(
        replace(user, offsets=rounded, world=_rounded(world), limits=start.limits), residuals, notes
    )


def _thinned(recording: Recording) -> tuple[Array, Array, set[int]]:
    """The frames at `_RATE` or less, with all that cannot be a pose lost; and the rows in use."""
    if not len(recording) or not 15.0 < np.ptp(recording.time) <= _LONGEST:
        raise AvatarError(f"the recording must last from 15 to {_LONGEST:.0f} seconds, and hold every step")
    _, rows = np.unique(np.floor(recording.time * _RATE + 0.25), return_index=True)
    frames = recording.frames[rows]
    norms = np.linalg.norm(frames[..., 3:], axis=2)
    frames[~(np.isfinite(frames).all(axis=2) & (norms > 0.5))] = np.nan
    frames[..., 3:] /= norms[..., None]
    present = set(np.flatnonzero(np.isfinite(frames[..., 0]).mean(axis=0) > 0.3).tolist())
    if HEAD not in present or not present & {HAND, HAND + 1}:
        seen = ", ".join(ROLES[row] for row in sorted(present)) or "nothing"
        raise AvatarError(f"calibration needs the head and a hand, but {seen} was tracked for long enough")
    return recording.time[rows], frames, present


def _joints(windows: Windows, side: str) -> Joints:
    """The shoulder is the pivot furthest from the tracker, and the wrist is the one furthest from that."""
    turns = windows.turns()[:3]
    if len(turns) < 3:
        found = ", ".join(f"{100 * np.linalg.norm(turn.pivot):.0f} cm" for turn in turns) or "none"
        raise AvatarError(
            f"the {side} hand must circle about the wrist, the elbow and the shoulder in turn, with the other "
            f"two joints still. The joints found, by distance from its tracker: {found}"
        )
    shoulder = max(turns, key=lambda turn: float(np.linalg.norm(turn.pivot)))
    joints = Joints(*sorted(turns, key=lambda turn: -float(np.linalg.norm(turn.pivot - shoulder.pivot))))
    for name, turn in joints._asdict().items():
        if turn.narrowness < 0.08:
            raise AvatarError(f"the {side} {name} moved too nearly in one plane. Draw round circles")
    return joints


def _all_still(hands: list[Windows]) -> list[Rows]:
    """The first hand's still windows during which the other hand was still too."""
    others = [np.concatenate([np.empty(0, int), *hand.still()]) for hand in hands[1:]]
    return [rows for rows in hands[0].still() if all(np.isin(rows, other).mean() > 0.8 for other in others)]


def _check_residuals(residuals: dict[str, float]) -> None:
    for name, residual in residuals.items():
        worst = _WORST[name.removeprefix("left ").removeprefix("right ")]
        if not residual <= worst:
            raise AvatarError(
                f"the {name} strayed by {100 * residual:.1f} cm, and {100 * worst:g} is the most allowed. "
                "Keep it stiller, and check that the tracker is not slipping"
            )


def _world(T_source_chest: Array, neck: Array, neck_height: float) -> Array:
    """`T_world_source`, with the origin below the chest. A source that has a floor of its own keeps it."""
    up = transform(pose(orientation=T_source_chest[3:]), vec.Z)
    floor = 0.0 if abs(neck @ up - neck_height) < 0.25 else neck @ up - neck_height
    return invert(pose(T_source_chest[:3] + (floor - T_source_chest[:3] @ up) * up, T_source_chest[3:]))


def _rounded(pose: Array) -> tuple[float, ...]:
    return tuple((pose.round(5) + 0.0).tolist())
