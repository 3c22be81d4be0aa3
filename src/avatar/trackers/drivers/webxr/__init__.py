"""WebXR: a page for a headset's own browser, and the server that it reports to."""

from avatar.trackers.drivers.webxr.driver import WebXr, WebXrSettings

__all__ = ["WebXr", "WebXrSettings"]
