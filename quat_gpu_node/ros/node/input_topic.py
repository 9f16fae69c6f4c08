"""One input of a running node. It owns the topic's subscription, its queue, its outputs and its losses.

A topic without subscribers to its outputs, and without `max_tilt_deg`, is read only ten times a second. No
message is lost or repeated when the subscription's reliability changes. `lost` also counts samples that
were waiting when the topic's type or its `relative_to` changed.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Protocol, cast

from rclpy.node import Node

from quat_gpu_node.batch import NS_PER_SECOND, Source
from quat_gpu_node.finding import Finding
from quat_gpu_node.health.catalog import finding
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.health.measure.losses import Losses
from quat_gpu_node.health.status import Status
from quat_gpu_node.health.topic import TopicReport
from quat_gpu_node.messages import Definition, describe
from quat_gpu_node.messages.definition import all_fields
from quat_gpu_node.pipeline import Consumer, Pipeline
from quat_gpu_node.pipeline.companion import companion_topics
from quat_gpu_node.ros import definitions
from quat_gpu_node.ros.node.broadcaster import Broadcaster
from quat_gpu_node.ros.node.companion_topic import CompanionTopic
from quat_gpu_node.ros.node.graph import Graph, TopicPublishers
from quat_gpu_node.ros.node.lag import Lag
from quat_gpu_node.ros.node.receive_clock import LastRead, ReceiveClock, times_between_ns
from quat_gpu_node.ros.raw_subscription import RawSubscription
from quat_gpu_node.ros.rclpy_private import Taken

DEPTH = 4000
"""The depth of an input's queue. Fast DDS stalls at 5,000 samples, and then drops the newest."""
DEPTH_OF_LARGE_MESSAGES = 100
_FIRST_BATCH, _LARGEST_BATCH = 16, 256
_BATCH_NS = NS_PER_SECOND // 20
_NUMBER = "publication_sequence_number"
_FULLEST_WHILE_PAUSED = DEPTH // 8


class Outputs(Consumer, Protocol):
    """Where one input's results go."""

    has_subscribers: bool

    def count_subscribers(self) -> None:
        """Follow who is listening."""

    def watch_silence(self, now_ns: int, stale_ns: float, lag_ns: int) -> None:
        """Repeat the alarms. Raise them if no result has come for `stale_ns`, or if the lag is longer."""

    def close(self) -> None: ...


class Sink(Protocol):
    """Where a running loop's results go. It is called from the loop's thread only."""

    def open(self, topic: str, source: Source, *, latched: bool = False) -> Outputs:
        """An input is about to be read. Raising `InputError` refuses it."""

    def report(self, statuses: list[Status]) -> None:
        """The device's status and each input's, once a second."""


