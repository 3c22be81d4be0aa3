"""Any ROS image as a small JPEG, to be looked at and not kept."""

from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image as Pillow

from avatar.core.errors import AvatarError
from avatar.formats.bag.images import pixels_of
from avatar.formats.image import Pixels, to_jpeg

_LARGEST = (640, 640)  # pixels: about what a headset resolves of the board's picture
_BRIGHTEST = 99  # the percentile of a depth image that is drawn white, so that a few far points do not set it
_DEPTH_HEADER = 12  # bytes that `compressedDepth` puts before its PNG
_PLAIN = {"8UC1": "u1", "mono16": "u2", "16UC1": "u2", "16SC1": "i2", "32FC1": "f4", "64FC1": "f8"}
# Where the first brightness, the blue and the red difference are among a pair of pixels' four bytes.
_YUV = {"yuv422": (1, 0, 2), "uyvy": (1, 0, 2), "yuv422_yuy2": (0, 1, 3), "yuyv": (0, 1, 3)}


def preview_of(message: Any) -> bytes:
    """A `sensor_msgs/Image` or `CompressedImage`: colour, YUV, or in grey anything with one value a pixel."""
    try:
        image = Pillow.fromarray(_pixels(message))
        image.thumbnail(_LARGEST, Pillow.Resampling.BILINEAR)
        return to_jpeg(np.asarray(image))
    except (
        ValueError,
        TypeError,
        IndexError,
        OverflowError,
        OSError,
        Pillow.DecompressionBombError,
    ) as error:
        raise AvatarError(f"an image is damaged: {error}") from error


def _pixels(message: Any) -> Pixels:
    if "compressedDepth" in getattr(message, "format", ""):
        return _grey(np.asarray(Pillow.open(BytesIO(bytes(message.data)[_DEPTH_HEADER:]), formats=("PNG",))))
    encoding = getattr(message, "encoding", "")
    if encoding in _YUV:
        pairs, (bright, blue, red) = _values(message, "u1", 2), _YUV[encoding]
        planes = [pairs[:, bright::2], *(pairs[:, place::4].repeat(2, axis=1) for place in (blue, red))]
        return np.asarray(Pillow.merge("YCbCr", list(map(Pillow.fromarray, planes))).convert("RGB"))
    if encoding.startswith("bayer_"):
        return _grey(_values(message, "u2" if encoding.endswith("16") else "u1")[::2, ::2])  # one colour's
    return _grey(_values(message, _PLAIN[encoding])) if encoding in _PLAIN else pixels_of(message)


def _values(message: Any, kind: str, channels: int = 1) -> np.ndarray:
    """`(height, width * channels)`."""
    number = np.dtype(f"{'>' if message.is_bigendian else '<'}{kind}")
    shape, strides = (message.height, message.width * channels), (message.step, number.itemsize)
    return np.ndarray(shape, number, bytes(message.data), strides=strides)


def _grey(values: np.ndarray) -> Pixels:
    known = np.where(np.isfinite(values), values, 0).astype(np.float32)
    white = np.percentile(known[::4, ::4], _BRIGHTEST) or 1
    return (255 * np.clip(known / white, 0, 1)).astype(np.uint8)
