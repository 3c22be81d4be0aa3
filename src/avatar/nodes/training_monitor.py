"""What RViz shows in training and testing: the reach covered so far, and the elbow's running error."""

from collections import deque
from dataclasses import dataclass
from functools import partial

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64
from visualization_msgs.msg import Marker, MarkerArray

from avatar.body.calibrated import calibrate, mounting
from avatar.body.description import body_urdf
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.data.coverage import Coverage
from avatar.formats.bag.transforms import Flags
from avatar.geometry.poses import invert, pose, transform
from avatar.kinematics.tree import Tree
from avatar.nodes.support.calibration import follow_user
from avatar.nodes.support.messages import marker, to_colour, to_point, to_seconds
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import (
    LATCHED,
    LATEST,
    STREAM_IN,
    STREAM_OUT,
    subscribe_frames,
    subscribe_trackers,
)

_MEASURED, _PREDICTED = (0.4, 0.85, 1.0, 0.8), (1.0, 0.55, 0.1, 0.8)
_COVERED, _UNCOVERED = (0.2, 0.8, 0.4, 0.9), (0.75, 0.78, 0.85, 0.45)
_RECORDING, _IDLE = (1.0, 0.68, 0.62), (0.95, 0.95, 0.95)
_DRAW_RATE = 20  # Hz
_LABEL = (0.0, 0.0, 0.74, 0, 0, 0, 1)  # in the chest's frame: above the head
_LETTER, _ELBOW_BALL, _CELL_BALL = 0.06, 0.09, 0.028  # metres across
_WAITING = 50  # frames kept until their other half comes
_LONGEST_STEP = 0.1  # seconds that one frame can count for


@dataclass(frozen=True)
class Parameters:
    """Of `training_monitor`."""

    compare: bool = parameter(False, "Draw the measured and the predicted elbow, and publish the error.")
    window: float = parameter(10.0, "Seconds that the running error covers.", bounds=(0.1, 600), live=True)


