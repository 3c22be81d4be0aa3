import numpy as np
import pytest

from avatar.core.errors import FileError
from avatar.core.files.text import is_rows
from avatar.data.text2002.rows import KINDS, read_rows, write_rows
from tests.formats.damage import survivors


@pytest.mark.parametrize("width", KINDS)
def test_every_kind_comes_back_and_survives_damage(tmp_path, width):
    path, rows = tmp_path / "data", np.random.default_rng(0).normal(size=(4, width))
    rows[:, 0] = [1, 2, 3, 4]
    write_rows(path, rows)
    assert is_rows(path)
    np.testing.assert_allclose(read_rows(path), rows, atol=1e-6)
    for found in survivors(path, lambda: read_rows(path), 50):
        assert np.isfinite(found).all()


def test_blank_lines_comments_and_decimal_commas_do_not_matter(tmp_path):
    (tmp_path / "log").write_bytes(b"\xef\xbb\xbf# RMS\r\n\r\n1\t0,5\r\n\r\n 2  0,25 ")
    assert is_rows(tmp_path / "log")
    assert read_rows(tmp_path / "log").tolist() == [[1, 0.5], [2, 0.25]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n\n3 nan", "line 3: 'nan' is not a number"),
        ("1 2\n3", "line 2: has 1 numbers"),
        ("1 2 3", "3 columns"),
    ],
)
def test_bad_rows_are_named(tmp_path, text, message):
    (tmp_path / "log").write_text(text)
    with pytest.raises(FileError, match=message):
        read_rows(tmp_path / "log")
