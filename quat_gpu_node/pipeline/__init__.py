"""Every stream's state between decoding and output: frames, zeroing, comparison, unwrapping and health."""

from quat_gpu_node.pipeline.description import Consumer, Delivery
from quat_gpu_node.pipeline.pipeline import Collector, Pipeline

__all__ = ["Collector", "Consumer", "Delivery", "Pipeline"]
