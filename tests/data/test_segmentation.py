import itertools
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from avatar.core.errors import AvatarError, FileError
from avatar.core.roles import CHEST, HAND
from avatar.data.segmentation import (
    ActivityModel,
    Label,
    discover_activities,
    hand_motion,
    learn_activities,
    segment,
)
from avatar.data.segmentation.chains import best_path, expectations
from avatar.data.segmentation.table import read_labels, write_takes
from avatar.geometry.poses import compose
from avatar.trackers.simulated import simulate
from tests.data.gestures import WAIT, perform, shuffled
from tests.formats.damage import survivors

ORDER = shuffled(1)


@pytest.fixture(scope="module")
def model():
    recording, starts = perform(order := shuffled(0), seed=0)
    labels = [Label(name, *span) for (name, _), span in zip(order, itertools.pairwise(starts), strict=True)]
    return learn_activities([(hand_motion(recording), labels)])


def named(takes):
    return [(take.activity, take.side) for take in takes]


def test_inference_agrees_with_a_sum_over_every_path():
    random, partial = np.random.default_rng(0), 0.3
    emissions, stay, cuts = (
        random.random((5, 2, 2)),
        random.uniform(0.2, 0.8, (2, 2)),
        random.uniform(0.5, 2, 5),
    )
    follows = random.dirichlet((1, 1), 2)

    def move(t, before, after):
        leave = 1 - stay[before]
        onward = leave * (after == (before[0], before[1] + 1))
        return (
            stay[before] * (before == after)
            + onward
            + leave * (before[1] > after[1]) * follows[before[0], after[0]] * cuts[t]
        )

    odds = {
        path: np.prod([emissions[t][state] for t, state in enumerate(path)])
        * np.prod([move(t, *pair) for t, pair in enumerate(itertools.pairwise(path), 1)])
        * partial ** (path[0][1] + 1 - path[-1][1])
        for path in itertools.product(np.ndindex(2, 2), repeat=5)
    }
    posterior, stays, changes, total = (
        np.zeros((5, 2, 2)),
        np.zeros((2, 2)),
        np.zeros((2, 2)),
        sum(odds.values()),
    )
    for path, weight in odds.items():
        for t, state in enumerate(path):
            posterior[t][state] += weight / total
        for before, after in itertools.pairwise(path):
            stays[before] += weight / total * (before == after)
            changes[before[0], after[0]] += weight / total * (before[1] > after[1])
    problem = (emissions, stay, follows, cuts, partial)
    for found, expected in zip(
        expectations(*problem), (posterior, stays, changes, np.log(total)), strict=True
    ):
        np.testing.assert_allclose(found, expected)
    assert tuple(map(tuple, best_path(*problem))) == max(odds, key=odds.get)


@pytest.mark.parametrize(("spliced", "within"), [(False, 0.3), (True, 0.05)])
def test_another_persons_activities_are_named_and_cut(model, spliced, within):
    recording, starts = perform(ORDER, seed=1, spliced=spliced)
    takes = segment(model, hand_motion(recording))
    assert named(takes) == ORDER
    np.testing.assert_allclose([take.start for take in takes], starts[:-1], atol=within)


def test_phases_are_named_and_idle_time_is_found(model):
    lift, push = segment(model, hand_motion(perform([("lift", "left"), ("push", "right")], seed=2)[0]))
    assert [phase.name for phase in push.phases] == ["rest", "reach", "hold", "return", "rest"]
    assert [phase.name for phase in lift.phases if phase.name != "hold"][:3] == ["rest", "reach", "carry"]
    assert WAIT - 0.3 < lift.busy[0] < WAIT
    assert lift.end == push.start > lift.busy[1]


def test_where_the_person_stands_and_what_is_tracked_do_not_matter(model):
    recording = perform(ORDER, seed=1)[0]
    frames = compose((3, -1, 0, 0, 0, 0.8, 0.6), recording.frames)
    frames[::40, HAND] = frames[200:205, CHEST] = np.nan
    assert named(segment(model, hand_motion(replace(recording, frames=frames)[::2]))) == ORDER


def test_a_pause_ends_a_take_and_a_recording_may_begin_in_the_middle(model):
    recording, starts = perform(ORDER[:3], seed=3)
    recording = replace(recording, time=recording.time + 5 * (recording.time >= starts[2]))
    takes = segment(model, hand_motion(recording[60:]))
    assert named(takes) == ORDER[:3]
    assert takes[2].start - takes[1].end == pytest.approx(5, abs=0.05)


