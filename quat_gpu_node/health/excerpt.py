"""Four samples a second of a stream, to compare with the other streams."""

from __future__ import annotations

from collections import deque

import numpy as np

from quat_gpu_node.batch import NS_PER_SECOND, Array, Frames, Samples

_STEP_NS = NS_PER_SECOND // 4
_MOST_ROWS = 20_000
"""The first 80 minutes of a recording show what the rest would."""
_MOST_ROWS_LIVE = 40
"""The last 10 s, which is twice the time between two comparisons."""


class Excerpt:
    def __init__(self, *, live: bool) -> None:
        self.frames = Frames()
        self.last_step = -1
        """The latest sample's log time, in quarters of a second."""
        self._live = live
        self._parts: deque[Array] = deque()
        self._rows = 0

    def add(self, samples: Samples) -> None:
        if self._rows >= _MOST_ROWS and not self._live:
            return
        steps = samples.log_time_ns // _STEP_NS
        rows = np.flatnonzero(steps != np.concatenate(((self.last_step,), steps[:-1])))
        self.last_step, self.frames = int(steps[-1]), samples.frames_of(-1)
        if len(rows):
            vectors = [samples.extras[name][rows] for name in ("gyro", "accel") if name in samples.extras]
            seconds = samples.log_time_ns[rows, None] / NS_PER_SECOND
            self._parts.append(np.concatenate((seconds, samples.quat[rows], *vectors), axis=1))
            self._rows += len(rows)
        while self._live and self._rows > _MOST_ROWS_LIVE + len(self._parts[0] if self._parts else ()):
            self._rows -= len(self._parts.popleft())

    def columns(self) -> tuple[Array, Array, Array]:
        """The rising log times in seconds, (N, 4) stored quaternions, and an IMU's (N, 6) gyro and force."""
        table = np.concatenate(self._parts) if self._parts else np.empty((0, 5))
        table = table[table[:, 0] >= np.maximum.accumulate(table[:, 0])]
        return table[:, 0], table[:, 1:5], table[:, 5:]
