"""Episodes as a real robot's graph would give them: uneven rates, other clocks and raw images."""

import json
from dataclasses import replace

import av
import numpy as np
import polars as pl

from avatar.episodes.notes import Notes
from avatar.formats.bag.messages import STRING, header, serialise
from avatar.formats.bag.writer import BagWriter

START = 1_800_000_000 * 10**9
JOINTS, IMAGE, FLOAT = "sensor_msgs/msg/JointState", "sensor_msgs/msg/Image", "std_msgs/msg/Float64"
TOPICS = {"/state": JOINTS, "/command": JOINTS, "/image": IMAGE, "/right_gripper": FLOAT}
NOTES = Notes(
    "arm", ("a", "b"), "/state", "/command", {}, ("/right_gripper",), {"top": "/image"}, instruction="Wave."
)
SPEED = 200  # levels of red a second, by which an image tells when it was taken


def joints(stamp, **values):
    position, none = np.array(list(values.values()), float), np.zeros(0)
    return serialise(
        JOINTS, header=header(stamp), name=list(values), position=position, velocity=none, effort=none
    )


def image(stamp, seconds, size=(48, 64), encoding="bgr8"):
    data = np.full((*size, 3), (30, 90, 20 + SPEED * seconds), np.uint8).ravel()
    shape = {"height": size[0], "width": size[1], "step": 3 * size[1], "is_bigendian": 0}
    return serialise(IMAGE, header=header(stamp), encoding=encoding, data=data, **shape)


def messages(camera_clock=0, camera_stops=np.inf, seconds=1.0, **picture):
    """Joint `a` is the time, `b` minus that, and the gripper closes half way. Images arrive 40 ms late."""
    for ms in range(round(1000 * seconds) + 1):
        now, stamp = ms / 1000, START + ms * 10**6
        if ms % 7 == 0 or now == seconds:
            yield "/state", stamp, joints(stamp, other=5, b=-now, a=now)
        if ms % 10 == 0:
            yield "/command", stamp, joints(stamp, a=now + 1, b=2)
        if ms == 510:
            yield "/right_gripper", stamp, serialise(FLOAT, data=1.0)
    for now in np.arange(0.005, min(seconds, camera_stops), 1 / 30):
        stamp = START + round(now * 1e9)
        yield "/image", stamp + 4 * 10**7, image(stamp + camera_clock, now % 1, **picture)


def write_episode(folder, outcome="kept", notes=NOTES, **options):
    notes = replace(notes, id=folder.name)
    with BagWriter(folder) as bag:
        for topic, kind in (TOPICS | {"/avatar/episode": STRING}).items():
            bag.add_topic(topic, kind)
        bag.write("/avatar/episode", START, serialise(STRING, data=notes.to_text()))
        for topic, stamp, data in sorted(messages(**options), key=lambda message: message[1]):
            bag.write(topic, stamp, data)
        bag.write("/avatar/episode", stamp, serialise(STRING, data=replace(notes, outcome=outcome).to_text()))
    return folder


def load(folder):
    """Each episode's row, table and videos, found as LeRobot finds them, with its checks."""
    info, episodes = json.loads((folder / "meta/info.json").read_text()), []
    rows = pl.concat(map(pl.read_parquet, sorted(folder.glob("meta/episodes/*/*.parquet"))))
    frames = pl.concat(map(pl.read_parquet, sorted(folder.glob("data/*/*.parquet"))))[: info["total_frames"]]
    cameras = [name for name, feature in info["features"].items() if feature["dtype"] == "video"]
    assert info["codebase_version"] == "v3.0"
    assert frames["index"].to_list() == list(range(info["total_frames"]))
    assert {*frames.columns, *cameras} == set(info["features"])
    assert set(info["features"]) <= set(json.loads((folder / "meta/stats.json").read_text()))
    notes = pl.read_parquet_metadata(folder / "meta/tasks.parquet")
    assert "ARROW:schema" not in notes  # which pandas would read instead
    assert json.loads(notes["pandas"])["index_columns"] == ["task"]
    for index, row in enumerate(rows.to_dicts()[: info["total_episodes"]]):
        table, videos = frames[row["dataset_from_index"] : row["dataset_to_index"]], {}
        assert table["episode_index"].to_list() == [index] * row["length"]
        assert row["tasks"] == [
            pl.read_parquet(folder / "meta/tasks.parquet")["task"][table["task_index"][0]]
        ]
        for key in cameras:
            place = {name: row[f"videos/{key}/{name}"] for name in ("chunk_index", "file_index")}
            with av.open(folder / info["video_path"].format(video_key=key, **place)) as video:
                times, pixels = zip(
                    *((f.time, f.to_ndarray(format="rgb24")) for f in video.decode()), strict=True
                )
            assert np.abs(times - table["timestamp"].to_numpy()).max() < 1e-4
            assert list(pixels[0].shape) == info["features"][key]["shape"]
            videos[key.rpartition(".")[2]] = np.array(pixels)
        episodes.append((row, table, videos))
    assert len(episodes) == info["total_episodes"]
    return episodes
