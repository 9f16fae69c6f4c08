"""The node's publishers: each stream's output topics, and `/diagnostics`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial, reduce
from operator import or_
from struct import Struct
from typing import NamedTuple

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile

from quat_gpu_node.batch import Array, Batch, Frames, Source, Want
from quat_gpu_node.errors import InputError
from quat_gpu_node.health.status import Status
from quat_gpu_node.outputs.topics import (
    BATCH,
    CORRECTED,
    GIMBAL_LOCK,
    Output,
    StreamEncoder,
    output_prefix,
    outputs_for,
)
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.ros import definitions, diagnostics
from quat_gpu_node.ros.node.input_topic import DEPTH
from quat_gpu_node.ros.raw_subscription import HiddenFromExecutors, creating
from quat_gpu_node.ros.rclpy_private import sender, subscriber_counter

MAX_FRAME_PAIRS = 256
_DEPTH_OF_LISTS = 10
_DEPTH_OF_KEPT = 100
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_FLUSH_SECONDS = 0.4


class _Topic(NamedTuple):
    output: Output
    publisher: Publisher
    send: Callable[[bytes], None]
    count_subscribers: Callable[[], int]


class _Stream:
    """One stream's output topics."""

    def __init__(self, topics: list[_Topic], *, keeps_batch: bool = False) -> None:
        self._kept = BATCH.name if keeps_batch else None
        self.topics, self.encoder = topics, StreamEncoder()
        self.subscribed: list[_Topic] = []
        self.count_subscribers()

    def count_subscribers(self) -> bool:
        """True if other topics have subscribers than before. A latched one always counts."""
        before = self.subscribed
        self.subscribed = [
            topic
            for topic in self.topics
            if topic.output.latched or topic.output.name == self._kept or topic.count_subscribers()
        ]
        return self.subscribed != before

    def publish(self, batch: Batch, plan: Plan) -> None:
        for output, _, send, _ in self.subscribed:
            if output is GIMBAL_LOCK:
                plan.do(self._publish_lock_changes, send, batch)
            elif len(messages := self.encoder.encode(output, batch, plan)[0]):
                _publish(send, messages, plan)

    def _publish_lock_changes(self, send: Callable[[bytes], None], batch: Batch) -> None:
        if self.encoder.lock_changes_in(batch):
            _publish(send, self.encoder.encode(GIMBAL_LOCK, batch)[0], NO_PLAN)


def _publish(send: Callable[[bytes], None], messages: Array, plan: Plan) -> None:
    # Messages of one size lie end to end, and struct cuts them apart more quickly than NumPy does.
    cut: Callable[[], Iterable[bytes]] = messages.tolist
    if plan.reusable and messages.dtype != object:
        cut = partial(Struct(f"{messages.itemsize}s" * len(messages)).unpack, messages.view(np.uint8).data)

    def step() -> None:
        for message in cut():
            send(message)

    plan.do(step)


class TopicOutputs:
    """The `Outputs` of one input. An output that has no subscriber is neither computed nor encoded."""

    def __init__(self, publishers: Publishers, topic: str, source: Source, *, latched: bool) -> None:
        self._publishers, self._topic, self._source = publishers, topic, source
        self.streams: dict[Frames | None, _Stream] = {}
        # Which frame pairs have come is known only after decoding.
        self.want, self.corrected = Want.ALL, False
        if not source.stream_per_frame_pair:
            self.streams[None] = publishers.advertise(topic, source, None, latched=latched)
            self.count_subscribers()

    def count_subscribers(self) -> bool:
        changed = sum(stream.count_subscribers() for stream in self.streams.values())
        if None in self.streams:
            outputs = [topic.output for topic in self.streams[None].subscribed]
            self.want = reduce(or_, (output.want for output in outputs), Want.FLAGS)
            self.corrected = any(output.name == CORRECTED.name for output in outputs)
        else:
            wants = (topic.output.want for stream in self.streams.values() for topic in stream.subscribed)
            before, self.want = self.want, reduce(or_, wants, Want.ALL)
            changed += self.want != before
        return bool(changed)

    def deliver(self, batch: Batch, plan: Plan) -> None:
        for pair, rows in batch.streams(self._source):
            if stream := self.streams.get(pair) or self._add_pair(pair):
                stream.publish(rows, plan)

    def close(self) -> None:
        self._publishers.withdraw(self._topic)

    def _add_pair(self, pair: Frames | None) -> _Stream | None:
        if len(self.streams) >= MAX_FRAME_PAIRS:
            message = f"{self._topic}: only its first {MAX_FRAME_PAIRS} frame pairs are published"
            self._publishers.logger.error(message, throttle_duration_sec=10)
            return None
        try:
            self.streams[pair] = self._publishers.advertise(self._topic, self._source, pair)
        except InputError as error:
            self._publishers.logger.error(f"{self._topic}: {tuple(pair or ())} is not published: {error}")
            # With no outputs, so that it is not tried again for every batch.
            self.streams[pair] = _Stream([])
        return self.streams[pair]


