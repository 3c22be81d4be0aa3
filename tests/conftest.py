import os
from importlib.util import find_spec
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # as the command does

_NEED_TORCH = ("test_training.py", "test_adaptation.py", "test_personalise.py", "test_headset_tutorial.py")


@pytest.fixture(scope="session")
def shared_data():
    """The public recordings, which are kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public recordings are not in ../shared/data")
    return folder


def pytest_ignore_collect(collection_path):
    return (collection_path.name in _NEED_TORCH and not find_spec("torch")) or None
