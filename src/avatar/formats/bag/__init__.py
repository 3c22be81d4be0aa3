"""Bags without ROS: ROS 2's are read and written, and ROS 1's are read."""

from avatar.formats.bag.reader import read_bag
from avatar.formats.bag.storage import is_bag
from avatar.formats.bag.writer import BagWriter, check_bag_name, write_bag

__all__ = ["BagWriter", "check_bag_name", "is_bag", "read_bag", "write_bag"]
