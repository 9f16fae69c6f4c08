"""One topic's path through the pipeline, and its state.

Rows pass through `receive`, `_condition`, `_prepare`, `_mount`, `_compare` and `_dispatch`, in that order.
Those that a reader has decoded start at `process`, and those of a pair of frames at `process_pair`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from quat_gpu_node.batch import (
    NOT_WANTED,
    NS_PER_SECOND,
    Batch,
    Frames,
    Kind,
    Result,
    Samples,
    Source,
    Want,
)
from quat_gpu_node.compute import FallbackDevice, Recipe
from quat_gpu_node.compute.links import LinkRole
from quat_gpu_node.health.counters import FrameState, RelativeAngles
from quat_gpu_node.health.topic import TopicHealth
from quat_gpu_node.messages import Definition
from quat_gpu_node.outputs.corrected import corrected_type
from quat_gpu_node.pipeline import planned
from quat_gpu_node.pipeline.companion import Companion, companion_topics
from quat_gpu_node.pipeline.comparison import MAX_HELD_ROWS, WAIT_NS, Comparison, Reference, total_angle
from quat_gpu_node.pipeline.continuity import Continuity
from quat_gpu_node.pipeline.description import Delivery, Description, Stage
from quat_gpu_node.pipeline.first_rows import (
    lacks_alignment,
    lacks_zero,
    with_alignments,
    with_start_headings,
    with_zeros,
)
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.imu import CompanionQueue, ImuStages
from quat_gpu_node.pipeline.message_input import MessageInput
from quat_gpu_node.pipeline.placeholder import Placeholder
from quat_gpu_node.pipeline.time_offset import shifted, shifted_record
from quat_gpu_node.pipeline.zeroing import LatestRows, Zero
from quat_gpu_node.plan import Plan
from quat_gpu_node.records import Records, SampleLog, as_records, as_samples
from quat_gpu_node.settings import DECLARATIONS, Settings
from quat_gpu_node.tf.buffer import Buffer
from quat_gpu_node.tf.cache import CACHE_NS, MAX_WAITING_ROWS
from quat_gpu_node.tf.lookup import TfLookup
from quat_gpu_node.tf.wait_queue import LINKS, WaitQueue
from quat_gpu_node.timeline.history import END_OF_TIME_NS

MAX_STREAMS = 10_000
"""Trackers name a new frame for each object, so the frame pairs that are longest idle are forgotten."""
_MOST_KEPT_BYTES, _MOST_KEPT_BATCHES = 1 << 19, 1 << 12
"""Past these, health does not wait for the next report to look at a topic's rows."""
_AS_THEY_ARE = (Recipe(),)


class Consumer(Protocol):
    @property
    def delivery(self) -> Delivery:
        """Where the results go. It is read for every batch, so it may change at any time."""


