"""Keeps the node's inputs in step with its settings and with the ROS graph."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

from rclpy.node import Node

from quat_gpu_node.columns import Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.ros.graph import Graph
from quat_gpu_node.ros.input import Input
from quat_gpu_node.ros.sink import Sink

_SECONDS_TO_FORGET_A_TOPIC = 60.0


class Roster:
    def __init__(self, node: Node, pipeline: Pipeline, sink: Sink) -> None:
        self._node, self._pipeline, self._sink = node, pipeline, sink
        self._graph = Graph(node)
        self.inputs: dict[str, Input] = {}
        self.changed = True
        """The set of subscriptions is not what it was. Whoever acts on that clears it."""

    def review(self, *, thorough: bool) -> Iterator[Input]:
        """Look for new topics and publishers, giving each input once it has been looked at.

        A `thorough` look also finds a publisher that replaced another.
        """
        settings = self._pipeline.settings
        named = {*(settings.topics or settings.per_topic), *settings.yardsticks()}
        discovered = () if settings.topics else self._graph.default_topics()
        for topic in (*sorted(named), *discovered):
            if topic not in self.inputs and (topic in named or self._node.count_publishers(topic)):
                self.inputs[topic] = Input(topic, named=topic in named)
        for topic, input in list(self.inputs.items()):
            input.named = topic in named
            known = input.publishers
            if thorough or known.ours is None or self._node.count_publishers(topic) != len(known.ids):
                self._review(input)
            forgotten = time.monotonic() - input.published_at > _SECONDS_TO_FORGET_A_TOPIC
            if not input.named and (forgotten or settings.topics):
                self._close(self.inputs.pop(topic))
            yield input

    def settle_losses(self) -> None:
        """Count the gaps since the last review, before a last report."""
        for input in self.inputs.values():
            input.losses.settle(self._graph.publishers(input.topic).ids)

    def listed(self) -> list[Input]:
        """The inputs worth reporting on: not the outputs that discovery came across."""
        return [input for input in self.inputs.values() if input.named or input.publishers.ours is False]

    def _review(self, input: Input) -> None:
        input.publishers = publishers = self._graph.publishers(input.topic)
        input.losses.settle(publishers.ids)
        if not publishers.ids:
            return
        input.published_at = time.monotonic()
        if publishers.ours:
            input.problem = "it is an output of this node or of another instance, and those are never read"
            self._close(input)
            return
        if input.reader and input.reader.type_name not in publishers.type_names:
            self._close(input)
        settings = self._pipeline.settings.for_topic(input.topic)
        if input.reader:
            self.changed |= input.follow(settings)
        elif publishers.ours is False:
            try:
                input.open(self._node, settings, partial(self._accept, input.topic))
            except InputError as error:
                self._close(input)
                if str(error) != input.problem:
                    self._node.get_logger().error(f"{input.topic}: {error}")
                input.problem = str(error)
            else:
                input.problem, self.changed = "", True
                self._node.get_logger().info(f"Reading {input.topic} ({publishers.type_names[0]})")

    def _accept(self, topic: str, source: Source) -> None:
        self._pipeline.add(topic, source)
        try:
            self._sink.open(topic, source)
        except InputError:
            self._pipeline.remove(topic)
            raise

    def _close(self, input: Input) -> None:
        if input.reader:
            input.close()
            input.losses.lost += self._pipeline.remove(input.topic)
            self._sink.close(input.topic)
            self.changed = True
