import os
import shutil
import subprocess
import sys

import pytest

from avatar.core import jit

KERNEL = "from avatar.core.jit import kernel\n{}\n@kernel\ndef value():\n    return {}\n"


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from avatar.folder import inner", "inner.value()"),
        ("from avatar.folder import (  # a (bracket)\n    inner,\n)", "inner.value()"),
        ("import avatar.folder.inner as inner", "inner.value()"),
        ("from .folder.inner import value as other", "other()"),
        ("from avatar import middle", "middle.inner.value()"),
        ("if True: from avatar.folder import inner", "inner.value()"),
    ],
)
def test_a_kernel_is_cached_until_a_module_that_it_rests_on_changes(tmp_path, statement, call):
    package = tmp_path / "avatar"
    (package / "folder").mkdir(parents=True)
    (package / "core").mkdir()
    shutil.copy(jit.__file__, package / "core")
    (package / "__init__.py").touch()
    (package / "constants.py").write_text("NUMBER = 1")
    (package / "folder/inner.py").write_text(KERNEL.format("from ..constants import NUMBER", "NUMBER"))
    (package / "middle.py").write_text("from avatar.folder import inner")
    (package / "outer.py").write_text(KERNEL.format(statement, call))

    def run():
        command = [sys.executable, "-B", "-c", "from avatar.outer import value; print(value())"]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True)
        return int(done.stdout), b"compiling" in done.stderr

    assert [run(), run()] == [(1, True), (1, False)]
    (package / "constants.py").write_text("NUMBER = 2")
    assert run() == (2, True)
