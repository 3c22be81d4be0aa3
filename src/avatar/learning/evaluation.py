"""How far each method's elbows are from measured ones, which the solver never sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER, SIDES
from avatar.core.types import Array
from avatar.data.text2002.arm_rows import pitches_and_yaws
from avatar.elbow.features import NINETY_PERCENT
from avatar.elbow.rules import rule_elbows
from avatar.geometry.poses import invert, transform
from avatar.pipeline import Avatar, Poses, user_for
from avatar.pipeline.predictor import ModelLike

MODEL = "network"
"""The name of the method under test. The others are there for comparison."""
MEASURES = ("mean cm", "median cm", "95% cm", "RMS cm", "SSE m²", "mean °", "RMS °", "SSE rad²")
_BLOCK = 8192  # Frames solved at a time, which bounds the memory.
_MIRROR = np.array([[1, -1, 1], [1, 1, 1]])


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One recording's result. Arrays are `(N, 2, ...)` by frame and side, and NaN if there is no score.

    Attributes:
        reach: The wrist from the shoulder, in metres in the chest's frame, with the left side mirrored.
        measured: The elbow, in the same way.
        predicted: Each method's elbow, in the same way.
        inside: 1 where the measured elbow is in the network's 90% region, and 0 where it is not.
    """

    name: str
    time: Array
    reach: Array
    measured: Array
    predicted: dict[str, Array]
    inside: Array

    def distances(self, method: str) -> Array:
        """Metres between the elbows."""
        return _distances(self.predicted[method], self.measured)

    def angles(self, method: str) -> Array:
        """Radians between the elbows, as seen from the shoulder."""
        return _angles(self.predicted[method], self.measured)


def evaluate(name: str, recording: Recording, model: ModelLike = None, chest: bool = True) -> Evaluation:
    """Score each elbow that was measured while its hand was tracked. `chest=False` withholds that too."""
    user = user_for(recording)
    avatars = {MODEL: Avatar(user, model)}
    if model or user.model:
        avatars["shipped network"] = Avatar(user, "default")
    avatars |= {"2002 network": Avatar(user, "2002"), "correction alone": Avatar(user, method="correction")}
    parts = [_part(name, recording[k : k + _BLOCK], avatars, chest) for k in range(0, len(recording), _BLOCK)]
    arrays = {
        field: np.concatenate([getattr(part, field) for part in parts])
        for field in ("time", "reach", "measured", "inside")
    }
    if np.isnan(arrays["inside"]).all():
        raise AvatarError("has no measured elbow to compare with")
    methods = list(parts[0].predicted)
    predicted = {method: np.concatenate([part.predicted.pop(method) for part in parts]) for method in methods}
    return Evaluation(name, predicted=predicted, **arrays)


def _part(name: str, recording: Recording, avatars: dict[str, Avatar], chest: bool) -> Evaluation:
    """Take each of `avatars` on through a stretch of the recording."""
    truth, given = calibrated(recording).frames, recording.withheld()
    scored = np.isfinite(truth[:, HAND : HAND + 2, :1] + truth[:, ELBOW : ELBOW + 2, :1])
    if not chest:
        given.frames[:, CHEST] = np.nan
    solved = {method: avatar.step(given.time, given.frames) for method, avatar in avatars.items()}
    poses = solved[MODEL]
    elbows = {method: each.elbows for method, each in solved.items()}
    elbows |= rule_elbows(poses.targets.frame, avatars[MODEL].user.size)

    T_chest_world = invert(np.where(np.isnan(truth[:, CHEST]), poses.root, truth[:, CHEST]))[:, None]
    shoulders = truth[:, SHOULDER : SHOULDER + 2, :3]
    starts = transform(T_chest_world, np.where(np.isnan(shoulders), poses.shoulders, shoulders))

    measured = truth[:, ELBOW : ELBOW + 2, :3]
    points = np.array([truth[:, HAND : HAND + 2, :3], measured, *elbows.values()])
    local = np.where(scored, (transform(T_chest_world, points) - starts) * _MIRROR, np.nan)
    reach, true, *predicted = (part.copy() for part in local)  # Each can then be freed by itself.
    inside = np.where(scored[..., 0], _inside(poses, measured), np.nan)
    return Evaluation(name, recording.time, reach, true, dict(zip(elbows, predicted, strict=True)), inside)


def summary(results: Sequence[Evaluation]) -> dict[str, list[float]]:
    """Each method's `MEASURES`, over all scored elbows."""
    table, measured = {}, np.concatenate([result.measured for result in results])
    for method in results[0].predicted:
        predicted = np.concatenate([result.predicted[method] for result in results])
        metres, radians = (pooled([error(predicted, measured)]) for error in (_distances, _angles))
        centimetres = 100 * np.array([metres.mean(), *np.percentile(metres, [50, 95]), _rms(metres)])
        degrees = np.degrees([radians.mean(), _rms(radians)])
        table[method] = np.hstack([centimetres, metres @ metres, degrees, radians @ radians]).tolist()
    return table


def means(result: Evaluation) -> list[float]:
    """Each method's mean error in centimetres."""
    return [float(100 * np.nanmean(result.distances(method))) for method in result.predicted]


def pooled(arrays: Sequence[Array]) -> Array:
    """The scored entries of arrays `(N, 2, ...)`, in one."""
    joined = np.concatenate(arrays).reshape(-1, *arrays[0].shape[2:])
    return joined[np.isfinite(joined.reshape(len(joined), -1)[:, 0])]


def frame_columns(results: Sequence[Evaluation]) -> dict[str, np.ndarray]:
    """A table with a row for each frame: every method's error for each side, in cm and in degrees."""
    columns = {
        "input": np.repeat(np.array([r.name for r in results], object), [len(r.time) for r in results]),
        "time": np.concatenate([r.time for r in results]),
    }
    for method in results[0].predicted:
        errors = {
            "cm": 100 * np.concatenate([r.distances(method) for r in results]),
            "deg": np.degrees(np.concatenate([r.angles(method) for r in results])),
        }
        for unit, values in errors.items():
            columns.update(
                {f"{method}_{s}_{unit}".replace(" ", "_"): values[:, k] for k, s in enumerate(SIDES)}
            )
    return columns


def testing_rows(results: Sequence[Evaluation]) -> Array:
    """A 2002 testing file's rows, in degrees: for each result the right arm, then the mirrored left."""
    arms = [np.hstack([r.measured[:, side], r.predicted[MODEL][:, side]]) for r in results for side in (1, 0)]
    elbows = pooled([arm[:, None] for arm in arms]).reshape(-1, 3)
    return np.degrees(pitches_and_yaws(elbows)[:, ::-1]).reshape(-1, 4)


def _distances(a: Array, b: Array) -> Array:
    return np.linalg.norm(a - b, axis=2)


def _angles(a: Array, b: Array) -> Array:
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=2), (a * b).sum(axis=2))


def _inside(poses: Poses, measured: Array) -> np.ndarray:
    miss = np.nan_to_num(measured - poses.elbows)
    scaled = np.linalg.solve(poses.targets.covariance + 1e-10 * np.eye(3), miss[..., None])[..., 0]
    return (miss * scaled).sum(axis=2) <= NINETY_PERCENT


def _rms(values: Array) -> float:
    return float(np.sqrt((values**2).mean()))
