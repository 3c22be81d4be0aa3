"""SteamVR, through OpenVR: a headset, two controllers, and Vive trackers chosen by serial number."""

import math
import struct
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from avatar.core.errors import require
from avatar.core.parameter import parameter
from avatar.core.roles import HAND, HEAD, ROLES
from avatar.geometry import quaternion as quat
from avatar.trackers.axes import Pose, from_y_up
from avatar.trackers.driver import POLL, RELEASED, Driver, DriverSettings, Sample, frame_of
from avatar.trackers.mounting import VIVE, exactly

_MATRIX = struct.Struct("12f")
_TRIGGER, _GRIP, _THUMB = 1 << 33, 1 << 2, 1 << 7 | 1 << 32  # the thumb's is A or X, or a wand's pad
_TRACKED = ("chest", "left_elbow", "right_elbow")
_INDEX, _GRIP_AXIS = "knuckles", 2
_SQUEEZED = 0.5  # of the grip's axis: an open hand gives 0, and one that presses the grip nearly 1
_SURVEY_EVERY = 1.0  # seconds


@dataclass(frozen=True)
class OpenVrSettings(DriverSettings):
    """How often to poll, and which tracker is where."""

    rate: float = parameter(120.0, "Frames a second.", bounds=(10, 1000))
    chest: str = parameter("", "The serial number of the tracker on the chest.")
    left_elbow: str = parameter("", "The same for the left upper arm.")
    right_elbow: str = parameter("", "The same for the right upper arm.")


class OpenVr(Driver[OpenVrSettings]):
    """Runs in the background of a SteamVR that is already up."""

    Settings = OpenVrSettings

    def __init__(self, settings: OpenVrSettings) -> None:
        super().__init__(settings)
        require("openvr", "SteamVR tracking")
        self._vr = import_module("openvr")
        self._serials = {
            getattr(settings, role).upper(): role for role in _TRACKED if getattr(settings, role)
        }
        self.mounting = VIVE.only(["left_hand", "right_hand", *self._serials.values()]) | exactly("head")
        self._poses = (self._vr.TrackedDevicePose_t * self._vr.k_unMaxTrackedDeviceCount)()
        self._event = self._vr.VREvent_t()
        self._system: Any = None
        self.origin = "room"  # SteamVR keeps it from one start to the next
        self._slots: dict[int, int] = {}
        self._index_hands: set[int] = set()
        self._due = self._surveyed = -math.inf

    def connect(self) -> None:
        """The notice lists the trackers' serial numbers."""
        try:
            self._system = self._vr.init(self._vr.VRApplication_Background)
        except self._vr.OpenVRError as error:
            raise OSError(f"cannot reach SteamVR; start it first ({type(error).__name__})") from error
        self.notice = f"Reading SteamVR. Its trackers: {', '.join(self._survey(time.monotonic())) or 'none'}."

    def read(self) -> list[Sample]:
        """Wait for the next tick, and poll."""
        time.sleep(min(max(self._due - time.monotonic(), 0.0), POLL))
        now = time.monotonic()
        self._due = max(self._due + 1 / self.settings.rate, now)
        while self._system.pollNextEvent(self._event):
            if self._event.eventType == self._vr.VREvent_Quit:
                raise OSError("SteamVR has quit")
            if self._event.eventType in (
                self._vr.VREvent_StandingZeroPoseReset,
                self._vr.VREvent_ChaperoneRoomSetupCommitted,
            ):
                self.origin = f"moved{now:.0f}"
        if now - self._surveyed > _SURVEY_EVERY:
            self._survey(now)
        return [self.poll(now)]

    def close(self) -> None:
        """Leave SteamVR running."""
        if self._system is not None:
            self._system = None
            self._vr.shutdown()

    def poll(self, now: float) -> Sample:
        """The poses that SteamVR is sure of."""
        self._system.getDeviceToAbsoluteTrackingPose(self._vr.TrackingUniverseStanding, 0, self._poses)
        poses, good = {}, self._vr.TrackingResult_Running_OK
        for row, slot in self._slots.items():
            device = self._poses[slot]
            if device.bDeviceIsConnected and device.bPoseIsValid and device.eTrackingResult == good:
                poses[row] = _pose(device.mDeviceToAbsoluteTracking)
        return Sample(now, frame_of(poses), self._buttons(HAND) + self._buttons(HAND + 1))

    def _buttons(self, row: int) -> tuple[float, ...]:
        if row not in self._slots:
            return RELEASED[:3]
        valid, state = self._system.getControllerState(self._slots[row])
        down = state.ulButtonPressed if valid else 0
        if row in self._index_hands and down & _GRIP and state.rAxis[_GRIP_AXIS].x < _SQUEEZED:
            down = down & ~_GRIP | _THUMB  # an Index's A shares the grip's bit
        return (float(down & _TRIGGER > 0), float(down & _GRIP > 0), float(down & _THUMB > 0))

    def _survey(self, now: float) -> list[str]:
        """Find each role's slot, which changes as devices come and go. Returns the trackers' serials."""
        vr, system = self._vr, self._system
        hands = {vr.TrackedControllerRole_LeftHand: HAND, vr.TrackedControllerRole_RightHand: HAND + 1}
        self._slots, self._surveyed, serials = {}, now, []
        self._index_hands.clear()
        for slot in range(vr.k_unMaxTrackedDeviceCount):
            kind = system.getTrackedDeviceClass(slot)
            if kind == vr.TrackedDeviceClass_HMD:
                self._slots[HEAD] = slot
            elif kind == vr.TrackedDeviceClass_Controller:
                if row := hands.get(system.getControllerRoleForTrackedDeviceIndex(slot)):
                    self._slots[row] = slot
                    with suppress(vr.OpenVRError):
                        if (
                            system.getStringTrackedDeviceProperty(slot, vr.Prop_ControllerType_String)
                            == _INDEX
                        ):
                            self._index_hands.add(row)
            elif kind == vr.TrackedDeviceClass_GenericTracker:
                with suppress(vr.OpenVRError):  # a tracker that is waking up has no properties yet
                    serials.append(system.getStringTrackedDeviceProperty(slot, vr.Prop_SerialNumber_String))
                    if role := self._serials.get(serials[-1].upper()):
                        self._slots[ROLES.index(role)] = slot
        return serials


def _pose(matrix: Any) -> Pose:
    xx, yx, _, x, xy, yy, _, y, xz, yz, _, z = _MATRIX.unpack(matrix)
    return from_y_up(x, y, z, *quat.from_axes((xx, xy, xz), (yx, yy, yz)))
