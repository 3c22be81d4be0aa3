"""Files that the browser sends: models, and user files with the files that they name."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import viser

from avatar.core.errors import FileError
from avatar.core.user import User
from avatar.formats.user import read_user
from avatar.viewer.stage import Stage


class Uploads:
    """Buttons that load a file, and say how that went. The files are kept for as long as this is."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._folder = stage, TemporaryDirectory(prefix="avatar-")
        self._names: dict[Path, str] = {}
        self._incomplete: User | None = None

    def add_button(self, label: str, use: Callable[[str, Path], str]) -> None:
        """`use` is given the file's name and a path to its content, and returns what to tell the user."""

        def load(upload: viser.UploadedFile) -> None:
            path = Path(mkdtemp(dir=self._folder.name), "upload").resolve()
            path.write_bytes(upload.content)
            self._names[path] = upload.name
            try:
                self._stage.notify(upload.name, use(upload.name, path))
            except FileError as error:
                raise FileError(self.name_of(Path(error.path)), error.cause, error.line) from None

        button = self._stage.gui.add_upload_button(label, icon=viser.Icon.UPLOAD, color="gray")
        button.on_upload(self._stage.queued(lambda _: load(button.value)))

    def add_user_button(self, use: Callable[[User], None]) -> None:
        """A browser sends one file alone, so the files that it names are asked for in turn."""

        def load(name: str, path: Path) -> str:
            user = self._incomplete
            if user and name in (file.name for file in _missing(user)):
                user = _supplied(user, name, path)
            else:
                user = read_user(path)
            missing = sorted({file.name for file in _missing(user)})
            self._incomplete = user if missing else None
            if missing:
                return f"The user file also needs {' and '.join(missing)}. Choose that with the same button."
            use(user)
            return "The user is loaded."

        self.add_button("Load a user file", load)

    def name_of(self, path: Path) -> str:
        """What the user calls a file."""
        return self._names.get(path, path.name)


def _missing(user: User) -> list[Path]:
    return [
        file for file in (*user.limits.values(), user.model) if isinstance(file, Path) and not file.is_file()
    ]


def _supplied(user: User, name: str, path: Path) -> User:
    """`user`, with `path` in place of the first missing file of that name."""
    wanted = next(file for file in _missing(user) if file.name == name)
    limits = {joint: path if file == wanted else file for joint, file in user.limits.items()}
    return replace(user, limits=limits, model=path if user.model == wanted else user.model)
