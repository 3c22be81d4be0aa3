"""One reader above all the formats."""

from dataclasses import replace
from pathlib import Path

from avatar.core.errors import FileError
from avatar.core.files.output import BAG_FILE
from avatar.core.files.text import is_rows
from avatar.core.recording import Recording
from avatar.core.types import PathName
from avatar.formats.capture.read import CAPTURE_SUFFIXES
from avatar.formats.user import read_user, user_beside


def read_recording(path: PathName, causal: bool = True) -> Recording:
    """Read tracker CSV, a bag, BVH or AMC.

    Unless `causal`, a skeleton is zeroed on its whole clip, which is better for learning from. The person
    is the one in `NAME.user`, if that is beside the file.
    """
    recording = _read(Path(path), causal)
    if beside := user_beside(Path(path)):
        return replace(recording, user=read_user(beside).over(recording.user))
    return recording


def _read(path: Path, causal: bool) -> Recording:
    """Only the reader that is needed is imported, for a quick start."""
    if not path.exists():
        raise FileError(path, "No such file or directory")
    if path.suffix.lower() in (".bvh", ".amc"):
        from avatar.formats.skeleton.read import read_mocap

        return read_mocap(path, causal)
    if path.is_dir() or BAG_FILE.fullmatch(path.name) or path.name == "metadata.yaml":
        from avatar.formats.bag import read_bag

        return read_bag(path)
    if path.suffix.lower() == ".asf":
        raise FileError(path, "is a skeleton with no motion; give one of its .amc files")
    if path.suffix.lower() in CAPTURE_SUFFIXES:
        raise FileError(path, "holds markers; `avatar fit` turns them into motion")
    if path.suffix.lower() == ".bag":
        raise FileError(path, "is a ROS 1 bag; `rosbags-convert` turns it into a ROS 2 bag")
    if is_rows(path):
        advice = "if it is a 2002 training file, `avatar data import` turns it into a bag"
        raise FileError(path, f"has no header row; {advice}")
    from avatar.formats.table.tracker_csv import read_tracker_csv

    return read_tracker_csv(path)
