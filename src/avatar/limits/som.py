"""A self-organising map of unit quaternions, and the interpolations between its nodes.

Nodes are kept as the columns of a `(4, M)` single-precision array, so that the search vectorises.
"""

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import kernel, simd_kernel
from avatar.core.types import Array
from avatar.geometry import Quat
from avatar.geometry import quaternion as quat
from avatar.geometry.vector import TINY

Nodes = NDArray[np.float32]
WINNER, AVERAGE, WEIGHTED, GEOMETRIC = range(4)
EPOCHS = 20  # over which the neighbourhood shrinks from a quarter of the lattice
_LAST_WIDTH = 0.3  # of the neighbourhood, in lattice steps
_FAINTEST_PULL = 1e-30  # so that a node which wins nothing still has a mean
_SHEET = 1.5  # standard deviations that the first lattice spans each way
_SAME_NODE = 1e-18  # a squared distance, for dividing by when two nodes coincide
_INDEX = 0xFFFFFFFF  # the bits of a rank that hold its node


def as_nodes(quaternions: Array) -> Nodes:
    """Rows `(M, 4)` in the layout that the search needs."""
    return np.ascontiguousarray(quaternions.T, dtype=np.float32)


def train_som(samples: Array, side: int = 25, epochs: int = EPOCHS) -> Nodes:
    """Batch-train `side` by `side` nodes on unit quaternions `(N, 4)`.

    Each epoch moves a node to the mean of the samples that it and its lattice neighbours won, under a
    Gaussian whose width shrinks linearly. The mean is the main axis of the sum of `q q^T`, which is
    the same for q and -q.
    """
    nodes = _principal_sheet(samples, side)
    steps = np.subtract.outer(np.arange(side), np.arange(side))
    for width in np.linspace(side / 4, _LAST_WIDTH, epochs):
        pull = np.exp(-0.5 * (steps / width) ** 2) + _FAINTEST_PULL
        scatter = pull @ _scatter_by_winner(as_nodes(nodes), samples).reshape(side, side, 16)
        scatter = pull @ scatter.reshape(side, -1)
        nodes = np.linalg.eigh(scatter.reshape(-1, 4, 4))[1][..., -1]
    return as_nodes(nodes)


def _principal_sheet(samples: Array, side: int) -> Array:
    """A flat lattice through the mean, along the two directions of greatest spread."""
    variances, axes = np.linalg.eigh(samples.T @ samples / len(samples))
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-_SHEET, _SHEET, side)]), axis=-1).reshape(-1, 2)
    nodes = axes[:, 3] + (grid * np.sqrt(np.abs(variances[1:3]))) @ axes[:, 1:3].T
    return nodes / np.linalg.norm(nodes, axis=1, keepdims=True)


@kernel
def _scatter_by_winner(nodes: Nodes, samples: Array) -> Array:
    scatter = np.zeros((nodes.shape[1], 4, 4))
    for row in range(len(samples)):
        q = quat.load(samples[row], 0)
        winner = next_nearest(nodes, q, np.int64(-1)) & _INDEX
        for i in range(4):
            for j in range(4):
                scatter[winner, i, j] += q[i] * q[j]
    return scatter


@simd_kernel
def next_nearest(nodes: Nodes, q: Quat, after: np.int64) -> np.int64:
    """The rank of the node nearest `q` among those ranked above `after`; -1 admits them all.

    A rank holds the distance's bits above the node's index, so one integer minimum finds both.
    """
    x, y, z, w = np.float32(q[0]), np.float32(q[1]), np.float32(q[2]), np.float32(q[3])
    best = last = np.int64(0x7FFFFFFF << 32)
    for i in range(nodes.shape[1]):
        cosine = abs(x * nodes[0, i] + y * nodes[1, i] + z * nodes[2, i] + w * nodes[3, i])
        rank = np.int64(np.float32(abs(np.float32(1.0) - cosine)).view(np.int32)) << 32 | i
        best = min(best, rank if rank > after else last)
    return best


@kernel
def node_at(nodes: Nodes, rank: np.int64, near: Quat) -> Quat:
    """The node of that rank, with the sign that puts it nearer to `near`."""
    i = min(rank & _INDEX, nodes.shape[1] - 1)
    node = (
        np.float64(nodes[0, i]),
        np.float64(nodes[1, i]),
        np.float64(nodes[2, i]),
        np.float64(nodes[3, i]),
    )
    return quat.normalise(node if quat.dot(node, near) >= 0.0 else along(node, node, -2.0))


@kernel
def along(start: Quat, direction: Quat, k: float) -> Quat:
    """start + k direction, as four-vectors."""
    return (
        start[0] + k * direction[0],
        start[1] + k * direction[1],
        start[2] + k * direction[2],
        start[3] + k * direction[3],
    )


@kernel
def interpolate(nodes: Nodes, queries: Array, method: int, neighbours: int) -> Array:
    """The map's answer `(N, 4)` to each query, from the winner and the `neighbours` next nearest nodes."""
    answers = np.empty_like(queries)
    for row in range(len(queries)):
        q = quat.load(queries[row], 0)
        rank = next_nearest(nodes, q, np.int64(-1))
        answer = node_at(nodes, rank, q)
        total = _weight(answer, q, method)
        for _ in range(0 if method == WINNER else min(neighbours, nodes.shape[1] - 1)):
            rank = next_nearest(nodes, q, rank)
            node = node_at(nodes, rank, q)
            step = along(node, answer, -1.0)
            if method == GEOMETRIC:  # the point nearest the query on the way to this node
                share = quat.dot(along(q, answer, -quat.dot(q, answer)), step) / (
                    quat.dot(step, step) + _SAME_NODE
                )
                share = min(max(share / max(quat.dot(q, answer), TINY), 0.0), 1.0)
                answer = quat.normalise(along(answer, step, share))
            else:
                weight = _weight(node, q, method)
                total += weight
                answer = along(answer, step, weight / total)
        quat.store(answers[row], quat.normalise(answer), 0)
    return answers


@kernel
def _weight(node: Quat, q: Quat, method: int) -> float:
    gap = along(node, q, -1.0)
    return 1.0 / (np.sqrt(quat.dot(gap, gap)) + TINY) if method == WEIGHTED else 1.0
