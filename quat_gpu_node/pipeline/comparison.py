"""One stream against another: `other⁻¹ ⊗ q` at each of the stream's stamps."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from quat_gpu_node.columns import JUMP_BACK_NS, NS_PER_SECOND, UNUSABLE, Batch, Flag, Samples, Want
from quat_gpu_node.compute.device import Device, Recipe
from quat_gpu_node.pipeline.yardstick import Yardstick
from quat_gpu_node.pipeline.zeroing import Alignment

WAIT_NS = 2 * NS_PER_SECOND
"""Live, how long a sample waits for the other stream to pass its stamp, beyond `max_gap`."""
MAX_HELD_ROWS = 100_000
"""Bounds what is held of either stream even while the clock stands still."""
_CONJUGATE = np.array([-1, -1, -1, 1], np.float32)
_NOT_UNIT = np.uint8(Flag.NOT_UNIT)


@dataclass
class Agreement:
    """The total angle between the two streams so far, in radians."""

    matched: int = 0
    unmatched: int = 0
    sum_of_squares: float = 0.0
    worst: float = 0.0

    @property
    def rms(self) -> float:
        return math.sqrt(self.sum_of_squares / self.matched) if self.matched else math.nan


class Comparison:
    """Holds a stream's rows until the other stream has passed their stamps."""

    def __init__(self, topic: str, yardstick: Yardstick, agreement: Agreement, alignment: Alignment) -> None:
        self._topic, self.yardstick, self._agreement = topic, yardstick, agreement
        self._alignment = alignment
        self.max_gap_ns = 0
        self._held: list[Samples] = []
        self._last_time_ns = 0

    def hold(self, batch: Batch) -> None:
        """Take in composed rows."""
        extras = {**batch.samples.extras, "flags": batch.result.flags}
        self._held.append(replace(batch.samples, quat=batch.result.quat, extras=extras))

    def abandon(self) -> int:
        """Start the figures afresh, and give up the held rows. Gives how many those were."""
        self._agreement.matched, self._agreement.sum_of_squares, self._agreement.worst = 0, 0.0, 0.0
        self._alignment.turns.clear()
        held, self._held = self._held, []
        return sum(map(len, held))

    def forget_past_runs(self, samples: Samples) -> None:
        """Live, keep new rows that jumped back in time from meeting the other stream's previous run."""
        time_ns = samples.time_ns
        jumps = np.flatnonzero(np.diff(time_ns, prepend=self._last_time_ns) < -JUMP_BACK_NS)
        self._last_time_ns = int(time_ns[-1])
        if len(jumps):
            self.yardstick.forget(int(samples.log_time_ns[jumps[-1]]) - JUMP_BACK_NS, MAX_HELD_ROWS)

    def release(self, device: Device, flagging: Recipe, zero: str, want: int, now_ns: float) -> Batch | None:
        """The rows that need wait no longer, less the unmatched. `samples.extras` gains `angle`.

        `zero` is what both streams take as zero, or `none`.
        """
        if not self._held:
            return None
        held = Samples.join(self._held)
        other, covered = self.yardstick.read(device, held.time_ns, held.log_time_ns, self.max_gap_ns)
        # Waiting is over for a row once it is over for a later one. A clock set back ends it too.
        overdue = np.abs(now_ns - held.log_time_ns.astype(np.float64)) > WAIT_NS + self.max_gap_ns
        overdue[:-MAX_HELD_ROWS] = True
        settled = np.flatnonzero(covered | overdue)
        count = int(settled[-1]) + 1 if len(settled) else 0
        self._held = [held.take(slice(count, None))] if count < len(held) else []

        unusable = held.extras["flags"][:count] & UNUSABLE != 0
        rows = np.flatnonzero(unusable | ~np.isnan(other[:count, 0]))
        self._agreement.unmatched += count - len(rows)
        if not len(rows):
            return None
        samples, unusable, other = held.take(rows), unusable[rows], other[rows]
        recipes, recipe_index = self._alignment.plan(device, flagging, zero, samples, other)
        result = device.process(samples.quat, recipes, want | Want.QUAT, recipe_index, other * _CONJUGATE)
        own_flags = samples.extras.pop("flags")
        result.flags = np.where(unusable, own_flags, result.flags | (own_flags & _NOT_UNIT))
        angle = 2 * np.arctan2(np.linalg.norm(result.quat[:, :3], axis=1), np.abs(result.quat[:, 3]))
        samples.extras["angle"] = angle
        matched = angle[~unusable].astype(np.float64)
        self._agreement.matched += len(matched)
        self._agreement.sum_of_squares += float(np.square(matched).sum())
        self._agreement.worst = float(matched.max(initial=self._agreement.worst))
        return Batch(self._topic, samples, result)
