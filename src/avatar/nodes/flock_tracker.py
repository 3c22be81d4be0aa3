"""An Ascension Flock of Birds on `trackers` and `buttons`."""

from avatar.nodes.support.driver import DriverNode
from avatar.nodes.support.node import run


def main() -> None:
    """Run the node."""
    run(lambda: DriverNode("flock"))
