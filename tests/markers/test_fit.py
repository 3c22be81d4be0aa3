from dataclasses import replace

import numpy as np
import pytest

from avatar.core.errors import AvatarError
from avatar.markers.calibration.axes import UP_AXES
from avatar.markers.fit import fit_capture
from avatar.markers.live import LiveFit
from tests.markers.measures import cut_gaps, gap_errors, hidden
from tests.markers.performer import clean_fit, perform

MODES = pytest.mark.parametrize("lookahead", [None, 12, 0])
RIGHT_ARM = ["RUPA", "RELB", "RFRM", "RWRA", "RWRB", "RFIN"]


def refit(capture, **options):
    return fit_capture(capture, clean_fit().calibration, **options)


def largest_step(fit):
    return np.linalg.norm(np.diff(fit.markers, axis=0), axis=2).max()


def distances(fit):
    return np.linalg.norm(fit.markers - clean_fit().markers, axis=2)


def test_the_matrix_free_solver_agrees_with_the_direct_one():
    fit = refit(perform().capture, matrix_free=True)
    assert not np.array_equal(fit.postures, clean_fit().postures)
    assert distances(fit).mean() < 0.0005


@pytest.mark.parametrize("up", UP_AXES)
def test_the_up_axis_is_found_and_the_models_markers_keep_the_files_axes(up):
    capture = perform().capture[:60]
    turned = replace(capture, points=capture.points @ UP_AXES[up])
    fit = refit(turned)
    assert fit.up == up
    np.testing.assert_allclose(fit.root[:, :3], clean_fit().root[:60, :3], atol=0.002)
    np.testing.assert_allclose(fit.model_capture().points, turned.points, atol=0.008)


def test_someone_lying_on_the_floor_is_not_stood_up():
    capture = perform().capture[:30]
    x, y, z = (capture.points - (1.0, 2.0, 0.9)).T
    assert refit(replace(capture, points=np.array([y, z, x - x.min()]).T)).up == "z"


def test_a_tie_between_two_axes_is_refused():
    frame = perform().capture[:1]
    x, y, z = (frame.points - (1.0, 2.0, 0.9)).T
    rolled, swapped = (np.array([x, y + z, z - y]).T, np.array([-x, z - y, y + z]).T)
    points = np.concatenate([rolled, swapped]) * (1, 0.5**0.5, 0.5**0.5)
    with pytest.raises(AvatarError, match=r"whether [yz] or [yz] points up; say which with --up"):
        refit(replace(frame, time=np.array([0.0, 5.0]), points=points))


def test_two_full_turns_and_an_overhead_reach():
    truth = perform(turns=2.0, overhead=True)
    fit = fit_capture(truth.capture)
    assert np.nanmax(fit.violations) < 0.012
    assert np.abs(np.diff(fit.postures[:, 7:], axis=0)).max() < 0.1
    assert np.abs(np.sum(fit.root[:, 3:] * truth.root[:, 3:], axis=1)).min() > 0.995
    assert fit.joints["right_shoulder_raise"].max() > 1.5


def test_joints_stay_within_their_limits():
    capture, body = perform().capture, clean_fit().calibration.body
    points = capture.points.copy()
    foot = [capture.names.index(name) for name in ("LANK", "LHEE", "LTOE", "LTIB")]
    points[:, foot, 0] += np.linspace(0, 0.9, len(points))[:, None]
    angles = refit(replace(capture, points=points), check=False).postures[:, 7:]
    assert ((body.lower <= angles) & (angles <= body.upper)).all()
    assert ((angles == body.lower) | (angles == body.upper)).any()


@MODES
def test_gaps_in_every_marker_are_filled_without_pops(lookahead):
    whole = perform().capture
    errors, jumps = gap_errors(refit(cut_gaps(whole, 0, every=600), lookahead=lookahead), whole)
    assert errors.mean() < (0.006 if lookahead is None else 0.01)
    assert jumps.max() < 0.004


def test_more_lookahead_fills_gaps_better():
    whole = perform().capture
    gapped = hidden(whole, RIGHT_ARM[3:], slice(200, 260))
    live, some, everything = (gap_errors(refit(gapped, lookahead=n), whole)[0].mean() for n in (0, 30, None))
    assert live > some > everything


@pytest.mark.parametrize("lookahead", [0, 12])
def test_a_frame_depends_on_no_more_than_the_lookahead(lookahead):
    capture = cut_gaps(perform().capture, 1, every=300)
    whole, start = (refit(part, lookahead=lookahead) for part in (capture, capture[:250]))
    np.testing.assert_array_equal(whole.postures[: 250 - lookahead], start.postures[: 250 - lookahead])


