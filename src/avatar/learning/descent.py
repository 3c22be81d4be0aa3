"""The training loop: seeded, resumable, and keeping the weights that did best on the validation examples."""

import itertools
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from avatar.core.errors import AvatarError
from avatar.core.files.output import writing
from avatar.elbow.network import Layer
from avatar.learning.examples import Examples
from avatar.learning.losses import Loss

_AVERAGED = 2.0  # per epoch: the rate at which the average of the weights forgets
_WARM_UP = 0.03  # the share of the run over which the learning rate rises, before it falls to zero
# The second moment's memory is short, because runs are.
_ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.98,
    "eps": 1e-8,
    "fused": True,
    "amsgrad": False,
    "maximize": False,
}
_GAIN = 1.5  # of a new layer's variance, which hard-swish units then keep about steady
_LAST_LAYER = 0.05  # the share of that size with which the last layer starts
_PATIENCE = 60  # epochs without a better validation error after which training stops


class Point(NamedTuple):
    """The errors after one epoch: means, and the root mean squares that 2002 logged."""

    network: str
    epoch: int
    training: float
    validation: float
    training_rms: float
    validation_rms: float


@dataclass(frozen=True)
class Task:
    """What one network is trained on, and how.

    Attributes:
        examples: Makes an epoch's examples, from that epoch's own random numbers.
    """

    name: str
    start: list[Layer]
    loss: Loss
    examples: Callable[[np.random.Generator], Examples]
    validation: Examples
    epochs: int
    rate: float = 4e-3
    batch: int = 1024
    decay: float = 0.2
    sigmoid: bool = False


def fresh_layers(widths: Sequence[int], rng: np.random.Generator) -> list[Layer]:
    """Random layers, with a small last one so that training starts from the uncorrected guess."""
    layers = [
        ((rng.normal(size=(outputs, inputs)) * math.sqrt(_GAIN / inputs)).astype("f"), np.zeros(outputs, "f"))
        for inputs, outputs in itertools.pairwise(widths)
    ]
    layers[-1][0][:] *= _LAST_LAYER
    return layers


def as_module(layers: list[Layer], sigmoid: bool = False) -> nn.Sequential:
    """The torch network that computes what `elbow.network.run` does."""
    modules: list[nn.Module] = []
    for weight, bias in layers:
        linear = nn.Linear(weight.shape[1], len(bias))
        linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        modules += [linear, nn.Sigmoid() if sigmoid else nn.Hardswish()]
    return nn.Sequential(*modules[:-1])


def descend(
    task: Task, seed: int, checkpoint: Path | None, report: Callable[[Point], None]
) -> tuple[list[Layer], int]:
    """The best layers and their epoch. Each epoch is saved to `checkpoint`, from which a new run goes on."""
    run = _Run(task)
    if checkpoint and checkpoint.exists():
        try:
            run.load(checkpoint)
        except (
            safetensors.SafetensorError
        ):  # Cut short, as by a power failure. The seed repeats what it held.
            run = _Run(task)
    for point in run.curve:
        report(point)
    while len(run.curve) < task.epochs and len(run.curve) - run.best_epoch < _PATIENCE:
        run.epoch(np.random.default_rng([seed, len(run.curve)]))
        if checkpoint:
            run.save(checkpoint)
        report(run.curve[-1])
    arrays = [tensor.numpy() for tensor in run.best]
    return list(zip(arrays[::2], arrays[1::2], strict=True)), run.best_epoch


class _Run:
    def __init__(self, task: Task) -> None:
        self.task, self.module = task, as_module(task.start, task.sigmoid)
        self.weights: list[Tensor] = list(self.module.parameters())
        # `torch.optim.AdamW` would keep these, but it takes over a second to import torch's compiler.
        self.moments = {
            name: [torch.zeros_like(w) for w in self.weights] for name in ("exp_avg", "exp_avg_sq")
        }
        self.moments["step"] = [torch.zeros(()) for _ in self.weights]
        self.average = as_module(task.start, task.sigmoid).requires_grad_(False)
        self.curve: list[Point] = []
        self.best = [weight.detach().clone() for weight in self.weights]

    @property
    def best_epoch(self) -> int:
        return min(self.curve, key=lambda point: point.validation).epoch if self.curve else 0

    def epoch(self, rng: np.random.Generator) -> None:
        task, examples = self.task, self.task.examples(rng)
        inputs, targets = (torch.from_numpy(array) for array in examples)
        batches = torch.from_numpy(rng.permutation(len(inputs))).tensor_split(-(-len(inputs) // task.batch))
        errors = []
        for step, rows in enumerate(batches):
            done = (len(self.curve) + (step + 0.5) / len(batches)) / task.epochs
            rate = task.rate * min(done / _WARM_UP, 1.0 - done)
            errors.append(self._step(inputs.index_select(0, rows), targets.index_select(0, rows), rate))
            self._update_average(min(_AVERAGED / len(batches), 1.0))
        self._note(torch.cat(errors))

    def _step(self, inputs: Tensor, targets: Tensor, rate: float) -> Tensor:
        loss, errors = self.task.loss(inputs, self.module(inputs), targets)
        slopes = [slope.contiguous() for slope in torch.autograd.grad(loss, self.weights)]
        means, squares, steps = self.moments.values()
        with torch.no_grad():
            adamw(
                self.weights,
                slopes,
                means,
                squares,
                [],
                steps,
                lr=rate,
                weight_decay=self.task.decay,
                **_ADAM,
            )
        return errors.detach()

    @torch.no_grad()
    def _update_average(self, share: float) -> None:
        """The last steps' mean is better than any of them, so it is what is validated and kept."""
        for mean, weight in zip(self.average.parameters(), self.weights, strict=True):
            mean.lerp_(weight, share)

    @torch.no_grad()
    def _note(self, training: Tensor) -> None:
        inputs, targets = (torch.from_numpy(array) for array in self.task.validation)
        both = (training, self.task.loss(inputs, self.average(inputs), targets)[1])
        means, roots = [e.mean().item() for e in both], [e.square().mean().sqrt().item() for e in both]
        if not all(map(math.isfinite, means)):
            raise AvatarError("Training diverged. Look for bad values with `avatar data check`")
        self.curve.append(Point(self.task.name, len(self.curve) + 1, *means, *roots))
        if self.best_epoch == len(self.curve):
            self.best = [mean.clone() for mean in self.average.parameters()]

    def _tensors(self) -> dict[str, Tensor]:
        """All that the run has learnt, by name."""
        tensors: dict[str, Tensor] = {}
        for index, (weight, mean) in enumerate(zip(self.weights, self.average.parameters(), strict=True)):
            parts = {"now": weight, "mean": mean, "best": self.best[index]}
            parts |= {name: each[index] for name, each in self.moments.items()}
            tensors |= {f"{index}.{name}": tensor.detach() for name, tensor in parts.items()}
        return tensors

    def save(self, path: Path) -> None:
        with writing(path) as temporary:
            temporary.write_bytes(safetensors.torch.save(self._tensors(), {"curve": json.dumps(self.curve)}))

    def load(self, path: Path) -> None:
        with safetensors.safe_open(path, "pt") as file:
            self.curve = [Point(*point) for point in json.loads(file.metadata()["curve"])]
            for name, tensor in self._tensors().items():
                tensor.copy_(file.get_tensor(name))
