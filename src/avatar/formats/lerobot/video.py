"""A camera's JPEG frames as an MP4 file."""

import sys
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from avatar.core.errors import AvatarError, require
from avatar.core.types import Array

CODEC, PIXEL_FORMAT = "h264", "yuv420p"

_ENCODER = "libx264"
# A key frame in every two, as LeRobot has it, since training reads frames at random.
_OPTIONS = {"preset": "ultrafast", "g": "2", "crf": "25"}
_SAMPLED_FRAMES, _SAMPLED_SIDE = 60, 24  # enough pixels for a colour's mean and spread


class Video(NamedTuple):
    """A video's size in pixels, and a `sample` `(N, 3)` of their colours from 0 to 1."""

    height: int
    width: int
    sample: Array


def check_encoder() -> None:
    """Raise with the install command unless videos can be written."""
    require("av", "A data set's video")
    import av

    if _ENCODER not in av.codecs_available:
        command = f"{sys.executable} -m pip install --force-reinstall --only-binary av av"
        raise AvatarError(f"This PyAV has no H.264 encoder. Install one that has with: {command}")


def write_video(path: Path, frames: Sequence[bytes], fps: int) -> Video:
    """Frame `i` is shown at `i / fps`. An odd width or height is scaled down by a pixel, as H.264 needs."""
    import av

    decoder: Any = av.CodecContext.create("mjpeg", "r")
    stride, sample = len(frames) // _SAMPLED_FRAMES + 1, []
    converter, sampler = (av.video.reformatter.VideoReformatter() for _ in range(2))
    with av.open(str(path), "w", "mp4") as file:
        stream: Any = file.add_stream(_ENCODER, fps, _OPTIONS)
        encoder = stream.codec_context
        for index, jpeg in enumerate(frames):
            try:
                (frame,) = decoder.decode(av.Packet(jpeg))
            except (av.FFmpegError, ValueError) as error:
                raise AvatarError(f"image {index} is not a whole JPEG") from error
            if not index:
                encoder.width, encoder.height = frame.width // 2 * 2, frame.height // 2 * 2
                encoder.pix_fmt, encoder.thread_count = PIXEL_FORMAT, 1
            if not index % stride:
                small = sampler.reformat(frame, _SAMPLED_SIDE, _SAMPLED_SIDE, "rgb24", interpolation="POINT")
                sample.append(small.to_ndarray())
            frame = converter.reformat(
                frame, encoder.width, encoder.height, PIXEL_FORMAT, dst_color_range="MPEG"
            )
            frame.pts, frame.time_base = index, Fraction(1, fps)
            frame.pict_type = av.video.frame.PictureType.NONE  # A JPEG's would force a key frame.
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        return Video(encoder.height, encoder.width, np.array(sample, float).reshape(-1, 3) / 255)
