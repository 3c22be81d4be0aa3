"""What the simulated person does: a seeded string of gestures, each a few key postures.

The elbows' swivels are near those of people in CMU's captures whose wrists are in the same places.
"""

import math
from collections.abc import Iterator
from functools import partial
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


# The postures by gesture, in the units of `Key` and `ArmKey`. A pair is a range, or a key's two times.
_EYES = ArmKey(-0.1, -0.33, 0.37)  # from the right shoulder
_HEAD_TURN, _HEAD_NOD = 0.7, 0.65  # the head's share of a look; the eyes do the rest
_RETURN = Key(1.0, -0.1)

_WAVE_INWARD = ArmKey(0.42, 0.24, 0.34, swivel=0.7, pronation=0.75, flexion=-0.2, deviation=0.15)
_WAVE_OUTWARD = ArmKey(0.38, 0.52, 0.28, swivel=0.45, pronation=0.65, flexion=-0.2, deviation=-0.3)
_WAVE = Key(1.0, -0.15, HANGING, _WAVE_OUTWARD, torso=(0.0, 0.0, -0.05), gaze=(0.0, -0.03))
_WAVE_TURN, _WAVE_LOOK, _WAVE_BEAT = (-0.25, 0.1), (-0.1, 0.2), (0.44, -0.12)
_AFTER_WAVE = Key(1.0, 0.1)

_FETCH_ARM = partial(_aimed, reach=0.93, swivel=0.5, pronation=0.7, flexion=-0.15)
_FETCH_AZIMUTHS, _FETCH_TURNS = ((0.3, 0.7), (-0.45, -0.15)), (-0.3, 0.4)  # on each side of the table
_FETCH_ELEVATION, _FETCH_LEAN, _FETCH_TIMES = (-0.5, -0.2), (0.12, 0.28), (1.1, 0.25)
_FETCH_TILT = -0.2  # share of the turn
_CARRY = Key(0.8, -0.25, HANGING, ArmKey(0.5, -0.05, -0.36), gaze=(0.0, 0.25))

_NARROW, _OPEN = ArmKey(0.52, -0.1, -0.34, 0.3, 0.2, 0.1), ArmKey(0.5, 0.32, -0.44, 0.1, -0.7, -0.15)
_EXPLAIN = (((0.8, -0.1), _NARROW), ((0.6, 0.15), _OPEN), ((0.6, -0.1), _NARROW), ((0.6, 0.15), _OPEN))
_ARM_SPREAD, _TORSO_SPREAD, _GAZE_SPREAD = 0.045, (0.1, 0.025, 0.03), (0.15, 0.07)

_POINT_ARM = partial(_aimed, reach=0.97, swivel=0.7, pronation=0.6, flexion=0.0, deviation=-0.1)
_POINT = Key(1.0, 0.6, HANGING, torso=(0.0, 0.02, -0.04))
_POINT_AZIMUTH, _POINT_ELEVATION = (0.2, 0.9), (0.0, 0.5)
_POINT_LOOK, _POINT_NOD = 0.8, 0.6  # shares of the arm's azimuth and elevation

_LOW_ARM = ArmKey(0.72, -0.03, -0.55, swivel=0.2, pronation=0.0, flexion=-0.15)
_NEAR_ARM = ArmKey(0.52, -0.03, -0.38, swivel=0.3, pronation=-0.1, flexion=-0.25)
_SHELF_ARM = ArmKey(0.84, -0.03, 0.0, swivel=0.5, pronation=-0.2, deviation=-0.25)
_STOOP = Key(1.1, 0.2, _LOW_ARM, _LOW_ARM, torso=(0.0, 0.35, 0.0), gaze=(0.05, 0.35))
_HUG = Key(1.0, -0.4, _NEAR_ARM, _NEAR_ARM, gaze=(-0.3, 0.1))
_SHELVE = Key(1.1, 0.3, torso=(0.0, 0.03, 0.0), gaze=(-0.05, -0.15))
_SHELF_HEIGHT, _LIFT_TURN = (0.1, 0.35), (0.3, 0.6)

_REACH_ARM = partial(_aimed, reach=0.95, swivel=0.95, pronation=0.7)
_REACH = Key(1.3, 0.4, HANGING, torso=(0.15, -0.05, -0.12))
_REACH_AZIMUTH, _REACH_ELEVATION = (0.1, 0.6), (0.8, 1.1)
_AFTER_REACH = Key(1.2, -0.1, gaze=(-0.1, 0.25))

_ACROSS_ARM = ArmKey(0.52, -0.35, -0.28, swivel=0.6, pronation=-0.4, flexion=0.2)
_ACROSS = Key(0.9, -0.1, HANGING, _ACROSS_ARM, torso=(0.25, 0.03, 0.0), gaze=(0.1, 0.1))
_ASIDE_ARM = partial(_aimed, elevation=-0.3, reach=0.9, swivel=0.2, pronation=-0.9, flexion=-0.15)
_ASIDE, _ASIDE_AZIMUTH = Key(1.3, 0.35, HANGING, torso=(-0.4, 0.0, 0.04)), (0.9, 1.2)

