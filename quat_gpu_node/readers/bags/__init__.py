"""Readers of ROS 1 and ROS 2 bags."""

from quat_gpu_node.readers.bags.bag import Bag
from quat_gpu_node.readers.bags.files import is_bag

__all__ = ["Bag", "is_bag"]
