"""Using a saved calibration on another capture."""

from collections.abc import Mapping
from dataclasses import replace

from avatar.core.errors import AvatarError
from avatar.formats.capture.points import Capture
from avatar.markers.calibration.subject import Calibration
from avatar.markers.labelling.selection import owner_of, plain, select


def match(
    calibration: Calibration, capture: Capture, subject: str | None, mapping: Mapping[str, str]
) -> tuple[Calibration, dict[str, str]]:
    """A saved calibration for the markers that `capture` has too, under its names, and what is set aside."""
    by_label = {plain(name): place for name, place in calibration.markers.items()}
    owners = {owner_of(name) for name in calibration.markers if name in capture.names}
    subject = subject or (owners.pop() if len(owners) == 1 else None)
    chosen, aside, *_ = select(capture, subject, mapping, trusted=set(by_label))
    markers = {
        name: calibration.markers.get(name, by_label[plain(name)])
        for name in chosen
        if plain(name) in by_label
    }
    if len(markers) < 3:
        raise AvatarError(f"the calibration is for other markers: {', '.join(calibration.markers)}")
    aside |= {name: "not in the calibration" for name in chosen if name not in markers}
    return replace(calibration, markers=markers), aside
