import shlex
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zstandard
from typer.testing import CliRunner

from avatar.cli import data, evaluate
from avatar.core.errors import AvatarError
from avatar.core.roles import ELBOW, HAND, HEAD, SHOULDER
from avatar.core.user import User
from avatar.data.files import read_example
from avatar.data.importing import import_recordings
from avatar.data.split import apply_split, find_recordings
from avatar.formats.bag import write_bag
from avatar.formats.read import read_recording
from avatar.formats.table.sheet import read_table
from avatar.formats.user import write_user
from avatar.geometry.poses import transform
from tests.formats import actor
from tests.learning.person import USER, person

DATASETS = Path(__file__).parents[2] / "datasets"
TALL = User(0.22, 0.35, 0.3)


def run(command, status=0, app=data.app):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bag("me", person())
    write_user("me.yaml", USER)
    write_user("tall.yaml", TALL)


@pytest.fixture
def nine():
    run("convert me -o nine.txt")
    return np.loadtxt("nine.txt")


def bones(recording, start, end):
    return recording.frames[:, end : end + 2, :3] - recording.frames[:, start : start + 2, :3]


def test_an_archive_becomes_a_bag_for_each_person():
    skeleton, motion = actor.acclaim()
    files = {"07/07.asf": skeleton, "07/07_01.amc": motion, "07/07_02.amc": motion, "08/a.bvh": actor.bvh()}
    for name, text in files.items():
        Path("cmu", name).parent.mkdir(parents=True, exist_ok=True)
        Path("cmu", name).write_text(text)
    with tarfile.open("cmu.tar.xz", "w:xz") as archive:
        archive.add("cmu")
    assert "80 frames in 3 takes to 2 bags" in run("import cmu.tar.xz --rate 60 --keep-all -o bags")
    expected = actor.expected()[::2]
    expected[:, HEAD, :3] = transform(expected[:, HEAD], (0, 0, 0.41 * sum(actor.SIZE[1:]) - 0.19))
    actor.assert_same_poses(read_recording("bags/cmu/07").takes()[1].frames, expected)
    run("import cmu/08 -o one")
    assert read_recording("one").user.size == pytest.approx(actor.SIZE)
    with pytest.raises(AvatarError, match="not empty"):
        run("import cmu -o one")


def test_one_folder_holds_a_person_for_each_length_of_arm():
    Path("clips").mkdir()
    Path("clips/a.bvh").write_text(actor.bvh())
    Path("clips/b.bvh").write_text(actor.bvh().replace("OFFSET 16.0", "OFFSET 12.0"))
    Path("clips/b2.bvh").write_text(actor.bvh().replace("OFFSET 30.0", "OFFSET 30.2"))
    Path("clips/c.bvh").write_text(actor.bvh(unit=0.011))
    assert read_recording("clips/b.bvh").user.shoulder == pytest.approx(0.17)
    run("import clips --keep-all -o bags")
    assert {bag.name: len(read_recording(bag).takes()) for bag in Path("bags/clips").iterdir()} == {
        "a": 3,
        "c": 1,
    }


def test_a_bad_file_among_good_ones_leaves_no_output():
    Path("clips").mkdir()
    Path("clips/good.bvh").write_text(actor.bvh())
    Path("clips/then_bad.bvh").write_text(actor.bvh()[:-30])
    with tarfile.open("clips.tar", "w") as archive:
        archive.add("clips")
    before = set(Path().iterdir())
    with pytest.raises(AvatarError, match=r"^clips\.tar/clips/then_bad\.bvh, line"):
        run("import clips.tar -o bags")
    assert set(Path().iterdir()) == before


def test_no_bag_is_put_inside_another():
    Path("clips/more").mkdir(parents=True)
    for name in ("clips/walk.bvh", "clips/more/run.bvh"):
        Path(name).write_text(actor.bvh())
    run("import clips -o bags")
    assert find_recordings([Path("bags")]) == [Path("bags/clips/more"), Path("bags/clips/walk")]


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("a.bvh", 2**27, "limit of 1000 times its size"), ("../a.bvh", 1, "leads outside")],
)
def test_an_archive_cannot_fill_the_disk_or_leave_its_folder(name, size, message):
    member = tarfile.TarInfo(name)
    member.size = size
    Path("a.tar.zst").write_bytes(zstandard.compress(member.tobuf() + bytes(size + 2048)))
    with pytest.raises(AvatarError, match=message):
        run("import a.tar.zst -o bags")


