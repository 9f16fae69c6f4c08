"""Every stream's state between decoding and output: frames, zeroing, alignment and unwrapping."""

from quat_gpu_node.pipeline.pipeline import Pipeline

__all__ = ["Pipeline"]
