"""The table of takes and phases. It can be corrected, and read back as labels.

Its times are seconds from each input's first frame.
"""

import csv
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from avatar.core.errors import FileError
from avatar.core.files.output import from_text
from avatar.core.files.text import number, read_text
from avatar.core.types import PathName
from avatar.data.segmentation.takes import Take
from avatar.data.segmentation.training import Label
from avatar.formats.table.sheet import write_table

MODEL_LABELLED = "model-labelled"
_COLUMNS = ("input", "take", "activity", "side", "phase", "start", "end", "source")
_READ = ("input", "take", "activity", "start", "end")
_MAX_BYTES = 64 << 20


def write_takes(path: PathName, takes: Mapping[Path, Sequence[Take]]) -> None:
    """Write a row for each phase of each input's takes."""
    rows = [
        (str(source), count, take.activity, take.side, phase.name, phase.start, phase.end, MODEL_LABELLED)
        for source, found in takes.items()
        for count, take in enumerate(found, 1)
        for phase in take.phases
    ]
    write_table(path, dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True)))


def read_labels(path: PathName, inputs: Sequence[Path]) -> dict[Path, list[Label]]:
    """The labels of each of `inputs` that has any. Rows of one input with the same `take` are one label."""
    labels: dict[Path, dict[str | int, Label]] = {}
    matches: dict[str, list[Path]] = {}
    for line, row in _rows(path):
        start, end = (
            number(path, row[key], line) if row[key] else whole
            for key, whole in (("start", 0.0), ("end", math.inf))
        )
        if not row["activity"] or not 0 <= start <= end:
            raise FileError(path, "a label needs an activity, and a start from 0 s up to its end", line)
        if not (name := row["input"]) and len(inputs) > 1:
            raise FileError(path, "with several inputs, each row must name one in the column `input`", line)
        if name not in matches:
            matches[name] = [source for source in inputs if not name or _is_named(source, name)]
        for source in matches[name]:
            own, key = labels.setdefault(source, {}), row["take"] or line
            label = own.get(key, Label(row["activity"], start, end))
            if label.activity != row["activity"]:
                raise FileError(path, f"take {key} is both {label.activity} and {row['activity']}", line)
            own[key] = replace(label, start=min(label.start, start), end=max(label.end, end))
    if not labels:
        raise FileError(path, "has no label for any of the inputs")
    return {source: list(own.values()) for source, own in labels.items()}


def _is_named(source: Path, name: str) -> bool:
    """By its path, or the end of that, with wildcards or without its suffix."""
    whole = source.absolute()
    return whole == Path(name).absolute() or any(path.match(name) for path in (whole, whole.with_suffix("")))


def _rows(path: PathName) -> Iterator[tuple[int, dict[str, str]]]:
    text = read_text(path, _MAX_BYTES)
    if "\N{REPLACEMENT CHARACTER}" in text:
        raise FileError(path, "is not UTF-8 text; save it as UTF-8")
    first = text.lstrip().partition("\n")[0]
    reader = csv.reader(
        io.StringIO(text), delimiter=max(",;\t", key=first.count), skipinitialspace=True, strict=True
    )
    try:
        header, *rows = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))] or [
            (1, [])
        ]
    except csv.Error as error:
        raise FileError(path, f"is not a table: {error}", reader.line_num) from None
    names = [cell.casefold().removesuffix("(s)").strip() for cell in header[1]]
    if (
        "activity" not in names
        or ("start" in names) != ("end" in names)
        or not {"input", "start"} & set(names)
    ):
        raise FileError(
            path, "its header must name `activity`, and `input` or both `start` and `end`", header[0]
        )
    if twice := [name for name in _READ if names.count(name) > 1]:
        raise FileError(path, f"has two columns called {twice[0]}", header[0])
    for line, cells in rows:
        if any(cells[len(names) :]):
            raise FileError(path, f"has {len(cells)} cells, but the header has {len(names)}", line)
        yield (
            line,
            dict.fromkeys(_READ, "") | {n: from_text(c.strip()) for n, c in zip(names, cells, strict=False)},
        )
