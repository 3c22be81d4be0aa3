"""Reading and writing either kind of learning data: a recording, or the rows of a 2002 text file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import check_output, refuse_overwrite
from avatar.core.files.text import is_rows
from avatar.core.recording import Recording
from avatar.core.types import Array
from avatar.core.user import User
from avatar.data.text2002.arm_rows import ArmRows
from avatar.data.text2002.rows import read_rows, write_rows
from avatar.formats.read import read_recording
from avatar.formats.user import read_user, user_beside
from avatar.pipeline import user_for

Data = Recording | Array
TEXT_SUFFIXES = (".txt", ".dat")


def own_user(path: Path, user: Path | User | None = None) -> User | None:
    """`user` if given, or else the person in the user file beside `path`."""
    user = user or user_beside(path)
    return read_user(user) if isinstance(user, Path) else user


def protect_inputs(output: Path | None, inputs: Sequence[Path], *others: Path | None) -> None:
    """Raise if `output` would overwrite `inputs`, the user files beside them, or `others`."""
    refuse_overwrite(output, *_at_risk(output, inputs), *others)


def check_data_output(
    output: Path, suffixes: Sequence[str], inputs: Sequence[Path], *others: Path | None
) -> str:
    """`check_output`, which also protects the user files beside `inputs`."""
    return check_output(output, suffixes, *_at_risk(output, inputs), *others)


def _at_risk(output: Path | None, inputs: Sequence[Path]) -> list[Path | None]:
    """A new output can harm only a folder, by lying inside it."""
    if output and output.exists():
        return [*inputs, *map(user_beside, inputs)]
    return [path for path in inputs if path.name == "metadata.yaml" or path.is_dir()]


def read_data(path: Path, user: User | None = None) -> Data:
    """A recording, of `user` if given, or the rows of a 2002 file."""
    return read_rows(path) if is_rows(path) else read_recording(path, causal=False, user=user)


def read_example(path: Path, user: Path | User | None = None) -> Recording:
    """Any recording or nine-column file, with the user for whom it would be solved."""
    with blaming(path):
        person = own_user(path, user)
        return as_recording(read_data(path, person), person)


def as_recording(data: Data, user: User | None) -> Recording:
    """A recording that has a user: `user`, its own, or an estimate."""
    if isinstance(data, Recording):
        return replace(data, user=user_for(data, user))
    return as_arms(data, user).recording()


def as_arms(data: Data, user: User | None) -> ArmRows:
    """The measured arms, as a 2002 training file holds them."""
    if not isinstance(data, Recording):
        return ArmRows.from_rows(data, user or User.from_height())
    user = user_for(data, user)
    return ArmRows.from_recording(calibrated(replace(data, user=user)), user)


def is_text_output(output: Path, source: Data) -> bool:
    """A 2002 file stays one unless the output is `.csv` or `.mcap`. A recording becomes one by its suffix."""
    if isinstance(source, Recording):
        return output.suffix.lower() in TEXT_SUFFIXES
    return output.suffix.lower() not in (".csv", ".mcap")


def write_data(output: Path, data: Data, user: User | None = None) -> None:
    """Write a 2002 file, tracker CSV (`.csv`), a bare `.mcap` file or a bag's folder."""
    if is_text_output(output, data):
        write_rows(output, as_arms(data, user).rows() if isinstance(data, Recording) else data)
        return
    recording = data if isinstance(data, Recording) else as_recording(data, user)
    if output.suffix.lower() == ".csv":
        from avatar.formats.table.tracker_csv import write_tracker_csv

        if (beside := output.with_suffix(".user")).is_file() and read_user(beside).is_calibrated:
            raise FileError(output, f"would be calibrated a second time by {beside}; choose another name")
        write_tracker_csv(output, calibrated(recording))
    else:
        from avatar.formats.bag import check_bag_name, write_bag

        check_bag_name(output)
        write_bag(output, recording)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name `path` in any error that does not name a file."""
    try:
        yield
    except FileError:
        raise
    except AvatarError as error:
        raise FileError(path, str(error)) from None
