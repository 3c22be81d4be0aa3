"""The stamped poses in other software's messages, straight from their bytes, with no objects made."""

import struct
from collections.abc import Iterator

from avatar.core.errors import AvatarError
from avatar.formats.bag.messages import TF

FRAME_NAMES = {
    "geometry_msgs/msg/PoseStamped": 1,
    "geometry_msgs/msg/PoseWithCovarianceStamped": 1,
    "geometry_msgs/msg/TransformStamped": 2,
    "nav_msgs/msg/Odometry": 2,
    TF: 2,
}
"""By type, how many names of frames lie between the stamp and the pose."""

_WORD, _DOUBLE = 4, 8  # Bytes.
_LAYOUTS = {order: [struct.Struct(order + fields) for fields in ("I", "iI", "7d")] for order in "<>"}


def stamped_poses(kind: str, data: bytes, ros1: bool) -> Iterator[tuple[int, list[bytes], tuple[float, ...]]]:
    """Each pose `x y z qx qy qz qw` of a message, after its nanoseconds and its parent's and child's names.

    ROS 1 packs the fields, and puts a number before each stamp. ROS 2 starts with four bytes that give the
    byte order, and aligns each field to its size from there.
    """
    length, stamp, pose = _LAYOUTS["<" if ros1 or data[1:2] == b"\1" else ">"]
    at, count = 0 if ros1 else _WORD, 1
    try:
        if kind == TF:
            (count,), at = length.unpack_from(data, at), at + _WORD
        for _ in range(count):
            seconds, nanoseconds = stamp.unpack_from(data, at := at + _WORD * ros1)
            at, names = at + stamp.size, []
            for _ in range(FRAME_NAMES[kind]):
                start = at + _WORD
                at = start + length.unpack_from(data, at)[0]
                names.append(data[start:at])
                at += 0 if ros1 else -at % _WORD
            at += 0 if ros1 else (_WORD - at) % _DOUBLE
            yield seconds * 10**9 + nanoseconds, names, pose.unpack_from(data, at)
            at += pose.size
    except struct.error:
        raise AvatarError(f"a {kind} message is damaged") from None