@pytest.mark.parametrize("lookahead", [0, 12])
def test_a_stream_gives_what_the_file_does(lookahead):
    fit = refit(cut_gaps(perform().capture[:300], 1, every=300), lookahead=lookahead)
    live = LiveFit(fit.calibration, lookahead)
    frames = (dict(zip(fit.names, points, strict=True)) for points in np.nan_to_num(fit.measured).tolist())
    results = [live.step(time, frame) for time, frame in zip(fit.time, frames, strict=True)]
    assert results[:lookahead] == [None] * lookahead
    postures = np.concatenate([result.postures for result in results[lookahead:]])
    np.testing.assert_array_equal(postures, fit.postures[: len(postures)])


def test_a_stream_may_reuse_its_arrays_and_give_none_for_a_hidden_marker():
    capture, buffer = perform().capture[:250], np.empty_like(perform().capture.points[0])
    frame = dict(zip(capture.names, buffer, strict=True)) | {"T10": None}
    live, fresh = LiveFit(seconds=2.0), LiveFit(seconds=2.0)
    for time, buffer[:] in zip(capture.time, capture.points, strict=True):
        found = live.step(time, frame)
        expected = fresh.step(time, {name: tuple(point) for name, point in frame.items() if name != "T10"})
    np.testing.assert_array_equal(found.postures, expected.postures)


@pytest.mark.parametrize(
    ("time", "change", "words"),
    [
        (0.0, lambda points: 100 * points, "must be in metres"),
        (0.0, lambda points: points[:, :2], "three numbers"),
        (np.nan, lambda points: points, "finite number of seconds"),
    ],
)
def test_a_wrong_frame_of_a_stream_is_refused_and_harms_nothing(time, change, words):
    fit = clean_fit()
    live = LiveFit(fit.calibration)
    with pytest.raises(AvatarError, match=words):
        live.step(time, dict(zip(fit.names, change(fit.measured[0]), strict=True)))
    found = live.step(0.0, dict(zip(fit.names, fit.measured[0], strict=True)))
    assert np.abs(found.markers[0] - fit.measured[0]).mean() < 0.003


@MODES
def test_a_marker_never_seen_a_gap_at_the_start_and_empty_frames(lookahead):
    capture = hidden(hidden(perform().capture, ["T10"], slice(None)), ["LKNE", "RFIN"], slice(0, 40))
    capture = hidden(capture, capture.names, np.array([[0], [1], [300], [301], [302]]))
    fit = fit_capture(capture, lookahead=lookahead)
    assert fit.set_aside == {"T10": "never seen"}
    assert {("LKNE", 0, 40), ("C7", 0, 2), ("C7", 300, 3)} <= set(fit.gaps)
    assert np.isfinite(fit.postures).all()
    assert fit.rms() < 0.003
    assert np.isnan(fit.summed_violation[301])
    assert np.isnan(fit.rms(axis=1)[301])
    assert largest_step(fit) < 1.3 * largest_step(clean_fit())
    assert not np.array_equal(fit.postures[300], fit.postures[302])


@MODES
def test_a_whole_arm_that_was_hidden_comes_back_smoothly(lookahead):
    fit = refit(hidden(perform().capture, RIGHT_ARM, slice(100, 330)), lookahead=lookahead)
    assert largest_step(fit) < 2 * largest_step(clean_fit())
    assert distances(fit)[390:].max() < 0.01


@MODES
def test_swapped_markers_are_mended(lookahead):
    capture = perform().capture
    points = capture.points.copy()
    for pair in (("LWRA", "LWRB"), ("LKNE", "RKNE")):
        columns = [capture.names.index(name) for name in pair]
        points[200:400, columns] = points[200:400, columns[::-1]]
    fit = refit(replace(capture, points=points), lookahead=lookahead)
    assert distances(fit).max() < 0.001
    assert fit.rejected.sum() == 4 * 200


@pytest.mark.parametrize("shift", [0.08, 0.5])
@pytest.mark.parametrize("name", ["RELB", "LASI", "LHEE"])
def test_a_ghost_is_ignored(name, shift):
    capture = perform().capture
    points = capture.points.copy()
    points[200:240, capture.names.index(name), 2] += shift
    fit = refit(replace(capture, points=points))
    assert distances(fit).max() < 0.015
    assert np.flatnonzero(fit.rejected.any(axis=1)).tolist() == list(range(200, 240))


def test_a_cut_to_another_place_and_a_pause_are_followed():
    first, second = perform().capture[:100], perform(turns=2.0, overhead=True).capture[200:400]
    for pause in (0.0, 5.0):
        time = np.arange(300) / 120 + pause * (np.arange(300) >= 100)
        fit = refit(replace(first, time=time, points=np.concatenate([first.points, second.points])))
        assert fit.violations[100 if pause else 160 :].max() < 0.012
