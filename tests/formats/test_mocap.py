import re
from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.core.errors import FileError
from avatar.core.files import text as text_module
from avatar.formats.skeleton.asf import read_asf
from avatar.formats.skeleton.joint_names import name_parts
from avatar.formats.skeleton.read import read_mocap
from tests.formats import actor
from tests.formats.damage import survivors

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock")
Z_UP = Rotation.identity()
EXPORTS = {
    **{f"order {''.join(order)}": {"order": "".join(order)} for order in permutations("XYZ")},
    "metres": {"unit": 1},
    "millimetres": {"unit": 0.001},
    "inches": {"unit": 0.0254},
    "z up": {"axes": Z_UP},
    "z up, facing -y": {"axes": Rotation.from_euler("z", -90, degrees=True)},
    "facing -z": {"axes": Rotation.from_euler("y", 180, degrees=True) * actor.Y_UP},
    "y-up rest in a z-up world": {"world": Z_UP},
    "z-up rest in a y-up world": {"axes": Z_UP, "world": actor.Y_UP},
    "A-pose": {"rest": "A"},
    "arms down": {"rest": "down"},
    "bones along x": {"rest": "bones", "fingers": True},
    "fingers": {"fingers": True},
    "positions on every joint": {"shifts": "whole"},
    "changes of position on every joint": {"shifts": "change"},
    "namespace": {"rename": lambda name: f"mixamorig:{name}"},
    "suffixes": {"rename": lambda name: re.sub(r"(L|R)(?:eft|ight)(.*)", r"\2.\1", name).lower()},
    "spaces": {"rename": lambda name: "Bip01 " + re.sub(r"(L|R)(?:eft|ight)", r"\1 ", name)},
    "elbows and wrists": {"rename": lambda n: n.replace("Hand", "Wrist").replace("ForeArm", "Elbow")},
}


def read(path):
    return read_mocap(path, causal=False)


