"""What the simulated person does: a seeded string of gestures, each a few key postures.

The elbows' swivels are near those of people in CMU's captures whose wrists are in the same places.
"""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

from numpy.random import Generator


class ArmKey(NamedTuple):
    """An arm's posture, the same numbers for either side. Angles are in radians.

    Attributes:
        forward, out, up: From shoulder to wrist along the chest's axes, in arm lengths.
        swivel: How far the elbow is lifted outwards from hanging.
        pronation: From thumb up towards palm down.
        flexion: Of the wrist, towards the palm.
        deviation: Of the wrist, towards the thumb.
    """

    forward: float
    out: float
    up: float
    swivel: float = 0.25
    pronation: float = 0.5
    flexion: float = -0.1
    deviation: float = -0.05


READY = ArmKey(0.46, 0.03, -0.58)
HANGING = ArmKey(0.17, 0.13, -0.94, swivel=0.0, pronation=0.45, flexion=0.05)


class Key(NamedTuple):
    """A posture that the right hand leads. It takes `move` seconds to reach, and is kept for `hold`.

    A negative `hold` starts the next movement early, which blends the two.

    Attributes:
        torso: Turn to the left, lean forward and tilt to the right, in radians.
        gaze: Turn to the left and nod down, from the chest.
    """

    move: float
    hold: float
    left: ArmKey = READY
    right: ArmKey = READY
    torso: tuple[float, float, float] = (0.0, 0.0, 0.0)
    gaze: tuple[float, float] = (0.0, 0.05)

    def mirrored(self) -> "Key":
        """The same posture, led by the other hand."""
        (turn, lean, tilt), (look, nod) = self.torso, self.gaze
        return Key(self.move, self.hold, self.right, self.left, (-turn, lean, -tilt), (-look, nod))


def performance(random: Generator) -> Iterator[Key]:
    """Gestures without end. Each is shown once before any is repeated, and the hands take turns."""
    gestures = (_wave, _fetch, _explain, _point, _lift, _reach_up, _sweep, _stretch, _inspect)
    for number, index in enumerate(cycle(random.permutation(len(gestures)))):
        for key in gestures[index](random):
            yield key.mirrored() if number % 2 else key


def _aimed(azimuth: float, elevation: float, reach: float, **angles: float) -> ArmKey:
    """The arm pointed `azimuth` outwards from straight ahead and `elevation` upwards."""
    level = reach * math.cos(elevation)
    return ArmKey(level * math.cos(azimuth), level * math.sin(azimuth), reach * math.sin(elevation), **angles)


def _watching(arm: ArmKey) -> tuple[float, float]:
    """The gaze towards the right hand. The eyes do a part of it, so the head stops short."""
    forward, out, up = arm.forward + 0.1, arm.out + 0.33, arm.up - 0.37
    return (-0.7 * math.atan2(out, forward), -0.65 * math.atan2(up, math.hypot(forward, out)))


def _wave(random: Generator) -> Iterator[Key]:
    torso, gaze = (random.uniform(-0.25, 0.1), 0.0, -0.05), (random.uniform(-0.1, 0.2), -0.03)
    inward = ArmKey(0.42, 0.24, 0.34, swivel=0.7, pronation=0.75, flexion=-0.2, deviation=0.15)
    outward = ArmKey(0.38, 0.52, 0.28, swivel=0.45, pronation=0.65, flexion=-0.2, deviation=-0.3)
    yield Key(1.0, -0.15, HANGING, outward, torso, gaze)
    for arm in (inward, outward) * random.integers(2, 4):
        yield Key(0.44, -0.12, HANGING, arm, torso, gaze)
    yield Key(1.0, 0.1)


def _fetch(random: Generator) -> Iterator[Key]:
    """Take something from one side of a table and put it down on the other."""
    for azimuth, turn in ((random.uniform(0.3, 0.7), -0.3), (random.uniform(-0.45, -0.15), 0.4)):
        arm = _aimed(azimuth, random.uniform(-0.5, -0.2), 0.93, swivel=0.5, pronation=0.7, flexion=-0.15)
        yield Key(1.1, 0.25, HANGING, arm, (turn, random.uniform(0.12, 0.28), -0.2 * turn), _watching(arm))
        yield Key(0.8, -0.25, HANGING, ArmKey(0.5, -0.05, -0.36), gaze=(0.0, 0.25))