@pytest.mark.parametrize("command", ["convert me -o out.bvh", "import me -o out.csv"])
def test_a_bag_is_not_given_another_formats_name(command):
    with pytest.raises(AvatarError, match="written as a bag"):
        run(command)


def test_the_user_file_beside_an_input_is_an_input(nine):
    write_user("nine.user", USER)
    with pytest.raises(AvatarError, match="would overwrite an input"):
        run("clean nine.txt -o nine.user")


def test_view_describes_both_kinds(nine):
    text = run("view me nine.txt --rows 1")
    assert "480 frames in 4 takes" in text
    assert "at 30 Hz" in text
    assert f"{len(nine)} rows of training data (degrees, from the shoulder)" in text


def test_clean_undoes_joining_twice_and_shuffle_keeps_takes_whole():
    run("join me me -o twice.csv")
    assert "480 frames repeat" in run("check twice.csv")
    run("clean twice.csv -o once.mcap")
    np.testing.assert_allclose(
        read_recording("once.mcap").frames[..., :3], person().frames[..., :3], atol=1e-7
    )
    run("shuffle me -o mixed")
    before, after = (
        [take.frames.tobytes() for take in read_recording(name).takes()] for name in ("me", "mixed")
    )
    assert before != after
    assert sorted(before) == sorted(after)


def test_split_keeps_takes_whole_and_refuses_a_single_one():
    run("split me -o train --validation held --share 0.25")
    train, held = read_recording("train"), read_recording("held")
    assert (len(train.takes()), len(held.takes())) == (3, 1)
    assert len(np.unique(np.vstack([train.frames, held.frames]), axis=0)) == len(person())
    with pytest.raises(AvatarError, match="a take is never split"):
        run("split held -o a --validation b")
    assert not Path("a").exists()


def test_neither_part_of_a_split_appears_if_one_cannot():
    with pytest.raises(AvatarError, match="already a file"):
        run("split me -o tall.yaml --validation held")
    assert not Path("held").exists()


def test_a_bag_can_be_imported_at_a_lower_rate():
    run("import me --rate 15 -o thinned")
    assert len(read_recording("thinned")) == len(person()) // 2


def test_split_keeps_a_persons_bags_together():
    for name in ("one/01", "two/1", "one/02", "two/02"):
        write_bag(f"all/{name}", person()[:5])
    run("split all --by person --share 0.5 -o train --validation held")
    sides = [{int(bag.name) for bag in Path(side).glob("*/*")} for side in ("train", "held")]
    assert sides in ([{1}, {2}], [{2}, {1}])


def test_the_shipped_split_holds_out_every_number_of_a_person():
    bags = [Path(name) for name in ("amc/03", "bvh/03", "bvh/139", "bvh/77", "amc/01", "bvh/103")]
    assert apply_split(DATASETS / "split.yaml", bags) == (bags[4:], bags[:4])


def test_normalising_a_recording_keeps_its_angles():
    run("normalise me --user tall.yaml -o tall")
    tall = read_recording("tall")
    np.testing.assert_allclose(bones(tall, SHOULDER, ELBOW), bones(person(), SHOULDER, ELBOW) * 0.35 / 0.31)
    np.testing.assert_allclose(bones(tall, ELBOW, HAND), bones(person(), ELBOW, HAND) * 0.3 / 0.26)
    with pytest.raises(AvatarError, match="different sizes"):
        run("join me tall -o both")
    run("prepare me tall --user me.yaml -o both")
    np.testing.assert_allclose(
        np.linalg.norm(bones(read_recording("both"), ELBOW, HAND), axis=2), 0.26, atol=1e-6
    )


def test_angles_convert_to_the_back_once_and_back_again(nine):
    run("convert nine.txt --to back --user me.yaml -o back.txt")
    run("convert back.txt --to back --user me.yaml -o again.txt")
    run("convert back.txt --to shoulder --user me.yaml -o shoulder.txt")
    assert np.abs(np.loadtxt("back.txt") - nine)[:, -2:].mean(axis=0).min() > 10
    np.testing.assert_allclose(np.loadtxt("again.txt"), np.loadtxt("back.txt"), atol=1e-3)
    np.testing.assert_allclose(np.loadtxt("shoulder.txt"), nine, atol=1e-3)
    with pytest.raises(AvatarError, match=r"from the back\), but nine\.txt has"):
        run("join nine.txt back.txt -o mixed.txt")
    with pytest.raises(AvatarError, match="give --user"):
        run("convert nine.txt --to back -o back.txt")


