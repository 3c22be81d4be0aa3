"""One reader above all the formats."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from avatar.core.errors import FileError
from avatar.core.files.output import BAG_FILE
from avatar.core.files.text import is_rows
from avatar.core.recording import Recording
from avatar.core.types import PathName
from avatar.core.user import User
from avatar.formats.capture.read import is_capture
from avatar.formats.user import read_user, user_beside


def read_recording(
    path: PathName, causal: bool = True, user: User | None = None, **stated: object
) -> Recording:
    """Read a tracker log, a bag, BVH, AMC or MVNX.

    Args:
        causal: If false, a skeleton is zeroed on its whole clip, which is better for learning from.
        user: The person, in place of the one in `NAME.user` beside the file or in the file itself.
        stated: Keys of the roles file, such as `axes="unity"`, which they overrule.
    """
    beside = user_beside(Path(path))
    own = read_user(beside) if beside else None
    user = user.over(own) if user else own
    recording = _read(Path(path), causal, stated, user)
    return replace(recording, user=user.over(recording.user)) if user else recording


def _read(path: Path, causal: bool, stated: Mapping[str, object], user: User | None) -> Recording:
    """Only the reader that is needed is imported, for a quick start."""
    if not path.exists():
        raise FileError(path, "No such file or directory")
    if path.suffix.lower() in (".bvh", ".amc", ".mvnx"):
        from avatar.formats.skeleton.read import read_mocap

        return read_mocap(path, causal, stated)
    if path.is_dir() or BAG_FILE.fullmatch(path.name) or path.name == "metadata.yaml":
        from avatar.formats.bag import read_bag

        return read_bag(path, stated, user)
    if path.suffix.lower() == ".asf":
        raise FileError(path, "is a skeleton with no motion; give one of its .amc files")
    if is_capture(path):
        raise FileError(path, "holds markers; `avatar fit` turns them into motion")
    if path.suffix.lower() == ".mvn":
        raise FileError(path, "is Xsens's own format; export it from MVN as MVNX")
    if is_rows(path):
        advice = "if it is a 2002 training file, `avatar data import` turns it into a bag"
        raise FileError(path, f"has no header row; {advice}")
    from avatar.formats.logs.read import read_log

    return read_log(path, stated, user)
