"""A learnt limit, and its file."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.tensors import TensorFormat
from avatar.core.types import Array, PathName
from avatar.geometry.vector import TINY
from avatar.limits import boundary, som
from avatar.limits.sphere import angle_between, spread_evenly

VERSION = 1
Method = Literal["winner", "average", "weighted", "geometric", "boundary"]
METHODS: tuple[Method, ...] = get_args(Method)
KINDS = ("shoulder", "wrist", "neck")
"""The avatar's joints for which a map can be made."""

_FILE = TensorFormat("avatar-limit-map", VERSION, "a limit map", "avatar limits learn", largest=4)
_FEWEST_SAMPLES = 30
_LARGEST_SIDE = 200
_VOLUME_PROBES = 400_000  # enough for the two decimals of a percentage
# What a sound file keeps to. Each is far beyond what learning gives.
_MOST_FACES, _STEEPEST = 256, 1e9
_SINGLE_ROUNDING = 1e-4  # of a stored point's length
_CHECKED_SEEDS, _ON_BOUNDARY = 64, 0.05  # F at this many seeds must be this near zero


@dataclass(frozen=True, eq=False)
class Limit:
    """The orientations that a joint can reach. Queries are quaternions `(..., 4)`, `x y z w`.

    Attributes:
        nodes: `(4, M)` the self-organising map, row after row of its lattice.
        faces: `(K, 4, 4)` the boundary: q is valid if `sum_k exp(q^T A_k q) <= 1`.
        seeds: `(4, S)` points of the boundary, from which the search for the nearest one starts.
        kind: One of `KINDS` if the map was learnt for that joint of the avatar, and otherwise empty.
        samples: How many samples it was learnt from.
        dropped: How many of those were left out as bad frames, or trimmed.
    """

    nodes: som.Nodes
    faces: Array
    seeds: som.Nodes
    kind: str = ""
    samples: int = 0
    dropped: int = 0

    def contains(self, quaternions: ArrayLike) -> NDArray[np.bool_]:
        """Whether each orientation is valid. NaN is not."""
        rows = _unit_rows(quaternions)
        return (boundary.levels(self.faces, rows) <= 0).reshape(np.shape(quaternions)[:-1])

    def correct(self, quaternions: ArrayLike, method: Method = "boundary", neighbours: int = 2) -> Array:
        """The nearest valid orientations, each with its query's sign. NaN passes through.

        `boundary` leaves valid ones as they are. The other methods answer from the map's winning node and
        the `neighbours` next nearest, and so move every query.
        """
        if method not in METHODS:
            raise AvatarError(f"There is no method {method!r}. The methods are {', '.join(METHODS)}")
        rows = _unit_rows(quaternions)
        if method == "boundary":
            answers = boundary.project(self.faces, self.seeds, rows, True)
        else:
            answers = som.interpolate(self.nodes, rows, METHODS.index(method), neighbours)
            answers[np.isnan(rows[:, 0])] = np.nan
        return answers.reshape(np.shape(quaternions))

    def distance(self, quaternions: ArrayLike) -> Array:
        """Radians from each orientation to the boundary: positive outside, negative inside."""
        rows = _unit_rows(quaternions)
        angles = angle_between(rows, boundary.project(self.faces, self.seeds, rows, False))
        return np.copysign(angles, boundary.levels(self.faces, rows)).reshape(np.shape(quaternions)[:-1])

    def volume(self) -> float:
        """The share of all orientations that is valid."""
        return float(self.contains(spread_evenly(_VOLUME_PROBES)).mean())

    def save(self, path: PathName) -> None:
        """Write the map, whole or not at all."""
        arrays: dict[str, np.ndarray] = {"nodes": self.nodes, "faces": self.faces, "seeds": self.seeds}
        _FILE.write(path, arrays, kind=self.kind, samples=self.samples, dropped=self.dropped)

    @classmethod
    def load(cls, path: PathName) -> "Limit":
        """Read a map. Its shapes are checked here, because the kernels trust them."""
        with _FILE.reading(path) as (array, about):
            nodes, faces, seeds = map(array, ("nodes", "faces", "seeds"))
            limit = cls(nodes, faces, seeds, about["kind"], int(about["samples"]), int(about["dropped"]))
        if not limit._is_sound():
            raise FileError(path, "the limit map is damaged")
        return limit

    def _is_sound(self) -> bool:
        points = all(
            a.dtype == np.float32
            and a.ndim == 2
            and len(a) == 4
            and a.size
            and np.isfinite(a).all()
            and np.allclose(np.hypot.reduce(a), 1, atol=_SINGLE_ROUNDING)
            for a in (self.nodes, self.seeds)
        )
        faces = (
            self.faces.dtype == float
            and self.faces.shape[1:] == (4, 4)
            and 0 < len(self.faces) <= _MOST_FACES
        )
        known = self.kind in ("", *KINDS)
        if not (points and faces and known and np.abs(self.faces).max() < _STEEPEST):
            return False
        seeds = self.seeds[:, :: self.seeds.shape[1] // _CHECKED_SEEDS + 1]
        levels = np.logaddexp.reduce(np.sum(self.faces @ seeds * seeds, axis=1))
        return np.allclose(self.faces, self.faces.swapaxes(1, 2)) and np.allclose(
            levels, 0, atol=_ON_BOUNDARY
        )


def learn_limit(
    quaternions: ArrayLike, *, margin: float = 0.0, trim: float = 0.0, side: int = 25, kind: str = ""
) -> Limit:
    """Learn the range that `quaternions` `(N, 4)` fill. Rows of NaN are skipped.

    Args:
        quaternions: Valid orientations. Keep a recording's frames in their order.
        margin: Radians by which to widen the range on every side.
        trim: The share of the samples to leave out, rarest first. Bad frames are left out anyway.
        side: The self-organising map has `side` by `side` nodes.
        kind: The avatar's joint that the map is for, if any.
    """
    from avatar.limits.fit import fit_boundary  # SciPy is slow to import, and only learning needs it
    from avatar.limits.surface import find_surface

    samples = _unit_rows(quaternions)
    samples = samples[np.isfinite(samples[:, 0])]
    if len(samples) < _FEWEST_SAMPLES:
        raise AvatarError(
            f"a limit needs at least {_FEWEST_SAMPLES} orientations, and there are {len(samples)}"
        )
    if not (0 <= margin <= math.pi / 4 and 0 <= trim <= 0.5 and 2 <= side <= _LARGEST_SIDE):
        raise AvatarError(f"margin may be 0 to 45 degrees, trim 0 to 0.5, and side 2 to {_LARGEST_SIDE}")
    if kind not in ("", *KINDS):
        raise AvatarError(f"There is no kind of joint {kind!r}. The kinds are {', '.join(KINDS)}")
    surface = find_surface(samples, margin, trim)
    nodes = som.train_som(samples[surface.kept], side)
    with threadpool_limits(1):  # NumPy's and SciPy's BLAS threads fight, and take six times as long
        faces = fit_boundary(surface)
    return Limit(nodes, *faces, kind, len(samples), int(np.sum(~surface.kept)))


def _unit_rows(quaternions: ArrayLike) -> Array:
    """A copy `(N, 4)` at unit length. A row that is not finite, or has no length, becomes NaN."""
    rows = np.asarray(quaternions, dtype=float)
    if rows.shape[-1:] != (4,):
        raise AvatarError(f"Expected quaternions x y z w along the last axis, but the shape is {rows.shape}")
    rows = rows.reshape(-1, 4)
    lengths = np.sqrt(np.einsum("ni,ni->n", rows, rows))
    lengths[np.abs(lengths - 1) < TINY] = 1.0  # so that a valid query comes back bit for bit
    lengths[(lengths == 0) | np.isinf(lengths)] = np.nan
    return np.divide(rows, lengths[:, None], order="C")
