"""Commands as a user runs them, each in a process of its own, and those that the tutorials give."""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.trackers.motion import PATIENCE, until

ROOT = Path(__file__).resolve().parents[1]


def tutorial(name, language="sh"):
    """Each line of a tutorial's blocks. Unpack all its commands, so that a new one fails until it is run."""
    text = (ROOT / "docs" / "tutorials" / f"{name}.md").read_text().replace("\\\n", " ")
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.DOTALL | re.MULTILINE)
    return [line for block in blocks for line in block.splitlines() if line.strip()]


def _words(command):
    program, *arguments = shlex.split(command, comments=True)
    assert program == "avatar", command
    return [sys.executable, "-m", "avatar", *arguments]


def run(folder, command, options=""):
    """What an `avatar` command printed. It must succeed. `options` overrule its own."""
    words = _words(command) + options.split()
    done = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


class Started(subprocess.Popen):
    def __init__(self, folder, words, log):
        self._log = log
        with log.open("w") as output:
            super().__init__(words, cwd=folder, stdout=output, stderr=subprocess.STDOUT)

    @property
    def printed(self):
        return self._log.read_text()

    def says(self, pattern):
        """Waits until it has printed a match, and gives that."""
        until(lambda: self.poll() is not None or re.search(pattern, self.printed))
        match = re.search(pattern, self.printed)
        assert match, self.printed
        return match[0]

    @property
    def page(self):
        return self.says(r"(?<=Open )http\S+(?= )")

    @property
    def headset_page(self):
        return self.says(r"https?://localhost:\d+(?=\D)")


@contextmanager
def started(folder, command, options=""):
    """An `avatar` command that runs meanwhile. Unless it was waited for, Ctrl-C must then stop it."""
    with (
        TemporaryDirectory() as logs,
        Started(folder, _words(command) + options.split(), Path(logs, "log")) as process,
    ):
        try:
            yield process
            if process.returncode is None:
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE) == 0, process.printed
        finally:
            process.kill()