class Topic:
    """One input topic or pair. Small, frequent batches (`Records`) use a plan, and `Samples` do not."""

    def __init__(
        self,
        name: str,
        source: Source,
        settings: Settings,
        consumer: Consumer,
        definition: Definition | None,
        device: FallbackDevice,
        buffer: Buffer,
        health: TopicHealth,
        *,
        logs_matrices: bool,
    ) -> None:
        self.name, self.source, self.health = name, source, health
        self._consumer, self._buffer, self._counters = consumer, buffer, health.counters
        self._input = MessageInput(definition, source) if definition else None
        self._description = Description(
            name,
            source,
            settings,
            device,
            consumer.delivery,
            buffer.fixed,
            SampleLog(),
            logs_matrices,
            zero_at_first=settings.zero,
        )
        self.imu: ImuStages | None = None
        self.companions = {vector: Companion(vector) for vector in companion_topics(name, settings)}
        self.unjoined = CompanionQueue(self.companions, self._condition)
        self._placeholder = Placeholder()
        self._unwatched = SampleLog()
        """Rows that health has not seen. Those that came as messages are kept by `_input` instead."""
        self._latest = LatestRows()
        self.mounts = TfLookup(buffer, LinkRole.MOUNT, health.counters, self.wants_positions)
        self.unmounted = WaitQueue(
            self.mounts, self._compare, MAX_WAITING_ROWS, whole_messages=source.is_list
        )
        self._comparison: Comparison | None = None
        self._unmatched: WaitQueue | None = None

    @property
    def description(self) -> Description:
        """The current description, which changes with the consumer and the static transforms."""
        d = self._description
        if d.delivery != self._consumer.delivery or d.fixed is not self._buffer.fixed:
            d = self._change(delivery=self._consumer.delivery, fixed=self._buffer.fixed)
        return d

    @property
    def settings(self) -> Settings:
        return self._description.settings

    def wants_positions(self) -> bool:
        delivery = self._consumer.delivery
        return delivery.corrected or bool(delivery.want & Want.POSE)

    def _change(self, **changes: Any) -> Description:
        self._description = replace(self._description, **changes)
        return self._description

    # The path of a sample.

    def receive(self, messages: Sequence[bytes], log_time_ns: Sequence[int]) -> None:
        """Take serialized messages."""
        d, input, data = self.description, self._input, b"".join(messages)
        assert input
        input.log_time_ns = log_time_ns
        plans = d.plans.get(size := (len(messages), len(data)))
        if not (plans and plans[0].run(data)):
            d.plans.run_or_record(size, data, partial(self._decode, d, messages), skip=1)
        input.kept_bytes += data
        input.kept_sizes += map(len, messages)
        input.kept_time_ns += log_time_ns
        if len(input.kept_bytes) > _MOST_KEPT_BYTES:
            self.catch_up()

    def _decode(self, d: Description, messages: Sequence[bytes], plan: Plan) -> None:
        assert self._input
        # Rows that may wait for their mount keep all their columns, in case those are wanted by then.
        whole = d.delivery.corrected or bool(d.settings.target_frame)
        vectors = bool(self.imu or d.stages or d.delivery.want & Want.VECTORS)
        samples = self._input.decode(messages, plan, whole=whole, vectors=vectors)
        self.health.count_malformed(samples.malformed, self._input.last_fault)
        if not len(samples):
            return
        is_plain = not (d.stages or d.settings.time_offset or d.settings.relative_to or d.source.many)
        if self.imu:
            plan.hand_over(self._join, samples)
        elif is_plain and not lacks_zero(d, samples.frames) and self._knows_mounts(d, samples.frames):
            planned.run(d, samples, plan)
        else:
            plan.hand_over(self._prepare, samples)

    def process(self, samples: Samples) -> None:
        """Take decoded rows. For findings on an IMU, they need the decoder's `motion_extras`."""
        self.health.count_malformed(samples.malformed, "see the damage of the recording")
        if len(samples):
            self._condition(samples)
            self.catch_up()

    def process_pair(self, rows: Samples | Records) -> None:
        """Take stamps with their links."""
        if isinstance(rows, Samples):
            self.process(rows)
            return
        self._unwatched.add_records(rows)
        self._prepare(rows)
        if len(self._unwatched) > _MOST_KEPT_BATCHES:
            self.catch_up()

    def _join(self, rows: Samples | Records) -> None:
        if self.companions:
            self.unjoined.add(as_records(rows))
        else:
            self._condition(rows)

    def _condition(self, rows: Samples | Records) -> None:
        """Pass an IMU's rows through its stages, and give the result to health."""
        if isinstance(rows, Samples):
            self._unwatched.add(rows := self.imu.apply(rows, self.companions) if self.imu else rows)
        else:
            rows = self.imu.apply_to_records(rows, self.companions) if self.imu else rows
            self._unwatched.add_records(rows)
        self._prepare(rows)

    def _prepare(self, rows: Samples | Records) -> None:
        if seconds := self._description.settings.time_offset:
            rows = self._shifted(rows, seconds)
        if stages := self._description.stages:
            samples = as_samples(rows)
            for stage in stages:
                samples = stage(samples)
            rows = as_records(samples) if isinstance(rows, Records) else samples
        self._mount(rows)

    def _shifted(self, rows: Samples | Records, seconds: float) -> Samples | Records:
        if isinstance(rows, Samples):
            return shifted(rows, seconds)
        if len(rows.data) == rows.type.dtype.itemsize and not self.source.is_list:
            return shifted_record(rows, seconds)
        return as_records(shifted(as_samples(rows), seconds))

    def _stages(self, settings: Settings) -> tuple[Stage, ...]:
        may_be_placeholder = self.source.kind is Kind.IMU and self._placeholder.is_possible
        return (self._mark_placeholders,) if may_be_placeholder and not settings.fuse else ()

    def _mark_placeholders(self, samples: Samples) -> Samples:
        samples = self._placeholder.mark(samples, self.settings)
        if not self._placeholder.is_possible:
            self._change(stages=self._stages(self.settings))
        return samples

    def _mount(self, rows: Samples | Records) -> None:
        """A mount of static links is part of the recipe. Any other is looked up for each row."""
        if self._knows_mounts(self.description, rows.frames):
            self._compare(rows)
        else:
            self.unmounted.add(rows)

    def _knows_mounts(self, d: Description, frames: tuple[Frames, ...]) -> bool:
        if not d.settings.target_frame:
            return True
        ends, are_fixed = d.rotations.mounts_of(frames)
        self.mounts.asked.update(ends)
        return are_fixed

    def _compare(self, rows: Samples | Records) -> None:
        d = self.description
        if self.imu and self.imu.fusion and self.imu.fusion.new_runs:
            d = self._description = with_start_headings(d, as_samples(rows), self.imu.fusion.new_runs)
        if lacks_zero(d, rows.frames):
            d = self._description = with_zeros(d, as_samples(rows))
        if self._unmatched is None or d.delivery.corrected or d.reference:
            _dispatch(d, rows)
        if self._unmatched is not None:
            self._unmatched.add(rows)

    def _on_matched(self, rows: Samples | Records) -> None:
        d = self.description
        assert self._comparison
        if not (self._knows_mounts(d, rows.frames) or LINKS[LinkRole.MOUNT] in as_samples(rows).extras):
            self.mounts.give_up(as_samples(rows))  # Their static mount has gone while they waited.
            return
        if lacks_alignment(d, rows.frames, self._comparison.reference.zero):
            d = self._description = with_alignments(d, as_samples(rows))
        _dispatch(d, rows)

    # Settings.

    def prepare_change(self, settings: Settings) -> ImuStages:
        """Raise `InputError` if the settings cannot hold for this topic. Gives what `change` needs."""
        FrameRotations(self.source, settings)
        return ImuStages(self.name, self.source, settings, self.imu.fusion if self.imu else None)

    def change(self, settings: Settings, imu: ImuStages, references: Mapping[str, Reference]) -> bool:
        """Go on under new settings, after `catch_up`. True if they rotate the result."""
        before, is_new_filter = self._description, imu.fusion is not (self.imu.fusion if self.imu else None)
        self.imu = imu if imu.is_used else None
        if is_new_filter:
            self._change(headings={})
        changed = [
            d for name, d in DECLARATIONS.items() if getattr(settings, name) != getattr(before.settings, name)
        ]
        reference = references.get(self.name)
        reference = reference if reference and not reference.is_complete else None
        d = self._change(settings=settings, stages=self._stages(settings), reference=reference)
        if d.rotations.mount_ends(Frames()) != before.rotations.mount_ends(Frames()):
            self._latest.clear()
            self.mounts.asked.clear()
        if is_rotated := is_new_filter or any(declared.rotates_result for declared in changed):
            self._change(zeros={}, zero_at_first=settings.zero)
        if is_rotated or any(declared.restarts_streams for declared in changed):
            self._change(streams=defaultdict(Continuity))
        self.mounts.follow(d.rotations.mount_ends, round(settings.stale_seconds * NS_PER_SECOND))
        self._compare_with(references.get(settings.relative_to))
        self._tell_reference()
        self.health.start(self.source, settings, d.device)
        return is_rotated

    def remount(self) -> None:
        """After `change`: give the rows that wait for a transform to the new settings."""
        waiting = self.unmounted.waiting()
        self.unmounted.clear()
        for samples in waiting:
            self._mount(samples)

    def end(self) -> None:
        """End the topic. Rows that are still waiting count as lost."""
        self.unjoined.release(END_OF_TIME_NS)
        self.catch_up()
        self._compare_with(None)
        self._counters.lost += self.unmounted.clear()

    def expire(self, now_ns: int, read_until_ns: int) -> None:
        """Give up on rows that have waited too long."""
        self.unjoined.release(read_until_ns)
        self.unmounted.expire(read_until_ns - CACHE_NS, now_ns + CACHE_NS)
        if self._comparison and self._unmatched:
            wait_ns = WAIT_NS + self._comparison.max_gap_ns
            self._unmatched.expire(read_until_ns - wait_ns, now_ns + wait_ns)

    def describe(self) -> FrameState:
        d = self.description
        unnamed = d.rotations.unnamed_frames if corrected_type(self.source) else ()
        return FrameState(bool(d.zeros), unnamed, d.delivery.corrected)

    # Comparison.

    def restart_comparison(self) -> None:
        """After either stream was zeroed or rotated, no row from before may meet one from after."""
        self.catch_up()
        self._counters.unmatched += self._unmatched.clear() if self._unmatched else 0
        self._counters.agreement = RelativeAngles()
        self._change(alignments={})

    def _compare_with(self, reference: Reference | None) -> None:
        if self._comparison and self._unmatched and self._comparison.reference is not reference:
            self._counters.lost += self._unmatched.clear()
            self.restart_comparison()
            self._comparison.reference.queues.remove(self._unmatched)
            self._comparison = self._unmatched = None
        if reference and not self._comparison:
            self._comparison = Comparison(reference, self._counters)
            self._unmatched = WaitQueue(self._comparison, self._on_matched, MAX_HELD_ROWS)
            reference.queues.append(self._unmatched)
        if self._comparison:
            self._comparison.max_gap_ns = round(self.settings.max_gap * NS_PER_SECOND)

    def _tell_reference(self) -> None:
        if reference := self._description.reference:
            reference.zero = self._description.zero_at_first

    # Zeroing.

    def zero_on_latest(self, what: str) -> dict[Frames | None, list[float]]:
        """Take the present `heading`, `level` or `attitude` as zero. Gives each `Zero.as_setting`."""
        self.catch_up()
        d, same = self.description, {}
        settings, zeros = d.settings, dict(d.zeros)
        for pair, samples in self._latest.items():
            if LINKS[LinkRole.MOUNT] in samples.extras or self._knows_mounts(d, samples.frames):
                present = planned.compute(d, samples, Want.QUAT, zeroed=False).result.quat[0]
                zeros[pair] = zeros.get(pair, Zero()).taking(what, present, settings.angle_convention)
                same[pair] = zeros[pair].as_setting(what, settings)
        if same:
            # Or a comparison would align more, or less, than was asked.
            zero_at_first = "none" if d.zero_at_first == "none" else what
            self._change(zeros=zeros, zero_at_first=zero_at_first, streams=defaultdict(Continuity))
            self._tell_reference()
        return same

    def clear_zero(self) -> None:
        self._change(zeros={}, zero_at_first="none", streams=defaultdict(Continuity))
        self._tell_reference()

    def _remember_latest(self, batch: Batch) -> None:
        self._latest.remember(batch, self.source, self.mounts.stale_ns)
        if (excess := len(self._latest) - MAX_STREAMS) > 0:
            d, idle = self._description, {self._latest.popitem(last=False)[0] for _ in range(excess)}
            streams, zeros, alignments = (
                {pair: value for pair, value in each.items() if pair not in idle}
                for each in (d.streams, d.zeros, d.alignments)
            )
            self._change(streams=defaultdict(Continuity, streams), zeros=zeros, alignments=alignments)

    # Health.

    def catch_up(self) -> None:
        """Give health the rows and the results since the last call, in bulk."""
        d = self._description
        kept = self._input.take_kept(self.health.watches_motion and not self.imu) if self._input else None
        for samples in [kept] if kept is not None else self._unwatched.take():
            if self.health.watches_motion:
                if (links := samples.extras.get(LINKS[LinkRole.INPUT])) is not None:
                    quat = d.device.process(samples.quat, _AS_THEY_ARE, Want.QUAT, links=links).quat
                    samples = replace(samples, quat=quat)
                self.health.watch(shifted(samples, d.settings.time_offset))
        for samples in d.log.take():
            quat, matrix = samples.extras.pop("result"), samples.extras.pop("matrix", NOT_WANTED)
            result = Result(quat, matrix, NOT_WANTED, samples.extras.pop("flags"))
            self.health.count(
                batch := Batch(self.name, samples, result, convention=d.settings.angle_convention)
            )
            self._remember_latest(batch)
            if d.settings.relative_to:
                angles = samples.extras["angle"] if "angle" in samples.extras else total_angle(quat)
                self._counters.agreement.add(angles[batch.usable_rows()].astype(np.float64))
        self._counters.lacks_gyro = bool(self.imu and self.imu.fusion and self.imu.fusion.lacks_gyro)
        self._counters.overflowed += self.unmounted.take_overflowed()
        self._counters.unmatched += self._unmatched.take_overflowed() if self._unmatched else 0


def _dispatch(d: Description, rows: Samples | Records) -> None:
    if isinstance(rows, Samples) or d.source.many:
        planned.run(d, as_samples(rows))
        return
    record_type, data = rows
    plans = d.plans.get(key := (record_type, len(data)))
    if not (plans and plans[0].run(data)):
        d.plans.run_or_record(
            key, data, lambda plan: planned.run(d, record_type.view(plan.input), plan), skip=1
        )
