"""A trained model and its file: safetensors, which holds only numbers and text."""

from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy

from avatar.core.errors import FileError
from avatar.elbow import classic, features
from avatar.elbow.history import SPANS
from avatar.elbow.network import Layer, Network, pack

VERSION = 2
SHIPPED = {name: Path(__file__).parent / "weights" / f"{name}.safetensors" for name in ("default", "2002")}
TORSO_SHAPE, CALIBRATION_SHAPE = (27 + 12 * len(SPANS), 9), (17, 12)
"""How many inputs and outputs the torso's network and the self-calibration's have."""

_FORMAT = "avatar-elbow-model"
_LARGEST = 64 << 20
_HEAVIEST = 1e3  # trained weights are hundreds of times smaller
_SHAPES = {
    "arm": (features.INPUTS, features.OUTPUTS),
    "classic": (classic.INPUTS, classic.OUTPUTS),
    "torso": TORSO_SHAPE,
    "calibration": CALIBRATION_SHAPE,
}


@dataclass(frozen=True, eq=False)
class Model:
    """The networks that predict an elbow, estimate an untracked chest, and learn a stranger's build."""

    arm: list[Layer]
    torso: list[Layer]
    calibration: list[Layer]

    @property
    def is_classic(self) -> bool:
        """Whether the arm's network is that of 2002: six inputs, and pitch and yaw out."""
        return self.arm[0][0].shape[1] == classic.INPUTS

    def network(self, name: Literal["arm", "torso", "calibration"]) -> Network:
        """One of the three, ready to run, with working room of its own."""
        return self._packed[name].with_own_room()

    @cached_property
    def _packed(self) -> dict[str, Network]:
        arm = pack(self.arm, sigmoid=self.is_classic)
        return {"arm": arm, "torso": pack(self.torso), "calibration": pack(self.calibration)}

    def to_bytes(self) -> bytes:
        """The contents of the model's file."""
        arm = "classic" if self.is_classic else "arm"
        networks = {arm: self.arm, "torso": self.torso, "calibration": self.calibration}
        tensors = {
            f"{name}.{index}.{part}": np.ascontiguousarray(values, dtype=np.float32)
            for name, layers in networks.items()
            for index, layer in enumerate(layers)
            for part, values in zip(("weight", "bias"), layer, strict=True)
        }
        return safetensors.numpy.save(tensors, {_FORMAT: str(VERSION)})


def load_model(source: Model | str | PathLike[str] | None = None) -> Model:
    """Read a model's file. The names `default` (or None) and `2002` are the shipped models."""
    if isinstance(source, Model):
        return source
    path = Path(source or "default")
    return _shipped(str(path)) if str(path) in SHIPPED and not path.is_file() else _read(path)


@cache
def _shipped(name: str) -> Model:
    """Everyone shares it, so nobody may change it."""
    model = _read(SHIPPED[name])
    for weight, bias in (*model.arm, *model.torso, *model.calibration):
        weight.flags.writeable = bias.flags.writeable = False
    return model


def _read(path: Path) -> Model:
    if not path.is_file():
        raise FileError(path, f"no such model file; the shipped models are {' and '.join(SHIPPED)}")
    if path.stat().st_size > _LARGEST:
        raise FileError(path, f"a model may be at most {_LARGEST >> 20} MB")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get(_FORMAT)
            if version is None:
                raise FileError(path, "not an avatar model")
            if version not in ("1", str(VERSION)):
                raise FileError(
                    path, f"its format is version {version}, and this release reads up to {VERSION}"
                )
            names = file.keys()
            if any(file.get_slice(name).get_dtype() != "F32" for name in names):
                raise FileError(path, "its weights must be 32-bit floats")
            tensors = {name: file.get_tensor(name) for name in names}
    except safetensors.SafetensorError as error:
        raise FileError(path, f"not an avatar model ({error})") from None
    arm = "classic" if "classic.0.weight" in tensors else "arm"
    if version == "1":
        return Model(
            _layers(path, _padded(tensors), arm), _layers(path, tensors, "torso"), load_model().calibration
        )
    return Model(*(_layers(path, tensors, name) for name in (arm, "torso", "calibration")))


def _padded(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Version 1 had only the arm's first inputs. With no weight on the rest, it gives the same elbows."""
    first = tensors.get("arm.0.weight", np.empty(0))
    if first.shape[1:] != (features.ESTIMATED,):
        return tensors
    return tensors | {"arm.0.weight": np.pad(first, [(0, 0), (0, features.INPUTS - features.ESTIMATED)])}


def _layers(path: Path, tensors: dict[str, np.ndarray], name: str) -> list[Layer]:
    """One network, checked here because the kernel that runs it trusts its shapes."""
    layers: list[Layer] = []
    width, outputs = _SHAPES[name]
    while (weight := tensors.get(f"{name}.{len(layers)}.weight")) is not None:
        bias = tensors.get(f"{name}.{len(layers)}.bias", np.empty(0))
        sane = all((np.abs(part) < _HEAVIEST).all() for part in (weight, bias))
        if bias.ndim != 1 or weight.shape != (len(bias), width) or not sane:
            raise FileError(path, f"layer {len(layers)} of the {name} network is damaged")
        layers.append((weight, bias))
        width = len(bias)
    if not layers or width != outputs:
        raise FileError(path, f"the {name} network is incomplete")
    return layers
