"""Keeps the node's inputs in step with its settings and with the ROS graph.

No quat_gpu_node's outputs are discovered. Before a named topic has a publisher, its type comes from
`message_type`, another subscriber, or a name that ends in `imu/data`, `imu/data_raw`, `tf` or `tf_static`;
it changes if the publisher has another. A topic without a publisher is forgotten after `FORGET_AFTER_NS`,
unless it was named, regular or zeroed.
"""

from __future__ import annotations

import re
import time
from contextlib import suppress

from rclpy.node import Node

from quat_gpu_node.batch import NS_PER_SECOND, Kind
from quat_gpu_node.errors import InputError
from quat_gpu_node.frame_pairs import frames_of_pair
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.node.graph import Graph
from quat_gpu_node.ros.node.input_topic import InputTopic, Sink
from quat_gpu_node.ros.node.receive_clock import ReceiveClock

FORGET_AFTER_NS = 60 * NS_PER_SECOND
MOST_ABSENT = 100
"""The most discovered topics that are kept without a publisher. The longest absent goes first."""
_JUDGED_ALONE = (
    "Each IMU is judged alone. To check its heading and its mount, and to compare it with other streams, "
    "record a drive and run `quat-gpu check`"
)
_USUAL_TYPES = ("sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry", "std_msgs/msg/Bool", "tf2_msgs/msg/TFMessage")
_STANDARD_TYPES = {
    re.compile(r".*/imu/data(_raw)?"): "sensor_msgs/msg/Imu",  # REP 145
    re.compile(r".*/tf(_static)?"): "tf2_msgs/msg/TFMessage",
}


class Discovery:
    def __init__(self, node: Node, pipeline: Pipeline, sink: Sink, clock: ReceiveClock) -> None:
        self._node, self._pipeline, self._sink, self._clock = node, pipeline, sink, clock
        self._graph = Graph(node)
        self.inputs: dict[str, InputTopic] = {}
        self._refusals: dict[str, object] = {}
        # Importing a package of messages takes long enough to miss the first of a new topic.
        for type_name in _USUAL_TYPES:
            with suppress(InputError):
                definitions.load(type_name)

    def review(self) -> None:
        """Follow the topics and publishers that have come and gone."""
        settings = self._pipeline.settings
        named = {*(settings.topics or settings.per_topic), *settings.reference_topics()}
        named = {name for name in named if not frames_of_pair(name)}
        self._graph.list_topics()
        for topic in (*sorted(named), *(() if settings.topics else self._graph.default_topics())):
            if topic not in self.inputs and (topic in named or self._node.count_publishers(topic)):
                self.inputs[topic] = InputTopic(self._node, topic, self._pipeline, self._sink, self._clock)
        for topic, input in self.inputs.items():
            input.named = topic in named
        for step in (self._subscribe, self._start_reading):
            for input in self.inputs.values():
                try:
                    step(input)
                except InputError as error:
                    self._refuse(input, error)
        for input in self._unwanted():
            self.inputs.pop(input.topic).close()
            self._pipeline.forget(input.topic)
            self._refusals.pop(input.topic, None)

    def needs_review(self) -> bool:
        """Whether time alone may change something, although the graph stays the same."""
        return bool(self._unwanted()) or any(
            input.publishers.ours is None or any(each.is_changing_over for each in input.subscriptions)
            for input in self.inputs.values()
        )

    def listed(self) -> list[InputTopic]:
        """The inputs worth reporting on: not the outputs that discovery came across."""
        return [
            input
            for input in self.inputs.values()
            if input.named or input.is_reading or input.publishers.ours is False
        ]

    def close(self) -> None:
        while self.inputs:
            self.inputs.popitem()[1].close()

    def _unwanted(self) -> list[InputTopic]:
        discovered = [input for input in self.inputs.values() if not input.named]
        if self._pipeline.settings.topics:
            return discovered
        absent = sorted(
            (input for input in discovered if input.left_ns), key=lambda input: input.left_ns or 0
        )
        long_ago_ns = time.monotonic_ns() - FORGET_AFTER_NS
        passing = [input for input in absent if not self._pipeline.is_worth_keeping(input.topic)]
        kept = [input for input in absent if input not in passing]
        # Those with nothing to lose go first.
        excess = (passing + kept)[: max(0, len(absent) - MOST_ABSENT)]
        return list({*excess, *(input for input in passing if (input.left_ns or 0) < long_ago_ns)})

    def _subscribe(self, input: InputTopic) -> None:
        publishers = self._graph.publishers(input.topic)
        input.see(publishers)
        if publishers.ours:
            input.close()
            input.problem = "it is an output of this node or of another instance, and those are never read"
            return
        if publishers.ids and input.type_name not in publishers.type_names:
            input.close()
        # Trying changes the graph, so a refusal would otherwise be tried again for ever.
        if not input.subscription and self._refusals.get(input.topic) != self._circumstances(input):
            input.problem = ""
            if type_name := self._type_to_read(input):
                input.subscribe(type_name)
        input.see_companions(self._graph)

    def _start_reading(self, input: InputTopic) -> None:
        """Messages stay in the queue until it is known that they are not one of our own outputs."""
        if input.subscription and not input.is_reading and input.publishers.ours is False:
            input.start_reading()
            self._node.get_logger().info(f"Reading {input.topic} ({input.type_name})")
            if self._pipeline.topics[input.topic].source.kind is Kind.IMU:
                self._node.get_logger().info(_JUDGED_ALONE, once=True)

    def _refuse(self, input: InputTopic, error: InputError) -> None:
        input.close()
        self._refusals[input.topic], input.problem = self._circumstances(input), str(error)

    def _circumstances(self, input: InputTopic) -> object:
        return input.publishers.ids, self._pipeline.settings

    def _type_to_read(self, input: InputTopic) -> str:
        """The type to subscribe with now; empty if it must wait."""
        publishers = input.publishers
        stated = self._pipeline.settings.for_topic(input.topic).message_type
        stated = stated and definitions.load(stated)[1].name
        if publishers.ids:
            return stated if stated in publishers.type_names else publishers.type_names[0]
        if not input.named:
            return ""
        # No guess beyond these: a subscription of the wrong type would mislead `ros2 bag record`.
        standard = (name for pattern, name in _STANDARD_TYPES.items() if pattern.fullmatch(input.topic))
        return stated or self._graph.only_type(input.topic) or next(standard, "")
