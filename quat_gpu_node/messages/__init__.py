"""Serialized messages to columns, by their definition."""

from quat_gpu_node.messages.decoder import Decoder, block_of, joined
from quat_gpu_node.messages.definition import Definition, Field
from quat_gpu_node.messages.meaning import NO_QUATERNION, describe, motion_extras

__all__ = [
    "NO_QUATERNION",
    "Decoder",
    "Definition",
    "Field",
    "block_of",
    "describe",
    "joined",
    "motion_extras",
]
