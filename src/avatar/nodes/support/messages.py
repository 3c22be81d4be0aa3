"""Standard messages to and from arrays. Poses are `x y z qx qy qz qw`, and stamps whole nanoseconds."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from avatar.core.types import Array
from avatar.formats.bag.messages import NANOSECOND

_SPACE = 0.4  # letter heights: the width of a space, which RViz takes from a text's x scale


def to_seconds(stamp: int) -> float:
    """From nanoseconds."""
    return stamp * NANOSECOND


def to_nanoseconds(seconds: float) -> int:
    """From seconds."""
    return round(seconds / NANOSECOND)


def to_time(stamp: int) -> Time:
    """The message for a stamp."""
    return Time(sec=stamp // 10**9, nanosec=stamp % 10**9)


def from_time(time: Time) -> int:
    """The stamp in a message."""
    return time.sec * 10**9 + time.nanosec


def type_name(kind: type) -> str:
    """A message class's name in a bag, such as `sensor_msgs/msg/Joy`."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def to_point(position: ArrayLike) -> Point:
    """The message for a position."""
    return Point(**_named("xyz", position))


def to_pose(pose: ArrayLike) -> Pose:
    """The message for a pose."""
    values = np.asarray(pose)
    return Pose(position=to_point(values[:3]), orientation=Quaternion(**_named("xyzw", values[3:])))


def from_pose(message: Pose) -> Array:
    """The pose in a message."""
    return _joined(message.position, message.orientation)


def to_transform(stamp: int, parent: str, child: str, T_parent_child: ArrayLike) -> TransformStamped:
    """The message that places the frame `child` in the frame `parent`."""
    values = np.asarray(T_parent_child)
    return TransformStamped(
        header=Header(stamp=to_time(stamp), frame_id=parent),
        child_frame_id=child,
        transform=Transform(
            translation=Vector3(**_named("xyz", values[:3])),
            rotation=Quaternion(**_named("xyzw", values[3:])),
        ),
    )


def from_transform(message: TransformStamped) -> Array:
    """`T_parent_child`."""
    return _joined(message.transform.translation, message.transform.rotation)


def to_colour(colour: Sequence[float]) -> ColorRGBA:
    """The message for `r g b` or `r g b a`, each from 0 to 1."""
    return ColorRGBA(**_named("rgba", (*colour, 1.0)[:4]))


def marker(
    frame_id: str,
    ns: str,
    id: int,
    kind: int,
    scale: ArrayLike,
    colour: Sequence[float],
    *,
    pose: ArrayLike = (0, 0, 0, 0, 0, 0, 1),
    points: ArrayLike = (),
    text: str = "",
    locked: bool = True,
) -> Marker:
    """A marker that moves with its frame, if `locked`. `scale` is one number or three; `points` `(N, 3)`."""
    sizes = np.broadcast_to(scale, 3).astype(float)
    if kind == Marker.TEXT_VIEW_FACING:
        sizes[0] *= _SPACE
    return Marker(
        header=Header(frame_id=frame_id),
        ns=ns,
        id=id,
        type=kind,
        pose=to_pose(pose),
        scale=Vector3(**_named("xyz", sizes)),
        color=to_colour(colour),
        points=[to_point(point) for point in np.reshape(points, (-1, 3))],
        text=text.replace("°", " deg"),  # RViz's font lacks the sign
        frame_locked=locked,
    )


def _named(names: str, values: ArrayLike) -> dict[str, float]:
    return dict(zip(names, np.asarray(values, float).tolist(), strict=True))


def _joined(p: Point | Vector3, q: Quaternion) -> Array:
    return np.array((p.x, p.y, p.z, q.x, q.y, q.z, q.w))