class TrainingMonitor(AvatarNode[Parameters]):
    """Pairs each frame on `trackers` with the one on `body` that has its stamp."""

    def __init__(self) -> None:
        super().__init__("training_monitor", Parameters)
        self._raw: dict[int, Array] = {}
        self._bodies: dict[int, tuple[Array, Flags]] = {}
        self._coverage, self._recording, self._side, self._time = Coverage(), False, 1, 0.0
        self._coverage.seconds += self.keep("coverage", self._coverage.seconds.tolist) or 0.0
        self._latest: tuple[Array, dict[int, Array]] | None = None  # the chest, and each side's miss
        self._joints = JointState()
        self._idle_draws = 0
        self._errors: deque[tuple[float, float]] = deque()
        self._cells: tuple[object, Marker | None] = (None, None)
        self._resize(User.from_height())
        self._markers = self.create_publisher(MarkerArray, "training_markers", LATCHED)
        self._error = self.create_publisher(Float64, "elbow_error", STREAM_OUT)
        follow_user(self, self._resize)
        self.create_subscription(Bool, "recording", self._set_recording, LATCHED)
        subscribe_trackers(self, self._on_raw)
        subscribe_frames(self, "body", self._on_body, STREAM_IN)
        self.create_subscription(JointState, "joint_states", partial(setattr, self, "_joints"), LATEST)
        self.every(1 / _DRAW_RATE, self._draw)

    def _resize(self, user: User) -> None:
        self._size, self._mounts = user.size, mounting(user)
        self._tree = Tree.from_text(body_urdf(user))

    def _set_recording(self, message: Bool) -> None:
        self._recording = message.data

    def _on_raw(self, stamp: int, frame: Array) -> None:
        self._raw[stamp] = frame
        self._pair(stamp)

    def _on_body(self, stamp: int, frame: Array, tracked: Flags) -> None:
        self._bodies[stamp] = (frame, tracked)
        self._pair(stamp)

    def _pair(self, stamp: int) -> None:
        if stamp in self._raw and stamp in self._bodies:
            self._measure(to_seconds(stamp), self._raw.pop(stamp), *self._bodies.pop(stamp))
        for waiting in (self._raw, self._bodies):
            if len(waiting) > _WAITING:
                del waiting[next(iter(waiting))]

    def _measure(self, time: float, raw: Array, body: Array, tracked: Flags) -> None:
        measured = empty_frames()
        calibrate(self._mounts, raw, measured)
        sides = [
            side for side in range(2) if tracked[HAND + side] and not np.isnan(measured[ELBOW + side, 0])
        ]
        step, self._time = min(max(time - self._time, 0.0), _LONGEST_STEP), time
        if sides:
            self._side = sides[-1]
        if self._recording:
            for side in sides:
                self._coverage.visit(body, side, self._size, step)
        misses = {side: measured[ELBOW + side, :3] - body[ELBOW + side, :3] for side in sides}
        self._latest, self._idle_draws = (body[CHEST], misses), 0
        if self.params.compare and sides:
            self._count_error(time, float(np.linalg.norm(list(misses.values()), axis=1).mean()))

    def _count_error(self, time: float, error: float) -> None:
        self._error.publish(Float64(data=error))
        self._errors.append((time, error))
        while not 0 <= time - self._errors[0][0] <= self.params.window:
            self._errors.popleft()

    def _draw(self) -> None:
        if not self._markers.get_subscription_count():
            return
        self._idle_draws += 1
        if self._idle_draws > _DRAW_RATE:
            self._latest = None
        colour = _RECORDING if self._recording else _IDLE
        label = marker(
            f"{self.prefix}chest", "status", 0, Marker.TEXT_VIEW_FACING, _LETTER, colour, pose=_LABEL
        )
        label.text = self._status()
        self._markers.publish(MarkerArray(markers=[label, self._reach(), *self._elbows(0), *self._elbows(1)]))

    def _elbows(self, side: int) -> list[Marker]:
        """They ride on the avatar's elbow: left in the world, they would trail it by more than the error."""
        link = f"{SIDES[side]}_elbow"
        measured, predicted = (
            marker(self.prefix + link, name, side, Marker.SPHERE, _ELBOW_BALL, colour)
            for name, colour in (("measured", _MEASURED), ("predicted", _PREDICTED))
        )
        if self._latest and side in self._latest[1]:
            T_world_chest, misses = self._latest
            q = self._tree.configuration(dict(zip(self._joints.name, self._joints.position, strict=True)))
            R_world_elbow = self._tree.poses(q, T_world_chest)[self._tree.index(link), 3:]
            measured.pose.position = to_point(
                transform(invert(pose(orientation=R_world_elbow)), misses[side])
            )
        else:
            measured.action = predicted.action = Marker.DELETE
        return [measured, predicted] if self.params.compare else [measured]

    def _status(self) -> str:
        state = "RECORDING" if self._recording else "Not recording"
        lines = [f"{state}: {self._coverage.covered.mean():.0%} of the reach covered"]
        if not (self._latest and self._latest[1]):
            lines.append("Tracking is off, or no hand is seen with its elbow")
        elif self.params.compare:
            errors = [100 * error for _, error in self._errors]
            lines.append(f"Elbow error {errors[-1]:.1f} cm, mean {sum(errors) / len(errors):.1f} cm")
            lines.append("Blue is measured, orange predicted")
        return "\n".join(lines)

    def _reach(self) -> Marker:
        """Building a hundred points is slow, so this is done only when one changes."""
        covered = self._coverage.covered
        if (key := (covered.tobytes(), self._side, self._size)) != self._cells[0]:
            centres = Coverage.centres(self._side, self._size)
            cells = marker(
                f"{self.prefix}chest", "reach", 0, Marker.SPHERE_LIST, _CELL_BALL, _UNCOVERED, points=centres
            )
            cells.colors = [to_colour(_COVERED if flag else _UNCOVERED) for flag in covered]
            self._cells = (key, cells)
        return self._cells[1]


def main() -> None:
    """Run the node."""
    run(TrainingMonitor)
