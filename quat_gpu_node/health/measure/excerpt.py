"""Four samples a second of a stream, to compare with the other streams."""

from __future__ import annotations

from collections import deque

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Samples
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.timeline.runs import intervals

_STEP_NS = NS_PER_SECOND // 4
_STRETCH_S = 60
"""Of a long recording, every second, fourth or eighth such stretch is kept: the same in all streams."""


class Excerpt:
    def __init__(self, lookback: Lookback) -> None:
        self.frames = Frames()
        self.last_step = -1
        """The latest sample's log time, in quarters of a second."""
        self._lookback = lookback
        self._parts: deque[Array] = deque()
        self._rows, self._stride = 0, 1

    def add(self, samples: Samples) -> None:
        steps = samples.log_time_ns // _STEP_NS
        rows = intervals(steps, self.last_step).nonzero()[0]
        self.last_step, self.frames = int(steps[-1]), samples.frames_of(-1)
        if len(rows):
            vectors = [samples.extras[name][rows] for name in ("gyro", "accel") if name in samples.extras]
            seconds = samples.log_time_ns[rows, None] / NS_PER_SECOND
            self._keep(np.concatenate((seconds, samples.quat[rows], *vectors), axis=1))
        most = self._lookback.excerpt_rows
        if self._lookback.is_live:
            while self._parts and self._rows > most + len(self._parts[0]):
                self._rows -= len(self._parts.popleft())
        elif self._rows > most:
            table = np.concatenate(self._parts)
            self._parts, self._rows, self._stride = deque(), 0, 2 * self._stride
            self._keep(table)

    def _keep(self, table: Array) -> None:
        self._parts.append(
            table if self._stride == 1 else table[table[:, 0] // _STRETCH_S % self._stride == 0]
        )
        self._rows += len(self._parts[-1])

    def columns(self) -> tuple[Array, Array, Array]:
        """The rising log times in seconds, (N, 4) stored quaternions, and an IMU's (N, 6) gyro and force."""
        table = np.concatenate(self._parts) if self._parts else np.empty((0, 5))
        table = table[table[:, 0] >= np.maximum.accumulate(table[:, 0])]
        return table[:, 0], table[:, 1:5], table[:, 5:]
