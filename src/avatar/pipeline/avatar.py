"""The whole step, for one frame or a whole recording."""

from numpy.typing import ArrayLike

from avatar.body.size import guess_user
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording, wrong_unit
from avatar.core.user import User
from avatar.pipeline.corrector import Corrector
from avatar.pipeline.elbows import Method
from avatar.pipeline.inputs import FrameLike, UserLike, as_frames, as_user, is_in_metres
from avatar.pipeline.predictor import ModelLike, Predictor
from avatar.pipeline.results import Poses
from avatar.pipeline.smooth import smooth_targets

_BLOCK = 8192  # frames whose results are held at once


class Avatar:
    """Poses one person's upper body from their trackers.

    Args:
        user: A `User` or a user file. By default, the size, neck and grip are learnt from the motion.
        model: A model or its file. By default, the one that `user` names, or else the shipped one.
        method: `network`, `rule` or `correction`.
        limits: Whether elbows swivel to keep shoulders and wrists within their limit maps.
    """

    def __init__(
        self, user: UserLike = None, model: ModelLike = None, method: Method = "network", limits: bool = True
    ) -> None:
        self._given = as_user(user)
        self.predictor = Predictor(self._given, model, method)
        self.corrector = Corrector(self._given, limits)
        self._in_metres = False

    @classmethod
    def for_recording(
        cls,
        recording: Recording,
        user: UserLike = None,
        model: ModelLike = None,
        method: Method = "network",
        limits: bool = True,
    ) -> "Avatar":
        """An avatar for the person in `recording`, or for `user` if given."""
        return cls(user_for(recording, user), model, method, limits)

    @property
    def user(self) -> User:
        """The user in force. Without a user file, it has what has been learnt, for `write_user` to save."""
        return self.predictor.user

    @property
    def learning(self) -> bool:
        """Set this to False to hold what has been learnt still, as it must be while a robot is engaged."""
        return self.predictor.learning

    @learning.setter
    def learning(self, learning: bool) -> None:
        self.predictor.learning = learning

    @property
    def method(self) -> Method:
        """How elbows are found. It may change between any two frames."""
        return self.predictor.method

    @method.setter
    def method(self, method: Method) -> None:
        self.predictor.method = method

    def step(self, time: ArrayLike, trackers: FrameLike) -> Poses:
        """Go on by one frame, or by many.

        Args:
            time: Seconds, or `(N,)` of them. A step back, or a pause of over a second, starts a new take.
            trackers: World poses `x y z qx qy qz qw` by role, or an array `([N,] 8, 7)` in the order of
                `ROLES`. A role that is missing, None or NaN is lost.
        """
        if not self._in_metres:
            self._in_metres = is_in_metres(as_frames(time, trackers)[1])
        return self.corrector.step(time, self.predictor.step(time, trackers))

    def solve(self, recording: Recording, smooth: bool = False) -> Poses:
        """Solve a recording from a fresh start, as `step` would live, or with `smooth` using the future too.

        What `step` remembers is untouched.
        """
        if fault := wrong_unit(as_frames(recording.time, recording.frames)[1]):
            raise AvatarError(fault[1])
        if not smooth:
            return self.fresh(self._given, self.learning).step(recording.time, recording.frames)
        fresh = self.settled(recording)
        targets = smooth_targets(recording, fresh.user, self.predictor.model, self.method)
        return fresh.corrector.step(recording.time, targets)

    def settled(self, recording: Recording) -> "Avatar":
        """A fresh avatar whose body never changes. It has first learnt all that it would from `recording`."""
        if not (self._given.estimated and self.learning):
            return self.fresh(self._given, False)
        learner = Predictor(self._given, self.predictor.model)
        for start in range(0, len(recording), _BLOCK):
            block = recording[start : start + _BLOCK]
            learner.step(block.time, block.frames)
        return self.fresh(learner.user, False)

    def fresh(self, user: User, learning: bool = True) -> "Avatar":
        """An avatar of `user` with the same model, method and limits, which remembers no frame."""
        fresh = Avatar(user, self.predictor.model, self.method, self.corrector.limits)
        fresh.learning = learning
        return fresh


def user_for(recording: Recording, user: UserLike = None) -> User:
    """Whom to solve `recording` for. A `user` with no calibration of their own keeps the recording's."""
    return guess_user(recording) if user is None else as_user(user).over(recording.user)
