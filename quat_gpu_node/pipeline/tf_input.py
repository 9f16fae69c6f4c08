"""Gives transforms to the TF buffer, and lets the pairs and the rows that waited for them go on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

from quat_gpu_node.batch import NS_PER_SECOND, Frames
from quat_gpu_node.frame_pairs import frames_of_pair, plain_name
from quat_gpu_node.messages import Decoder, Definition, describe, joined
from quat_gpu_node.pipeline.topic import Topic
from quat_gpu_node.tf.buffer import Buffer, transform_extras
from quat_gpu_node.tf.cache import CACHE_NS
from quat_gpu_node.tf.pair import Arrival, TfPair

_MOST_SENSOR_FRAMES = 1024


class TfInput:
    """The TF buffer and the frame pairs. A recording fills `buffer` and feeds `pairs` directly."""

    def __init__(self, buffer: Buffer, topics: Mapping[str, Topic]) -> None:
        self.buffer, self._topics = buffer, topics
        self.pairs: dict[str, TfPair] = {}
        self.now_ns = 0
        """The log time against which a link's silence is measured."""
        self._mounted: list[Topic] = []
        self._revision = buffer.revision

    def add_pair(self, topic: Topic) -> None:
        """Give samples to a topic whose name is a pair of frames."""
        frames, counters = Frames(*frames_of_pair(topic.name)), topic.health.counters
        self.pairs[topic.name] = TfPair(
            frames, self.buffer, counters, topic.process, topic.state.wants_positions
        )
        self.follow_topics()

    def follow_topics(self) -> None:
        """Update the topics that need TF. Call it when topics or their settings have changed."""
        self._mounted = [topic for topic in self._topics.values() if topic.settings.target_frame]
        self.pairs = {name: pair for name, pair in self.pairs.items() if name in self._topics}
        for name, pair in self.pairs.items():
            pair.lookup.stale_ns = round(self._topics[name].settings.stale_seconds * NS_PER_SECOND)

    @property
    def needs_moving_transforms(self) -> bool:
        """Whether `/tf_static` alone leaves a pair or a mount unknown."""
        asked = [topic.mounting.lookup.asked for topic in self._mounted] + [
            [pair.frames] for pair in self.pairs.values()
        ]
        return not all(each and all(self.buffer.fixed.lookup(*ends) for ends in each) for each in asked)

    def is_static(self, name: str) -> bool:
        """Whether it is a pair that static links alone join."""
        return name in self.pairs and self.pairs[name].is_static

    def receive_static(self, decoder: Decoder, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> None:
        """Take messages of `/tf_static`. The decoder is from `transform_decoder`."""
        self.buffer.learn_static(decoder.decode(joined(messages, log_time_ns)))
        self._release([])
        self.follow_static_pairs(log_time_ns[-1], repeats=False)

    def receive_moving(self, decoder: Decoder, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> None:
        """Take messages of `/tf`, and deliver all that they now cover."""
        add, arrivals = self.buffer.add, []
        for message, logged_ns in zip(messages, log_time_ns):  # noqa: B905 (they cannot differ in length)
            for frames, read in decoder.row_readers(message):
                sec, nanosec, *pose = read(message)
                stamp_ns = sec * NS_PER_SECOND + nanosec
                if link := add(*_plain(frames), stamp_ns, logged_ns, pose):
                    arrivals.append((link, stamp_ns, logged_ns))
        self._release(arrivals)

    def follow_static_pairs(self, now_ns: int, *, repeats: bool) -> None:
        """Give a sample to each static pair that has changed. With `repeats`, give one to every pair."""
        for name, pair in self.pairs.items():
            if reference := self._topics[name].state.description.reference:
                reference.is_static = pair.is_static
            pair.follow_static(now_ns, repeats=repeats)

    def expire(self, now_ns: int, read_until_ns: int) -> None:
        """Give up on the stamps of pairs that waited too long, and forget the distant past."""
        self.now_ns = now_ns
        for pair in self.pairs.values():
            pair.queue.expire(read_until_ns - CACHE_NS, now_ns + CACHE_NS)
        self.buffer.forget(now_ns)
        for topic in self._mounted:
            if len(topic.mounting.lookup.asked) > _MOST_SENSOR_FRAMES:
                topic.mounting.lookup.asked.clear()

    def end(self) -> None:
        """Release all waiting rows, since no further transform will come."""
        for queue in [
            *(pair.queue for pair in self.pairs.values()),
            *(t.mounting.queue for t in self._mounted),
        ]:
            queue.end()

    def count_faults(self, topic: Topic) -> None:
        """Bring the topic's counters on TF up to date, for a report."""
        counters, pair = topic.health.counters, self.pairs.get(topic.name)
        queues = {topic.mounting.lookup: topic.mounting.queue} | ({pair.lookup: pair.queue} if pair else {})
        counters.waiting = sum(
            lookup.count_overdue(rows) for lookup, queue in queues.items() for rows in queue.waiting()
        )
        counters.tf_faults = self.buffer.faults({child for lookup in queues for child in lookup.children()})
        if pair:
            counters.overflowed += pair.queue.take_overflowed()
            counters.silent_link = pair.explain_silence(self.now_ns)

    def why_unjoined(self, name: str) -> str:
        """In a recording: why TF could not give a pair, or a topic's mount. Empty if it could."""
        if (pair := self.pairs.get(name)) and not pair.lookup.has_delivered:
            return pair.explain_silence(self.now_ns)
        mounts = self._topics[name].mounting.lookup
        unjoined = (
            ends for ends in mounts.asked if ends not in mounts.joined and self.buffer.chain(ends) is None
        )
        return next(map(mounts.explain_no_chain, unjoined), "")

    def _release(self, arrivals: list[Arrival]) -> None:
        for pair in self.pairs.values():
            pair.follow(arrivals)
        chains_changed, self._revision = self._revision != self.buffer.revision, self.buffer.revision
        for topic in self._mounted:
            if topic.mounting.queue.rows:
                topic.mounting.queue.release(chains_changed=chains_changed)


def transform_decoder(definition: Definition) -> Decoder:
    return Decoder(definition, extras=transform_extras(describe(definition)))


@lru_cache(maxsize=4096)
def _plain(frames: Frames) -> tuple[str, str]:
    return plain_name(frames.frame_id), plain_name(frames.child_frame_id)
