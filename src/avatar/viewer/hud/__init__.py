"""What lies over the 3D picture: what the page shows, its legend, its keys, prompts, a status and cameras."""

from avatar.viewer.hud.channel import Hud

__all__ = ["Hud"]
