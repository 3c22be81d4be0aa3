"""A data set that grows by whole episodes, and opens in LeRobot at every moment."""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from avatar.core.errors import FileError
from avatar.core.files.output import writing
from avatar.core.types import Array, PathName
from avatar.formats.lerobot.episode import Episode
from avatar.formats.lerobot.stats import Stats, describe, pool
from avatar.formats.lerobot.video import CODEC, PIXEL_FORMAT, Video, write_video

VERSION = "v3.0"
STATE, ACTION, IMAGES = "observation.state", "action", "observation.images."

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_FILE}.parquet", f"videos/{{video_key}}/{_FILE}.mp4"
_EPISODES, _TASKS = f"meta/episodes/{_FILE}.parquet", "meta/tasks.parquet"
_PHASES, _PHASE = "meta/subtasks.parquet", "subtask_index"
_INFO, _STATS = "meta/info.json", "meta/stats.json"
_CHUNK = 1000  # files in a folder
_FILE_SIZES = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}  # LeRobot's, for its own tools
_WRITER = {"writer": "avatar"}


class LeRobotWriter:
    """Adds episodes to the data set in `folder`, or begins one there.

    Each episode has files of its own, and each file appears whole. `meta/info.json`, whose totals readers
    go by, is replaced last. Files that a kill left beyond those totals are written over.

    Attributes:
        episodes: Each episode's row of `meta/episodes`, with its labels.
    """

    def __init__(self, folder: PathName) -> None:
        self.folder = Path(folder)
        self.episodes: list[dict[str, Any]] = []
        self._info: dict[str, Any] = {}
        if (self.folder / _INFO).exists():
            try:
                self._open()
            except (ValueError, KeyError, TypeError, OSError, pl.exceptions.PolarsError) as error:
                raise FileError(folder, f"has a damaged data set: {error}") from error

    def _open(self) -> None:
        self._info = info = json.loads((self.folder / _INFO).read_bytes())
        tables = [self.folder / _EPISODES.format(**_place(index)) for index in range(info["total_episodes"])]
        if info["codebase_version"] == VERSION and all(table.exists() for table in tables):
            self.episodes = [row for table in tables for row in pl.read_parquet(table).to_dicts()]
        if len(self.episodes) != len(tables) or any(row.get("writer") != "avatar" for row in self.episodes):
            raise FileError(self.folder, "has a data set that another program wrote; choose another folder")

    def check(self, fps: int, joints: Iterable[str], cameras: Iterable[str]) -> None:
        """Raise unless episodes with these commanded joints and these cameras belong in this set."""
        if features := self._info.get("features"):
            own = [name.removeprefix(IMAGES) for name in features if name.startswith(IMAGES)]
            self._agree("frame rate", self._info["fps"], fps)
            self._agree("joints", features[ACTION]["names"], list(joints))
            self._agree("cameras", sorted(own), sorted(cameras))

    def _agree(self, what: str, own: object, new: object) -> None:
        if own != new:
            raise FileError(
                self.folder, f"has a data set with the {what} {own}, not {new}; choose another folder"
            )

    def add(self, episode: Episode) -> None:
        """Append an episode. If that fails, the set is as it was."""
        self.check(episode.fps, episode.action, episode.images)
        index, first, length = len(self.episodes), self._info.get("total_frames", 0), len(episode)
        tasks = list(dict.fromkeys([*(row["tasks"][0] for row in self.episodes), episode.instruction]))
        columns = _columns(episode, index, first, tasks.index(episode.instruction))
        phases = self._phases(episode.phases)
        if episode.phases:
            columns[_PHASE] = np.array([phases.index(name) for name in episode.phases], np.int64)
        with ThreadPoolExecutor() as threads:
            made = threads.map(lambda camera: self._add_video(episode, camera), episode.images)
            videos = dict(zip((IMAGES + camera for camera in episode.images), made, strict=True))
        features = _features(episode, columns, videos)
        self._agree("features", sorted(self._info.get("features", features)), sorted(features))
        for name, feature in self._info.get("features", features).items():
            for key in ("names", "shape"):
                self._agree(f"{name} {key}", feature[key], features[name][key])
        stats = {name: describe(values.reshape(length, -1), length) for name, values in columns.items()}
        stats |= {name: describe(video.sample[..., None, None], length) for name, video in videos.items()}
        row = {"episode_index": index, "tasks": [episode.instruction], "length": length}
        row |= {"dataset_from_index": first, "dataset_to_index": first + length}
        for kind in ("data", "meta/episodes", *(f"videos/{name}" for name in videos)):
            row |= {f"{kind}/{key}": value for key, value in _place(index).items()}
        for name in videos:
            row |= {f"videos/{name}/from_timestamp": 0.0, f"videos/{name}/to_timestamp": length / episode.fps}
        row |= {f"stats/{name}/{key}": v.tolist() for name, own in stats.items() for key, v in own.items()}
        row |= episode.labels | _WRITER
        episodes = [*self.episodes, row]
        info = _info(episode, features, len(episodes), first + length, len(tasks))

        self._write_names(_TASKS, "task", tasks)
        if phases:
            self._write_names(_PHASES, "subtask", phases)
        self._write(_DATA.format(**_place(index)), _parquet(pl.DataFrame(columns)))
        self._write(_EPISODES.format(**_place(index)), _parquet(pl.DataFrame([row])))
        pooled = {name: pool([_stats_of(row, name, own) for row in episodes]) for name, own in stats.items()}
        self._write(_STATS, _json(pooled))
        self._write(_INFO, _json(info))
        self.episodes, self._info = episodes, info

    def _phases(self, new: Iterable[str]) -> list[str]:
        known = (
            pl.read_parquet(self.folder / _PHASES)["subtask"]
            if _PHASE in self._info.get("features", ())
            else ()
        )
        return list(dict.fromkeys([*known, *new]))

    def _add_video(self, episode: Episode, camera: str) -> Video:
        path = self.folder / _VIDEO.format(video_key=IMAGES + camera, **_place(len(self.episodes)))
        with writing(path) as temporary:
            return write_video(temporary, episode.images[camera], episode.fps)

    def _write_names(self, name: str, kind: str, texts: list[str]) -> None:
        """LeRobot reads these with pandas, and takes each text from the table's index."""
        table = pl.DataFrame({f"{kind}_index": range(len(texts)), kind: texts})
        types = {f"{kind}_index": ("int64", "int64"), kind: ("unicode", "object")}
        columns = [
            {"name": column, "field_name": column, "pandas_type": own, "numpy_type": plain, "metadata": None}
            for column, (own, plain) in types.items()
        ]
        data = _parquet(table, pandas=json.dumps({"index_columns": [kind], "columns": columns}))
        # Polars always stores Arrow's schema, which would hide that note from pandas. So rename its key.
        self._write(name, b"polars:arrow".join(data.rsplit(b"ARROW:schema", 1)))

    def _write(self, name: str, data: bytes) -> None:
        with writing(self.folder / name) as temporary:
            temporary.write_bytes(data)


