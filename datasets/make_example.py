"""Makes the bag `example` from generated motion: `python datasets/make_example.py NEW_FOLDER`."""

import sys
from dataclasses import replace

from avatar.data.prepare import join
from avatar.formats.bag import write_bag
from avatar.trackers.simulated import simulate

takes = join([simulate(seed=seed, duration=15.0, rate=30.0) for seed in range(3)])
write_bag(sys.argv[1], replace(takes, frames=takes.frames.round(5)))  # Round numbers compress better.