def saved(folder, text, name="take.bvh"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_every_export_of_one_motion_gives_the_same_poses(tmp_path, export):
    recording = read(saved(tmp_path, actor.bvh(**export)))
    actor.assert_same_poses(recording.frames, actor.expected())
    assert recording.user.size == pytest.approx(actor.SIZE)
    assert recording.time[-1] == pytest.approx((actor.COUNT - 1) / actor.RATE)


def test_with_no_rest_pose_and_no_fingers_only_the_hands_roll_is_a_guess(tmp_path):
    frames, wanted = read(saved(tmp_path, actor.bvh(rest="bones"))).frames, actor.expected()
    actor.assert_same_poses(np.delete(frames, [2, 3], axis=1), np.delete(wanted, [2, 3], axis=1))
    for hand in (2, 3):
        turns = (
            Rotation.from_quat(wanted[:, hand, 3:]).inv() * Rotation.from_quat(frames[:, hand, 3:])
        ).as_rotvec()
        assert np.abs(turns[:, 1:]).max() < 1e-3
        assert np.abs(turns[:, 0]).max() < np.radians(45)


@pytest.mark.parametrize(
    "export", [{}, {"rest": "bones"}, {"shifts": "change", "unit": 0.2, "fingers": True}]
)
def test_the_start_of_a_clip_owes_nothing_to_the_rest(tmp_path, export):
    head, _, body = actor.bvh(**export).partition("Frames: 40\n")
    period, *rows = body.splitlines()
    values = np.loadtxt(rows)
    values += np.random.default_rng(0).normal(0, 0.05, values.shape)  # The collar bones move too.

    def first(count):
        np.savetxt(tmp_path / "a.bvh", values[:count], header=f"{head}Frames: {count}\n{period}", comments="")
        return read_mocap(tmp_path / "a.bvh")

    whole = first(40)
    actor.assert_same_poses(whole.frames[-1], read(tmp_path / "a.bvh").frames[-1], 1e-9)
    for count in (1, 7):
        np.testing.assert_allclose(first(count).frames, whole.frames[:count], atol=1e-12)
        assert first(count).user == whole.user


@pytest.mark.parametrize("shifts", [None, "whole", "change"])
@pytest.mark.parametrize("far", [450, 45_000])
def test_a_far_offset_under_a_reference_joint_is_replaced_by_its_channels(tmp_path, shifts, far):
    head, _, motion = actor.bvh(shifts=shifts).partition("MOTION")
    head = head.replace("OFFSET 0.0 0.0 0.0", f"OFFSET 0 94 -{far}", 1)
    head = head.replace("ROOT Hips", "ROOT Reference\n{\nOFFSET 0 0 0\nJOINT Hips")
    actor.assert_same_poses(read(saved(tmp_path, f"{head}}}\nMOTION{motion}")).frames, actor.expected())


def test_with_no_head_the_end_of_the_neck_is_taken(tmp_path):
    text = actor.bvh(rename=lambda name: name.replace("Head", "Neck1"))
    actor.assert_same_poses(read(saved(tmp_path, text)).frames, actor.expected())


def test_a_skeleton_whose_toes_point_backwards_is_refused_as_mirrored(tmp_path):
    def with_toes(ahead):
        return re.sub(r"(Foot\n{\n.*\n.*\nEnd Site\n{\nOFFSET) 0 0 0", rf"\1 0 -5 {ahead}", actor.bvh())

    actor.assert_same_poses(read(saved(tmp_path, with_toes(15))).frames, actor.expected())
    with pytest.raises(FileError, match="mirrored or has left and right exchanged"):
        read(saved(tmp_path, with_toes(-15)))


def test_an_unknown_unit_gives_an_average_arm(tmp_path):
    user = read(saved(tmp_path, actor.bvh(unit=0.2))).user
    assert user.height == pytest.approx(1.72, abs=0.01)


def test_unknown_names_say_how_to_name_joints_and_then_work(tmp_path):
    numbers = {name: f"j{k}" for k, name in enumerate(actor.BONES)}
    path = saved(tmp_path, actor.bvh(rename=numbers.get, unit=0.2))
    with pytest.raises(FileError, match=r"(?s)take\.roles\.yaml.*left_hand: JOINT.*Its joints are j0, j1"):
        read(path)
    roles = {"head": "Head", "left_hand": "LeftHand", "right_hand": "RightHand"}
    roles |= {"left_elbow": "LeftForeArm", "right_elbow": "RightForeArm"}
    saved(
        tmp_path,
        "".join(f"{role}: {numbers[name]}\n" for role, name in roles.items()) + "unit: 0.2",
        "take.roles.yaml",
    )
    actor.assert_same_poses(read(path).frames, actor.expected())


def test_a_roles_file_that_names_no_joint_gives_its_line(tmp_path):
    saved(tmp_path, "up: y\nhead: Cranium\n", "roles.yaml")
    with pytest.raises(FileError, match=r"roles\.yaml, line 2: .* has no joint 'Cranium'"):
        read(saved(tmp_path, actor.bvh()))


@pytest.mark.parametrize(
    "name",
    [
        "lHand",
        "lhand",
        "L_Hand",
        "hand_l",
        "hand.L",
        "HandLeft",
        "LEFTHAND",
        "rig|x:LeftHand_01",
        "left hand JNT",
    ],
)
def test_spellings_of_the_left_hand(name):
    assert name_parts(name) == ("left", "hand")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: text.rindex(" ")], r"line \d+: has \d+ numbers where \d+ were expected"),
        (lambda text: text.replace("Frames: 40", "Frames: 50"), "declares 50 frames but has 40"),
        (lambda text: text.replace("Xrotation", "Wrotation", 1), "line 5: unknown channel 'Wrotation'"),
        (lambda text: text.replace("Time: 0.01", "Time: 60.01"), "must be the seconds between frames"),
        (lambda text: text.replace("MOTION", ""), "no MOTION line"),
        (lambda text: text.replace("JOINT", "\n" * 2**18 + "JOINT"), "larger than the limit of 2 MiB"),
        (lambda text: text.replace("{", "{\n" + "JOINT a\n{\n" * 3000, 1), "limit of 2000 joints"),
        (
            lambda text: text.replace("JOINT Spine", "JOINT a\n{\n" * 300 + "JOINT b").replace(
                "MOTION", "}" * 300 + "\nMOTION"
            ),
            "nested deeper than the limit of 200",
        ),
        (lambda text: text.replace("CHANNELS 3", "CHANNELS 10" + " Xscale" * 7, 1), "more than 9 channels"),
    ],
)
def test_a_wrong_bvh_names_the_cause(tmp_path, change, message):
    with pytest.raises(FileError, match=message):
        read(saved(tmp_path, change(actor.bvh())))


