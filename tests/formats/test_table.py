import csv

import numpy as np
import pytest

from avatar.core.errors import FileError
from avatar.core.files import text as module
from avatar.formats.table import cells
from avatar.formats.table.sheet import read_table, write_blocks, write_table
from tests.formats.damage import survivors

CLEAN = "time,note,left_x\n0.0,a,1.5\n0.5,b,\n1.25,c,-2e-3\n"
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'time,left_x\n"0,0","1,5"\n"0,5",\n"1,25","-0,002"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "blanks": "# time  left_x\n 0 1.5\n0.5   nan\n1.25\t-0.002 \n",
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "other spellings": CLEAN.replace("time", "Time (s)").replace("left_x", "LEFT X"),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Trial 3, time 10:15\n\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "words for empty": CLEAN.replace("b,", "b,#N/A"),
    "a note over two lines": CLEAN.replace("b,", '"b,\n""b""",'),
    "a comment": CLEAN.replace("0.5", "#0.4,b,7\n# by hand\n0.5"),
    "labels that look like comments": "id,time,left_x\n#1,0,1.5\n#2,0.5,NA\n#3,1.25,-0.002\n",
    "a note with a comma": CLEAN.replace(",", ";").replace("a;", "a, b;"),
    "a million empty lines": CLEAN + "\n" * 10**6,
    "no final newline": CLEAN.rstrip(),
}


def read(folder, text):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(folder / "t.csv", ["time"], ["left_x", "absent"])


@pytest.mark.parametrize("block", [2**20, 7])
@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_however_it_was_saved_the_numbers_are_the_same(tmp_path, monkeypatch, text, block):
    monkeypatch.setattr(module, "_BLOCK", max(block, len(text) // 50))
    table = read(tmp_path, text)
    np.testing.assert_array_equal(table.stack(["time", "left_x"]), [[0, 1.5], [0.5, np.nan], [1.25, -0.002]])
    assert "absent" not in table


@pytest.mark.parametrize("block", [2**20, 7])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\ntime,left_x\n\n0,1\n1,abc\n", "line 5: left_x is 'abc', which is not a number"),
        ("time,left_x\n0,1\n0,5,1,5\n", "line 3: has more cells than the header's 2"),
        ("time,left_x\n0,1\n1,5,,5\n", "line 3: has more cells than the header's 2"),
        ("time;left_x\n0,5;1\n1;1.234\n", "line 3: has numbers with points and with commas"),
        ("time,left_x\n# a comment\n#VALUE!,1\n", "line 3: time is '#VALUE!'"),
        ("time,left_x\n0,inf\n", "line 2: left_x is not a finite number"),
        ("time,left_x,Left X\n0,1,2\n", "line 1: has two columns called left_x"),
        ("tine,left_x,timee\n0,1,2\n", r"line 1: the header has no column time \(it has 'timee'\)"),
        ("time,left_x\n1,1\n\n0.5,1\n", "line 4: time runs backwards, from 1.0 to 0.5"),
        ("time,left_x\n0,1\n,1\n", "line 3: time is empty"),
        ('time,left_x\n0,1\n1,"1\n2,3\n', "line 3: "),
        ("time (ms),left_x\n0,1\n", r"line 1: .*it has 'time \(ms\)'\); values must be in .* seconds"),
        ('time,left_x\n0,1\n1,"1,234"\n2,0.5\n3,0.5\n', "with points and with commas"),
        ("time,left_x\n0," + "1" * 2**22, "line 2: is longer than the limit"),
        ("", "is empty"),
        (
            'time,note,left_x\n0,5" tall,1\n1,,2\n2,6" tall,3\n',
            "line 2: has a stray or unclosed quotation mark",
        ),
        ('time,left_x\n0,1\n1,"', "line 3: has a stray"),
        ("time,left_x\n", "has a header but no rows"),
        ("0,1\n", "has no header row"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
        ("time,left_x" + ",a" * 10_000, "limit of 10000 columns"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_wrong_table_names_the_line_and_cause(tmp_path, monkeypatch, text, message, block):
    monkeypatch.setattr(module, "_BLOCK", block)
    with pytest.raises(FileError, match=message):
        read(tmp_path, text).time()


def test_short_rows_under_a_wide_header_cannot_fill_the_memory(tmp_path):
    with pytest.raises(FileError, match="too many rows that are empty or far shorter"):
        read(tmp_path, "time,left_x" + ",a" * 9000 + "\n0" * 500_000)


def test_a_column_that_turns_out_to_be_needed_names_the_header_and_its_likeness(tmp_path):
    with pytest.raises(FileError, match=r"line 2: the header has no column absent \(it has 'absnt'\)"):
        read(tmp_path, "title\ntime,left_x,absnt\n0,1,2\n")["absent"]


def test_blocks_are_written_as_one_table(tmp_path):
    write_blocks(tmp_path / "t.csv", ({"time": [k, k + 0.5], "x": [k, k]} for k in range(2)))
    assert (tmp_path / "t.csv").read_text() == "time,x\n0.0,0\n0.5,0\n1.0,1\n1.5,1\n"


def test_written_numbers_come_back(tmp_path):
    rng = np.random.default_rng(0)
    time, x = 1.8e9 + np.arange(9000) / 120, rng.normal(size=9000) * 10.0 ** rng.integers(-9, 4, 9000)
    x[::7] = np.nan
    write_table(tmp_path / "t.csv", {"time": time, "x": x})
    table = read_table(tmp_path / "t.csv", ["time", "x"])
    np.testing.assert_array_equal(table.time(), time)
    np.testing.assert_allclose(table["x"], x, rtol=0, atol=1e-8)


def test_text_never_becomes_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", {"=a()": ["@b", 'c,"d";+e'], "n": [-1, 2]})
    with (tmp_path / "t.csv").open() as file:
        assert list(csv.reader(file)) == [["'=a()", "n"], ["'@b", "-1"], ['c,"d";\'+e', "2"]]


@pytest.mark.parametrize("form", ["clean", "semicolons and decimal commas", "blanks"])
def test_damaged_tables_are_refused_or_hold_no_infinity(tmp_path, form):
    path = read(tmp_path, SAVED[form]).path
    for table in survivors(path, lambda: read_table(path, ["time"], ["left_x"]), 100):
        assert len(table) <= 5
        assert not np.isinf(table["time"]).any()


@pytest.mark.parametrize("rows", ["0,1\n2,nan\n", "0, 1\n\n2,+3e1", "0,1\n# 5,6\n2,.5\n", "0,1\n2\n"])
def test_a_small_table_is_read_as_a_large_one_is(tmp_path, monkeypatch, rows):
    (tmp_path / "t.csv").write_text(f"time,x\n{rows}")
    small = read_table(tmp_path / "t.csv", ["x", "time"])
    monkeypatch.setattr(cells, "_SMALL", 0)
    large = read_table(tmp_path / "t.csv", ["x", "time"])
    np.testing.assert_equal((small.columns, small.lines), (large.columns, large.lines))
