"""One topic's state in the pipeline."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from quat_gpu_node.batch import (
    ALL_ROWS,
    NS_PER_SECOND,
    Array,
    Batch,
    Flag,
    Frames,
    Result,
    Rows,
    Samples,
    Source,
    Want,
)
from quat_gpu_node.compute import FallbackDevice, rotations
from quat_gpu_node.health.counters import FrameState, TopicCounters
from quat_gpu_node.outputs.corrected import corrected_type
from quat_gpu_node.pipeline.comparison import Comparison
from quat_gpu_node.pipeline.continuity import SignKeeper, Unwrapper
from quat_gpu_node.pipeline.frame_rotations import FrameRotations
from quat_gpu_node.pipeline.output_convention import in_convention
from quat_gpu_node.pipeline.tf_queue import ROTATION, TfQueue
from quat_gpu_node.pipeline.tf_tree import TfTree
from quat_gpu_node.pipeline.tilt import TiltAlarm, release_deg, tilt_of
from quat_gpu_node.pipeline.zeroing import Zero
from quat_gpu_node.plan import NO_PLAN, Plan, PlanCache
from quat_gpu_node.settings import DECLARATIONS, Settings

MAX_STREAMS = 10_000
"""Trackers name a new frame for each object, so the frame pairs that are longest idle are forgotten."""
_NO_ORIENTATION = np.uint8(Flag.NO_ORIENTATION)
_NOT_UNIT = np.uint8(Flag.NOT_UNIT)


@dataclass
class _Stream:
    signs: SignKeeper = field(default_factory=SignKeeper)
    revolutions: Unwrapper = field(default_factory=Unwrapper)
    tilt_alarm: TiltAlarm = field(default_factory=TiltAlarm)


class TopicState:
    """A topic's settings, its zero, its rows that wait for TF, and what each of its streams last gave.

    Its `plans` rest on all of that, so whatever changes it clears them.
    """

    def __init__(
        self,
        topic: str,
        source: Source,
        settings: Settings,
        tree: TfTree,
        device: FallbackDevice,
        counters: TopicCounters,
    ) -> None:
        self.topic, self.source, self.settings = topic, source, settings
        self.device, self.counters = device, counters
        self.rotations = FrameRotations(source, settings, tree)
        self.plans = PlanCache()
        self.comparison: Comparison | None = None
        self.corrected_signs = SignKeeper()
        self.corrected_was_asked = False
        self.zeros: dict[Frames | None, Zero] = {}
        self.zero_at_first = settings.zero
        self.unmounted = TfQueue(tree, device, counters, lambda row: self.rotations.mount_ends(row))
        self._streams: defaultdict[Frames | None, _Stream] = defaultdict(_Stream)
        self._latest: OrderedDict[Frames | None, Samples] = OrderedDict()

    def compute(self, samples: Samples, want: int, plan: Plan, *, zeroed: bool = True) -> Batch:
        """The rows in the output frames. Every row's mount must be known.

        Unless `zeroed`, they are also in ENU/FLU and ZYX, whatever the output's convention is.
        """
        recipes, recipe_index = self.rotations.recipes(samples, self.zeros if zeroed else {}, plan)
        if zeroed:
            recipes = in_convention(recipes, self.settings.angle_convention)
        unset = samples.no_orientation
        quat = samples.quat if unset is None else np.where(unset[:, None], np.nan, samples.quat)
        if ROTATION in samples.extras:
            mounted = self.rotations.without_moving_mount(self.device, quat, samples)
            result = self.device.process(mounted.quat, recipes, want, recipe_index)
            result.flags |= mounted.flags & _NOT_UNIT
        else:
            result = self.device.process_planned(quat, recipes, want, recipe_index, plan)
        if unset is not None:
            result.flags = np.where(unset, _NO_ORIENTATION, result.flags)
        return Batch(self.topic, samples, result)

    def with_tilt(self, batch: Batch, plan: Plan) -> Batch:
        """The rows with `tilt` among their extras, and flagged where that is past `max_tilt_deg`."""
        tilt, flags = tilt_of(self.device, batch.result.quat, plan), batch.result.flags.copy()
        if limit := self.settings.max_tilt_deg:
            # The poses of a path or an array do not follow one another in time.
            is_list = self.source.many and not self.source.stream_per_frame_pair
            for stream, rows in self._usable(batch):
                raised = stream.tilt_alarm.apply(
                    tilt[rows], limit, limit if is_list else release_deg(limit), plan
                )
                flags[rows] |= raised * np.uint8(Flag.TILTED)
        samples = replace(batch.samples, extras={**batch.samples.extras, "tilt": tilt})
        return replace(batch, samples=samples, result=replace(batch.result, flags=flags))

    def continuous(self, batch: Batch, with_signs: bool, plan: Plan) -> Result:
        """The results, with each stream's signs and, under `unwrap`, its angles continued from its last."""
        result, samples = replace(batch.result), batch.samples
        streams = self._usable(batch) if with_signs or self.settings.unwrap else []
        if with_signs:
            quats = [(rows, stream.signs.apply(result.quat[rows], plan)) for stream, rows in streams]
            result.quat = _put(result.quat, quats, np.float32)
        if self.settings.unwrap:
            # Each path or pose array is a sequence of its own.
            is_list = samples.index is not None and not self.source.stream_per_frame_pair
            message = np.cumsum(samples.index == 0) if is_list else None
            plan.needs_times, angles = True, []
            time_ns = np.empty(len(samples), np.int64)
            plan.each_row(_stamp_or_log_time, time_ns, samples.stamp_ns, samples.log_time_ns)
            for stream, rows in streams:
                first = None if message is None else np.diff(message[rows], prepend=0) > 0
                angles.append((rows, stream.revolutions.apply(result.rpy[rows], time_ns[rows], first, plan)))
            result.rpy = _put(result.rpy, angles, np.float64)
        return result

    def change(self, settings: Settings, rotations: FrameRotations) -> bool:
        """Go on under new settings. True if they rotate the result."""
        changed = [
            d for name, d in DECLARATIONS.items() if getattr(settings, name) != getattr(self.settings, name)
        ]
        if settings.relative_to != self.settings.relative_to:
            self._stop_comparing()
        if rotations.mount_ends(Frames()) != self.rotations.mount_ends(Frames()):
            self._latest.clear()
        self.settings, self.rotations = settings, rotations
        self.plans.clear()
        if is_rotated := any(declared.rotates_result for declared in changed):
            self.clear_zero()
            self.zero_at_first = settings.zero
        if any(declared.restarts_streams for declared in changed):
            self._streams.clear()
        return is_rotated

    def end(self) -> None:
        self._stop_comparing()
        self.counters.lost += len(self.unmounted.take() or ())

    def describe(self) -> FrameState:
        unnamed = self.rotations.unnamed_frames() if corrected_type(self.source) else []
        return FrameState(bool(self.zeros), tuple(unnamed), self.corrected_was_asked)

    @property
    def stale_ns(self) -> int:
        return round(self.settings.stale_seconds * NS_PER_SECOND)

    # Zeroing.

    def remember_latest(self, batch: Batch, plan: Plan) -> None:
        """Keep each stream's latest row with an orientation, to zero on."""
        if self.source.stream_per_frame_pair and (codes := batch.samples.frame_code) is not None:
            rows, lasts = np.arange(len(batch))[batch.usable_rows()], np.full(len(batch.samples.frames), -1)
            lasts[codes[rows]] = rows
            batch = batch.take(lasts[lasts >= 0])
        for pair, stream in batch.streams(self.source):
            if stream.lock_marks:
                usable = stream.usable_rows()
                last = len(stream) - 1 if isinstance(usable, slice) else int(usable[-1])
                row = stream.samples.take(slice(last, last + 1))
                # A copy, since a plan overwrites its input before it knows whether the new rows are valid.
                latest = replace(row, quat=np.empty_like(row.quat), extras=self.rotations.choosing(row))
                plan.copy(latest.quat, row.quat)
                plan.do(self._latest.__setitem__, pair, latest)
                self._latest.move_to_end(pair)
        while len(self._latest) > MAX_STREAMS:
            idlest, _ = self._latest.popitem(last=False)
            for state in (self._streams, self.zeros, self.comparison.alignments if self.comparison else {}):
                state.pop(idlest, None)
            self.plans.clear()

    def zero_on_first(self, samples: Samples) -> None:
        """Under the setting `zero`, give each stream that has no zero yet its first valid row."""
        pairs = samples.frames if self.source.stream_per_frame_pair else (None,)
        if self.zero_at_first != "none" and any(pair not in self.zeros for pair in pairs):
            for pair, stream in self._unzeroed(samples).streams(self.source):
                if pair not in self.zeros and stream.lock_marks:
                    first = stream.result.quat[stream.usable_rows()][0]
                    self.zeros[pair] = Zero().taking(
                        self.zero_at_first, first, self.settings.angle_convention
                    )

    def zero_on_latest(self, what: str) -> dict[Frames | None, list[float]]:
        """Take the present `heading`, `level` or `attitude` as zero.

        Gives the `world_rpy_deg` that does the same or, for `level`, the `mount_rpy_deg`: none if TF has it.
        """
        settings, same = self.settings, {}
        for pair, samples in self._latest.items():
            if self.rotations.knows_mounts(samples):
                present = self._unzeroed(samples).result.quat[0]
                zero = self.zeros[pair] = self.zeros.get(pair, Zero()).taking(
                    what, present, settings.angle_convention
                )
                extra, angles = (
                    (zero.mount, settings.mount_rpy_deg)
                    if what == "level"
                    else (zero.world, settings.world_rpy_deg)
                )
                lasting = rotations.to_rpy_deg(rotations.product(extra, rotations.from_rpy_deg(angles)))
                same[pair] = [] if what == "level" and settings.target_frame else lasting
        if same and self.zero_at_first != "none":
            self.zero_at_first = what  # Or a comparison would align more, or less, than was asked.
        self._streams.clear()
        self.plans.clear()
        return same

    def clear_zero(self) -> None:
        self.zeros.clear()
        self.zero_at_first = "none"
        self._streams.clear()
        self.plans.clear()

    def _unzeroed(self, samples: Samples) -> Batch:
        return self.compute(samples, Want.QUAT, NO_PLAN, zeroed=False)

    def _stop_comparing(self) -> None:
        if self.comparison:
            self.counters.lost += self.comparison.abandon()
            self.comparison = None

    def _usable(self, batch: Batch) -> list[tuple[_Stream, Rows]]:
        """Each stream with its rows that have an orientation."""
        usable = batch.usable_rows()
        if not batch.lock_marks:
            return []
        if not self.source.stream_per_frame_pair:
            return [(self._streams[None], usable)]
        place = np.arange(len(batch))[usable]
        return [
            (self._streams[pair], place[rows]) for pair, rows in batch.take(usable).samples.rows_by_frames()
        ]


def _stamp_or_log_time(stamp_ns: Any, log_time_ns: Any) -> tuple[Any]:
    return (stamp_ns + (stamp_ns == 0) * log_time_ns,)


def _put(column: Array, parts: list[tuple[Rows, Array]], dtype: type) -> Array:
    """The column with some rows replaced."""
    if parts and parts[0][0] is ALL_ROWS:
        return parts[0][1]
    column = column.astype(dtype)
    for rows, values in parts:
        column[rows] = values
    return column
