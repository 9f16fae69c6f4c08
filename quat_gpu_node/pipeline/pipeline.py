"""A topic's messages to its outputs. The node and the bag tools both go through here.

A sample passes through `receive`, `_compute`, `_finish` and `_deliver`, in that order. Samples that a reader
has decoded already start at `process`, and those of a pair of frames at `_process_pair`.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from quat_gpu_node.batch import Batch, Frames, Kind, Samples, Source, Want
from quat_gpu_node.compute import FallbackDevice
from quat_gpu_node.errors import InputError, SettingsError
from quat_gpu_node.health.counters import Connection
from quat_gpu_node.health.stream import Period
from quat_gpu_node.health.topic import TopicHealth, TopicReport, place_on_one_axis
from quat_gpu_node.messages import Definition, block_of
from quat_gpu_node.pipeline.corrected import correct
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.fusion import Fusion, fusion_for, require_vqf
from quat_gpu_node.pipeline.message_input import MessageInput
from quat_gpu_node.pipeline.placeholder import Placeholder
from quat_gpu_node.pipeline.reference_stream import ReferenceStream
from quat_gpu_node.pipeline.relative_to import RelativeTo
from quat_gpu_node.pipeline.tf_input import TfInput
from quat_gpu_node.pipeline.tf_pair import PAIR_SOURCE
from quat_gpu_node.pipeline.time_offset import shifted
from quat_gpu_node.pipeline.topic_state import TopicState
from quat_gpu_node.plan import NO_PLAN, Plan
from quat_gpu_node.settings import Settings

_MOST_KEPT_BYTES = 1 << 19
"""Past this, health does not wait for the next report to look at a topic's messages."""
_MOST_KEPT_ROWS = 1 << 12
"""Likewise, of a pair's samples."""
_MOST_PLANNED_ROWS = 16
"""A pair's larger batches are seldom of the same size twice."""


class Consumer(Protocol):
    """Where a topic's results go. After a change of what it wants, call `Pipeline.replan`."""

    want: int
    """The `Want` bits of the results that it uses."""
    corrected: bool
    """It also takes whole messages in the output frames, as a second batch that is marked so."""

    def deliver(self, batch: Batch, plan: Plan) -> None:
        """The next rows. To keep them, it must `discard` the plan, whose repeats overwrite their arrays."""


@dataclass
class Collector:
    """A `Consumer` that keeps the batches."""

    want: int
    corrected: bool = False
    batches: list[Batch] = field(default_factory=list)

    def deliver(self, batch: Batch, plan: Plan) -> None:
        plan.discard()
        self.batches.append(batch)


@dataclass
class _Topic:
    state: TopicState
    consumer: Consumer
    health: TopicHealth
    input: MessageInput | None
    unwatched: list[Samples] = field(default_factory=list, init=False)
    """A pair's samples that health has not seen."""
    unwatched_rows: int = field(default=0, init=False)
    fusion: Fusion | None = None
    placeholder: Placeholder = field(default_factory=Placeholder)


