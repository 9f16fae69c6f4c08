"""Readers of ROS 1 and ROS 2 bags."""

from quat_gpu_node.readers.bags.files import is_bag
from quat_gpu_node.readers.bags.reader import BagReader

__all__ = ["BagReader", "is_bag"]
