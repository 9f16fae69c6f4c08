"""The node's subscription to an IMU's `accel_topic` or `mag_topic`."""

from __future__ import annotations

from rclpy.node import Node

from quat_gpu_node.errors import InputError
from quat_gpu_node.pipeline.companion import KEPT_SAMPLES, Companion, companion_decoder
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.node.graph import TopicPublishers
from quat_gpu_node.ros.node.receive_clock import ReceiveClock
from quat_gpu_node.ros.raw_subscription import RawSubscription


class CompanionTopic:
    """It subscribes once a publisher shows the type. Until then, the IMU goes on without this vector."""

    def __init__(self, node: Node, vector: str, topic: str, clock: ReceiveClock) -> None:
        self._node, self.vector, self.topic, self._clock = node, vector, topic, clock
        self.subscription: RawSubscription | None = None
        self.problem = ""
        """Why it cannot be read."""
        self._type_name = ""

    def see(self, publishers: TopicPublishers, reliability: str) -> None:
        """Take in who publishes the topic now. That may change the `subscription`."""
        reliable = publishers.reliable if reliability == "auto" else reliability == "reliable"
        if publishers.ids and self._type_name not in publishers.type_names:
            self.close()
            self._type_name, self.problem = publishers.type_names[0], ""
            try:
                message_class, definition = definitions.load(self._type_name)
                self._decoder = companion_decoder(self.vector, definition)
                self.subscription = RawSubscription(
                    self._node, self.topic, message_class, KEPT_SAMPLES // 2, reliable=reliable, latched=False
                )
            except InputError as error:
                self.problem = f"{self.topic}: {error}"
        elif publishers.ids and self.subscription:
            self.subscription.follow(reliable=reliable, latched=False)

    def read(self, companion: Companion, only_first: bool) -> None:
        if self.subscription and (taken := self.subscription.take(only_first)):
            messages, infos = zip(*taken)  # noqa: B905 (pairs cannot differ in length)
            companion.receive(self._decoder, messages, self._clock.times_ns(infos))

    def close(self) -> None:
        if self.subscription:
            self.subscription.close()
        self.subscription, self._type_name = None, ""
