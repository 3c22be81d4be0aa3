"""A Polhemus FASTRAK on `trackers` and `buttons`."""

from avatar.nodes._driver import DriverNode
from avatar.nodes._node import run


def main() -> None:
    """Run the node."""
    run(lambda: DriverNode("fastrak"))
