"""The text exports of Vicon, Motive and Qualisys."""

import re
from dataclasses import replace

import numpy as np
import pytest

from avatar.core.errors import FileError
from avatar.formats.capture.read import is_capture, read_capture
from avatar.formats.capture.trc import write_trc
from tests.formats.damage import survivors
from tests.formats.exporters import EXPORTERS, motive, qualisys, vicon
from tests.formats.test_captures import NAMES, assert_same, take

FORMS = {
    "as written": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "empty lines above": lambda text: "\n\n" + text,
    "semicolons and decimal commas": lambda text: re.sub(r"(?<=\d)\.", ",", re.sub("[,\t]", ";", text)),
    "padded by a spreadsheet": lambda text: text.replace("\n", ("\t" if "\t" in text else ",") * 3 + "\n"),
}


def read(tmp_path, text):
    (tmp_path / "take.csv").write_bytes(text.encode())
    return read_capture(tmp_path / "take.csv")


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_what_is_exported_is_read_back(tmp_path, exporter, seed, form):
    assert_same(read(tmp_path, FORMS[form](EXPORTERS[exporter](take(seed)))), take(seed))
    assert is_capture(tmp_path / "take.csv")


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_a_damaged_export_is_read_or_refused(tmp_path, exporter):
    path = tmp_path / "take.csv"
    path.write_text(EXPORTERS[exporter](take()))
    for capture in survivors(path, lambda: read_capture(path)):
        assert capture.points.shape == (len(capture.time), len(set(capture.names)), 3)
        assert (np.diff(capture.time) > 0).all()
        assert not np.isinf(capture.points).any()


def test_vicon_workstation_has_no_units_or_sub_frames(tmp_path):
    text = vicon(take()).partition("Trajectories\n60\n,")[2].partition("\nJoints")[0]
    text = re.sub(r"(?m)^,,mm.*\n", "", text.replace("Frame,Sub Frame", "Field #"))
    assert_same(read(tmp_path, "TRAJECTORIES\n60,Hz\n" + re.sub(r"(?m)^(\d+),0,", r"\1,", text)), take())


@pytest.mark.parametrize("options", [{"times": False}, {"types": True}, {"times": False, "types": True}])
def test_qualisys_options(tmp_path, options):
    assert_same(read(tmp_path, qualisys(take(), **options)), take())


def test_motive_gives_its_solved_markers_only_if_it_has_no_others(tmp_path):
    text = motive(take())
    assert "Rigid Body Marker" in text
    assert read(tmp_path, text.replace(",Marker", ",Other")).names == ("Box:Marker1",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (vicon(take()).replace("Trajectories", "Segments"), "Vicon export with no Trajectories"),
        (vicon(take()).replace("\n3,0,", "\n1,0,"), "line 19: has a frame number that does not increase"),
        (motive(take()).replace(" Marker", "").replace(",Marker", ",Bone"), "rigid bodies but no markers"),
        (qualisys(take()).replace("\t3D", "\t6D"), "holds 6D data"),
        (qualisys(take()).replace("\t60\n", "\t0\n"), "0 is no rate"),
        (qualisys(take()).replace("\tLKNE\t", "\t", 1).replace("S\t8", "S\t7"), "wrong for 7 markers"),
        ("Trajectories\n60\n,,A\nFrame,Sub Frame" + ",X,Y,Z" * 2001 + "\n1,0", "must have from 1 to 2000"),
        ("Trajectories\n60\n,,A\nFrame" + ",X" * 10_001 + "\n1,0", "limit of 10000 columns"),
        ("time,head_x\n0,1\n", "lacks the header of a Vicon, Motive or Qualisys export"),
    ],
    ids=range(9),
)
def test_mistakes_and_limits_are_named(tmp_path, text, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, text)


def test_columns_of_one_label_are_one_marker_unless_they_disagree(tmp_path):
    whole = take()
    early, late = whole.points[:, [0]].copy(), whole.points[:, [0]].copy()
    early[6:], late[:5] = np.nan, np.nan
    points = np.concatenate([early, whole.points[:, 1:], late, whole.points[:, [0]] + 0.05], axis=1)
    write_trc(tmp_path / "take.trc", replace(whole, names=(*NAMES, NAMES[0], NAMES[0]), points=points))
    found = read_capture(tmp_path / "take.trc")
    assert found.names == (*NAMES, "L.ASIS-10")
    np.testing.assert_allclose(found.points[:, :-1], whole.points, atol=1e-6)
