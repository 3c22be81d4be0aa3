"""One known motion, exported as BVH and ASF/AMC in the manner of many programs. SciPy does the rotations."""

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.roles import ROLES

RATE, COUNT = 60, 40
SIZE = (0.19, 0.30, 0.26)
# Each joint's parent and its offset in a T-pose with the palms down, in metres and ROS axes.
BONES = {"Hips": (None, (0, 0, 0)), "Spine": ("Hips", (0, 0, 0.2)), "Chest": ("Spine", (0, 0, 0.15))}
BONES |= {"Neck": ("Chest", (0, 0, 0.2)), "Head": ("Neck", (0, 0, 0.1))}
for _side, _out in (("Left", 1), ("Right", -1)):
    BONES |= {
        f"{_side}Shoulder": ("Chest", (0, _out * 0.03, 0.12)),
        f"{_side}Arm": (f"{_side}Shoulder", (0, _out * 0.16, 0.02)),
        f"{_side}ForeArm": (f"{_side}Arm", (0, _out * SIZE[1], 0)),
        f"{_side}ForeArmTwist": (f"{_side}ForeArm", (0, _out * SIZE[2] / 2, 0)),
        f"{_side}Hand": (f"{_side}ForeArmTwist", (0, _out * SIZE[2] / 2, 0)),
        f"{_side}HandIndex1": (f"{_side}Hand", (0.03, _out * 0.09, 0)),
        f"{_side}HandPinky1": (f"{_side}Hand", (-0.03, _out * 0.09, 0)),
        f"{_side}Foot": ("Hips", (0, _out * 0.1, -0.95)),
    }
Y_UP = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])


def motion():
    """Each joint's world positions and rotations. The wrists bend evenly about straight."""
    rng, phase = np.random.default_rng(1), np.linspace(0, 2 * np.pi, COUNT, endpoint=False)
    places, turns = {}, {}
    for name, (parent, offset) in BONES.items():
        vector = np.outer(np.sin(phase), rng.uniform(-0.3, 0.3, 3))
        if "Shoulder" in name or name[-1] == "1":
            vector *= 0
        elif name.endswith("Twist"):
            vector *= (0, 2, 0)
        elif name.endswith("Hand"):
            vector *= (2, 0, 0)
        elif name.endswith("ForeArm"):
            vector = np.outer(1 + 0.5 * np.sin(phase), (0, 0, -np.sign(offset[1])))
        local = Rotation.from_rotvec(vector)
        if parent is None:
            places[name], turns[name] = np.column_stack([phase / 10, 0 * phase, 0.95 + 0 * phase]), local
        else:
            places[name], turns[name] = places[parent] + turns[parent].apply(offset), turns[parent] * local
    return places, turns


def expected():
    """The frames that every export should give."""
    places, turns = motion()
    frames = np.zeros((COUNT, len(ROLES), 7))
    frames[..., 6] = 1
    frames[:, 0] = np.hstack([places["Head"] + turns["Head"].apply((0.09, 0, 0.03)), turns["Head"].as_quat()])
    frames[:, 1] = np.hstack([(places["LeftArm"] + places["RightArm"]) / 2, turns["Chest"].as_quat()])
    for k, side in enumerate(("Left", "Right")):
        hand = turns[f"{side}Hand"] * Rotation.from_euler("z", (90, -90)[k], degrees=True)
        frames[:, 2 + k] = np.hstack([places[f"{side}Hand"], hand.as_quat()])
        frames[:, 4 + k, :3], frames[:, 6 + k, :3] = places[f"{side}ForeArm"], places[f"{side}Arm"]
    return frames


def assert_same_poses(found, wanted, tolerance=1e-4):
    np.testing.assert_allclose(found[..., :3], wanted[..., :3], atol=tolerance)
    signs = np.sign((found[..., 3:] * wanted[..., 3:]).sum(axis=-1, keepdims=True))
    np.testing.assert_allclose(signs * found[..., 3:], wanted[..., 3:], atol=tolerance)


def _rest_turn(name, rest):
    """How the joint is turned from the T-pose when all channels are zero."""
    out = 1 if name.startswith("Left") else -1
    arm = "Arm" in name or "Hand" in name
    if rest == "bones":  # Each bone along its own x.
        sideways = arm or "Shoulder" in name
        return Rotation.from_euler(*(("z", -out * 90) if sideways else ("y", 90)), degrees=True)
    return Rotation.from_euler("x", -out * {"T": 0, "A": 45, "down": 90}[rest] * arm, degrees=True)


