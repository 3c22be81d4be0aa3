import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError, FileError
from avatar.limits import METHODS, Limit, learn_limit
from avatar.limits.sphere import spread_evenly
from tests.limits.shapes import Ball, Cone, degrees_between, turned

HALF_TURN = Rotation.from_rotvec((0, 3.1, 0.2))
LOBED = Cone(55, 40, {3: 12}, lean=0.2, centre=HALF_TURN)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture(scope="module")
def lobed():
    return learn_limit(LOBED.sample(8000, np.random.default_rng(0)))


def assert_fits(limit, shape, rng):
    queries = turned(shape.sample(1200, rng), 50, rng)
    valid, exact = shape.contains(queries), shape.nearest(queries)
    clear = degrees_between(queries, exact) > 2
    assert np.mean((limit.contains(queries) == valid)[clear]) >= 0.995
    ours, winner = (
        degrees_between(limit.correct(queries, m), exact)[~valid].mean() for m in ("boundary", "winner")
    )
    assert ours < min(2, winner / 2)


@pytest.mark.parametrize(
    "shape",
    [Ball(12), Ball(140, HALF_TURN), Cone(110, 60), Cone(40, 180), Cone(45, 0, centre=HALF_TURN), LOBED],
    ids=["small", "huge", "wide", "any twist", "no twist", "lobed"],
)
def test_it_finds_the_exact_boundary(shape, rng):
    assert_fits(learn_limit(shape.sample(8000, rng)), shape, rng)


def test_a_dense_knot_has_no_boundary_of_its_own(rng):
    knot = turned(np.tile(HALF_TURN.as_quat(), (15_000, 1)), 15, rng)
    assert_fits(learn_limit(rng.permutation(np.vstack([LOBED.sample(6000, rng), knot]))), LOBED, rng)


def test_bad_frames_do_not_widen_it(rng):
    near = turned(LOBED.sample(600, rng), 40, rng)
    glitch = np.tile((HALF_TURN * Rotation.from_rotvec((0, 1.7, 0))).as_quat(), (50, 1))
    bad = [near[~LOBED.contains(near)][:80], turned(glitch, 2, rng), spread_evenly(80)]
    limit = learn_limit(np.vstack([LOBED.sample(8000, rng), *bad]))
    assert_fits(limit, LOBED, rng)
    assert not limit.contains(glitch[0])


def test_one_quick_excursion_counts_but_a_jump_does_not():
    time = np.arange(6000) / 60
    angles = 25 * np.sin(np.outer(time, (1.0, 1.618, 2.414)))
    angles[3000:3040, 2] += 70 * np.sin(np.linspace(0, np.pi, 40)) ** 2
    angles[1000:1040, 1] -= 80
    frames = Rotation.from_rotvec(angles, degrees=True).as_quat()
    limit = learn_limit(frames, margin=np.radians(5))
    assert limit.contains(frames[3000:3040]).all()
    assert not limit.contains(frames[1000:1040]).any()


def test_valid_rows_are_untouched_and_corrected_ones_are_valid(lobed):
    queries = spread_evenly(20_000)
    valid, answers = lobed.contains(queries), lobed.correct(queries)
    np.testing.assert_array_equal(answers[valid], queries[valid])
    assert lobed.contains(answers.round(8)).all()
    np.testing.assert_allclose(lobed.correct(-queries), -answers)
    np.testing.assert_array_equal(lobed.distance(queries) <= 0, valid)
    assert lobed.volume() == pytest.approx(LOBED.contains(queries).mean(), rel=0.03)


@pytest.mark.parametrize(("out", "twisted"), [(1.1, 0.0), (1.1, 1.3), (0.7, 1.3), (1.0, 1.0)])
def test_sliding_along_the_boundary_is_continuous(lobed, out, twisted):
    path = LOBED.at(out, twisted, np.linspace(0, 2 * np.pi, 3000))
    answers = lobed.correct(path)
    assert degrees_between(answers[1:], answers[:-1]).max() < 3 * degrees_between(path[1:], path[:-1]).max()


