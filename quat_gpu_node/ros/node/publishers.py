"""The node's publishers: each stream's output topics, `/diagnostics` and the log."""

from __future__ import annotations

import time
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher

from quat_gpu_node.batch import Frames, Source
from quat_gpu_node.errors import InputError
from quat_gpu_node.finding import Level
from quat_gpu_node.health.status import Status
from quat_gpu_node.outputs.topics import (
    BATCH,
    Output,
    output_prefix,
    outputs_for,
)
from quat_gpu_node.ros import definitions, diagnostics
from quat_gpu_node.ros.node.input_topic import DEPTH
from quat_gpu_node.ros.node.status_log import StatusLog
from quat_gpu_node.ros.node.topic_outputs import OutputTopic, StreamOutputs, TopicOutputs
from quat_gpu_node.ros.qos_overrides import publisher_profile
from quat_gpu_node.ros.raw_subscription import HiddenFromExecutors, creating
from quat_gpu_node.ros.rclpy_private import sender, subscriber_counter

_DEPTH_OF_LISTS = 10
_DEPTH_OF_KEPT = 100
_DEPTH_OF_DIAGNOSTICS = 10
_FLUSH_SECONDS = 0.4


class Publishers:
    """A `Sink`. Outputs are reliable, which reaches reliable and best-effort subscribers alike."""

    def __init__(self, node: Node, names_before_remapping: dict[str, list[str]]) -> None:
        self._node, self.logger = node, node.get_logger()
        self._names_before_remapping = names_before_remapping
        self._name = node.get_fully_qualified_name()
        self._inputs: dict[str, TopicOutputs] = {}
        self._names: set[str] = set()
        profile = publisher_profile(node, diagnostics.TOPIC, _DEPTH_OF_DIAGNOSTICS)
        self._diagnostics = node.create_publisher(DiagnosticArray, diagnostics.TOPIC, profile)
        self._log = StatusLog()

    def open(self, topic: str, source: Source, *, latched: bool = False) -> TopicOutputs:
        outputs = self._inputs[topic] = TopicOutputs(self, topic, source, latched=latched)
        return outputs

    def report(self, statuses: list[Status]) -> None:
        # rclpy allows one severity for each place that logs.
        for level, line in self._log.lines(statuses):
            if level == Level.ERROR:
                self.logger.error(line)
            elif level == Level.WARN:
                self.logger.warning(line)
            else:
                self.logger.info(line)
        stamp_ns = self._node.get_clock().now().nanoseconds
        sender(self._diagnostics)(diagnostics.encode(self._name, statuses, stamp_ns))

    def finish(self) -> bool:
        """Raise the alarms, and give reliable subscribers a moment to acknowledge. True if all did."""
        for each in self._inputs.values():
            each.raise_alarms()
        deadline = time.monotonic() + _FLUSH_SECONDS
        outputs = [topic.publisher for stream in self._streams() for topic in stream.topics]
        return all(
            publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0.001)))
            for publisher in (*outputs, self._diagnostics)
        )

    def advertise(
        self, topic: str, source: Source, pair: Frames | None, *, latched: bool = False
    ) -> StreamOutputs:
        """Create one stream's publishers, all or none. A `latched` input's `batch` is latched too."""
        outputs = {self._name_of(output, topic, pair): output for output in outputs_for(source)}
        names = [self._free_name(name, topic) for name in outputs]
        depth = _DEPTH_OF_LISTS if source.many and pair is None else DEPTH
        topics = []
        with ExitStack() as undo:
            for name, output in outputs.items():
                publisher = self._create(output, name, depth, keeps=latched and output.name == BATCH.name)
                undo.callback(self._node.destroy_publisher, publisher)
                topics.append(
                    OutputTopic(output, publisher, sender(publisher), subscriber_counter(publisher))
                )
            undo.pop_all()
        self._names.update(names)
        return StreamOutputs(topics, keeps_batch=latched)

    def withdraw(self, topic: str) -> None:
        """Destroy all the publishers of an input."""
        for stream in self._inputs.pop(topic).streams.values():
            for each in stream.topics:
                self._names.discard(each.publisher.topic_name)
                self._node.destroy_publisher(each.publisher)

    def _streams(self) -> list[StreamOutputs]:
        return [stream for outputs in self._inputs.values() for stream in outputs.streams.values()]

    def _create(self, output: Output, name: str, depth: int, *, keeps: bool) -> Publisher:
        message_class, _ = definitions.load(output.type_name)
        if output.latched:
            depth = 1
        elif keeps:
            depth = min(depth, _DEPTH_OF_KEPT)
        profile = publisher_profile(self._node, name, depth, latched=output.latched or keeps)
        with creating(f"its output {name}"):
            return self._node.create_publisher(
                message_class, name, profile, callback_group=HiddenFromExecutors()
            )

    def _name_of(self, output: Output, topic: str, pair: Frames | None) -> str:
        """The output's name before remapping. A rule may call a remapped input by either of its names."""
        inputs = (topic, *self._names_before_remapping.get(topic, ()))
        names = [output_prefix(each, pair, self._name) + output.name for each in inputs]
        return next((name for name in names if self._resolved(name) != name), names[0])

    def _resolved(self, name: str) -> str:
        try:
            return str(self._node.resolve_topic_name(name))
        except RuntimeError:
            raise InputError(f"its output {name!r} would not be a valid topic name") from None

    def _free_name(self, name: str, input_topic: str) -> str:
        """The output's name after remapping, unless something else has that."""
        full_name = self._resolved(name)
        if full_name == input_topic or full_name in self._inputs:
            raise InputError(f"its output {name} is remapped onto the input {full_name}, which would loop")
        if full_name in self._names:
            raise InputError(f"its output {full_name} is already another stream's")
        return full_name
