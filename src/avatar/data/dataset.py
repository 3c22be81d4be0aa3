"""The steps of `avatar data`, each for recordings and for 2002 text files alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError, FileError
from avatar.core.recording import Recording
from avatar.core.roles import SHOULDER
from avatar.core.user import User
from avatar.data import prepare
from avatar.data.files import (
    Data,
    as_arms,
    as_recording,
    blaming,
    is_text_output,
    own_user,
    read_data,
    write_data,
)
from avatar.data.text2002.arm_rows import ArmRows, Origin, units_of
from avatar.data.text2002.rows import KINDS


@dataclass(frozen=True, eq=False)
class Dataset:
    """A recording or a 2002 file's rows, and the person whose they are, if a user file says."""

    data: Data
    user: User | None = None

    @classmethod
    def read(cls, path: Path, user: Path | User | None = None) -> "Dataset":
        """Read one file. `user` stands in for whatever the file says of the person."""
        data = read_data(path, user := own_user(path, user))
        return cls(as_recording(data, user) if user and isinstance(data, Recording) else data, user)

    @classmethod
    def join(cls, paths: Sequence[Path], output: Path, user: Path | User | None = None) -> "Dataset":
        """Read files into the form that `output` takes. Recordings of a known size are resized to `user`."""
        person = own_user(paths[0], user) if user else None
        parts = [cls._part(path, person) for path in paths]
        as_text = is_text_output(output, parts[0].data) and all(is_text_output(output, p.data) for p in parts)
        for k, (path, part) in enumerate(zip(paths, parts, strict=True)):
            with blaming(path):
                parts[k] = part.as_text() if as_text else part._as_recording()
            if as_text and parts[k].describe() != parts[0].describe():
                raise FileError(path, f"has {parts[k].describe()}, but {paths[0]} has {parts[0].describe()}")
        return cls.concatenate(parts)

    @classmethod
    def concatenate(cls, parts: Sequence["Dataset"]) -> "Dataset":
        """Parts that are all recordings or all rows, one after the other."""
        recordings = [part.data for part in parts if isinstance(part.data, Recording)]
        rows = [part.data for part in parts if not isinstance(part.data, Recording)]
        return replace(parts[0], data=prepare.join(recordings) if recordings else np.vstack(rows))

    def __len__(self) -> int:
        return len(self.data)

    def write(self, output: Path) -> None:
        """Write it in the format that the suffix of `output` asks for."""
        write_data(output, self.data, self.user)

    def describe(self) -> str:
        """What kind of data it is."""
        if isinstance(self.data, Recording):
            return "a recording"
        kind, width = KINDS[self.data.shape[1]][0], self.data.shape[1]
        origin = f", from the {self._arms().origin}" if width >= 6 else ""
        return kind if width == 2 else f"{kind} ({' or '.join(units_of(self.data))}{origin})"

    def as_text(self) -> "Dataset":
        """The rows of a 2002 file."""
        return self._with(self._arms()) if isinstance(self.data, Recording) else self

    def shuffle(self, seed: int) -> "Dataset":
        """Takes, or rows, in a random order."""
        if isinstance(self.data, Recording):
            return replace(self, data=prepare.shuffle(self.data, seed))
        return replace(self, data=np.random.default_rng(seed).permutation(self.data))

    def clean(self) -> "Dataset":
        """Without repeated frames or rows."""
        if isinstance(self.data, Recording):
            return replace(self, data=prepare.clean(self.data))
        return replace(self, data=self.data[~prepare.repeated_rows(self.data)])

    def normalise(self) -> "Dataset":
        """Rows with every column from 0 to 1."""
        return self._with(replace(self._arms(), unit="normalised"))

    def drop_hand_angles(self) -> "Dataset":
        """Rows of six columns."""
        arms = self._arms()
        return self._with(replace(arms, angles=arms.angles[:, :0]))

    def measured_from(self, origin: Origin) -> "Dataset":
        """Rows whose upper-arm angles start at `origin`. They are unchanged if they clearly do already."""
        if isinstance(self.data, Recording):
            return self._with(replace(self._arms(), origin=origin))
        other: Origin = "back" if origin == "shoulder" else "shoulder"
        return self._with(replace(ArmRows.from_rows(self.data, self._arms().user, other), origin=origin))

    def split(self, share: float, seed: int) -> tuple["Dataset", "Dataset"]:
        """Training and validation data: whole takes, or a text file's first and last stretches."""
        if not isinstance(self.data, Recording):
            if len(self) < 2 or (self.data.shape[1] >= 6 and self._arms().jumps().mean() > 0.5):
                raise AvatarError(
                    "its rows are not in order, so neighbours would land on both sides; split first"
                )
            cut = int(np.clip(round((1 - share) * len(self)), 1, len(self) - 1))
            return replace(self, data=self.data[:cut]), replace(self, data=self.data[cut:])
        takes = self.data.takes()
        if len(takes) < 2:
            raise AvatarError("it has one take, and a take is never split, since its frames are so alike")
        held = prepare.held_out(list(map(len, takes)), share, seed)
        sides = (
            [take for take, out in zip(takes, held, strict=True) if out == side] for side in (False, True)
        )
        return replace(self, data=prepare.join(next(sides))), replace(self, data=prepare.join(next(sides)))

    @classmethod
    def _part(cls, path: Path, person: User | None) -> "Dataset":
        part = cls.read(path)
        if person is None:
            return part
        if not isinstance(part.data, Recording):
            return replace(part, user=person)
        recording = part.data
        if recording.user is None:  # It is this person's own, unless its measured shoulders say otherwise.
            recording = calibrated(replace(recording, user=person))
            if np.isfinite(recording.frames[:, SHOULDER:]).any():
                recording = replace(recording, user=None)
        with blaming(path):
            return cls(prepare.resize(as_recording(recording, None), person))

    def _as_recording(self) -> "Dataset":
        return (
            self
            if isinstance(self.data, Recording)
            else replace(self, data=as_recording(self.data, self.user))
        )

    def _arms(self) -> ArmRows:
        return as_arms(self.data, self.user)

    def _with(self, arms: ArmRows) -> "Dataset":
        return Dataset(arms.rows(), arms.user)
