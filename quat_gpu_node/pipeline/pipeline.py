"""All topics, with their settings, their comparisons and TF, for the node and the bag tools alike."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from quat_gpu_node.batch import Batch, Frames, Samples, Source
from quat_gpu_node.compute import FallbackDevice
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.health.topic import TopicHealth, TopicReport, place_on_one_axis
from quat_gpu_node.messages import Definition
from quat_gpu_node.pipeline.comparison import Reference
from quat_gpu_node.pipeline.description import Consumer, Delivery, Description, TopicState
from quat_gpu_node.pipeline.fusion import require_vqf
from quat_gpu_node.pipeline.tf_input import TfInput
from quat_gpu_node.pipeline.topic import Topic
from quat_gpu_node.records import SampleLog
from quat_gpu_node.settings import Settings
from quat_gpu_node.tf.buffer import Buffer
from quat_gpu_node.tf.pair import PAIR_SOURCE
from quat_gpu_node.timeline.history import History


@dataclass
class Collector:
    """A `Consumer` that keeps the batches."""

    want: int
    corrected: bool = False
    batches: list[Batch] = field(default_factory=list)

    @property
    def delivery(self) -> Delivery:
        return Delivery(self.want, self.corrected, self.batches.append)


class Pipeline:
    """Keeps the state of all streams, so it must be given their rows in order, from one thread at a time.

    `lookback` is how far back its findings look. Without one, samples are only counted. `references` and
    `buffer` hold a recording's streams that others are `relative_to`, and its TF. The node gathers its own.
    """

    def __init__(
        self,
        settings: Settings,
        device: FallbackDevice,
        lookback: Lookback | None = None,
        references: Mapping[str, Reference] | None = None,
        buffer: Buffer | None = None,
    ) -> None:
        require_vqf(settings)
        self.settings, self.device, self._lookback = settings, device, lookback
        self.topics: dict[str, Topic] = {}
        self.tf = TfInput(buffer or Buffer(), self.topics)
        self._health: dict[str, TopicHealth] = {}
        """It outlives a topic, so that totals hold across a change of type."""
        self._references = _references_for(settings, references or {})

    def receive(self, name: str, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> None:
        """Take serialized messages of a topic that was added with its definition."""
        self.topics[name].receive(messages, log_time_ns)

    def process(self, name: str, samples: Samples) -> None:
        """Take a block of decoded rows."""
        topic = self.topics[name]
        topic.health.count_malformed(samples.malformed, "see the damage of the recording")
        if len(samples):
            topic.process(samples)
            topic.feed.catch_up()
            topic.update_counters()

    # Topics and settings.

    def add(
        self, name: str, source: Source, consumer: Consumer, definition: Definition | None = None
    ) -> Topic:
        """Start a topic afresh. Raises `InputError` if the settings cannot hold for its type."""
        own, buffer = self.settings.for_topic(name), self.tf.buffer
        self._require_comparable(name, source, self.settings)
        description = Description(
            name,
            source,
            own,
            self.device,
            consumer.delivery,
            buffer.fixed,
            SampleLog(),
            logs_matrices=bool(self._lookback),
            uses_plans=bool(definition) or (source is PAIR_SOURCE and not buffer.is_complete),
            zero_at_first=own.zero,
        )
        topic = Topic(TopicState(description, consumer, buffer), definition, buffer, self._health_of(name))
        topic.change(own, topic.prepare_change(own), self._references)
        self.topics[name] = topic
        self.tf.follow_topics()
        return topic

    def add_pair(self, name: str, consumer: Consumer) -> None:
        """Start a pair of frames as a topic."""
        self.tf.add_pair(self.add(name, PAIR_SOURCE, consumer))

    def remove(self, name: str) -> None:
        """End a topic, keeping its totals. Rows that were still waiting count as lost."""
        self.topics.pop(name).end()
        self.tf.follow_topics()

    def close(self) -> None:
        """Free the topics now. They refer to themselves, so they would wait for a full garbage collection."""
        for part in (*self.topics.values(), *self.tf.pairs.values(), self.tf.buffer):
            vars(part).clear()

    def forget(self, name: str) -> None:
        """Drop the totals of a topic that has ended."""
        self._health.pop(name, None)

    def change(self, settings: Settings) -> None:
        """Go on under new settings; or raise `SettingsError` and change nothing."""
        require_vqf(settings)
        changes = []
        for name, topic in self.topics.items():
            own = settings.for_topic(name)
            try:
                self._require_comparable(name, topic.source, settings)
                changes.append((topic, own, topic.prepare_change(own)))
            except InputError as error:
                raise SettingsError(f"{name}: {error}") from None
        self.settings, self._references = settings, _references_for(settings, self._references)
        for topic in self.topics.values():
            topic.feed.catch_up()
        self._restart([t.name for t, own, imu in changes if t.change(own, imu, self._references)])
        self.tf.follow_topics()
        for topic in self.topics.values():
            topic.mounting.add_again()

    def zero(self, what: str, skipped: Collection[str] = ()) -> dict[str, dict[Frames | None, list[float]]]:
        """Take each stream's latest orientation as zero. Gives `TopicZero.take`, by topic."""
        topics = [topic for name, topic in self.topics.items() if name not in skipped]
        for topic in topics:
            topic.feed.catch_up()
        zeroed = {topic.name: same for topic in topics if (same := topic.zero.take(what))}
        self._restart(zeroed)
        return zeroed

    def clear_zero(self) -> None:
        self._restart([name for name, topic in self.topics.items() if topic.state.description.zeros])
        for topic in self.topics.values():
            topic.zero.start({}, "none")

    def expire(self, now_ns: int, read_until_ns: int | None = None) -> None:
        """Give up on rows that waited too long for another stream, and forget the distant past.

        Only the wait up to `read_until_ns` counts, if messages that came later may not have been read yet.
        """
        read_until_ns = now_ns if read_until_ns is None else min(read_until_ns, now_ns)
        self.tf.expire(now_ns, read_until_ns)
        for topic in self.topics.values():
            topic.expire(now_ns, read_until_ns)
        for reference in self._references.values():
            reference.forget_past()

    def _restart(self, rotated: Collection[str]) -> None:
        """Restart zeroed or rotated topics and their comparisons, so that old rows never meet new ones."""
        for name, topic in self.topics.items():
            if name in rotated or topic.settings.relative_to in rotated:
                if topic.settings.relative_to:
                    topic.restart_comparison()
                topic.feed.catch_up()
                topic.health.forget_orientations()
        for name in self._references.keys() & rotated:
            self._references[name].history = History()

    def _require_comparable(self, name: str, source: Source, settings: Settings) -> None:
        is_complete = name in self._references and self._references[name].is_complete
        if source.many and name in settings.reference_topics() and not is_complete:
            raise InputError(
                "it has several orientations per message, so it cannot be the reference of relative_to"
            )

    # Health.

    def last_log_time_ns(self, name: str) -> int:
        """The log time of the topic's last sample, or 0 if its motion is not watched."""
        self.catch_up(name)
        return self._health_of(name).last_log_time_ns

    def catch_up(self, name: str) -> None:
        """Give the topic's health all the rows so far."""
        if name in self.topics:
            self.topics[name].feed.catch_up()

    def count_from(self, zeros_ns: Mapping[str, int | None]) -> None:
        """At the end of a recording: let each topic's findings count their seconds from a log time."""
        for name in zeros_ns:
            self.catch_up(name)
        place_on_one_axis({self._health_of(name): ns for name, ns in zeros_ns.items() if ns is not None})

    def report(
        self,
        name: str,
        *,
        named: bool,
        connection: Connection | None = None,
        end_ns: int | None = None,
        catches_up: bool = True,
    ) -> TopicReport:
        """A topic's findings and figures. Each call ends one stretch of the `lookback`.

        `connection` is its subscription, if it has one. `end_ns` is the last log time on the same clock.
        Unless it `catches_up`, the rows that the topic's `feed` still holds are left for the next report.
        """
        if catches_up:
            self.catch_up(name)
        topic = self.topics.get(name)
        if topic and (topic.settings.target_frame or name in self.tf.pairs):
            self.tf.count_faults(topic)
        return self._health_of(name).report(
            named and not self.tf.is_static(name), topic.describe() if topic else None, connection, end_ns
        )

    def is_worth_keeping(self, name: str) -> bool:
        """Whether forgetting the topic would lose a zero, a count of revolutions or an alarm."""
        topic = self.topics.get(name)
        return bool(topic and (topic.state.description.zeros or topic.health.was_steady))

    def _health_of(self, name: str) -> TopicHealth:
        if name not in self._health:
            self._health[name] = TopicHealth(name, self._lookback)
        return self._health[name]


def _references_for(settings: Settings, present: Mapping[str, Reference]) -> dict[str, Reference]:
    return {name: present.get(name) or Reference() for name in settings.reference_topics()}