def _parquet(table: pl.DataFrame, **metadata: str) -> bytes:
    table.write_parquet(file := BytesIO(), metadata=metadata)
    return file.getvalue()


def _json(values: dict[str, Any]) -> bytes:
    return json.dumps(values, indent=2, default=np.ndarray.tolist).encode()


def _place(episode: int) -> dict[str, int]:
    return {"chunk_index": episode // _CHUNK, "file_index": episode % _CHUNK}


def _stats_of(row: dict[str, Any], feature: str, keys: Iterable[str]) -> Stats:
    return {key: row[f"stats/{feature}/{key}"] for key in keys}


def _columns(episode: Episode, index: int, first: int, task: int) -> dict[str, Array]:
    frames = np.arange(len(episode), dtype=np.int64)
    return {
        STATE: np.column_stack(list(episode.state.values())).astype(np.float32),
        ACTION: np.column_stack(list(episode.action.values())).astype(np.float32),
        "timestamp": (frames / episode.fps).astype(np.float32),
        "frame_index": frames,
        "episode_index": np.full_like(frames, index),
        "index": first + frames,
        "task_index": np.full_like(frames, task),
    }


def _features(episode: Episode, columns: dict[str, Array], videos: dict[str, Video]) -> dict[str, Any]:
    names = {STATE: list(episode.state), ACTION: list(episode.action)}
    features: dict[str, Any] = {
        name: {"dtype": values.dtype.name, "shape": [values[0].size], "names": names.get(name)}
        for name, values in columns.items()
    }
    for name, (height, width, _) in videos.items():
        about = {"height": height, "width": width, "codec": CODEC, "pix_fmt": PIXEL_FORMAT}
        about |= {"is_depth_map": False, "fps": episode.fps, "channels": 3}
        features[name] = {
            "dtype": "video",
            "shape": [height, width, 3],
            "names": ["height", "width", "channels"],
            "info": {f"video.{key}": value for key, value in about.items()} | {"has_audio": False},
        }
    return features


def _info(last: Episode, features: dict[str, Any], episodes: int, frames: int, tasks: int) -> dict[str, Any]:
    return {
        "codebase_version": VERSION,
        "robot_type": last.robot,
        "total_episodes": episodes,
        "total_frames": frames,
        "total_tasks": tasks,
        "chunks_size": _CHUNK,
        **_FILE_SIZES,
        "fps": last.fps,
        "splits": {"train": f"0:{episodes}"},
        "data_path": _DATA,
        "video_path": _VIDEO if last.images else None,
        "features": features,
    }
