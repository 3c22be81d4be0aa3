import numpy as np
import pytest

from avatar.core.errors import FileError
from avatar.formats.read import read_recording
from avatar.formats.skeleton import mvnx
from tests.formats import actor
from tests.formats.damage import survivors


def read(folder, text):
    (folder / "take.mvnx").write_text(text)
    return read_recording(folder / "take.mvnx", causal=False)


@pytest.mark.parametrize("chunk", [700, 2**20])
@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda text: text.replace("\n", ""),
        lambda text: text.replace("0.", "0,").replace('"1,0"', '"1.0"'),
    ],
)
def test_the_poses_are_those_of_any_other_export(tmp_path, monkeypatch, chunk, change):
    monkeypatch.setattr(mvnx, "_CHUNK", chunk)
    recording = read(tmp_path, change(actor.mvnx()))
    actor.assert_same_poses(recording.frames, actor.expected())
    np.testing.assert_allclose(recording.time, np.arange(actor.COUNT) / actor.RATE)
    assert recording.user.size == pytest.approx(actor.SIZE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("position>", "velocity>", r"line \d+: this frame has no position"),
        ('"T8"', '"T9"', "has no segment T8"),
        ('<sensor label="LeftForeArm"/>', '<sensor label="LeftFoot"/>', "no sensor on either arm"),
        ("frameRate", "rate", "has no frameRate"),
        ("</mvnx>", "", "is cut short"),
        ("</mvnx>", "<subject/></mvnx>", "several subjects"),
        ('index="7"', 'index="2"', "not in the order of their index"),
        ("<position>", "<position>x", r"line \d+: its position 'x.*' is not a number"),
        ("<mvnx ", '<!DOCTYPE mvnx [<!ENTITY a "b">]><mvnx ', "declares an XML entity"),
        ("<segments>", "<segments>" + "<segment/>" * 3000, "limit of 2000 segments"),
        ("</position>", " 0" * 2**20 + "</position>", "longer than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_file_names_the_cause(tmp_path, old, new, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, actor.mvnx(8).replace(old, new))


def test_damaged_files_are_refused_or_give_finite_poses(tmp_path):
    read(tmp_path, actor.mvnx(3))
    for recording in survivors(tmp_path / "take.mvnx", lambda: read_recording(tmp_path / "take.mvnx")):
        assert np.isfinite(recording.frames).all()
