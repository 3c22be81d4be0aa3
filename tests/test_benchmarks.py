"""The benchmarks need peers and minutes, so only what they take from the library is checked."""

import ast
import pkgutil
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_all_that_a_benchmark_imports_from_the_library_exists(script):
    for node in ast.walk(ast.parse(script.read_text())):
        module = node.module if isinstance(node, ast.ImportFrom) else ""
        if module.partition(".")[0] == "avatar" and not module.startswith("avatar.nodes"):  # Those need ROS.
            for alias in node.names:
                assert pkgutil.resolve_name(f"{module}.{alias.name}") is not None
