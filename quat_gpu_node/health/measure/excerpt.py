"""Four samples a second of a recorded stream, to compare with the other streams."""

from __future__ import annotations

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Samples
from quat_gpu_node.timeline.runs import intervals, is_jump_back

_STEP_NS = NS_PER_SECOND // 4
_STRETCH_S = 60
"""Of a long recording, every second, fourth or eighth such stretch is kept: the same in all streams."""
_MOST_ROWS = 40_000


class Excerpt:
    """Of the extras, it keeps the `means` since the row before, and then the `values` at the row."""

    def __init__(self, means: tuple[str, ...] = ("gyro", "accel"), values: tuple[str, ...] = ()) -> None:
        self.frames = Frames()
        self._last_step = -1
        """The latest sample's log time, in quarters of a second."""
        self._means, self._values = means, values
        self._parts: list[Array] = []
        self._rows, self._stride = 0, 1
        self._open: Array | float = 0.0
        self._open_count = 0
        """The sum and the number of the samples after the last row."""

    def add(self, samples: Samples) -> None:
        # A GPS or odometry is matched with the IMU by its stamps.
        steps = (samples.log_time_ns if samples.quat.shape[1] else samples.time_ns) // _STEP_NS
        rows = intervals(steps, self._last_step).nonzero()[0]
        self._last_step, self.frames = int(steps[-1]), samples.frames_of(-1)
        vectors = [samples.extras[name] for name in self._means if name in samples.extras]
        means = [self._means_up_to(rows, vectors)] if vectors else []
        if len(rows):
            log_ns, stamp_ns = samples.log_time_ns[rows], samples.stamp_ns[rows]
            times = log_ns / NS_PER_SECOND, np.where(stamp_ns, stamp_ns, log_ns) / NS_PER_SECOND
            values = (samples.extras[name][rows] for name in self._values)
            self._keep(np.column_stack((*times, samples.quat[rows], *means, *values)))
        if self._rows > _MOST_ROWS:
            table = np.concatenate(self._parts)
            self._parts, self._rows, self._stride = [], 0, 2 * self._stride
            self._keep(table)

    def _means_up_to(self, rows: Array, vectors: list[Array]) -> Array:
        count = len(vectors[0])
        edges = np.concatenate(((0,), rows + 1, (count,)))
        starts = np.minimum(edges[:-1], count - 1)
        sums = np.hstack([np.add.reduceat(each, starts, dtype=float) for each in vectors])
        counts = edges[1:] - edges[:-1]
        if not counts[-1]:
            sums[-1] = 0
        sums[0] += self._open
        counts[0] += self._open_count
        self._open, self._open_count = sums[-1], counts[-1]
        return np.asarray(sums[:-1] / counts[:-1, None])

    def _keep(self, table: Array) -> None:
        self._parts.append(
            table if self._stride == 1 else table[table[:, 0] // _STRETCH_S % self._stride == 0]
        )
        self._rows += len(self._parts[-1])

    def columns(self) -> tuple[Array, Array, Array]:
        """The rising log times in seconds, (N, 4) stored quaternions, and an IMU's (N, 6) gyro and force."""
        table = np.concatenate(self._parts) if self._parts else np.empty((0, 6))
        table = table[table[:, 0] >= np.maximum.accumulate(table[:, 0])]
        return table[:, 0], table[:, 2:6], table[:, 6:]

    def longest_run(self) -> Array:
        """Rows whose stamps rise: the log time and the stamp in seconds, the quaternion, and the extras."""
        table = np.concatenate(self._parts) if self._parts else np.empty((0, 2))
        jumps = np.flatnonzero(is_jump_back(np.diff(table[:, 1]) * NS_PER_SECOND))
        table = max(np.split(table, jumps + 1), key=len)
        rising: Array = table[table[:, 1] > np.maximum.accumulate(np.append(-np.inf, table[:, 1]))[:-1]]
        return rising
