"""Versioned files of arrays: safetensors, which holds only numbers and text."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from avatar.core.errors import FileError
from avatar.core.files.output import writing
from avatar.core.types import PathName

_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@dataclass(frozen=True)
class TensorFormat:
    """One kind of file.

    Attributes:
        key: Of the metadata that holds the version and the other facts, as JSON.
        what, maker: For messages: such as `a limit map`, and the command that makes one.
        largest: Megabytes.
    """

    key: str
    version: int
    what: str
    maker: str
    largest: int

    def write(self, path: PathName, arrays: Mapping[str, np.ndarray], **facts: object) -> None:
        """Write the file, whole or not at all."""
        about = {self.key: json.dumps({"version": self.version, **facts})}
        with writing(path) as temporary:
            tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
            temporary.write_bytes(safetensors.numpy.save(tensors, about))

    @contextmanager
    def reading(self, path: PathName) -> Iterator[tuple[Any, Any]]:
        """A function from a name to its array, and the facts. What fails meanwhile is the file's fault."""
        if not Path(path).is_file():
            raise FileError(path, f"no such {self.what.partition(' ')[2]}")
        if Path(path).stat().st_size > self.largest << 20:
            raise FileError(path, f"not {self.what}, which has at most {self.largest} MB")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                facts = json.loads(file.metadata()[self.key])
                if facts["version"] != self.version:
                    raise FileError(
                        path, f"its format is version {facts['version']}; this release reads {self.version}"
                    )
                yield file.get_tensor, facts
        except (safetensors.SafetensorError, *_MISSHAPEN):
            raise FileError(path, f"not {self.what}; `{self.maker}` makes one") from None
