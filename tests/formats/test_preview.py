from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from avatar.core.errors import AvatarError
from avatar.formats.bag.preview import preview_of

HALVES = np.repeat([[1, 2]], 16, axis=1).repeat(16, axis=0)  # the right half is twice the left


def raw(encoding, values, width=32, padding=0):
    rows = np.pad(np.ascontiguousarray(values).view("u1").reshape(len(values), -1), ((0, 0), (0, padding)))
    size = {"height": len(rows), "width": width, "step": rows.shape[1]}
    return SimpleNamespace(
        encoding=encoding, is_bigendian=values.dtype.byteorder == ">", data=rows.tobytes(), **size
    )


def shown(message):
    return np.asarray(Image.open(BytesIO(preview_of(message))).convert("RGB")).astype(int)


@pytest.mark.parametrize(
    ("encoding", "kind", "unit"),
    [("16UC1", "<u2", 900), ("mono16", ">u2", 900), ("32FC1", "<f4", 0.7), ("bayer_rggb8", "u1", 50)],
)
def test_one_value_a_pixel_is_grey(encoding, kind, unit):
    values = (unit * HALVES).astype(kind)
    values[8, 0] = np.nan if encoding == "32FC1" else 0
    assert shown(raw(encoding, values, padding=8))[0, [2, -2], 0] == pytest.approx([128, 255], abs=6)


@pytest.mark.parametrize(
    ("encoding", "red"),
    [("yuv422", (85, 76, 255, 76)), ("yuv422_yuy2", (76, 85, 76, 255)), ("bgra8", (0, 0, 255, 9))],
)
def test_red_stays_red(encoding, red):
    message = raw(encoding, np.tile(np.array(red, "u1"), (8, 16)), 16 if encoding == "bgra8" else 32)
    assert shown(message)[4, 4] == pytest.approx((255, 0, 0), abs=6)


def test_compressed_depth_is_shown_and_a_large_image_is_shrunk():
    file = BytesIO()
    Image.fromarray((900 * HALVES).astype("u2").repeat(40, axis=1)).save(file, "png")
    image = shown(SimpleNamespace(format="16UC1; compressedDepth png", data=bytes(12) + file.getvalue()))
    assert (image.shape[1], *image[0, [2, -2], 0]) == pytest.approx((640, 128, 255), abs=6)


@pytest.mark.parametrize("encoding", ["16UC1", "yuv422", "rgb8", "unheard of"])
@pytest.mark.parametrize("change", [{"data": b"short"}, {"width": 0}, {"height": 2**31}])
def test_a_bad_image_is_refused(encoding, change):
    with pytest.raises(AvatarError, match="an image is"):
        preview_of(SimpleNamespace(**vars(raw(encoding, np.zeros((4, 96), "u1"))) | change))
