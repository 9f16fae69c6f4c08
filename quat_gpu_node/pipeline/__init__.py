"""Every stream's state between decoding and output: frames, zeroing, comparison, unwrapping and health."""

from quat_gpu_node.pipeline.pipeline import Collector, Consumer, Pipeline

__all__ = ["Collector", "Consumer", "Pipeline"]
