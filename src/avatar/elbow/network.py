"""A small fully connected network, run on an input and its mirror image at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import simd_kernel

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]
"""Weights `(outputs, inputs)` and biases `(outputs,)`."""

_LINE = 16  # numbers in a cache line
_BLOCK = 8  # inputs taken at once


class Network(NamedTuple):
    """Layers packed for `run`.

    Attributes:
        parameters: Each layer's weights `(inputs, outputs)`, then its biases.
        widths: Of the input and of each layer.
        sigmoid: Whether hidden units are sigmoids, as in 2002, rather than hard-swish.
        values: Room for `run` to work in, `(layers + 1, 2, widest)`. The caller fills `values[0]`.
    """

    parameters: Floats
    widths: NDArray[np.int64]
    sigmoid: bool
    values: Floats

    def with_own_room(self) -> "Network":
        """The same parameters, for another user of them."""
        return self._replace(values=_aligned(*self.values.shape))


def pack(layers: Sequence[Layer], sigmoid: bool = False) -> Network:
    """A network with working room of its own. Zeros pad each row to whole cache lines, which is faster."""
    parts = [np.pad(part, [(0, -size % _LINE) for size in part.shape]) for layer in layers for part in layer]
    widths = np.array([parts[0].shape[1], *map(len, parts[1::2])], dtype=np.int64)
    parameters = _aligned(sum(part.size for part in parts))
    np.concatenate([part.T.ravel() for part in parts], out=parameters)
    return Network(parameters, widths, sigmoid, _aligned(len(widths), 2, int(widths.max())))


def _aligned(*shape: int) -> Floats:
    room = np.zeros(math.prod(shape) + _LINE, np.float32)
    return room[-room.ctypes.data // room.itemsize % _LINE :][: math.prod(shape)].reshape(shape)


@simd_kernel
def run(network: Network) -> None:
    """From the two rows of inputs in `network.values[0]` to those of outputs in `network.values[-1]`."""
    parameters, widths, sigmoid, values = network
    start = 0
    for layer in range(1, len(widths)):
        inputs, outputs = widths[layer - 1], widths[layer]
        end = start + inputs * outputs
        x, y, u, v = values[layer - 1, 0], values[layer - 1, 1], values[layer, 0], values[layer, 1]
        for j in range(outputs):
            u[j] = v[j] = parameters[end + j]
        weights = parameters[start:end].reshape(inputs, outputs)
        for i in range(0, inputs, _BLOCK):
            _accumulate(weights[i:], _block(x, i), _block(y, i), u, v)
        if layer < len(widths) - 1:
            _activate(u, outputs, sigmoid)
            _activate(v, outputs, sigmoid)
        start = end + outputs


@simd_kernel
def _block(row: Floats, i: int) -> tuple[np.float32, ...]:
    return (row[i], row[i + 1], row[i + 2], row[i + 3], row[i + 4], row[i + 5], row[i + 6], row[i + 7])


@simd_kernel
def _accumulate(
    weights: Floats, x: tuple[np.float32, ...], y: tuple[np.float32, ...], u: Floats, v: Floats
) -> None:
    """Add what a block of inputs gives each unit. The block stays in registers, and the units vectorise."""
    for j in range(weights.shape[1]):
        p, q = u[j], v[j]
        for k in range(_BLOCK):
            p, q = p + weights[k, j] * x[k], q + weights[k, j] * y[k]
        u[j], v[j] = p, q


@simd_kernel
def _activate(row: Floats, count: int, sigmoid: bool) -> None:
    for i in range(count):
        if sigmoid:
            row[i] = 1.0 / (1.0 + np.exp(-row[i]))
        else:
            row[i] *= min(max(row[i] * np.float32(1 / 6) + np.float32(0.5), np.float32(0.0)), np.float32(1.0))
