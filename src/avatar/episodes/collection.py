"""A folder of episodes as it is recorded: their bags, and the data set that follows them."""

import itertools
import os
import shutil
import subprocess
import sys
import uuid
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from avatar.core.errors import FileError
from avatar.core.types import PathName
from avatar.episodes.export import BAGS, OPEN_BAGS, open_dataset
from avatar.episodes.notes import TOPIC, Notes
from avatar.formats.bag.messages import STRING, serialise, typestore
from avatar.formats.bag.writer import BagWriter

Message = bytes | Callable[[], bytes]
"""A message's bytes, or what makes them."""

_BATCH = 32  # messages for each waking of the thread, which costs more than writing one
_LATCHED = ("calibration", TOPIC)


class Collection:
    """Every method but `close` returns at once: a thread writes the bags, and a process the data set.

    Args:
        folder: New, empty or recorded into before.
        notes: What all the episodes have in common, which must suit a data set that is there.
        namespace: Of the `episode` topic, such as `/avatar`.

    Attributes:
        recording: Whether an episode is open.
        lost: Why the last episode could not be written, or empty.
        behind: Why a bag that was kept is not in the data set, or empty.
    """

    def __init__(self, folder: PathName, notes: Notes, namespace: str) -> None:
        self.folder, self._topic = Path(folder).expanduser().absolute(), f"{namespace.rstrip('/')}/{TOPIC}"
        open_dataset(self.folder, videos=bool(notes.cameras)).check(notes.fps, notes.actions, notes.cameras)
        try:
            (self.folder / BAGS).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(folder, f"cannot be written: {error.strerror}") from error
        typestore()  # slow to load, and better now than when the first episode begins
        self._notes, self._stamp = notes, 0
        self._bag: BagWriter | None = None
        self.recording, self.lost, self.behind = False, "", ""
        self._disk, self._exporter = ThreadPoolExecutor(1, "bags"), ThreadPoolExecutor(1, "export")
        self._queue: deque[Callable[[], object]] = deque()
        self._export: Future[None] | None = None
        if any((self.folder / BAGS).iterdir()):
            self._update_dataset()  # A kill may have come between a bag and its export.

    def start(self, stamp: int, topics: Mapping[str, str], **notes: Any) -> None:
        """Open an episode at `stamp` nanoseconds, with these topics' types and these of its `Notes`."""
        self.discard()
        self.recording, self.lost = True, ""
        self._notes = replace(self._notes, **notes, id=uuid.uuid4().hex)
        self._later(partial(self._open, stamp, {**topics, self._topic: STRING}, self._notes))

    def write(self, topic: str, stamp: int, message: Message) -> None:
        """Add a message that arrived at `stamp` nanoseconds, if an episode is open. Any thread may."""
        if self.recording:
            self._queue.append(partial(self._write, topic, stamp, message))
            if len(self._queue) >= _BATCH:
                self._disk.submit(self._work_through)

    def keep(self, outcome: str) -> None:
        """Close the episode, and add it to the data set."""
        if self.recording:
            self.recording = False
            self._later(partial(self._finish, replace(self._notes, outcome=outcome)))

    def discard(self) -> None:
        """Delete the open episode, if there is one."""
        self.recording = False
        self._later(self._delete)

    def close(self) -> None:
        """Wait until all that was kept is in the data set. An open episode stays as an unfinished bag."""
        self.recording = False
        self._later(lambda: self._bag.close() if self._bag else None)
        self._disk.shutdown()
        self._exporter.shutdown()
        with suppress(OSError):
            (self.folder / OPEN_BAGS).rmdir()

    def _later(self, work: Callable[[], object]) -> None:
        self._queue.append(work)
        self._disk.submit(self._work_through)

    def _work_through(self) -> None:
        while self._queue:
            try:
                self._queue.popleft()()
            except Exception as error:  # Whatever it is, the operator must hear that nothing is being saved.
                self.recording, self.lost = False, f"The episode was lost: {error}"
                self._delete()

    def _open(self, stamp: int, topics: Mapping[str, str], notes: Notes) -> None:
        taken = {path.name for inner in (BAGS, OPEN_BAGS) for path in (self.folder / inner).glob("*")}
        name = next(name for name in map("episode_{:06}".format, itertools.count()) if name not in taken)
        self._bag, self._stamp = BagWriter(self.folder / OPEN_BAGS / name), stamp
        for topic, kind in topics.items():
            self._bag.add_topic(topic, kind, latched=topic.rpartition("/")[2] in _LATCHED)
        self._write(self._topic, stamp, serialise(STRING, data=notes.to_text()))
        self._bag.flush()

    def _write(self, topic: str, stamp: int, message: Message) -> None:
        if self._bag:
            self._stamp = max(self._stamp, stamp)
            self._bag.write(topic, stamp, message if isinstance(message, bytes) else message())

    def _finish(self, notes: Notes) -> None:
        if self._bag:
            self._write(self._topic, self._stamp, serialise(STRING, data=notes.to_text()))
            self._bag.close()
            self._bag.folder.rename(self.folder / BAGS / self._bag.folder.name)
            self._bag = None
            self._update_dataset()

    def _delete(self) -> None:
        if bag := self._bag:
            self._bag = None
            with suppress(OSError):
                bag.close()
            shutil.rmtree(bag.folder, ignore_errors=True)

    def _update_dataset(self) -> None:
        if self._export is None or self._export.running() or self._export.done():  # else it will see this
            self._export = self._exporter.submit(self._run_export)

    def _run_export(self) -> None:
        done = subprocess.run(
            [sys.executable, "-m", "avatar.episodes", str(self.folder)],
            cwd=self.folder
            / BAGS,  # Python imports from here first, and the user's folder may hold anything.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the recording, which then waits for this.
            capture_output=True,
            text=True,
            check=False,
        )
        cause = (done.stderr.strip() or "it was killed").splitlines()[-1]
        self.behind = f"The bags are saved, but the data set is behind: {cause}" if done.returncode else ""
