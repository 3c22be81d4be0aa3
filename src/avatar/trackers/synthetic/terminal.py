"""Single key presses from the terminal, without waiting for Enter."""

import os
import re
import termios
import tty

from avatar.core.errors import AvatarError

_ARROWS = {"A": "↑", "B": "↓", "C": "→", "D": "←"}
_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*|O)"
_LONGEST_SEQUENCE = 32


def split_keys(text: str) -> tuple[list[str], str]:
    """The keys in `text`, in lower case or as ↑ ↓ ← →, and any unfinished escape sequence at its end."""
    unfinished = re.search(rf"(?:{_SEQUENCE}|\x1b)\Z", text)
    end = unfinished.start() if unfinished else len(text)
    pieces = re.findall(rf"{_SEQUENCE}([@-~])|(.)", text[:end])
    keys = [_ARROWS.get(final) or plain.lower() for final, plain in pieces]
    return [key for key in keys if key.isprintable() and key], text[end : end + _LONGEST_SEQUENCE]


class Terminal:
    """The controlling terminal, which a node still has when `ros2 launch` has taken its standard input."""

    def __init__(self) -> None:
        try:
            self._file = os.open("/dev/tty", os.O_RDWR)
        except OSError:
            raise AvatarError("there is no terminal") from None
        if os.tcgetpgrp(self._file) != os.getpgrp():
            os.close(self._file)
            raise AvatarError("this is a background job")
        self._settings = termios.tcgetattr(self._file)
        self._settings[tty.LFLAG] |= termios.ECHO | termios.ICANON  # a reader that was killed left them off
        self._unfinished = ""
        tty.setcbreak(self._file)
        os.set_blocking(self._file, False)

    def keys(self) -> list[str]:
        """Those pressed since the last call."""
        try:
            typed = os.read(self._file, 1024).decode("ascii", "ignore")
        except BlockingIOError:
            return []
        keys, self._unfinished = split_keys(self._unfinished + typed)
        return keys

    def close(self) -> None:
        """Leave the terminal as it was found."""
        termios.tcsetattr(self._file, termios.TCSAFLUSH, self._settings)
        os.close(self._file)
