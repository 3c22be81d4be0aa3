"""Brings a recorded folder's data set up to date. `Collection` runs it beside the recording."""

import os
import sys
from pathlib import Path

_NICENESS = 10  # a tenth of the control loop's share, which still lets it finish on a busy machine

if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_NICENESS)  # before the imports, which are half of the work
    from avatar.episodes.export import BAGS, export

    folder = Path(sys.argv[1])
    sys.exit("\n".join(export([folder / BAGS], folder).faults) or None)
