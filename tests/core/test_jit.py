import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from avatar.core import compiler, first_run, garbage, jit
from avatar.geometry import vector
from tests.core import kernel_sample

KERNEL = "from avatar.core.jit import kernel\n{}\n@kernel\ndef value():\n    return {}\n"
COMPILING = "avatar: compiling for this machine; later runs start at once.\n"


def package_in(folder, statement="from avatar.folder import inner"):
    """A kernel, `outer.value`, that gives a constant by way of a kernel in another module."""
    package = folder / "avatar"
    (package / "folder").mkdir(parents=True)
    (package / "core").mkdir()
    for module in (jit, compiler, first_run, garbage):
        shutil.copy(module.__file__, package / "core")
    (package / "__init__.py").touch()
    (package / "constants.py").write_text("NUMBER = 1")
    (package / "folder/inner.py").write_text(KERNEL.format("from ..constants import NUMBER", "NUMBER"))
    (package / "middle.py").write_text("from avatar.folder import inner")
    (package / "outer.py").write_text(KERNEL.format(statement, "inner.value()"))
    return package


def run(folder, *launcher, **variables):
    """The kernel's value, and what was said about compiling it."""
    command = [*launcher, sys.executable, "-B", "-c", "from avatar.outer import value; print(value())"]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment = inherited | {"PYTHONPATH": str(folder)} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr


def test_a_kernel_is_cached_until_a_module_that_it_rests_on_changes(tmp_path):
    """This also fails if Numba renames the private attribute that holds the stamp."""
    package = package_in(tmp_path)
    assert [run(tmp_path), run(tmp_path)] == [(1, COMPILING), (1, "")]
    (package / "constants.py").write_text("NUMBER = 2")
    assert run(tmp_path) == (2, COMPILING)


@pytest.mark.parametrize(
    "statement",
    [
        "from avatar.folder import other, inner as alias",
        "from avatar.folder import (  # a (bracket)\n    inner,\n)",
        "from avatar.folder \\\n    import inner",
        "import math, avatar.folder.inner as inner",
        "import math; from avatar.folder.inner import *",
        "from .folder.inner import value as other",
        "from . import middle",
        "from avatar import middle",
        "if True: from avatar.folder import inner",
        "def later():\n    import avatar.folder.inner",
    ],
)
def test_every_form_of_import_is_followed(tmp_path, monkeypatch, statement):
    package = package_in(tmp_path, statement)
    monkeypatch.setattr(jit, "_SOURCES", tmp_path)
    monkeypatch.setattr(jit, "_files", jit._files.__wrapped__)
    constants = hashlib.sha256((package / "constants.py").read_bytes()).digest()
    assert constants in jit._stamp(str(package / "outer.py"))


def test_a_read_only_install_with_a_read_only_home_runs_without_a_cache(tmp_path):
    launcher = (
        ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    )  # Or root could write.
    if launcher and (not shutil.which("setpriv") or subprocess.run([*launcher, "true"]).returncode):
        pytest.skip("root cannot be bound by permissions here")
    package_in(tmp_path)
    folders = [tmp_path, *filter(Path.is_dir, tmp_path.rglob("*"))]
    for folder in folders:
        folder.chmod(0o555)
    try:
        value, said = run(tmp_path, *launcher, HOME=str(tmp_path))
    finally:
        for folder in folders:
            folder.chmod(0o755)
    assert value == 1
    assert "set NUMBA_CACHE_DIR to a writable folder" in said


def test_a_kernel_that_is_compiled_for_its_arguments_can_be_called_directly():
    """It is the private entry point of one of the kernel's overloads."""
    direct = jit.compiled_for(vector.load, np.empty(3), 0)
    assert direct is not vector.load
    assert direct(np.arange(4.0), 1) == (1, 2, 3)
    strided = jit.compiled_for(vector.load, np.empty(6)[::2], 0)  # Numba's fingerprint tells the two apart.
    assert strided(np.arange(8.0)[::2], 1) == (2, 4, 6)


def test_without_numba_the_kernels_give_the_same(tmp_path):
    command = [sys.executable, kernel_sample.__file__, tmp_path / "plain.npz"]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)
    plain = np.load(tmp_path / "plain.npz")
    for name, compiled in kernel_sample.results().items():
        np.testing.assert_allclose(plain[name], compiled, atol=1e-5, equal_nan=False, err_msg=name)
