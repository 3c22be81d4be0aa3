"""An upper body with natural elbows, posed from head and hand trackers."""

from importlib import import_module

_PUBLIC = {
    "Avatar": "pipeline",
    "JOINTS": "pipeline",
    "Poses": "pipeline",
    "AvatarError": "core.errors",
    "ROLES": "core.roles",
    "Recording": "core.recording",
    "User": "core.user",
    "read_recording": "formats.read",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> object:
    """Import each public name on first use, so that a command loads only what it needs."""
    if name not in _PUBLIC:
        raise AttributeError(f"module 'avatar' has no attribute {name!r}")
    return getattr(import_module(f"avatar.{_PUBLIC[name]}"), name)
