"""A body that is posed by keyboard and mouse. The browser and the terminal share its keys."""

import math

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.roles import BUTTONS, CHEST, ELBOW, HAND, HEAD, ROLES, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose, transform
from avatar.trackers.simulated import rest_frame

CONTROLS = (
    ("1 2", "choose the head, the chest"),
    ("3 4", "choose the left, the right hand"),
    ("5 6", "choose the left, the right elbow"),
    ("7 8", "choose the left, the right shoulder"),
    ("w s", "move it forward, back"),
    ("a d", "move it left, right"),
    ("e q", "move it up, down"),
    ("j l", "turn it left, right"),
    ("i k", "tip it up, down"),
    ("u o", "roll it left, right"),
    ("0", "rest"),
    ("↑ ↓", "walk forward, back"),
    ("← →", "turn left, right"),
    ("z x", "grasp or let go with the left, the right hand"),
)

_CHOICES = {str(role + 1): role for role in range(len(ROLES))}
_MOVES = {"w": (0, 1), "s": (0, -1), "a": (1, 1), "d": (1, -1), "e": (2, 1), "q": (2, -1)}  # axis, sign
_TURNS = {"o": (0, 1), "u": (0, -1), "k": (1, 1), "i": (1, -1), "j": (2, 1), "l": (2, -1)}
_BUTTONS = {
    "↑": "right_trigger",
    "↓": "right_grip",
    "←": "left_trigger",
    "→": "left_grip",
    "z": "left_thumb",
    "x": "right_thumb",
}
POSING_KEYS = (*_MOVES, *_TURNS, "0")
KEYS = (*_CHOICES, *POSING_KEYS, *_BUTTONS)

_AXES = (vec.X, vec.Y, vec.Z)
_STEP, _TURN = 0.02, math.radians(4)
_PIVOTS = {HEAD: (-0.09, 0.0, -0.06), CHEST: (0.0, 0.0, -0.45)}  # the top of the neck, and the hips
_HEAD_TIE, _SHOULDER_TIE = 0.15, 0.08  # metres that they can leave their places on the chest
_HAND_TIE, _ELBOW_TIE = 1.3, 1.1  # of their reach: far enough to show what the solver does beyond it
_HOLD = 0.15  # seconds: a terminal reports no release, so a button stays down until its key repeats
_EASING = 0.07  # seconds


class ManualBody:
    """Calibrated poses that glide to where keys and drags send them.

    An elbow or a shoulder is left to the solver until it is moved. Moving a hand frees its elbow again.

    Attributes:
        chosen: The row of the part that the keys move.
        goal: `(8, 7)` where the parts are heading; NaN for one that is left to the solver.
        solved: `(8, 7)` the body as it was last solved, from which such a part sets out. Keep it current.
    """

    def __init__(self, user: User) -> None:
        self.chosen = HAND + 1
        self._held = np.zeros(len(BUTTONS))
        self._time = math.inf
        self.resize(user)

    def resize(self, user: User) -> None:
        """Stand at rest, as a person of this size."""
        self.solved = rest_frame(user)
        self._rest = compose(invert(self.solved[CHEST]), self.solved)
        self._standing = self.solved[CHEST].copy()
        # For each role, the place that it is tied to on the chest, and the length of the tie.
        self._anchors = self._rest[[HEAD, CHEST, *[SHOULDER, SHOULDER + 1] * 3], :3]
        arm = user.upper_arm + user.forearm
        self._ties = (
            _HEAD_TIE,
            math.inf,
            *np.repeat([_HAND_TIE * arm, _ELBOW_TIE * user.upper_arm, _SHOULDER_TIE], 2),
        )
        self.take_over(self.solved)

    def take_over(self, frame: Array) -> None:
        """Go on from the head, chest and hands of `frame` `(8, 7)`."""
        self.goal = frame.copy()
        self.goal[ELBOW:] = np.nan
        self._frame = self.goal.copy()

    def press(self, key: str) -> None:
        """Act on one of `KEYS`, and ignore any other."""
        if key in _CHOICES:
            self.chosen = _CHOICES[key]
        elif key in _BUTTONS:
            self._held[BUTTONS.index(_BUTTONS[key])] = _HOLD
        elif key in _MOVES:
            self._move(*_MOVES[key])
        elif key in _TURNS:
            self._turn(*_TURNS[key])
        elif key == "0":
            self.goal = compose(self._standing, self._rest)
            self.goal[ELBOW:] = np.nan

    def where(self, role: int) -> Array:
        """The pose `(7,)` from which a part would be moved."""
        choices = (self.goal[role], self.solved[role], compose(self.goal[CHEST], self._rest[role]))
        return next(choice for choice in choices if np.isfinite(choice).all()).copy()

    def place(self, role: int, T_world_part: ArrayLike) -> None:
        """Send a part to a pose, or as near to it as its tie allows. The chest takes the rest along."""
        target = np.array(T_world_part, dtype=float)
        if not (np.isfinite(target).all() and target[3:].any()):
            return
        target[3:] /= np.linalg.norm(target[3:])
        if role == CHEST:
            self.goal = compose(target, compose(invert(self.goal[CHEST]), self.goal))
            self.goal[:, 3:] /= np.linalg.norm(
                self.goal[:, 3:], axis=1, keepdims=True
            )  # or rounding compounds
            return
        anchor = transform(self.goal[CHEST], self._anchors[role])
        offset = target[:3] - anchor
        target[:3] = anchor + offset / max(1.0, float(np.linalg.norm(offset)) / self._ties[role])
        if np.isnan(self._frame[role, 0]):
            self._frame[role] = self.where(role)
        self.goal[role] = target
        if HAND <= role < ELBOW:
            self.goal[role - HAND + ELBOW] = np.nan

    def step(self, time: float) -> tuple[Array, Array]:
        """The frame `(8, 7)` and the buttons `(6,)` at `time`, in seconds."""
        seconds, self._time = max(time - self._time, 0.0), time
        share = -math.expm1(-seconds / _EASING)
        for now, goal in zip(self._frame, self.goal, strict=True):
            now[:3] += share * (goal[:3] - now[:3])
            now[3:] = quat.normalise(quat.slerp(quat.load(now), quat.load(goal), share))
        buttons = (self._held > 0).astype(float)
        self._held -= seconds
        return self._frame.copy(), buttons

    def _move(self, axis: int, sign: int) -> None:
        """Along the floor's axes, turned to the way that the chest faces."""
        _, heading = quat.swing_twist(quat.load(self.goal[CHEST]), vec.Z)
        target = self.where(self.chosen)
        target[:3] += quat.rotate(quat.about(vec.Z, heading), vec.scale(_AXES[axis], sign * _STEP))
        self.place(self.chosen, target)

    def _turn(self, axis: int, sign: int) -> None:
        """About the part's own x or y axis, or the vertical. Elbows and shoulders have no orientation."""
        if self.chosen < ELBOW:
            T_part_pivot = pose(_PIVOTS.get(self.chosen, vec.ZERO))
            pivot = compose(self.goal[self.chosen], T_part_pivot)
            turn, facing = quat.about(_AXES[axis], sign * _TURN), quat.load(pivot)
            pivot[3:] = quat.multiply(turn, facing) if axis == 2 else quat.multiply(facing, turn)
            self.place(self.chosen, compose(pivot, invert(T_part_pivot)))
