"""The orientations of a stream that others are `relative_to`, to be read at any stamp."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import Array, Batch
from quat_gpu_node.compute.device import Device
from quat_gpu_node.pipeline.history import History


class ReferenceStream:
    """Nothing is blended across a jump back in time, or across a reset of the estimator."""

    def __init__(self) -> None:
        self.zero = "none"
        """What its stream takes as zero."""
        self.is_complete = False
        """No further row will come, so none is waited for."""
        self.is_static = False
        """As on `/tf_static`, each row holds until the next one is logged."""
        self.clear()

    def clear(self) -> None:
        self._history, self._latest_ns = History(), 0

    def has_reached(self, time_ns: int) -> bool:
        """False while a `read` at this stamp, or at a later one, would have to wait for more rows."""
        return self.is_complete or self.is_static or time_ns <= self._latest_ns

    def extend(self, batch: Batch, zero: str) -> None:
        """Add the usable rows of a batch that has quaternions, and was zeroed on `zero`."""
        batch, self.zero = batch.take(batch.usable_rows()), zero
        if len(batch):
            samples = batch.samples
            resets = samples.extras.get("reset_counter", np.zeros(len(batch))).astype(np.int32)
            self._history.extend(samples.time_ns, samples.log_time_ns, quat=batch.result.quat, resets=resets)
            self._latest_ns = max(self._latest_ns, int(samples.time_ns.max()))

    def forget(self, before_ns: int, most_rows: int) -> None:
        """Keep only the latest rows, and none that was logged before then."""
        if len(self._history):
            self._history.keep(np.flatnonzero(self._history["log_time_ns"] >= before_ns)[-most_rows:])
            self._latest_ns = int(self._history["time_ns"].max(initial=0))

    def read(
        self, device: Device, time_ns: Array, log_time_ns: Array, max_gap_ns: int
    ) -> tuple[Array, Array]:
        """(N, 4) orientations, NaN where there is none; and whether each stamp lies within a run."""
        history = self._history
        quat = np.full((len(time_ns), 4), np.nan, np.float32)
        if not len(history):
            return quat, np.zeros(len(time_ns), bool)
        if self.is_static:
            in_force = np.searchsorted(history["log_time_ns"][1:], log_time_ns, "right")
            return history["quat"][in_force], np.ones(len(time_ns), bool)
        before, after, covered = history.around(time_ns, log_time_ns)
        times, resets = history["time_ns"], history["resets"]
        gap_ns = times[after] - times[before]
        rows = np.flatnonzero(covered & (gap_ns <= max_gap_ns) & (resets[before] == resets[after]))
        if len(rows):
            before, after = before[rows], after[rows]
            fraction = (time_ns[rows] - times[before]) / np.maximum(gap_ns[rows], 1)
            quat[rows] = device.slerp(history["quat"][before], history["quat"][after], fraction)
        return quat, covered
