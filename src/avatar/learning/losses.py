"""How wrong each network is. A loss gives what to minimise, and each row's error for people to read."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avatar.elbow import features
from avatar.elbow.features import FINGERS, SPREAD_UNIT
from avatar.learning.examples import FOREARM, LENGTH, SHIFT
from avatar.pipeline.self_calibration import ARM, EYES, GRIP, HEAVIEST, QUANTITIES, UNIT, WIDTH

Loss = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""From inputs, outputs and targets."""

_TAILS = 6.0  # degrees of freedom of the Student t that the uncertainty is fitted with
_SPREAD_WEIGHT = 0.1  # cm for each unit of negative log-likelihood: too little to cost accuracy
_LEAN_WEIGHT = 8.0  # cm for each radian of the torso's lean
_CLASSIC_WEIGHT = 10.0  # brings squared radians to the size of the other losses
_ARM_CM, _WIDTH = 55.0, 0.35  # an average arm, and a shoulder's distance from the chest in arm lengths
_FOREARM, _SHIFT, _LOG_SPREAD, _SHEAR = (
    slice(at, at + 3) for at in (features.FOREARM, features.SHIFT, features.LOG_SPREAD, features.SHEAR)
)


def arm_loss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The elbow's error in cm, with a little of the shoulder's and of how badly the uncertainty fits."""
    miss = elbow_miss(inputs, outputs, targets)
    error = 100 * miss.norm(dim=1)
    shoulder = torch.where(targets[:, SHIFT].isnan(), 0.0, outputs[:, _SHIFT] - targets[:, SHIFT]).norm(dim=1)
    unlikelihood = 0.5 * (_TAILS + 3) * torch.log1p(squared_sigmas(outputs, miss.detach()) / _TAILS)
    return (
        error + shoulder + _SPREAD_WEIGHT * (unlikelihood + outputs[:, _LOG_SPREAD].sum(dim=1))
    ).mean(), error


def elbow_miss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> Tensor:
    """From the true elbow to the predicted one, in metres."""
    forearm = normalize(outputs[:, _FOREARM] - inputs[:, FINGERS : FINGERS + 3], dim=1)
    return forearm * targets[:, LENGTH] - targets[:, FOREARM]


def squared_sigmas(outputs: Tensor, miss: Tensor) -> Tensor:
    """The squared Mahalanobis length of `miss` under the uncertainty that `outputs` state."""
    x, y, z = miss.unbind(dim=1)
    yx, zx, zy = outputs[:, _SHEAR].unbind(dim=1)
    y = y - yx * x
    sheared = torch.stack([x, y, z - zx * x - zy * y], dim=1)
    return (sheared / (SPREAD_UNIT * outputs[:, _LOG_SPREAD].exp())).square().sum(dim=1)


def torso_loss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The shoulders' error in cm for an average body, with a little of the lean's."""
    origin, left, up = (outputs - targets).split(3, dim=1)
    error = _ARM_CM * 0.5 * ((origin + _WIDTH * left).norm(dim=1) + (origin - _WIDTH * left).norm(dim=1))
    return (error + _LEAN_WEIGHT * up.norm(dim=1)).mean(), error


def calibration_loss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Each person's error, in cm of an average body, over all the estimates that follow one another live."""
    guesses, weights = outputs.split(QUANTITIES, dim=-1)
    weights = weights.clamp(max=HEAVIEST).exp() * targets[..., -1:]
    sums, weights = (part.cumsum(dim=1) for part in (weights * UNIT * guesses, weights))
    # Both hands tell of the build, but each only of its own grip.
    build = sums[..., :GRIP].sum(dim=2) / (1.0 + weights[..., :GRIP].sum(dim=2)) - targets[:, :, 0, :GRIP]
    grips = sums[..., GRIP:] / (1.0 + weights[..., GRIP:]) - targets[..., GRIP:QUANTITIES]
    error = build[..., ARM].abs() + _WIDTH * build[..., WIDTH].abs() + build[..., EYES:].norm(dim=-1)
    error = _ARM_CM * (error + 0.5 * grips.norm(dim=-1).mean(dim=2)).mean(dim=1)
    return error.mean(), error


def classic_loss(inputs: Tensor, outputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The squared error of pitch and yaw, as in 2002. The error to read is in degrees."""
    squared = (outputs - targets).square().sum(dim=1)
    return _CLASSIC_WEIGHT * squared.mean(), squared.detach().sqrt().rad2deg()
