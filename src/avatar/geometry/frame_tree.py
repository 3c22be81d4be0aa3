"""Where a TF tree puts a frame, for live transforms and recorded ones alike."""

from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry.poses import IDENTITY, compose, invert

_DEEPEST = 200  # frames: far more than any robot has in one chain


def chain(parents: Mapping[str, str], frame: str) -> list[str]:
    """`frame`, its parent and so on, up to the root."""
    frames = [frame]
    while frames[-1] in parents:
        if len(frames) > _DEEPEST:
            raise AvatarError(f"TF has a loop above {frame}, or is deeper than the limit of {_DEEPEST}")
        frames.append(parents[frames[-1]])
    return frames


def locate(
    parents: Mapping[str, str], in_parent: Callable[[str], Array], frame: str, base: str = ""
) -> Array | None:
    """`T_base_frame`, or None if they are not joined. With no `base`, the root is meant.

    `in_parent` gives a frame's `T_parent_frame` `(..., 7)`. Links above both frames are not asked for.
    """
    ups = chain(parents, frame)
    downs = chain(parents, base or ups[-1])
    common = next((name for name in ups if name in downs), None)
    if common is None:
        return None

    def in_common(frames: list[str]) -> Array:
        poses = [in_parent(name) for name in reversed(frames[: frames.index(common)])]
        return reduce(compose, poses) if poses else np.array(IDENTITY)

    return in_common(ups) if common == downs[0] else compose(invert(in_common(downs)), in_common(ups))