def bvh(order="ZXY", unit=0.01, axes=Y_UP, world=None, rest="T", rename=str, shifts=None, fingers=False):
    """`axes` is the rest pose's `R_file_ros`, and `world` the motion's. `shifts` is `whole` or `change`."""
    places, turns = motion()
    world = axes if world is None else world
    in_file = {name: world * turns[name] * _rest_turn(name, rest).inv() * axes.inv() for name in BONES}
    lines, columns = ["HIERARCHY"], []

    def add(name):
        parent, offset = BONES[name]
        offset = (axes * _rest_turn(parent, rest)).apply(offset) / unit if parent else np.zeros(3)
        moves = ["Xposition", "Yposition", "Zposition"] * bool(shifts or not parent)
        channels = moves + [f"{axis}rotation" for axis in order]
        lines.extend([f"{'JOINT' if parent else 'ROOT'} {rename(name)}", "{"])
        lines.extend(["OFFSET {} {} {}".format(*offset), f"CHANNELS {len(channels)} {' '.join(channels)}"])
        if moves:
            own = np.tile(offset * (shifts == "whole"), (COUNT, 1))
            columns.append(own if parent else world.apply(places[name]) / unit)
        columns.append(
            (in_file[parent].inv() * in_file[name] if parent else in_file[name]).as_euler(order, degrees=True)
        )
        children = [child for child in BONES if BONES[child][0] == name and (fingers or child[-1] != "1")]
        for child in children:
            add(child)
        lines.extend(["End Site", "{", "OFFSET 0 0 0", "}"] * (not children) + ["}"])

    add("Hips")
    rows = [" ".join(f"{value:.6f}" for value in row) for row in np.hstack(columns)]
    return "\n".join([*lines, "MOTION", f"Frames: {COUNT}", f"Frame Time: {1 / RATE:.9f}", *rows, ""])


def acclaim():
    """The ASF and the AMC. Each offset is a bone, and the joint at its end is a bone of no length."""
    places, turns = motion()
    rng, unit = np.random.default_rng(2), 0.0254 / 0.45
    bones, links = [], []
    root = np.hstack(
        [Y_UP.apply(places["Hips"]) / unit, (Y_UP * turns["Hips"] * Y_UP.inv()).as_euler("xyz", degrees=True)]
    )
    channels = {"root": root}
    for k, (name, (parent, offset)) in enumerate(list(BONES.items())[1:]):
        axis, length = rng.uniform(-90, 90, 3), np.linalg.norm(offset)
        direction = "{} {} {}".format(*Y_UP.apply(offset) / length)
        bones += [
            "begin",
            f"name twist{k}",
            f"direction {direction}",
            f"length {length / unit}",
            "axis 0 0 0 XYZ",
            "end",
        ]
        bones += ["begin", f"name {name}", "direction 0 1 0", "length 0", "axis {} {} {} XYZ".format(*axis)]
        bones += ["dof rx ry rz", "limits (-180 180)", "(-180 180)", "(-180 180)", "end"]
        links += [f"{'root' if parent == 'Hips' else parent} twist{k}", f"twist{k} {name}"]
        frame = Rotation.from_euler("xyz", axis, degrees=True).inv() * Y_UP
        channels[name] = (frame * turns[parent].inv() * turns[name] * frame.inv()).as_euler(
            "xyz", degrees=True
        )
    head = [
        ":version 1.10",
        ":units",
        "length 0.45",
        "angle deg",
        ":root",
        "order TX TY TZ RX RY RZ",
        "axis XYZ",
    ]
    asf = [
        *head,
        "position 0 0 0",
        "orientation 0 0 0",
        ":bonedata",
        *bones,
        ":hierarchy",
        "begin",
        *links,
        "end",
    ]
    amc = ["# a comment", ":FULLY-SPECIFIED", ":DEGREES"]
    for row in range(COUNT):
        amc += [
            str(row + 1),
            *(f"{name} " + " ".join(f"{v:.6f}" for v in values[row]) for name, values in channels.items()),
        ]
    return "\n".join([*asf, ""]), "\n".join([*amc, ""])


def mvnx(count=COUNT, extra=""):
    """`count` frames, going round again if need be. `extra` is more elements for each."""
    places, turns = motion()
    labels = {"Hips": "Pelvis", "Chest": "T8", "Head": "Head"}
    for side in ("Right", "Left"):
        labels |= {
            f"{side}Arm": f"{side}UpperArm",
            **{side + part: side + part for part in ("ForeArm", "Hand")},
        }
    values = {
        "orientation": np.hstack([np.roll(turns[name].as_quat(), 1, axis=1) for name in labels]),
        "position": np.hstack([places[name] for name in labels]),
    }
    bodies = [
        "".join(f"<{tag}>{' '.join(f'{v:.6f}' for v in rows[row])}</{tag}>\n" for tag, rows in values.items())
        for row in range(COUNT)
    ]
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<mvnx xmlns="http://www.xsens.com/mvn/mvnx" version="4"><subject frameRate="{RATE}"><segments>',
        *(f'<segment label="{label}"/>' for label in labels.values()),
        '</segments><sensors><sensor label="T8"/><sensor label="LeftForeArm"/></sensors><frames>',
        f'<frame time="0" type="tpose">{bodies[9]}</frame>',
        *(
            f'<frame time="{round(1000 * k / RATE)}" index="{k}" type="normal">'
            f"{bodies[k % COUNT]}{extra}</frame>"
            for k in range(count)
        ),
        "</frames></subject></mvnx>",
    ]
    return "\n".join(lines)