class Publishers:
    """A `Sink`. Outputs are reliable, which reaches reliable and best-effort subscribers alike."""

    def __init__(self, node: Node) -> None:
        self._node, self.logger = node, node.get_logger()
        self._name = node.get_fully_qualified_name()
        self._inputs: dict[str, TopicOutputs] = {}
        self._names: set[str] = set()
        self._diagnostics = node.create_publisher(DiagnosticArray, diagnostics.TOPIC, 10)

    def open(self, topic: str, source: Source, *, latched: bool = False) -> TopicOutputs:
        outputs = self._inputs[topic] = TopicOutputs(self, topic, source, latched=latched)
        return outputs

    def report(self, statuses: list[Status]) -> None:
        stamp_ns = self._node.get_clock().now().nanoseconds
        sender(self._diagnostics)(diagnostics.encode(self._name, statuses, stamp_ns))

    def flush(self) -> bool:
        """Give reliable subscribers a moment to acknowledge what was sent last. True if all did."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        outputs = [topic.publisher for stream in self._streams() for topic in stream.topics]
        return all(
            publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0.001)))
            for publisher in (*outputs, self._diagnostics)
        )

    def advertise(self, topic: str, source: Source, pair: Frames | None, *, latched: bool = False) -> _Stream:
        """Create one stream's publishers, all or none. A `latched` input's `batch` is latched too."""
        prefix, outputs = output_prefix(topic, pair, self._name), outputs_for(source)
        names = [self._free_name(prefix + output.name, topic) for output in outputs]
        depth = _DEPTH_OF_LISTS if source.many and pair is None else DEPTH
        topics = []
        with ExitStack() as undo:
            for output in outputs:
                publisher = self._create(
                    output, prefix + output.name, depth, keeps=latched and output.name == BATCH.name
                )
                undo.callback(self._node.destroy_publisher, publisher)
                topics.append(_Topic(output, publisher, sender(publisher), subscriber_counter(publisher)))
            undo.pop_all()
        self._names.update(names)
        return _Stream(topics, keeps_batch=latched)

    def withdraw(self, topic: str) -> None:
        """Destroy all the publishers of an input."""
        for stream in self._inputs.pop(topic).streams.values():
            for each in stream.topics:
                self._names.discard(each.publisher.topic_name)
                self._node.destroy_publisher(each.publisher)

    def _streams(self) -> list[_Stream]:
        return [stream for outputs in self._inputs.values() for stream in outputs.streams.values()]

    def _create(self, output: Output, name: str, depth: int, *, keeps: bool) -> Publisher:
        message_class, _ = definitions.load(output.type_name)
        profile = _LATCHED if output.latched else depth
        if keeps:
            profile = QoSProfile(
                depth=min(depth, _DEPTH_OF_KEPT), durability=DurabilityPolicy.TRANSIENT_LOCAL
            )
        with creating(f"its output {name}"):
            return self._node.create_publisher(
                message_class, name, profile, callback_group=HiddenFromExecutors()
            )

    def _free_name(self, name: str, input_topic: str) -> str:
        """The output's name after remapping, unless something else has that."""
        try:
            full_name = str(self._node.resolve_topic_name(name))
        except RuntimeError:
            raise InputError(f"its output {name!r} would not be a valid topic name") from None
        if full_name == input_topic or full_name in self._inputs:
            raise InputError(f"its output {name} is remapped onto the input {full_name}, which would loop")
        if full_name in self._names:
            raise InputError(f"its output {full_name} is already another stream's")
        return full_name
