"""A small fully connected network, run on an input and its mirror image at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.jit import simd_kernel

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]
"""Weights `(outputs, inputs)` and biases `(outputs,)`."""

_LINE = 16  # numbers in a cache line


class Network(NamedTuple):
    """Layers packed for `run`.

    Attributes:
        parameters: Each layer's weights, then its biases.
        widths: Of the input and of each layer.
        sigmoid: Whether hidden units are sigmoids, as in 2002, rather than hard-swish.
        values: Room for `run` to work in, `(layers + 1, 2, widest)`. The caller fills `values[0]`.
    """

    parameters: Floats
    widths: NDArray[np.int64]
    sigmoid: bool
    values: Floats


def pack(layers: Sequence[Layer], sigmoid: bool = False) -> Network:
    """A network with working room of its own. Zeros pad each row to whole cache lines, which is faster."""
    parts = [np.pad(part, [(0, -size % _LINE) for size in part.shape]) for layer in layers for part in layer]
    widths = np.array([parts[0].shape[1], *map(len, parts[1::2])], dtype=np.int64)
    parameters = _aligned(sum(part.size for part in parts))
    np.concatenate([part.ravel() for part in parts], out=parameters)
    return Network(parameters, widths, sigmoid, _aligned(len(widths), 2, int(widths.max())))


def _aligned(*shape: int) -> Floats:
    room = np.zeros(math.prod(shape) + _LINE, np.float32)
    return room[-room.ctypes.data // room.itemsize % _LINE :][: math.prod(shape)].reshape(shape)


@simd_kernel
def run(network: Network) -> Floats:
    """The two rows of outputs for the two rows of inputs in `network.values[0]`."""
    parameters, widths, sigmoid, values = network
    start = 0
    for layer in range(1, len(widths)):
        inputs, outputs = widths[layer - 1], widths[layer]
        x, y, out = values[layer - 1, 0], values[layer - 1, 1], values[layer]
        end = start + inputs * outputs
        weights, biases = parameters[start:end].reshape(outputs, inputs), parameters[end : end + outputs]
        for j in range(0, outputs, 2):  # two units at a time, so that each input is read half as often
            x0 = y0 = biases[j]
            x1 = y1 = biases[j + 1]
            for i in range(inputs):
                x0, y0 = x0 + weights[j, i] * x[i], y0 + weights[j, i] * y[i]
                x1, y1 = x1 + weights[j + 1, i] * x[i], y1 + weights[j + 1, i] * y[i]
            out[0, j], out[1, j], out[0, j + 1], out[1, j + 1] = x0, y0, x1, y1
        if layer < len(widths) - 1:
            _activate(out[0], outputs, sigmoid)
            _activate(out[1], outputs, sigmoid)
        start = end + outputs
    return values[len(widths) - 1]


@simd_kernel
def _activate(row: Floats, count: int, sigmoid: bool) -> None:
    for i in range(count):
        if sigmoid:
            row[i] = 1.0 / (1.0 + np.exp(-row[i]))
        else:
            row[i] *= min(max(row[i] * np.float32(1 / 6) + np.float32(0.5), np.float32(0.0)), np.float32(1.0))
