"""Each driver's decoding time, and calibration's error on simulated people.

It shares its emulators and its people with the tests, so run it from the repository's root.
"""

import time
from pathlib import Path

import numpy as np
import openvr
import pytest

from avatar.body.calibration.fit import calibrate
from avatar.core.errors import AvatarError
from avatar.geometry.poses import IDENTITY
from avatar.pipeline.guard import jump_detector
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.health import Health
from tests.body import people
from tests.trackers import emulators, senders
from tests.trackers.motion import waving

FRAMES = waving(200)
PEOPLE = range(5000, 5100)  # none of those on whom the fit was developed
FILLER = [senders.placed("Bone/Pos", f"LeftFinger{n}", IDENTITY) for n in range(40)]


def microseconds(action, inputs):
    """The best of many passes, for one input."""
    passes = []
    for _ in range(40):
        start = time.perf_counter()
        for each in inputs:
            action(each)
        passes.append(time.perf_counter() - start)
    return 1e6 * min(passes) / len(inputs)


def serial_cycles(kind, commands):
    device = kind(Path(), FRAMES)
    device.power_cycle()
    for command in commands:
        device.obey(command)
    return [b"".join(device.cycle(frame)) for frame in FRAMES]


def streams():
    """What each device sends for one frame: a label, the driver and the packets."""
    lists = [b"O%d,2,11,16,1\r" % n for n in range(1, 5)]
    birds = [b"%c\x5d" % (0xF0 + n) for n in range(1, 5)]
    yield "FASTRAK, 4 stations", "fastrak", serial_cycles(emulators.Fastrak, [b"f", b"U", *lists])
    yield (
        "Liberty, 4 stations",
        "liberty",
        serial_cycles(emulators.Liberty, [b"F1\r", b"U0\r", b"O*,2,7,8,10\r"]),
    )
    yield "Flock, 4 birds", "flock", serial_cycles(emulators.Flock, [b"\x50\x32\4", b"\x50\x23\1", *birds])
    yield "WebXR", "webxr", [senders.webxr_message(n / 90, frame) for n, frame in enumerate(FRAMES)]
    for label, contents in {
        "VMC, 4 devices": senders.slimevr,
        "VMC, 4 devices among 51 bones": lambda frame: [
            *senders.skeleton(frame),
            *FILLER,
            *senders.slimevr(frame),
        ],
        "VMC, 51 bones alone": lambda frame: [*senders.skeleton(frame), *FILLER],
    }.items():
        yield label, "vmc", [senders.bundle(*contents(frame)).dgram for frame in FRAMES]


def decoding(name, packets):
    driver = make_drivers([name])[name]
    decoded = [sample for packet in packets for sample in driver.feed(packet, 0.0)]
    assert len(decoded) == len(packets)
    assert np.allclose(decoded[-1].frame[3, :3], FRAMES[-1, 3, :3], atol=1e-3)
    return microseconds(lambda packet: driver.feed(packet, 0.0), packets)


def polling():
    """The stand-in fills in the poses once, so that only our side is timed."""
    with pytest.MonkeyPatch.context() as patch:
        steamvr = senders.SteamVr(openvr, patch, FRAMES)
        driver = make_drivers(["openvr"], ["chest=LHR-CHEST"])["openvr"]
        driver.connect()
        driver.poll(0.0)
        steamvr.getDeviceToAbsoluteTrackingPose = lambda *_: None
        return microseconds(driver.poll, range(200))


def speed():
    print("| Decoding | µs a frame | Target |\n|---|---|---|")
    for label, name, packets in streams():
        target = "" if name == "vmc" else 50
        print(f"| {label} | {decoding(name, packets):.1f} | {target} |")
    print(f"| OpenVR, 4 devices | {polling():.1f} | 50 |")
    health = Health()
    health.jumps = jump_detector()
    print(f"| Health | {microseconds(lambda frame: health.see(0.0, frame), FRAMES):.1f} | |")


def accuracy():
    targets = {"shoulder": 1.5, "upper arm": 1.5, "forearm": 1.5, "wrist": 1.0}
    names = [*targets, "elbow", "chest", "head", "hand angle", "heading"]
    print(f"\nError on {len(PEOPLE)} people in cm, the last two in degrees: mean / worst.\n")
    print(f"| Trackers | {' | '.join(names)} | on target | fit, s |\n|{'---|' * (len(names) + 3)}")
    print(f"| Target | {' | '.join(str(targets.get(name, '')) for name in names)} | | |")
    rigs = {"All six": people.SIX, "Head and hands": people.NO_CHEST, "Training, one arm": people.TRAINING}
    for label, roles in rigs.items():
        errors, seconds = [], []
        for seed in PEOPLE:
            person, start = people.session(seed, roles), time.process_time()
            try:
                found = people.errors(person.truth, calibrate(person.raw).user)
            except AvatarError as error:
                print(f"Person {seed} was refused: {error}")
                continue
            seconds.append(time.process_time() - start)
            errors.append([abs(found.get(name, np.nan)) for name in names])
        errors = np.array(errors) * ([100] * 7 + [1] * 2)
        cells = [
            "" if np.isnan(column[0]) else f"{column.mean():.1f} / {column.max():.1f}" for column in errors.T
        ]
        passed = (errors[:, :4] <= list(targets.values())).all(axis=1).sum()
        print(f"| {label} | {' | '.join(cells)} | {passed} | {np.median(seconds):.2f} |")


def main():
    speed()
    accuracy()


if __name__ == "__main__":
    main()
