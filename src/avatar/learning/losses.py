"""How wrong each network is. A loss gives what to minimise, and each row's error for people to read."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avatar.elbow.features import FINGERS, SPREAD_UNIT
from avatar.learning.examples import FOREARM, LENGTH, SHIFT

Loss = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""From inputs, outputs and targets."""

_TAILS = 6.0  # degrees of freedom of the Student t that the uncertainty is fitted with


def arm_loss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The elbow's error in cm, with a little of the shoulder's and of how badly the uncertainty fits."""
    miss = elbow_miss(inputs, outputs, targets)
    error = 100.0 * miss.norm(dim=1)
    shoulder = torch.where(targets[:, SHIFT].isnan(), 0.0, outputs[:, 3:6] - targets[:, SHIFT]).norm(dim=1)
    surprise = 0.5 * (_TAILS + 3.0) * torch.log1p(squared_sigmas(outputs, miss.detach()) / _TAILS)
    return (error + shoulder + 0.1 * (surprise + outputs[:, 6:9].sum(dim=1))).mean(), error


def elbow_miss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
    """From the true elbow to the predicted one, in metres."""
    forearm = normalize(outputs[:, :3] - inputs[:, FINGERS : FINGERS + 3], dim=1)
    return forearm * targets[:, LENGTH] - targets[:, FOREARM]


def squared_sigmas(outputs: Tensor, miss: Tensor) -> Tensor:
    """The squared Mahalanobis length of `miss` under the uncertainty that `outputs` state."""
    x, y, z = miss.unbind(dim=1)
    yx, zx, zy = outputs[:, 9:12].unbind(dim=1)
    y = y - yx * x
    sheared = torch.stack([x, y, z - zx * x - zy * y], dim=1)
    return (sheared / (SPREAD_UNIT * outputs[:, 6:9].exp())).square().sum(dim=1)


def torso_loss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The shoulders' error in cm for an average body, with a little of the lean's."""
    origin, left, up = (outputs - targets).split(3, dim=1)
    error = 55.0 * 0.5 * ((origin + 0.35 * left).norm(dim=1) + (origin - 0.35 * left).norm(dim=1))
    return (error + 8.0 * up.norm(dim=1)).mean(), error


def classic_loss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The squared error of pitch and yaw, as in 2002. The error to read is in degrees."""
    squared = (outputs - targets).square().sum(dim=1)
    return 10.0 * squared.mean(), squared.detach().sqrt().rad2deg()
