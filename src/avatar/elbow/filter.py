"""A Bayesian filter over one elbow's hidden state: its world position and velocity, and the network's error.

The network's error has two parts. *Jitter* is new in every frame, so a Kalman filter averages it away, the
more so the less sure the network is. *Bias* lasts for as long as the pose does, so only a measured elbow
can reveal it; what is known of it fades once the measurement is lost.
"""

import math

import numpy as np

from avatar.body.arm import within
from avatar.core.jit import State, kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import vector as vec

BELIEF = np.dtype(
    [
        *[
            (name, float, 3)
            for name in ("position", "velocity", "bias", "aim", "last_wrist", "wrist", "wrist_velocity")
        ],
        *[(name, float) for name in ("pp", "pv", "vv", "known")],
    ]
)
"""The means; the covariance of position and velocity, alike on each axis; and the share of the bias known."""

_JITTER = 8e-4  # seconds: the jitter's spectral density, as a multiple of the network's variance
_PROCESS_NOISE = 0.02  # m²/s³: the spectral density of the elbow's acceleration beside a steady wrist
_FOLLOW = 5.0  # 1/s: what the wrist's unforeseen velocity, squared, adds to that
_WRIST_MEMORY = 0.03  # seconds
_CARRIED = 0.5  # the share of the wrist's movement that an elbow usually makes
_STILL_SPEED = 0.3  # m/s: the fastest that it departs from that beside a still wrist
_LEVER = 1.2  # what the wrist's speed adds to that, as a multiple
_MEASURED = 0.003**2  # m²: an elbow tracker's variance
_BIAS_MEMORY = 0.4  # seconds


@kernel
def update(
    belief: State, predicted: Vec, covariance: Array, measured: Vec, wrist: Vec, jitters: bool, dt: float
) -> Vec:
    """The filtered elbow. Points are in metres in the world, and `measured` is NaN if absent.

    `covariance` `(3, 3)`, in m², is the prediction's and becomes the posterior's. A prediction that never
    `jitters`, as a rule's does not, is followed at once.
    """
    variance = (covariance[0, 0] + covariance[1, 1] + covariance[2, 2]) / 3
    if jitters:
        predicted = _paced(belief, predicted, wrist, dt)
    vec.store(belief.aim, predicted)
    vec.store(belief.last_wrist, wrist)
    _learn_bias(belief, vec.sub(predicted, measured), variance, dt)
    unknown = 1.0 - belief.known
    for i in range(3):
        for j in range(3):
            covariance[i, j] *= unknown
    seen = vec.sub(predicted, vec.load(belief.bias))

    if math.isinf(dt):
        vec.store(belief.position, seen)
        vec.store(belief.wrist, wrist)
        vec.store(belief.velocity, vec.ZERO)
        vec.store(belief.wrist_velocity, vec.ZERO)
        belief.pp, belief.pv, belief.vv = variance, 0.0, 1.0
        return seen
    _advance(belief, _PROCESS_NOISE + _FOLLOW * _innovation(belief, wrist, dt), dt)
    _observe(belief, seen, _JITTER * variance * unknown / dt if jitters else 0.0)
    return vec.load(belief.position)


@kernel
def _paced(belief: State, predicted: Vec, wrist: Vec, dt: float) -> Vec:
    """The prediction, moved no faster than the wrist explains: a hand that turns alone is only flicked."""
    moved = vec.sub(wrist, vec.load(belief.last_wrist))
    expected = vec.along(vec.load(belief.aim), moved, _CARRIED)
    return within(predicted, expected, _STILL_SPEED * dt + _LEVER * vec.norm(moved))


@kernel
def _learn_bias(belief: State, error: Vec, variance: float, dt: float) -> None:
    if math.isnan(error[0]):
        kept = math.exp(-dt / _BIAS_MEMORY)
        vec.store(belief.bias, vec.scale(vec.load(belief.bias), kept))
        belief.known *= kept * kept
    else:
        belief.known = variance / (variance + _MEASURED)
        vec.store(belief.bias, vec.scale(error, belief.known))


@kernel
def _innovation(belief: State, wrist: Vec, dt: float) -> float:
    """The wrist's departure from its recent velocity, squared: when the wrist darts, so may the elbow."""
    miss = vec.sub(wrist, vec.along(vec.load(belief.wrist), vec.load(belief.wrist_velocity), dt))
    kept = math.exp(-dt / _WRIST_MEMORY)
    vec.store(belief.wrist, vec.along(wrist, miss, -kept * kept))
    vec.store(belief.wrist_velocity, vec.along(vec.load(belief.wrist_velocity), miss, (1.0 - kept) ** 2 / dt))
    return vec.dot(miss, miss) * (kept / _WRIST_MEMORY) ** 2


@kernel
def _advance(belief: State, process_noise: float, dt: float) -> None:
    vec.store(belief.position, vec.along(vec.load(belief.position), vec.load(belief.velocity), dt))
    belief.pp += dt * (2.0 * belief.pv + dt * (belief.vv + process_noise * dt / 3))
    belief.pv += dt * (belief.vv + process_noise * dt / 2.0)
    belief.vv += dt * process_noise


@kernel
def _observe(belief: State, seen: Vec, noise: float) -> None:
    miss = vec.sub(seen, vec.load(belief.position))
    position_gain, velocity_gain = belief.pp / (belief.pp + noise), belief.pv / (belief.pp + noise)
    vec.store(belief.position, vec.along(vec.load(belief.position), miss, position_gain))
    vec.store(belief.velocity, vec.along(vec.load(belief.velocity), miss, velocity_gain))
    belief.vv -= velocity_gain * belief.pv
    belief.pv *= 1.0 - position_gain
    belief.pp *= 1.0 - position_gain
