"""From `joint_states` to `limit_markers`: the range of each limited joint, drawn round it in RViz."""

from dataclasses import dataclass

from sensor_msgs.msg import JointState
from visualization_msgs.msg import Marker, MarkerArray

from avatar.body.limit_outlines import ANCHORS, BEYOND, WITHIN, LimitOutlines
from avatar.core.user import User
from avatar.nodes.support.calibration import follow_user
from avatar.nodes.support.messages import marker, to_colour, to_pose
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import LATCHED, LATEST

_LINE = 0.003  # metres wide


@dataclass(frozen=True)
class Parameters:
    """Of `limit_markers`."""

    rate: float = parameter(10.0, "Redraws a second.", bounds=(1.0, 120.0))


class LimitMarkers(AvatarNode[Parameters]):
    """A green cage for each joint of the user on `calibration`, red while the joint is beyond its limit."""

    def __init__(self) -> None:
        super().__init__("limit_markers", Parameters)
        self._state: JointState | None = None
        self._publisher = self.create_publisher(MarkerArray, "limit_markers", LATCHED)
        self._fit(User.from_height())
        follow_user(self, self._fit)
        self.create_subscription(JointState, "joint_states", self._remember, LATEST)
        self.every(1.0 / self.params.rate, self._draw)

    def _fit(self, user: User) -> None:
        self._outlines = LimitOutlines(user)
        self._markers = {
            joint: marker(
                self.prefix + ANCHORS[joint], joint, 0, Marker.LINE_LIST, _LINE, WITHIN, points=segments
            )
            for joint, segments in self._outlines.segments.items()
        }

    def _remember(self, state: JointState) -> None:
        self._state = state

    def _draw(self) -> None:
        state, self._state = self._state, None
        if state is None:
            return
        angles = dict(zip(state.name, state.position, strict=False))
        for joint, (pose, valid) in self._outlines.place(angles, anchored=True).items():
            self._markers[joint].pose = to_pose(pose)
            self._markers[joint].color = to_colour(WITHIN if valid else BEYOND)
        self._publisher.publish(MarkerArray(markers=list(self._markers.values())))


def main() -> None:
    """Run the node."""
    run(LimitMarkers)