_STRETCH_ARM = partial(_aimed, 0.9, reach=0.92, swivel=1.0, pronation=0.6, flexion=-0.3)
_STRETCH, _STRETCH_ELEVATION = Key(1.4, 0.2, torso=(0.0, -0.1, 0.0), gaze=(0.0, -0.3)), (0.9, 1.1)
_WIDE_ARM = _aimed(1.25, -0.05, 0.95, swivel=0.6, pronation=0.5)
_AFTER_STRETCH = (Key(1.1, -0.45, _WIDE_ARM, _WIDE_ARM), Key(1.2, 0.0, HANGING, HANGING))

_WATCH_ARM, _WATCH_HEIGHT = ArmKey(0.5, -0.3, 0.0, swivel=0.8, pronation=0.8, flexion=0.15), (-0.25, -0.12)
_INSPECT, _AFTER_INSPECT = Key(1.0, 0.7, HANGING, torso=(0.05, 0.05, 0.0)), Key(0.9, -0.1)


def _watching(key: Key) -> Key:
    """With the gaze towards the right hand."""
    arm = key.right
    forward, out, up = arm.forward - _EYES.forward, arm.out - _EYES.out, arm.up - _EYES.up
    turn, nod = -math.atan2(out, forward), -math.atan2(up, math.hypot(forward, out))
    return key._replace(gaze=(_HEAD_TURN * turn, _HEAD_NOD * nod))


def _wave(random: Generator) -> Iterator[Key]:
    torso = (random.uniform(*_WAVE_TURN), *_WAVE.torso[1:])
    gaze = (random.uniform(*_WAVE_LOOK), _WAVE.gaze[1])
    yield _WAVE._replace(torso=torso, gaze=gaze)
    for arm in (_WAVE_INWARD, _WAVE.right) * random.integers(2, 4):
        yield Key(*_WAVE_BEAT, HANGING, arm, torso, gaze)
    yield _AFTER_WAVE


def _fetch(random: Generator) -> Iterator[Key]:
    """Take something from one side of a table and put it down on the other."""
    azimuths = [random.uniform(*side) for side in _FETCH_AZIMUTHS]
    for azimuth, turn in zip(azimuths, _FETCH_TURNS, strict=True):
        arm = _FETCH_ARM(azimuth, random.uniform(*_FETCH_ELEVATION))
        torso = (turn, random.uniform(*_FETCH_LEAN), _FETCH_TILT * turn)
        yield _watching(Key(*_FETCH_TIMES, HANGING, arm, torso))
        yield _CARRY


def _explain(random: Generator) -> Iterator[Key]:
    """Talk with open hands."""
    for times, arm in _EXPLAIN:
        left, right = (ArmKey(*random.normal(arm, _ARM_SPREAD)) for _ in range(2))
        torso, gaze = random.normal(0.0, _TORSO_SPREAD), random.normal(0.0, _GAZE_SPREAD)
        yield Key(*times, left, right, tuple(torso), tuple(gaze))


def _point(random: Generator) -> Iterator[Key]:
    azimuth, elevation = random.uniform(*_POINT_AZIMUTH), random.uniform(*_POINT_ELEVATION)
    torso, gaze = (-azimuth / 2, *_POINT.torso[1:]), (-_POINT_LOOK * azimuth, -_POINT_NOD * elevation)
    yield _POINT._replace(right=_POINT_ARM(azimuth, elevation), torso=torso, gaze=gaze)
    yield _RETURN


def _lift(random: Generator) -> Iterator[Key]:
    """Move a box from low on one side to a shelf on the other."""
    high, turn = _SHELF_ARM._replace(up=random.uniform(*_SHELF_HEIGHT)), random.uniform(*_LIFT_TURN)
    yield _STOOP._replace(torso=(turn, *_STOOP.torso[1:]))
    yield _HUG
    yield _SHELVE._replace(left=high, right=high, torso=(-turn, *_SHELVE.torso[1:]))
    yield _RETURN


def _reach_up(random: Generator) -> Iterator[Key]:
    arm = _REACH_ARM(random.uniform(*_REACH_AZIMUTH), random.uniform(*_REACH_ELEVATION))
    yield _watching(_REACH._replace(right=arm))
    yield _AFTER_REACH


def _sweep(random: Generator) -> Iterator[Key]:
    """Present the room, with the palm up."""
    aside = _ASIDE_ARM(random.uniform(*_ASIDE_AZIMUTH))
    yield _ACROSS
    yield _watching(_ASIDE._replace(right=aside))


def _stretch(random: Generator) -> Iterator[Key]:
    high = _STRETCH_ARM(random.uniform(*_STRETCH_ELEVATION))
    yield _STRETCH._replace(left=high, right=high)
    yield from _AFTER_STRETCH


def _inspect(random: Generator) -> Iterator[Key]:
    """Look at a wristwatch."""
    yield _watching(_INSPECT._replace(right=_WATCH_ARM._replace(up=random.uniform(*_WATCH_HEIGHT))))
    yield _AFTER_INSPECT