def test_the_recommended_sequence_gives_rows_that_still_train(nine):
    run("prepare nine.txt nine.txt --user me.yaml -o ready.txt")
    ready = np.loadtxt("ready.txt")
    assert ready.shape == nine.shape
    assert 0 <= ready.min() < ready.max() <= 1
    before, after = (
        read_example(Path(name), USER).frames[:, ELBOW + 1, :3] for name in ("nine.txt", "ready.txt")
    )
    np.testing.assert_allclose(np.sort(after, axis=0), np.sort(before, axis=0), atol=1e-4)
    with pytest.raises(AvatarError, match="not in order"):
        run("split ready.txt -o a.txt --validation b.txt")


def test_text_files_split_and_lose_their_hand_angles(nine):
    run("split nine.txt -o a.txt --validation b.txt")
    np.testing.assert_array_equal(np.vstack([np.loadtxt("a.txt"), np.loadtxt("b.txt")]), nine)
    run("drop-hand-angles nine.txt -o six.txt")
    np.testing.assert_allclose(np.loadtxt("six.txt"), np.delete(nine, [3, 4, 5], axis=1), atol=1e-6)


def test_check_finds_bad_values(nine):
    assert run("check me nine.txt --user me.yaml").count("no problems") == 2
    nine[7, 0], nine[9, 5] = 40, 1e6
    np.savetxt("huge.txt", nine)
    nine[3, 1] = np.nan
    np.savetxt("nan.txt", nine)
    write_bag("armless", person().withheld())
    text = run("check huge.txt nan.txt armless", status=1)
    for words in (
        "first row 8, have a hand",
        "first row 10, have an angle",
        "nan.txt, line 4",
        "nothing to learn",
    ):
        assert words in text


def test_check_and_evaluate_warn_when_the_hand_gives_the_elbow_away():
    stiff = person()
    stiff.frames[:, ELBOW, :3] = transform(stiff.frames[:, HAND], (-0.24, 0.1, 0))
    write_bag("stiff", stiff)
    assert run("check stiff").count("gives the elbow away") == 1
    assert "gives the elbow away" in run("stiff", app=evaluate.app)


@pytest.mark.parametrize(
    "command", ["clean me -o me", "join me -o me/me_0.mcap", "normalise me --user me.yaml -o me.yaml"]
)
def test_no_input_is_overwritten(command):
    with pytest.raises(AvatarError, match="would overwrite an input"):
        run(command)


def test_evaluate_writes_a_report_a_table_and_a_testing_file_that_agree():
    write_bag("=<b>$x^$", replace(person(), user=USER)[:60])
    table = run("me '=<b>$x^$' -o report.html -o frames.csv -o testing.txt", app=evaluate.app)
    mean, *_, degrees, _, _ = map(float, table.partition("\nnetwork")[2].split()[:8])
    frames = read_table("frames.csv", ["network_left_cm", "network_right_cm"])
    assert frames.stack(list(frames.columns)).mean() == pytest.approx(mean, abs=0.005)
    assert "\n'=<b>" in Path("frames.csv").read_text()
    page = Path("report.html").read_text()
    assert f">network</td><td>{mean:.2f}</td>" in page
    assert ">2002 network</td>" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    errors = run("errors testing.txt -o sse.txt")
    assert float(errors.partition("mean ")[2].partition(",")[0]) == pytest.approx(degrees, abs=0.006)
    assert np.loadtxt("sse.txt")[:, 1].sum() == pytest.approx(float(errors.split()[-1]), rel=1e-5)


def test_the_example_bag_passes_its_check():
    assert "no problems" in run(f"check '{DATASETS / 'example'}'")


def test_an_import_tells_its_progress_file_by_file():
    clips, shares = [Path(f"{number}.bvh") for number in range(4)], []
    for clip in clips:
        clip.write_text(actor.bvh())
    import_recordings(clips, Path("clips"), keep_all=True, progress=shares.append)
    assert shares == [1 / 8, 2 / 8, 3 / 8, 4 / 8, 1]
    import_recordings([Path("me")] * 4, Path("bags"), progress=shares.append)
    assert shares[5:] == [1 / 4, 2 / 4, 3 / 4, 1]
