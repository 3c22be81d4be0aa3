"""One reader above all the formats."""

from pathlib import Path

from avatar.errors import FileError
from avatar.formats.output import PathName
from avatar.formats.recording import Recording
from avatar.formats.rows import is_rows


def read_recording(path: PathName) -> Recording:
    """Read tracker CSV, a bag, BVH or AMC. Only the reader needed is imported."""
    path = Path(path)
    if not path.exists():
        raise FileError(path, "No such file or directory")
    if path.suffix.lower() in (".bvh", ".amc"):
        from avatar.formats.mocap import read_mocap

        return read_mocap(path)
    if path.is_dir() or path.suffix.lower() in (".mcap", ".db3", ".zstd", ".yaml"):
        from avatar.formats.bag import read_bag

        return read_bag(path)
    if path.suffix.lower() == ".asf":
        raise FileError(path, "is a skeleton with no motion; give one of its .amc files")
    if is_rows(path):
        advice = "if it is a 2002 training file, `avatar data import` turns it into a bag"
        raise FileError(path, f"has no header row; {advice}")
    from avatar.formats.tracker_csv import read_tracker_csv

    return read_tracker_csv(path)
