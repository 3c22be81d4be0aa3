"""A small fully connected network, run on an input and its mirror image at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.jit import simd_kernel

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]
"""Weights `(outputs, inputs)` and biases `(outputs,)`."""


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
    """A network with working room of its own."""
    parameters = np.concatenate([part.ravel() for layer in layers for part in layer], dtype=np.float32)
    widths = np.array([layers[0][0].shape[1], *(len(bias) for _, bias in layers)], dtype=np.int64)
    return Network(parameters, widths, sigmoid, np.zeros((len(widths), 2, widths.max()), np.float32))


@simd_kernel
def run(network: Network) -> Floats:
    """The two rows of outputs for the two rows of inputs in `network.values[0]`."""
    parameters, widths, sigmoid, values = network
    start = 0
    for layer in range(1, len(widths)):
        inputs, outputs = widths[layer - 1], widths[layer]
        first, second, out = values[layer - 1, 0], values[layer - 1, 1], values[layer]
        biases = start + inputs * outputs
        weights = parameters[start:biases].reshape(outputs, inputs)
        for unit in range(outputs):
            a = b = parameters[biases + unit]
            for i in range(inputs):
                a += weights[unit, i] * first[i]
                b += weights[unit, i] * second[i]
            out[0, unit], out[1, unit] = a, b
        if layer < len(widths) - 1:
            _activate(out[0], outputs, sigmoid)
            _activate(out[1], outputs, sigmoid)
        start = biases + outputs
    return values[len(widths) - 1]


@simd_kernel
def _activate(row: Floats, count: int, sigmoid: bool) -> None:
    for i in range(count):
        if sigmoid:
            row[i] = 1.0 / (1.0 + np.exp(-row[i]))
        else:
            row[i] *= min(max(row[i] * np.float32(1 / 6) + np.float32(0.5), np.float32(0.0)), np.float32(1.0))
