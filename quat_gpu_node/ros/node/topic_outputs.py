"""Which of an input's output topics its results are published on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from rclpy.publisher import Publisher

from quat_gpu_node.batch import NS_PER_SECOND, Batch, Frames, Source, Want
from quat_gpu_node.errors import InputError
from quat_gpu_node.outputs.topics import BATCH, TRUE, Latch, Output, Sender, publish
from quat_gpu_node.pipeline import Delivery

if TYPE_CHECKING:
    from quat_gpu_node.ros.node.publishers import Publishers

MAX_FRAME_PAIRS = 256
_REPEAT_NS = NS_PER_SECOND * 2 // 5
"""The loop looks at least twice a second, so an alarm repeats within a second."""


class OutputTopic(NamedTuple):
    output: Output
    publisher: Publisher
    send: Callable[[bytes], None]
    count_subscribers: Callable[[], int]


class Alarm:
    """A latched output that is also true while its state is unknown. It repeats, so that a crash shows."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self.latch, self._send = Latch(self._publish), send
        self._state, self._is_behind = TRUE, False
        self._fed_ns = self._repeated_ns = 0
        self.say_unknown()

    def watch(self, now_ns: int, stale_ns: float, lag_ns: int) -> None:
        """Call it often, with the steady clock's time, and with how far the node is behind the input."""
        was_behind, self._is_behind = self._is_behind, lag_ns > stale_ns
        if self.latch.was_fed:
            self.latch.was_fed, self._fed_ns = False, now_ns
        elif now_ns - self._fed_ns > stale_ns:
            self.say_unknown()
        if was_behind != self._is_behind or now_ns - self._repeated_ns >= _REPEAT_NS:
            self._repeated_ns = now_ns
            self._publish(self._state)

    def say_unknown(self) -> None:
        self.latch.send(TRUE)
        self.latch.was_fed = False

    def _publish(self, state: bytes) -> None:
        self._state = state
        self._send(TRUE if self._is_behind else state)


class StreamOutputs:
    """One stream's output topics. Those that are latched are sent even without a subscriber."""

    def __init__(self, topics: list[OutputTopic], *, keeps_batch: bool = False) -> None:
        self.topics = topics
        self.alarms: list[Alarm] = []
        self._senders = [Sender(topic.output, self._send_of(topic)) for topic in topics]
        self._always = [topic.output.latched or (keeps_batch and topic.output is BATCH) for topic in topics]
        self.count_subscribers()

    def _send_of(self, topic: OutputTopic) -> Callable[[bytes], None]:
        if not topic.output.latched:
            return topic.send
        if not topic.output.with_invalid_rows:
            return Latch(topic.send).send
        # A state that has a value for invalid samples also has one for no samples at all.
        self.alarms.append(alarm := Alarm(topic.send))
        return alarm.latch.send

    def count_subscribers(self) -> None:
        counts = [topic.count_subscribers() for topic in self.topics]
        self.has_subscribers = any(counts)
        used = zip(self._senders, counts, self._always, strict=True)
        self.senders = tuple(sender for sender, count, always in used if count or always)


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

    def watch_silence(self, now_ns: int, stale_ns: float, lag_ns: int) -> None:
        for stream in self.streams.values():
            for alarm in stream.alarms:
                alarm.watch(now_ns, stale_ns, lag_ns)

    def raise_alarms(self) -> None:
        """Say that nothing is known any more."""
        for stream in self.streams.values():
            for alarm in stream.alarms:
                alarm.say_unknown()

    def close(self) -> None:
        self.raise_alarms()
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