@pytest.fixture
def amc(tmp_path):
    skeleton, motion = actor.acclaim()
    saved(tmp_path, skeleton, "07.asf")
    saved(tmp_path, "", "08.asf")
    return saved(tmp_path, motion, "07_01.amc")


def test_amc_gives_the_same_poses(amc):
    recording = read(amc)
    actor.assert_same_poses(recording.frames, actor.expected())
    assert recording.time[1] == pytest.approx(1 / 120)


def test_an_absurd_unit_counts_as_none(amc):
    asf = amc.with_name("07.asf")
    text = asf.read_text()
    asf.write_text(text.replace("length 0.45", "length 1e-320", 1))
    absurd = read_asf(asf)
    asf.write_text(text.replace("length 0.45\n", "", 1))
    assert absurd.unit == read_asf(asf).unit == 0.0254


def test_long_files_are_read_in_stretches(amc, monkeypatch):
    monkeypatch.setattr(text_module, "_BLOCK", 100)
    actor.assert_same_poses(read(amc).frames, actor.expected())
    monkeypatch.setattr(text_module, "_BLOCK", 6000)
    actor.assert_same_poses(read(saved(amc.parent, actor.bvh(shifts="change"))).frames, actor.expected())


@pytest.mark.parametrize("block", [100, 1500, 2**20])
def test_amc_errors_give_the_line(amc, monkeypatch, block):
    monkeypatch.setattr(text_module, "_BLOCK", block)
    lines = amc.read_text().split("\n")
    amc.write_text("\n".join([*lines[:99], lines[99] + "x", *lines[100:]]))
    with pytest.raises(FileError, match=r"line 100: .* is not a number"):
        read(amc)


def test_amc_without_its_skeleton_says_so(amc):
    amc.with_name("07.asf").rename(amc.with_name("09.asf"))
    with pytest.raises(FileError, match=r"needs its skeleton beside it, in a file such as 07\.asf"):
        read(amc)


@pytest.mark.parametrize("victim", ["take.bvh", "07.asf", "07_01.amc"])
def test_damaged_files_are_refused_or_give_finite_poses(amc, victim):
    bvh = saved(amc.parent, "\n".join(actor.bvh().replace("Frames: 40", "Frames: 2").split("\n")[:-39]))
    amc.write_text(amc.read_text().partition("\n4\n")[0])
    for recording in survivors(amc.with_name(victim), lambda: read(bvh if victim == bvh.name else amc)):
        assert np.isfinite(recording.frames).all()


def test_real_exports_stand_upright_with_the_head_above_the_chest(shared_data):
    paths = [*shared_data.glob("formats/bvh/*.bvh"), *shared_data.glob("formats/amc/*.amc")]
    assert paths
    for path in paths:
        frames = read(path).frames
        chest = Rotation.from_quat(frames[:, 1, 3:])
        assert chest.apply((0, 0, 1)).mean(axis=0)[2] > 0.8, path
        assert 1.2 < np.median(frames[:, 0, 2]) < 1.9, path
        assert (chest.inv() * Rotation.from_quat(frames[:, 0, 3:])).mean().magnitude() < 0.7, path
        assert chest.inv().apply(frames[:, 6, :3] - frames[:, 7, :3])[:, 1].min() > 0.25, path
