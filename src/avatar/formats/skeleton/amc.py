"""AMC, the motion of Acclaim motion capture: numbered frames, each with a line for every bone."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import LARGEST, MAX_LINE, Block, number, open_text, text_blocks
from avatar.core.types import Array, PathName
from avatar.formats.skeleton.asf import Asf, read_asf, skeleton_for
from avatar.formats.skeleton.clip import Clip, clips, to_radians

RATE = 120.0
"""Frames per second, which the format seldom states. CMU and HDM05 both use this."""
_FRAME_NUMBER = re.compile(r"\n[ \t]*\d+[ \t]*(?=\n)")


def read_amc(path: PathName) -> Iterator[Clip]:
    """Read the motion a stretch at a time, on the skeleton beside it."""
    with open_text(path) as file:
        asf = read_asf(skeleton_for(Path(path)))
        blocks = _frame_blocks(path, text_blocks(path, file))
        line, (head, *frames) = next(blocks)
        line += head.count("\n") + 1
        if not frames and (later := next(blocks, None)):
            line, frames = later
        if not frames:
            raise FileError(path, "is not AMC: it has no numbered frames")
        stated = re.search(r":samples-per-second\s+([1-9][\d.]*)", head)
        period = 1 / (number(path, stated[1], None) if stated else RATE)
        bones = _bones(path, frames[0], line, asf)
        for block in chain([(line, frames)], blocks):
            channels = _channels(path, *block, bones, asf)
            if ":degrees" in head or (asf.degrees and ":radians" not in head):
                to_radians(channels, asf.joints)
            yield from clips(Clip(path, asf.joints, channels, period, asf.unit))


def _frame_blocks(path: PathName, blocks: Iterable[Block]) -> Iterator[tuple[int, list[str]]]:
    """The text between frame numbers, after the line of the first number. The header comes first, at 0."""
    line, unfinished = 0, "\n"
    for _, text in blocks:
        *frames, unfinished = _FRAME_NUMBER.split(unfinished + re.sub(r"#.*", "", text.lower()))
        if frames:
            yield line, frames
            line += "\n".join(frames).count("\n") + 1
        if len(unfinished) > MAX_LINE:
            raise FileError(path, "is not AMC from here on: it has no more numbered frames", line or 1)
    yield line, [unfinished]


def _bones(path: PathName, frame: str, line: int, asf: Asf) -> list[str]:
    """The bones of one frame, which starts at `line`, having checked every word."""
    names = []
    for at, row in enumerate(frame.split("\n"), line):
        for name, *words in filter(None, [row.split()]):
            if name not in asf.columns:
                raise FileError(path, f"its skeleton has no bone {name[:40]}", at)
            if name in names:
                raise FileError(path, f"{name} is given twice in one frame", at)
            if len([number(path, word, at) for word in words]) != len(asf.columns[name]):
                raise FileError(path, f"{name} needs {len(asf.columns[name])} numbers", at)
            names.append(name)
    return names


def _channels(path: PathName, line: int, frames: list[str], bones: list[str], asf: Asf) -> Array:
    """`(len(frames), columns)`. Every frame must list `bones`, in that order."""
    fields = [
        [(name, f"U{len(name) + 1}"), (f"{name} values", float, (len(asf.columns[name]),))] for name in bones
    ]
    rows = [frame.replace("\n", " ").replace(",", ".") for frame in frames]
    if all(map(str.strip, rows)):
        with suppress(ValueError):
            table = np.loadtxt(rows, np.dtype(list(chain(*fields))), ndmin=1)
            channels = np.zeros((len(frames), sum(map(len, asf.columns.values()))))
            for name in bones:
                channels[:, asf.columns[name]] = table[f"{name} values"]
            if all((table[name] == name).all() for name in bones) and (np.abs(channels) < LARGEST).all():
                return channels
    for frame in frames:
        if _bones(path, frame, line, asf) != bones or not bones:
            break
        line += frame.count("\n") + 1
    raise FileError(path, "this frame is cut short, or does not list the same bones as the first", line)
