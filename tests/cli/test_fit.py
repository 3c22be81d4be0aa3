from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from avatar.cli.fit import app
from avatar.core.errors import AvatarError
from avatar.core.roles import ELBOW
from avatar.formats.capture.read import read_capture
from avatar.formats.capture.trc import write_trc
from avatar.formats.read import read_recording
from avatar.formats.skeleton.bvh import read_bvh
from avatar.formats.table.sheet import read_table
from avatar.markers.calibration.axes import UP_AXES
from avatar.markers.calibration.subject import read_calibration
from tests.markers.measures import hidden
from tests.markers.performer import LOWER, joined, only, perform, stand

ROOT = [f"root_{part}" for part in ("x", "y", "z", "qx", "qy", "qz", "qw")]
HOSTILE = "<img src=x onerror=alert(1)>$"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """A y-up take in millimetres, with a gap, an angle and a blank marker, fitted to every kind of output."""
    folder, whole = tmp_path_factory.mktemp("fit"), perform(turns=2.0, overhead=True).capture
    extras = np.full((len(whole), 2, 3), [[0.03], [np.nan]])
    capture = joined(hidden(whole, ["LKNE"], slice(50, 90)), ["LKneeAngles", HOSTILE], extras, units="mm")
    write_trc(folder / "take.trc", replace(capture, points=capture.points @ UP_AXES["y"]))
    outputs = {
        "output": "joints.csv",
        "fitted": "model.trc",
        "bvh": "a.bvh",
        "bag": "bag",
        "report": "r.html",
    }
    outputs |= {"save-calibration": "ann.yaml", "urdf": "ann.urdf"}
    printed = run(folder / "take.trc", *(f"--{option}={folder / name}" for option, name in outputs.items()))
    return folder, printed, whole


def test_the_results_are_printed_and_reported(done):
    folder, printed, _ = done
    page = (folder / "r.html").read_text()
    for words in (
        "in mm with y up",
        "mm over visible markers",
        "40 frames of LKNE",
        "frames per second",
        "LKneeAngles",
    ):
        assert words in printed
        assert words in page
    assert HOSTILE in printed
    assert "<img src=x" not in page


def test_the_models_markers_have_the_inputs_names_order_and_axes(done):
    folder, _, whole = done
    source, model = read_capture(folder / "take.trc"), read_capture(folder / "model.trc")
    assert (model.names, model.units) == (source.names, "mm")
    np.testing.assert_allclose(model.points[:, :-2], whole.points @ UP_AXES["y"], atol=0.012)
    assert np.isnan(model.points[:, -2:]).all()
    summed = read_table(folder / "joints.csv", ["time", "violation_sum"])["violation_sum"]
    np.testing.assert_allclose(
        summed, np.nansum(np.linalg.norm(model.points - source.points, axis=2), 1), atol=1e-6
    )


def test_another_library_poses_the_urdf_to_the_same_markers_bvh_and_bag(done):
    folder, pinocchio = done[0], pytest.importorskip("pinocchio")
    model = pinocchio.buildModelFromUrdf(str(folder / "ann.urdf"), pinocchio.JointModelFreeFlyer())
    data, columns = model.createData(), [*ROOT, *model.names[2:]]
    rows = read_table(folder / "joints.csv", columns).stack(columns)
    person = read_calibration(folder / "ann.yaml")
    assert [name for name, empty in zip(columns, np.isnan(rows).any(axis=0), strict=True) if empty] == [
        "left_toes",
        "right_toes",
    ]
    rows = np.nan_to_num(rows)
    markers = read_capture(folder / "model.trc").points @ np.transpose(UP_AXES["y"])
    clip, bag = next(read_bvh(folder / "a.bvh")), read_recording(folder / "bag")
    bones = {joint.name: clip.poses(index)[:, [2, 0, 1]] / 100 for index, joint in enumerate(clip.joints)}
    links = {
        "LeftHand": "left_hand",
        "RightForeArm": "right_elbow",
        "RightToeBase": "right_toes",
        "Head": "neck_top",
    }

    def placed(link):
        return data.oMf[model.getFrameId(link, pinocchio.BODY)]

    for row in range(0, len(rows), 37):
        pinocchio.framesForwardKinematics(model, data, rows[row])
        for marker, (link, at) in zip(markers[row], person.markers.values(), strict=False):
            np.testing.assert_allclose(placed(link).act(np.array(at)), marker, atol=1e-6)
        for bone, link in links.items():
            np.testing.assert_allclose(bones[bone][row], placed(link).translation, atol=1e-4)
        np.testing.assert_allclose(bag.frames[row, ELBOW, :3], placed("left_elbow").translation, atol=1e-6)


