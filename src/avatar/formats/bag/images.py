"""ROS image messages, raw or compressed, as JPEG."""

from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image as Pillow

from avatar.core.errors import AvatarError
from avatar.formats.image import Pixels, to_jpeg

JPEG_FORMAT = "rgb8; jpeg compressed bgr8"
"""What `image_transport` calls a colour JPEG."""

_JPEG = b"\xff\xd8"
# Each of ROS's encodings as Pillow's mode and its raw layout.
_LAYOUTS = {
    "rgb8": ("RGB", "RGB"),
    "bgr8": ("RGB", "BGR"),
    "rgba8": ("RGB", "RGBX"),
    "bgra8": ("RGB", "BGRX"),
    "mono8": ("L", "L"),
}


def pixels_of(message: Any) -> Pixels:
    """The colours of a `sensor_msgs/Image` or `CompressedImage`."""
    try:
        if hasattr(message, "format"):
            return np.asarray(Pillow.open(BytesIO(message.data), formats=("JPEG", "PNG")).convert("RGB"))
        if message.encoding not in _LAYOUTS:
            known = ", ".join(_LAYOUTS)
            raise AvatarError(f"an image is in {message.encoding}; use {known}, or the compressed topic")
        mode, layout = _LAYOUTS[message.encoding]
        size = message.width, message.height
        return np.asarray(
            Pillow.frombytes(mode, size, bytes(message.data), "raw", layout, message.step).convert("RGB")
        )
    except (OSError, ValueError, MemoryError, Pillow.DecompressionBombError) as error:
        raise AvatarError(f"an image is damaged: {error}") from error


def jpeg_of(message: Any) -> bytes:
    """A `sensor_msgs/Image` or `CompressedImage` as a JPEG file's bytes, unchanged if it is one."""
    if hasattr(message, "format") and bytes(message.data[: len(_JPEG)]) == _JPEG:
        return bytes(message.data)
    return to_jpeg(pixels_of(message))
