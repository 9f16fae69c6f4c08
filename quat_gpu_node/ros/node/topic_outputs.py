"""Publishing one input's results on those of its output topics that have a subscriber."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, reduce
from operator import or_
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rclpy.publisher import Publisher

from quat_gpu_node.batch import Array, Batch, Frames, Source, Want
from quat_gpu_node.errors import InputError
from quat_gpu_node.outputs.topics import (
    BATCH,
    CORRECTED,
    GIMBAL_LOCK,
    Output,
    StreamEncoder,
)
from quat_gpu_node.plan import NO_PLAN, Plan

if TYPE_CHECKING:
    from quat_gpu_node.ros.node.publishers import Publishers

MAX_FRAME_PAIRS = 256


class OutputTopic(NamedTuple):
    output: Output
    publisher: Publisher
    send: Callable[[bytes], None]
    count_subscribers: Callable[[], int]


class StreamOutputs:
    """One stream's output topics."""

    def __init__(self, topics: list[OutputTopic], *, keeps_batch: bool = False) -> None:
        self._kept = BATCH.name if keeps_batch else None
        self.topics, self.encoder = topics, StreamEncoder()
        self.subscribed: list[OutputTopic] = []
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
        self.streams: dict[Frames | None, StreamOutputs] = {}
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

    def _add_pair(self, pair: Frames | None) -> StreamOutputs | None:
        if len(self.streams) >= MAX_FRAME_PAIRS:
            message = f"{self._topic}: only its first {MAX_FRAME_PAIRS} frame pairs are published"
            self._publishers.logger.error(message, throttle_duration_sec=10)
            return None
        try:
            self.streams[pair] = self._publishers.advertise(self._topic, self._source, pair)
        except InputError as error:
            self._publishers.logger.error(f"{self._topic}: {tuple(pair or ())} is not published: {error}")
            # With no outputs, so that it is not tried again for every batch.
            self.streams[pair] = StreamOutputs([])
        return self.streams[pair]
