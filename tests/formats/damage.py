"""Seeded damage to files. Set AVATAR_FUZZ to a number to try that many times as much."""

import os
import random
import warnings

from avatar.core.errors import FileError

_PIECES = [
    b"",
    b"\n",
    b" ",
    b",",
    b";",
    b'"',
    b"{",
    b"}",
    b":",
    b"-",
    b"0",
    b"nan",
    b"1e999",
    b"1e300",
    b"\xff",
]


def damaged(data, count):
    """Copies of `data` that are cut short, or have bytes or lines changed, lost or repeated."""
    rng = random.Random(0)
    for _ in range(count * int(os.environ.get("AVATAR_FUZZ", 1))):
        at, lines = rng.randrange(len(data)), data.split(b"\n")
        line = rng.randrange(len(lines))
        yield rng.choice(
            [
                data[:at],
                data[:at] + rng.choice(_PIECES) + data[at + rng.randrange(6) :],
                data[:at] + rng.choice(_PIECES) + data[at + rng.randrange(6) :],
                data[:at] + rng.randbytes(1) + data[at + 1 :],
                b"\n".join(lines[:line] + lines[line + 1 :]),
                b"\n".join([*lines[:line], rng.choice(lines), *lines[line:]]),
            ]
        )


def survivors(path, read, count=150):
    """What `read()` gives for each damaged copy of the file that it does not refuse with a `FileError`."""
    original, results, refused = path.read_bytes(), [], 0
    for data in damaged(original, count):
        path.write_bytes(data)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                results.append(read())
        except FileError:
            refused += 1
    path.write_bytes(original)
    assert refused
    return results
