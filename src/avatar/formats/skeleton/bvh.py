"""BVH: a joint hierarchy, then one line of channels for each frame."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import number, number_blocks, open_text, text_blocks
from avatar.core.types import Array, PathName
from avatar.formats.skeleton.clip import MAX_CHANNELS, MAX_JOINTS, Clip, SkeletonJoint, clips, to_radians

_MOTION = re.compile(r"(?im)^[ \t]*MOTION\s+Frames[\s:]*(\d{1,12})\s+Frame\s*Time[\s:]*([^\s:]+)")
_SHORTEST_PERIOD = 1e-5  # Seconds. No capture is faster.
_LONG_BONES = 3  # The third longest offset is a limb's: limbs come in pairs, and two places may be longer.
_ROOT = re.compile(r"(?im)^[ \t]*ROOT\b")
_CHANNEL = re.compile(r"(?i)([xyz])(rotation|position|scale)")


def read_bvh(path: PathName) -> Iterator[Clip]:
    """Read the skeleton, and its motion a stretch at a time."""
    with open_text(path) as file:
        blocks = text_blocks(path, file)
        _, text = next(blocks, (1, ""))
        if not (motion := _MOTION.search(text)):
            if _ROOT.search(text) and next(blocks, None):
                raise FileError(path, "its skeleton is larger than the limit of 2 MiB")
            raise FileError(path, "is not BVH: it has no MOTION line followed by Frames and Frame Time")
        try:
            joints, width = _hierarchy(text[: motion.start()])
        except FileError as error:
            raise FileError(path, error.cause, error.line) from None
        line = text.count("\n", 0, motion.end()) + 1
        period = number(path, motion[2], line)
        if not _SHORTEST_PERIOD <= period <= 1:
            raise FileError(path, f"Frame Time is {period:g}, but must be the seconds between frames", line)
        rows = number_blocks(path, chain([(line, text[motion.end() :])], blocks), width)
        opening, origins, count = next(rows), np.zeros(width), 0
        lengths = sorted(math.hypot(*joint.offset) for joint in joints if joint.parent >= 0)
        limb = min(lengths[-_LONG_BONES:], default=0.0)
        skeleton = tuple(_with_shifts(joint, opening, origins, limb) for joint in joints)
        for channels in chain([opening], rows):
            to_radians(channels, joints)
            count += len(channels)
            yield from clips(Clip(path, skeleton, channels + origins, period))
    if count < int(motion[1]) - 1:  # Some exporters count one too many.
        raise FileError(path, f"is cut short: it declares {motion[1]} frames but has {count}")


@lru_cache(maxsize=4)  # A person's clips share one.
def _hierarchy(text: str) -> tuple[tuple[SkeletonJoint, ...], int]:
    """The joints, end sites included, and the number of channels. Its errors name no file."""
    joints: list[SkeletonJoint] = []
    open_joints, width, path = [-1], 0, ""
    for line, row in enumerate(text.split("\n"), 1):
        for keyword, *words in filter(None, map(str.split, re.split(r"([{}])", row))):
            keyword, current = keyword.upper(), open_joints[-1]
            if keyword in ("ROOT", "JOINT", "END"):
                if len(joints) == MAX_JOINTS:
                    raise FileError(path, f"has more than the limit of {MAX_JOINTS} joints", line)
                joints.append(
                    SkeletonJoint("" if keyword == "END" else " ".join(words), current, (0.0, 0.0, 0.0))
                )
            elif keyword == "{" and len(joints) - 1 > current:
                open_joints.append(len(joints) - 1)
            elif keyword == "}" and current >= 0:
                open_joints.pop()
            elif keyword == "OFFSET" and current >= 0 and len(words) == 3:
                joints[current] = replace(joints[current], offset=tuple(number(path, w, line) for w in words))
            elif keyword == "CHANNELS" and current >= 0 and words[:1] == [str(len(words) - 1)]:
                joints[current] = _with_channels(path, line, joints[current], words[1:], width)
                width += len(words) - 1
            elif joints and not keyword.startswith(("#", "//")):
                raise FileError(path, f"cannot make sense of {row.strip()[:60]!r}", line)
    if not width or len(open_joints) > 1:
        raise FileError(path, "its HIERARCHY has no channels, or a brace that is never closed")
    return tuple(joints), width


def _with_channels(
    path: PathName, line: int, joint: SkeletonJoint, words: list[str], first: int
) -> SkeletonJoint:
    found: dict[str, list[tuple[int, int]]] = {"rotation": [], "position": [], "scale": []}
    if len(words) > MAX_CHANNELS:
        raise FileError(path, f"a joint has more than {MAX_CHANNELS} channels", line)
    for column, word in enumerate(words, first):
        if not (match := _CHANNEL.fullmatch(word)):
            raise FileError(path, f"unknown channel {word[:40]!r}", line)
        found[match[2].lower()].append(("xyz".index(match[1].lower()), column))
    return replace(joint, turns=tuple(found["rotation"]), shifts=tuple(found["position"]))


def _with_shifts(joint: SkeletonJoint, channels: Array, origins: Array, limb: float) -> SkeletonJoint:
    """Settle what position channels mean: most exporters write the whole offset, some a change to it.

    A change starts out far shorter than the bone. An offset longer than a `limb` is no bone but a place in
    the room, which says nothing of its channels. For a change, the offset goes into `origins`, which is
    then to be added to each row of channels.
    """
    if joint.parent < 0 or not joint.shifts:
        return joint
    axes, columns = map(list, zip(*joint.shifts, strict=True))
    offset, usual = np.array(joint.offset), np.median(channels[:, columns], axis=0)
    bone = math.hypot(*offset[axes])
    shortest = np.linalg.norm([usual, channels[0, columns] if bone > limb else usual], axis=1).min()
    if shortest < 0.5 * min(bone, limb):
        origins[columns] = offset[axes]
    elif not offset.any():
        offset[axes] = channels[0, columns]
    return replace(joint, offset=tuple(offset.tolist()))
