"""Recordings through the node's own decoder, settings and shaders, without ROS."""

from quat_gpu_node.offline.read import DamageWarning, RecordingWarning, read

__all__ = ["DamageWarning", "RecordingWarning", "read"]
