"""Draggable handles in RViz, speaking the interactive marker protocol in plain `visualization_msgs`."""

from collections.abc import Callable

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
    InteractiveMarkerPose,
    InteractiveMarkerUpdate,
    Marker,
)
from visualization_msgs.srv import GetInteractiveMarkers

from avatar.core.roles import ELBOW, ROLES
from avatar.core.types import Array
from avatar.nodes.support.messages import from_pose, marker, to_pose
from avatar.nodes.support.node import AvatarNode
from avatar.scene.props import PALM

_QUEUE = 100  # RViz starts again if it misses an update
_BALLS = (((-0.08, 0.0, 0.17), 0.07), ((0.1, 0.0, -0.08), 0.07), (PALM, 0.19), (PALM, 0.19))  # centre, size
_SCALE = 0.2  # metres: the size of RViz's own controls
_BLUE = (0.35, 0.75, 1.0, 0.25)


class Handles:
    """One handle for each of the head, chest and hands, under `handles`.

    Args:
        frame: `(8, 7)` where they start, in the node's world frame.
        on_drag: Called with a role's row and the pose `(7,)` that its handle was dragged to.
    """

    def __init__(self, node: AvatarNode, frame: Array, on_drag: Callable[[int, Array], object]) -> None:
        self._header, self._name = Header(frame_id=node.world), node.get_fully_qualified_name()
        self._poses, self._sequence, self._on_drag = frame[:ELBOW].copy(), 0, on_drag
        self._updates = node.create_publisher(InteractiveMarkerUpdate, "handles/update", _QUEUE)
        node.create_service(GetInteractiveMarkers, "handles/get_interactive_markers", self._describe)
        node.create_subscription(InteractiveMarkerFeedback, "handles/feedback", self._feedback, _QUEUE)

    def move(self, frame: Array) -> None:
        """Put the handles at the poses of `frame`."""
        moved = np.flatnonzero((frame[:ELBOW] != self._poses).any(axis=1))
        if len(moved):
            self._poses, self._sequence = frame[:ELBOW].copy(), self._sequence + 1
            poses = [
                InteractiveMarkerPose(header=self._header, name=ROLES[role], pose=to_pose(frame[role]))
                for role in moved
            ]
            self._updates.publish(
                InteractiveMarkerUpdate(
                    server_id=self._name,
                    seq_num=self._sequence,
                    type=InteractiveMarkerUpdate.UPDATE,
                    poses=poses,
                )
            )

    def _describe(self, _: object, reply: GetInteractiveMarkers.Response) -> GetInteractiveMarkers.Response:
        reply.sequence_number = self._sequence
        reply.markers = [
            InteractiveMarker(
                header=self._header,
                name=ROLES[role],
                pose=to_pose(pose),
                scale=_SCALE,
                controls=[_ball(role)],
            )
            for role, pose in enumerate(self._poses)
        ]
        return reply

    def _feedback(self, message: InteractiveMarkerFeedback) -> None:
        ours = message.marker_name in ROLES[:ELBOW] and message.header.frame_id == self._header.frame_id
        if ours and message.event_type in (message.POSE_UPDATE, message.MOUSE_UP):
            role = ROLES.index(message.marker_name)
            self._poses[role] = np.nan  # so that `move` pulls it back, if the part cannot follow
            self._on_drag(role, from_pose(message.pose))


def _ball(role: int) -> InteractiveMarkerControl:
    """RViz drags it across the view; with Shift in depth, and with Ctrl it turns it."""
    centre, size = _BALLS[role]
    ball = marker("", "", 0, Marker.SPHERE, size, _BLUE, pose=(*centre, 0, 0, 0, 1), locked=False)
    return InteractiveMarkerControl(interaction_mode=InteractiveMarkerControl.MOVE_ROTATE_3D, markers=[ball])
