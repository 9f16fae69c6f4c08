"""Which of an input's output topics its results are published on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from rclpy.publisher import Publisher

from quat_gpu_node.batch import Batch, Frames, Source, Want
from quat_gpu_node.errors import InputError
from quat_gpu_node.outputs.topics import BATCH, TILTED, TRUE, Latch, Output, Sender, publish
from quat_gpu_node.pipeline import Delivery

if TYPE_CHECKING:
    from quat_gpu_node.ros.node.publishers import Publishers

MAX_FRAME_PAIRS = 256


class OutputTopic(NamedTuple):
    output: Output
    publisher: Publisher
    send: Callable[[bytes], None]
    count_subscribers: Callable[[], int]


class StreamOutputs:
    """One stream's output topics. Those that are latched are sent even without a subscriber."""

    def __init__(self, topics: list[OutputTopic], *, keeps_batch: bool = False) -> None:
        self.topics = topics
        self._latches = {topic.output: Latch(topic.send) for topic in topics if topic.output.latched}
        self._senders = [
            Sender(output, self._latches[output].send if output.latched else send)
            for output, _, send, _ in topics
        ]
        self._always = [topic.output.latched or (keeps_batch and topic.output is BATCH) for topic in topics]
        self._tilted, self._fed_ns = self._latches.get(TILTED), 0
        self.count_subscribers()
        self._say_tilt_is_unknown()

    def count_subscribers(self) -> None:
        counts = [topic.count_subscribers() for topic in self.topics]
        self.has_subscribers = any(counts)
        used = zip(self._senders, counts, self._always, strict=True)
        self.senders = tuple(sender for sender, count, always in used if count or always)

    def watch_silence(self, now_ns: int, stale_ns: int) -> None:
        """Publish that the tilt is unknown after a silence. Call it often, with the steady clock's time."""
        if self._tilted and self._tilted.was_fed:
            self._tilted.was_fed, self._fed_ns = False, now_ns
        elif now_ns - self._fed_ns > stale_ns:
            self._say_tilt_is_unknown()

    def _say_tilt_is_unknown(self) -> None:
        if self._tilted:
            self._tilted.send(TRUE)
            self._tilted.was_fed = False


class TopicOutputs:
    """The `Outputs` of one input. An output that has no subscriber is neither computed nor encoded."""

    def __init__(self, publishers: Publishers, topic: str, source: Source, *, latched: bool) -> None:
        self._publishers, self._topic, self._source = publishers, topic, source
        self.streams: dict[Frames | None, StreamOutputs] = {}
        if not source.stream_per_frame_pair:
            self.streams[None] = publishers.advertise(topic, source, None, latched=latched)
        self.count_subscribers()

    def count_subscribers(self) -> None:
        for stream in self.streams.values():
            stream.count_subscribers()
        self.has_subscribers = any(stream.has_subscribers for stream in self.streams.values())
        self.delivery = Delivery.to(
            tuple(sender for stream in self.streams.values() for sender in stream.senders)
        )
        if self._source.stream_per_frame_pair:
            # Which frame pairs have come is known only after decoding.
            self.delivery = Delivery(self.delivery.want | Want.ALL, on_batch=self._publish_pairs)

    def watch_silence(self, now_ns: int, stale_ns: int) -> None:
        for stream in self.streams.values():
            stream.watch_silence(now_ns, stale_ns)

    def close(self) -> None:
        self._publishers.withdraw(self._topic)

    def _publish_pairs(self, batch: Batch) -> None:
        for pair, rows in batch.streams(self._source):
            stream = self.streams.get(pair) or self._add_pair(pair)
            for sender in stream.senders if stream else ():
                # A new pair's first rows were computed before its subscribers were known.
                if not sender.output.want & ~self.delivery.want:
                    publish(sender, rows)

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