def _explain(random: Generator) -> Iterator[Key]:
    """Talk with open hands."""
    for beat in range(4):
        wide = beat % 2
        arm = ArmKey(0.5, 0.32, -0.44, 0.1, -0.7, -0.15) if wide else ArmKey(0.52, -0.1, -0.34, 0.3, 0.2, 0.1)
        left, right = (ArmKey(*random.normal(arm, 0.045)) for _ in range(2))
        torso, gaze = random.normal(0.0, (0.1, 0.025, 0.03)), random.normal(0.0, (0.15, 0.07))
        yield Key(0.6 if beat else 0.8, 0.25 * wide - 0.1, left, right, tuple(torso), tuple(gaze))


def _point(random: Generator) -> Iterator[Key]:
    azimuth, elevation = random.uniform(0.2, 0.9), random.uniform(0.0, 0.5)
    arm = _aimed(azimuth, elevation, 0.97, swivel=0.7, pronation=0.6, flexion=0.0, deviation=-0.1)
    yield Key(1.0, 0.6, HANGING, arm, (-0.5 * azimuth, 0.02, -0.04), (-0.8 * azimuth, -0.6 * elevation))
    yield Key(1.0, -0.1)


def _lift(random: Generator) -> Iterator[Key]:
    """Move a box from low on one side to a shelf on the other."""
    low = ArmKey(0.72, -0.03, -0.55, swivel=0.2, pronation=0.0, flexion=-0.15)
    near = ArmKey(0.52, -0.03, -0.38, swivel=0.3, pronation=-0.1, flexion=-0.25)
    high = ArmKey(0.84, -0.03, random.uniform(0.1, 0.35), swivel=0.5, pronation=-0.2, deviation=-0.25)
    turn = random.uniform(0.3, 0.6)
    yield Key(1.1, 0.2, low, low, (turn, 0.35, 0.0), (0.05, 0.35))
    yield Key(1.0, -0.4, near, near, gaze=(-0.3, 0.1))
    yield Key(1.1, 0.3, high, high, (-turn, 0.03, 0.0), (-0.05, -0.15))
    yield Key(1.0, -0.1)


def _reach_up(random: Generator) -> Iterator[Key]:
    arm = _aimed(random.uniform(0.1, 0.6), random.uniform(0.8, 1.1), 0.95, swivel=0.95, pronation=0.7)
    yield Key(1.3, 0.4, HANGING, arm, (0.15, -0.05, -0.12), _watching(arm))
    yield Key(1.2, -0.1, gaze=(-0.1, 0.25))


def _sweep(random: Generator) -> Iterator[Key]:
    """Present the room, with the palm up."""
    across = ArmKey(0.52, -0.35, -0.28, swivel=0.6, pronation=-0.4, flexion=0.2)
    aside = _aimed(random.uniform(0.9, 1.2), -0.3, 0.9, swivel=0.2, pronation=-0.9, flexion=-0.15)
    yield Key(0.9, -0.1, HANGING, across, (0.25, 0.03, 0.0), (0.1, 0.1))
    yield Key(1.3, 0.35, HANGING, aside, (-0.4, 0.0, 0.04), _watching(aside))


def _stretch(random: Generator) -> Iterator[Key]:
    high = _aimed(0.9, random.uniform(0.9, 1.1), 0.92, swivel=1.0, pronation=0.6, flexion=-0.3)
    wide = _aimed(1.25, -0.05, 0.95, swivel=0.6, pronation=0.5)
    yield Key(1.4, 0.2, high, high, (0.0, -0.1, 0.0), (0.0, -0.3))
    yield Key(1.1, -0.45, wide, wide)
    yield Key(1.2, 0.0, HANGING, HANGING)


def _inspect(random: Generator) -> Iterator[Key]:
    """Look at a wristwatch."""
    arm = ArmKey(0.5, -0.3, random.uniform(-0.25, -0.12), swivel=0.8, pronation=0.8, flexion=0.15)
    yield Key(1.0, 0.7, HANGING, arm, (0.05, 0.05, 0.0), _watching(arm))
    yield Key(0.9, -0.1)
