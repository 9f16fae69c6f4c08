"""One stream against another: `other⁻¹ ⊗ q` at each of the stream's stamps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from quat_gpu_node.batch import ALL_ROWS, NS_PER_SECOND, UNUSABLE, Array, Batch, Flag, Frames, Samples, Want
from quat_gpu_node.compute import rotations
from quat_gpu_node.compute.device import IDENTITY, Device, Quaternion, Recipe
from quat_gpu_node.health.counters import Agreement, TopicCounters
from quat_gpu_node.pipeline.reference_stream import ReferenceStream
from quat_gpu_node.pipeline.tf_chain import CONJUGATE
from quat_gpu_node.pipeline.zeroing import Zero
from quat_gpu_node.timeline.runs import JUMP_BACK_NS, jumps_back

WAIT_NS = 2 * NS_PER_SECOND
"""How long a sample waits for the other stream to pass its stamp, beyond `max_gap`."""
MAX_HELD_ROWS = 100_000
"""Bounds what is held of either stream even while the clock stands still."""
_NOT_UNIT = np.uint8(Flag.NOT_UNIT)


class Comparison:
    """Holds a stream's rows until the other stream has passed their stamps."""

    def __init__(
        self, topic: str, reference: ReferenceStream, counters: TopicCounters, stream_per_frame_pair: bool
    ) -> None:
        self._topic, self.reference, self._counters = topic, reference, counters
        self._stream_per_frame_pair = stream_per_frame_pair
        self.max_gap_ns = 0
        self.alignments: dict[Frames | None, Quaternion] = {}
        self._held: list[Samples] = []
        self._last_time_ns = 0

    def hold(self, batch: Batch) -> bool:
        """Take in rows that are in the output frames. False if they are all ahead of the other stream."""
        samples, time_ns = batch.samples, batch.samples.time_ns
        extras = {**samples.extras, "flags": batch.result.flags}
        self._held.append(replace(samples, quat=batch.result.quat, extras=extras))
        if not self.reference.is_complete:
            # Rows that jumped back in time must not meet the other stream's previous run.
            jumps = jumps_back(time_ns, self._last_time_ns).nonzero()[0]
            self._last_time_ns = int(time_ns[-1])
            if len(jumps):
                self.reference.forget(int(samples.log_time_ns[jumps[-1]]) - JUMP_BACK_NS, MAX_HELD_ROWS)
        return self.reference.has_reached(int(time_ns.min()))

    def abandon(self) -> int:
        """Start the figures afresh, and give up the held rows. Gives how many those were."""
        self._counters.agreement = Agreement()
        self.alignments.clear()
        held, self._held = self._held, []
        return sum(map(len, held))

    def release(self, device: Device, flagging: Recipe, zero: str, want: int, now_ns: int) -> Batch | None:
        """The rows that need wait no longer, less the unmatched. `samples.extras` gains `angle`.

        `zero` is what both streams take as zero, or `none`.
        """
        if not self._held:
            return None
        held = Samples.join(self._held)
        other, covered = self.reference.read(device, held.time_ns, held.log_time_ns, self.max_gap_ns)
        # Waiting is over for a row once it is over for a later one. A clock set back ends it too.
        overdue = np.abs(now_ns - held.log_time_ns.astype(np.float64)) > WAIT_NS + self.max_gap_ns
        overdue[: None if self.reference.is_complete else -MAX_HELD_ROWS] = True
        settled = np.flatnonzero(covered | overdue)
        count = int(settled[-1]) + 1 if len(settled) else 0
        self._held = [held.take(slice(count, None))] if count < len(held) else []

        unusable = held.extras["flags"][:count] & UNUSABLE != 0
        rows = np.flatnonzero(unusable | ~np.isnan(other[:count, 0]))
        self._counters.unmatched += count - len(rows)
        if not len(rows):
            return None
        samples, unusable, other = held.take(rows), unusable[rows], other[rows]
        recipes, recipe_index = self._aligned(flagging, zero, samples, other)
        result = device.process(samples.quat, recipes, want | Want.QUAT, recipe_index, other * CONJUGATE)
        own_flags = samples.extras.pop("flags")
        result.flags = np.where(unusable, own_flags, result.flags | (own_flags & _NOT_UNIT))
        angle = 2 * np.arctan2(np.linalg.norm(result.quat[:, :3], axis=1), np.abs(result.quat[:, 3]))
        samples.extras["angle"] = angle
        self._counters.agreement.add(angle[~unusable].astype(np.float64))
        return Batch(self._topic, samples, result)

    def _aligned(
        self, flagging: Recipe, what: str, samples: Samples, other: Array
    ) -> tuple[tuple[Recipe, ...], Array | None]:
        """Recipes that rotate each stream as if both were zeroed at their first match, and each row's recipe.

        Each was zeroed at its own first sample, and any motion between those would be a lasting error.
        `other` has a row for each sample, and matches all the valid ones.
        """
        if what in (
            "none",
            "level",
        ):  # A level is a sensor's own mount, which does not depend on when it began.
            return (flagging,), None
        streams = samples.rows_by_frames() if self._stream_per_frame_pair else [(None, ALL_ROWS)]
        recipes, recipe_index = [], np.zeros(len(samples), np.int32)
        for number, (pair, rows) in enumerate(streams):
            if pair not in self.alignments and len(valid := np.flatnonzero(~np.isnan(samples.quat[rows, 0]))):
                firsts = np.stack([quat[rows][valid[0]] for quat in (samples.quat, other)])
                own_zero, other_zero = (Zero().taking(what, quat).world for quat in firsts)
                self.alignments[pair] = rotations.product(rotations.inverse(other_zero), own_zero)
            recipes.append(replace(flagging, pre=self.alignments.get(pair, IDENTITY)))
            recipe_index[rows] = number
        return tuple(recipes), recipe_index if len(recipes) > 1 else None
