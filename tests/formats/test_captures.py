import re
from dataclasses import replace

import numpy as np
import pytest

from avatar.core.errors import FileError
from avatar.formats.capture.points import UNITS, Capture
from avatar.formats.capture.read import read_capture
from avatar.formats.capture.trc import write_trc
from tests.formats.damage import survivors

NAMES = ("L.ASIS", "R ASIS", "Ann:C7", "LKNE", "RKNE", "LANK", "RANK", "LTOE")


def take(seed=0, units="mm", frames=12):
    random = np.random.default_rng(seed)
    points = random.uniform(0.1, 0.45, (len(NAMES), 3)) + random.normal(0, 0.01, (frames, len(NAMES), 3))
    points[2:4, 1] = points[5, -1] = points[7] = np.nan
    return Capture(np.arange(frames) / 60, NAMES, points, units)


def assert_same(found, expected, names=NAMES):
    assert (found.names, found.units) == (names, expected.units)
    np.testing.assert_allclose(found.time, expected.time, atol=1e-6)
    np.testing.assert_allclose(found.points, expected.points, atol=1e-6)


def write_c3d(path, capture, **groups):
    file = pytest.importorskip("ezc3d").c3d()
    for name, value in {"RATE": [capture.rate], "LABELS": capture.names, "UNITS": [capture.units]}.items():
        file["parameters"]["POINT"][name]["value"] = list(value)
    for name, labels in groups.items():
        file.add_parameter("POINT", name, labels)
    file["data"]["points"] = (capture.points / UNITS[capture.units]).T
    file.write(str(path))


def write_cme(path, capture):
    header = f"frames = {len(capture)} markers = {len(capture.names)} Hz = 60"
    rows = np.nan_to_num(capture.points / UNITS[capture.units]).reshape(-1, 3)
    np.savetxt(path, rows, "%.6f", header=header, comments="")


WRITERS = {"take.trc": write_trc, "take.c3d": write_c3d, "take.cme": write_cme}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("seed", "units"), list(enumerate(UNITS)))
def test_what_is_written_is_read_back(tmp_path, name, seed, units):
    WRITERS[name](tmp_path / name, take(seed, units))
    names = tuple(f"M{i}" for i in range(1, 9)) if name.endswith("cme") else NAMES
    assert_same(read_capture(tmp_path / name), take(seed, units), names)


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    WRITERS[name](tmp_path / name, take())
    for capture in survivors(tmp_path / name, lambda: read_capture(tmp_path / name)):
        assert capture.points.shape == (len(capture.time), len(set(capture.names)), 3)
        assert (np.diff(capture.time) > 0).all()
        assert not np.isinf(capture.points).any()


def rows_only(change):
    return lambda text: "\n".join(change(row) if row[:1].isdigit() else row for row in text.split("\n"))


def filled(word):
    return rows_only(lambda row: re.sub(r"\t(?=\t|$)", f"\t{word}", row))


DIALECTS = {
    "zeros for gaps": filled("0.0"),
    "NaN for gaps": filled("NaN"),
    "no final newline": lambda text: text.rstrip("\n"),
    "rows that end early": rows_only(lambda row: row.rstrip("\t")),
    "fewer rows than declared": lambda text: text.replace("\t12\t", "\t500\t"),
    "no blank line": lambda text: text.replace("\n\n", "\n"),
    "no first line": lambda text: text.partition("\n")[2],
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "commas": lambda text: text.replace("\t", ","),
    "semicolons and decimal commas": lambda text: re.sub(r"(?<=\d)\.", ",", text).replace("\t", ";"),
    "spaces between numbers": lambda text: rows_only(lambda row: row.replace("\t", "  "))(filled("0")(text)),
    "names side by side": lambda text: re.sub(
        r"(?m)^Frame#.*", lambda row: row[0].replace("\t\t\t", "\t"), text
    ),
    "odd spelling": lambda text: text.replace("Frame#\tTime", "frame #\tTIME").replace(
        "\tmm", "\tMillimeters"
    ),
    "the wrong unit": lambda text: text.replace("\tmm\t", "\tm\t"),
    "rounded times": rows_only(
        lambda row: re.sub(r"\t([\d.]+)", lambda t: f"\t{float(t[1]):.3f}", row, count=1)
    ),
    "markers with no name": rows_only(lambda row: row + "\t1\t2\t3"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_trc_dialects(tmp_path, dialect):
    path = tmp_path / "take.TRC"
    write_trc(path, take())
    changed = DIALECTS[dialect](path.read_text())
    assert changed != path.read_text()
    path.write_bytes(changed.encode())
    assert_same(read_capture(path), take())


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("take.trc", lambda text: text.replace("0.050000", "0.010000"), "line 10: time runs backwards"),
        ("take.trc", lambda text: text.replace("0.050000\t", "0.05\tx"), "line 10: X1 is 'x"),
        ("take.trc", lambda text: text.partition("\n\n")[0], "a header but no rows"),
        ("take.trc", lambda text: "a,b\n1,2\n", "not a TRC file"),
        (
            "take.cme",
            lambda text: text.replace("0.000000 0.000000 0.000000\n", "", 1),
            "95 positions, but 12 frames",
        ),
        ("take.cme", lambda text: text.replace("0.000000 ", "", 1), "line 19: has 2 numbers"),
        ("take.cme", lambda text: text.partition("\n")[2], "must start with a line such as"),
        ("take.cme", lambda text: text.replace("Hz = 60", "Hz = 1e-320"), "line 1: .* frames a second"),
    ],
)
def test_mistakes_are_named(tmp_path, name, change, message):
    path = tmp_path / name
    WRITERS[name](path, take())
    path.write_text(change(path.read_text()))
    with pytest.raises(FileError, match=message):
        read_capture(path)


