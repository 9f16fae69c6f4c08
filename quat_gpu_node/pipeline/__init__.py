"""Every stream's state between decoding and output: frames, zeroing, comparison, unwrapping and health."""

from quat_gpu_node.pipeline.description import Delivery
from quat_gpu_node.pipeline.pipeline import Collector, Pipeline
from quat_gpu_node.pipeline.topic import Consumer

__all__ = ["Collector", "Consumer", "Delivery", "Pipeline"]
