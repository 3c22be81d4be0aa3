"""Our frames as VMC, WebXR and SteamVR would give them. Axes change by matrices, unlike in the drivers."""

import contextlib
import ctypes
import json
import socket

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import OscMessageBuilder
from scipy.spatial.transform import Rotation
from websockets.sync.client import connect

from avatar.geometry.poses import compose, invert, pose

# Each row is one of their axes, in ours.
Y_UP = np.array([(0, -1, 0), (0, 0, 1), (-1, 0, 0)])
UNITY = np.array([(0, -1, 0), (0, 0, 1), (1, 0, 0)])
SLIMEVR = {0: ("Hmd", "HEAD"), 1: ("Tra", "CHEST"), 2: ("Con", "LEFT_HAND"), 3: ("Con", "RIGHT_HAND")}


def in_axes(axes, pose):
    matrix = axes @ Rotation.from_quat(pose[3:]).as_matrix() @ axes.T
    return [*(axes @ pose[:3]).tolist(), *Rotation.from_matrix(matrix).as_quat().tolist()]


def message(address, *arguments):
    builder = OscMessageBuilder(f"/VMC/Ext/{address}")
    for argument in arguments:
        builder.add_arg(argument)
    return builder.build()


def placed(address, name, pose, *extra):
    return message(address, name, *in_axes(UNITY, np.asarray(pose, float)), *extra)


def bundle(*contents):
    builder = OscBundleBuilder(IMMEDIATELY)
    for content in contents:
        builder.add_content(content)
    return builder.build()


def slimevr(frame):
    return [placed(f"{kind}/Pos", f"human://{name}", frame[row]) for row, (kind, name) in SLIMEVR.items()]


def skeleton(frame):
    """A chain through made-up joints that ends at this frame's head and hands."""
    chest, root = frame[1], pose((0.1, 0.2, 0.0), (0, 0, 0.6, 0.8))
    world = {
        "root": root,
        "Hips": compose(chest, pose((0, 0, -0.4))),
        "Chest": compose(chest, pose((0, 0, -0.1))),
    }
    links = [("root", "Hips"), ("Hips", "Chest"), ("Chest", "Head")]
    world["Head"] = frame[0]
    for side, sign, hand in (("Left", 1, frame[2]), ("Right", -1, frame[3])):
        names = [side + bone for bone in ("UpperArm", "LowerArm", "Hand")]
        world.update(zip(names, (compose(chest, pose((0, 0.2 * sign, 0))), frame[0], hand), strict=True))
        links += zip(["Chest", *names], names, strict=False)
    bones = [placed("Bone/Pos", name, compose(invert(world[parent]), world[name])) for parent, name in links]
    return [
        placed("Root/Pos", "root", root, *[1.0] * 6),
        *bones,
        placed("Bone/Pos", "LeftIndexProximal", root),
    ]


def send_udp(port, *packets):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for packet in packets:
            sender.sendto(packet.dgram, ("127.0.0.1", port))


def webxr_message(time, frame, buttons=(0,) * 6, bare=(0, 0), origin=0.0, upper=(0, 0), hands=()):
    poses = [number for row in (0, 2, 3) for number in in_axes(Y_UP, frame[row])]
    return np.array(
        [time, *poses, *buttons, *bare, origin, *upper, *[np.nan] * 6, *np.ravel(hands)], "<f8"
    ).tobytes()


@contextlib.contextmanager
def page_socket(port):
    """A connection like the page's, on loopback. `page.shown` is what it was told first."""
    with connect(f"ws://127.0.0.1:{port}/poses", origin=f"http://127.0.0.1:{port}", proxy=None) as page:
        page.shown = json.loads(page.recv())
        yield page


def exchange(page, message, shown=None):
    """Send a message, and return the arms that come back. What else comes meanwhile goes into `shown`."""
    page.send(message)
    while isinstance(reply := page.recv(), str):
        if shown is not None:
            shown.update(json.loads(reply))
    return reply


class SteamVr:
    """Stands in for the runtime behind the real `openvr` module, and fills in its real structures."""

    def __init__(self, openvr, monkeypatch, frames):
        self.vr, self.frames, self.index = openvr, frames, 0
        # By slot: class, controller role, serial number and row.
        self.devices = {
            0: (1, 0, "LHR-HEAD", 0),
            1: (4, 0, "LHB-BASE", None),
            3: (2, 2, "LHR-R", 3),
            4: (3, 0, "LHR-SPARE", 0),
            6: (2, 1, "LHR-L", 2),
            9: (3, 0, "LHR-CHEST", 1),
        }
        self.results, self.pressed, self.events, self.running = {}, {}, [], True
        self.controllers, self.squeezed = "vive_controller", {}
        monkeypatch.setattr(openvr, "init", self._init)
        monkeypatch.setattr(openvr, "shutdown", lambda: None)

    def _init(self, kind):
        assert kind == self.vr.VRApplication_Background
        if not self.running:
            raise self.vr.error_code.InitError_Init_NoServerForBackgroundApp(121)
        return self

    def getTrackedDeviceClass(self, slot):
        return self.devices.get(slot, [0])[0]

    def getControllerRoleForTrackedDeviceIndex(self, slot):
        return self.devices[slot][1]

    def getStringTrackedDeviceProperty(self, slot, name):
        if name == self.vr.Prop_ControllerType_String:
            return self.controllers
        assert name == self.vr.Prop_SerialNumber_String
        return self.devices[slot][2]

    def getControllerState(self, slot):
        state = self.vr.VRControllerState_t(ulButtonPressed=self.pressed.get(slot, 0))
        state.rAxis[2].x = self.squeezed.get(slot, 0.0)
        return True, state

    def pollNextEvent(self, event):
        event.eventType = self.events.pop() if self.events else 0
        return bool(event.eventType)

    def getDeviceToAbsoluteTrackingPose(self, universe, ahead, poses):
        assert (universe, ahead) == (self.vr.TrackingUniverseStanding, 0)
        frame, self.index = self.frames[min(self.index, len(self.frames) - 1)], self.index + 1
        for slot, (*_, row) in self.devices.items():
            if row is not None:
                turn = Y_UP @ Rotation.from_quat(frame[row, 3:]).as_matrix() @ Y_UP.T
                matrix = np.column_stack((turn, Y_UP @ frame[row, :3])).astype(np.float32).tobytes()
                ctypes.memmove(ctypes.byref(poses[slot].mDeviceToAbsoluteTracking), matrix, len(matrix))
                poses[slot].bDeviceIsConnected = poses[slot].bPoseIsValid = True
                poses[slot].eTrackingResult = self.results.get(slot, 200)