def test_a_markers_name_is_no_formula_in_trc_and_comes_back(tmp_path):
    names = ("=A1", *NAMES[1:])
    write_trc(tmp_path / "take.trc", replace(take(), names=names))
    assert "\t'=A1\t" in (tmp_path / "take.trc").read_text()
    assert read_capture(tmp_path / "take.trc").names == names


def test_a_markers_name_cannot_control_the_terminal(tmp_path):
    write_trc(tmp_path / "take.trc", replace(take(), names=("a\x1b[2J", *NAMES[1:])))
    assert read_capture(tmp_path / "take.trc").names[0] == "a[2J"


def test_c3d_says_which_points_are_angles_and_forces(tmp_path):
    write_c3d(tmp_path / "take.c3d", take(), ANGLES=["LKNE", "C7"], FORCES=["LTOE"])
    computed = read_capture(tmp_path / "take.c3d").computed
    assert computed == {"LKNE": "an angle", "Ann:C7": "an angle", "LTOE": "a force"}


def test_a_c3d_file_that_is_cut_short_is_refused(tmp_path):
    path = tmp_path / "take.c3d"
    write_c3d(path, take(frames=100))
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(FileError, match=r"cut short: it has \d+ of its 100 frames"):
        read_capture(path)


def test_a_c3d_take_may_be_longer_than_its_header_can_count(tmp_path):
    path = tmp_path / "take.c3d"
    write_c3d(path, take(frames=66_001))
    assert len(read_capture(path)) == 66_001
    data = path.read_bytes()
    path.write_bytes(data[:8] + (66_001 - 2**16).to_bytes(2, "little") + data[10:])  # The counter wraps.
    assert len(read_capture(path)) == 66_001


def test_a_c3d_parameter_may_be_given_twice(tmp_path):
    path = tmp_path / "take.c3d"
    write_c3d(path, take(), USEX=["a"])
    path.write_bytes(path.read_bytes().replace(b"USEX", b"USED"))
    assert_same(read_capture(path), take())


def test_a_trc_file_may_name_no_marker(tmp_path):
    path = tmp_path / "take.trc"
    write_trc(path, take())
    path.write_text(re.sub(r"Time\t.*", "Time\t", path.read_text()))
    assert_same(read_capture(path), take(), tuple(f"M{i}" for i in range(1, 9)))


def test_c3d_from_every_kind_of_machine(shared_data):
    first, *others = (read_capture(path) for path in sorted((shared_data / "formats/c3d").iterdir()))
    for other in others:
        assert (other.names, other.rate) == (first.names, pytest.approx(50))
        np.testing.assert_allclose(other.points, first.points, atol=0.0003)


def test_c3d_agrees_with_ezc3d(shared_data):
    ezc3d = pytest.importorskip("ezc3d")
    for path in (shared_data / "markers").glob("*.c3d"):
        capture = read_capture(path)
        theirs = ezc3d.c3d(str(path))["data"]["points"][:3].T * UNITS[capture.units]
        theirs[(theirs == 0).all(axis=2)] = np.nan
        np.testing.assert_allclose(capture.points, theirs, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "shape"),
    {"Anto": (128, 34), "Gait": (487, 33), "arm26_elbow_flex": (121, 3), "commas": (93, 51)}.items(),
)
def test_real_trc_files(shared_data, name, shape):
    capture = read_capture(shared_data / f"formats/trc/{name}.trc")
    assert (capture.points.shape[:2], capture.units) == (shape, "mm")
