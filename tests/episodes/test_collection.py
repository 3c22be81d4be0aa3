import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from avatar import AvatarError
from avatar.episodes.buttons import HOLD, EpisodeButtons
from avatar.episodes.collection import Collection
from tests.episodes.bags import NOTES, START, TOPICS, load, messages

_RECORDER = """
import os, resource, signal, sys, time
from avatar.episodes.collection import Collection
from tests.episodes.test_collection import NOTES, record

collection = Collection(sys.argv[1], NOTES, "/avatar")
record(collection)
collection.keep("kept")
while not (collection.folder / "meta/info.json").exists():
    time.sleep(0.05)
if sys.argv[2] == "kill":
    record(collection)
    while not (collection.folder / "unfinished/episode_000001/metadata.yaml").exists():
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)
resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))
record(collection, seconds=3)
collection.keep("kept")
collection.close()
print(collection.lost)
"""
_INTERRUPTED = """
import os, psutil, signal, sys
from avatar.episodes.collection import Collection
from tests.episodes.test_collection import NOTES, record

signal.signal(signal.SIGINT, lambda *_: None)
collection = Collection(sys.argv[1], NOTES, "/avatar")
record(collection)
collection.keep("kept")
while not any("-m" in child.cmdline() for child in psutil.Process().children()):
    pass
os.killpg(0, signal.SIGINT)
collection.close()
sys.exit(collection.behind or None)
"""


def record(collection, **options):
    collection.start(START, TOPICS)
    for message in sorted(messages(**options), key=lambda message: message[1]):
        collection.write(*message)


@pytest.mark.parametrize("mishap", ["kill", "full"])
def test_a_kill_or_a_full_disk_loses_only_the_open_episode(tmp_path, mishap):
    command = [sys.executable, "-c", _RECORDER, tmp_path, mishap]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], check=False)
    assert done.returncode == -signal.SIGKILL if mishap == "kill" else "episode was lost" in done.stdout
    assert len(load(tmp_path)) == 1
    collection = Collection(tmp_path, NOTES, "/avatar")
    record(collection)
    collection.discard()
    record(collection, seconds=0.5)
    collection.keep("success")
    collection.close()
    assert (collection.lost, collection.behind) == ("", "")
    assert [(row["outcome"], row["length"]) for row, *_ in load(tmp_path)] == [("kept", 30), ("success", 15)]
    assert [len(list(tmp_path.glob(f"{inner}/*"))) for inner in ("bags", "unfinished")] == [
        2,
        mishap == "kill",
    ]
    with pytest.raises(AvatarError, match="with the joints"):
        Collection(tmp_path, replace(NOTES, joints=("c",)), "/avatar")


def test_ctrl_c_just_after_keeping_still_completes_the_data_set(tmp_path):
    command = [sys.executable, "-c", _INTERRUPTED, tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], start_new_session=True, check=True, timeout=120)
    assert len(load(tmp_path)) == 1


def _held(*stretches):
    """The requests from buttons that are held for stretches of `(seconds, engaged, *indices)`."""
    buttons, now, requests = EpisodeButtons(), 0.0, []
    for seconds, engaged, *down in ((0.1, False), *stretches):
        for _ in range(round(seconds * 10)):
            now += 0.1
            requests.append(buttons.request(now, [float(index in down) for index in range(6)], engaged))
    return list(filter(None, requests))


def test_only_a_deliberate_hold_while_disengaged_ends_an_episode():
    trigger, grip, long = 3, 4, 3 * HOLD
    assert _held((long, False, trigger)) == ["keep"]
    assert _held((long, False, grip)) == ["discard"]
    assert not _held((HOLD / 2, False, grip), (0.1, False), (HOLD / 2, False, grip))
    assert not _held((long, True, grip), (long, False, grip))
    assert not _held((long, False, grip, trigger), (long, False, grip))
