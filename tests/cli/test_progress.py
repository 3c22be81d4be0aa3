import os
import pty
import subprocess
import sys

import pytest

COMPILE = """
import contextlib, time
from avatar.cli.support.progress import CompileCounter, working
from avatar.core.first_run import NOTICE
NOTICE.watchers.append(CompileCounter())
with {}:
    NOTICE.begin(True), NOTICE.begin(True), NOTICE.end(), time.sleep(0.3), NOTICE.end()
"""


@pytest.mark.parametrize("around", ["contextlib.nullcontext()", "working('Reading')"])
def test_a_terminal_shows_how_far_compiling_has_come(around):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", COMPILE.format(around)]
    subprocess.run(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}, check=True, timeout=60)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert shown.count("compiling for this machine") == 1
    assert "Compiling function 2" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")  # The cursor is back.
