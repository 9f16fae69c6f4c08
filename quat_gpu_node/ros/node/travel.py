"""The node's subscriptions to GPS fixes and odometry, by which it judges an IMU's heading."""

from __future__ import annotations

from contextlib import suppress

from rclpy.node import Node

from quat_gpu_node.errors import InputError
from quat_gpu_node.health.measure.travel import TRAVEL_EXTRAS, Travel
from quat_gpu_node.messages import NO_QUATERNION, Decoder, joined
from quat_gpu_node.outputs.topics import is_default_name
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.node.receive_clock import ReceiveClock
from quat_gpu_node.ros.raw_subscription import RawSubscription

_DEPTH = 250


class TravelTopics:
    """They are in no wait set, and are read once for each report, so no sample waits for them."""

    def __init__(self, node: Node, travel: Travel, clock: ReceiveClock) -> None:
        self._node, self._travel, self._clock = node, travel, clock
        self._inputs: dict[str, tuple[RawSubscription, Decoder]] = {}
        self.needs_review = True
        """Set it when the graph has changed."""

    def read(self) -> None:
        if self.needs_review:
            self.needs_review = False
            self._review()
        for topic, (subscription, decoder) in self._inputs.items():
            if taken := subscription.take():
                messages, infos = zip(*taken, strict=True)
                self._travel.add(topic, decoder.decode(joined(messages, self._clock.times_ns(infos))))

    def close(self) -> None:
        while self._inputs:
            self._inputs.popitem()[1][0].close()

    def _review(self) -> None:
        namespace = self._node.get_namespace().rstrip("/") + "/"
        types = dict(self._node.get_topic_names_and_types())
        wanted = {
            topic: names[0]
            for topic, names in types.items()
            if names[0] in TRAVEL_EXTRAS
            and topic.startswith(namespace)
            and is_default_name(topic, types)
            and self._node.count_publishers(topic)
        }
        for topic in self._inputs.keys() - wanted:
            self._inputs.pop(topic)[0].close()
            self._travel.forget(topic)
        for topic in wanted.keys() - self._inputs:
            # Without it, the heading merely stays unchecked.
            with suppress(InputError):
                message_class, definition = definitions.load(wanted[topic])
                decoder = Decoder(definition, field=NO_QUATERNION, extras=TRAVEL_EXTRAS[wanted[topic]])
                subscription = RawSubscription(
                    self._node, topic, message_class, _DEPTH, reliable=False, latched=False
                )
                self._inputs[topic] = subscription, decoder
