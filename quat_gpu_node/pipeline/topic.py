"""One topic's path through the pipeline, and the changes of its settings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from quat_gpu_node.batch import Frames, Kind, Samples
from quat_gpu_node.health.counters import FrameState
from quat_gpu_node.health.topic import TopicHealth
from quat_gpu_node.messages import Definition
from quat_gpu_node.outputs.corrected import corrected_type
from quat_gpu_node.pipeline import planned
from quat_gpu_node.pipeline.companion import Companion, companion_topics
from quat_gpu_node.pipeline.comparison import Matching, Reference
from quat_gpu_node.pipeline.continuity import Continuity
from quat_gpu_node.pipeline.description import Description, TopicState
from quat_gpu_node.pipeline.first_rows import (
    lacks_alignment,
    lacks_zero,
    with_alignments,
    with_start_headings,
    with_zeros,
)
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.health_feed import MOST_KEPT_BYTES, HealthFeed
from quat_gpu_node.pipeline.imu import CompanionQueue, ImuStages
from quat_gpu_node.pipeline.message_input import MessageInput
from quat_gpu_node.pipeline.mounting import Mounting
from quat_gpu_node.pipeline.placeholder import Placeholder
from quat_gpu_node.pipeline.time_offset import shifted
from quat_gpu_node.pipeline.topic_zero import TopicZero
from quat_gpu_node.plan import Plan
from quat_gpu_node.settings import DECLARATIONS, Settings
from quat_gpu_node.tf.buffer import Buffer
from quat_gpu_node.tf.cache import CACHE_NS
from quat_gpu_node.timeline.history import END_OF_TIME_NS


class Topic:
    """One input topic, or one pair of frames."""

    def __init__(
        self, state: TopicState, definition: Definition | None, buffer: Buffer, health: TopicHealth
    ) -> None:
        d = state.description
        self.name, self.source, self.state, self.health = d.topic, d.source, state, health
        self._input = MessageInput(definition, d.source) if definition else None
        self.companions = {vector: Companion(vector) for vector in companion_topics(d.topic, d.settings)}
        self.unjoined = CompanionQueue(self.companions, self.process)
        self.imu: ImuStages | None = None
        self._placeholder = Placeholder()
        self.mounting = Mounting(state, buffer, health.counters, self._on_mounted)
        self._matching = Matching(health.counters, self._on_matched)
        self.zero = TopicZero(state, self.mounting)
        self.feed = HealthFeed(state, health, self.zero)

    @property
    def settings(self) -> Settings:
        return self.state.description.settings

    # The path of a sample.

    def process(self, samples: Samples) -> None:
        """Take one or more decoded rows. For findings on an IMU, they need the decoder's `motion_extras`."""
        d = self.state.description
        if self.imu:
            samples = self.imu.apply(samples, self.companions)
        samples = shifted(samples, d.settings.time_offset)
        self.feed.inputs.add(samples)
        if d.may_be_placeholder:
            samples = self._placeholder.mark(samples, d.settings)
            if not self._placeholder.is_possible:
                self.state.change(may_be_placeholder=False)
        self.mounting.add(samples)
        if self.feed.inputs.size > MOST_KEPT_BYTES:
            self.feed.catch_up()

    def _on_mounted(self, samples: Samples) -> None:
        d = self.state.refreshed()
        if self.imu and self.imu.fusion and self.imu.fusion.new_runs:
            d = self.state.description = with_start_headings(d, samples, self.imu.fusion.new_runs)
        if lacks_zero(d, samples.frames):
            d = self.state.description = with_zeros(d, samples)
        if not d.settings.relative_to or d.delivery.corrected or d.reference:
            planned.dispatch(d, samples)
        if d.settings.relative_to:
            self._matching.queue.add(samples)

    def _on_matched(self, samples: Samples, reference: Reference) -> None:
        d = self.state.refreshed()
        if not self.mounting.is_known_for(samples):
            self.mounting.lookup.give_up(samples)  # Their static mount has gone while they waited.
            return
        if lacks_alignment(d, samples.frames, reference.zero):
            d = self.state.description = with_alignments(d, samples)
        planned.dispatch(d, samples)

    # In the node, the path starts at serialized messages.

    def receive(self, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> None:
        d, data = self.state.refreshed(), b"".join(messages)
        assert self._input
        self._input.log_time_ns = log_time_ns
        plans = d.plans.get(size := (len(messages), len(data)))
        if not (plans and plans[0].run(data)):
            d.plans.run_or_record(size, data, partial(self._decode, d, messages), skip=1)
        if self.feed.inputs.size > MOST_KEPT_BYTES:
            self.feed.catch_up()

    def _decode(self, d: Description, messages: Sequence[bytes], plan: Plan) -> None:
        assert self._input
        # Rows that may wait for their mount keep all their columns, in case those are wanted by then.
        samples = self._input.decode(
            messages, plan, whole=d.delivery.corrected or bool(d.settings.target_frame)
        )
        self.health.count_malformed(samples.malformed, self._input.last_fault)
        if not len(samples):
            return
        has_stages = (
            self.imu or d.may_be_placeholder or d.settings.relative_to or lacks_zero(d, samples.frames)
        )
        if has_stages or not self.mounting.is_known_for(samples):
            plan.hand_over(self.unjoined.add if self.companions else self.process, samples)
            return
        # Nothing else on the path applies, so one plan can cover it all.
        samples = shifted(samples, d.settings.time_offset, plan)
        planned.run(d, samples, plan)
        plan.log(self.feed.inputs, samples)

    # Settings.

    def prepare_change(self, settings: Settings) -> ImuStages:
        """Raise `InputError` if the settings cannot hold for this topic. Gives what `change` needs."""
        FrameRotations(self.source, settings)
        return ImuStages(self.name, self.source, settings, self.imu.fusion if self.imu else None)

    def change(self, settings: Settings, imu: ImuStages, references: Mapping[str, Reference]) -> bool:
        """Go on under new settings, once the `feed` has caught up. True if they rotate the result."""
        before = self.state.description
        is_new_filter = imu.fusion is not (self.imu.fusion if self.imu else None)
        self.imu = imu if imu.is_used else None
        reference = references.get(self.name)
        d = self.state.change(
            settings=settings,
            may_be_placeholder=self.source.kind is Kind.IMU
            and self._placeholder.is_possible
            and not settings.fuse,
            reference=reference if reference and not reference.is_complete else None,
            headings={} if is_new_filter else before.headings,
        )
        if d.reference:
            d.reference.zero = d.zero_at_first
        if d.rotations.mount_ends(Frames()) != before.rotations.mount_ends(Frames()):
            self.zero.latest.clear()
            self.mounting.lookup.asked.clear()
        changed = [
            each
            for name, each in DECLARATIONS.items()
            if getattr(settings, name) != getattr(before.settings, name)
        ]
        if is_rotated := is_new_filter or any(declared.rotates_result for declared in changed):
            self.zero.start({}, settings.zero)
        elif any(declared.restarts_streams for declared in changed):
            self.state.change(streams=defaultdict(Continuity))
        self.mounting.follow_settings()
        if self._matching.follow(references.get(settings.relative_to), settings.max_gap):
            self.restart_comparison()
        self.health.start(self.source, settings, d.device)
        return is_rotated

    def restart_comparison(self) -> None:
        """After either stream was zeroed or rotated, no row from before may meet one from after."""
        self.feed.catch_up()
        self._matching.restart()
        self.state.change(alignments={}, streams=defaultdict(Continuity))

    # Rows that wait, and reports.

    def expire(self, now_ns: int, read_until_ns: int) -> None:
        """Give up on rows that have waited too long."""
        self.unjoined.release(read_until_ns)
        self.mounting.queue.expire(read_until_ns - CACHE_NS, now_ns + CACHE_NS)
        self._matching.expire(now_ns, read_until_ns)

    def end(self) -> None:
        """End the topic. Rows that are still waiting count as lost."""
        self.unjoined.release(END_OF_TIME_NS)
        self.feed.catch_up()
        self.update_counters()
        if self._matching.follow(None, 0.0):
            self._matching.restart()
        self.health.counters.lost += self.mounting.queue.clear()

    def describe(self) -> FrameState:
        """For a report."""
        self.update_counters()
        d = self.state.refreshed()
        unnamed = d.rotations.unnamed_frames if corrected_type(self.source) else ()
        return FrameState(bool(d.zeros), unnamed, d.delivery.corrected)

    def update_counters(self) -> None:
        counters = self.health.counters
        counters.lacks_gyro = bool(self.imu and self.imu.fusion and self.imu.fusion.lacks_gyro)
        counters.overflowed += self.mounting.queue.take_overflowed()
        counters.unmatched += self._matching.queue.take_overflowed()