class InputTopic:
    """A topic that is wanted, whether or not it can be read yet."""

    def __init__(self, node: Node, topic: str, pipeline: Pipeline, sink: Sink, clock: ReceiveClock) -> None:
        self._node, self.topic, self._pipeline, self._sink, self._clock = node, topic, pipeline, sink, clock
        self.named = False
        self._node_name = name_for_advice(node)
        self.publishers = TopicPublishers()
        self.type_name = ""
        """The type that it is read as."""
        self.subscription: RawSubscription | None = None
        named = companion_topics(topic, pipeline.settings.for_topic(topic))
        self.companions = [CompanionTopic(node, vector, name, clock) for vector, name in named.items()]
        self._broadcaster: Broadcaster | None = None
        self.is_reading = False
        self.problem = ""
        """Why it is not being read."""
        self.left_ns: int | None = None
        """When its last publisher went away, on the steady clock. None while it has one."""
        self._opened = ExitStack()
        self._waiting: list[Taken] = []
        self._waiting_since_ns: list[int] = []
        self._lag = Lag()
        self._depth, self._batch_limit = DEPTH, _FIRST_BATCH
        self._numbers: list[int] = []
        """The sequence numbers that have not been checked. Some middlewares give none."""
        self._losses = Losses()
        self._heard_ns = self._added_ns = self._watched_ns = time.monotonic_ns()
        self._may_pause = False
        self.paused_at: LastRead | None = None
        """Set while nobody waits for its samples, so that they may queue and be read in batches."""

    def read(self, now_ns: int, has_just_come: bool) -> bool:
        """Take all that has arrived, and pass one batch to the pipeline. True if it is behind, or paused."""
        if not (self.is_reading and self.subscription):
            return False
        taken = self.subscription.take(has_just_come)
        if self.companions:
            self._read_companions(has_just_come)
        if taken:
            self._heard_ns = now_ns
            if taken[0][1].get(_NUMBER):
                self._numbers += [info[_NUMBER] for _, info in taken]
        if (self.paused_at or self._may_pause) and self._read_in_a_batch(taken):
            return self.paused_at is not None
        if is_behind := len(taken) > self._batch_limit or self._waiting != []:
            taken, started_ns = self._next_of_backlog(taken, now_ns), time.monotonic_ns()
        if taken:
            messages, infos = zip(*taken)  # noqa: B905 (pairs cannot differ in length)
            self._receive(messages, self._clock.times_ns(infos))
        if not is_behind:
            return False
        # A backlog goes in batches that are short enough for the other inputs and the reports to go on.
        possible = len(taken) * _BATCH_NS // (time.monotonic_ns() - started_ns + 1)
        self._batch_limit = max(1, min(possible, _LARGEST_BATCH, self._depth))
        return bool(self._waiting)

    @property
    def subscriptions(self) -> list[RawSubscription]:
        """The subscriptions of the topic and its companions. `read` takes from them all."""
        return [*filter(None, (self.subscription, *(each.subscription for each in self.companions)))]

    def _read_companions(self, have_just_come: bool) -> None:
        topic = self._pipeline.topics[self.topic]
        for each in self.companions:
            each.read(topic.companions[each.vector], have_just_come)
        topic.unjoined.release()

    def _read_in_a_batch(self, taken: list[Taken]) -> bool:
        """Pass the messages on, and pause if more may follow. False, with no pause, if they are a backlog."""
        before, self.paused_at = self.paused_at, None
        if not taken or self._waiting or len(taken) > _FULLEST_WHILE_PAUSED:
            return False
        messages, infos = zip(*taken, strict=True)
        reading = self._clock.reading(infos, before)
        self._receive(
            messages, times_between_ns(infos, before, reading) if before else self._clock.times_ns(infos)
        )
        self.paused_at = reading if self._may_pause else None
        return True

    def count_subscribers(self, *, may_pause: bool) -> None:
        if self.is_reading:
            self._outputs.count_subscribers()
            d = self._pipeline.topics[self.topic].state.description
            is_awaited = (
                self._outputs.has_subscribers or d.settings.max_tilt_deg or d.reference or self._broadcaster
            )
            self._may_pause = may_pause and self._depth >= DEPTH and not is_awaited

    def watch_silence(self, now_ns: int, stall_ns: int) -> None:
        """`stall_ns` is how long the whole loop has just been held up."""
        self._watched_ns = now_ns
        if self.is_reading:
            lag_ns = max(stall_ns, now_ns - self._waiting_since_ns[0]) if self._waiting else stall_ns
            self._lag.see(lag_ns)
            self._outputs.watch_silence(now_ns, self._stale_ns, lag_ns)

    @property
    def has_stopped(self) -> bool:
        """Whether its last sample is out of date. A topic that is published only on a change is not."""
        is_silent = self.is_reading and time.monotonic_ns() - self._heard_ns > self._stale_ns
        return is_silent and (not self.publishers.ids or self._pipeline.topics[self.topic].health.was_steady)

    @property
    def _stale_ns(self) -> float:
        return self._clock.steady_ns(self._pipeline.topics[self.topic].settings.stale_seconds * NS_PER_SECOND)

    def subscribe(self, type_name: str) -> None:
        """From now on its messages queue. Raises `InputError` if the type is unusable."""
        message_class, self._definition = definitions.load(type_name)
        self._source = describe(self._definition, self._pipeline.settings.for_topic(self.topic).field)
        self._depth = _depth_for(self._definition, self._source)
        # One more than may wait, so that an overflow shows even where messages have no numbers.
        self.subscription = RawSubscription(
            self._node,
            self.topic,
            message_class,
            self._depth + 1,
            reliable=self._is_reliable(),
            latched=self.publishers.latched,
        )
        self._opened.callback(self.subscription.close)
        self._depth = self.subscription.overridden_depth or self._depth
        self.type_name, self._batch_limit = type_name, _FIRST_BATCH
        if not self.publishers.ids:
            self.subscription.await_publisher(of_either_kind=self._reliability() == "auto")

    def start_reading(self) -> None:
        """Create the outputs, which takes longer than subscribing. After an `InputError`, call `close`."""
        self._outputs = self._sink.open(self.topic, self._source, latched=self.publishers.latched)
        self._opened.callback(self._outputs.close)
        # The monitor's own pipeline, which has no parameters, publishes nothing.
        if self._pipeline.settings.for_topic(self.topic).publish_tf and self._node_name:
            self._broadcaster = Broadcaster(
                self._node, self._source, self._outputs, lambda: self._pipeline.topics[self.topic].settings
            )
            self._opened.callback(self._broadcaster.close)
        consumer = self._broadcaster or self._outputs
        self._receive = self._pipeline.add(self.topic, self._source, consumer, self._definition).receive
        self._opened.callback(self._pipeline.remove, self.topic)
        self.is_reading = True
        self._may_pause = False

    def see(self, publishers: TopicPublishers) -> None:
        """Take in who publishes the topic now, and keep hearing them all."""
        if publishers.ids and not self.publishers.ids:
            self._heard_ns = time.monotonic_ns()
        self.publishers = publishers
        self.left_ns = None if publishers.ids else self.left_ns or time.monotonic_ns()
        self._settle_losses()
        if self.subscription and publishers.ids:
            self.subscription.follow(reliable=self._is_reliable(), latched=publishers.latched)

    def see_companions(self, graph: Graph) -> None:
        for each in self.companions if self.subscription else ():
            each.see(graph.publishers(each.topic), self._reliability())

    def drop_waiting(self) -> None:
        """Count the messages that wait as lost."""
        self._drop(len(self._waiting))

    def close(self) -> None:
        self.drop_waiting()
        self._opened.close()
        for each in self.companions:
            each.close()
        self._broadcaster = None
        self.subscription, self.type_name, self.is_reading, self.paused_at = None, "", False, None

    def report(self) -> TopicReport:
        self._settle_losses()
        reliable = self.subscription.reliable if self.subscription else None
        connection = Connection(
            len(self.publishers.ids),
            self.publishers.type_names,
            self.problem or (self.subscription.mismatch() if self.subscription else ""),
            reliable,
            hears_all=not reliable or self.publishers.reliable,
            silent_seconds=(self._watched_ns - self._heard_ns) / NS_PER_SECOND,
            lost=self._losses.lost,
            lost_is_lower_bound=self._losses.is_lower_bound,
            node_name=self._node_name,
            clock_is_paused=self._clock.is_paused,
            clock_speed=self._clock.speed,
            behind_seconds=self._lag.report(),
            age_seconds=(time.monotonic_ns() - self._added_ns) / NS_PER_SECOND,
            findings=tuple(self._findings()),
        )
        report = self._pipeline.report(self.topic, named=self.named, connection=connection, catches_up=False)
        self._losses.see_report(time.monotonic(), cast(int, report.status.values["gaps"]))
        return report

    def _findings(self) -> Iterator[Finding]:
        yield from (finding("unreadable", why=each.problem) for each in self.companions if each.problem)
        if self._broadcaster and self._broadcaster.refusal:
            yield self._broadcaster.refusal

    def _next_of_backlog(self, taken: list[Taken], now_ns: int) -> list[Taken]:
        self._waiting += taken
        self._waiting_since_ns += [now_ns] * len(taken)
        self._drop(len(self._waiting) - self._depth)
        batch = self._waiting[: self._batch_limit]
        del self._waiting[: len(batch)], self._waiting_since_ns[: len(batch)]
        return batch

    def _drop(self, count: int) -> None:
        """Drop the oldest messages that wait."""
        if count > 0:
            del self._waiting[:count], self._waiting_since_ns[:count]
            self._losses.lost += count

    def _settle_losses(self) -> None:
        if self._numbers:
            self._losses.see(self._numbers)
            self._numbers = []
        self._losses.settle(self.publishers.ids)

    def _reliability(self) -> str:
        return self._pipeline.settings.for_topic(self.topic).reliability

    def _is_reliable(self) -> bool:
        chosen = self._reliability()
        return self.publishers.reliable if chosen == "auto" else chosen == "reliable"


def name_for_advice(node: Node) -> str:
    """The node's name for advice; empty if the settings are not parameters, as in the monitor."""
    return str(node.get_fully_qualified_name()) if node.has_parameter("topics") else ""


def _depth_for(definition: Definition, source: Source) -> int:
    """The queue's depth for a type: smaller if it may hold a path or an image. `/tf` is never that large."""
    may_be_large = any(field.sequence for field in all_fields(definition).values())
    return DEPTH_OF_LARGE_MESSAGES if may_be_large and not source.stream_per_frame_pair else DEPTH