def test_bvh_channels_do_not_jump_as_the_person_turns(done):
    channels = np.loadtxt((done[0] / "a.bvh").read_text().partition("Frame Time")[2].split("\n")[1:])
    assert np.abs(np.diff(channels, axis=0)).max() < 45


def test_a_saved_calibration_is_reused_live(done, tmp_path):
    folder = done[0]
    run(
        folder / "take.trc",
        "--calibration",
        folder / "ann.yaml",
        "--lookahead",
        0,
        "-o",
        tmp_path / "live.csv",
    )
    live, whole = (
        read_table(path, ["time", "right_elbow"]) for path in (tmp_path / "live.csv", folder / "joints.csv")
    )
    np.testing.assert_allclose(live["right_elbow"], whole["right_elbow"], atol=0.01)


def test_a_folder_of_trials_shares_one_calibration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, capture in {
        "a": perform().capture[:60],
        "b": perform().capture[300:360],
        "still": stand(),
    }.items():
        write_trc(f"ann/{name}.trc", only(capture, LOWER))
    Path("ann/notes.txt").write_text("Barefoot")
    options = ["--degrees", "--filter=6", "--ranges=out", "--save-calibration=out/ann.yaml"]
    printed = run("ann", "--static", "ann/still.trc", "-o", "out/ik.mot", *options)
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "a.csv",
        "a_ik.mot",
        "ann.yaml",
        "b.csv",
        "b_ik.mot",
    ]
    assert printed.count("Zeros from standing: foot") == printed.count("Knee: left") == 2
    header, _, rows = Path("out/b_ik.mot").read_text().partition("endheader\n")
    assert "Rajagopal2016.osim\nversion=1\nnRows=60\n" in header
    motion = np.genfromtxt(rows.splitlines(), names=True)
    assert "elbow_flex_r" not in motion.dtype.names
    np.testing.assert_allclose(
        motion["knee_angle_l"], np.degrees(perform().joints["left_knee"][300:360]), atol=3
    )
    least, greatest, _ = map(
        float, Path("out/b.csv").read_text().partition("\nleft_knee,")[2].split("\n")[0].split(",")
    )
    assert (least, greatest) == pytest.approx((motion["knee_angle_l"].min(), motion["knee_angle_l"].max()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--fitted", "take.trc"], "would overwrite an input"),
        (["--ranges", "new.csv"], "the same path"),
        (["--report", "new.pdf"], "cannot be written as .pdf"),
        (["--fitted", "new.c3d"], "must end in .trc"),
        (["--static", "take.trc", "--calibration", "ann.yaml"], "cannot be used with --calibration"),
        (["--filter", "6", "--lookahead", "0"], "cannot be used with --lookahead"),
        (["--filter", "90"], "half of 120 Hz"),
        (["--lookahead", "-3"], "a number of frames or `all`"),
        (["--up", "w"], "must be one of"),
        (["--subject", "Bo"], "there is no subject Bo"),
        (["--bag", "bag"], "is a folder that is not empty"),
    ],
)
def test_a_mistake_leaves_no_output(done, monkeypatch, arguments, message):
    monkeypatch.chdir(done[0])
    before = sorted(Path().iterdir())
    with pytest.raises(AvatarError, match=message):
        run("take.trc", "-o", "new.csv", *arguments)
    assert sorted(Path().iterdir()) == before
