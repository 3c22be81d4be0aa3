import os
import shutil
import subprocess
import sys
from pathlib import Path

import avatar

KERNEL = "from avatar.jit import kernel\n{}\n@kernel\ndef value():\n    return {}\n"


def test_a_kernel_is_cached_until_a_module_that_it_rests_on_changes(tmp_path):
    package = tmp_path / "avatar"
    (package / "folder").mkdir(parents=True)
    shutil.copy(Path(avatar.__file__).with_name("jit.py"), package)
    (package / "__init__.py").touch()
    (package / "constants.py").write_text("NUMBER = 1")
    (package / "folder/inner.py").write_text(KERNEL.format("from avatar.constants import NUMBER", "NUMBER"))
    (package / "outer.py").write_text(KERNEL.format("from avatar.folder import inner", "inner.value()"))

    def run():
        command = [sys.executable, "-B", "-c", "from avatar.outer import value; print(value())"]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True)
        return int(done.stdout), b"compiling" in done.stderr

    assert [run(), run()] == [(1, True), (1, False)]
    (package / "constants.py").write_text("NUMBER = 2")
    assert run() == (2, True)
