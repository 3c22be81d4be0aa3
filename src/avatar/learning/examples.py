"""From frames to the networks' inputs and the outputs wanted, through the kernels that run live."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.body.arm_space import point_to_arm, pose_to_arm, relaxed_shoulder
from avatar.core.jit import kernel
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.elbow import classic, features, network
from avatar.elbow.network import Floats, Layer, Network
from avatar.geometry import vector as vec
from avatar.learning.motion import time_steps
from avatar.pipeline import self_calibration, torso

_FOREARM, _SHIFT, _LENGTH = 0, 3, 6
FOREARM, SHIFT, LENGTH = slice(_FOREARM, _SHIFT), slice(_SHIFT, _LENGTH), slice(_LENGTH, _LENGTH + 1)
"""An arm's targets: elbow from wrist (m), the shoulder's shift (NaN if unknown), forearm length (m)."""


class Sequences(NamedTuple):
    """Calibrated frames `(N, 8, 7)` with true elbows, the stated size `(N, 3)`, and time steps `(N,)`."""

    frames: Array
    sizes: Array
    dt: Array


class Examples(NamedTuple):
    """Inputs and targets, one row for each side of each frame."""

    inputs: Floats
    targets: Floats

    def pick(self, rows: np.ndarray) -> "Examples":
        """Some of the rows."""
        return Examples(self.inputs[rows], self.targets[rows])

    def sample(self, count: int, rng: np.random.Generator) -> "Examples":
        """Rows drawn at random, with replacement."""
        return self.pick(rng.integers(len(self.inputs), size=count))

    def measured(self) -> "Examples":
        """The rows whose target is known."""
        return self.pick(np.isfinite(self.targets[:, 0]))


def join(*parts: Examples) -> Examples:
    """One set of all these examples."""
    return Examples(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


def as_recorded(people: list[Recording]) -> Sequences:
    """Calibrated recordings with users, unchanged."""
    sizes = [np.tile(person.user.size, (len(person), 1)) for person in people if person.user]
    frames = np.concatenate([person.frames for person in people])
    return Sequences(frames, np.concatenate(sizes), np.concatenate([time_steps(p) for p in people]))


def torso_examples(sequences: Sequences) -> Examples:
    """For the network that estimates the chest."""
    return _examples(_torso_rows, sequences, torso.INPUTS, torso.OUTPUTS, np.zeros(1, torso.MEMORY))


def arm_examples(sequences: Sequences, chestless: np.ndarray, torso_layers: list[Layer]) -> Examples:
    """For the arm's network. In the takes marked `chestless` `(N,)`, the chest is estimated as it is live."""
    frames = sequences.frames.copy() if chestless.any() else sequences.frames
    estimator = (network.pack(torso_layers), np.zeros(1, torso.MEMORY))
    _estimate_chests(frames, sequences.sizes, sequences.dt, chestless, *estimator)
    state = (np.zeros(2, features.MEMORY), chestless)
    return _examples(_arm_rows, sequences._replace(frames=frames), features.INPUTS, LENGTH.stop, *state)


def calibration_examples(frames: Array, people: np.ndarray, sizes: Array) -> Examples:
    """For the self-calibration's network, from `Augmenter.sessions`. A row is a person, by look and side.

    The targets are its `QUANTITIES`, and then 1 if that look counts.
    """
    x = np.zeros((*frames.shape[:2], 2, self_calibration.INPUTS), np.float32)
    y = np.zeros((*frames.shape[:2], 2, self_calibration.QUANTITIES + 1), np.float32)
    _calibration_rows(frames, x, y)
    width, upper, fore = self_calibration.AVERAGE
    scale = people["length"] * people["bones"].sum(axis=2).mean(axis=1) / (upper + fore)
    build = np.column_stack([np.log(scale), np.log(sizes[:, 0] / (scale * width)), -people["eyes"][:, ::2]])
    _, left, up = Rotation.from_rotvec(people["grip"].reshape(-1, 3)).inv().apply(vec.X).T
    y[..., : self_calibration.GRIP] = build[:, None, None]
    y[..., self_calibration.GRIP : -1] = np.column_stack([-up, left]).reshape(-1, 1, 2, 2)
    return Examples(x, y)


def classic_examples(sequences: Sequences) -> Examples:
    """For the 2002 network."""
    return _examples(_classic_rows, sequences, classic.INPUTS, classic.OUTPUTS)


def _examples(
    fill: Callable[..., None], sequences: Sequences, inputs: int, targets: int, *state: object
) -> Examples:
    x, y = (np.zeros((len(sequences.dt), 2, width), np.float32) for width in (inputs, targets))
    fill(sequences.frames, sequences.sizes, sequences.dt, x, y, *state)
    return Examples(x.reshape(-1, inputs), y.reshape(-1, targets))


@kernel
def _torso_rows(frames: Array, sizes: Array, dt: Array, x: Floats, y: Floats, memory: np.ndarray) -> None:
    for row in range(len(frames)):
        frame, size = frames[row], vec.load(sizes[row])
        torso.torso_inputs(memory[0], frame, size, dt[row], x[row])
        torso.torso_targets(frame[HEAD], frame[CHEST], size, y[row])


@kernel
def _estimate_chests(
    frames: Array, sizes: Array, dt: Array, chosen: np.ndarray, net: Network, memory: np.ndarray
) -> None:
    for row in range(len(frames)):
        if chosen[row]:
            frame, size = frames[row], vec.load(sizes[row])
            torso.torso_inputs(memory[0], frame, size, dt[row], net.values[0])
            network.run(net)
            torso.estimate_chest(memory[0], frame, net.values[-1], size, dt[row], frame[CHEST])


@kernel
def _arm_rows(
    frames: Array, sizes: Array, dt: Array, x: Floats, y: Floats, memory: np.ndarray, chestless: np.ndarray
) -> None:
    for row in range(len(frames)):
        frame, size = frames[row], vec.load(sizes[row])
        chest, unit = frame[CHEST], features.SHIFT_UNIT * (size[1] + size[2])
        for side in range(2):
            hand = frame[HAND + side]
            features.arm_inputs(memory[side], chest, hand, side, chestless[row], size, dt[row], x[row, side])
            elbow = point_to_arm(chest, side, vec.load(frame[ELBOW + side]))
            shoulder = point_to_arm(chest, side, vec.load(frame[SHOULDER + side]))
            vec.store(y[row, side], vec.sub(elbow, point_to_arm(chest, side, vec.load(hand))), _FOREARM)
            vec.store(y[row, side], vec.scale(vec.sub(shoulder, relaxed_shoulder(size)), 1.0 / unit), _SHIFT)
            y[row, side, _LENGTH] = size[2]


@kernel
def _calibration_rows(frames: Array, x: Floats, y: Floats) -> None:
    for person in range(len(frames)):
        hands = np.full((2, 3), np.inf)
        for look, frame in enumerate(frames[person]):
            y[person, look, 0, -1], y[person, look, 1, -1] = self_calibration.look(
                hands, frame, x[person, look]
            )


@kernel
def _classic_rows(frames: Array, sizes: Array, dt: Array, x: Floats, y: Floats) -> None:
    for row in range(len(frames)):
        frame = frames[row]
        for side in range(2):
            wrist, R_chest_hand = pose_to_arm(frame[CHEST], side, frame[HAND + side])
            for i, value in enumerate(classic.inputs(wrist, R_chest_hand, vec.load(sizes[row]))):
                x[row, side, i] = value
            elbow = point_to_arm(frame[CHEST], side, vec.load(frame[ELBOW + side]))
            y[row, side, 0], y[row, side, 1] = classic.pitch_and_yaw(elbow)
