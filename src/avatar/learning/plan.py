"""The choices that decide what training gives."""

from dataclasses import dataclass

from avatar.core.errors import AvatarError

_WIDEST, _DEEPEST = 1024, 8


@dataclass(frozen=True)
class Plan:
    """How to train.

    Attributes:
        scratch: Start from random weights rather than adapt a model.
        classic: The 2002 network: six inputs, sigmoid units, and the upper arm's pitch and yaw out.
        torso: Also train the networks that estimate the chest and the build, which takes many people.
        hidden: The widths of a new network's hidden layers.
    """

    scratch: bool
    classic: bool
    torso: bool
    hidden: tuple[int, ...]
    epochs: int
    seed: int


def make_plan(
    scratch: bool = False,
    classic: bool = False,
    torso: bool = False,
    hidden: tuple[int, ...] = (),
    epochs: int | None = None,
    seed: int = 0,
) -> Plan:
    """A plan with the defaults that suit these choices."""
    scratch = scratch or classic
    if (hidden or torso) and not scratch:
        raise AvatarError("An adapted model keeps its layers: --hidden and --torso need --scratch")
    if classic and (torso or len(hidden) > 2):
        raise AvatarError("The 2002 network has one or two hidden layers, and no torso network of its own")
    if len(hidden) > _DEEPEST or not all(1 <= width <= _WIDEST for width in hidden):
        raise AvatarError(f"A network may have up to {_DEEPEST} hidden layers of 1 to {_WIDEST} units")
    hidden = hidden or ((24, 24) if classic else (192, 160, 160))
    return Plan(scratch, classic, torso, hidden, epochs or (80 if scratch else 20), seed)