def test_unfamiliar_motion_is_called_other(model):
    takes = segment(model, hand_motion(simulate(duration=30, rate=50)))
    assert sum(take.end - take.start for take in takes if take.activity == "other") > 15


@pytest.mark.parametrize("count", [3, None])
def test_without_labels_it_finds_the_same_activities(count):
    motions = hand_motion(perform(order := shuffled(4, times=3), seed=4)[0])
    takes = segment(discover_activities(motions, count), motions)
    pairs = {(take.activity, name) for take, (name, _) in zip(takes, order, strict=True)}
    assert len(pairs) == len(dict(pairs)) == 3


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_few_frames_are_decoded_but_not_learnt_from(model, frames):
    motions = hand_motion(perform(ORDER[:1], seed=0)[0][:frames])
    assert [take.busy for take in segment(model, motions)] == [None]
    with pytest.raises(AvatarError, match="no take of at least"):
        discover_activities(motions)
    with pytest.raises(AvatarError, match="covers less than"):
        learn_activities([(motions, [Label("lift")])])


def test_the_file_gives_the_same_model_or_a_clear_error(model, tmp_path):
    model.save(path := tmp_path / "a.model")
    motions = hand_motion(perform(ORDER[:2], seed=1)[0])
    assert segment(ActivityModel.load(path), motions) == segment(model, motions)
    path.write_bytes((whole := path.read_bytes()).replace(b'version\\": 1', b'version\\": 2'))
    with pytest.raises(FileError, match="version 2; this release reads 1"):
        ActivityModel.load(path)
    path.write_bytes(safetensors.numpy.save({"means": model.means}))
    with pytest.raises(FileError, match="not an activity model"):
        ActivityModel.load(path)
    replace(model, chains=model.chains + 3).save(path)
    with pytest.raises(FileError, match="damaged"):
        ActivityModel.load(path)
    path.write_bytes(whole)
    for damaged in survivors(path, lambda: ActivityModel.load(path)):
        assert segment(damaged, motions)[-1].end == motions[0].end


def test_the_table_reads_back_as_labels(model, tmp_path):
    takes = segment(model, hand_motion(perform(ORDER[:3], seed=1)[0]))
    takes[0], source = replace(takes[0], activity="=lift, high"), tmp_path / "a [1].csv"
    write_takes(tmp_path / "phases.csv", {source: takes})
    (labels,) = read_labels(tmp_path / "phases.csv", [source, tmp_path / "b.csv"]).values()
    assert [label.activity for label in labels] == [take.activity for take in takes]
    np.testing.assert_allclose([(x.start, x.end) for x in labels], [(x.start, x.end) for x in takes])


@pytest.mark.parametrize(
    "text",
    [
        "start,end,activity\n0.5,2,drink\n",
        '\ufeffActivity; Start (s); End (s);\r\n\r\n"drink";0,5;2;\r\n;;;\r\n',
        "input\tstart\tend\tactivity\nana/D*\t.5\t2\tdrink\nbo/*\t0\t1\tcomb",
    ],
)
def test_labels_however_saved(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    source = tmp_path / "ana" / "D1.bvh"
    assert read_labels(tmp_path / "labels.csv", [source]) == {source: [Label("drink", 0.5, 2)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: its header must name"),
        ("start,activity\n1,a", "line 1: its header must name"),
        ("input,start,end,activity\na,2,1,x", "line 2: .* a start from 0 s up to its end"),
        ("input,start,end,activity\na,0:05,9,x", "line 2: '0:05' is not a number"),
        ("input,start,end,activity\na,0,5,1,5,x", "line 2: has 6 cells"),
        ("start,end,activity\n0,1,x", "line 2: with several inputs"),
        ("input,take,activity\na,1,x\na,1,y", "line 3: take 1 is both x and y"),
        ("input,activity\nc,x", "no label for any of the inputs"),
    ],
)
def test_wrong_labels_name_the_line(tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(FileError, match=message):
        read_labels(tmp_path / "labels.csv", [tmp_path / "a.csv", tmp_path / "b.csv"])


def test_a_glitch_or_a_stutter_is_not_taken_for_a_splice():
    recording = perform(ORDER[:2], seed=1, spliced=True)[0]
    recording.frames[70, :, :3] += 0.2
    recording.frames[1::3] = recording.frames[:-1:3]
    (motion,) = hand_motion(recording)
    assert (motion.jumps > 1).sum() == 1
