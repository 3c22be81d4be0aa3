"""Camera images, as pixels and as JPEG."""

from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

Pixels = NDArray[np.uint8]
"""`(height, width, 3)` red, green and blue, from the top left."""

_QUALITY = 92  # of 100: its loss is well under that of the video made from it


class Image(NamedTuple):
    """One camera's view at `time` seconds."""

    time: float
    rgb: Pixels
    jpeg: bytes


def to_jpeg(rgb: Pixels) -> bytes:
    """A JPEG file's bytes."""
    file = BytesIO()
    Pillow.fromarray(rgb).save(file, "jpeg", quality=_QUALITY)
    return file.getvalue()