def test_a_margin_widens_it_and_trimming_narrows_it(rng):
    ball = Ball(40)
    samples, edge = ball.sample(3000, rng), ball.nearest(spread_evenly(200))
    depths = np.degrees(learn_limit(samples, margin=np.radians(10)).distance(edge))
    np.testing.assert_allclose(depths, -10, atol=1.5)
    bell = Rotation.from_rotvec(rng.normal(scale=0.2, size=(4000, 3))).as_quat()
    assert learn_limit(bell, trim=0.2).contains(bell).mean() == pytest.approx(0.83, abs=0.05)


def test_a_hinge_and_a_still_joint(rng):
    def hinge(degrees):
        return Rotation.from_rotvec(np.outer(degrees, (0, 0.6, 0.8)), degrees=True).as_quat()

    limit = learn_limit(hinge(rng.uniform(0, 120, 1000)))
    asked = turned(hinge([-30, 60, 150]), 5, rng)
    assert (degrees_between(limit.correct(asked), hinge([0, 60, 120])) < (1.5, 5, 1.5)).all()
    still = learn_limit(hinge(np.full(50, 30.0)), margin=np.radians(5))
    assert still.contains(hinge([30, 33, 40])).tolist() == [True, True, False]


@pytest.mark.parametrize("method", METHODS)
def test_shapes_are_kept_and_lost_rows_pass_through(lobed, method):
    queries = np.array([[(0, 0, 0, 2), (np.nan, 0, 0, 1)], [(0, 0, 0, 0), (np.inf, 0, 0, 1)]])
    answers = lobed.correct(queries, method)
    assert np.isfinite(answers).all(axis=2).tolist() == [[True, False], [False, False]]
    np.testing.assert_array_equal(answers[0, 0], lobed.correct((0, 0, 0, 1), method))
    assert not lobed.contains(queries).any()


@pytest.mark.parametrize(
    ("samples", "options", "words"),
    [
        (np.ones((100, 3)), {}, "shape is"),
        (spread_evenly(10), {}, "at least 30"),
        (spread_evenly(3000), {}, "every orientation"),
        (spread_evenly(100), {"margin": 5}, "margin may be"),
        (spread_evenly(100), {"kind": "knee"}, "shoulder, wrist, neck"),
    ],
)
def test_what_cannot_be_learnt_is_refused(samples, options, words):
    with pytest.raises(AvatarError, match=words):
        learn_limit(samples, **options)


def test_a_file_gives_the_same_answers(lobed, tmp_path):
    lobed.save(tmp_path / "map")
    loaded, queries = Limit.load(tmp_path / "map"), spread_evenly(100)
    np.testing.assert_array_equal(loaded.correct(queries), lobed.correct(queries))
    assert loaded.samples == 8000


def test_other_files_are_refused(lobed, tmp_path):
    path = tmp_path / "map"
    path.write_bytes(safetensors.numpy.save({}, {"avatar-limit-map": json.dumps({"version": 2})}))
    with pytest.raises(FileError, match="version 2"):
        Limit.load(path)
    for change in (
        {"faces": lobed.faces[:, :3].copy()},
        {"seeds": lobed.seeds[:, :0]},
        {"nodes": 2 * lobed.nodes},
        {"faces": lobed.faces + np.eye(4)},
    ):
        replace(lobed, **change).save(path)
        with pytest.raises(FileError, match="damaged"):
            Limit.load(path)


def test_a_mangled_file_is_refused_or_still_usable(lobed, tmp_path, rng):
    path, refused = tmp_path / "map", 0
    lobed.save(path)
    original = np.fromfile(path, np.uint8)
    for trial in range(300):
        data = original[: rng.integers(len(original))] if trial % 3 == 0 else original.copy()
        if trial % 3:
            data[rng.integers(400 if trial % 3 == 1 else len(data), size=2)] = rng.integers(256, size=2)
        data.tofile(path)
        try:
            assert np.isfinite(Limit.load(path).correct(spread_evenly(5))).all()
        except FileError:
            refused += 1
    assert refused > 150


@pytest.mark.parametrize("reach", [(0.0, 0.0, 0.0), (0.02, 0.02, 0.02), (0.3, 0.002, 0.0)])
def test_a_very_narrow_range_can_be_saved_and_loaded(tmp_path, reach):
    """Its faces are steep, which the check for damage must allow."""
    samples = Rotation.from_rotvec(np.random.default_rng(0).uniform(-1, 1, (60, 3)) * reach).as_quat()
    learn_limit(samples).save(tmp_path / "map")
    assert Limit.load(tmp_path / "map").contains(samples).mean() > 0.95
