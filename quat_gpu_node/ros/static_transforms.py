"""Listening to `/tf_static`, which only `target_frame` needs."""

from __future__ import annotations

from rclpy.node import Node

from quat_gpu_node.columns import Samples
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.pipeline.frame_tree import STATIC_TRANSFORMS
from quat_gpu_node.ros.clock import ReceiveClock
from quat_gpu_node.ros.inlet import Inlet
from quat_gpu_node.ros.input import Reader


class StaticTransforms:
    def __init__(self, node: Node) -> None:
        try:
            self._reader = reader = Reader("tf2_msgs/msg/TFMessage", "")
            self.inlet = Inlet(
                node, STATIC_TRANSFORMS, reader.message_class, reader.depth, reliable=True, latched=True
            )
        except InputError as error:
            raise SettingsError(f"target_frame needs {STATIC_TRANSFORMS}, but {error}") from None

    def take(self, clock: ReceiveClock) -> Samples:
        taken = self.inlet.take()
        return self._reader.decoder.decode_each([message for message, _ in taken], clock.times_ns(taken))
