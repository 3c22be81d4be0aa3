"""Standard ROS messages to and from bytes. Frames have a faster way, in `formats.transforms`."""

from functools import cache
from typing import TYPE_CHECKING, Any

from avatar.core.errors import AvatarError

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

TF = "tf2_msgs/msg/TFMessage"
JOY = "sensor_msgs/msg/Joy"
STRING = "std_msgs/msg/String"
NANOSECOND = 1e-9


@cache
def typestore() -> "Typestore":
    """The definitions of the standard types, which are the same in every ROS 2 release that we support."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def serialise(kind: str, **fields: Any) -> bytes:
    """The bytes of a message of type `kind`. A nested message comes from `header` or `typestore`."""
    return bytes(typestore().serialize_cdr(typestore().types[kind](**fields), kind))


def deserialise(kind: str, data: bytes) -> Any:
    """The message of type `kind` in `data`."""
    try:
        return typestore().deserialize_cdr(data, kind)
    except Exception as error:  # The generated decoders raise whatever their indexing does.
        raise AvatarError(f"a {kind} message is damaged") from error


def ros2_name(kind: str) -> str:
    """What ROS 2 calls a ROS 1 type."""
    return TF if kind == "tf/tfMessage" else kind.replace("/", "/msg/")


def header(stamp: int, frame_id: str = "") -> object:
    """A `std_msgs/Header`. `stamp` is in nanoseconds."""
    types = typestore().types
    return types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), frame_id)