class Pipeline:
    """Keeps the state of all streams, so it must be given their rows in order, from one thread at a time.

    `period` is how far back its findings look. Without one, samples are only counted. `references` holds
    streams that others are `relative_to` and that are complete already. The others are gathered as they come.
    """

    def __init__(
        self,
        settings: Settings,
        device: FallbackDevice,
        period: Period | None = None,
        references: Mapping[str, ReferenceStream] | None = None,
    ) -> None:
        require_vqf(settings)
        self.settings, self.device, self._period = settings, device, period
        # A cycle would keep each recording's streams in memory until the next full garbage collection.
        pipeline = weakref.proxy(self)
        self.tf = TfInput(
            lambda name, samples: pipeline._process_pair(name, samples),
            lambda name, samples: pipeline._compute(pipeline._topics[name], samples, NO_PLAN),
            lambda name: _needs_whole_messages(pipeline._topics[name]),
        )
        self._topics: dict[str, _Topic] = {}
        self._health: dict[str, TopicHealth] = {}
        """It outlives a topic's state, so that totals hold across a change of type."""
        self._relative = RelativeTo(
            references or {},
            lambda name, batch: pipeline._deliver(pipeline._topics[name], batch, NO_PLAN),
            lambda name: pipeline._want(pipeline._topics[name]),
        )
        self._relative.start(settings)

    # The path of a sample.

    def receive(self, name: str, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> None:
        """Take serialized messages of a topic that was added with its definition.

        They have just arrived, so if their log times go back, the clock was set back for TF too.
        """
        topic, data = self._topics[name], b"".join(messages)
        input, size = topic.input, (len(messages), len(data))
        assert input
        input.log_time_ns = log_time_ns
        plans = topic.state.plans.get(size)
        if not (plans and plans[0].run(data)):
            topic.state.plans.run_or_record(size, data, partial(self._record, topic, messages), skip=1)
        input.kept_bytes += data
        input.kept_sizes += map(len, messages)
        input.kept_time_ns += log_time_ns
        if len(input.kept_bytes) > _MOST_KEPT_BYTES:
            self._update_health(topic)

    def _record(self, topic: _Topic, messages: Sequence[bytes], plan: Plan) -> None:
        input = topic.input
        assert input
        block = block_of(plan.input, map(len, messages), input.log_time_ns)
        samples = input.decode(block, plan, topic.fusion, whole=_needs_whole_messages(topic))
        topic.health.count_malformed(samples.malformed, input.last_fault)
        samples = shifted(samples, topic.state.settings.time_offset, plan)
        self._compute(topic, self._without_placeholders(topic, samples, plan), plan, self.tf.follow_clock)

    def process(self, name: str, samples: Samples) -> None:
        """Take decoded rows. For findings on an IMU, they need the decoder's `motion_extras`."""
        topic = self._topics[name]
        samples = topic.fusion.apply(samples) if topic.fusion else samples
        topic.health.count_malformed(samples.malformed, "see the damage of the recording")
        samples = shifted(samples, topic.state.settings.time_offset)
        topic.health.watch(samples)
        self._compute(topic, self._without_placeholders(topic, samples, NO_PLAN), NO_PLAN)

    def _process_pair(self, name: str, samples: Samples) -> None:
        topic = self._topics[name]
        if self._relative.is_gathered(name):
            self._relative.references[name].is_static = self.tf.is_static(name)
        samples = shifted(samples, topic.state.settings.time_offset)
        topic.unwatched.append(samples)
        topic.unwatched_rows += len(samples)
        if len(samples) > _MOST_PLANNED_ROWS:
            self._compute(topic, samples, NO_PLAN)
        else:
            self._compute_planned(topic, samples)
        if topic.unwatched_rows > _MOST_KEPT_ROWS:
            self._update_health(topic)

    def _compute_planned(self, topic: _Topic, samples: Samples) -> None:
        """A pair has no messages, so its plans take the bytes of its columns."""
        columns = (samples.quat, samples.stamp_ns, samples.log_time_ns, *samples.extras.values())

        def record(plan: Plan) -> None:
            quat, stamp_ns, log_time_ns, *others = plan.views_like(columns)
            extras = dict(zip(samples.extras, others, strict=True))
            self._compute(topic, Samples(quat, stamp_ns, log_time_ns, samples.frames, extras=extras), plan)

        data = b"".join([column.tobytes() for column in columns])
        topic.state.plans.run_or_record((len(samples), len(data)), data, record)

    def _without_placeholders(self, topic: _Topic, samples: Samples, plan: Plan) -> Samples:
        state, placeholder = topic.state, topic.placeholder
        if placeholder.is_possible and state.source.kind is Kind.IMU and len(samples) and not topic.fusion:
            samples = placeholder.mark(samples, state.settings, plan)
            if not placeholder.is_possible:
                state.plans.clear()
        return samples

    def _compute(
        self, topic: _Topic, samples: Samples, plan: Plan, follow_clock: Callable[[int], None] | None = None
    ) -> None:
        """Rotate the rows into the output frames, and take their angles, in one dispatch."""
        state = topic.state
        if len(samples) and not state.rotations.knows_mounts(samples):
            if plan.reusable:
                plan.decide_again(lambda rows: self._compute(topic, rows, NO_PLAN, follow_clock), samples)
                return
            samples = state.unmounted.add(samples, state.stale_ns, "position" in samples.extras, follow_clock)
        if not len(samples):
            return
        state.zero_on_first(samples)
        batch = state.compute(samples, self._want(topic), plan)
        unzeroed = None
        if topic.consumer.corrected:
            differs = state.zeros or state.settings.angle_convention.is_ned
            unzeroed = state.compute(samples, Want.QUAT, plan, zeroed=False) if differs else batch

        # What follows can be repeated as it is for one stream whose rows are all valid, or all invalid.
        is_one_stream = not state.source.many and samples.frame_code is None
        has_own_dispatch = unzeroed is not None and state.source.kind is Kind.PX4_ODOMETRY
        if is_one_stream and len(batch.lock_marks) in (0, len(batch)) and not has_own_dispatch:
            self._finish(topic, batch, unzeroed, plan)
        else:
            plan.decide_again(partial(self._finish, topic, plan=NO_PLAN), batch, unzeroed)

    def _finish(self, topic: _Topic, batch: Batch, unzeroed: Batch | None, plan: Plan) -> None:
        """Deliver the rows, or hold them until the stream that they are compared with has caught up."""
        state = topic.state
        if not state.comparison:
            self._deliver(topic, batch, plan)
        if unzeroed is not None and (whole := correct(state, unzeroed, plan)) is not None:
            topic.consumer.deliver(whole, plan)
        state.remember_latest(batch, plan)
        if self._relative.involves(state):
            plan.decide_again(partial(self._relative.take, state), batch)

    def _deliver(self, topic: _Topic, batch: Batch, plan: Plan) -> None:
        """Make signs and angles continuous, name the frames, hand the rows over, and count them."""
        state = topic.state
        if self._wants_tilt(topic):
            batch = state.with_tilt(batch, plan)
        result = state.continuous(batch, bool(topic.consumer.want & Want.QUAT), plan)
        samples, convention = state.rotations.renamed(batch.samples), state.settings.angle_convention
        batch = replace(batch, samples=samples, result=result, convention=convention)
        topic.consumer.deliver(batch, plan)
        plan.decide_again(topic.health.count, batch)

    def _want(self, topic: _Topic) -> int:
        state, consumer = topic.state, topic.consumer
        needs_quat = consumer.corrected or self._relative.involves(state)
        # Health measures how near to gimbal lock a sample came.
        needs_angles = state.settings.unwrap or self._period is not None
        want = consumer.want & Want.ALL | (Want.MATRIX if self._period else 0)
        return (
            want
            | (Want.QUAT if needs_quat or self._wants_tilt(topic) else 0)
            | (Want.RPY if needs_angles else 0)
        )

    def _wants_tilt(self, topic: _Topic) -> bool:
        return bool(topic.consumer.want & Want.TILT or topic.state.settings.max_tilt_deg)

    # Topics and settings.

    def add(
        self, name: str, source: Source, consumer: Consumer, definition: Definition | None = None
    ) -> None:
        """Start a topic afresh. Raises `InputError` if the settings cannot hold for its type."""
        self._relative.require_comparable(name, source, self.settings)
        health = self._health_of(name)
        state = TopicState(
            name, source, self.settings.for_topic(name), self.tf.tree_of(name), self.device, health.counters
        )
        fusion = fusion_for(source, state.settings)
        health.start(source, state.settings, self.device)
        self._topics[name] = _Topic(
            state, consumer, health, MessageInput(definition, source) if definition else None, fusion
        )
        self.tf.add(state)
        self._relative.add(state)

    def add_pair(
        self, name: str, consumer: Consumer, span_ns: tuple[int, int] = (-(2**63), 2**63 - 1)
    ) -> None:
        """Start a pair of frames as a topic. It has samples for the transforms logged within the span."""
        self.add(name, PAIR_SOURCE, consumer)
        self.tf.add_pair(name, span_ns)

    def remove(self, name: str) -> None:
        """End a topic, keeping its totals. Rows that were still waiting count as lost."""
        topic = self._topics.pop(name)
        self._update_health(topic)
        topic.state.end()
        self._relative.remove(name)
        self.tf.remove(name)

    def forget(self, name: str) -> None:
        """Drop the totals of a topic that has ended."""
        self._health.pop(name, None)

    def replan(self, name: str) -> None:
        """Call it when the topic's consumer wants something else."""
        self._topics[name].state.plans.clear()

    def change(self, settings: Settings) -> None:
        """Go on under new settings; or raise `SettingsError` and change nothing."""
        require_vqf(settings)
        changes, fusions = [], {}
        for name, topic in self._topics.items():
            own = settings.for_topic(name)
            try:
                self._relative.require_comparable(name, topic.state.source, settings)
                fusions[name] = fusion_for(topic.state.source, own, topic.fusion)
                changes.append((topic, own, FrameRotations(topic.state.source, own, self.tf.tree_of(name))))
            except InputError as error:
                raise SettingsError(f"{name}: {error}") from None
        self.settings, rotated = settings, []
        self._relative.start(settings)
        for topic, own, rotations in changes:
            self._update_health(topic)
            topic.fusion = fusions[topic.state.topic]
            if topic.state.change(own, rotations):
                rotated.append(topic.state.topic)
            topic.health.start(topic.state.source, own, self.device)
            self._relative.add(topic.state)
        self._relative.restart(rotated)
        self.tf.advance(retry=True)

    def zero(self, what: str) -> dict[str, dict[Frames | None, list[float]]]:
        """Take each stream's latest orientation as zero. Gives `TopicState.zero_on_latest`, by topic."""
        zeroed = {
            name: same for name, topic in self._topics.items() if (same := topic.state.zero_on_latest(what))
        }
        self._relative.restart(zeroed)
        return zeroed

    def clear_zero(self) -> None:
        self._relative.restart([name for name, topic in self._topics.items() if topic.state.zeros])
        for topic in self._topics.values():
            topic.state.clear_zero()

    def expire(self, now_ns: int) -> None:
        """Give up on rows that waited too long for another stream, and forget the distant past."""
        self.tf.expire(now_ns)
        self._relative.expire(now_ns)

    # Health.

    def last_log_time_ns(self, name: str) -> int:
        """Of the topic's last sample, if its motion is watched; else 0."""
        self.catch_up(name)
        return self._health_of(name).last_log_time_ns

    def catch_up(self, name: str) -> None:
        """Do now the part of `report` that grows with the number of messages."""
        if name in self._topics:
            self._update_health(self._topics[name])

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
    ) -> TopicReport:
        """A topic's findings and figures. Each call ends one stretch of the `period`.

        `connection` is its subscription, if it has one. `end_ns` is the last log time on the same clock.
        """
        self.catch_up(name)
        topic = self._topics.get(name)
        if topic:
            topic.health.counters.silent_link = self.tf.explain_silence(name)
        return self._health_of(name).report(
            named and not self.tf.is_static(name),
            topic.state.describe() if topic else None,
            connection,
            end_ns,
        )

    def is_worth_keeping(self, name: str) -> bool:
        """Whether forgetting the topic would lose a zero, a count of revolutions or an alarm."""
        topic = self._topics.get(name)
        return bool(topic and (topic.state.zeros or topic.health.was_steady))

    def _health_of(self, name: str) -> TopicHealth:
        if name not in self._health:
            self._health[name] = TopicHealth(name, self._period)
        return self._health[name]

    def _update_health(self, topic: _Topic) -> None:
        if topic.input and (samples := topic.input.take_kept(topic.health.watches_motion)) is not None:
            topic.health.watch(shifted(samples, topic.state.settings.time_offset))
        if topic.unwatched:
            topic.health.watch(Samples.join(topic.unwatched))
            topic.unwatched, topic.unwatched_rows = [], 0


def _needs_whole_messages(topic: _Topic) -> bool:
    """Rows that may wait for their mount keep all their columns, in case those are wanted by then."""
    return topic.consumer.corrected or bool(topic.state.settings.target_frame)
